PYTHON ?= python3
FUZZ_SECONDS ?= 60
BIN := .venv/bin
SEQODDS := $(BIN)/seqodds
READY := .venv/ready
LOWEST := .venv/lowest

.PHONY: demo test test-lowest test-galaxy fuzz serve test-data benchmarks

demo: $(READY)
	mkdir -p demo
	$(SEQODDS) spots test-data/images -o demo/spots.tsv --pdf demo/fields.pdf \
		--pattern 'tile{tile}_cycle{cycle}.tif' --cell-pattern 'tile{tile}_cells.tif'
	$(SEQODDS) call demo/spots.tsv -o demo/spots.h5
	$(SEQODDS) barcodes demo/spots.h5 --library test-data/image_library.tsv -o demo/barcodes.tsv --cells demo/cells.tsv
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
	$(SEQODDS) pvalue test-data/proteins.fasta test-data/proteins.fasta --hits test-data/protein_hits.tsv -o demo/hits.tsv
	$(SEQODDS) columns test-data/family.fasta -o demo/columns.tsv --masked demo/masked.fasta --pdf demo/columns.pdf
	$(SEQODDS) pvalue --rna test-data/rna.fasta --budget 1 -o demo/rna_pvalues.tsv
	$(SEQODDS) credibility --rna test-data/rna.fasta -o demo/rna_limits.tsv --pdf demo/rna.pdf
	$(SEQODDS) credibility --hmm test-data/fair_and_loaded.toml test-data/tosses.fasta -o demo/labels.tsv --pdf demo/labels.pdf
	@echo "All simulated. See the tables and PDFs in demo/."

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/pytest -n 2

# The oldest release of each dependency that setup.cfg allows: the compiler's tests, and one run of the main commands.
test-lowest: $(READY)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(LOWEST) --resolution lowest-direct --editable . 'pytest>=8'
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
	$(BIN)/uv pip install --quiet --python .venv parasail pyopal scikit-image
	PATH="$(CURDIR)/$(BIN):$$PATH" benchmarks/run.sh $(PEERS)

$(READY): setup.cfg
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: set PYTHON")'
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet uv; }
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv --editable '.[test]'
	touch $@
