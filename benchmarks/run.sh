#!/bin/bash
# Every benchmark in docs/benchmarks.md but the times of Galaxy's own jobs. Needs ../shared, and an idle machine.
# Arguments name the base-calling peers: --ayb PROGRAM --3dec PROGRAM --3dec-model FILE
# FFTBOR names that program, and HMMSTR that model's file.
set -euo pipefail
cd "$(dirname "$0")/.."
run() {
    printf '\n# %s (minute %d)\n\n' "$*" $((SECONDS / 60))
    OPENBLAS_NUM_THREADS=1 python "benchmarks/$1" "${@:2}"
}

run pvalue.py
run verify_pvalue.py
run masks.py
run searches.py
run credibility.py
run credibility_calibration.py
run fit_ensemble.py
run columns.py ../shared
run fit_columns.py ../shared/data/alignment/families
run profiles.py ../shared
for part in speed tails limits; do run rna.py "$part" ../shared ${FFTBOR:+--fftbor "$FFTBOR"}; done
run hmms.py ../shared ${HMMSTR:+--hmmstr "$HMMSTR"}
for part in speed coverage counts lower; do run recurrences.py "$part"; done
run basecall.py ../shared/bench "$@"
run snps.py ../shared/bench --filters "$@"
run qc.py ../shared/bench
run in_situ.py
run images.py ../shared
run images.py ../shared --departures --seed 7
run barcodes.py
run cells.py
run readers.py
run commands.py
for part in start-up resources; do run jobs.py "$part"; done
