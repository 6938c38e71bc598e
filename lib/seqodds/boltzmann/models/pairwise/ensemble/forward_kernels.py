"""The forward sum, a tile at a time. Only the tiles' borders are kept; any tile can be recomputed from them.

An alignment is a set of pairs. It is counted once because, between two pairs, rows are skipped before columns:

    pair(i, j)       = weight(i, j) × (begin(i, j) + any(i − 1, j − 1))
    any(i, j)        = pair(i, j) + down(i, j) + across(i, j)
    down(i + 1, j)   = open × pair(i, j) + extend × down(i, j)
    across(i, j + 1) = open × (pair(i, j) + down(i, j)) + extend × across(i, j)

A recomputed tile gives each cell's shares: the first term's part in each sum. They are the probabilities of a random
traceback, so whatever is computed from them lies between 0 and 1 and needs no scaling.
"""

import math
from typing import NamedTuple

import numpy as np

from seqodds.boltzmann.models.pairwise.ensemble.lattice import Lattice
from seqodds.kernels.jit import kernel
from seqodds.kernels.simd import Vec, join, load, splat, store, unzip
from seqodds.kernels.wide import (
    LANES,
    ZERO,
    Wide,
    chosen,
    fetch,
    from_bits,
    in_units,
    normalised,
    passed_down,
    plus,
    put,
    times,
)

# The shares of a cell; the last is the probability that the alignment ends there.
CONTINUES, PAIRED, NOT_ACROSS, OPENS_DOWN, OPENS_ACROSS, ENDS = range(6)
SHARES = 6
_TWICE_LANE = 2 * np.arange(LANES)
_NORMALISE_EVERY = 16  # steps, in which a fraction cannot grow near the limit of a double


class Borders(NamedTuple):
    above: np.ndarray  # (blocks, 2, columns + 2 LANES, 2): `any` and `down` from the row above each block
    before: np.ndarray  # (blocks, tiles − 1, 8, height): the lanes' state on entering each tile but the first
    endings: np.ndarray  # (blocks, tiles, 2, LANES): the weight of the alignments that end in each tile


class Scratch(NamedTuple):
    line: np.ndarray  # as one block's `above`
    lanes: np.ndarray  # as one tile's `before`
    ending: np.ndarray  # as one tile's `endings`
    shares: np.ndarray  # (stripes, width, SHARES, LANES)


@kernel
def forward_pass(lattice: Lattice, borders: Borders, scratch: Scratch) -> None:
    """Fill `borders`."""
    _clear(scratch.line[0].T)
    _clear(scratch.line[1].T)
    for block in range(len(borders.above)):
        _copy(scratch.line, borders.above[block])
        _clear(scratch.lanes)
        for tile in range(borders.endings.shape[1]):
            if tile:
                _copy(scratch.lanes, borders.before[block, tile - 1])
            _clear(scratch.ending)
            _forward(lattice, scratch, block, tile, None)
            _copy(scratch.ending, borders.endings[block, tile])


@kernel
def total_weight(endings: np.ndarray, empty_log2: float, tile_weights: np.ndarray) -> tuple[float, int]:
    """The sum over all alignments, as a fraction and a power of two. Fills `tile_weights`, in units of that power."""
    power = math.floor(empty_log2)
    for block, tile in np.ndindex(tile_weights.shape):
        for lane in range(LANES):
            power = max(power, endings[block, tile, 1, lane])
    total, lanes = 2.0 ** (empty_log2 - power), np.empty(LANES)
    for block, tile in np.ndindex(tile_weights.shape):
        store(lanes, 0, in_units(fetch(endings[block, tile], 0, 0), splat(power, np.int64, LANES)))
        tile_weights[block, tile] = 0
        for lane in range(LANES):
            tile_weights[block, tile] += lanes[lane]
        total += tile_weights[block, tile]
    return total, power


@kernel(inner=True)
def recompute(
    lattice: Lattice, borders: Borders, scratch: Scratch, block: int, tile: int, total: tuple[float, int]
) -> None:
    """Fill `scratch.shares` for one tile. `total` is the sum over all alignments, as a fraction and a power of two."""
    first = tile * lattice.width + LANES
    for kind in range(2):
        for place in range(first, min(first + lattice.width, scratch.line.shape[1])):
            store(scratch.line, (kind, place), load(borders.above, (block, kind, place), 2))
    if tile:
        _copy(borders.before[block, tile - 1], scratch.lanes)
    else:
        _clear(scratch.lanes)
    _forward(lattice, scratch, block, tile, total)


@kernel(inline=True)
def stripes_in(lattice: Lattice, block: int) -> int:
    return min(lattice.height, len(lattice.row_letters) - block * lattice.height) // LANES


@kernel(inline=True)
def steps_in(lattice: Lattice, tile: int, stripe: int) -> tuple[int, int, int]:
    """The range of a tile's steps at which a stripe is within the matrix, and lane 0's column at step 0."""
    origin = tile * lattice.width - stripe * LANES
    return max(-origin, 0), min(lattice.width, lattice.columns + LANES - origin), origin


