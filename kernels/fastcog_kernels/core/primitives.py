"""Operations that Numba lacks, each lowered straight to a few LLVM instructions.

They give the same bits on every processor. A `Vector` is eight float64 values or sixteen float32:
one register with AVX-512, and split by LLVM on anything narrower.
It exists in compiled code alone.
"""

import operator
from collections.abc import Callable
from math import isfinite
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 8
INDEX_BITS = 14
INDEX_MASK = (1 << INDEX_BITS) - 1

Vector = Any
LOWERED: set[Callable] = set()

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_DOUBLES, _INTEGERS = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(_INT64, WIDTH)


class _VectorType(types.Type):
    pass


_vector, _singles = _VectorType("fastcog_vector"), _VectorType("fastcog_singles")
_VECTORS = {_vector: _DOUBLES, _singles: ir.VectorType(ir.FloatType(), 2 * WIDTH)}


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTORS[numba_type])


def _vector_of(kind: Any) -> Any:
    return _singles if kind == types.float32 else _vector


def primitive(typer: Callable, lower: Callable) -> Callable[[Callable], Callable[..., Any]]:
    """Give the decorated function its compiled form. Its body is its form in plain Python."""

    def register(function: Callable) -> Callable[..., Any]:
        type_callable(function)(lambda context: typer)
        lower_builtin(function, types.VarArg(types.Any))(lower)
        LOWERED.add(function)
        return function

    return register


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, len(order))(order))


def _broadcast(builder: Any, scalar: Any, count: int = WIDTH) -> Any:
    empty = ir.VectorType(scalar.type, count)(ir.Undefined)
    return _shuffle(builder, builder.insert_element(empty, scalar, _INT32(0)), [0] * count)


