"""Check the probabilities of cells on simulated screens, beside giving each cell its commonest barcode.

python benchmarks/cells.py
"""

import csv
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

import seqodds
from seqodds.calls.store import write_calls

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from made_up_screens import screen

SIDE = 70  # cells
SCREENS = {
    "3 spots a cell, 10% doubles, 5% strays": {},
    "1 spot a cell, in colonies": {"spots": 1, "sisters": 0.5},
    "1 spot a cell, 15% strays": {"spots": 1, "strays": 0.15},
    "8 spots a cell, 30% doubles, 15% strays": {"spots": 8, "doubles": 0.3, "strays": 0.15},
    "6 faint spots a cell, half of them junk": {"spots": 6, "junk": 0.5, "signal": (1.2, 2.8)},
}


def table(path: Path) -> list[dict[str, str]]:
    with path.open() as handle:
        return list(csv.DictReader(handle, delimiter="\t"))


def measure(folder: Path, options: dict[str, object]) -> list[str]:
    made = screen(np.random.default_rng(11), SIDE, **options)
    calls, library, reads, cells = (folder / name for name in ("calls.h5", "library.txt", "reads.tsv", "cells.tsv"))
    write_calls(calls, [made.tile], {})
    library.write_text("\n".join(made.library))
    found = seqodds.barcodes(calls, library, reads, cells=cells, threads=1)
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for row in table(reads):
        if row["barcode"]:
            votes[row["cell"]][row["barcode"]] += 1
    ours = {row["cell"]: row["barcode"] for row in table(cells) if row["barcode"]}
    commonest = {cell: counts.most_common(1)[0][0] for cell, counts in votes.items()}

    def scored(given: dict[str, str]) -> list[str]:
        truth = [(made.carried[int(cell) - 1], made.shown[int(cell) - 1], barcode) for cell, barcode in given.items()]
        right = sum(barcode in carried and shown <= {barcode} for carried, shown, barcode in truth)
        return [f"{right:,}", f"{1 - right / len(given):.1%}"]

    return [*scored(ours), f"{found.expected_false_cell_rate:.1%}", *scored(commonest)]


if __name__ == "__main__":
    print("| Screen | Right | False | Promised | Commonest barcode: right | False |\n| --- |" + " --: |" * 5)
    with tempfile.TemporaryDirectory() as scratch:
        for label, options in SCREENS.items():
            print(f"| {label} | {' | '.join(measure(Path(scratch), options))} |", flush=True)
