"""The backward pass, which finds the posteriors and the band that holds nearly all alignments; and its packing."""

from typing import NamedTuple

import numpy as np

from seqodds.boltzmann.models.pairwise.ensemble.forward_kernels import (
    CONTINUES,
    ENDS,
    NOT_ACROSS,
    OPENS_ACROSS,
    OPENS_DOWN,
    PAIRED,
    SHARES,
    Borders,
    Scratch,
    recompute,
    steps_in,
    stripes_in,
)
from seqodds.boltzmann.models.pairwise.ensemble.lattice import Lattice
from seqodds.kernels.jit import kernel
from seqodds.kernels.simd import Vec, any_lane, convert, join, load, splat, store, window
from seqodds.kernels.wide import LANES

ROW, START, STOP, OFFSET = range(4)  # of a run of cells in one row
CLEAR = -1  # as an OFFSET: these columns of the row above are outside the band
_BUDGET_PARTS = 5  # one for skipped tiles, and two for each end of the rows
_TINY, _TINY_FLOAT32 = 1e-60, 1e-30  # keep flows from becoming subnormal, which is slow


class Flow(NamedTuple):
    """The probability that the traceback passes each border, laid out as in `Scratch`."""

    line: np.ndarray  # (2, columns + 2 LANES)
    lanes: np.ndarray  # (4, height)
    steps: np.ndarray  # (width, 2, LANES): of one stripe, the probability of visiting each cell and of pairing there


class Band(NamedTuple):
    spans: np.ndarray  # (blocks, tiles, 2, height) int16: each row's first step in the band, and its length there
    cells: np.ndarray  # (blocks, tiles): of the band
    dots: np.ndarray  # (room, 3): row, column and posterior of each pair above the floor
    tracked: np.ndarray  # (alignments, rows) int32: a column in each row, or -1
    tracked_posteriors: np.ndarray  # (alignments, columns)
    entering: np.ndarray  # (blocks or 0, 2, columns) float32: the flow from the next block into `any` and `down`
    later_starts: np.ndarray  # (blocks,): the probability that the first pair is in a later block


@kernel
def backward_pass(
    lattice: Lattice,
    borders: Borders,
    scratch: Scratch,
    total: tuple[float, int],
    endings: np.ndarray,
    flow: Flow,
    budget: float,
    floor: float,
    band: Band,
) -> tuple[int, float, int]:
    """Fill `band`, leaving out alignments of at most `budget` in all. Returns the dots, expected pairs and cells.

    `endings` is (blocks, tiles) probabilities. A fifth of the budget is for skipping tiles, and the rest for the two
    ends of each row in a tile: half shared equally, and half by the visits to the row.
    """
    blocks, tiles = endings.shape
    for_tile = budget / _BUDGET_PARTS / endings.size
    for_row, for_visit = for_tile / lattice.height, budget / _BUDGET_PARTS / (lattice.rows + lattice.columns)
    dots, expected_pairs = int(np.int64(0)), 0.0  # a literal 0 would compile `_collect` twice
    started, cells = 0.0, 0
    for block in range(blocks - 1, -1, -1):
        band.later_starts[block] = started
        if len(band.entering):
            for kind in range(2):
                for column in range(lattice.columns):
                    band.entering[block, kind, column] = flow.line[kind, column + LANES] + _TINY_FLOAT32
        for tile in range(tiles - 1, -1, -1):
            if endings[block, tile] + _inflow(lattice, flow, tile, 1.0) <= for_tile:
                _inflow(lattice, flow, tile, 0.0)
                continue
            recompute(lattice, borders, scratch, block, tile, total)
            for stripe in range(stripes_in(lattice, block) - 1, -1, -1):
                first, last, origin = steps_in(lattice, tile, stripe)
                visits, pairs, starts = _backward(scratch.shares[stripe], flow, stripe * LANES, first, last, origin)
                start, length = _trim(flow.steps, first, last, visits * for_visit + for_row)
                store(band.spans, (block, tile, 0, stripe * LANES), start)
                store(band.spans, (block, tile, 1, stripe * LANES), length)
                row = block * lattice.height + stripe * LANES
                dots = _collect(flow.steps, first, last, row, origin, floor, band, dots)
                store(flow.steps, 0, join(pairs, starts))
                for lane in range(LANES):
                    expected_pairs += flow.steps[0, 0, lane]
                    started += flow.steps[0, 1, lane]
                    band.cells[block, tile] += band.spans[block, tile, 1, stripe * LANES + lane]
            cells += band.cells[block, tile]
    return dots, expected_pairs, cells


