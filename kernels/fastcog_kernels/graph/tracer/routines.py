"""NumPy's functions on small arrays. Each rule has the name and the arguments of its original."""

import operator as op
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from . import algebra
from .elementwise import apply, each, is_large
from .indexing import TABLE, getitem, setitem
from .mathematics import round_to
from .merging import VARYING_DTYPE, aliased
from .numbers import both, cast, either, emit, is_number, kind_of, kinds_of, known, select
from .recorder import Unsupported, recorder
from .totals import TOTALS
from .values import ARRAYS, Array, Cells, List, array, bare, computed, copied, elements, owned

_PLAIN_RESULTS = int, float, np.number, np.bool_, np.finfo, np.iinfo, np.dtype


def constant(value: Any) -> Any:
    """A value that must be known, such as a shape or an axis, as NumPy takes it."""
    if isinstance(value, tuple | List):
        return (tuple if isinstance(value, tuple) else list)(map(constant, value))
    if isinstance(value, Array):
        items = np.array(constant(tuple(elements(value)[0].flat)), value.dtype)
        return np.broadcast_to(items.reshape(value.shape), value.shape)  # which is read-only
    if isinstance(value, str) and value in ("A", "K"):
        raise Unsupported("an order that depends on how an array lies in memory")
    if not (is_number(value) or isinstance(value, np.ndarray | np.dtype | type | str | None)):
        raise Unsupported(f"a {type(value).__name__} that may vary")
    return value if known(value) else op.index(value)


def _run(function: Callable, data: Any, args: tuple, keywords: dict[str, Any]) -> Any:
    return function(*data, *constant(args), **{k: constant(x) for k, x in keywords.items()})


def folded(function: Callable, *args: Any, **keywords: Any) -> Any:
    """Any function of NumPy's, such as `eye` or `linspace`, on constants alone."""
    try:
        result = _run(function, (), args, keywords)
    except Unsupported:
        raise Unsupported(f"np.{function.__name__} of numbers that may vary") from None
    is_new = type(result) is np.ndarray and result.flags.writeable
    if is_new or is_large(result) or isinstance(result, _PLAIN_RESULTS):
        return owned(result)
    raise Unsupported(f"np.{function.__name__}")


def _array(value: Any, dtype: Any = None, *, copy: bool = True) -> Any:
    if copy is not True:
        return _as_array(value, dtype)
    items, found = elements(value)
    whole = (any(np.dtype(kind).kind != "f" for kind in kinds_of(x)) for x in items.flat)
    unsure = dtype is None and found.kind == "f" and items.size and all(whole)
    return array(items, dtype or found, VARYING_DTYPE if unsure else "")


def _as_array(value: Any, dtype: Any = None) -> Any:
    if isinstance(value, ARRAYS) and np.dtype(dtype or value.dtype) == value.dtype:
        return value
    made = _array(value, dtype)
    return aliased(made, value) if type(value) is Cells else made


def _full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    items, found = elements(fill_value)
    return array(np.broadcast_to(items, constant(shape)), dtype or found)


def _full_like(value: Any, fill_value: Any, dtype: Any = None) -> Any:
    items, found = elements(value)
    return _full(items.shape, fill_value, dtype or found)


def _viewing(function: Callable) -> Callable:
    """For a function that gives views of its first argument. It is run on the cells."""

    def view(value: Any, *args: Any, **keywords: Any) -> Any:
        given = _as_array(value)
        if isinstance(given, np.ndarray):
            return owned(_run(function, [given], args, keywords))
        found = _run(function, [given.cells], args, keywords)
        return List(map(given.part, found)) if isinstance(found, list) else given.part(found)

    return view


def _reshaping(function: Callable) -> Callable:
    """It gives a view or a copy, by how the array lies in memory. Ours always lie by rows."""

    def reshaped(value: Any, *args: Any, **keywords: Any) -> Any:
        found = _viewing(function)(value, *args, **keywords)
        unsure = isinstance(value, Array) and value.ndim > 1 and recorder().transposed
        return aliased(copied(found), found) if unsure else found

    return reshaped