def _elementwise(build: Callable) -> Callable:
    """A lowering for floats, vectors or a mix, in which the floats are broadcast."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = signature.return_type

        def operand(value: Any, kind: Any) -> Any:
            if kind in _VECTORS:
                return value
            single = result in (_singles, types.float32)
            value = context.cast(builder, value, kind, types.float32 if single else types.float64)
            return (
                _broadcast(builder, value, _VECTORS[result].count) if result in _VECTORS else value
            )

        return build(builder, *map(operand, args, signature.args))

    return lower


def _widest(*kinds: Any) -> Any:
    scalar = types.float32 if set(kinds) == {types.float32} else types.float64
    return next((kind for kind in kinds if kind in _VECTORS), scalar)


def _llvm(name: str) -> Callable:
    def build(builder: Any, *args: Any) -> Any:
        kind = args[0].type
        size = f"v{kind.count}" if kind in _VECTORS.values() else ""
        full = f"llvm.{name}.{size}{getattr(kind, 'element', kind).intrinsic_name}"
        function = builder.module.globals.get(full) or ir.Function(
            builder.module, ir.FunctionType(kind, [kind] * len(args)), full
        )
        return builder.call(function, args)

    return build


def _lesser(builder: Any, a: Any, b: Any) -> Any:
    if a.type in (_INTEGERS, _INT64):
        return builder.select(builder.icmp_unsigned("<", a, b), a, b)
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _least(builder: Any, vector: Any) -> Any:
    for stride in (4, 2, 1):
        partner = _shuffle(builder, vector, [lane ^ stride for lane in range(WIDTH)])
        vector = _lesser(builder, vector, partner)
    return builder.extract_element(vector, _INT32(0))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    vector = _VECTORS[_vector_of(signature.args[0].dtype)]
    return builder.bitcast(builder.gep(array.data, [args[1]]), vector.as_pointer())


for _operator, _build in (
    (operator.add, ir.IRBuilder.fadd),
    (operator.sub, ir.IRBuilder.fsub),
    (operator.mul, ir.IRBuilder.fmul),
    (operator.truediv, ir.IRBuilder.fdiv),
):
    type_callable(_operator)(lambda context: lambda a, b: _vector if _vector in (a, b) else None)
    for _kinds in ((_vector, _vector), (_vector, types.Float), (types.Float, _vector)):
        lower_builtin(_operator, *_kinds)(_elementwise(_build))


@primitive(lambda a, b, c: _widest(a, b, c), _elementwise(_llvm("fma")))
def fma(a: float, b: float, c: float) -> float:
    """`a * b + c`, rounded once."""
    rough = a * b + c
    if not isfinite(rough):
        return rough
    (a, per_a), (b, per_b), (c, per_c) = map(float.as_integer_ratio, map(float, (a, b, c)))
    return (a * b * per_c + c * per_a * per_b) / (per_a * per_b * per_c)  # exact until divided


@primitive(lambda x: _widest(x), _elementwise(_llvm("rint")))
def rint(x: float) -> float:
    """The nearest whole number, and the even one of two."""
    return round(x, 0)


@primitive(lambda a, b: _widest(a, b), _elementwise(_lesser))
def lesser(a: float, b: float) -> float:
    """`min` in one instruction: it gives `b` if either is NaN."""
    return a if a < b else b


@primitive(
    lambda a, b: _widest(a, b),
    _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b)),
)
def greater(a: float, b: float) -> float:
    """`max` in one instruction: it gives `b` if either is NaN."""
    return a if a > b else b


@primitive(lambda x: _vector_of(x), _elementwise(lambda builder, x: x))
def splat(x: float) -> Vector:
    """A float in every place."""


@primitive(lambda v: types.float64, lambda context, builder, _, args: _least(builder, args[0]))
def least(vector: Vector) -> Any:
    """The smallest of the eight."""


@primitive(
    lambda array, start: _vector_of(array.dtype),
    lambda context, builder, *call: builder.load(_address(context, builder, *call), align=4),
)
def _load(array: Any, start: int) -> Vector: ...


def _lower_store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.store(args[2], _address(context, builder, signature, args), align=4)
    return context.get_dummy_value()


@primitive(lambda array, start, vector: types.none, _lower_store)
def _store(array: Any, start: int, vector: Vector) -> None: ...


def load(array: Any, start: int) -> Vector:
    """A vector from `start`, of a contiguous array. Integers keep their bits."""
    array[start + 64 // array.itemsize - 1]  # costs nothing, and lets bounds checks see it
    return _load(array, start)


def store(array: Any, start: int, vector: Vector) -> None:
    """The reverse of `load`."""
    array[start + 64 // array.itemsize - 1]
    _store(array, start, vector)


def _lower_keyed(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    best, distance, index = args
    kind, mask = _INT64, _INT64(~INDEX_MASK)
    if distance.type == _DOUBLES:
        kind, mask = _INTEGERS, _broadcast(builder, mask)
        if index.type == _DOUBLES:
            index = builder.bitcast(index, _INTEGERS)
        else:
            index = builder.add(_broadcast(builder, index), _INTEGERS(list(range(WIDTH))))
    key = builder.or_(builder.and_(builder.bitcast(distance, kind), mask), index)
    if signature.args[0] != types.none:
        key = _lesser(builder, builder.bitcast(best, kind), key)
    return builder.bitcast(key, distance.type)


@primitive(lambda best, distance, index: distance, _lower_keyed)
def nearer(best: Any, distance: Any, index: Any) -> Any:
    """The smaller of the key `best` (or None) and the key of this distance.

    A key is a distance with its last 14 bits replaced by an index. Keys compare as integers, so
    one minimum finds the nearest prototype and the lowest index of a tie, without a branch. The
    lanes of a vector take the indices from `index` upwards, or from a vector of integers.
    """


def _lower_index(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    if args[0].type == _DOUBLES:
        key = _least(builder, builder.bitcast(args[0], _INTEGERS))
    else:
        key = builder.bitcast(args[0], _INT64)
    return builder.and_(key, _INT64(INDEX_MASK))


@primitive(lambda key: types.int64, _lower_index)
def index_of(key: Any) -> Any:
    """The index in a key, or in the smallest of a vector of keys."""


def _type_tuple(array: Any, length: Any) -> Any:
    literal = isinstance(length, types.IntegerLiteral)
    fits = literal and array.dtype == types.float64
    return types.UniTuple(types.float64, length.literal_value) if fits else None


def _pointers(context: Any, builder: Any, kind: Any, value: Any) -> Callable:
    """From an index to its item's address. Numba's indexing would unpack the array each time."""
    array = context.make_array(kind)(context, builder, value)
    data, size = array.data, builder.extract_value(array.shape, 0)
    stride = builder.extract_value(array.strides, 0)

    def pointer(index: Any) -> Any:
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, index, size)
        if kind.layout != "A":
            return builder.gep(data, [index], inbounds=True)
        return cgutils.pointer_add(builder, data, builder.mul(stride, index))

    return pointer


def _lower_tuple(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    at = _pointers(context, builder, signature.args[0], args[0])
    items = [builder.load(at(_INT64(i))) for i in range(len(signature.return_type))]
    return context.make_tuple(builder, signature.return_type, items)


@primitive(_type_tuple, _lower_tuple)
def as_tuple(array: Any, length: int) -> tuple[float, ...]:
    """A float64 array as a tuple, which lives in registers. `length` must be a constant."""
    return tuple(array[:length].tolist())


def _lower_put(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array, values = signature.args
    at = _pointers(context, builder, array, args[0])
    if isinstance(values, types.Array):
        source = _pointers(context, builder, values, args[1])
        size = context.make_array(values)(context, builder, args[1]).nitems
        with cgutils.for_range(builder, size) as loop:
            builder.store(builder.load(source(loop.index)), at(loop.index))
    else:
        for index, kind in enumerate(values):
            item = context.cast(builder, builder.extract_value(args[1], index), kind, array.dtype)
            builder.store(item, at(_INT64(index)))
    return context.get_dummy_value()


@primitive(lambda array, values: types.none, _lower_put)
def put(array: Any, values: Any) -> None:
    """Write a tuple or an array into an array. LLVM would not unroll a loop over a long tuple."""
    for d in range(len(values)):
        array[d] = values[d]


def _lower_seldom(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    bit = ir.IntType(1)
    expect = builder.module.declare_intrinsic("llvm.expect", [bit], ir.FunctionType(bit, [bit] * 2))
    return builder.call(expect, [args[0], bit(0)])


@primitive(lambda condition: types.boolean, _lower_seldom)
def seldom(condition: bool) -> bool:
    """`condition`, as a branch that the processor can run ahead of, and not a choice of values."""
    return condition


def _lower_wide(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    # llvmlite's own `add` takes keyword attributes only.
    set.add(builder.function.attributes, '"prefer-vector-width"="512"')
    return context.get_dummy_value()


@primitive(lambda: types.none, _lower_wide)
def prefer_wide_vectors() -> None:
    """Let LLVM vectorise the calling function's loops with AVX-512, which it avoids by default."""


def _lower_rolled(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.function.attributes.add("optsize")
    return context.get_dummy_value()


@primitive(lambda: types.none, _lower_rolled)
def keep_loops_rolled() -> None:
    """For a function whose inner loops take a few turns, so that unrolling only adds branches."""