@kernel(inner=True)
def _inflow(lattice: Lattice, flow: Flow, tile: int, kept: float) -> float:
    """The flow into a tile from the right and from below, which is then multiplied by `kept`."""
    inflow = 0.0
    for kind in range(4):
        for row in range(lattice.height):
            inflow += flow.lanes[kind, row]
            flow.lanes[kind, row] *= kept
    first = tile * lattice.width - lattice.height + LANES
    for kind in range(2):
        for place in range(max(first, 0), min(first + lattice.width, flow.line.shape[1])):
            inflow += flow.line[kind, place]
            flow.line[kind, place] *= kept
    return inflow


@kernel(inner=True)
def _backward(shares: np.ndarray, flow: Flow, top: int, first: int, last: int, origin: int) -> tuple[Vec, Vec, Vec]:
    """One stripe of the forward pass in reverse. Fills `flow.steps` and returns its visits, pairs and starts."""
    lanes, any_line, down_line = flow.lanes, flow.line[0], flow.line[1]
    any_state, diagonal = load(lanes, (0, top), LANES), load(lanes, (1, top), LANES)
    down, across = load(lanes, (2, top), LANES), load(lanes, (3, top), LANES)
    all_visits = all_pairs = all_starts = splat(0, np.float64, LANES)
    for step in range(last - 1, first - 1, -1):
        paired, not_across = load(shares, (step, PAIRED), LANES), load(shares, (step, NOT_ACROSS), LANES)
        opens_down, opens_across = load(shares, (step, OPENS_DOWN), LANES), load(shares, (step, OPENS_ACROSS), LANES)
        ending = load(shares, (step, ENDS), LANES) + _TINY
        visits = any_state + down + across + ending
        pair_or_down = any_state * not_across + across * opens_across
        pair = pair_or_down * paired + down * opens_down + ending
        across = any_state * (1 - not_across) + across * (1 - opens_across)
        down = _passed_up(pair_or_down * (1 - paired) + down * (1 - opens_down), down_line, origin + step)
        any_state = _passed_up(diagonal, any_line, origin + step)
        continues = load(shares, (step, CONTINUES), LANES)
        diagonal, all_starts = pair * continues, all_starts + pair * (1 - continues)
        store(flow.steps, step, join(visits, pair))
        all_visits, all_pairs = all_visits + visits, all_pairs + pair
    store(lanes, (0, top), any_state)
    store(lanes, (1, top), diagonal)
    store(lanes, (2, top), down)
    store(lanes, (3, top), across)
    return all_visits, all_pairs, all_starts


@kernel(inline=True)
def _passed_up(x: Vec, line: np.ndarray, place: int) -> Vec:
    """The reverse of `wide.passed_down`."""
    entering = splat(line[np.uint64(place)], np.float64, LANES)
    line[np.uint64(place)] = 0
    store(line, place + LANES, window(x, 0, 1))
    return window(join(x, entering), 1, LANES)


@kernel(inner=True)
def _trim(steps: np.ndarray, first: int, last: int, allowance: Vec) -> tuple[Vec, Vec]:
    """The start and length of each row without its two ends, each visited with probability at most `allowance`."""
    early = late = start = cut = splat(0, np.float64, LANES)
    for step in range(first, last):
        early += load(steps, step, LANES)
        late += load(steps, first + last - 1 - step, LANES)
        start += convert(early <= allowance, np.float64)
        cut += convert(late <= allowance, np.float64)
    length = last - first - start - cut
    return convert(start + first, np.int16), convert(length * convert(length > 0, np.float64), np.int16)


