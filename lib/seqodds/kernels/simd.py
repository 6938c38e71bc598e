"""Explicit vectors for kernels, as LLVM vector types. LLVM splits them to suit any processor.

Inside a kernel a vector takes the usual arithmetic, bitwise and comparison operators. A scalar operand takes the
vector's type, so `v * 0.5` stays float32, and a shorter vector is repeated to the longer one's length.
Counts of lanes must be constants. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.core.imputils import lower_builtin
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import intrinsic, register_model

Vec = Any  # for annotating kernels: vectors exist only in compiled code


class Vector(types.Type):
    def __init__(self, element: Any, lanes: int) -> None:
        self.element, self.lanes = element, lanes
        super().__init__(f"Vector({element}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.element).get_value_type(), kind.lanes))


def shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order))


def call_llvm(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    """Call `llvm.<name>`, overloaded on the type of its last argument."""
    vector = arguments[-1].type
    prototype = ir.FunctionType(result, [argument.type for argument in arguments])
    full_name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, prototype, full_name), arguments)


def _widen(context: Any, builder: Any, value: Any, given: Any, wanted: Vector) -> Any:
    """A scalar or a shorter vector, as a vector of the wanted type."""
    if isinstance(given, Vector):
        order = [lane % given.lanes for lane in range(wanted.lanes)]
        return value if given.lanes == wanted.lanes else shuffle(builder, value, value, order)
    scalar = context.cast(builder, value, given, wanted.element)
    single = builder.insert_element(ir.VectorType(scalar.type, 1)(ir.Undefined), scalar, ir.IntType(32)(0))
    return shuffle(builder, single, single, [0] * wanted.lanes)


def _common(*kinds: Any) -> Vector | None:
    vectors = [kind for kind in kinds if isinstance(kind, Vector)]
    if not vectors or not all(isinstance(kind, (Vector, types.Number, types.Boolean)) for kind in kinds):
        return None
    widest = max(vectors, key=lambda kind: kind.lanes)
    fits = all(kind.element == widest.element and widest.lanes % kind.lanes == 0 for kind in vectors)
    return widest if fits else None


def _operands(context: Any, builder: Any, kinds: Any, values: Any) -> tuple[Vector, list[Any]]:
    kind = _common(*kinds)
    assert kind is not None
    return kind, [_widen(context, builder, value, given, kind) for value, given in zip(values, kinds, strict=True)]


def _is_float(kind: Vector) -> bool:
    return isinstance(kind.element, types.Float)


def _is_signed(kind: Vector) -> bool:
    return getattr(kind.element, "signed", False)


def _compare(builder: Any, kind: Vector, symbol: str, left: Any, right: Any) -> Any:
    if _is_float(kind):
        return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(symbol, left, right)
    return (builder.icmp_signed if _is_signed(kind) else builder.icmp_unsigned)(symbol, left, right)


def _register(operation: Any, emit: Callable[..., Any], gives_mask: bool = False) -> None:
    class Template(AbstractTemplate):
        def generic(self, args: Any, kws: Any) -> Any:
            kind = _common(*args)
            return kind and signature(Vector(types.boolean, kind.lanes) if gives_mask else kind, *args)

    def lower(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        kind, values = _operands(context, builder, sig.args, args)
        return emit(builder, kind, *values)

    infer_global(operation)(Template)
    scalars = (types.Number, types.Boolean)
    for pair in [(Vector, Vector), *((Vector, s) for s in scalars), *((s, Vector) for s in scalars)]:
        lower_builtin(operation, *pair)(lower)


def _arithmetic(for_floats: str, for_signed: str, for_unsigned: str) -> Callable[..., Any]:
    def emit(builder: Any, kind: Vector, left: Any, right: Any) -> Any:
        if _is_float(kind):
            return getattr(builder, for_floats)(left, right, flags=["contract"])
        return getattr(builder, for_signed if _is_signed(kind) else for_unsigned)(left, right)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, kind, left, right: _compare(builder, kind, symbol, left, right)


for _name, _instructions in {
    "add": ("fadd", "add", "add"),
    "sub": ("fsub", "sub", "sub"),
    "mul": ("fmul", "mul", "mul"),
    "truediv": ("fdiv", "", ""),
    "and": ("", "and_", "and_"),
    "or": ("", "or_", "or_"),
    "xor": ("", "xor", "xor"),
    "lshift": ("", "shl", "shl"),
    "rshift": ("", "ashr", "lshr"),
}.items():
    _register(getattr(operator, f"__{_name}__"), _arithmetic(*_instructions))
    _register(getattr(operator, f"__i{_name}__"), _arithmetic(*_instructions))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _register(getattr(operator, _name), _comparison(_symbol), gives_mask=True)


def _constant(count: Any) -> int | None:
    return count.literal_value if isinstance(count, types.IntegerLiteral) else None


def _address(context: Any, builder: Any, array_type: Any, array: Any, index_type: Any, index: Any) -> Any:
    """Where `array[index]` starts. Indices left out are zero."""
    several = isinstance(index_type, types.BaseTuple)
    given = zip(cgutils.unpack_tuple(builder, index), index_type, strict=True) if several else [(index, index_type)]
    indices = [context.cast(builder, value, kind, types.intp) for value, kind in given]
    indices += [context.get_constant(types.intp, 0)] * (array_type.ndim - len(indices))
    view = context.make_array(array_type)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, array_type, view, indices)


@intrinsic(prefer_literal=True)
def load(typer: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`lanes` elements that lie together in memory, from `index`: an integer, or a tuple of leading indices."""
    count = _constant(lanes)
    if count is None or array.layout == "F":
        return None

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        start = _address(context, builder, array, args[0], index, args[1])
        return builder.load(builder.bitcast(start, context.get_value_type(sig.return_type).as_pointer()), align=1)

    return Vector(array.dtype, count)(array, index, lanes), emit


