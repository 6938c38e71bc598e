"""The alignment matrix of one pair: its weights, and its division into tiles.

Rows are the longer sequence. They are cut into blocks, and a block into stripes of LANES rows, one row a lane.
At step t, row r of a block is at column t − r, so the cells of one step do not depend on each other.
A tile is a range of steps in a block.
"""

from typing import NamedTuple

import numpy as np

from seqodds.boltzmann.models.pairwise.ensemble.weights import Weights
from seqodds.boltzmann.scoring import Scoring
from seqodds.kernels.wide import LANES, NEVER, from_log2

_BORDER_BYTES = 400e6
_FREE_ENDS = np.tile(from_log2(np.zeros(LANES)), (2, 1))


class Lattice(NamedTuple):
    """Weights are wide numbers. A letter past the alphabet, of weight zero, pads both sequences."""

    rows: int
    columns: int
    height: int  # rows in a block
    width: int  # steps in a tile
    row_letters: np.ndarray  # as offsets into `pair_weights`
    column_letters: np.ndarray  # column j is at j + LANES
    pair_weights: np.ndarray  # (letters², 2)
    gap_weights: np.ndarray  # (4, LANES): of a gap's first letter, and of each further one
    row_ends: np.ndarray  # (4, rows): of leaving out the rows before, and after; only LANES long where that is free
    column_ends: np.ndarray  # the same for columns, last first, so that one step's are consecutive


def build_lattice(
    query: np.ndarray, target: np.ndarray, scoring: Scoring, weights: Weights, transposed: bool
) -> tuple[Lattice, float]:
    """The lattice, with the target as its rows if `transposed`, and the log2 weight of the empty alignment."""
    bits = 1 / (weights.temperature * np.log(2))
    charged = [scoring.mode != "local", scoring.mode == "global"]
    rows, columns, matrix = query, target, scoring.matrix
    if transposed:
        rows, columns, matrix, charged = target, query, matrix.T, charged[::-1]

    def gap(letters: np.ndarray) -> np.ndarray:
        return np.where(letters > 0, -bits * (scoring.gap_open + scoring.gap_extend * letters), 0)

    def ends(places: np.ndarray, length: int) -> np.ndarray:
        return np.concatenate([from_log2(gap(places)), from_log2(gap(length - 1 - places))])

    blank = len(matrix)
    pair_logs = np.full((blank + 1, blank + 1), NEVER)
    pair_logs[:blank, :blank] = bits * (matrix - weights.correction)
    gap_logs = -bits * np.array([scoring.gap_open + scoring.gap_extend, scoring.gap_extend])
    padding = np.full(LANES, blank, np.uint16)
    row_letters = np.concatenate([rows, padding[: -len(rows) % LANES]]) * np.uint16(blank + 1)
    column_places = np.arange(len(columns) + LANES - 1, -LANES - 1, -1)
    lattice = Lattice(
        len(rows),
        len(columns),
        *_tile_shape(len(rows), len(columns)),
        row_letters,
        np.concatenate([padding, columns, padding]),
        from_log2(pair_logs.ravel()).T.copy(),
        from_log2(gap_logs).T.repeat(LANES).reshape(4, LANES),
        ends(np.arange(len(row_letters)), len(rows)) if charged[0] else _FREE_ENDS,
        ends(column_places, len(columns)) if charged[1] else _FREE_ENDS[:, :1].repeat(len(column_places), 1),
    )
    return lattice, float(gap(np.array([len(rows), len(columns)]) * charged).sum())


def tile_counts(rows: int, columns: int, height: int, width: int) -> tuple[int, int]:
    """Blocks, and tiles in a block."""
    return -(-rows // height), -(-(columns + height) // width)


def _tile_shape(rows: int, columns: int) -> tuple[int, int]:
    """Small tiles follow a band closely; large ones have fewer borders to keep."""
    height, width = 4 * LANES, 8 * LANES
    while True:
        blocks, tiles = tile_counts(rows, columns, height, width)
        if blocks * (32 * (columns + 2 * LANES) + 64 * height * (tiles - 1)) <= _BORDER_BYTES:
            return height, width
        height, width = 2 * height, 2 * width
