"""Zuker's recurrence for the least free energy, a row i at a time, with j in vector lanes.

Large loops take time in proportion to the largest size, not its square (Lyngsø, Zuker and Pedersen 1999). Multiloops
consider only the helices that beat every other use of their bases (Wexler, Zilberstein and Ziv-Ukelson 2007).
"""

from typing import NamedTuple

import numpy as np

from seqodds.boltzmann.models.rna.loops import (
    ASYMMETRY,
    BRANCH,
    BULGE,
    END,
    INTERIOR,
    INTERIOR_MISMATCH,
    LARGEST_LOOP,
    LEAST_SPAN,
    NO_PAIR,
    ONE_BY_MANY_CLOSURE,
    PAIR_TYPE,
    TERMINAL,
    base,
    exterior,
    hairpin,
    interior,
    mismatch,
    multiloop,
    pair_type,
)
from seqodds.kernels.jit import kernel
from seqodds.kernels.memory import aligned
from seqodds.kernels.simd import Vec, load, minimum, plus, store, where

LANES = 32
# The energy of what cannot form. Leaving out a helix never costs so much, so no optimum uses it, and sums may saturate.
NEVER = 30_000
LEAST_IN_16_BITS = -30_000

# Planes of Matrices.cells. The first four hold a pair's energy with all that it encloses: alone, and with its part in
# each kind of large loop around it.
PAIRED, _IN_BULGE, _IN_ONE_BY_MANY, _IN_INTERIOR, BRANCHES, _PLANES = range(6)  # BRANCHES: one helix or more


class Matrices(NamedTuple):
    """Working space for sequences of one length. Position j is in column j + shift, so the last ends a vector."""

    cells: np.ndarray  # (rows, planes, columns)
    enclosed: np.ndarray  # (planes, columns): this row's best large loop of each kind, less the outer pair's part
    by_size: np.ndarray  # (loop sizes, columns): the same for interior loops of each size, less the cost of the size
    forked: np.ndarray  # (columns,): two helices or more, for the last row that was finished
    positions: np.ndarray  # (columns,)
    suffix: np.ndarray  # (rows,): the least energy from each position to the end
    partners: np.ndarray  # (bases, rows): the positions that can pair with each base, then their number
    shift: int


