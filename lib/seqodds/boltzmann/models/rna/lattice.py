"""The pairs that a sequence can form, in one list, and the Boltzmann weights of the loops between them.

Each base has a scale, by which every weight that covers it is multiplied. The scales are chosen so that the partition
function of each prefix is 1, which keeps all sums in range however uneven the sequence is.
"""

from typing import Any, NamedTuple

import numpy as np

from seqodds.boltzmann.models.rna import loops
from seqodds.boltzmann.models.rna.loops import (
    BRANCH,
    END,
    HAIRPIN,
    INTERIOR_MISMATCH,
    LARGEST_LOOP,
    LEAST_SPAN,
    NO_PAIR,
    ONE_BY_MANY_CLOSURE,
    PER_KCAL,
    TERMINAL,
    UNROUNDED_HAIRPIN,
    base,
    pair_type,
)
from seqodds.boltzmann.models.rna.weighting import Weighting
from seqodds.kernels.jit import kernel

MOST_ENCLOSED = (LARGEST_LOOP + 1) * (LARGEST_LOOP + 2) // 2
_LOWEST, _HIGHEST = -1000, 3000  # no one loop's energy lies outside these
_TABULATED = 3  # loops with no strand longer than this do not follow the general rule
# RNAfold's partition function, unlike its optimum, gives this to a 5' dangle that is listed as 0. Nor does it round
# the energy of a long hairpin. Both are followed here, so that the probabilities are the same.
_FAINTEST_DANGLE = -1.698

# By the lengths of a larger loop's two strands. Its shape is that of the shorter: 0 bases, 1, or more.
_left, _right = np.indices((LARGEST_LOOP + 1, LARGEST_LOOP + 1))
_size = np.minimum(_left + _right, LARGEST_LOOP)
_SHAPES = np.minimum(_left, _right).clip(max=2).astype(np.uint8)
_SIZE_COSTS = np.where(_SHAPES, loops.INTERIOR[_size] + loops.ASYMMETRY[abs(_left - _right)], loops.BULGE[_size])


class Lattice(NamedTuple):
    """Positions count from 1. Pairs are listed by i, and then by j."""

    x: np.ndarray
    rank: np.ndarray  # (bases, positions): how many earlier positions the base can pair with
    offset: np.ndarray  # (positions,): the pair (i, j) is number offset[i] + rank[x[i], j]
    starts: np.ndarray  # (pairs,): i
    ends: np.ndarray  # (pairs,): j
    as_outer: np.ndarray  # (pairs, shapes): its part of the energy of a larger loop inside it
    as_inner: np.ndarray  # (pairs, shapes): and of one around it
    as_exterior: np.ndarray  # (pairs,): its weight in the exterior loop
    as_branch: np.ndarray  # (pairs,): and in a multiloop
    as_hairpin: np.ndarray  # (pairs,): a further factor for the hairpin that it may close
    weights: np.ndarray  # of each energy from _LOWEST
    stacking: float  # a further factor for each stack
    log_prefix: np.ndarray  # (positions,): ln of the partition function up to here
    scales: np.ndarray  # (positions, k): the product of this base's scale and those of the k before it


def new_lattice(codes: np.ndarray, weighting: Weighting) -> Lattice:
    """All but the scales, which `inside` sets."""
    x, length, kt = loops.with_ends(codes), len(codes), PER_KCAL * weighting.temperature
    can_pair = loops.PAIR_TYPE[: END + 1, x] != NO_PAIR
    rank = np.pad(can_pair.cumsum(axis=1), [(0, 0), (1, LEAST_SPAN)], "edge")
    rank[:, 0] = 0
    i, j = np.nonzero(np.triu(can_pair[x], LEAST_SPAN))
    offset = np.searchsorted(i, np.arange(len(x))) - rank[x, np.arange(len(x)) + LEAST_SPAN]
    kind = loops.PAIR_TYPE[x[i], x[j]]
    outside = loops.OUTSIDE[kind, x[i - 1], x[j + 1]].astype(float)
    outside[(outside == TERMINAL[kind]) & (i > 1) & (j == length)] += _FAINTEST_DANGLE
    return Lattice(
        *(x, rank, offset, i.copy(), j.copy(), _closing(x, i, j), _closing(x, j, i)),
        as_exterior=np.exp(-outside / kt),
        as_branch=np.exp(-(outside + BRANCH) / kt),
        as_hairpin=weighting.of_hairpins(x, i, j) * np.exp((HAIRPIN - UNROUNDED_HAIRPIN) / kt)[j - i - 1],
        weights=np.exp(-np.arange(_LOWEST, _HIGHEST) / kt),
        stacking=weighting.stack,
        log_prefix=np.zeros(len(x)),
        scales=np.ones((len(x), LARGEST_LOOP + 1)),
    )


