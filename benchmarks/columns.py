"""`seqodds columns` beside T-Coffee's TCS, on alignments that it was not fitted to, and at scale.

python benchmarks/columns.py ../shared [--only tcs unseen scale]

Needs mafft and t_coffee.
"""

import argparse
import importlib
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from families import FIGURES, UNTRUSTED, as_codons, figures, read_rows, realign, simulate, true_columns
from processes import seqodds as command

import seqodds


def tcs(shared: Path) -> None:
    sys.path.append(str(shared / "bench"))
    yardstick, seconds = importlib.import_module("score_columns"), []
    seqodds.columns(["MKVLE", "MKILE"])

    def seqodds_columns(folder: str) -> dict:
        start = time.process_time()
        list(seqodds.columns(Path(folder, "mafft.fa"), threads=1).pairs())
        seconds.append(time.process_time() - start)
        return yardstick.seqodds(folder)

    families = list(map(read_rows, sorted((shared / "data/alignment/families").glob("*.afa"))))
    print(f"| Rater | Misranked, % | Brier score | Worst miss | CPU, s |\n| --- |{' --: |' * 4}")
    for name, found in yardstick.score(families, (seqodds_columns, yardstick.tcs)).items():
        print(f"| {name} |", *(f"{value:.3g} |" for value in found.values()))
    print(f"\nWithout start-up: {sum(seconds):.2f} s\n")


def unseen(shared: Path) -> None:
    """Simulations outside the range of the fit. The baseline is the share of a column's letters that are not gaps."""
    rng = np.random.default_rng(7)
    print(f"| Alignments | {FIGURES} | Misranked by gaps, % |\n| --- |{' --: |' * 6}")
    for name, alphabet, rows, length, depth, indels, repeats in (
        ("protein, 60 rows", "protein", 60, 150, 0.8, 0.03, 4),
        ("codons", "protein", 10, 300, 0.6, 0.04, 8),
        ("DNA, 60 rows", "dna", 60, 250, 0.25, 0.1, 3),
        ("DNA, 4 kb", "dna", 6, 4000, 0.3, 0.1, 2),
        ("DNA, a gap for every three substitutions", "dna", 10, 400, 0.15, 0.33, 8),
    ):
        parts = []
        for _ in range(repeats):
            reference = simulate(alphabet, rows, length, depth, indels, rng)
            aligned = realign(reference, "mafft")
            truth = true_columns(reference, aligned)
            if name == "codons":
                aligned, truth = [as_codons(row, rng) for row in aligned], np.repeat(truth, 3, axis=1)
            occupancy = (truth != UNTRUSTED).mean(axis=0)
            for column, first, second, chances in seqodds.columns(aligned, threads=1).pairs():
                parts.append((chances, occupancy[column], truth[first, column] == truth[second, column]))
        chances, baseline, right = map(np.concatenate, zip(*parts, strict=True))
        print(f"| {name} | {figures(chances, right)} | {figures(baseline, right).split(' | ')[2]} |", flush=True)


def scale(shared: Path) -> None:
    print(f"\n| Rows × columns | CPU, s | Peak MiB |\n| --- |{' --: |' * 2}")
    rng = np.random.default_rng(1)
    family = np.array([list(row[:500]) for row in read_rows(shared / "data/alignment/families/PF00155.afa")])
    shapes = {"1,000 × 500": family[rng.integers(len(family), size=1000)], "12 × 50,000": np.tile(family[:12], 100)}
    shapes["10,000 × 500"] = family[rng.integers(len(family), size=10_000)]
    with tempfile.TemporaryDirectory() as scratch:
        for name, rows in shapes.items():
            Path(scratch, "in.fa").write_text("".join(f">{k}\n{''.join(row)}\n" for k, row in enumerate(rows)))
            spent = command("columns", "in.fa", "--masked", "out.fa", folder=Path(scratch))
            print(f"| {name} | {spent.cpu:.1f} | {spent.megabytes:,.0f} |", flush=True)


def main() -> None:
    parts = {"tcs": tcs, "unseen": unseen, "scale": scale}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    for part in args.only:
        parts[part](args.shared)


if __name__ == "__main__":
    main()
