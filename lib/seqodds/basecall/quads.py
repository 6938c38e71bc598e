"""Clusters in vector lanes. A quad holds four values, one a channel or base, for each of LANES clusters.

In memory a quad is (4, LANES) float32. A plain vector of LANES combines with a quad channel by channel.
"""

import numpy as np

from seqodds.calls.odds import STEPS_PER_NAT
from seqodds.jit import kernel
from seqodds.simd import Vec, convert, join, load, maximum, minimum, reinterpret, rint, splat, store, where, window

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
def total(x: Vec) -> Vec:
    a, c, g, t = parts(x)
    return (a + c) + (g + t)


@kernel(inline=True)
def largest(x: Vec) -> Vec:
    a, c, g, t = parts(x)
    return maximum(maximum(a, c), maximum(g, t))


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
def odds_words(probabilities: Vec) -> Vec:
    """`calls.odds.encode` in lanes."""
    return pack(minimum(log(largest(probabilities) / maximum(probabilities, 1e-30)) * STEPS_PER_NAT, 255.0))


@kernel(inline=True)
def entropy_bits(probabilities: Vec) -> Vec:
    return total(probabilities * log(maximum(probabilities, 1e-30))) * (-1 / _LOG_TWO)


@kernel(inline=True)
def is_measured(intensities: Vec) -> Vec:
    """1 or 0 for each cluster, from a quad made by `to_lanes`."""
    return convert(largest(intensities * intensities) > 0, np.float32)


@kernel
def to_lanes(intensities: np.ndarray, members: np.ndarray) -> np.ndarray:
    """(cycles, channels, clusters) -> (blocks, cycles, 4, LANES) float32 for `members`, a multiple of LANES long.

    A missing cycle, and any channel beyond the tile's own, is zero.
    """
    cycles, channels, _ = intensities.shape
    blocks = np.zeros((len(members) // LANES, cycles, 4, LANES), np.float32)
    in_order = np.ones(len(blocks), np.bool_)
    for k in range(len(members)):
        in_order[k // LANES] &= members[k] == members[k - k % LANES] + k % LANES
    for t in range(cycles):
        for c in range(channels):
            for block in range(len(blocks)):
                first = block * LANES
                if in_order[block]:
                    values = convert(load(intensities, (t, c, members[first]), LANES), np.float32)
                    store(blocks, (block, t, c), values)
                else:
                    for lane in range(LANES):
                        blocks[block, t, c, lane] = intensities[t, c, members[first + lane]]
    for block in range(len(blocks)):
        for t in range(cycles):
            x = load(blocks, (block, t), QUAD)
            store(blocks, (block, t), where(total(x - x) == 0, x, 0.0))  # x - x is NaN unless x is finite
    return blocks


def padded(members: np.ndarray) -> np.ndarray:
    """Repeat the last cluster to fill the lanes."""
    return np.concatenate([members, np.full(-len(members) % LANES, members[-1])]).astype(np.int64)


def from_lanes(blocks: np.ndarray, clusters: int) -> np.ndarray:
    """(blocks, ..., LANES) -> (clusters, ...)."""
    return np.moveaxis(blocks, -1, 1).reshape(-1, *blocks.shape[1:-1])[:clusters]


@kernel
def likeliest(odds: np.ndarray, bases: np.ndarray, first_cluster: int) -> None:
    """Fill `bases` (clusters, cycles) from coded odds. Ties go round the bases, or a dead tile would read poly-A."""
    for i in range(odds.shape[0]):
        for t in range(odds.shape[1]):
            start = ((first_cluster + i) * 40503 + t * 30011 + (first_cluster + i) * t * t) >> 3
            best = 0xFFFF
            for k in range(4):
                best = min(best, (odds[i, t, k] << 4) | (((k + start) & 3) << 2) | k)
            bases[i, t] = best & 3
