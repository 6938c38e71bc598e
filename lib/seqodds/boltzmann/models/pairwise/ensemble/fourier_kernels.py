"""The forward recurrence at roots of unity, over the packed band, with one root in each vector lane."""

import numpy as np

from seqodds.boltzmann.models.pairwise.ensemble.band_kernels import CLEAR, OFFSET, ROW, START, STOP
from seqodds.boltzmann.models.pairwise.ensemble.forward_kernels import (
    CONTINUES,
    ENDS,
    NOT_ACROSS,
    OPENS_ACROSS,
    OPENS_DOWN,
    PAIRED,
)
from seqodds.kernels.jit import kernel
from seqodds.kernels.simd import Vec, join, load, splat, store, window

ROOTS = 8
_COMPLEX, _COLUMN = 2 * ROOTS, 4 * ROOTS
_CACHED_CELLS = 8000  # every group of roots takes its turn at this many while they are in the cache
_TINY = 1e-100  # keeps values from becoming subnormal, which is slow


@kernel
def transform(
    runs: np.ndarray, cells: np.ndarray, reference: np.ndarray, roots: np.ndarray, lines: np.ndarray, sums: np.ndarray
) -> None:
    """Add to `sums` the mean of ω^(pairs outside the reference − pairs in it), over alignments that end in `cells`.

    `reference` has a column, or -1, for each row. `roots` is (groups, 3, ROOTS): cosines, sines and minus the sines.
    `lines` (groups, 1 + columns, 4 ROOTS) carries `any` and `down` from row to row. `sums` is (groups, 2 ROOTS).
    A complex vector is its real parts, then its imaginary ones.
    """
    last = 0
    while last < len(runs):
        first, size = last, 0
        while last < len(runs) and size < _CACHED_CELLS:
            size += runs[last, STOP] - runs[last, START]
            last += 1
        for group in range(len(roots)):
            line, ended = lines[group], splat(0, np.float64, _COMPLEX)
            for run in range(first, last):
                start, stop, offset = runs[run, START], runs[run, STOP], runs[run, OFFSET]
                if offset == CLEAR:
                    for column in range(start, stop):
                        store(line, column + 1, splat(0, np.float64, _COLUMN))
                else:
                    ended += _along_row(cells, offset, start, stop, reference[runs[run, ROW]], roots[group], line)
            store(sums, group, load(sums, group, _COMPLEX) + ended)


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
