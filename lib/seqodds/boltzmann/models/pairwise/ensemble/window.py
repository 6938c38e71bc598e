"""A short sequence against a long one: a window of rows may hold all the alignments that matter.

A plain sum over all alignments is about ten times quicker than the forward pass. Set beside the window's own sum, it
says exactly how much the window leaves out.
"""

import math

import numpy as np

from seqodds.boltzmann.models.pairwise.ensemble.weights import CHARGED_ENDS, Weights
from seqodds.kernels.jit import kernel
from seqodds.kernels.memory import aligned
from seqodds.kernels.simd import load, splat, store

_LANES = 16
_MOST_ROWS = 60_000  # past this the plain sum leaves the cache, and is no quicker
_LEAST_SAVING = 4  # rows, over the window's
_MOST_LOG_RANGE = 600  # so that plain doubles neither overflow nor lose a term that matters
_TINY = 1e-290  # keeps values from becoming subnormal, which is slow


def likely_rows(
    paired_rows: np.ndarray, rows: int, columns: int, weights: Weights, mode: str, transposed: bool, left_out: float
) -> slice | None:
    """The rows around an alignment that a gap can reach with odds above `left_out`, if they are worth trying alone."""
    if CHARGED_ENDS[mode][transposed] or rows > _MOST_ROWS or not len(paired_rows) or weights.further_gap == 0:
        return None
    reach = max(math.ceil((math.log(left_out) - weights.first_gap) / weights.further_gap), 0) + _LANES
    margin = reach + columns - len(paired_rows)
    start, stop = max(int(paired_rows[0]) - margin, 0), int(paired_rows[-1]) + 1 + margin
    if _LEAST_SAVING * (stop - start) > rows:
        return None
    # Each column adds at most its best pair and all the gaps that can come before it.
    gaps = 2 * math.log1p(math.exp(weights.first_gap) / -math.expm1(weights.further_gap))
    log_range = columns * (max(weights.best_pair, 0) + gaps - weights.further_gap) - weights.first_end_gap
    return slice(start, stop) if log_range < _MOST_LOG_RANGE else None


def plain_total(rows: np.ndarray, columns: np.ndarray, weights: Weights, mode: str, transposed: bool) -> float:
    """The weight of all alignments but the empty one, where rows may be left out at the ends for nothing."""
    charged = CHARGED_ENDS[mode][not transposed]
    ends = np.exp(weights.end_gaps(np.arange(len(columns)))) if charged else np.ones(len(columns))
    logs = weights.pairs if transposed else weights.pairs.T
    space = aligned((2 + len(logs), -(-len(rows) // _LANES), _LANES))
    gaps = math.exp(weights.first_gap), math.exp(weights.further_gap)
    return _striped_sum(rows, columns, np.exp(logs, order="C"), gaps, ends, space)


@kernel
def _striped_sum(
    rows: np.ndarray,
    columns: np.ndarray,
    odds: np.ndarray,
    gaps: tuple[float, float],
    ends: np.ndarray,
    space: np.ndarray,
) -> float:
    """A column at a time, with a stretch of the rows in each lane (Farrar's layout).

    Gaps that run from one lane into the next are left out of `any`, and added as the next column reads it.
    """
    first_gap, further_gap = gaps
    any_state, across, profile, length = space[0], space[1], space[2:], space.shape[1]
    carried, edge, has_profile = np.zeros(_LANES), np.zeros((2, _LANES)), np.zeros(len(odds), np.bool_)
    for k in range(length):
        store(any_state, k, splat(0, np.float64, _LANES))
        store(across, k, splat(0, np.float64, _LANES))
    total, through_lane, corner = 0.0, further_gap**length, np.zeros(_LANES)
    for column, letter in enumerate(columns):
        weights = profile[letter]
        if not has_profile[letter]:
            has_profile[letter] = True
            _stripe(rows, odds[letter], weights)
        diagonal, carry, begin = load(corner, 0, _LANES), load(carried, 0, _LANES), ends[column]
        down = ended = splat(0, np.float64, _LANES)
        for k in range(length):
            pair = load(weights, k, _LANES) * (diagonal + begin)
            diagonal, carry = load(any_state, k, _LANES) + carry, carry * further_gap + _TINY
            gapped = load(across, k, _LANES)
            store(across, k, pair * first_gap + gapped * further_gap)
            store(any_state, k, pair + gapped + down)
            down, ended = (pair + gapped) * first_gap + down * further_gap, ended + pair
        store(edge, 0, down)
        store(edge, 1, ended)
        for lane in range(_LANES):
            total += edge[1, lane] * ends[len(columns) - 1 - column]
            if lane:
                carried[lane] = edge[0, lane - 1] + carried[lane - 1] * through_lane
                corner[lane] = any_state[length - 1, lane - 1] + carried[lane - 1] * further_gap ** (length - 1)
    return total


@kernel(inner=True)
def _stripe(rows: np.ndarray, odds: np.ndarray, striped: np.ndarray) -> None:
    for k in range(len(striped)):
        for lane in range(_LANES):
            row = np.uint64(lane * len(striped) + k)
            striped[k, lane] = odds[rows[row]] if row < np.uint64(len(rows)) else 0