def _on_objects(function: Callable, count: int = 1) -> Callable:
    """For a function that NumPy can run on arrays of tracers. Its sums go from left to right.

    The first `count` arguments are arrays. If that is 0, the first is a sequence of arrays.
    """

    def rule(*args: Any, **keywords: Any) -> Any:
        def run(arrays: list[np.ndarray]) -> Any:
            return _run(function, arrays if count else [arrays], args[count or 1 :], keywords)

        parts = [elements(x) for x in (args[:count] if count else args[0])]
        samples = [np.ones(items.shape, dtype) for items, dtype in parts]
        if (sample := run(samples)) is samples[0]:  # as from `np.diff(y, 0)`
            return _as_array(args[0])
        dtype = sample.dtype
        keywords.pop("dtype", None)
        return computed(run([elements(array(items, dtype))[0] for items, _ in parts]), dtype)

    return rule


def _diag(v: Any, k: int = 0) -> Any:
    return (_viewing if _as_array(v).ndim == 2 else _on_objects)(np.diag)(v, k)


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    a = apply(np.positive, a) if low is None else apply(np.maximum, a, low)
    return a if high is None else apply(np.minimum, a, high)


def _where(condition: Any, a: Any, b: Any) -> Any:
    samples = (kind_of(x)(1) if is_number(x) else elements(x)[1] for x in (a, b))
    kind = np.result_type(*samples).type

    def one(test: Any, x: Any, y: Any) -> Any:
        return select(cast(test, bool), cast(x, kind), cast(y, kind))

    return each(one, kind, condition, a, b)


def _round(a: Any, decimals: int = 0) -> Any:
    dtype = elements(a)[1]
    return each(lambda x: round_to(cast(x, dtype.type), decimals), dtype, a)


def _is_close(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8) -> Any:
    def one(x: Any, y: Any) -> Any:
        return either(x == y, both(abs(x - y) <= atol + rtol * abs(y), abs(y) < np.inf))

    return each(one, bool, a, b)


def _row(values: Any) -> Any:
    """A vector of floats. A constant one stays so, since it can be looked up."""
    if not isinstance(values, np.ndarray):
        items = elements(values)[0]
        values = items.astype(float) if known(*items.flat) else array(items, float)
    if values.ndim != 1:
        raise Unsupported("a matrix, where only a vector will do")
    return values.astype(float) if isinstance(values, np.ndarray) else values


def _rank(row: Any, x: Any, side: str) -> Any:
    """How many of a sorted row come before `x`. NaN comes last."""

    def passed(knot: Any) -> Any:
        return either(knot < x if side == "left" else knot <= x, x != x)

    count: Any = 0
    if len(row) <= TABLE:
        for index, knot in enumerate(row):
            count = select(passed(knot), index + 1, count)
        return count
    for bit in reversed(range(len(row).bit_length())):  # a binary search
        further = emit("add", int, count, 2**bit)
        within = further <= len(row)
        knot = getitem(row, emit("sub", int, select(within, further, 1), 1))
        count = select(both(within, passed(knot)), further, count)
    return count


def _search_sorted(a: Any, v: Any, side: str = "left") -> Any:
    return each(partial(_rank, _row(a), side=side), np.int64, v)


def _interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    knots, levels = _row(xp), _row(fp)
    first, last = getitem(levels, 0), getitem(levels, -1)
    finite = isinstance(levels, np.ndarray) and np.isfinite(levels).all()

    def one(at: Any) -> Any:
        at = cast(at, np.float64)
        rank = _rank(knots, at, "right")
        upper = select(rank < 1, 1, select(rank < len(knots), rank, len(knots) - 1))
        x0, x1, y0, y1 = (getitem(row, i) for row in (knots, levels) for i in (upper - 1, upper))
        slope = (y1 - y0) / (x1 - x0)
        found = slope * (at - x0) + y0
        if not finite:  # NumPy then tries the knots themselves, and the line from its other end
            other = select(y0 == y1, y0, slope * (at - x1) + y1)
            found = select(at == x0, y0, select(found == found, found, other))
        found = select(rank == len(knots), last, found)
        found = select(rank == 0, first if left is None else left, found)
        found = select(at > getitem(knots, -1), last if right is None else right, found)
        return select(at == at, found, at)

    return each(one, float, x)


