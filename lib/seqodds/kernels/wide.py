"""Positive numbers of any size, as a double of at least 1 and a 64-bit power of two, in vector lanes.

Scaling a whole row instead would lose an alignment that starts beside a stronger one and overtakes it later.
In memory both halves are int64.
"""

import numpy as np

from seqodds.kernels.jit import kernel
from seqodds.kernels.simd import Vec, join, load, maximum, reinterpret, splat, store, where, window

LANES = 16
NEVER = -(2.0**58)  # the log2 that stands for a weight of zero
Wide = tuple[Vec, Vec]

_LAST = LANES - 1
_BIAS, _FRACTION_BITS = 1023, 52
_FRACTION, _ONE = (1 << _FRACTION_BITS) - 1, _BIAS << _FRACTION_BITS
_FAINTEST = _BIAS - 200  # terms are not shrunk further than this, so that no slow subnormal number arises


def from_log2(logs: np.ndarray) -> np.ndarray:
    """(...) -> (2, ...)."""
    powers = np.floor(logs)
    return np.array([np.exp2(logs - powers).view(np.int64), powers.astype(np.int64)])


ZERO = from_log2(np.array([NEVER]))[:, 0]


@kernel(inline=True)
def from_bits(fraction: Vec, power: Vec) -> Wide:
    return reinterpret(fraction, np.float64), power


@kernel(inline=True)
def fetch(array: np.ndarray, row: int, start: int) -> Wide:
    """From `array[row : row + 2, start : start + LANES]`."""
    return from_bits(load(array, (row, start), LANES), load(array, (row + 1, start), LANES))


@kernel(inline=True)
def put(array: np.ndarray, row: int, start: int, x: Wide) -> None:
    store(array, (row, start), reinterpret(x[0], np.int64))
    store(array, (row + 1, start), x[1])


@kernel(inline=True)
def times(x: Wide, y: Wide) -> Wide:
    return x[0] * y[0], x[1] + y[1]


@kernel(inline=True)
def chosen(mask: Vec, x: Wide, otherwise: Wide) -> Wide:
    return where(mask, x[0], otherwise[0]), where(mask, x[1], otherwise[1])


@kernel(inline=True)
def in_units(x: Wide, power: Vec) -> Vec:
    """x / 2^power, as a plain double. `power` is no less than x's own."""
    return x[0] * reinterpret(maximum(x[1] - (power - _BIAS), _FAINTEST) << _FRACTION_BITS, np.float64)


@kernel(inline=True)
def plus(x: Wide, y: Wide) -> tuple[Wide, Vec]:
    """The sum, and x's share of it."""
    power = maximum(x[1], y[1])
    part = in_units(x, power)
    whole = part + in_units(y, power)
    return (whole, power), part / whole


@kernel(inline=True)
def normalised(x: Wide) -> Wide:
    bits = reinterpret(x[0], np.int64)
    return from_bits((bits & _FRACTION) | _ONE, x[1] + (bits >> _FRACTION_BITS) - _BIAS)


@kernel(inline=True)
def passed_down(x: Wide, line: np.ndarray, place: int) -> Wide:
    """Move x on by a lane: lane 0 comes from `line[place + LANES]`, the last goes to `line[place]`."""
    bits = reinterpret(x[0], np.int64)
    store(line, place, join(window(bits, _LAST, 1), window(x[1], _LAST, 1)))
    fraction = splat(line[np.uint64(place + LANES), 0], np.int64, LANES)
    power = splat(line[np.uint64(place + LANES), 1], np.int64, LANES)
    return from_bits(window(join(fraction, bits), _LAST, LANES), window(join(power, x[1]), _LAST, LANES))
