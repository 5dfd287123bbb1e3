"""NumPy's sums, extremes and the like, over a small array or along one of its axes."""

import operator as op
from collections.abc import Callable
from functools import partial, reduce
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from .numbers import add, cast, either, kind_of, mul, operate
from .tape import Unsupported
from .ufuncs import all_of, any_of, apply
from .values import array, as_array, copied, elements, objects


def _reducing(total: Callable[[list], Any]) -> Callable:
    def reduced(value: Any, axis: int | None = None, *, keepdims: bool = False) -> Any:
        items = elements(as_array(value))[0]
        rows = items.ravel() if axis is None else np.moveaxis(items, axis, -1)
        totals = [total(list(row)) for row in rows.reshape(-1, rows.shape[-1])]
        shape = np.zeros(items.shape).sum(axis, keepdims=keepdims).shape
        return array(objects(totals, shape), kind_of(totals[0]))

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


def vector(value: Any) -> list:
    items = elements(as_array(value))[0]
    if items.ndim != 1:
        raise Unsupported("a matrix, where only a vector will do")
    return list(items)


def _norm(x: Any, ord: Any = None, axis: int | None = None, keepdims: bool = False) -> Any:
    x = as_array(x, None if elements(x)[1].kind == "f" else float)
    if ord not in (None, 1, 2, np.inf) or (ord and axis is None and x.ndim > 1):
        raise Unsupported("this kind of norm")
    if ord in (1, np.inf):
        return TOTALS[np.sum if ord == 1 else np.max](apply(np.abs, x), axis, keepdims=keepdims)
    return apply(np.sqrt, TOTALS[np.sum](apply(np.multiply, x, x), axis, keepdims=keepdims))


TOTALS: dict[Any, Callable] = {
    np.linalg.norm: _norm,
    np.sum: _reducing(_sum),
    np.prod: _reducing(lambda items: reduce(mul, _widened(items))),
    np.mean: _reducing(lambda items: apply(np.divide, _sum(items), len(items))),
    **dict.fromkeys((np.max, np.amax), _reducing(partial(reduce, partial(apply, np.maximum)))),
    **dict.fromkeys((np.min, np.amin), _reducing(partial(reduce, partial(apply, np.minimum)))),
    **{np.any: _reducing(any_of), np.all: _reducing(all_of)},
    **{np.argmax: _reducing(_place(op.gt)), np.argmin: _reducing(_place(op.lt))},
    np.cumsum: lambda x: copied(tuple(accumulate(_widened(vector(x)), add))),
    np.diff: lambda x: copied(tuple(apply(np.subtract, b, a) for a, b in pairwise(vector(x)))),
    np.trace: lambda x: _sum(list(np.diagonal(elements(x)[0]))),
}
