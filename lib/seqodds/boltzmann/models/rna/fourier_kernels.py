"""The partition function with a complex factor on each pair, for several angles at once.

The recurrence is that of `ensemble_kernels`. Angles lie in vector lanes, and COLUMNS values of j are taken together,
so that each pair's sum is fetched from memory once for them all.
"""

from typing import NamedTuple

import numpy as np

from seqodds.boltzmann.models.rna.lattice import (
    MOST_ENCLOSED,
    Lattice,
    can_pair,
    hairpin_weight,
    list_enclosed,
    multiloop_weight,
    pair_number,
    pairs_from,
    scale,
)
from seqodds.boltzmann.models.rna.loops import LEAST_SPAN
from seqodds.kernels.jit import kernel
from seqodds.kernels.memory import aligned
from seqodds.kernels.simd import Vec, join, load, splat, store, window

ANGLES = 8
_COLUMNS = 4  # no more than LEAST_SPAN, so that the prefixes before their pairs are known
_COMPLEX = 2 * ANGLES  # a complex vector: the real parts, then the imaginary
_BLOCK = _COLUMNS * ANGLES


class Loops(NamedTuple):
    """What `list_enclosed` gives: for every pair, or as working space for one pair at a time."""

    starts: np.ndarray  # (pairs + 1,), or empty
    numbers: np.ndarray
    weights: np.ndarray


def new_loops(pairs: int) -> Loops:
    size = (pairs + 1) * MOST_ENCLOSED
    return Loops(np.zeros(pairs and pairs + 1, np.int64), np.empty(size, np.uint32), np.empty(size))


@kernel
def list_loops(lattice: Lattice, loops: Loops) -> None:
    for pair in range(len(lattice.ends)):
        i, j, start = lattice.starts[pair], lattice.ends[pair], loops.starts[pair]
        loops.starts[pair + 1] = start + list_enclosed(lattice, i, j, loops.numbers[start:], loops.weights[start:])


class Space(NamedTuple):
    paired: np.ndarray  # (pairs, 2, ANGLES)
    prefix: np.ndarray  # (j, 2, ANGLES)
    single: np.ndarray  # (i, 2, ANGLES): over one helix that starts at i
    row_single: np.ndarray  # (2, COLUMNS, ANGLES): the same for one i, in each column
    branches: np.ndarray  # (i, 2, COLUMNS, ANGLES)
    forked: np.ndarray  # (i, 2, 1 + COLUMNS, ANGLES): the column before these comes first


def new_space(lattice: Lattice) -> Space:
    def zeros(*shape: int) -> np.ndarray:
        space = aligned((*shape, ANGLES))
        space.fill(0)
        return space

    rows = len(lattice.x)
    sums = zeros(len(lattice.ends), 2), zeros(rows, 2), zeros(rows, 2), zeros(2, _COLUMNS)
    columns = zeros(rows, 2, _COLUMNS), zeros(rows, 2, 1 + _COLUMNS)
    return Space(*sums, *columns)


@kernel(inline=True)
def _times(x: Vec, y: Vec) -> Vec:
    a, b, c, d = window(x, 0, ANGLES), window(x, ANGLES, ANGLES), window(y, 0, ANGLES), window(y, ANGLES, ANGLES)
    return join(a * c - b * d, a * d + b * c)


@kernel(inline=True)
def _enclosed(lattice: Lattice, loops: Loops, space: Space, i: int, j: int, column: int) -> Vec:
    forked = join(load(space.forked, (i + 1, 0, column), ANGLES), load(space.forked, (i + 1, 1, column), ANGLES))
    total = forked * multiloop_weight(lattice, i, j)
    other = join(splat(hairpin_weight(lattice, i, j), np.float64, ANGLES), splat(0, np.float64, ANGLES))
    if len(loops.starts):
        pair = np.int64(pair_number(lattice, i, j))
        start, stop = loops.starts[pair], loops.starts[pair + 1]
    else:
        start, stop = 0, list_enclosed(lattice, i, j, loops.numbers, loops.weights)
    for k in range(np.uint64(start), np.uint64(stop)):
        # Two sums take turns, so that an addition need not wait for the last.
        total, other = other + load(space.paired, loops.numbers[k], _COMPLEX) * loops.weights[k], total
    return total + other


@kernel(inline=True)
def _add_branches(lattice: Lattice, space: Space, i: int, last: int) -> None:
    real = imaginary = splat(0, np.float64, _BLOCK)
    for pair in pairs_from(lattice, i, last - LEAST_SPAN - 1):
        weight, after = lattice.as_branch[pair], np.uint64(lattice.ends[pair] + 1)
        a, b = load(space.paired, (pair, 0), ANGLES) * weight, load(space.paired, (pair, 1), ANGLES) * weight
        c, d = load(space.branches, (after, 0), _BLOCK), load(space.branches, (after, 1), _BLOCK)
        real, imaginary = real + c * a - d * b, imaginary + d * a + c * b
    for part in range(2):
        several, skip = imaginary if part else real, scale(lattice, i)
        store(space.forked, (i, part, 0), load(space.forked, (i, part, _COLUMNS), ANGLES))
        store(space.forked, (i, part, 1), load(space.forked, (i + 1, part, 1), _BLOCK) * skip + several)
        several += load(space.row_single, part, _BLOCK)
        store(space.branches, (i, part), load(space.branches, (i + 1, part), _BLOCK) * skip + several)


@kernel
def complex_partition(lattice: Lattice, loops: Loops, space: Space, partner: np.ndarray, factors: np.ndarray) -> None:
    """Fill `space.prefix`. A pair has `factors[1]` if `partner[i]` is j, and otherwise `factors[0]`."""
    length = len(lattice.x) - 2
    for angle in range(ANGLES):
        space.prefix[0, 0, angle] = 1
    for first in range(1, length + 1, _COLUMNS):
        last = min(first + _COLUMNS - 1, length)
        for i in range(last - LEAST_SPAN, 0, -1):
            single = load(space.single, i, _COMPLEX)
            for j in range(first, last + 1):
                single *= scale(lattice, j)
                if can_pair(lattice, i, j):
                    pair, factor = pair_number(lattice, i, j), load(factors, int(partner[i] == j), _COMPLEX)
                    total = _times(_enclosed(lattice, loops, space, i, j, j - first), factor)
                    store(space.paired, pair, total)
                    single += total * lattice.as_branch[pair]
                    ending = _times(total, load(space.prefix, i - 1, _COMPLEX)) * lattice.as_exterior[pair]
                    store(space.prefix, j, load(space.prefix, j, _COMPLEX) + ending)
                store(space.row_single, (0, j - first), window(single, 0, ANGLES))
                store(space.row_single, (1, j - first), window(single, ANGLES, ANGLES))
            store(space.single, i, single)
            _add_branches(lattice, space, i, last)
        for j in range(first, last + 1):
            unpaired = load(space.prefix, j - 1, _COMPLEX) * scale(lattice, j)
            store(space.prefix, j, load(space.prefix, j, _COMPLEX) + unpaired)
