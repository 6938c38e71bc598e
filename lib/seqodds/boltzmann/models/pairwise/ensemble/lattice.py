"""The alignment matrix of one pair: its weights, and its division into tiles.

Rows are the longer sequence. They are cut into blocks, and a block into stripes of LANES rows, one row a lane.
At step t, row r of a block is at column t − r, so the cells of one step do not depend on each other.
A tile is a range of steps in a block.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from seqodds.boltzmann.models.pairwise.ensemble.weights import CHARGED_ENDS, Weights
from seqodds.kernels.wide import LANES, from_log2

_BORDER_BYTES = 400e6
_FREE_ENDS = np.tile(from_log2(np.zeros(LANES)), (2, 1))


class Lattice(NamedTuple):
    """Weights are wide numbers. A letter past the alphabet, of weight zero, pads both sequences."""

    rows: int
    columns: int
    height: int  # rows in a block
    width: int  # steps in a tile
    row_letters: np.ndarray  # a row's letter plus a column's is their place in `pair_weights`
    column_letters: np.ndarray  # column j is at j + LANES
    pair_weights: np.ndarray  # (letters², 2)
    gap_weights: np.ndarray  # (4, LANES): of a gap's first letter, and of each further one
    row_ends: np.ndarray  # (4, rows): of leaving out the rows before, and after; only LANES long where that is free
    column_ends: np.ndarray  # the same for columns, last first, so that one step's are consecutive
    overlap: bool  # of the rows and the columns left out at one end, only the fewer are charged


def build_lattice(rows: np.ndarray, columns: np.ndarray, weights: Weights, mode: str, transposed: bool) -> Lattice:
    """The rows are the query, or the target if `transposed`."""
    rows_charged, columns_charged = CHARGED_ENDS[mode][:: -1 if transposed else 1]
    blank = len(weights.pairs)
    row_letters = np.full(len(rows) + -len(rows) % LANES, blank, np.uint16)
    column_letters = np.full(len(columns) + 2 * LANES, blank, np.uint16)
    row_letters[: len(rows)], column_letters[LANES:-LANES] = rows, columns
    query_letters = column_letters if transposed else row_letters
    query_letters *= blank + 1
    return Lattice(
        len(rows),
        len(columns),
        *_tile_shape(len(rows), len(columns)),
        row_letters,
        column_letters,
        weights.wide_pairs.reshape(-1, 2),
        weights.wide_gaps,
        _end_weights(weights, np.arange(len(row_letters)), len(rows)) if rows_charged else _FREE_ENDS,
        _end_weights(weights, np.arange(len(columns) + LANES - 1, -LANES - 1, -1), len(columns))
        if columns_charged
        else _free_ends(len(column_letters)),
        mode == "overlap",
    )


def empty_log2(weights: Weights, mode: str, query_length: int, target_length: int) -> float:
    """The log2 weight of the alignment that has no pairs."""
    if mode in ("local", "overlap"):
        return 0.0
    return float(weights.end_gaps(np.array([query_length, target_length]) * CHARGED_ENDS[mode]).sum()) / math.log(2)


def _end_weights(weights: Weights, places: np.ndarray, length: int) -> np.ndarray:
    logs = weights.end_gaps(np.array([places, length - 1 - places])) / math.log(2)
    return from_log2(logs).swapaxes(0, 1).reshape(4, -1)


@lru_cache(64)
def _free_ends(length: int) -> np.ndarray:
    return _FREE_ENDS[:, :1].repeat(length, 1)


def tile_counts(rows: int, columns: int, height: int, width: int) -> tuple[int, int]:
    """Blocks, and tiles in a block."""
    return -(-rows // height), -(-(columns + height) // width)


def _tile_shape(rows: int, columns: int) -> tuple[int, int]:
    """Small tiles follow a band closely; large ones have fewer borders to keep."""
    height, width = 4 * LANES, 8 * LANES
    while True:
        blocks, tiles = tile_counts(rows, columns, height, width)
        if blocks * (40 * (columns + 2 * LANES) + 64 * height * (tiles - 1)) <= _BORDER_BYTES:
            return height, width
        height, width = 2 * height, 2 * width
