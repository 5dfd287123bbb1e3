"""NumPy's functions on small arrays. Each rule has the name and the arguments of its original."""

import operator as op
from collections.abc import Callable
from functools import partial, reduce
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from . import algebra
from .indexing import getitem
from .numbers import add, cast, div, either, is_number, kind_of, known, mul, operate, sub, truth
from .tape import Unsupported
from .ufuncs import all_of, any_of, apply, each
from .values import Array, List, array, elements, objects


def _array(value: Any, dtype: Any = None) -> Any:
    items, found = elements(value)
    return array(items, dtype or found)


def _asarray(value: Any, dtype: Any = None) -> Any:
    same = isinstance(value, Array | np.ndarray) and np.dtype(dtype or value.dtype) == value.dtype
    return value if same else _array(value, dtype)


def _full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    items, found = elements(fill_value)
    return array(np.broadcast_to(items, _plain(shape)), dtype or found)


def _full_like(value: Any, fill_value: Any, dtype: Any = None) -> Any:
    items, found = elements(value)
    return _full(items.shape, fill_value, dtype or found)


def _filled(fill: int) -> Callable:
    return lambda shape, dtype=float: _full(shape, fill, dtype)


def _filled_like(fill: int) -> Callable:
    return lambda value, dtype=None: _full_like(value, fill, dtype)


def _viewing(function: Callable) -> Callable:
    def view(value: Any, *args: Any, **keywords: Any) -> Any:
        given, args = _asarray(value), tuple(map(_plain, args))
        if isinstance(given, np.ndarray):
            return function(given, *args, **keywords)
        found = function(given.cells, *args, **keywords)
        return List(map(given.part, found)) if isinstance(found, list) else given.part(found)

    return view


def _arranging(function: Callable) -> Callable:
    """For a function that only copies the elements of its first argument about."""

    def arranged(value: Any, *args: Any, **keywords: Any) -> Any:
        items, dtype = elements(value)
        return array(function(items, *map(_plain, args), **keywords), dtype)

    return arranged


def _joining(function: Callable) -> Callable:
    def joined(values: Any, *args: Any, **keywords: Any) -> Any:
        parts, dtypes = zip(*map(elements, values), strict=True)
        dtype = keywords.pop("dtype", None) or np.result_type(*dtypes)
        return array(function(parts, *args, **keywords), dtype)

    return joined


def _reducing(total: Callable[[list], Any]) -> Callable:
    def reduced(value: Any, axis: int | None = None) -> Any:
        items = elements(_asarray(value))[0]
        rows = items.ravel() if axis is None else np.moveaxis(items, axis, -1)
        totals = [total(list(row)) for row in rows.reshape(-1, rows.shape[-1])]
        return array(objects(totals, rows.shape[:-1]), kind_of(totals[0]))

    return reduced


def _widened(items: list) -> list:
    """NumPy adds Booleans and small integers as int64."""
    return [x if np.dtype(kind_of(x)).kind == "f" else cast(x, np.int64) for x in items]


def _sum(items: list) -> Any:
    return reduce(add, _widened(items))


def _place(better: Callable) -> Callable:
    def place(items: list) -> Any:
        """The first NaN wins, or else the first of the best."""
        best, found = items[0], 0
        for index, x in enumerate(items[1:], 1):
            wins = any_of([operate(better, x, best), operate(op.ne, x, x)])
            wins = all_of([wins, operate(op.eq, best, best)])
            best, found = either(wins, x, best), either(wins, index, found)
        return found

    return place


def _vector(value: Any) -> list:
    items = elements(_asarray(value))[0]
    if items.ndim != 1:
        raise Unsupported("a matrix, where only a vector will do")
    return list(items)


def _clip(
    value: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None
) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    value = _array(value) if low is None else apply(np.maximum, value, low)
    return value if high is None else apply(np.minimum, value, high)


def _where(condition: Any, a: Any, b: Any) -> Any:
    samples = (kind_of(x)(1) if is_number(x) else elements(x)[1] for x in (a, b))
    kind = np.result_type(*samples).type
    return each(
        lambda c, x, y: either(truth(c), cast(x, kind), cast(y, kind)), kind, condition, a, b
    )


def _round(value: Any, decimals: int = 0) -> Any:
    if elements(value)[1].kind != "f" or not 0 <= decimals <= 22:
        raise Unsupported("this use of np.round")
    unit = 10.0**decimals
    return apply(np.divide, apply(np.rint, apply(np.multiply, value, unit)), unit)


def _interp(x: Any, xp: Any, fp: Any) -> Any:
    knots, levels = (_vector(_array(row, float)) for row in (xp, fp))

    def one(at: Any) -> Any:
        at = cast(at, np.float64)
        found = either(operate(op.eq, at, at), levels[0], at)
        for (x0, y0), (x1, y1) in pairwise(zip(knots, levels, strict=True)):
            line = add(mul(div(sub(y1, y0), sub(x1, x0)), sub(at, x0)), y0)
            found = either(operate(op.ge, at, x0), line, found)
        return either(operate(op.ge, at, knots[-1]), levels[-1], found)

    return each(one, float, x)


