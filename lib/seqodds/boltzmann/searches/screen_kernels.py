"""Optimal scores of many sequences against a group of others, which lie in the vector lanes."""

from typing import Any

import numpy as np

from seqodds.boltzmann.models.pairwise.random_pairs.registers import lane_count, register
from seqodds.kernels.jit import kernel
from seqodds.kernels.simd import Vec, maximum, plus, store

STRIP = 4  # columns swept together, so that their chains of dependent instructions overlap


@kernel(inline=True)
def _cell(paired: Vec, along: Vec, down: Vec, floor: Any, first_gap: Vec, further: Vec) -> tuple[Vec, Vec, Vec]:
    """A cell's best score, and the gaps that leave it along its row and down its column."""
    here = maximum(paired, down)
    if floor is not None:
        here = maximum(here, floor)
    here = maximum(here, along)
    opened = plus(here, first_gap)
    return here, maximum(plus(along, further), opened), maximum(plus(down, further), opened)


@kernel
def sweep_group(
    letters: np.ndarray,
    starts: np.ndarray,
    profile: np.ndarray,
    width: int,
    costs: np.ndarray,
    floor: Any,
    left: np.ndarray,
    top: np.ndarray,
    last_columns: np.ndarray,
    work: tuple[np.ndarray, np.ndarray],
    out: np.ndarray,
) -> None:
    """`out[sequence, lane]` gets the score of each sequence, `letters[starts[k] : starts[k + 1]]`, in each lane.

    `profile` is flat [letter, column, lane], with `width` columns. `costs` holds the scores of a gap's first letter and
    of each further one, and the least score of a cell. `floor` is that too, or None where sums saturate at it.
    `left` and `top` are the matrix's edges, from the corner on.
    An alignment ends anywhere if `last_columns` is empty, or else in the last row, from `[0, lane]` to `[1, lane]`.
    """
    cells, bottom = work
    lanes = lane_count(profile)
    zero = register(profile, 0) * 0
    first_gap, further = zero + costs[0], zero + costs[1]
    for sequence in range(len(starts) - 1):
        rows = letters[starts[sequence] : starts[sequence + 1]]
        for i in range(len(rows)):
            store(cells, 2 * i * lanes, zero + left[i + 1])
            store(cells, (2 * i + 1) * lanes, plus(zero + left[i + 1], first_gap))
        best = zero + costs[2]
        for j in range(0, width, STRIP):
            corner = zero + top[j]
            h0, h1, h2, h3 = zero + top[j + 1], zero + top[j + 2], zero + top[j + 3], zero + top[j + 4]
            f0, f1, f2, f3 = plus(h0, first_gap), plus(h1, first_gap), plus(h2, first_gap), plus(h3, first_gap)
            for i in range(len(rows)):
                place, scores = 2 * i * lanes, (rows[i] * width + j) * lanes
                p0, p1 = plus(corner, register(profile, scores)), plus(h0, register(profile, scores + lanes))
                p2 = plus(h1, register(profile, scores + 2 * lanes))
                p3 = plus(h2, register(profile, scores + 3 * lanes))
                corner, along = register(cells, place), register(cells, place + lanes)
                h0, along, f0 = _cell(p0, along, f0, floor, first_gap, further)
                h1, along, f1 = _cell(p1, along, f1, floor, first_gap, further)
                h2, along, f2 = _cell(p2, along, f2, floor, first_gap, further)
                h3, along, f3 = _cell(p3, along, f3, floor, first_gap, further)
                best = maximum(best, maximum(maximum(h0, h1), maximum(h2, h3)))
                store(cells, place, h3)
                store(cells, place + lanes, along)
            store(bottom, j * lanes, h0)
            store(bottom, (j + 1) * lanes, h1)
            store(bottom, (j + 2) * lanes, h2)
            store(bottom, (j + 3) * lanes, h3)
        store(out, sequence, best)
        for lane in range(last_columns.shape[1]):
            out[sequence, lane] = costs[2]
            for j in range(last_columns[0, lane], last_columns[1, lane] + 1):
                out[sequence, lane] = max(out[sequence, lane], bottom[j * lanes + lane])
