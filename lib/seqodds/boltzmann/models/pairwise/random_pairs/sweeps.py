"""Scores and forward sums of a batch of pairs, in the narrowest numbers that hold them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from seqodds.boltzmann.models.pairwise.random_pairs.sweep_kernels import (
    SIDE,
    TILE,
    best_scores,
    log_forward_sums,
    workspace,
)
from seqodds.boltzmann.significance.protocol import OutOfRangeError


@dataclass(frozen=True)
class Shape:
    """The alignment matrix. The shorter sequence runs down its rows."""

    lengths: tuple[int, int]  # rows, columns
    free: tuple[bool, bool]  # whether each one's ends may go unaligned at no cost
    overlap: bool = False  # at each end of the alignment, only the longer overhang is free

    @property
    def is_local(self) -> bool:
        return all(self.free) and not self.overlap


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

    def sweep(
        self, kernel: Any, table: np.ndarray, letters: int, gaps: np.ndarray, ends: Any, overlap: bool
    ) -> np.ndarray:
        out, columns = np.zeros(len(self)), self.columns.shape[1]
        slope, width = int(self.band > 0), self.band or -(-columns // TILE) * TILE
        work = workspace(letters, columns, table.dtype)
        kernel(self.rows, self.columns, table.ravel(), letters, gaps, ends, overlap or None, slope, width, work, out)
        return out

    def end_gaps(self, shape: Shape) -> list[np.ndarray]:
        """How many letters are charged for before each row and column, and after each."""
        places = np.arange(self.rows.shape[1]), np.arange(self.columns.shape[1] + TILE) + self.first_column
        sides = list(zip(places, shape.lengths, (False, False) if shape.overlap else shape.free, strict=True))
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
        if self.shape.is_local:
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
        ends = None
        if not self.shape.is_local:
            ends = [np.maximum(self.gap_score(letters), never).astype(kind) for letters in batch.end_gaps(self.shape)]
        if not batch.band:
            # With the shorter sequence along the row, the row stays in the fastest cache.
            batch, matrix = Letters(batch.columns, batch.rows), matrix.T
            ends = ends and [ends[1], np.pad(ends[0], (0, TILE)), ends[3], np.pad(ends[2], (0, TILE))]
        return batch.sweep(
            best_scores, _table(matrix, never, kind), len(matrix), gaps, ends and tuple(ends), self.shape.overlap
        )


@dataclass(frozen=True, eq=False)
class PathWeights:
    """A path weighs the product of `pairs[row letter, column letter]`, and open × extend^k for each gap. All are ln."""

    shape: Shape
    pairs: np.ndarray
    open: float
    extend: float

    def log_forward(self, batch: Letters) -> np.ndarray:
        """In single precision where that holds the range, which for weak gap costs is tried on a few pairs first."""
        narrow = self.shape.is_local and self.pairs.min() > -30 and self.pairs.max() < 20
        # Cheap gaps let a row's last cells outgrow those on the planted path by up to this, in ln.
        gaps = math.exp(self.open) / max(-math.expm1(self.extend) * all(self.shape.free), 1 / batch.columns.shape[1])
        lead = batch.rows.shape[1] * math.log1p(gaps * math.exp(self.extend * all(self.shape.free)))
        for kind, floor in [(np.float32, 1e-20), (np.float64, 1e-270)][not narrow :]:
            sums = self._sweep(batch, kind, floor)
            if not np.isfinite(sums).all():
                continue
            if lead < -math.log(floor) / 2:
                return sums
            few = np.arange(min(len(batch), 8))
            if np.allclose(sums[few], self._sweep(batch[few], kind, floor**0.7), rtol=0, atol=1e-3):
                return sums
        raise OutOfRangeError

    def _sweep(self, batch: Letters, kind: Any, floor: float) -> np.ndarray:
        # A sequence with charged ends has every letter paired or in a gap. So `extend` can be taken out of the sum,
        # which then only grows from row to row.
        taken_out = [self.extend * (not free) for free in self.shape.free]
        gaps = [opening + self.extend - out for out in taken_out for opening in (self.open, 0)]
        ends = None
        if not self.shape.is_local:
            end_gap = 0.0 if self.shape.overlap else math.exp(self.open)  # an overlap is planted from edge to edge
            ends = tuple(np.where(letters, end_gap, 1.0) for letters in batch.end_gaps(self.shape))
        table, weights = _table(np.exp(self.pairs - sum(taken_out)), 0, kind), np.array([*np.exp(gaps), floor], kind)
        sums = batch.sweep(log_forward_sums, table, len(self.pairs), weights, ends, self.shape.overlap)
        return sums + np.dot(taken_out, self.shape.lengths)
