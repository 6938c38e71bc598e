"""Sums over all alignments of a short sequence within a long one, in plain doubles, which are quick.

The total, set beside the sum over a window of rows, says exactly how much the window leaves out.
"""

import math
from dataclasses import dataclass

import numpy as np

from seqodds.boltzmann.models.pairwise.ensemble.weights import CHARGED_ENDS, Weights
from seqodds.kernels.jit import kernel
from seqodds.kernels.memory import aligned
from seqodds.kernels.simd import load, splat, store

_LANES = 16
_MOST_ROWS = 60_000  # past this the total leaves the cache, and a window saves nothing
_SPARE_ROWS = 16  # for the chance matches beyond a gap
_NEGLIGIBLE = 1e-13
_LEAST_SAVING = 4  # rows, over the window's
_MOST_LOG_RANGE = 600  # so that plain doubles neither overflow nor lose a term that matters
_TINY = 1e-290  # keeps values from becoming subnormal, which is slow


@dataclass(frozen=True, eq=False)
class LongTarget:
    """The rows are the long sequence, whose ends are free. Make one with `of`."""

    rows: np.ndarray
    columns: np.ndarray
    weights: Weights
    transposed: bool
    columns_charged: bool
    log_range: float  # the most by which the alignments that start at one cell can outweigh the empty one

    @classmethod
    def of(
        cls, rows: np.ndarray, columns: np.ndarray, weights: Weights, mode: str, transposed: bool
    ) -> "LongTarget | None":
        """None if plain doubles might not do."""
        if CHARGED_ENDS[mode][transposed] or weights.further_gap == 0:
            return None
        # Each column adds at most its best pair and all the gaps that can come before it, here at half their cost.
        gaps = 2 * math.log1p(
            math.exp(weights.first_gap - weights.further_gap / 2) / -math.expm1(weights.further_gap / 2)
        )
        log_range = len(columns) * (max(weights.best_pair, 0) + gaps - weights.further_gap) - weights.first_end_gap
        charged = CHARGED_ENDS[mode][not transposed]
        return cls(rows, columns, weights, transposed, charged, log_range) if log_range < _MOST_LOG_RANGE else None

    def likely_rows(self, paired_rows: np.ndarray, left_out: float) -> slice | None:
        """The rows that a gap from an alignment reaches with odds above `left_out`, if they are worth trying alone."""
        if len(self.rows) > _MOST_ROWS or not len(paired_rows):
            return None
        reach = max(math.ceil((math.log(left_out) - self.weights.first_gap) / self.weights.further_gap), 0)
        margin = reach + _SPARE_ROWS + len(self.columns) - len(paired_rows)
        start, stop = max(int(paired_rows[0]) - margin, 0), int(paired_rows[-1]) + 1 + margin
        return slice(start, stop) if _LEAST_SAVING * (stop - start) <= len(self.rows) else None

    @property
    def longest_span(self) -> int:
        """Alignments that span more rows are negligible in all, by the other half of their gap costs."""
        excess = self.log_range + math.log(len(self.rows) * len(self.columns) ** 2 / _NEGLIGIBLE)
        return len(self.columns) + math.ceil(excess / (-self.weights.further_gap / 2))

    def total(self) -> float:
        """The weight of all alignments but the empty one."""
        space = aligned((2 + len(self.weights.pairs), -(-len(self.rows) // _LANES), _LANES))
        return _striped_sum(self.rows, self.columns, *self._plain_weights(), space)

    def by_pairs(self) -> np.ndarray:
        """The same for each number of pairs, from 0."""
        terms = len(self.columns) + 1
        blocks = -(-terms // _LANES)
        lines, sums = aligned((2, terms, (1 + blocks) * _LANES)), np.zeros((blocks, _LANES))
        lines[:] = 0
        _polynomial_sum(self.rows, self.columns, *self._plain_weights(), lines, sums)
        return sums.ravel()[:terms]

    def _plain_weights(self) -> tuple[np.ndarray, tuple[float, float], np.ndarray]:
        """Of a column's letter with a row's, of a gap's first and further letters, and of the columns' end gaps."""
        weights, columns = self.weights, len(self.columns)
        ends = np.exp(weights.end_gaps(np.arange(columns))) if self.columns_charged else np.ones(columns)
        odds = np.exp(weights.pairs if self.transposed else weights.pairs.T, order="C")
        return odds, (math.exp(weights.first_gap), math.exp(weights.further_gap)), ends


@kernel
def _polynomial_sum(
    rows: np.ndarray,
    columns: np.ndarray,
    odds: np.ndarray,
    gaps: tuple[float, float],
    ends: np.ndarray,
    lines: np.ndarray,
    sums: np.ndarray,
) -> None:
    """A row at a time, with a number of pairs in each lane. `lines` holds `any` and `down`, after a block of zeros."""
    first_gap, further_gap = gaps
    any_state, down_state, starts = lines[0], lines[1], np.full(sums.shape, _TINY)
    starts[0, 1] = 1
    for letter in rows:
        for block in range(len(sums) - 1, -1, -1):  # each reads a lane of the block below, as the last row left it
            place, first = (block + 1) * _LANES, max(block * _LANES - 1, 0)
            start, diagonal = load(starts, block, _LANES), load(any_state, (first, place - 1), _LANES)
            across = ended = splat(0, np.float64, _LANES)
            for j in range(first, len(columns)):
                column, from_end = np.uint64(j), np.uint64(len(columns) - 1 - j)
                pair = (diagonal + start * ends[column]) * odds[columns[column], letter]
                diagonal, down = load(any_state, (j + 1, place - 1), _LANES), load(down_state, (j + 1, place), _LANES)
                store(down_state, (j + 1, place), pair * first_gap + down * further_gap)
                store(any_state, (j + 1, place), pair + down + across)
                across, ended = across * further_gap + (pair + down) * first_gap, ended + pair * ends[from_end]
            store(sums, block, load(sums, block, _LANES) + ended)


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
