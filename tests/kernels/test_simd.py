"""Each vector operation gives what numpy gives."""

import numpy as np
import pytest
from numba.core.errors import TypingError

from seqodds.kernels import simd
from seqodds.kernels.jit import kernel
from seqodds.kernels.simd import convert, join, load, reinterpret, splat, store, where, window

LANES = 16


def operands(dtype):
    rng = np.random.default_rng(1)
    if np.issubdtype(dtype, np.floating):
        x, y = rng.normal(0, 9, (2, LANES)).astype(dtype)
        x[1:5], y[1:5] = [np.nan, 1, np.inf, 2.5], [1, np.nan, -np.inf, 3.5]
    else:
        x, y = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (2, LANES), dtype)
    y[0] = x[0]
    return x, y


def results(function, count, dtype, *arrays):
    out = np.zeros((count, LANES), dtype)
    function(*arrays, out)
    return out


@kernel
def arithmetic_and_order(xs, ys, out):
    x, y = load(xs, 0, LANES), load(ys, 0, LANES)
    total = x
    total += y
    values = (total, x - y, x * y, 3 - x, simd.maximum(x, y), simd.minimum(x, y))
    for row in range(6):
        store(out, row, values[row])
    masks = (x < y, x <= y, x > y, x >= y, x == y, x != y)
    for row in range(6):
        store(out, 6 + row, where(masks[row], x, 1))


@pytest.mark.parametrize("dtype", [np.float32, np.int16, np.uint8])
def test_arithmetic_wraps_and_order_follows_the_sign_and_nan(dtype):
    x, y = operands(dtype)
    with np.errstate(invalid="ignore"):
        values = [x + y, x - y, x * y, 3 - x, np.where(x > y, x, y), np.where(x < y, x, y)]
    chosen = [np.where(mask, x, 1) for mask in (x < y, x <= y, x > y, x >= y, x == y, x != y)]
    np.testing.assert_array_equal(results(arithmetic_and_order, 12, dtype, x, y), values + chosen)


@kernel
def bitwise(xs, ys, out):
    x, y = load(xs, 0, LANES), load(ys, 0, LANES)
    values = (x & y, x | y, x ^ y, x << 3, x >> 3)
    for row in range(5):
        store(out, row, values[row])


@pytest.mark.parametrize("dtype", [np.int16, np.uint64])
def test_bitwise_operators_shift_in_the_sign_only_if_there_is_one(dtype):
    x, y = operands(dtype)
    np.testing.assert_array_equal(results(bitwise, 5, dtype, x, y), [x & y, x | y, x ^ y, x << 3, x >> 3])


@kernel
def add(xs, ys, out):
    store(out, 0, simd.plus(load(xs, 0, LANES), load(ys, 0, LANES)))


@pytest.mark.parametrize("dtype", [np.int8, np.int16])
def test_narrow_sums_saturate(dtype):
    x, y = operands(dtype)
    expected = np.clip(x.astype(int) + y, np.iinfo(dtype).min, np.iinfo(dtype).max)
    assert (expected != x + y).any()
    np.testing.assert_array_equal(results(add, 1, dtype, x, y)[0], expected)


def test_functions_of_floats():
    @kernel
    def functions(xs, ys, out):
        x, y = load(xs, 0, LANES), load(ys, 0, LANES)
        values = (x / y, x * 0.1, simd.sqrt(x), simd.absolute(x), simd.rint(x), splat(7, np.float32, LANES))
        for row in range(6):
            store(out, row, values[row])

    x, y = operands(np.float32)
    with np.errstate(invalid="ignore"):
        expected = [x / y, x * np.float32(0.1), np.sqrt(x), np.abs(x), np.rint(x), np.full(LANES, 7)]
    np.testing.assert_array_equal(results(functions, 6, np.float32, x, y), expected)


def test_lanes_are_rearranged():
    @kernel
    def rearrange(xs, out):
        x = load(xs, 0, LANES)
        even, odd = simd.unzip(x)
        values = (join(even, odd), simd.swap_neighbours(x), simd.transpose(x), x + window(x, 5, 4))
        for row in range(4):
            store(out, row, values[row])

    x = np.arange(LANES) ** 2
    expected = [np.r_[x[::2], x[1::2]], x.reshape(-1, 2)[:, ::-1].ravel(), x.reshape(4, 4).T.ravel()]
    np.testing.assert_array_equal(results(rearrange, 4, int, x), [*expected, x + np.tile(x[5:9], 4)])


def test_conversions_keep_values_and_views_keep_bits():
    @kernel
    def conversions(floats, signed, unsigned, out):
        x, i, u = load(floats, 0, LANES), load(signed, 0, LANES), load(unsigned, 0, LANES)
        values = (
            convert(x, np.float64),
            convert(convert(x, np.int32), np.float64),
            convert(convert(i, np.int64), np.float64),
            convert(convert(u, np.int64), np.float64),
            convert(convert(i, np.uint8), np.float64),
            convert(x > 0, np.float64),
            convert(reinterpret(x, np.int32), np.float64),
        )
        for row in range(7):
            store(out, row, values[row])

    x, i, u = np.linspace(-9.7, 8.6, LANES, dtype=np.float32), operands(np.int16)[0], operands(np.uint8)[0]
    expected = [x, np.trunc(x), i, u, i.astype(np.uint8), x > 0, x.view(np.int32)]
    np.testing.assert_array_equal(results(conversions, 7, float, x, i, u), expected)


def test_loads_and_stores_touch_only_their_lanes():
    @kernel
    def move(array):
        store(array, (0, 1, 1), load(array, (1, 2), 4))
        return simd.any_lane(load(array, 1, 4) == 21), simd.any_lane(load(array, 1, 4) == 22)

    array = np.arange(36).reshape(2, 3, 6)
    expected = array.copy()
    expected[0, 1, 1:5] = array[1, 2, :4]
    assert move(array) == (True, False)
    np.testing.assert_array_equal(array, expected)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda floats, integers: store(floats, 0, load(integers, 0, 4)),
        lambda floats, integers: store(floats, 0, load(floats, 0, 4) + load(integers, 0, 4)),
        lambda floats, integers: store(floats, 0, load(floats, 0, 4) + load(floats, 0, 3)),
        lambda floats, integers: store(floats, 0, load(floats, 0, len(floats))),
    ],
    ids=["stored as another type", "mixed types", "lengths that do not divide", "lanes not constant"],
)
def test_a_mistake_does_not_compile(mistake):
    with pytest.raises(TypingError):
        kernel(mistake)(np.zeros(4), np.zeros(4, int))