@intrinsic
def store(typer: Any, array: Any, index: Any, vector: Any) -> Any:
    if array.layout != "C" or array.dtype != vector.element:
        return None

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        start = _address(context, builder, array, args[0], index, args[1])
        builder.store(args[2], builder.bitcast(start, args[2].type.as_pointer()), align=1)
        return context.get_dummy_value()

    return types.none(array, index, vector), emit


@intrinsic(prefer_literal=True)
def splat(typer: Any, value: Any, dtype: Any, lanes: Any) -> Any:
    """`splat(0, np.float32, 16)`: one scalar in every lane."""
    count = _constant(lanes)
    if count is None:
        return None

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return _widen(context, builder, args[0], value, sig.return_type)

    return Vector(dtype.instance_type, count)(value, dtype, lanes), emit


@intrinsic(prefer_literal=True)
def window(typer: Any, vector: Any, start: Any, lanes: Any) -> Any:
    """`vector[start : start + lanes]`, both constants."""
    first, count = _constant(start), _constant(lanes)
    if first is None or count is None:
        return None

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return shuffle(builder, args[0], args[0], list(range(first, first + count)))

    return Vector(vector.element, count)(vector, start, lanes), emit


@intrinsic
def join(typer: Any, first: Any, second: Any) -> Any:
    """Two vectors of one type, end to end."""
    if first != second:
        return None

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return shuffle(builder, args[0], args[1], list(range(2 * first.lanes)))

    return Vector(first.element, 2 * first.lanes)(first, second), emit