def _polyval(p: Any, x: Any) -> Any:
    def horner(total: Any, coefficient: Any) -> Any:
        return apply(np.add, apply(np.multiply, total, x), coefficient)

    return reduce(horner, _vector(p), _full_like(x, 0))


def _plain(value: Any) -> Any:
    """A shape, an axis or the like, as NumPy takes it."""
    if isinstance(value, tuple | List | Array):
        return tuple(map(_plain, value))
    return value if known(value) else op.index(value)


def folded(function: Callable, *args: Any, **keywords: Any) -> Any:
    """Any other function of NumPy's, such as `eye` or `linspace`, on constants alone."""
    name = f"np.{function.__name__}"

    def constant(value: Any) -> Any:
        if isinstance(value, tuple | List):
            return (tuple if isinstance(value, tuple) else list)(map(constant, value))
        if isinstance(value, Array):
            items = np.array(constant(tuple(elements(value)[0].flat)), value.dtype)
            return np.broadcast_to(items.reshape(value.shape), value.shape)  # which is read-only
        if not (is_number(value) and known(value) or isinstance(value, np.ndarray | type | None)):
            raise Unsupported(name)
        return value

    result = function(*map(constant, args), **{k: constant(x) for k, x in keywords.items()})
    if type(result) is np.ndarray and result.flags.writeable:
        return _array(result)
    if not is_number(result):
        raise Unsupported(name)
    return result


def _named(names: str, rule: Callable) -> dict[Any, Callable]:
    return {getattr(np, name): rule(getattr(np, name)) for name in names.split()}


RULES: dict[Any, Callable] = {
    **{np.array: _array, np.copy: _array, np.asarray: _asarray, np.asanyarray: _asarray},
    **{np.full: _full, np.zeros: _filled(0), np.empty: _filled(0), np.ones: _filled(1)},
    **{np.full_like: _full_like, np.ones_like: _filled_like(1)},
    **{np.zeros_like: _filled_like(0), np.empty_like: _filled_like(0)},
    **{x: partial(_asarray, dtype=x) for x in (np.float64, np.float32, np.int64, np.bool_)},
    **_named("reshape transpose ravel squeeze flip split", _viewing),
    **_named("roll tile repeat diag delete", _arranging),
    **_named("concatenate stack hstack vstack column_stack", _joining),
    np.append: lambda a, b, axis=None: _joining(np.concatenate)((a, b), axis),
    np.sum: _reducing(_sum),
    np.prod: _reducing(lambda items: reduce(mul, _widened(items))),
    np.mean: _reducing(lambda items: apply(np.divide, _sum(items), len(items))),
    **dict.fromkeys((np.max, np.amax), _reducing(partial(reduce, partial(apply, np.maximum)))),
    **dict.fromkeys((np.min, np.amin), _reducing(partial(reduce, partial(apply, np.minimum)))),
    **{np.any: _reducing(any_of), np.all: _reducing(all_of)},
    **{np.argmax: _reducing(_place(op.gt)), np.argmin: _reducing(_place(op.lt))},
    np.cumsum: lambda x: _array(tuple(accumulate(_widened(_vector(x)), add))),
    np.diff: lambda x: _array(tuple(apply(np.subtract, b, a) for a, b in pairwise(_vector(x)))),
    np.trace: lambda x: _sum(list(np.diagonal(elements(x)[0]))),
    **{np.clip: _clip, np.where: _where, np.round: _round},
    **{np.interp: _interp, np.polyval: _polyval},
    **{np.dot: algebra.dot, np.matmul: algebra.dot, np.outer: algebra.outer},
    **{np.cross: algebra.cross, np.linalg.norm: algebra.norm, np.linalg.det: algebra.det},
    **{np.linalg.solve: algebra.solve, np.linalg.inv: algebra.inv},
}
_AS_FUNCTIONS = "sum prod mean max min any all argmax argmin cumsum trace clip round dot"
_AS_FUNCTIONS += " copy ravel squeeze transpose"
METHODS: dict[str, Callable] = {
    **{name: RULES[getattr(np, name)] for name in _AS_FUNCTIONS.split()},
    "astype": _array,
    "reshape": _viewing(np.ndarray.reshape),
    "flatten": _arranging(np.ravel),
    "item": lambda x, *key: _python(getitem(x, key) if key else elements(x)[0].item()),
    "tolist": lambda x: _python(x),
}


def _python(value: Any) -> Any:
    if is_number(value):
        return cast(value, type(np.dtype(kind_of(value)).type(0).item()))
    return List(map(_python, value))
