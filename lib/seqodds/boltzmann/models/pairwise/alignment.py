"""The optimal alignment of two sequences (Gotoh's recurrence), in memory that grows as short × √long."""

import math
from dataclasses import dataclass

import numpy as np

from seqodds.boltzmann.scoring import Mode, Scoring
from seqodds.errors import InputError
from seqodds.kernels.jit import kernel
from seqodds.kernels.simd import Vec, any_lane, join, load, maximum, store, window

MAX_CELLS = 10**12  # query length × target length
MAX_SHORTER = 200_000  # letters in the shorter sequence, which decides the memory

LOCAL, GLOBAL, SEMIGLOBAL, OVERLAP = range(4)
MODE_CODES: dict[Mode, int] = {"local": LOCAL, "global": GLOBAL, "semiglobal": SEMIGLOBAL, "overlap": OVERLAP}
_LANES = 16
_BEST, _GAPPED = 0, 1  # a row holds each cell's best score, and its best that ends in a gap down the column


@dataclass(frozen=True, eq=False)
class Alignment:
    score: float
    pairs: np.ndarray  # (aligned pairs, 2) int32: query and target positions from 0, ascending


def align(query: np.ndarray, target: np.ndarray, scoring: Scoring) -> Alignment:
    """One best alignment of two encoded sequences. A local one may be empty."""
    check_size(len(query), len(target))
    whole = scoring.whole
    turned = len(query) > len(target) and scoring.mode != "semiglobal"
    columns, rows, matrix = (target, query, whole.matrix) if turned else (query, target, whole.matrix.T)
    step = whole.largest_step
    reach = step * (len(columns) + len(rows) * (scoring.mode == "global") + 2 * _LANES)
    kind, never = (np.int32, -(2**29)) if reach < 2**28 else (np.int64, -(2**61))
    width = (len(columns) // _LANES + 1) * _LANES
    profile = np.full((len(matrix), width), never, kind)
    profile[:, 1 : len(columns) + 1] = matrix.take(columns, axis=1)
    block = math.isqrt(len(rows)) + 1
    kept, recent = np.empty((len(rows) // block + 1, 2, width), kind), np.empty((block + 1, 2, width), kind)
    pairs = np.empty((min(len(rows), len(columns)), 2), np.int32)
    gaps, bounds = (whole.gap_open, whole.gap_extend), np.empty((2, width), kind)
    score, count = _align(profile, len(columns), rows, gaps, MODE_CODES[scoring.mode], bounds, kept, recent, pairs)
    found = pairs[:count][::-1]
    return Alignment(whole.points(score), np.ascontiguousarray(found if turned else found[:, ::-1]))


def check_size(query_length: int, target_length: int) -> None:
    if query_length * target_length > MAX_CELLS:
        raise InputError(f"{query_length:,} × {target_length:,} letters is past the limit of {MAX_CELLS:.0e} cells")
    if min(query_length, target_length) > MAX_SHORTER:
        raise InputError(f"both sequences of a pair are past the limit of {MAX_SHORTER:,} letters for the shorter one")


@kernel
def _align(
    profile: np.ndarray,
    columns: int,
    rows: np.ndarray,
    gaps: tuple[int, int],
    mode: int,
    bounds: np.ndarray,
    kept: np.ndarray,
    recent: np.ndarray,
    pairs: np.ndarray,
) -> tuple[int, int]:
    """Sweep once, keeping a row of each block; then trace back, redoing the blocks that the path crosses.

    `profile` is (codes, 1 + columns, padded). Fills `pairs` with (row, column) from the end, and returns the score
    and their count.
    """
    never, width, block = profile[0, 0], profile.shape[1], len(recent) - 1
    for j in range(width):
        bounds[0, j] = 0 if mode == LOCAL or (mode != GLOBAL and j == 0) else never
        bounds[1, j] = j * gaps[1]
        recent[0, _BEST, j] = 0 if mode in (LOCAL, OVERLAP) or j == 0 else -gaps[0] - j * gaps[1]
        recent[0, _GAPPED, j] = never
    best, end_row, end_column = recent[0, _BEST, columns], 0, 0 if mode == LOCAL else columns
    zero = len(pairs) * 0  # not a literal, which would compile each helper twice
    for i in range(len(rows)):
        if i % block == 0:
            _copy_row(recent, zero, kept, i // block)
        top = _next_row(profile, rows[i], gaps, bounds, recent, zero, zero, width)
        if mode == LOCAL:
            if any_lane(top > best):
                end_row = i + 1
                for j in range(0, width, _LANES):
                    if any_lane(load(recent, (0, _BEST, j), _LANES) >= _highest(top)):
                        for k in range(j, j + _LANES):
                            if recent[0, _BEST, k] > best:
                                best, end_column = recent[0, _BEST, k], k
        elif mode == GLOBAL or recent[0, _BEST, columns] > best:
            best, end_row = recent[0, _BEST, columns], i + 1
    for j in range(columns if mode == OVERLAP else 0):
        if recent[0, _BEST, j] > best:
            best, end_row, end_column = recent[0, _BEST, j], len(rows), j

    i, j, count, in_gap = end_row, end_column, 0, False
    while i > 0 and j > 0:
        first = (i - 1) // block * block
        _copy_row(kept, first // block, recent, zero)
        for k in range(i - first):
            _next_row(profile, rows[first + k], gaps, bounds, recent, k, k + 1, j + 1)
        while i > first and j > 0:
            k = i - first
            here = recent[k, _BEST, j]
            if in_gap:
                in_gap = recent[k, _GAPPED, j] != recent[k - 1, _BEST, j] - gaps[0] - gaps[1]
                i -= 1
            elif mode == LOCAL and here == 0:
                j = 0
            elif here == recent[k - 1, _BEST, j - 1] + profile[rows[i - 1], j]:
                i, j = i - 1, j - 1
                pairs[count, 0], pairs[count, 1] = i, j
                count += 1
            elif here == recent[k, _GAPPED, j]:
                in_gap = True
            else:
                start = j - 1
                while recent[k, _BEST, start] - gaps[0] - (j - start) * gaps[1] != here:
                    start -= 1
                j = start
    return best, count


@kernel(inner=True)
def _copy_row(source: np.ndarray, row: int, destination: np.ndarray, to_row: int) -> None:
    for j in range(0, 2 * source.shape[2], _LANES):
        store(destination, (to_row, 0, j), load(source, (row, 0, j), _LANES))


@kernel(inner=True)
def _next_row(
    profile: np.ndarray,
    letter: int,
    gaps: tuple[int, int],
    bounds: np.ndarray,
    table: np.ndarray,
    above: int,
    row: int,
    width: int,
) -> Vec:
    """Fill `table[row]` from `table[above]`, and return its highest score in each lane.

    Gaps along the row need no loop: adding j × extend to column j (`bounds[1]`) makes them a running maximum.
    """
    never = load(profile, (0, 0), 1)
    top = before = running = load(bounds, (1, 0), _LANES) * 0 + never
    for j in range(0, width, _LANES):
        up, ramp = load(table, (above, _BEST, j), _LANES), load(bounds, (1, j), _LANES)
        gapped = maximum(load(table, (above, _GAPPED, j), _LANES), up - gaps[0]) - gaps[1]
        paired = window(join(before, up), 15, _LANES) + load(profile, (letter, j), _LANES)
        here = maximum(maximum(paired, gapped), load(bounds, (0, j), _LANES))
        running = maximum(_running_maximum(here + ramp), window(running, 15, 1))
        here = maximum(here, running - ramp - gaps[0])
        store(table, (row, _GAPPED, j), gapped)
        store(table, (row, _BEST, j), here)
        top, before = maximum(top, here), up
    return top


@kernel(inline=True)
def _running_maximum(x: Vec) -> Vec:
    first = x * 0 + window(x, 0, 1)
    x = maximum(x, window(join(first, x), 15, _LANES))
    x = maximum(x, window(join(first, x), 14, _LANES))
    x = maximum(x, window(join(first, x), 12, _LANES))
    return maximum(x, window(join(first, x), 8, _LANES))


@kernel(inline=True)
def _highest(x: Vec) -> Vec:
    return window(_running_maximum(x), 15, 1)
