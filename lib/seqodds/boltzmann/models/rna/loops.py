"""The energy of each kind of loop, in hundredths of a kcal/mol, for kernels.

`x` is a sequence of base codes with END on either side, so that positions count from 1. The bases beside a helix
always stack on it, even if they are paired themselves, as with RNAfold's default `-d2`.
"""

import numpy as np

from seqodds.boltzmann.models.rna import turner2004 as turner
from seqodds.io.letters import NO_CALL, base_codes
from seqodds.kernels.jit import kernel

PER_KCAL = 100
LEAST_SPAN = 4  # j − i for a pair: a hairpin holds three bases or more
LARGEST_LOOP = 30  # unpaired bases in a bulge or an interior loop
LONGEST = 3000  # bases
END = NO_CALL + 1
NO_PAIR = len(turner.PAIRS)
_PER_TENTH = PER_KCAL // 10


def _table(tenths: np.ndarray, pairs: int = 1) -> np.ndarray:
    """Add NO_PAIR to the first `pairs` axes, and to the others N, which counts as the least favourable base."""
    for axis in range(tenths.ndim):
        tenths = np.concatenate([tenths, tenths.max(axis, keepdims=True) * (axis >= pairs)], axis)
    return np.ascontiguousarray(_PER_TENTH * tenths, np.int16)


def _pair_types() -> np.ndarray:
    types = np.full((8, 8), NO_PAIR, np.uint8)
    for number, pair in enumerate(turner.PAIRS):
        types[tuple(base_codes(pair.encode()))] = number
    return types


def _outside() -> np.ndarray:
    table = np.pad(_table(turner.OUTSIDE_MISMATCH), [(0, 0), (0, 1), (0, 1)])
    table[:, :END, END], table[:, END, :END] = _table(turner.DANGLE_5), _table(turner.DANGLE_3)
    return table + TERMINAL[:, None, None]


def _special_hairpins() -> tuple[np.ndarray, np.ndarray]:
    """Each loop as a number, with an octal digit for each base after a leading 1; and its energy."""
    keys = [int("1" + "".join(map(str, base_codes(loop.encode()))), 8) for loop in turner.SPECIAL_HAIRPINS]
    return np.array(keys, np.int32), _PER_TENTH * np.array(list(turner.SPECIAL_HAIRPINS.values()), np.int32)


PAIR_TYPE = _pair_types()
TERMINAL = _table(turner.TERMINAL_AU * np.array(["U" in pair for pair in turner.PAIRS]))
OUTSIDE = _outside()
BRANCH = _PER_TENTH * turner.MULTILOOP_BRANCH
ONE_BY_MANY_CLOSURE = _table(turner.ONE_BY_MANY_CLOSURE)
INTERIOR_MISMATCH = _table(turner.INTERIOR_MISMATCH)
BULGE = np.pad(_PER_TENTH * turner.BULGE_FROM_1, (1, 0))
INTERIOR = np.pad(_PER_TENTH * turner.INTERIOR_FROM_2, (2, 0))
ASYMMETRY = _PER_TENTH * np.minimum(turner.ASYMMETRY * np.arange(LARGEST_LOOP + 1), turner.MOST_ASYMMETRY)
_beyond = turner.LONG_LOOP * np.log(np.arange(LARGEST_LOOP + 1, LONGEST) / LARGEST_LOOP)
UNROUNDED_HAIRPIN = _PER_TENTH * np.r_[0, 0, 0, turner.HAIRPIN_FROM_3, turner.HAIRPIN_FROM_3[-1] + _beyond]
HAIRPIN = UNROUNDED_HAIRPIN.astype(np.int16)

_MULTILOOP = _PER_TENTH * turner.MULTILOOP
_STACK = _table(turner.STACK, 2)
_ONE_BY_ONE, _ONE_BY_TWO = _table(turner.ONE_BY_ONE, 2), _table(turner.ONE_BY_TWO, 2)
_TWO_BY_TWO, _TWO_BY_THREE = _table(turner.TWO_BY_TWO, 2), _table(turner.TWO_BY_THREE_MISMATCH)
_HAIRPIN_MISMATCH = _table(turner.HAIRPIN_MISMATCH)
_SPECIAL_KEYS, _SPECIAL_ENERGIES = _special_hairpins()
_LARGEST_SPECIAL = max(map(len, turner.SPECIAL_HAIRPINS)) - 2


