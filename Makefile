PYTHON ?= python3
FUZZ_SECONDS ?= 60
BIN := .venv/bin
SEQODDS := $(BIN)/seqodds
READY := .venv/ready
LOWEST := .venv/lowest

.PHONY: demo test test-lowest test-galaxy fuzz serve test-data benchmarks

demo: $(READY)
	mkdir -p demo
	$(SEQODDS) simulate -o demo/tile.cif --clusters 20000 --reads 50 --bad-cycles 21 --variants 5 \
		--genome demo/genome.fasta --truth demo/truth.fasta --variant-table demo/variants.tsv
	$(SEQODDS) call demo/tile.cif -o demo/calls.h5
	$(SEQODDS) fastq demo/calls.h5 -o demo/reads.fastq
	@head -n 4 demo/reads.fastq
	$(SEQODDS) qc demo/calls.h5 --reference demo/genome.fasta --pdf demo/qc.pdf
	$(SEQODDS) pvalue test-data/protein_pair.fasta -o demo/pvalue.tsv
	@cut -f 1-7 demo/pvalue.tsv | expand -t 14
	$(SEQODDS) credibility test-data/protein_pair.fasta --significance demo/pvalue.tsv \
		-o demo/credibility.tsv --pdf demo/credibility.pdf
	@cut -f 1,2,9-11 demo/credibility.tsv | expand -t 14
	@echo "All simulated. See demo/qc.pdf, demo/reads.fastq and demo/credibility.pdf."

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/pytest -n 2

# The oldest release of each dependency that setup.cfg allows: the compiler's tests, and one run of the main commands.
test-lowest: $(READY)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable . 'pytest>=8'
	$(LOWEST)/bin/pytest -q --noconftest tests/kernels
	$(MAKE) demo SEQODDS=$(LOWEST)/bin/seqodds

test-galaxy:
	scripts/galaxy.sh lint shed test pulsar container

fuzz: $(READY)
	$(BIN)/uv pip install --quiet --python .venv atheris
	for fuzzer in tests/fuzz/fuzz_*.py; do \
		$(BIN)/python $$fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=5 -rss_limit_mb=1024 || exit; \
	done

serve:
	scripts/galaxy.sh serve

test-data: $(READY)
	PATH="$(CURDIR)/$(BIN):$$PATH" scripts/make_test_data.sh

# PEERS names the base-calling peers, as benchmarks/run.sh describes.
benchmarks: $(READY)
	$(BIN)/uv pip install --quiet --python .venv parasail pyopal
	PATH="$(CURDIR)/$(BIN):$$PATH" benchmarks/run.sh $(PEERS)

$(READY): setup.cfg
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: set PYTHON")'
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet uv; }
	$(BIN)/uv pip install --quiet --python .venv --editable '.[test]'
	touch $@
