PYTHON ?= python3
BIN := .venv/bin
SEQODDS := $(BIN)/seqodds
READY := .venv/ready

.PHONY: demo test test-galaxy serve test-data

demo: $(READY)
	mkdir -p demo
	$(SEQODDS) simulate -o demo/tile.cif --clusters 20000 --reads 50 --bad-cycles 21 --variants 5 \
		--genome demo/genome.fasta --truth demo/truth.fasta --variant-table demo/variants.tsv
	$(SEQODDS) call demo/tile.cif -o demo/calls.h5
	$(SEQODDS) fastq demo/calls.h5 -o demo/reads.fastq
	@head -n 8 demo/reads.fastq
	@echo "The simulated tile, its truth, the calls and the reads are in demo/."

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n 2

test-galaxy:
	scripts/galaxy.sh lint test

serve:
	scripts/galaxy.sh serve

test-data: $(READY)
	PATH="$(CURDIR)/$(BIN):$$PATH" scripts/make_test_data.sh

$(READY): setup.cfg
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: set PYTHON")'
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet uv; }
	$(BIN)/uv pip install --quiet --python .venv --editable '.[test]'
	touch $@