def with_ends(codes: np.ndarray) -> np.ndarray:
    return np.pad(codes, [(0, 0)] * (codes.ndim - 1) + [(1, 1)], constant_values=END)


@kernel(inline=True)
def base(x: np.ndarray, i: int) -> int:
    return x[np.uint64(i)]  # an unsigned index needs no test for counting from the end


@kernel(inline=True)
def pair_type(x: np.ndarray, i: int, j: int) -> int:
    return PAIR_TYPE[base(x, i), base(x, j)]


@kernel(inline=True)
def mismatch(table: np.ndarray, x: np.ndarray, i: int, j: int) -> int:
    """For the pair (i, j), and the bases after i and before j."""
    return table[pair_type(x, i, j), base(x, i + 1), base(x, j - 1)]


@kernel(inline=True)
def hairpin(x: np.ndarray, i: int, j: int) -> int:
    size = j - i - 1
    first = TERMINAL[pair_type(x, i, j)] if size == 3 else mismatch(_HAIRPIN_MISMATCH, x, i, j)
    energy = HAIRPIN[np.uint64(size)] + first
    if size <= _LARGEST_SPECIAL:
        key = 1
        for k in range(i, j + 1):
            key = 8 * key + base(x, k)
        for k in range(len(_SPECIAL_KEYS)):
            energy = _SPECIAL_ENERGIES[k] if _SPECIAL_KEYS[k] == key else energy
    return energy


@kernel(inline=True)
def interior(x: np.ndarray, i: int, j: int, left: int, right: int) -> int:
    """A stack, bulge or interior loop inside (i, j), with `left` unpaired bases after i and `right` before j."""
    p, q = i + 1 + left, j - 1 - right
    outer, inner = pair_type(x, i, j), pair_type(x, q, p)
    shorter, longer = min(left, right), max(left, right)
    if shorter == 0:
        return BULGE[longer] + (_STACK[outer, inner] if longer <= 1 else TERMINAL[outer] + TERMINAL[inner])
    after_i, before_p, after_q, before_j = base(x, i + 1), base(x, p - 1), base(x, q + 1), base(x, j - 1)
    if longer == 1:
        return _ONE_BY_ONE[outer, inner, after_i, before_j]
    if longer == 2 and left == 1:
        return _ONE_BY_TWO[outer, inner, after_i, after_q, before_j]
    if longer == 2 and right == 1:
        return _ONE_BY_TWO[inner, outer, after_q, after_i, before_p]
    if longer == 2:
        return _TWO_BY_TWO[outer, inner, after_i, before_p, after_q, before_j]
    energy = INTERIOR[left + right] + ASYMMETRY[longer - shorter]
    if shorter == 1:
        return energy + ONE_BY_MANY_CLOSURE[outer] + ONE_BY_MANY_CLOSURE[inner]
    if shorter == 2 and longer == 3:
        return energy + mismatch(_TWO_BY_THREE, x, i, j) + mismatch(_TWO_BY_THREE, x, q, p)
    return energy + mismatch(INTERIOR_MISMATCH, x, i, j) + mismatch(INTERIOR_MISMATCH, x, q, p)


@kernel(inline=True)
def exterior(x: np.ndarray, i: int, j: int) -> int:
    """For a helix that ends at (i, j) in the exterior loop. In a multiloop it has BRANCH as well."""
    return OUTSIDE[pair_type(x, i, j), base(x, i - 1), base(x, j + 1)]


@kernel(inline=True)
def multiloop(x: np.ndarray, i: int, j: int) -> int:
    """For closing a multiloop with (i, j). Its unpaired bases cost nothing."""
    return _MULTILOOP + BRANCH + exterior(x, j, i)
