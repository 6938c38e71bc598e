"""Scores and forward sums of a batch of pairs, in the narrowest numbers that hold them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from seqodds.boltzmann.models.random_pairs.sweep_kernels import SIDE, TILE, best_scores, log_forward_sums, workspace


@dataclass(frozen=True)
class Shape:
    """The alignment matrix. The shorter sequence runs down its rows."""

    lengths: tuple[int, int]  # rows, columns
    free: tuple[bool, bool]  # whether each one's ends may go unaligned at no cost


@dataclass(frozen=True)
class Letters:
    """A batch of pairs: whole, or a band of each matrix."""

    rows: np.ndarray  # (pairs, rows) uint8
    columns: np.ndarray
    band: int = 0  # row i sees columns i to i + band; 0 for all
    first_column: int = 0  # in the whole matrix, where the columns' ends are charged

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: np.ndarray) -> "Letters":
        return replace(self, rows=self.rows[chosen], columns=self.columns[chosen])

    def sweep(self, kernel: Any, table: np.ndarray, letters: int, gaps: np.ndarray, ends: Any) -> np.ndarray:
        out, columns = np.zeros(len(self)), self.columns.shape[1]
        slope, width = int(self.band > 0), self.band or -(-columns // TILE) * TILE
        work = workspace(letters, columns, table.dtype)
        kernel(self.rows, self.columns, table.ravel(), letters, gaps, ends, slope, width, work, out)
        return out

    def end_gaps(self, shape: Shape) -> list[np.ndarray]:
        """How many letters are charged for before each row and column, and after each."""
        places = np.arange(self.rows.shape[1]), np.arange(self.columns.shape[1] + TILE) + self.first_column
        sides = list(zip(places, shape.lengths, shape.free, strict=True))
        before = [np.clip(place, 0, length) * (not free) for place, length, free in sides]
        return before + [np.clip(length - 1 - place, 0, length) * (not free) for place, length, free in sides]


def _table(values: np.ndarray, void: float, kind: Any) -> np.ndarray:
    table = np.full((SIDE, SIDE), void, kind)
    table[: len(values), : len(values)] = values.T
    return table


@dataclass(frozen=True, eq=False)
class Scorer:
    shape: Shape
    matrix: np.ndarray  # whole scores by [row letter, column letter]
    gap_open: int
    gap_extend: int

    def gap_score(self, letters: Any) -> Any:
        return -(self.gap_open * (letters > 0) + self.gap_extend * letters)

    def unpaired_score(self, pairs: Any) -> Any:
        """The least that the letters left over from so many pairs can cost."""
        sides = zip(self.shape.lengths, self.shape.free, strict=True)
        return sum(self.gap_score((length - pairs) * (not free)) for length, free in sides)

    @cached_property
    def extremes(self) -> tuple[int, int]:
        """The score of the empty alignment, and the best of a pair that holds only the best two letters."""
        pairs = np.arange(self.shape.lengths[0] + 1)
        return int(self.unpaired_score(0)), int((pairs * self.matrix.max() + self.unpaired_score(pairs)).max())

    @cached_property
    def _kinds(self) -> list[Any]:
        """Local scores start narrow, and are redone if they saturate. Others must fit from the start."""
        lowest, highest = self.extremes
        reach = highest - 2 * lowest + 2 * (int(np.abs(self.matrix).max()) + self.gap_open + self.gap_extend)
        wide = np.int32 if reach < 2**29 else np.int64
        if all(self.shape.free):
            return [kind for kind in (np.int8, np.int16) if 8 * self.matrix.max() < np.iinfo(kind).max] + [wide]
        return [np.int16 if reach < 2**15 else wide]

    def score(self, batch: Letters, expected: float = 0) -> np.ndarray:
        """The optimal scores. Types too narrow for the `expected` score are not tried."""
        scores, undone = np.empty(len(batch)), np.arange(len(batch))
        for kind in self._kinds:
            top = np.iinfo(kind).max
            if len(undone) and (expected < 0.9 * top or kind is self._kinds[-1]):
                scores[undone] = self._sweep(batch if len(undone) == len(batch) else batch[undone], kind)
                undone = undone[scores[undone] == top]
        return np.maximum(scores, self.extremes[0])

    def _sweep(self, batch: Letters, kind: Any) -> np.ndarray:
        limits = np.iinfo(kind)
        never = limits.min if limits.bits <= 16 else limits.min // 3
        matrix = np.maximum(self.matrix, never)
        gaps = np.maximum([-self.gap_open - self.gap_extend, -self.gap_extend, never], never).astype(kind)
        ends = None if all(self.shape.free) else [self.gap_score(n).astype(kind) for n in batch.end_gaps(self.shape)]
        if not batch.band:
            # With the shorter sequence along the row, the row stays in the fastest cache.
            batch, matrix = Letters(batch.columns, batch.rows), matrix.T
            ends = ends and [ends[1], np.pad(ends[0], (0, TILE)), ends[3], np.pad(ends[2], (0, TILE))]
        return batch.sweep(best_scores, _table(matrix, never, kind), len(matrix), gaps, ends and tuple(ends))


@dataclass(frozen=True, eq=False)
class PathWeights:
    """A path weighs the product of `pairs[row letter, column letter]`, and open × extend^k for each gap. All are ln."""

    shape: Shape
    pairs: np.ndarray
    open: float
    extend: float

    def log_forward(self, batch: Letters) -> np.ndarray:
        # A sequence with charged ends has every letter paired or in a gap. So `extend` can be taken out of the sum,
        # which then only grows from row to row.
        taken_out = [self.extend * (not free) for free in self.shape.free]
        pairs, local = self.pairs - sum(taken_out), all(self.shape.free)
        kind, floor = (
            (np.float32, 1e-20) if local and np.abs(pairs).max() < 30 and pairs.max() < 20 else (np.float64, 1e-150)
        )
        gaps = [opening + self.extend - out for out in taken_out for opening in (self.open, 0)]
        ends = None if local else tuple(np.where(n, math.exp(self.open), 1.0) for n in batch.end_gaps(self.shape))
        weights = np.array([*np.exp(gaps), floor], kind)
        sums = batch.sweep(log_forward_sums, _table(np.exp(pairs), 0, kind), len(pairs), weights, ends)
        return sums + np.dot(taken_out, self.shape.lengths)
