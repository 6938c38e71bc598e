"""All alignments of two sequences, weighted: their posteriors, their distances from a reference, and draws."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from seqodds.boltzmann.models.pairwise.ensemble.band_kernels import (
    CLEAR,
    OFFSET,
    ROW,
    START,
    Band,
    Flow,
    backward_pass,
    fill_partners,
    pack,
)
from seqodds.boltzmann.models.pairwise.ensemble.forward_kernels import (
    ENDS,
    SHARES,
    Borders,
    Scratch,
    forward_pass,
    total_weight,
)
from seqodds.boltzmann.models.pairwise.ensemble.lattice import Lattice, build_lattice, empty_log2, tile_counts
from seqodds.boltzmann.models.pairwise.ensemble.long_target import LongTarget
from seqodds.boltzmann.models.pairwise.ensemble.sample_kernels import DONE, PAIR, trace_back
from seqodds.boltzmann.models.pairwise.ensemble.weights import Weights
from seqodds.boltzmann.posteriors import MIN_POSTERIOR, Pairs
from seqodds.errors import InputError
from seqodds.kernels.memory import aligned
from seqodds.kernels.wide import LANES

MAX_CELLS = 4 * 10**9  # query length × target length
MAX_LENGTH = 50_000_000
_KEPT_CELLS = 8_000_000  # a larger band is packed afresh, piece by piece, each time that it is used
_PIECE_CELLS = 200_000
_LONG_COLUMNS = 256  # in a shorter alignment the transform cannot stop early enough to pay for the check
_LEAST_SAVING = 4  # all rows, over those near a reference, which are transformed twice
_WINDOW_SHARE = 0.1  # of what may be left out, the most that may lie outside a window of rows

Piece = tuple[np.ndarray, np.ndarray]  # runs and cells


def check_size(query_length: int, target_length: int) -> None:
    if query_length * target_length > MAX_CELLS or max(query_length, target_length) > MAX_LENGTH:
        raise InputError(
            f"{query_length:,} × {target_length:,} letters is past the limit for credibility, of {MAX_CELLS:.0e} cells "
            f"and {MAX_LENGTH:,} letters; cut out the region that aligns"
        )


class Forward:
    """The forward pass over a lattice, and the partition function as a fraction and a power of two."""

    def __init__(self, lattice: Lattice, empty_log2: float) -> None:
        blocks, tiles = tile_counts(*lattice[:4])
        self.lattice = lattice
        self.borders = Borders(
            np.empty((blocks, 2, lattice.columns + 2 * LANES, 2), np.int64),
            np.empty((blocks, tiles - 1, 8, lattice.height), np.int64),
            np.empty((blocks, tiles, 2, LANES), np.int64),
        )
        self.scratch = self.new_scratch()
        forward_pass(lattice, self.borders, self.scratch)
        self.tile_weights = np.empty((blocks, tiles))  # of the alignments that end in each, over the power of two
        self.total = total_weight(self.borders.endings, empty_log2, self.tile_weights)

    def new_scratch(self) -> Scratch:
        height, width = self.lattice.height, self.lattice.width
        line, lanes = np.zeros(self.borders.above.shape[1:], np.int64), np.empty((8, height), np.int64)
        return Scratch(line, lanes, np.zeros((2, LANES), np.int64), aligned((height // LANES, width, SHARES, LANES)))


class PairEnsemble:
    """Alignments are (pairs, 2) arrays of query and target positions from 0. Those `tracked` get their posteriors.

    Alignments with a probability of at most `left_out` in all are ignored. Where one sequence is far the longer, the
    first of `tracked` is a hint of where the others lie.
    """

    def __init__(
        self,
        query: np.ndarray,
        target: np.ndarray,
        weights: Weights,
        mode: str,
        tracked: Sequence[np.ndarray] = (),
        left_out: float = 4e-7,
    ) -> None:
        check_size(len(query), len(target))
        self._row_axis = int(len(target) > len(query))
        rows, columns = (target, query) if self._row_axis else (query, target)
        empty = empty_log2(weights, mode, len(query), len(target))
        self.left_out, self._long_target = left_out, LongTarget.of(rows, columns, weights, mode, bool(self._row_axis))
        self._first_row, self._forward = self._forward_pass(rows, columns, weights, mode, empty, tracked)
        lattice, (fraction, power) = self._forward.lattice, self._forward.total
        self.columns, self.empty_probability = len(columns), 2 ** (empty - power) / fraction

        blocks, tiles = self._forward.tile_weights.shape
        partners = np.array([self.partners(alignment) for alignment in tracked], np.int32).reshape(-1, lattice.rows)
        self.band = band = Band(
            np.zeros((blocks, tiles, 2, lattice.height), np.int16),
            np.zeros((blocks, tiles), np.int64),
            np.empty((self.columns * math.ceil(1 / MIN_POSTERIOR + 1), 3)),
            partners,
            np.zeros((len(tracked), self.columns)),
            np.empty((blocks * (self.columns >= _LONG_COLUMNS), 2, self.columns), np.float32),
            np.empty(blocks),
        )
        flow = Flow(
            np.zeros((2, self.columns + 2 * LANES)), np.zeros((4, lattice.height)), aligned((lattice.width, 2, LANES))
        )
        forward, endings, budget = self._forward, self._forward.tile_weights / fraction, (1 - _WINDOW_SHARE) * left_out
        count, self.expected_pairs, self.cells = backward_pass(
            lattice, forward.borders, forward.scratch, forward.total, endings, flow, budget, MIN_POSTERIOR, band
        )
        self.is_kept = self.cells <= _KEPT_CELLS
        self._kept = []
        if self.is_kept and self.cells:
            cells, last_rows = np.empty((self.cells, SHARES)), np.full(1 + self.columns, -2)
            self._kept.append(self._packed(0, blocks, cells, self._forward.scratch, last_rows))

        dots = band.dots[:count]
        dots[:, 0] += self._first_row
        dots = dots[np.lexsort((dots[:, 1 - self._row_axis], dots[:, self._row_axis]))]
        self.dots = Pairs((dots[:, 1::-1] if self._row_axis else dots[:, :2]).astype(np.int32), dots[:, 2].copy())
        self.tracked = [
            Pairs(alignment, posteriors[alignment[:, 1 - self._row_axis]])
            for alignment, posteriors in zip(tracked, band.tracked_posteriors, strict=True)
        ]

    def _forward_pass(
        self,
        rows: np.ndarray,
        columns: np.ndarray,
        weights: Weights,
        mode: str,
        empty: float,
        tracked: Sequence[np.ndarray],
    ) -> tuple[int, Forward]:
        """The first row that matters, and the pass from there: over a window, if that is shown to be enough."""
        transposed, allowed = bool(self._row_axis), _WINDOW_SHARE * self.left_out
        hint = tracked[0][:, self._row_axis] if tracked else np.empty(0, int)
        if self._long_target and (window := self._long_target.likely_rows(hint, allowed)):
            forward = Forward(build_lattice(rows[window], columns, weights, mode, transposed), empty)
            fraction, power = forward.total
            whole = math.ldexp(self._long_target.total() + 2**empty, -power)
            if fraction >= (1 - allowed) * whole:
                forward.total = max(whole, fraction), power
                return window.start, forward
        return 0, Forward(build_lattice(rows, columns, weights, mode, transposed), empty)

    def partners(self, alignment: np.ndarray) -> np.ndarray:
        """For each row of the lattice, its column in an alignment, or -1."""
        partners = np.empty(self._forward.lattice.rows, np.int32)
        fill_partners(alignment.astype(np.int32), self._row_axis, self._first_row, partners)
        return partners

    def blocks_near(self, alignment: np.ndarray) -> slice | None:
        """Blocks that hold every alignment which shares a pair with this one; None unless that saves much."""
        if not self._long_target:
            return None
        if not len(alignment):
            return slice(0, 0)
        first, last = (alignment[[0, -1], self._row_axis] - self._first_row).tolist()
        span, lattice = self._long_target.longest_span, self._forward.lattice
        if _LEAST_SAVING * (last - first + 2 * span) > lattice.rows:
            return None
        return slice(max(first - span, 0) // lattice.height, max(last + span, 0) // lattice.height + 1)

    @cached_property
    def pair_counts(self) -> np.ndarray:
        """The probability of each number of pairs, from 0. It can be had wherever `blocks_near` answers."""
        assert self._long_target
        counts = self._long_target.by_pairs()
        counts *= (1 - self.empty_probability) / counts.sum()
        counts[0] = self.empty_probability
        return counts

    def pieces(self, blocks: slice = slice(None), backward: bool = False) -> Iterator[Piece]:
        """The band, some blocks at a time, each overwriting the last. Going `backward`, clearing runs mean nothing."""
        if self.is_kept:
            yield from self._kept
            return
        before = np.concatenate([[0], np.cumsum(self.band.cells.sum(axis=1))])
        start, stop, _ = blocks.indices(len(before) - 1)
        edges = [start, *(np.flatnonzero(np.diff(before[start:stop] // _PIECE_CELLS)) + start + 1).tolist(), stop]
        scratch, room = self._forward.new_scratch(), np.empty((np.diff(before[edges]).max(), SHARES))
        last_rows = np.full(1 + self.columns, -2)
        for first, last in list(itertools.pairwise(edges))[:: -1 if backward else 1]:
            if size := before[last] - before[first]:
                yield self._packed(first, last, room[:size], scratch, last_rows)

    def _packed(self, first: int, last: int, cells: np.ndarray, scratch: Scratch, last_rows: np.ndarray) -> Piece:
        forward = self._forward
        # A run has a clearing run at its start, and after each run of the row above that ends within it.
        most_runs = 3 * forward.lattice.height * np.count_nonzero(self.band.cells[max(first - 1, 0) : last])
        runs = np.empty((most_runs, 4), np.int64)
        count = pack(
            forward.lattice, forward.borders, scratch, forward.total, self.band, (first, last), last_rows, runs, cells
        )
        return runs[:count], cells

    def sample(self, count: int, random: np.random.Generator) -> list[np.ndarray]:
        """Independent draws from the ensemble."""
        tracebacks = np.full((count, 3), DONE)
        partners = np.full((count, self.columns), -1, np.int32)
        unspent = random.random(count)  # what no cell's ending uses up falls to the empty alignment
        for all_runs, cells in self.pieces(backward=True):
            runs, endings = all_runs[all_runs[:, OFFSET] != CLEAR], np.cumsum(cells[:, ENDS])
            ending = (unspent >= 0) & (unspent < endings[-1])
            cell = np.searchsorted(endings, unspent[ending], "right")
            run = runs[np.searchsorted(runs[:, OFFSET], cell, "right") - 1]
            tracebacks[ending, 0], tracebacks[ending, 1] = PAIR, run[:, ROW]
            tracebacks[ending, 2] = run[:, START] + cell - run[:, OFFSET]
            unspent -= endings[-1]
            trace_back(runs, cells, tracebacks, partners, random)
        drawn = (np.column_stack([rows[rows >= 0] + self._first_row, np.flatnonzero(rows >= 0)]) for rows in partners)
        return [pairs[:, ::-1] if self._row_axis else pairs for pairs in drawn]
