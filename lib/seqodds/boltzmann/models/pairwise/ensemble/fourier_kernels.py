"""The forward recurrence at roots of unity, over the packed band, with one root in each vector lane."""

import math
from typing import NamedTuple

import numpy as np

from seqodds.boltzmann.models.pairwise.ensemble.band_kernels import CLEAR, OFFSET, ROW, START, STOP, Band
from seqodds.boltzmann.models.pairwise.ensemble.forward_kernels import (
    CONTINUES,
    ENDS,
    NOT_ACROSS,
    OPENS_ACROSS,
    OPENS_DOWN,
    PAIRED,
)
from seqodds.kernels.jit import kernel
from seqodds.kernels.simd import Vec, absolute, any_lane, join, load, splat, store, window

ROOTS = 8
_COMPLEX, _COLUMN = 2 * ROOTS, 4 * ROOTS
_CACHED_CELLS = 8000  # every group of roots takes its turn at this many while they are in the cache
_TINY = 1e-100  # keeps values from becoming subnormal, which is slow


class Progress(NamedTuple):
    """A transform, part of the way down the rows. A complex vector is its real parts, then its imaginary ones."""

    lines: np.ndarray  # (groups, 1 + columns, 4 ROOTS): `any` and `down` from the last row
    sums: np.ndarray  # (groups, 2 ROOTS): over the alignments that have ended
    live: np.ndarray  # (groups,): whether later rows can still add to the sums
    negligible: float  # a group stops once they cannot add this much


@kernel
def roots_at(angles: np.ndarray) -> np.ndarray:
    """(groups, 3, ROOTS): cosines, sines and minus the sines. The last angle fills the last group."""
    roots = np.empty((-(-len(angles) // ROOTS), 3, ROOTS))
    for place in range(len(roots) * ROOTS):
        group, lane, angle = place // ROOTS, place % ROOTS, angles[min(place, len(angles) - 1)]
        roots[group, 0, lane], roots[group, 1, lane] = math.cos(angle), math.sin(angle)
        roots[group, 2, lane] = -roots[group, 1, lane]
    return roots


@kernel
def characteristic_values(sums: np.ndarray, empty_probability: float, pairs: int, angles: np.ndarray) -> np.ndarray:
    """The mean of ω^differences, from the sums of a transform whose reference has that many `pairs`."""
    values = np.empty(len(angles), np.complex128)
    for place, angle in enumerate(angles):
        group, lane = place // ROOTS, place % ROOTS
        mean = complex(empty_probability + sums[group, lane], sums[group, ROOTS + lane])
        values[place] = mean * complex(math.cos(pairs * angle), math.sin(pairs * angle))
    return values


@kernel
def transform(
    runs: np.ndarray, cells: np.ndarray, band: Band, reference: np.ndarray, roots: np.ndarray, progress: Progress
) -> None:
    """Add to the sums the mean of ω^(pairs outside the reference − pairs in it), over alignments that end in `cells`.

    `reference` has a column, or -1, for each row.
    """
    last, height = 0, band.spans.shape[3]
    while last < len(runs):
        first, size, block = last, 0, runs[last, ROW] // height
        next_block_row = (block + 1) * height
        while last < len(runs) and runs[last, ROW] < next_block_row:
            if size >= _CACHED_CELLS and runs[last, ROW] != runs[last - 1, ROW]:
                break
            size += runs[last, STOP] - runs[last, START]
            last += 1
        may_stop = len(band.entering) > 0 and runs[last - 1, ROW] == next_block_row - 1
        for group in range(len(roots)):
            if not progress.live[group]:
                continue
            line, ended = progress.lines[group], splat(0, np.float64, _COMPLEX)
            for run in range(first, last):
                start, stop, offset = runs[run, START], runs[run, STOP], runs[run, OFFSET]
                if offset == CLEAR:
                    for column in range(start, stop):
                        store(line, column + 1, splat(0, np.float64, _COLUMN))
                else:
                    ended += _along_row(cells, offset, start, stop, reference[runs[run, ROW]], roots[group], line)
            store(progress.sums, group, load(progress.sums, group, _COMPLEX) + ended)
            if may_stop:
                still_to_come = _crossing(runs, first, last, band.entering[block], line) + band.later_starts[block]
                progress.live[group] = any_lane(still_to_come > progress.negligible)


@kernel(inline=True)
def _crossing(runs: np.ndarray, first: int, last: int, entering: np.ndarray, line: np.ndarray) -> Vec:
    """The most that the alignments which run on past the row of run `last - 1` can add to the sums.

    Each doubtful stretch of an alignment shrinks the values at most angles, so this soon falls to nothing.
    """
    bound = splat(0, np.float64, _COMPLEX)
    for run in range(last - 1, first - 1, -1):
        if runs[run, ROW] != runs[last - 1, ROW]:
            break
        if runs[run, OFFSET] != CLEAR:
            for column in range(runs[run, START], runs[run, STOP]):
                for kind in range(2):
                    value = load(line, (column + 1, kind * _COMPLEX), _COMPLEX)
                    bound += absolute(value) * np.float64(entering[kind, column])
    return window(bound, 0, ROOTS) + window(bound, ROOTS, ROOTS)


@kernel(inline=True)
def _along_row(
    cells: np.ndarray, offset: int, start: int, stop: int, shared: int, roots: np.ndarray, line: np.ndarray
) -> Vec:
    cosine, diagonal = load(roots, 0, ROOTS), load(line, (0, _COLUMN * start), _COMPLEX)
    across = ended = splat(0, np.float64, _COMPLEX)
    for column in range(start, stop):
        cell, place = cells[np.uint64(offset + column - start)], _COLUMN * (column + 1)
        sine = load(roots, (0, ROOTS * (1 + (column == shared))), ROOTS)
        real = (window(diagonal, 0, ROOTS) - 1) * cell[CONTINUES] + 1
        imaginary = window(diagonal, ROOTS, ROOTS) * cell[CONTINUES] + _TINY
        pair = join(real * cosine - imaginary * sine, real * sine + imaginary * cosine)
        diagonal, down = load(line, (0, place), _COMPLEX), load(line, (0, place + _COMPLEX), _COMPLEX)
        change = pair - down
        store(line, (0, place + _COMPLEX), down + change * cell[OPENS_DOWN])
        change = down + change * cell[PAIRED] - across
        store(line, (0, place), across + change * cell[NOT_ACROSS])
        across = across + change * cell[OPENS_ACROSS]
        ended += pair * cell[ENDS]
    return ended
