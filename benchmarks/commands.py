"""Time the commands, start-up included, on simulated inputs of three sizes.

python benchmarks/commands.py
"""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from processes import seqodds

from seqodds.io.letters import PLAIN

# Clusters of 50 cycles; tiles and spots in each, of 11 cycles; barcodes; pairs of proteins.
SIZES = {
    "Small": (1_000, 1, 1_000, 1_000, 1),
    "Usual": (40_000, 2, 50_000, 20_000, 100),
    "Ten times": (400_000, 20, 50_000, 100_000, 1_000),
}
JOBS = {
    "`simulate`": "simulate -o tile.cif --clusters {0} --reads 50 --genome genome.fa --seed 7",
    "`split`": "split tile.cif -o tiles",
    "`call`": "call tile.cif -o calls.h5",
    "`fastq`, to gzip": "fastq calls.h5 -o reads.fq.gz",
    "`qc --json`": "qc calls.h5 --json qc.json",
    "`qc --html`": "qc calls.h5 --html qc.html",
    "`qc --pdf --reference`": "qc calls.h5 --pdf qc.pdf --reference genome.fa",
    "`simulate`, spots": "simulate -o spots.tsv --tiles {1} --clusters {2} --barcodes {3} --library library.tsv "
    "--reads 11 --noise 0.1 --heavy-tails 0.2 --density 0.005",
    "`call`, spots": "call spots.tsv -o spots.h5",
    "`barcodes --cells`": "barcodes spots.h5 --library library.tsv -o reads.tsv --cells cells.tsv",
    "`credibility`": "credibility pairs.fa --pairing zip",
    "`credibility --pdf`": "credibility pairs.fa --pairing zip --pdf pairs.pdf",
}


def write_pairs(path: Path, count: int) -> None:
    """Proteins of 150 to 400 letters, each with a copy in which half are changed and a few lost."""
    random, letters = np.random.default_rng(7), list(PLAIN["protein"])
    with path.open("w") as handle:
        for number, length in enumerate(random.integers(150, 400, count)):
            query, other = random.choice(letters, (2, length))
            target = np.where(random.random(length) < 0.5, query, other)[random.random(length) > 0.03]
            handle.write(f">q{number}\n{''.join(query)}\n>t{number}\n{''.join(target)}\n")


def main(folder: Path) -> None:
    cells = defaultdict(list)
    for size in (SIZES["Small"], *SIZES.values()):  # the first round compiles
        write_pairs(folder / "pairs.fa", size[-1])
        for name, job in JOBS.items():
            cost = seqodds(*job.format(*size).split(), folder=folder)
            cells[name].append(f"{cost.cpu:.1f} ({cost.megabytes:.0f})")
    print(f"| CPU seconds (peak MiB) | {' | '.join(SIZES)} |\n| --- |{' --: |' * len(SIZES)}")
    for name, row in cells.items():
        print(f"| {name} | {' | '.join(row[1:])} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
