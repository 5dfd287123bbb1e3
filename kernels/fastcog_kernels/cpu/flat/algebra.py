"""Small matrices. Sums run from left to right, so unlike BLAS they are the same everywhere."""

import operator as op
from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any

import numpy as np

from .numbers import add, cast, div, either, mul, operate, stop, sub
from .tape import Unsupported
from .values import array, elements, objects


def _alike(*values: Any, least: type = bool) -> tuple[Any, ...]:
    """A dtype that suits these arrays, and then their elements in it."""
    dtype = np.result_type(*(elements(x)[1] for x in values))
    dtype = dtype if dtype.kind == "f" else np.result_type(dtype, least)
    return dtype, *(elements(array(elements(x)[0], dtype))[0] for x in values)


def _products(a: Iterable[Any], b: Iterable[Any]) -> Any:
    return reduce(add, (mul(x, y) for x, y in zip(a, b, strict=True)))


def dot(a: Any, b: Any) -> Any:
    dtype, left, right = _alike(a, b)
    if not (1 <= left.ndim <= 2 and 1 <= right.ndim <= 2):
        raise Unsupported("a product of anything but vectors and matrices")
    sums = [
        _products(row, column) for row in np.atleast_2d(left) for column in np.atleast_2d(right.T)
    ]
    return array(objects(sums, left.shape[:-1] + right.shape[1:]), dtype)


def outer(a: Any, b: Any) -> Any:
    dtype, left, right = _alike(a, b)
    return array([[mul(x, y) for y in right.flat] for x in left.flat], dtype)


def cross(a: Any, b: Any) -> Any:
    dtype, u, v = _alike(a, b)
    if not u.shape == v.shape == (3,):
        raise Unsupported("np.cross of anything but two vectors of three")
    return array(
        [sub(mul(u[i], v[j]), mul(u[j], v[i])) for i, j in ((1, 2), (2, 0), (0, 1))], dtype
    )


def _eliminated(square: np.ndarray, beside: np.ndarray) -> tuple[list[list[Any]], Any]:
    """The rows of both, made triangular with partial pivoting, and the sign of the swaps."""
    size, rows = len(square), np.hstack([square, beside]).tolist()
    if square.shape != (size, size):
        raise Unsupported("linear algebra on anything but one square matrix")
    sign: Any = 1
    for k in range(size):
        for i in range(k + 1, size):
            swap = operate(op.gt, operate(abs, rows[i][k]), operate(abs, rows[k][k]))
            pick: Callable = partial(either, swap)
            top, low = rows[k][k:], rows[i][k:]
            rows[k][k:], rows[i][k:] = map(pick, low, top), map(pick, top, low)
            sign = pick(operate(op.neg, sign), sign)
        for i in range(k + 1, size):
            share = _share(rows[i][k], rows[k][k])
            pairs = zip(rows[i][k + 1 :], rows[k][k + 1 :], strict=True)
            rows[i][k + 1 :] = [sub(x, mul(share, y)) for x, y in pairs]
    return rows, sign


def _share(entry: Any, pivot: Any) -> Any:
    """Nothing below a pivot of zero needs removing."""
    return either(operate(op.eq, pivot, 0.0), entry, div(entry, pivot))


def solve(a: Any, b: Any) -> Any:
    dtype, square, given = _alike(a, b, least=float)
    if given.ndim not in (1, 2):
        raise Unsupported("linear algebra on anything but one square matrix")
    size = len(square)
    rows, _ = _eliminated(square, given.reshape(len(given), -1))
    for k in reversed(range(size)):
        stop(operate(op.eq, rows[k][k], 0.0), ValueError("a matrix is singular"))
        for j in range(size, len(rows[k])):
            solved = (mul(rows[k][i], rows[i][j]) for i in range(k + 1, size))
            rows[k][j] = div(reduce(sub, solved, rows[k][j]), rows[k][k])
    return array(np.array([row[size:] for row in rows], object).reshape(given.shape), dtype)


def inv(a: Any) -> Any:
    dtype, square = _alike(a, least=float)
    return solve(a, np.eye(len(square), dtype=dtype))


def det(a: Any) -> Any:
    dtype, square = _alike(a, least=float)
    rows, sign = _eliminated(square, square[:, :0])
    return reduce(mul, (row[k] for k, row in enumerate(rows)), cast(sign, dtype.type))