@kernel(inner=True)
def _collect(
    steps: np.ndarray, first: int, last: int, row: int, origin: int, floor: float, band: Band, dots: int
) -> int:
    for step in range(first, last):
        if any_lane(load(steps, (step, 1), LANES) > floor):
            for lane in range(LANES):
                if steps[step, 1, lane] > floor:
                    band.dots[dots, 0], band.dots[dots, 1] = row + lane, origin + step - lane
                    band.dots[dots, 2] = min(steps[step, 1, lane], 1)
                    dots += 1
    for alignment in range(len(band.tracked)):
        for lane in range(min(LANES, band.tracked.shape[1] - row)):
            column = band.tracked[alignment, row + lane]
            if column >= 0 and first <= column - origin + lane < last:
                band.tracked_posteriors[alignment, column] = min(steps[column - origin + lane, 1, lane], 1)
    return dots


@kernel
def fill_partners(alignment: np.ndarray, row_axis: int, first_row: int, partners: np.ndarray) -> None:
    for row in range(len(partners)):
        partners[row] = -1
    for pair in alignment:
        if 0 <= pair[row_axis] - first_row < len(partners):
            partners[pair[row_axis] - first_row] = pair[1 - row_axis]


@kernel
def pack(
    lattice: Lattice,
    borders: Borders,
    scratch: Scratch,
    total: tuple[float, int],
    band: Band,
    blocks: tuple[int, int],
    last_rows: np.ndarray,
    runs: np.ndarray,
    cells: np.ndarray,
) -> int:
    """Write the band in a range of blocks row by row: its shares to `cells`, and its `runs`, whose count is returned.

    `last_rows[j + 1]` is the last row so far whose band holds column j.
    """
    count, offset, tiles = 0, 0, band.cells.shape[1]
    cursors = np.empty(lattice.height, np.int64)
    for block in range(blocks[0], blocks[1]):
        spans = band.spans[block]
        for r in range(lattice.height):
            cursors[r] = offset
            start = stop = 0
            for tile in range(tiles + 1):
                length = spans[tile, 1, r] if tile < tiles else 0
                column = tile * lattice.width + spans[tile, 0, r] - r if length else -1
                if column != stop:
                    if stop > start:
                        count = _add_run(runs, count, last_rows, block * lattice.height + r, start, stop, offset)
                        offset += stop - start
                    start = stop = column
                stop += length
        for tile in range(tiles):
            if band.cells[block, tile]:
                recompute(lattice, borders, scratch, block, tile, total)
                for r in range(lattice.height):
                    shares, cursor, start = scratch.shares[r // LANES], cursors[r], spans[tile, 0, r]
                    for step in range(spans[tile, 1, r]):
                        for share in range(SHARES):
                            cells[np.uint64(cursor + step), share] = shares[np.uint64(start + step), share, r % LANES]
                    cursors[r] += spans[tile, 1, r]
    return count


@kernel(inner=True)
def _add_run(runs: np.ndarray, count: int, last_rows: np.ndarray, row: int, start: int, stop: int, offset: int) -> int:
    """Add a run, after one that clears each stretch that it reads and the row above did not write."""
    stale = False
    for column in range(start - 1, stop):
        was_stale, stale = stale, last_rows[column + 1] != row - 1
        if stale and not was_stale:
            runs[count, ROW], runs[count, START], runs[count, OFFSET] = row, column, CLEAR
            count += 1
        if stale:
            runs[count - 1, STOP] = column + 1
        if column >= start:
            last_rows[column + 1] = row
    runs[count, ROW], runs[count, START], runs[count, STOP], runs[count, OFFSET] = row, start, stop, offset
    return count + 1
