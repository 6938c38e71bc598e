"""The optimal score and the forward sum of many pairs at once, one pair in each vector lane.

Both kernels take letters as (pairs, rows) and (pairs, columns), and a flat `table` of SIDE × SIDE values by
[column letter, row letter]. Row i covers `width` columns from i × slope: all of them, or a band. An alignment
starts at any pair of letters and ends at any, and the four arrays of `ends` say what it pays for that (before its
first row and column, after its last), which is all that tells the modes apart. None means that they are free.
With `overlap`, which is True or None, an end pays for the row or for the column, not for both.
"""

from typing import Any

import numpy as np

from seqodds.boltzmann.models.pairwise.random_pairs.registers import REGISTER_BYTES, gather_tile, lane_count, register
from seqodds.kernels.jit import kernel
from seqodds.kernels.memory import aligned
from seqodds.kernels.simd import any_lane, maximum, plus, store

SIDE = 32
VOID = SIDE - 1  # the letter that pads a sequence, and pairs with nothing
TILE = 16  # `width` is a multiple of this
_RESCALE_ABOVE = 1e12


def workspace(letters: int, columns: int, kind: Any) -> tuple[np.ndarray, ...]:
    """The profile, two rows of cells side by side, a tile, and the lanes' offsets."""
    lanes = REGISTER_BYTES // np.dtype(kind).itemsize
    padded = (columns // lanes + 2) * lanes
    return (
        aligned((lanes * letters + TILE) * padded, kind),
        aligned(2 * (columns + TILE + 1) * lanes, kind),
        aligned(TILE * lanes, kind),
        np.empty(lanes, np.int64),
    )


@kernel(inner=True)
def _fill_profile(
    columns: np.ndarray, first: int, table: np.ndarray, letters: int, profile: np.ndarray, offsets: np.ndarray
) -> int:
    """profile[lane, row letter, column], for the pairs from `first` on. Returns the length of its last axis."""
    lanes, count, length = lane_count(table), columns.shape[0], columns.shape[1]
    padded = (length // lanes + 2) * lanes
    for lane in range(lanes):
        sequence = columns[min(first + lane, count - 1)]
        for j in range(0, padded, lanes):
            real = max(min(length - j, lanes), 0)
            for t in range(real):
                offsets[t] = sequence[np.uint64(j + t)] * SIDE
            for t in range(real, lanes):
                offsets[t] = VOID * SIDE
            # A tile may run past `letters`, into rows that the next lane then overwrites.
            for letter in range(0, letters, lanes // 4):
                gather_tile(table, offsets, letter, profile, (lane * letters + letter) * padded + j, padded)
    return padded


@kernel(inline=True)
def _point_at_row(rows: np.ndarray, first: int, i: int, letters: int, padded: int, offsets: np.ndarray) -> None:
    for lane in range(len(offsets)):
        offsets[lane] = (lane * letters + rows[np.uint64(min(first + lane, len(rows) - 1)), i]) * padded


@kernel
def best_scores(
    rows: np.ndarray,
    columns: np.ndarray,
    table: np.ndarray,
    letters: int,
    costs: np.ndarray,
    ends: Any,
    overlap: bool | None,
    slope: int,
    width: int,
    work: tuple[np.ndarray, ...],
    out: np.ndarray,
) -> None:
    """`costs` holds the scores of a gap's first letter, of each further one, and of the impossible."""
    profile, cells, tile, offsets = work
    lanes = lane_count(table)
    zero = register(table, 0) * 0
    first_gap, further, never = zero + costs[0], zero + costs[1], zero + costs[2]
    for first in range(0, len(rows), lanes):
        padded = _fill_profile(columns, first, table, letters, profile, offsets)
        for place in range(0, len(cells), lanes):
            store(cells, place, never)
        best = never
        for i in range(rows.shape[1]):
            _point_at_row(rows, first, i, letters, padded, offsets)
            diagonal, along, row_best = register(cells, 2 * i * slope * lanes), never, never
            start = zero
            if ends is not None:
                start = zero + ends[0][i]
            for block in range(i * slope, i * slope + width, lanes // 4):
                gather_tile(profile, offsets, block, tile, 0, lanes)
                for t in range(lanes // 4):
                    j = block + t
                    place = 2 * (j + 1) * lanes
                    if ends is None:
                        paired = plus(maximum(diagonal, start), register(tile, t * lanes))
                        row_best = maximum(row_best, paired)
                    elif overlap is not None:
                        paired = plus(
                            maximum(diagonal, maximum(start, ends[1][np.uint64(j)])), register(tile, t * lanes)
                        )
                        row_best = maximum(row_best, plus(paired, max(ends[2][i], ends[3][np.uint64(j)])))
                    else:
                        paired = plus(maximum(diagonal, plus(start, ends[1][np.uint64(j)])), register(tile, t * lanes))
                        row_best = maximum(row_best, plus(paired, ends[3][np.uint64(j)]))
                    diagonal, down = register(cells, place), register(cells, place + lanes)
                    # A gap down the column comes before one along the row; the other order scores the same.
                    here = maximum(paired, down)
                    opened = plus(here, first_gap)
                    store(cells, place, maximum(here, along))
                    store(cells, place + lanes, maximum(plus(down, further), opened))
                    along = maximum(plus(along, further), opened)
            if ends is not None:  # noqa: SIM102 - numba drops the branch only if it is tested alone
                if overlap is None:
                    row_best = plus(row_best, ends[2][i])
            best = maximum(best, row_best)
        store(tile, 0, best)
        for lane in range(min(lanes, len(rows) - first)):
            out[first + lane] = tile[lane]


@kernel
def log_forward_sums(
    rows: np.ndarray,
    columns: np.ndarray,
    table: np.ndarray,
    letters: int,
    weights: np.ndarray,
    ends: Any,
    overlap: bool | None,
    slope: int,
    width: int,
    work: tuple[np.ndarray, ...],
    out: np.ndarray,
) -> None:
    """`weights` holds a gap's first and further letters down a column, the same along a row, and a floor.

    Each alignment is counted once. Cells are kept relative to the sum so far, which only grows; the weight of a fresh
    start stops shrinking at the floor, far below rounding, so that no slow subnormal number arises.
    """
    profile, cells, tile, offsets = work
    lanes = lane_count(table)
    zero = register(table, 0) * 0
    first_down, further_down = zero + weights[0], zero + weights[1]
    first_along, further_along = zero + weights[2], zero + weights[3]
    for first in range(0, len(rows), lanes):
        padded = _fill_profile(columns, first, table, letters, profile, offsets)
        for place in range(0, len(cells), lanes):
            store(cells, place, zero)
        total, unit, overlaps = zero, zero + 1, zero
        for i in range(rows.shape[1]):
            _point_at_row(rows, first, i, letters, padded, offsets)
            diagonal, along, row_total = register(cells, 2 * i * slope * lanes), zero, zero
            start = unit
            if ends is not None:
                start = unit * ends[0][i]
            for block in range(i * slope, i * slope + width, lanes // 4):
                gather_tile(profile, offsets, block, tile, 0, lanes)
                for t in range(lanes // 4):
                    j = block + t
                    place = 2 * (j + 1) * lanes
                    if ends is None:
                        paired = (diagonal + start) * register(tile, t * lanes)
                        row_total = row_total + paired
                    elif overlap is not None:
                        # Few cells end an overlap, so `total` holds all of them, and serves only to set the scale.
                        paired = (diagonal + start + unit * ends[1][np.uint64(j)] + weights[4]) * register(
                            tile, t * lanes
                        )
                        row_total = row_total + paired
                        overlaps = overlaps + paired * (ends[2][i] + ends[3][np.uint64(j)])
                    else:
                        paired = (diagonal + start * ends[1][np.uint64(j)]) * register(tile, t * lanes)
                        row_total = row_total + paired * ends[3][np.uint64(j)]
                    diagonal, down = register(cells, place), register(cells, place + lanes)
                    here = paired + down
                    store(cells, place, here + along)
                    store(cells, place + lanes, down * further_down + paired * first_down)
                    along = along * further_along + here * first_along
            if ends is not None:  # noqa: SIM102 - numba drops the branch only if it is tested alone
                if overlap is None:
                    row_total = row_total * ends[2][i]
            total = total + row_total
            last = i == rows.shape[1] - 1
            if last and overlap is not None:
                total = overlaps
            if last or any_lane(total > _RESCALE_ABOVE):
                scale = total if last else maximum(total, 1)
                store(tile, 0, scale)
                for lane in range(min(lanes, len(rows) - first)):
                    out[first + lane] += np.log(np.float64(tile[lane]))
                shrink = 1 / scale
                total, unit, overlaps = total * shrink, maximum(unit * shrink, weights[4]), overlaps * shrink
                for place in range(2 * (i * slope + 1) * lanes, 2 * (i * slope + width + 1) * lanes, lanes):
                    store(cells, place, register(cells, place) * shrink)
