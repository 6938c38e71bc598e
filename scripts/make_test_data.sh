#!/bin/bash
# Write the simulated files in test-data/. Run it through `make test-data`.
set -euo pipefail
cd "$(dirname "$0")/../test-data"

seqodds simulate -o tile.cif --clusters 1000 --reads 36 --bad-cycles 20 \
    --truth tile_truth.fasta --genome genome.fasta
seqodds simulate -o run.tar --tiles 2 --clusters 200 --reads 20,I6,20 --reference genome.fasta --seed 2

seqodds call tile.cif --model seraphim -o tile_calls.h5
seqodds call run.tar --reads 20,I6,20 -o run_calls.h5
seqodds fastq tile_calls.h5 --keep-all -o tile_reads.fastq.gz

spots=(--reads 9 --barcodes 200)
seqodds simulate -o spots_long.csv "${spots[@]}" --tiles 2 --clusters 250 \
    --library barcode_library.tsv --truth spots_truth.fasta
seqodds simulate -o spots_two_colour.tsv "${spots[@]}" --clusters 500 --dyes A=red+green,C=red,G=dark,T=green
# The same spots as the long table, with channels that are numbered as Optocoder's are: C, A, T, G.
seqodds simulate -o /dev/stdout --format wide "${spots[@]}" --tiles 2 --clusters 250 |
    sed -E '1 { s/cycle/cycle_/g; s/_C/_ch_1/g; s/_A/_ch_2/g; s/_T/_ch_3/g; s/_G/_ch_4/g; }' >spots_wide.tsv
seqodds call spots_long.csv -o spot_calls.h5
rm -rf images
seqodds simulate -o images --format images --tiles 2 --clusters 80 --density 0.015 --reads 6 --barcodes 30 \
    --library image_library.tsv

python ../scripts/make_protein_data.py
blastp -query proteins.fasta -subject proteins.fasta -outfmt 6 | awk '$1 < $2' >protein_hits.tsv
printf '%s\n' '   A  C  G  T' 'A  3 -4 -2 -4' 'C -4  3 -4 -2' 'G -2 -4  3 -4' 'T -4 -2 -4  3' >dna_matrix.txt
printf '%s\t%s\n' A 0.4 C 0.1 G 0.1 T 0.4 >dna_frequencies.tsv

python ../tests/made_up_profiles.py

cat >fair_and_loaded.toml <<'END'
alphabet = "HT"
background = [0.5, 0.5]
start = { fair = 1 }

[states.fair]
emissions = [0.5, 0.5]
transitions = { fair = 0.95, loaded = 0.05 }

[states.loaded]
emissions = [0.9, 0.1]
transitions = { fair = 0.05, loaded = 0.95 }
END
printf '>tosses\n%s\n' THTTHTHHTTHTTTHTHTHHHHHHHHHHHHHHHHHHHHHHHHHTTHTHTTHTTHHTTTHT >tosses.fasta

# Made-up RNAs, one of them in the shape of a tRNA.
printf '>%s\n%s\n' >rna.fasta \
    hairpin GCUGGAGGUAUCAGCUUGAUCAAGUCGAUAUCUGCUUGAUCGAGCAGAUACUUCCAGC \
    cloverleaf GGCUCAUUAGCACAGUUGGUAGUGCACCUGACUCAUAAUCAGGAGGUCGCUGGUUCGAAUCCAGCAUGAGCCA \
    unstructured AUCAGUACCGAUUAGCAUCAAGUUCGAACUAUGCCAUAAGUCAGAU
printf '>%s\n%s\n' >rna_structures.dbn \
    hairpin '(((((((((((.((((((((((((..........)))))))))))).)))))))))))' \
    cloverleaf '(((((((..((((........)))).(((((.......))))).....(((((.......)))))))))))).' \
    unstructured '..............................................'
