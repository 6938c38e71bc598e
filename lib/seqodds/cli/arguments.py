"""Argument types and options that several commands share."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

Number = TypeVar("Number", int, float)

FRAME_OPTIONS = ("bases", "reverse_complement", "offset", "first_cycles")


def input_path(text: str) -> Path:
    """The type of every argument that is read; `main` keeps outputs from overwriting these."""
    return Path("/dev/stdin" if text == "-" else text)


def output_path(text: str) -> Path:
    """The type of every argument that is written."""
    return Path("/dev/stdout" if text == "-" else text)


def bounded(kind: type[Number], low: float = -math.inf, high: float = math.inf) -> Callable[[str], Number]:
    """A finite `int` or `float` from `low` to `high`, both included."""

    def parse(text: str) -> Number:
        try:
            value = kind(text)
        except ValueError:
            raise argparse.ArgumentTypeError(f"{text!r} is not a {'whole ' * (kind is int)}number") from None
        if not (math.isfinite(value) and low <= value <= high):
            wanted = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
            raise argparse.ArgumentTypeError(f"must be {wanted}, not {text}")
        return value

    return parse


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=bounded(int, 0, 2**63 - 1), default=1, help="random seed (default: 1)")


def add_frame(group: argparse._ArgumentGroup) -> None:
    """How the cycles of a read line up with the bases of a barcode."""
    add = group.add_argument
    add("--bases", default="ACGT", help="what the called A, C, G and T really are, if channels were mislabelled")
    add("--reverse-complement", action="store_true", help="the reads show the other strand of the barcodes")
    add(
        "--offset",
        type=bounded(int),
        default=0,
        metavar="N",
        help="cycles before the barcode starts or, if negative, bases of it before the first cycle",
    )
    add("--first-cycles", type=bounded(int, 1), metavar="N", help="of two parts, the cycles that read the first")
