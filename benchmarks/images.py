"""`spots` beside the usual recipe, on simulated and real images: images.py SHARED [--seed N] [--departures]."""

import argparse
import csv
import runpy
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from processes import cost, seqodds
from scipy.spatial import KDTree

REPEATS = 3
SAME_SPOT = 4  # pixels. Two closer reads of the real field could be one long spot


def assign(table: Path, library: Path) -> tuple[Path, Path]:
    calls, reads, cells = (table.with_suffix(suffix) for suffix in (".h5", ".reads", ".cells"))
    seqodds("call", table, "-o", calls)
    seqodds("barcodes", calls, "--library", library, "-o", reads, "--cells", cells)
    return reads, cells


def simulated(bench: Path, preset: str, seed: int, scratch: Path) -> None:
    field, ours, plain = scratch / preset, scratch / "ours.tsv", scratch / "plain.tsv"
    cost(sys.executable, bench / "make_images.py", preset, field, "--seed", seed)
    options = ("-o", ours, "--channels", "DAPI,G,T,A,C", "--cells", field / "cells.tif")
    threshold = 3 if preset == "bright" else 2  # the recipe's best
    runs = [
        (seqodds("spots", field, *options), cost(sys.executable, bench / "plain_spots.py", field, plain, threshold))
        for _ in range(REPEATS)
    ]
    score = runpy.run_path(str(bench / "score_spots.py"))["score"]
    for name, table, costs in zip(("spots", "usual recipe"), (ours, plain), zip(*runs, strict=True), strict=True):
        scores = score(field, *assign(table, field / "library.txt"))
        spent = f"{statistics.median(each.cpu for each in costs):.2f} s, {costs[-1].megabytes:.0f} MB"
        print(f"{preset}, {name}:", *(f"{key}={value:.2f}" for key, value in scores.items()), spent)


def real(folder: Path, scratch: Path) -> None:
    options = ("--pattern", "{cycle}/{channel}.TIF", "--channels", "Y5=A,TXR=C,Y3=G,FAM=T")
    seqodds("spots", folder / "images", "-o", scratch / "real.tsv", *options)
    with assign(scratch / "real.tsv", folder / "barcodes.txt")[0].open() as handle:
        reads = list(csv.DictReader(handle, delimiter="\t"))
    barcodes = (folder / "barcodes.txt").read_text().split()
    exact = np.array([(read["x"], read["y"]) for read in reads if read["sequence"] in barcodes], float)
    close = len(KDTree(exact).query_pairs(SAME_SPOT))
    print(f"two_barcodes: {len(reads)} spots, {len(exact)} exact reads, {close} pairs within {SAME_SPOT} pixels")


def departures(seed: int) -> None:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
    from made_up_images import DEPARTURES, Scene
    from seqodds.images.measurement import measure

    print("field\tread right %\textra %\tregistration error (pixels)")
    for name, settings in DEPARTURES.items():
        scene = Scene(**settings, seed=seed)
        found = measure(scene.as_cycles(), 4, 1)
        is_right, extra = scene.read_right(found.positions, found.intensities)
        print(f"{name}\t{100 * is_right.mean():.0f}\t{100 * extra / scene.spots:.0f}\t{scene.error(found):.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--departures", action="store_true", help="small fields with other optics, instead")
    args = parser.parse_args()
    if args.departures:
        departures(args.seed)
        sys.exit()
    with tempfile.TemporaryDirectory() as scratch:
        real(args.shared / "data/in_situ/two_barcodes", Path(scratch))  # first, as it also compiles the kernels
        for preset in ("bright", "dim"):
            simulated(args.shared / "bench", preset, args.seed, Path(scratch))