def _polyval(p: Any, x: Any) -> Any:
    def horner(total: Any, coefficient: Any) -> Any:
        return apply(np.add, apply(np.multiply, total, x), coefficient)

    return reduce(horner, copied(p), _full_like(x, 0))


def _python(value: Any) -> Any:
    """`tolist`."""
    if is_number(value := bare(value)):
        return cast(value, type(np.zeros((), kind_of(value)).item()))
    return List(map(_python, value))


def _scalar(kind: type) -> Callable:
    return lambda x: cast(x, kind) if is_number(x) else _as_array(x, kind)


def _named(names: str, rule: Callable, *args: Any) -> dict[Any, Callable]:
    return {getattr(np, name): rule(getattr(np, name), *args) for name in names.split()}


RULES: dict[Any, Callable] = {
    **{np.array: _array, np.copy: copied, np.full: _full, np.full_like: _full_like},
    **dict.fromkeys((np.asarray, np.asanyarray), _as_array),
    **dict.fromkeys((np.zeros, np.empty), lambda shape, dtype=float: _full(shape, 0, dtype)),
    np.ones: lambda shape, dtype=float: _full(shape, 1, dtype),
    **dict.fromkeys((np.zeros_like, np.empty_like), lambda a, dtype=None: _full_like(a, 0, dtype)),
    np.ones_like: lambda a, dtype=None: _full_like(a, 1, dtype),
    **_named("bool_ float32 float64 int8 int16 int32 int64 uint8 uint16 uint32", _scalar),
    **_named("transpose swapaxes moveaxis squeeze expand_dims atleast_1d atleast_2d", _viewing),
    **_named("flip flipud fliplr rot90 diagonal split array_split hsplit vsplit", _viewing),
    **_named("reshape ravel", _reshaping),
    **_named("roll tile repeat delete take tril triu cumsum cumprod diff trace", _on_objects),
    **_named("dot matmul inner outer cross kron convolve append", _on_objects, 2),
    **_named("concatenate stack hstack vstack dstack column_stack", _on_objects, 0),
    **TOTALS,
    **{np.diag: _diag, np.clip: _clip, np.where: _where, np.round: _round, np.around: _round},
    **{np.interp: _interp, np.searchsorted: _search_sorted, np.polyval: _polyval},
    **{np.linalg.solve: algebra.solve, np.linalg.inv: algebra.inv, np.linalg.det: algebra.det},
    np.isclose: _is_close,
    np.allclose: lambda *args, **more: cast(TOTALS[np.all](_is_close(*args, **more)), bool),
    np.average: lambda a: TOTALS[np.mean](a),
    np.size: lambda a: elements(a)[0].size,
    np.shape: lambda a: elements(a)[0].shape,
}
_AS_FUNCTIONS = "sum prod mean var std max min any all argmax argmin argsort cumsum cumprod trace"
_AS_FUNCTIONS += " clip round dot copy ravel squeeze swapaxes transpose diagonal repeat take"
METHODS: dict[str, Callable] = {
    **{name: RULES[getattr(np, name)] for name in _AS_FUNCTIONS.split()},
    "astype": lambda x, dtype: cast(x, np.dtype(dtype).type) if is_number(x) else copied(x, dtype),
    "fill": lambda x, value: setitem(x, ..., value),
    "sort": lambda x, axis=-1: setitem(x, ..., TOTALS[np.sort](x, axis)),
    "reshape": _reshaping(np.ndarray.reshape),
    "flatten": _on_objects(np.ravel),
    "item": lambda x, *key: _python(getitem(x, key) if key else elements(x)[0].item()),
    "tolist": _python,
}