def _closing(x: np.ndarray, i: np.ndarray, j: np.ndarray) -> np.ndarray:
    """For each shape, the energy that (i, j) adds to a loop that runs from i + 1 to j − 1."""
    kind, bases = loops.PAIR_TYPE[x[i], x[j]], x.clip(max=END - 1)  # no such loop holds an end
    wide = INTERIOR_MISMATCH[kind, bases[i + 1], bases[j - 1]]
    return np.stack([TERMINAL[kind], ONE_BY_MANY_CLOSURE[kind], wide], axis=1)


@kernel(inline=True)
def can_pair(lattice: Lattice, i: int, j: int) -> bool:
    return j - i >= LEAST_SPAN and pair_type(lattice.x, i, j) != NO_PAIR


@kernel(inline=True)
def pair_number(lattice: Lattice, i: int, j: int) -> Any:
    """Of (i, j), or if they cannot pair, of the next pair that i opens. It is unsigned, to index quickly."""
    return np.uint64(lattice.offset[np.uint64(i)] + lattice.rank[base(lattice.x, i), np.uint64(j)])


@kernel(inline=True)
def pairs_from(lattice: Lattice, i: int, last: int) -> range:
    """The numbers of the pairs (i, j) with j up to `last`."""
    return range(pair_number(lattice, i, i + LEAST_SPAN), pair_number(lattice, i, last + 1))


@kernel(inline=True)
def scale(lattice: Lattice, i: int) -> float:
    return lattice.scales[np.uint64(i), 0]


@kernel(inline=True)
def _weight(lattice: Lattice, energy: int) -> float:
    return lattice.weights[np.uint64(energy - _LOWEST)]


@kernel(inner=True)
def hairpin_weight(lattice: Lattice, i: int, j: int) -> float:
    pair, scaling = pair_number(lattice, i, j), np.exp(lattice.log_prefix[i - 1] - lattice.log_prefix[j])
    return _weight(lattice, loops.hairpin(lattice.x, i, j)) * lattice.as_hairpin[pair] * scaling


@kernel(inner=True)
def multiloop_weight(lattice: Lattice, i: int, j: int) -> float:
    return _weight(lattice, loops.multiloop(lattice.x, i, j)) * scale(lattice, i) * scale(lattice, j)


@kernel(inner=True)
def list_enclosed(lattice: Lattice, i: int, j: int, numbers: np.ndarray, weights: np.ndarray) -> int:
    """The pairs that form a stack, bulge or interior loop with (i, j), and the loops' weights. Returns how many."""
    outer, most, count = pair_number(lattice, i, j), min(LARGEST_LOOP, j - i - 2 - LEAST_SPAN), 0
    for left in range(most + 1):
        p, row = i + 1 + left, np.uint64(left)
        left_scale = lattice.scales[np.uint64(p - 1), row]
        stop = pair_number(lattice, p, j)
        small = pair_number(lattice, p, j - 1 - min(_TABULATED, most - left)) if left <= _TABULATED else stop
        for inner in range(pair_number(lattice, p, j - 1 - most + left), small):
            right = np.uint64(j - 1 - lattice.ends[inner])
            shape = _SHAPES[row, right]
            energy = _SIZE_COSTS[row, right] + lattice.as_outer[outer, shape] + lattice.as_inner[inner, shape]
            weight = _weight(lattice, energy) * left_scale * lattice.scales[np.uint64(j), right]
            numbers[np.uint64(count)], weights[np.uint64(count)] = inner, weight
            count += 1
        for inner in range(small, stop):
            few = j - 1 - lattice.ends[inner]
            weight = _weight(lattice, loops.interior(lattice.x, i, j, left, few)) * left_scale * lattice.scales[j, few]
            numbers[count], weights[count] = inner, weight * (lattice.stacking if left + few == 0 else 1.0)
            count += 1
    return count
