"""Clusters in vector lanes. A quad holds four values, one a channel or base, for each of LANES clusters.

In memory a quad is (4, LANES) float32. A plain vector of LANES combines with a quad channel by channel.
"""

import numpy as np

from seqodds.basecall.tempering import TEMPERED_FROM_NATS
from seqodds.calls.odds import STEPS_PER_NAT
from seqodds.kernels.jit import kernel
from seqodds.kernels.simd import (
    Vec,
    absolute,
    convert,
    join,
    load,
    maximum,
    minimum,
    reinterpret,
    rint,
    splat,
    sqrt,
    store,
    window,
)

LANES = 16
QUAD = 4 * LANES
_TWO_LANES, _THREE_LANES = 2 * LANES, 3 * LANES
_LOG_TWO = float(np.log(2))


@kernel(inline=True)
def same(value: float) -> Vec:
    return splat(value, np.float32, LANES)


@kernel(inline=True)
def quad(a: Vec, c: Vec, g: Vec, t: Vec) -> Vec:
    return join(join(a, c), join(g, t))


@kernel(inline=True)
def parts(x: Vec) -> tuple[Vec, Vec, Vec, Vec]:
    return window(x, 0, LANES), window(x, LANES, LANES), window(x, _TWO_LANES, LANES), window(x, _THREE_LANES, LANES)


@kernel(inline=True)
def store_quad(array: np.ndarray, t: int, first_row: int, at: int, x: Vec) -> None:
    """Into four rows of a (cycles, rows, clusters) array."""
    a, c, g, u = parts(x)
    store(array, (t, first_row, at), a)
    store(array, (t, first_row + 1, at), c)
    store(array, (t, first_row + 2, at), g)
    store(array, (t, first_row + 3, at), u)


@kernel(inline=True)
def load_quad(array: np.ndarray, t: int, first_row: int, at: int) -> Vec:
    a, c = load(array, (t, first_row, at), LANES), load(array, (t, first_row + 1, at), LANES)
    return quad(a, c, load(array, (t, first_row + 2, at), LANES), load(array, (t, first_row + 3, at), LANES))


@kernel(inline=True)
def total(x: Vec) -> Vec:
    a, c, g, t = parts(x)
    return (a + c) + (g + t)


@kernel(inline=True)
def largest(x: Vec) -> Vec:
    a, c, g, t = parts(x)
    return maximum(maximum(a, c), maximum(g, t))


@kernel(inline=True)
def choose_largest(x: Vec) -> Vec:
    """Probability 1 for the largest of the four, shared if there is a tie."""
    chosen = convert(x >= largest(x), np.float32) + 1e-9
    return chosen / total(chosen)


@kernel(inline=True)
def uncertainty(probabilities: Vec) -> Vec:
    """The chance that two draws differ."""
    return maximum(1 - total(probabilities * probabilities), 0.0)


@kernel(inline=True)
def inflated_uncertainty(probabilities: Vec) -> Vec:
    """`uncertainty`, widened so that a Gaussian of this variance covers a rare wrong call's whole jump."""
    variance = uncertainty(probabilities)
    return variance + sqrt(variance + 1e-3) * (0.75 - variance)


@kernel(inline=True)
def row(table: np.ndarray, index: int) -> Vec:
    """`table[index]`, four numbers that all clusters share, as a quad. `table` is (rows, 4)."""
    return quad(same(table[index, 0]), same(table[index, 1]), same(table[index, 2]), same(table[index, 3]))


@kernel(inline=True)
def column(table: np.ndarray, first_row: int, index: int) -> Vec:
    """`table[first_row : first_row + 4, index]` as a quad."""
    a, c, g, t = (
        table[first_row, index],
        table[first_row + 1, index],
        table[first_row + 2, index],
        table[first_row + 3, index],
    )
    return quad(same(a), same(c), same(g), same(t))


@kernel(inline=True)
def times(x: Vec, table: np.ndarray, index: int) -> Vec:
    """`x @ matrix`, where `table` is a stack of 4 × 4 matrices flattened to (rows, 4)."""
    a, c, g, t = parts(x)
    first = 4 * index
    return row(table, first) * a + row(table, first + 1) * c + row(table, first + 2) * g + row(table, first + 3) * t


@kernel(inline=True)
def power(x: Vec, exponent: int) -> Vec:
    result = x
    bit = 1
    while 2 * bit <= exponent:
        bit *= 2
    while bit > 1:
        bit //= 2
        result = result * result
        if exponent & bit:
            result *= x
    return result


@kernel(inline=True)
def exp(x: Vec) -> Vec:
    """Good to 1e-6, and never below 1e-30, so that no slow subnormal number arises."""
    x = minimum(maximum(x, -69.0), 80.0)
    twos = rint(x * (1 / _LOG_TWO))
    r = x - twos * _LOG_TWO
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * reinterpret((convert(twos, np.int32) + 127) << 23, np.float32)


@kernel(inline=True)
def log(x: Vec) -> Vec:
    """For positive x; good to 1e-6."""
    bits = reinterpret(x, np.int32)
    twos = (bits - 0x3F3504F3) >> 23  # leaves a mantissa from 1/√2 to √2
    mantissa = reinterpret(bits - (twos << 23), np.float32)
    s = (mantissa - 1) / (mantissa + 1)
    square = s * s
    return convert(twos, np.float32) * _LOG_TWO + s * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7))))


@kernel(inline=True)
def pack(values: Vec) -> Vec:
    """A quad of numbers from 0 to 255 -> one int32 a cluster, a byte each."""
    a, c, g, t = parts(convert(rint(values), np.int32))
    return a | (c << 8) | (g << 16) | (t << 24)


@kernel(inline=True)
def unpack(words: Vec) -> Vec:
    return convert(join(join(words, words >> 8), join(words >> 16, words >> 24)) & 255, np.float32)


@kernel(inline=True)
def odds_words(probabilities: Vec, tempering: Vec) -> Vec:
    """`calls.odds.encode` in lanes. Log odds beyond Q15 count for 1 / (1 + tempering) of their size."""
    nats = log(largest(probabilities) / maximum(probabilities, 1e-30))
    nats -= maximum(nats - TEMPERED_FROM_NATS, 0.0) * (tempering / (1 + tempering))
    return pack(minimum(nats * STEPS_PER_NAT, 255.0))


@kernel(inline=True)
def entropy_bits(probabilities: Vec) -> Vec:
    return total(probabilities * log(maximum(probabilities, 1e-30))) * (-1 / _LOG_TWO)


@kernel(inline=True)
def is_measured(intensities: Vec) -> Vec:
    """1 or 0 for each cluster, from a quad made by `to_lanes`."""
    return convert(largest(absolute(intensities)) > 0, np.float32)
