"""Vectors of 64 bytes, whatever the element, with one sample in each lane.

Every lane has its own two sequences, so a cell's scores lie in as many different rows of memory. Gathering them one
at a time would cost more than the recurrence itself; `gather_tile` fetches 16 bytes from each row and turns them.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from seqodds.kernels.simd import Vector, shuffle

REGISTER_BYTES = 64
_PIECE_BYTES = 16  # shuffles within this are single instructions on every processor


def _lanes(array: Any) -> int:
    return 8 * REGISTER_BYTES // array.dtype.bitwidth


@intrinsic
def lane_count(typer: Any, array: Any) -> Any:
    """How many of the array's elements fill a register, as a constant."""
    return types.intp(array), lambda context, builder, sig, args: context.get_constant(types.intp, _lanes(array))


@intrinsic
def register(typer: Any, array: Any, start: Any) -> Any:
    """A register's worth of a flat array's elements."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        first = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        return builder.load(builder.bitcast(first, context.get_value_type(sig.return_type).as_pointer()), align=1)

    return Vector(array.dtype, _lanes(array))(array, types.intp), emit


@intrinsic
def gather_tile(typer: Any, source: Any, offsets: Any, shift: Any, out: Any, start: Any, stride: Any) -> Any:
    """`out[start + t * stride + lane] = source[offsets[lane] + shift + t]`, for each lane and 16 bytes' worth of t."""
    lanes = _lanes(source)
    tile = lanes * _PIECE_BYTES // REGISTER_BYTES
    low = [piece + t // 2 + lanes * (t % 2) for piece in range(0, lanes, tile) for t in range(tile)]
    high = [index + tile // 2 for index in low]

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        def data(position: int) -> Any:
            return context.make_array(sig.args[position])(context, builder, args[position]).data

        def as_vector(pointer: Any, count: int) -> Any:
            return builder.bitcast(pointer, ir.VectorType(context.get_value_type(source.dtype), count).as_pointer())

        shift, start, stride = (context.cast(builder, args[k], sig.args[k], types.intp) for k in (2, 4, 5))
        base, places, destination = builder.gep(data(0), [shift]), data(1), builder.gep(data(3), [start])
        rows = []
        for first in range(tile):
            pieces = [
                builder.load(
                    as_vector(builder.gep(base, [builder.load(cgutils.gep(builder, places, lane))]), tile), align=1
                )
                for lane in range(first, lanes, tile)
            ]
            while len(pieces) > 1:
                order = list(range(2 * pieces[0].type.count))
                pieces = [shuffle(builder, a, b, order) for a, b in zip(pieces[::2], pieces[1::2], strict=True)]
            rows += pieces
        for _ in range(tile.bit_length() - 1):
            halves = zip(rows[: tile // 2], rows[tile // 2 :], strict=True)
            rows = [shuffle(builder, a, b, order) for a, b in halves for order in (low, high)]
        for row in rows:
            builder.store(row, as_vector(destination, lanes), align=1)
            destination = builder.gep(destination, [stride])
        return context.get_dummy_value()

    return types.none(source, offsets, shift, out, start, stride), emit