@intrinsic
def where(typer: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """At least one of the two choices must be a vector."""
    kind = _common(chosen, otherwise)
    if kind is None:
        return None

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        _, values = _operands(context, builder, sig.args[1:], args[1:])
        return builder.select(_widen(context, builder, args[0], mask, Vector(types.boolean, kind.lanes)), *values)

    return kind(mask, chosen, otherwise), emit


def _of_two(emit_values: Callable[..., Any]) -> Any:
    @intrinsic
    def operation(typer: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
            kind, values = _operands(context, builder, sig.args, args)
            return emit_values(builder, kind, *values)

        kind = _common(left, right)
        return kind and (kind(left, right), emit)

    return operation


# Where either operand is NaN these give the second, as the processor's own instructions do.
maximum = _of_two(lambda builder, kind, x, y: builder.select(_compare(builder, kind, ">", x, y), x, y))
minimum = _of_two(lambda builder, kind, x, y: builder.select(_compare(builder, kind, "<", x, y), x, y))


def _of_floats(name: str) -> Any:
    @intrinsic
    def operation(typer: Any, vector: Any) -> Any:
        return vector(vector), lambda context, builder, sig, args: call_llvm(builder, name, args[0].type, list(args))

    return operation


sqrt, absolute, rint = _of_floats("sqrt"), _of_floats("fabs"), _of_floats("rint")


@intrinsic
def convert(typer: Any, vector: Any, dtype: Any) -> Any:
    """Like `astype`: floats are truncated toward zero, and a mask becomes 0 and 1."""
    result = Vector(dtype.instance_type, vector.lanes)

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        grows = result.element.bitwidth > getattr(vector.element, "bitwidth", 1)
        if _is_float(vector) and _is_float(result):
            name = "fpext" if grows else "fptrunc"
        elif _is_float(vector):
            name = "fptosi" if _is_signed(result) else "fptoui"
        elif _is_float(result):
            name = "sitofp" if _is_signed(vector) else "uitofp"
        else:
            name = ("sext" if _is_signed(vector) else "zext") if grows else "trunc"
        return getattr(builder, name)(args[0], context.get_value_type(result))

    return result(vector, dtype), emit


@intrinsic
def reinterpret(typer: Any, vector: Any, dtype: Any) -> Any:
    """Like `view`: the same bits as another type."""
    result = Vector(dtype.instance_type, vector.lanes * vector.element.bitwidth // dtype.instance_type.bitwidth)

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(result))

    return result(vector, dtype), emit


@intrinsic
def any_lane(typer: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return call_llvm(builder, "vector.reduce.or", ir.IntType(1), list(args))

    return types.boolean(mask), emit


@intrinsic
def swap_neighbours(typer: Any, vector: Any) -> Any:
    """Exchange lanes 0 and 1, 2 and 3, and so on."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return shuffle(builder, args[0], args[0], [lane ^ 1 for lane in range(vector.lanes)])

    return vector(vector), emit


@intrinsic
def unzip(typer: Any, vector: Any) -> Any:
    """`vector[0::2], vector[1::2]`."""
    result = types.UniTuple(Vector(vector.element, vector.lanes // 2), 2)

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        halves = [shuffle(builder, args[0], args[0], list(range(first, vector.lanes, 2))) for first in (0, 1)]
        return context.make_tuple(builder, result, halves)

    return result(vector), emit


@intrinsic
def transpose(typer: Any, vector: Any) -> Any:
    """Of a vector that holds a square matrix, whose side is a power of two."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        # Interleaving the halves, once per bit of the side, is what processors have instructions for.
        value, half = args[0], vector.lanes // 2
        for _ in range(half.bit_length() // 2):
            value = shuffle(builder, value, value, [lane // 2 + lane % 2 * half for lane in range(vector.lanes)])
        return value

    return vector(vector), emit


def _add_saturating_if_narrow(builder: Any, kind: Vector, left: Any, right: Any) -> Any:
    narrow = kind.element.bitwidth <= 16
    return call_llvm(builder, "sadd.sat", left.type, [left, right]) if narrow else builder.add(left, right)


# A signed sum that saturates in 8 and 16 bits, where that is free. Wider types must be known not to overflow.
plus = _of_two(_add_saturating_if_narrow)
