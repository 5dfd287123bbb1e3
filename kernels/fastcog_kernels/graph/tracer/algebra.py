"""Linear equations in a small matrix, by Gaussian elimination with partial pivoting."""

import operator as op
from functools import partial, reduce
from typing import Any

import numpy as np

from .numbers import cast, check, select
from .recorder import Unsupported
from .values import array, computed, copied, elements


def _floats(*values: Any) -> tuple[Any, ...]:
    """A float dtype that suits these arrays, and then their elements in it."""
    dtype = np.result_type(*(elements(x)[1] for x in values))
    dtype = dtype if dtype.kind == "f" else np.dtype(float)
    return dtype, *(elements(copied(x, dtype))[0] for x in values)


def _eliminated(square: np.ndarray, beside: np.ndarray) -> tuple[list[list[Any]], Any]:
    """The rows of both, made triangular, and the sign of the swaps."""
    size = len(square)
    if square.shape != (size, size) or beside.ndim > 2:
        raise Unsupported("linear algebra on anything but one square matrix")
    rows = np.column_stack([square, beside]).tolist()
    sign: Any = 1
    for k in range(size):
        for i in range(k + 1, size):
            swapped = partial(select, abs(rows[i][k]) > abs(rows[k][k]))
            top, low = rows[k][k:], rows[i][k:]
            rows[k][k:], rows[i][k:] = map(swapped, low, top), map(swapped, top, low)
            sign = swapped(-sign, sign)
        for i in range(k + 1, size):
            # Nothing below a pivot of zero needs removing.
            share = select(rows[k][k] == 0.0, rows[i][k], rows[i][k] / rows[k][k])
            pairs = zip(rows[i][k + 1 :], rows[k][k + 1 :], strict=True)
            rows[i][k + 1 :] = [x - share * y for x, y in pairs]
    return rows, sign


def solve(a: Any, b: Any) -> Any:
    dtype, square, given = _floats(a, b)
    size, (rows, _) = len(square), _eliminated(square, given)
    for k in reversed(range(size)):
        check(rows[k][k] == 0.0, np.linalg.LinAlgError("a matrix is singular"))
        for j in range(size, len(rows[k])):
            solved = (rows[k][i] * rows[i][j] for i in range(k + 1, size))
            rows[k][j] = reduce(op.sub, solved, rows[k][j]) / rows[k][k]
    return array(np.array([row[size:] for row in rows], object).reshape(given.shape), dtype)


def inv(a: Any) -> Any:
    dtype, square = _floats(a)
    return solve(a, np.eye(len(square), dtype=dtype))


def det(a: Any) -> Any:
    dtype, square = _floats(a)
    rows, sign = _eliminated(square, square[:, :0])
    diagonal = (row[k] for k, row in enumerate(rows))
    return computed(reduce(op.mul, diagonal, cast(sign, dtype.type)), dtype)
