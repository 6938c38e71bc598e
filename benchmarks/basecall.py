"""Accuracy, calibration and speed of base-calling, mostly on simulated tiles, beside the peers.

python benchmarks/basecall.py ../shared/bench [--only peers faults departures scale real tables] [--seed 1]
                              [--ayb PROGRAM] [--3dec PROGRAM --3dec-model FILE]
"""

import argparse
import csv
import importlib
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from Bio import SeqIO
from peers import add_peer_options, run_peers
from processes import seqodds

from seqodds import call, open_calls
from seqodds.basecall.caller import call_tile
from seqodds.basecall.lanes import by_cluster
from seqodds.basecall.seraphim import model as seraphim
from seqodds.calls.barcodes.library import read_library
from seqodds.calls.quality import error_probabilities
from seqodds.intensities.read import read_tiles
from seqodds.intensities.spots.channels import TableOptions

OTHER_CROSSTALK = np.array([[1, 0.3, 0.05, 0], [0.4, 0.8, 0, 0.05], [0, 0.1, 0.7, 0.2], [0.1, 0, 0.5, 1.2]])
CROWDED = {
    "crowded, bleed 0.85": {"clusters": 20_000, "bleed": 0.85, "spacing": 4.5, "lag": 0.002, "lead": 0.006},
    "crowded, bleed −0.35": {"clusters": 20_000, "bleed": -0.35, "spacing": 4.5, "lag": 0.008, "decay": 0.012},
}
FAULTS = {
    "heavy tails, ν = 3.3": "--heavy-tails 0.3",
    "20% mixed clusters": "--mixed 0.2",
    "very uneven brightness": "--brightness-spread 0.9",
    "four bad cycles": "--bad-cycles 1,10,11,50",
    "3% missing": "--missing 0.03",
    "noise of 30% of the signal": "--signal-noise 0.3",
    "amplicon": "--amplicon",
    "80% AT": "--at-share 0.8",
    "4 cycles": "--reads 4 --clusters 100000 --noise 0.2",
    "300 cycles": "--reads 300 --clusters 4000 --lag 0.002 --lead 0.001 --decay 0.003 --noise 0.08",
    "bleed 0.8, clusters overlapping": "--bleed 0.8 --density 0.05",
}
# Each real table's library, the cycles that are compared with it if not all, and how the table is read.
TABLES = {
    "two_barcodes/filtered.csv": ("barcodes.txt", None, {}),
    "two_barcodes/raw_pixels.csv": ("barcodes.txt", None, {}),
    "heavy_lag/ROItable.csv": (
        "templates.txt",
        2,
        {"pattern": "{channel}_C{cycle}.tif", "channels": "645=T,590=A,525=C,445=G"},
    ),
    "pooled_screen/bases.csv": ("barcode_library.tsv", None, {}),
    "mouse_brain/intensities.tsv": ("taglist.csv", None, {}),
}
COLUMNS = "Perfect reads, % | Error, % | Error in the best 80%, % | Worst Phred miss"


def scored(truth: Path, fastq: Path) -> str:
    scores = importlib.import_module("score_calls").score(truth, fastq)
    return "{:.1f} | {:.3g} | {:.3g} | {:.1f}".format(*scores.values())


def call_and_export(folder: Path, *options: object) -> float:
    calling = seqodds("call", "s_1_0001.cif", "-o", "calls.h5", *options, folder=folder)
    return calling.cpu + seqodds("fastq", "calls.h5", "--keep-all", "-o", "reads.fastq", folder=folder).cpu


def callers(folder: Path, args: argparse.Namespace) -> Iterator[tuple[str, float, Path]]:
    for model in ("full", "seraphim"):
        seconds = [call_and_export(folder, "--model", model) for _ in range(3 if model == "full" else 1)]
        yield f"SeqOdds {model}", float(np.median(seconds)), folder / "reads.fastq"
    yield from run_peers(folder / "s_1_0001.cif", args)


def peers(scratch: Path, args: argparse.Namespace) -> None:
    tiles = importlib.import_module("make_tile")
    runs = {name: (run, tiles.CROSSTALK) for name, run in tiles.PRESETS.items()}
    runs |= {name: (replace(tiles.PRESETS["ga76"], **changes), OTHER_CROSSTALK) for name, changes in CROWDED.items()}
    print(f"| Tile | Caller | {COLUMNS} | CPU, s |\n| --- | --- |{' --: |' * 5}")
    for number, (name, (run, crosstalk)) in enumerate(runs.items()):
        folder = scratch / str(number)
        tiles.write(folder, *tiles.simulate(run, args.seed, crosstalk))
        for caller, seconds, fastq in callers(folder, args):
            print(f"| {name} | {caller} | {scored(folder / 'truth.txt', fastq)} | {seconds:.1f} |", flush=True)
    intensities = next(read_tiles([scratch / "0/s_1_0001.cif"])).intensities
    for _ in range(2):
        start, rows = time.process_time(), by_cluster(intensities)
        seraphim.call(seraphim.fit(rows, None), rows, threads=1)
    print(f"\nThe published model's own fit of the first tile: {time.process_time() - start:.2f} s\n")