@kernel(inner=True)
def _forward(lattice: Lattice, scratch: Scratch, block: int, tile: int, total: tuple[float, int] | None) -> None:
    """Advance `scratch.line` and `.lanes` through a tile. With a `total`, fill `.shares`; without, add to `.ending`."""
    lanes, shares, any_line, down_line = scratch.lanes, scratch.shares, scratch.line[0], scratch.line[1]
    first_gap, further_gap = fetch(lattice.gap_weights, 0, 0), fetch(lattice.gap_weights, 2, 0)
    ended = fetch(scratch.ending, 0, 0)
    for stripe in range(stripes_in(lattice, block)):
        top = stripe * LANES
        row = block * lattice.height + top
        end_row = row % lattice.row_ends.shape[1]
        rows_before, rows_after = fetch(lattice.row_ends, 0, end_row), fetch(lattice.row_ends, 2, end_row)
        any_state, diagonal = fetch(lanes, 0, top), fetch(lanes, 2, top)
        down, across = fetch(lanes, 4, top), fetch(lanes, 6, top)
        first, last, origin = steps_in(lattice, tile, stripe)
        for step in range(first, last):
            column = origin + step
            if step % _NORMALISE_EVERY == 0:
                any_state, diagonal = normalised(any_state), normalised(diagonal)
                down, across = normalised(down), normalised(across)
            end_column = lattice.columns + LANES - 1 - column
            columns_before, columns_after = (
                fetch(lattice.column_ends, 0, end_column),
                fetch(lattice.column_ends, 2, end_column),
            )
            if lattice.overlap:
                lead = load(_TWICE_LANE, 0, LANES) + (row - column)  # rows before the cell, less columns before it
                begin = chosen(lead < 0, rows_before, columns_before)
                end = chosen(lead > lattice.rows - lattice.columns, rows_after, columns_after)
            else:
                begin, end = times(rows_before, columns_before), times(rows_after, columns_after)
            before, continues = plus(diagonal, begin)
            pair = times(before, _pair_weights(lattice, row, column))
            diagonal, down = passed_down(any_state, any_line, column), passed_down(down, down_line, column)
            pair_or_down, paired = plus(pair, down)
            any_state, not_across = plus(pair_or_down, across)
            down, opens_down = plus(times(pair, first_gap), times(down, further_gap))
            across, opens_across = plus(times(pair_or_down, first_gap), times(across, further_gap))
            ending = times(pair, end)
            if total is None:
                ended = plus(ended, ending)[0]
            else:
                store(shares, (stripe, step, CONTINUES), continues)
                store(shares, (stripe, step, PAIRED), paired)
                store(shares, (stripe, step, NOT_ACROSS), not_across)
                store(shares, (stripe, step, OPENS_DOWN), opens_down)
                store(shares, (stripe, step, OPENS_ACROSS), opens_across)
                store(shares, (stripe, step, ENDS), in_units(ending, splat(total[1], np.int64, LANES)) * (1 / total[0]))
        put(lanes, 0, top, any_state)
        put(lanes, 2, top, diagonal)
        put(lanes, 4, top, down)
        put(lanes, 6, top, across)
    put(scratch.ending, 0, 0, normalised(ended))


@kernel(inline=True)
def _pair_weights(lattice: Lattice, row: int, column: int) -> Wide:
    """Loaded one by one, which is quicker than the processor's own gather."""
    table, rows, columns = lattice.pair_weights, lattice.row_letters, lattice.column_letters
    place = column + LANES
    low = join(_four(table, rows, columns, row, place), _four(table, rows, columns, row + 4, place - 4))
    high = join(_four(table, rows, columns, row + 8, place - 8), _four(table, rows, columns, row + 12, place - 12))
    fraction, power = unzip(join(low, high))
    return from_bits(fraction, power)


@kernel(inline=True)
def _four(table: np.ndarray, rows: np.ndarray, columns: np.ndarray, i: int, j: int) -> Vec:
    low = join(_one(table, rows, columns, i, j), _one(table, rows, columns, i + 1, j - 1))
    return join(low, join(_one(table, rows, columns, i + 2, j - 2), _one(table, rows, columns, i + 3, j - 3)))


@kernel(inline=True)
def _one(table: np.ndarray, rows: np.ndarray, columns: np.ndarray, i: int, j: int) -> Vec:
    return load(table, (0, 2 * (rows[np.uint64(i)] + columns[np.uint64(j)])), 2)


@kernel(inner=True)
def _clear(numbers: np.ndarray) -> None:
    """Zero wide numbers whose halves are in alternate rows."""
    for row in range(len(numbers)):
        for place in range(numbers.shape[1]):
            numbers[row, place] = ZERO[row % 2]


@kernel(inner=True)
def _copy(source: np.ndarray, destination: np.ndarray) -> None:
    for place in range(source.size):
        destination.flat[place] = source.flat[place]
