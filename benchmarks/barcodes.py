"""Time reading, calling and assigning simulated spots, and check the assignments against their truth.

python benchmarks/barcodes.py [SPOTS] [BARCODES] [TILES] [FOLDER]     (a folder keeps the files for another run)
"""

import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow.csv
from processes import cost

COMMAND = [sys.executable, "-m", "seqodds"]
READ = "import sys; from seqodds.intensities.read import read_tiles; sum(1 for _ in read_tiles(sys.argv[1:]))"
BARE = "import sys, pyarrow.csv; sum(1 for _ in pyarrow.csv.open_csv(sys.argv[1]))"
BINS = (0, 0.1, 0.5, 0.8, 0.9, 0.99, 0.999, 1)


def measure(label: str, *command: object) -> None:
    wall, cpu, megabytes = cost(*command)
    print(f"| {label} | {wall:.1f} | {cpu:.1f} | {megabytes:,.0f} |", flush=True)


def calibration(folder: Path) -> None:
    tabs = pyarrow.csv.ParseOptions(delimiter="\t")
    wanted = pyarrow.csv.ConvertOptions(include_columns=["candidate", "probability"])
    table = pyarrow.csv.read_csv(folder / "reads.tsv", parse_options=tabs, convert_options=wanted)
    truth = (folder / "truth.fasta").read_text().split()[1::2]
    right = np.array([ours == true for ours, true in zip(table["candidate"].to_pylist(), truth, strict=True)])
    probability = table["probability"].to_numpy()
    print("\n| Probability | Reads | Predicted wrong | Wrong |\n| --- | --: | --: | --: |")
    for low, high in pairwise(BINS):
        if (inside := (probability > low) & (probability <= high)).any():
            predicted, observed = 1 - probability[inside].mean(), 1 - right[inside].mean()
            print(f"| {low} to {high} | {inside.sum():,} | {predicted:.3%} | {observed:.3%} |")
    print(f"\n{(folder / 'summary.tsv').read_text()}")


def main(folder: Path, spots: int = 1_000_000, barcodes: int = 100_000, tiles: int = 20) -> None:
    table, calls, library = folder / "spots.csv", folder / "calls.h5", folder / "library.tsv"
    if not table.exists():
        sizes = ["--clusters", spots // tiles, "--tiles", tiles, "--barcodes", barcodes, "--reads", 11]
        noise = ["--noise", 0.1, "--heavy-tails", 0.2, "--density", 0.005]
        files = ["-o", table, "--library", library, "--truth", folder / "truth.fasta"]
        subprocess.run([*COMMAND, "simulate", "--quiet", *map(str, sizes + noise + files)], check=True)
    print("| Step | Seconds | CPU seconds | Peak MiB |\n| --- | --: | --: | --: |")
    measure("pyarrow parsing the long table, and keeping nothing", sys.executable, "-c", BARE, table)
    measure("`read_tiles`", sys.executable, "-c", READ, table)
    subprocess.run([*COMMAND, "split", table, "-o", folder / "tiles", "--quiet"], check=True)
    measure("`call`, from split tiles", *COMMAND, "call", folder / "tiles", "-o", calls, "--quiet")
    outputs = ["-o", folder / "reads.tsv", "--cells", folder / "cells.tsv", "--summary", folder / "summary.tsv"]
    measure("`barcodes`", *COMMAND, "barcodes", calls, "--library", library, *outputs, "--quiet")
    calibration(folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(next(iter(sys.argv[4:]), scratch)), *map(int, sys.argv[1:4]))
