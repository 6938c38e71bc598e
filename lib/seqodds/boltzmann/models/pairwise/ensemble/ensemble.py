"""All alignments of two sequences, weighted: their posteriors, their distances from a reference, and draws."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from seqodds.boltzmann.models.pairwise.ensemble.band_kernels import (
    CLEAR,
    OFFSET,
    ROW,
    START,
    Band,
    Flow,
    backward_pass,
    pack,
)
from seqodds.boltzmann.models.pairwise.ensemble.forward_kernels import ENDS, SHARES, Borders, Scratch, forward_pass
from seqodds.boltzmann.models.pairwise.ensemble.fourier_kernels import ROOTS, transform
from seqodds.boltzmann.models.pairwise.ensemble.lattice import build_lattice, tile_counts
from seqodds.boltzmann.models.pairwise.ensemble.sample_kernels import DONE, PAIR, trace_back
from seqodds.boltzmann.models.pairwise.ensemble.weights import Weights
from seqodds.boltzmann.posteriors import MIN_POSTERIOR, Pairs
from seqodds.boltzmann.scoring import Scoring
from seqodds.errors import InputError
from seqodds.kernels.memory import aligned
from seqodds.kernels.wide import LANES

MAX_CELLS = 4 * 10**9  # query length × target length
MAX_LENGTH = 50_000_000
_KEPT_CELLS = 8_000_000  # a larger band is packed afresh, piece by piece, each time that it is used
_PIECE_CELLS = 200_000
_SMALL_CELLS = 10_000  # a smaller band is not worth sharing among threads

Piece = tuple[np.ndarray, np.ndarray]  # runs and cells


def check_size(query_length: int, target_length: int) -> None:
    if query_length * target_length > MAX_CELLS or max(query_length, target_length) > MAX_LENGTH:
        raise InputError(
            f"{query_length:,} × {target_length:,} letters is past the limit for credibility, of {MAX_CELLS:.0e} cells "
            f"and {MAX_LENGTH:,} letters; cut out the region that aligns"
        )


class PairEnsemble:
    """Alignments are (pairs, 2) arrays of query and target positions from 0. Those `tracked` get their posteriors.

    Alignments with a probability of at most `left_out` in all are ignored.
    """

    def __init__(
        self,
        query: np.ndarray,
        target: np.ndarray,
        scoring: Scoring,
        weights: Weights,
        tracked: Sequence[np.ndarray] = (),
        left_out: float = 4e-7,
    ) -> None:
        check_size(len(query), len(target))
        self._row_axis = int(len(target) > len(query))
        self._lattice, empty_log2 = build_lattice(query, target, scoring, weights, bool(self._row_axis))
        rows, columns, height, width = self._lattice[:4]
        blocks, tiles = tile_counts(rows, columns, height, width)
        self._borders = Borders(
            np.empty((blocks, 2, columns + 2 * LANES, 2), np.int64),
            np.empty((blocks, tiles - 1, 8, height), np.int64),
            np.empty((blocks, tiles, 2, LANES), np.int64),
        )
        scratch = self._scratch()
        forward_pass(self._lattice, self._borders, scratch)
        endings = self._partition_function(empty_log2)

        partners = np.array([self._partners(alignment) for alignment in tracked], np.int32).reshape(-1, rows)
        self._band = band = Band(
            np.zeros((blocks, tiles, 2, height), np.int16),
            np.zeros((blocks, tiles), np.int64),
            np.empty((columns * math.ceil(1 / MIN_POSTERIOR + 1), 3)),
            partners,
            np.zeros(partners.shape),
        )
        flow = Flow(np.zeros((2, columns + 2 * LANES)), np.zeros((4, height)), aligned((width, 2, LANES)))
        count, self.expected_pairs = backward_pass(
            self._lattice, self._borders, scratch, self._total, endings, flow, left_out, MIN_POSTERIOR, band
        )
        self.cells = int(band.cells.sum())
        self._kept = list(self._pack()) if self.cells <= _KEPT_CELLS else []
        places = band.dots[:count, [self._row_axis, 1 - self._row_axis]].astype(np.int32)
        order = np.lexsort(places.T[::-1])
        self.dots = Pairs(places[order], np.minimum(band.dots[order, 2], 1))
        self.tracked = [
            Pairs(alignment, np.minimum(posteriors[alignment[:, self._row_axis]], 1))
            for alignment, posteriors in zip(tracked, band.tracked_posteriors, strict=True)
        ]

    def differences(self, reference: np.ndarray) -> "_Differences":
        batch = ROOTS * (32 if self.cells < _SMALL_CELLS else 6)
        largest = len(reference) + self._lattice.columns
        return _Differences(self, self._partners(reference), len(reference), largest, self.cells, batch)

    def sample(self, count: int, random: np.random.Generator) -> list[np.ndarray]:
        """Independent draws from the ensemble."""
        tracebacks = np.full((count, 3), DONE)
        partners = np.full((count, self._lattice.columns), -1, np.int32)
        unspent = random.random(count)  # what no cell's ending uses up falls to the empty alignment
        for all_runs, cells in self._kept[::-1] or self._pack(backward=True):
            runs, endings = all_runs[all_runs[:, OFFSET] != CLEAR], np.cumsum(cells[:, ENDS])
            ending = (unspent >= 0) & (unspent < endings[-1])
            cell = np.searchsorted(endings, unspent[ending], "right")
            run = runs[np.searchsorted(runs[:, OFFSET], cell, "right") - 1]
            tracebacks[ending, 0], tracebacks[ending, 1] = PAIR, run[:, ROW]
            tracebacks[ending, 2] = run[:, START] + cell - run[:, OFFSET]
            unspent -= endings[-1]
            trace_back(runs, cells, tracebacks, partners, random)
        drawn = (np.column_stack([rows[rows >= 0], np.flatnonzero(rows >= 0)]) for rows in partners)
        return [pairs[:, ::-1] if self._row_axis else pairs for pairs in drawn]

    def mean_power(self, partners: np.ndarray, angles: np.ndarray) -> np.ndarray:
        """The mean of ω^(pairs that are not `partners` − pairs that are)."""
        groups = -(-len(angles) // ROOTS)
        omega = np.ones(groups * ROOTS, complex)
        omega[: len(angles)] = np.exp(1j * angles)
        roots = aligned((groups, 3, ROOTS))
        roots[:, 0], roots[:, 1] = omega.real.reshape(-1, ROOTS), omega.imag.reshape(-1, ROOTS)
        roots[:, 2] = -roots[:, 1]
        lines, sums = aligned((groups, 1 + self._lattice.columns, 4 * ROOTS)), np.zeros((groups, 2 * ROOTS))
        for runs, cells in self._kept or self._pack():
            transform(runs, cells, partners, roots, lines, sums)
        return self.empty_probability + (sums[:, :ROOTS] + 1j * sums[:, ROOTS:]).ravel()[: len(angles)]

    def _partition_function(self, empty_log2: float) -> np.ndarray:
        """Find the sum over all alignments, and return the probability of ending in each tile."""
        fractions, powers = self._borders.endings[:, :, 0].view(np.float64), self._borders.endings[:, :, 1]
        power = max(int(powers.max()), math.floor(empty_log2))
        endings, empty = (fractions * np.exp2(powers - power)).sum(axis=2), 2 ** (empty_log2 - power)
        fraction = float(endings.sum()) + empty
        self._total, self.empty_probability = (fraction, power), empty / fraction
        return endings / fraction

    def _partners(self, alignment: np.ndarray) -> np.ndarray:
        partners = np.full(self._lattice.rows, -1, np.int32)
        partners[alignment[:, self._row_axis]] = alignment[:, 1 - self._row_axis]
        return partners

    def _scratch(self) -> Scratch:
        height, width = self._lattice.height, self._lattice.width
        line, lanes = np.zeros_like(self._borders.above[0]), np.empty((8, height), np.int64)
        return Scratch(line, lanes, np.zeros((2, LANES), np.int64), aligned((height // LANES, width, SHARES, LANES)))

    def _pack(self, backward: bool = False) -> Iterator[Piece]:
        """The band, some blocks at a time. Going `backward`, the clearing runs mean nothing."""
        band, scratch = self._band, self._scratch()
        before = np.concatenate([[0], np.cumsum(band.cells.sum(axis=1))])
        starts = [0, *(np.flatnonzero(np.diff(before[:-1] // _PIECE_CELLS)) + 1).tolist()]
        ranges = list(zip(starts, [*starts[1:], len(band.cells)], strict=True))
        last_rows = np.full(1 + self._lattice.columns, -2)
        for first, last in reversed(ranges) if backward else ranges:
            if size := before[last] - before[first]:
                # A run has a clearing run at its start, and after each run of the row above that ends within it.
                most_runs = 3 * self._lattice.height * np.count_nonzero(band.cells[max(first - 1, 0) : last])
                runs, cells = np.empty((most_runs, 4), np.int64), np.empty((size, SHARES))
                count = pack(
                    self._lattice, self._borders, scratch, self._total, band, (first, last), last_rows, runs, cells
                )
                yield runs[:count], cells


@dataclass(frozen=True)
class _Differences:
    ensemble: PairEnsemble
    partners: np.ndarray
    pairs: int
    largest: int
    cells: int
    batch: int

    def characteristic(self, angles: np.ndarray) -> np.ndarray:
        return self.ensemble.mean_power(self.partners, angles) * np.exp(1j * self.pairs * angles)