def new_matrices(length: int, dtype: type) -> Matrices:
    columns = LANES * (length // LANES + 2)

    def never(*shape: int) -> np.ndarray:
        space = aligned((*shape, columns), dtype)
        space.fill(NEVER)
        return space

    shift, rows = columns - length - 1, length + 2
    energies = never(rows, _PLANES), never(_PLANES), never(LARGEST_LOOP + 1), never()
    positions: np.ndarray = np.arange(columns, dtype=dtype) - shift
    return Matrices(*energies, positions, np.zeros(rows, np.int64), np.zeros((END, rows), np.int64), shift)


@kernel(inline=True)
def _both_sides(cells: np.ndarray, plane: int, i: int, column: int, short: int, long: int) -> Vec:
    return minimum(
        load(cells, (i + 1 + short, plane, column - 1 - long), LANES),
        load(cells, (i + 1 + long, plane, column - 1 - short), LANES),
    )


@kernel(inline=True)
def _large_loops(m: Matrices, i: int, column: int, never: Vec) -> None:
    """Fill `enclosed` for one vector of j, with the loops whose two pairs add their energies separately."""
    cells, by_size = m.cells, m.by_size
    largest = min(LARGEST_LOOP, column + LANES - 1 - m.shift - i - 2 - LEAST_SPAN)
    bulge = one_by_many = wide = never
    for size in range(largest, 1, -1):
        at = np.uint64(size)
        bulge = minimum(bulge, plus(_both_sides(cells, _IN_BULGE, i, column, 0, size), BULGE[at]))
        if size >= 4:
            cost = INTERIOR[at] + ASYMMETRY[np.uint64(size - 2)]
            one_by_many = minimum(one_by_many, plus(_both_sides(cells, _IN_ONE_BY_MANY, i, column, 1, size - 1), cost))
            # Every other loop of this size is one that (i + 1, j − 1) closed, with a base added to each strand.
            best = plus(_both_sides(cells, _IN_INTERIOR, i, column, 2, size - 2), ASYMMETRY[np.uint64(size - 4)])
            best = minimum(best, load(by_size, (size - 2, column - 1), LANES))
            store(by_size, (size, column), best)
            if size >= 6:  # 2 × 2 and 2 × 3 have their own tables
                wide = minimum(wide, plus(best, INTERIOR[at]))
    store(m.enclosed, (_IN_BULGE, column), bulge)
    store(m.enclosed, (_IN_ONE_BY_MANY, column), one_by_many)
    store(m.enclosed, (_IN_INTERIOR, column), wide)


@kernel(inline=True)
def paired(m: Matrices, i: int, j: int) -> int:
    return m.cells[np.uint64(i), PAIRED, np.uint64(j + m.shift)]


@kernel(inline=True)
def _through(m: Matrices, x: np.ndarray, i: int, j: int, left: int, right: int) -> int:
    return interior(x, i, j, left, right) + paired(m, i + 1 + left, j - 1 - right)


@kernel(inline=True)
def _close(m: Matrices, x: np.ndarray, i: int, j: int) -> int:
    """The least energy from i to j, if they pair."""
    kind, column = pair_type(x, i, j), np.uint64(j + m.shift)
    return min(
        hairpin(x, i, j),
        _through(m, x, i, j, 0, 0),
        _through(m, x, i, j, 0, 1),
        _through(m, x, i, j, 1, 0),
        _through(m, x, i, j, 1, 1),
        _through(m, x, i, j, 1, 2),
        _through(m, x, i, j, 2, 1),
        _through(m, x, i, j, 2, 2),
        _through(m, x, i, j, 2, 3),
        _through(m, x, i, j, 3, 2),
        m.enclosed[_IN_BULGE, column] + TERMINAL[kind],
        m.enclosed[_IN_ONE_BY_MANY, column] + ONE_BY_MANY_CLOSURE[kind],
        m.enclosed[_IN_INTERIOR, column] + mismatch(INTERIOR_MISMATCH, x, i, j),
        m.forked[np.uint64(j - 1 + m.shift)] + multiloop(x, i, j),
    )


@kernel(inline=True)
def _add_branch(m: Matrices, i: int, k: int, energy: int) -> None:
    """Let the helix (i, k) be the first of those from i to each j."""
    for column in range((k + m.shift) & -LANES, len(m.forked), LANES):
        rest, best = load(m.cells, (k + 1, BRANCHES, column), LANES), load(m.cells, (i, BRANCHES, column), LANES)
        store(m.forked, column, minimum(load(m.forked, column, LANES), plus(rest, energy)))
        found = minimum(best, plus(minimum(rest, 0), energy))
        store(m.cells, (i, BRANCHES, column), where(load(m.positions, column, LANES) >= k, found, best))


@kernel(inner=True)
def fold(m: Matrices, x: np.ndarray) -> int:
    """The least free energy. In 16 bits, a result below LEAST_IN_16_BITS says only that it is below that."""
    length, cells, columns = len(x) - 2, m.cells, len(m.forked)
    never = load(cells, 0, LANES)  # row 0 is not written
    for column in range(LANES, columns, LANES):
        store(m.forked, column, never)
        for size in range(LARGEST_LOOP + 1):
            store(m.by_size, (size, column), never)
    for letter in range(END):
        count = 0
        for j in range(1, length + 1):
            m.partners[letter, count] = j
            count += PAIR_TYPE[letter, base(x, j)] != NO_PAIR
        m.partners[letter, length + 1] = count
    for i in range(length - LEAST_SPAN, 0, -1):
        for column in range(columns - LANES, ((i + LEAST_SPAN + m.shift) & -LANES) - 1, -LANES):
            _large_loops(m, i, column, never)
            for plane in range(BRANCHES):
                store(cells, (i, plane, column), never)
            store(cells, (i, BRANCHES, column), load(cells, (i + 1, BRANCHES, column), LANES))
        letter, row, least = base(x, i), np.uint64(i), m.suffix[i + 1]
        first = stop = m.partners[letter, length + 1]
        while first > 0 and m.partners[letter, np.uint64(first - 1)] >= i + LEAST_SPAN:
            first -= 1
            j = m.partners[letter, np.uint64(first)]
            energy, kind, at = _close(m, x, i, j), pair_type(x, j, i), np.uint64(j + m.shift)
            wide = energy + mismatch(INTERIOR_MISMATCH, x, j, i)
            least = min(least, energy + exterior(x, i, j) + m.suffix[np.uint64(j + 1)])
            cells[row, PAIRED, at] = energy
            cells[row, _IN_BULGE, at] = energy + TERMINAL[kind]
            cells[row, _IN_ONE_BY_MANY, at] = energy + ONE_BY_MANY_CLOSURE[kind]
            cells[row, _IN_INTERIOR, at] = wide
        m.suffix[i] = least
        if least < LEAST_IN_16_BITS and cells.itemsize == 2:
            return least
        for place in range(first, stop):
            k = m.partners[letter, np.uint64(place)]
            energy = paired(m, i, k) + exterior(x, i, k) + BRANCH
            if energy < cells[row, BRANCHES, np.uint64(k + m.shift)]:
                _add_branch(m, i, k, energy)
    return m.suffix[1]


@kernel
def fold_each(m: Matrices, sequences: np.ndarray, energies: np.ndarray) -> None:
    for number in range(len(sequences)):
        energies[number] = fold(m, sequences[number])


@kernel(inner=True)
def _first_branch(m: Matrices, x: np.ndarray, i: int, j: int, energy: int, may_be_last: bool) -> tuple[int, int, int]:
    """The first helix (p, q) of the branches from i to j that have this energy, and the energy of those after it."""
    for p in range(i, j):
        for q in range(p + LEAST_SPAN, j + 1):
            rest = energy - paired(m, p, q) - exterior(x, p, q) - BRANCH
            if (may_be_last and rest == 0) or rest == m.cells[q + 1, BRANCHES, j + m.shift]:
                return p, q, rest
    return 0, 0, 0


@kernel(inner=True)
def _inner_pair(m: Matrices, x: np.ndarray, i: int, j: int) -> tuple[int, int]:
    """The pair that the best loop inside (i, j) leads to, if that is no hairpin or multiloop."""
    most = min(LARGEST_LOOP, j - i - 2 - LEAST_SPAN)
    for left in range(most + 1):
        for right in range(most - left + 1):
            if _through(m, x, i, j, left, right) == paired(m, i, j):
                return i + 1 + left, j - 1 - right
    return 0, 0


@kernel
def trace(m: Matrices, x: np.ndarray, partner: np.ndarray) -> None:
    """After `fold`, write the 3' partner of each base that opens a pair of an optimal structure."""
    i, length = 1, len(x) - 2
    while i <= length:
        if m.suffix[i] < m.suffix[i + 1]:
            j = i + LEAST_SPAN
            while paired(m, i, j) + exterior(x, i, j) + m.suffix[j + 1] != m.suffix[i]:
                j += 1
            partner[i], i = j, j
        i += 1
    for i in range(1, length):  # each pair is found before it is reached, since it lies within an earlier one
        j = partner[i]
        if j == 0 or paired(m, i, j) == hairpin(x, i, j):
            continue
        p, q = _inner_pair(m, x, i, j)
        if p:
            partner[p] = q
            continue
        q, rest, helices = i, paired(m, i, j) - multiloop(x, i, j), 0
        while helices < 2 or rest != 0:
            p, q, rest = _first_branch(m, x, q + 1, j - 1, rest, helices > 0)
            partner[p], helices = q, helices + 1
