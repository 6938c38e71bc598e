"""The other base callers: the options that name their programs, and how each is run."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from processes import cost

ONE_THREAD = {"OMP_NUM_THREADS": 1, "OPENBLAS_NUM_THREADS": 1}


def absolute(text: str) -> Path:
    return Path(text).resolve()


def add_peer_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--ayb", type=absolute)
    parser.add_argument("--3dec", type=absolute, dest="three_dec")
    parser.add_argument("--3dec-model", type=absolute, dest="three_dec_model")


def run_peers(tile: Path, args: argparse.Namespace) -> Iterator[tuple[str, float, Path]]:
    """Call a CIF with each peer that was named. Gives its name, its CPU seconds and its FASTQ."""
    model = ["-m", args.three_dec_model] if args.three_dec_model else []
    for name, command in {"AYB2": [args.ayb], "3Dec": [args.three_dec, "-q", "-L", *model]}.items():
        if command[0]:
            (output := tile.parent / name).mkdir()
            spent = cost(*command, "-i", tile.parent, "-o", output, tile.stem, folder=tile.parent, variables=ONE_THREAD)
            yield name, spent.cpu, next(output.glob("*.fastq"))
