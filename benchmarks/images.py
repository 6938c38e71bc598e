"""`spots` beside the usual recipe, on simulated and real images: images.py SHARED [--seed N] [--departures]."""

import argparse
import csv
import runpy
import statistics
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import tifffile
from processes import cost, seqodds
from scipy.spatial import KDTree

from seqodds.images.measurement import measure

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from made_up_images import DEPARTURES, Scene

REPEATS = 3
RECIPE_BORDER = 21  # pixels in which the usual recipe seeks no spots
SAME_SPOT = (4, 6)  # pixels. Two closer reads of the real field could be one irregular spot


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
    close = ", ".join(f"{len(KDTree(exact).query_pairs(gap))} pairs within {gap} pixels" for gap in SAME_SPOT)
    print(f"two_barcodes: {len(reads)} spots, {len(exact)} exact reads, {close}")


def departures(bench: Path, seed: int, scratch: Path) -> None:
    """Spots whose brightest channels are all right, and extra spots, in % of the true ones."""
    print("field	right	extra	recipe: right	recipe: extra	registration error")
    for name, settings in DEPARTURES.items():
        scene = Scene(**settings, seed=seed)
        found = measure(scene.as_cycles(), 4, 1)
        is_inner = (np.abs(scene.xy - scene.side / 2) < scene.side / 2 - RECIPE_BORDER).all(axis=1)
        scores = [scene.read_right(found.positions, found.intensities), recipe(bench, scene, scratch / name)]
        shares = [share for is_right, extra in scores for share in (is_right[is_inner].mean(), extra / scene.spots)]
        print(name, *(f"{100 * share:.0f}" for share in shares), f"{scene.error(found):.2f}", sep="	")


def recipe(bench: Path, scene: Scene, folder: Path) -> tuple[np.ndarray, int]:
    """It registers by the nuclei, for which the sum of the channels stands in."""
    folder.mkdir()
    tifffile.imwrite(folder / "cells.tif", 0 * scene.images[0][0])
    for cycle, image in enumerate(scene.images):
        tifffile.imwrite(folder / f"cycle{cycle:02}.tif", [image.sum(axis=0), *image], photometric="minisblack")
    with mock.patch("sys.argv", ["", str(folder), str(folder / "spots.tsv")]):
        runpy.run_path(str(bench / "plain_spots.py"))
    table = np.loadtxt(folder / "spots.tsv", skiprows=1, ndmin=2)
    return scene.read_right(table[:, 2:4], table[:, 4:].T.reshape(scene.cycles, 4, -1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--departures", action="store_true", help="small fields with other optics, instead")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if args.departures:
            departures(args.shared / "bench", args.seed, Path(scratch))
        else:
            real(args.shared / "data/in_situ/two_barcodes", Path(scratch))  # first, as it also compiles the kernels
            for preset in ("bright", "dim"):
                simulated(args.shared / "bench", preset, args.seed, Path(scratch))