def faults(scratch: Path, args: argparse.Namespace) -> None:
    print(f"| Tile | {COLUMNS} |\n| --- |{' --: |' * 4}")
    for name, options in FAULTS.items():
        tile = f"-o s_1_0001.cif --truth truth.fa --clusters 20000 --reads 50 --noise 0.12 --seed {args.seed} {options}"
        seqodds("simulate", *tile.split(), folder=scratch)
        records = (scratch / "truth.fa").read_text().split(">")[1:]
        (scratch / "truth.txt").write_text("".join("".join(record.split("\n")[1:]) + "\n" for record in records))
        call_and_export(scratch)
        print(f"| {name} | {scored(scratch / 'truth.txt', scratch / 'reads.fastq')} |", flush=True)


def scale(scratch: Path, args: argparse.Namespace) -> None:
    print("\n| Tiles × clusters × cycles | Threads | Wall, s | CPU, s | Peak MiB |\n| --- |" + " --: |" * 4)
    for tiles, clusters, cycles in ((1, 100_000, 150), (4, 100_000, 150), (1, 1_000_000, 150), (1, 2_000_000, 12)):
        chemistry = "--lag 0.002 --lead 0.001 --decay 0.004 --build-up 0.001"
        run = f"-o run.tar --tiles {tiles} --clusters {clusters} --reads {cycles} {chemistry}"
        seqodds("simulate", *run.split(), threads=2, folder=scratch)
        for threads in (1, 2) if tiles == 1 and cycles > 100 else (2,):
            (scratch / "calls.h5").unlink(missing_ok=True)
            os.sync()  # or the run waits for the last one's files to reach the disk
            wall, cpu, megabytes = seqodds("call", "run.tar", "-o", "calls.h5", threads=threads, folder=scratch)
            size = f"{tiles} × {clusters:,} × {cycles}"
            print(f"| {size} | {threads} | {wall:.1f} | {cpu:.1f} | {megabytes:,.0f} |", flush=True)


def real(scratch: Path, args: argparse.Namespace) -> None:
    data = Path(args.bench).resolve().parent / "data"
    genome = np.array(["ACGT".index(base) for base in SeqIO.read(data / "phix/phiX174_illumina.fa", "fasta").seq])
    counts = "Below Q20: errors, promised | Q20 and up: errors, promised"
    print(f"\n| Caller | Perfect reads | Within 6 mismatches | {counts} |\n| --- |{' --: |' * 4}")
    for model in ("full", "seraphim"):
        seqodds("call", data / "illumina/phix_100/test100_int.txt", "-o", "calls.h5", "--model", model, folder=scratch)
        read = open_calls(scratch / "calls.h5")[0].reads[0]
        sites = (np.arange(len(genome))[:, None] + np.arange(read.cycles)) % len(genome)
        windows = np.concatenate([genome[sites], 3 - genome[::-1][sites]])
        wrong = np.array([bases != windows[(windows != bases).sum(axis=1).argmin()] for bases in read.bases])
        mapped = wrong.sum(axis=1) <= 6
        wrong, promised = wrong[mapped], error_probabilities(read.bases, read.odds)[mapped]
        halves = [f"{wrong[half].sum()}, {promised[half].sum():.1f} |" for half in (promised > 0.01, promised <= 0.01)]
        print(f"| SeqOdds {model} | {np.sum(~wrong.any(axis=1))} | {mapped.sum()} |", *halves)


def departures(scratch: Path, args: argparse.Namespace) -> None:
    yardstick = importlib.import_module("departures")
    os.environ["SEQODDS"] = str(Path(sys.executable).with_name("seqodds"))
    for name, make in yardstick.CASES.items():
        print(yardstick.judge(name, make, scratch, args.seed)[1], flush=True)


def tables(scratch: Path, args: argparse.Namespace) -> None:
    print("\n| Table | Brightest channel, % | Called, % | Taught, % | Assigned, % | Taught, % | CPU, s |")
    print("| --- |" + " --: |" * 6)
    for name, (library, cycles, options) in TABLES.items():
        table = Path(args.bench).resolve().parent / "data/in_situ" / name
        library = table.with_name(library)
        tile = next(read_tiles([table], table=TableOptions(**options)))
        known = {bytes(row) for row in read_library(library).codes(cycles or tile.cycles)}
        called, assigned = [tile.intensities.argmax(axis=1).T.astype(np.uint8)], []
        for teacher in (None, library):
            with call(table, scratch / "calls.h5", library=teacher, threads=1, **options) as calls:
                called.append(calls[0].reads[0].bases)
            seqodds("barcodes", "calls.h5", "--library", library, "-o", "reads.tsv", folder=scratch)
            with (scratch / "reads.tsv").open() as rows:
                assigned.append(np.mean([bool(row["barcode"]) for row in csv.DictReader(rows, delimiter="\t")]))
        start = time.process_time()
        call_tile(tile, threads=1)
        seconds = time.process_time() - start
        exact = [np.mean([bytes(row[:cycles]) in known for row in bases]) for bases in called]
        print(f"| {name} |", *(f"{100 * share:.1f} |" for share in (*exact, *assigned)), f"{seconds:.2f} |", flush=True)


def main() -> None:
    parts = {"peers": peers, "faults": faults, "departures": departures, "scale": scale, "real": real, "tables": tables}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("bench", help="the folder of make_tile.py and score_calls.py")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seed", type=int, default=1)
    add_peer_options(parser)
    args = parser.parse_args()
    sys.path.append(args.bench)
    for part in args.only:
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](Path(scratch), args)


if __name__ == "__main__":
    main()
