"""NumPy's extremes, means and sorting, over a small array or along one of its axes."""

import operator as op
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from .elementwise import apply
from .mathematics import UFUNCS
from .numbers import all_of, any_of, both, cast, check, either, emit, kind_of, negation, select
from .recorder import Unsupported
from .values import Masked, computed, copied, elements, objects

# Each total is given a row of numbers, and for each of them whether it counts.
Row = list[Any]


def _along(function: Callable, total: Callable[..., Any], converts: bool = True) -> Callable:
    """With `converts`, the numbers first take the type of the result, as Booleans do in a sum."""

    def rule(a: Any, axis: int | None = None, *, keepdims: bool = False, **options: Any) -> Any:
        masked = isinstance(a, Masked) and axis is None and not keepdims
        items, dtype = elements(copied(a.values if masked else a))
        mask = a.mask if masked else np.full(items.shape, True, object)
        keeping = {"keepdims": True} if keepdims else {}
        sample = np.asarray(function(np.ones(items.shape, dtype), axis=axis, **keeping, **options))
        rows, counted = (
            x.ravel() if axis is None else np.moveaxis(x, axis, -1) for x in (items, mask)
        )
        totals = []
        for place in np.ndindex(rows.shape[:-1]):
            row = [cast(x, sample.dtype.type) if converts else x for x in rows[place]]
            totals.append(total(row, list(counted[place]), **options))
        return computed(objects(totals, sample.shape), sample.dtype)

    return rule


def _fold(combine: Callable, neutral: int) -> Callable:
    """From left to right, so that unlike NumPy's and BLAS's it is the same on every processor."""

    def fold(row: Row, counted: Row) -> Any:
        terms = [select(c, x, kind_of(x)(neutral)) for x, c in zip(row, counted, strict=True)]
        return reduce(combine, terms) if terms else neutral

    return fold


_sum = _fold(op.add, 0)


def _count(row: Row, counted: Row) -> Any:
    return sum(cast(both(c, cast(x, bool)), int) for x, c in zip(row, counted, strict=True))


def _any(row: Row, counted: Row) -> Any:
    return any_of(map(both, counted, row))


def _all(row: Row, counted: Row) -> Any:
    return all_of(map(either, map(negation, counted), row))


def _mean(row: Row, counted: Row, ddof: int = 0) -> Any:
    return _sum(row, counted) / (_count(counted, counted) - ddof)


def _variance(row: Row, counted: Row, ddof: int = 0) -> Any:
    mean = _mean(row, counted)
    return _mean([(x - mean) * (x - mean) for x in row], counted, ddof)


def _extreme(ufunc: Any) -> Callable:
    def extreme(row: Row, counted: Row) -> Any:
        best, seen = row[0], counted[0]
        for x, counts in zip(row[1:], counted[1:], strict=True):
            best = select(counts, select(seen, UFUNCS[ufunc](best, x), x), best)
            seen = either(seen, counts)
        check(negation(seen), ValueError("an empty array has no extreme"))
        return best

    return extreme


def _whole(row: Row, counted: Row) -> Row:
    if not all(counts is True for counts in counted):
        raise Unsupported("a mask that may vary")
    return row


def _place(better: Callable) -> Callable:
    def place(row: Row, counted: Row) -> Any:
        """The first NaN wins, or else the first of the best."""
        best, found = row[0], 0
        for index, x in enumerate(_whole(row, counted)[1:], 1):
            wins = both(either(better(x, best), x != x), best == best)
            best, found = select(wins, x, best), select(wins, index, found)
        return found

    return place


def ordered(row: Row, before: Callable[[Any, Any], Any]) -> tuple[Row, Row]:
    """The row in order, and where each came from. It is an insertion sort, and so is stable."""
    row, places = list(row), list[Any](range(len(row)))
    for end in range(1, len(row)):
        for i in range(end, 0, -1):
            swap = before(row[i], row[i - 1])
            for x in (row, places):
                x[i - 1], x[i] = select(swap, x[i], x[i - 1]), select(swap, x[i - 1], x[i])
    return row, places


def _nan_last(a: Any, b: Any) -> Any:
    return either(a < b, both(b != b, a == a))


def _sorting(which: int) -> Callable:
    def rule(a: Any, axis: int = -1) -> Any:
        items, dtype = elements(copied(a))
        rows = np.moveaxis(items, axis, -1)
        for place in np.ndindex(rows.shape[:-1]):
            rows[place] = ordered(list(rows[place]), _nan_last)[which]
        return computed(items, np.int64 if which else dtype)

    return rule


def _median(row: Row, counted: Row) -> Any:
    row = ordered(_whole(row, counted), _nan_last)[0]
    middle = row[(len(row) - 1) // 2 : len(row) // 2 + 1]
    return select(row[-1] != row[-1], row[-1], _mean(middle, [True] * len(middle)))


def _deviation(row: Row, counted: Row, ddof: int = 0) -> Any:
    return emit("sqrt", kind_of(row[0]), _variance(row, counted, ddof))


def _norm(x: Any, ord: Any = None, axis: int | None = None, keepdims: bool = False) -> Any:
    x = copied(x, None if elements(x)[1].kind == "f" else float)
    if ord not in (None, 1, 2, np.inf) or (ord and axis is None and x.ndim > 1):
        raise Unsupported("this kind of norm")
    if ord in (1, np.inf):
        return TOTALS[np.sum if ord == 1 else np.max](apply(np.abs, x), axis, keepdims=keepdims)
    return apply(np.sqrt, TOTALS[np.sum](apply(np.multiply, x, x), axis, keepdims=keepdims))


_most, _least = _extreme(np.maximum), _extreme(np.minimum)
_CONVERTED: dict[Any, Callable] = {
    **{np.sum: _sum, np.prod: _fold(op.mul, 1), np.mean: _mean, np.median: _median},
    **{np.var: _variance, np.std: _deviation},
    **{np.max: _most, np.amax: _most, np.min: _least, np.amin: _least},
    np.ptp: lambda *row: _most(*row) - _least(*row),
    **{np.any: _any, np.all: _all},
}
_COUNTS: dict[Any, Callable] = {
    np.argmax: _place(op.gt),
    np.argmin: _place(op.lt),
    np.count_nonzero: _count,
}
TOTALS: dict[Any, Callable] = {
    **{function: _along(function, total) for function, total in _CONVERTED.items()},
    **{function: _along(function, total, converts=False) for function, total in _COUNTS.items()},
    **{np.sort: _sorting(0), np.argsort: _sorting(1), np.linalg.norm: _norm},
}
