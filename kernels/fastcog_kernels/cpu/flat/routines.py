"""NumPy's functions on small arrays. Each rule has the name and the arguments of its original."""

import operator as op
from collections.abc import Callable
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np

from . import algebra
from .indexing import getitem, setitem
from .numbers import add, cast, div, either, is_number, kind_of, known, mul, operate, sub, truth
from .tape import Unsupported, tape
from .totals import TOTALS, vector
from .ufuncs import apply, each
from .values import Array, List, array, as_array, copied, elements, related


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
        given, args = as_array(value), _arguments(args, keywords)
        if is_number(given):
            return _arranging(function)(given, *args, **keywords)
        if isinstance(given, np.ndarray):
            return function(given, *args, **keywords)
        found = function(given.cells, *args, **keywords)
        return List(map(given.part, found)) if isinstance(found, list) else given.part(found)

    return view


def _reshaping(function: Callable) -> Callable:
    """It gives a view or a copy, by how the array lies in memory. Ours always lie by rows."""

    def reshaped(value: Any, *args: Any, **keywords: Any) -> Any:
        found = _viewing(function)(value, *args, **keywords)
        unsure = isinstance(value, Array) and value.ndim > 1 and tape().transposed
        return related(copied(found), found) if unsure else found

    return reshaped


def _diag(v: Any, k: int = 0) -> Any:
    return (_viewing if as_array(v).ndim == 2 else _arranging)(np.diag)(v, k)


def _arguments(args: tuple, keywords: dict[str, Any]) -> tuple:
    if any(isinstance(x, str) and x not in ("C", "F") for x in (*args, *keywords.values())):
        raise Unsupported("an order that depends on how an array lies in memory")
    return tuple(map(_plain, args))


def _arranging(function: Callable) -> Callable:
    """For a function that only copies the elements of its first argument about."""

    def arranged(value: Any, *args: Any, **keywords: Any) -> Any:
        items, dtype = elements(value)
        return array(function(items, *_arguments(args, keywords), **keywords), dtype)

    return arranged


def _joining(function: Callable) -> Callable:
    def joined(values: Any, *args: Any, **keywords: Any) -> Any:
        parts, dtypes = zip(*map(elements, values), strict=True)
        dtype = keywords.pop("dtype", None) or np.result_type(*dtypes)
        return array(function(parts, *args, **keywords), dtype)

    return joined


def _clip(
    value: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None
) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    value = copied(value) if low is None else apply(np.maximum, value, low)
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
    knots, levels = (vector(copied(row, float)) for row in (xp, fp))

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

    return reduce(horner, vector(p), _full_like(x, 0))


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
        return copied(result)
    if not is_number(result):
        raise Unsupported(name)
    return result


def _named(names: str, rule: Callable) -> dict[Any, Callable]:
    return {getattr(np, name): rule(getattr(np, name)) for name in names.split()}


RULES: dict[Any, Callable] = {
    **{np.array: copied, np.copy: copied, np.asarray: as_array, np.asanyarray: as_array},
    **{np.full: _full, np.zeros: _filled(0), np.empty: _filled(0), np.ones: _filled(1)},
    **{np.full_like: _full_like, np.ones_like: _filled_like(1)},
    **{np.zeros_like: _filled_like(0), np.empty_like: _filled_like(0)},
    **{x: partial(as_array, dtype=x) for x in (np.float64, np.float32, np.int64, np.bool_)},
    **_named("transpose squeeze flip split atleast_1d", _viewing),
    **_named("reshape ravel", _reshaping),
    **_named("roll tile repeat delete", _arranging),
    np.diag: _diag,
    **_named("concatenate stack hstack vstack column_stack", _joining),
    np.append: lambda a, b, axis=None: _joining(np.concatenate)((a, b), axis),
    **TOTALS,
    **{np.clip: _clip, np.where: _where, np.round: _round},
    **{np.interp: _interp, np.polyval: _polyval},
    **{np.dot: algebra.dot, np.matmul: algebra.dot, np.outer: algebra.outer},
    **{np.cross: algebra.cross, np.linalg.det: algebra.det},
    **{np.linalg.solve: algebra.solve, np.linalg.inv: algebra.inv},
}
_AS_FUNCTIONS = "sum prod mean max min any all argmax argmin cumsum trace clip round dot"
_AS_FUNCTIONS += " copy ravel squeeze transpose"
METHODS: dict[str, Callable] = {
    **{name: RULES[getattr(np, name)] for name in _AS_FUNCTIONS.split()},
    "astype": copied,
    "fill": lambda x, value: setitem(x, ..., value),
    "reshape": _reshaping(np.ndarray.reshape),
    "flatten": _arranging(np.ravel),
    "item": lambda x, *key: _python(getitem(x, key) if key else elements(x)[0].item()),
    "tolist": lambda x: _python(x),
}


def _python(value: Any) -> Any:
    if is_number(value):
        return cast(value, type(np.dtype(kind_of(value)).type(0).item()))
    return List(map(_python, value))
