#!/bin/bash
# Write the simulated files in test-data/. Run it through `make test-data`.
set -euo pipefail
cd "$(dirname "$0")/../test-data"

seqodds simulate -o tile.cif --clusters 1000 --reads 36 --bad-cycles 20 \
    --truth tile_truth.fasta --genome genome.fasta
seqodds simulate -o run.tar --tiles 2 --clusters 200 --reads 20,I6,20 --reference genome.fasta --seed 2

seqodds call tile.cif --model seraphim -o tile_calls.h5
seqodds call run.tar --reads 20,I6,20 -o run_calls.h5
