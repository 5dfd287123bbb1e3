"""What a user's compiled function sees in place of things that are slow, unchecked or refused."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.primitives import seldom
from ..core.trig import sincos
from .arithmetic import in_range, whole

WIDEST_ANGLE = 1e14


def waves(angle: float) -> tuple[float, float]:
    if seldom(abs(angle) > WIDEST_ANGLE):
        raise ValueError("a compiled sine or cosine takes angles up to 1e14")
    return sincos(angle)


def sin(angle: Any) -> float:
    return waves(np.float64(angle))[0]


def cos(angle: Any) -> float:
    return waves(np.float64(angle))[1]


def numpy_sin(angle: Any) -> Any:
    if isinstance(angle, (int, float)):
        return sin(angle)
    return np.sin(angle)


def numpy_cos(angle: Any) -> Any:
    if isinstance(angle, (int, float)):
        return cos(angle)
    return np.cos(angle)


def clip(x: Any, low: Any, high: Any) -> Any:
    if isinstance(x, (int, float)):
        return np.minimum(np.maximum(x, low), high)
    return np.clip(x, low, high)


def ldexp(x: Any, exponent: int) -> float:
    result = math.ldexp(np.float64(x), max(-4096, min(exponent, 4096)))  # C takes 32 bits
    return in_range(result, np.float64(x), 0.0)


def _checked(function: Callable) -> Callable:
    def of_one(x: Any) -> float:
        return in_range(function(np.float64(x)), np.float64(x), 0.0)

    def of_two(x: Any, y: Any) -> float:
        return in_range(function(np.float64(x), np.float64(y)), np.float64(x), np.float64(y))

    return of_two if function.__name__ in _OF_TWO else of_one


def _to_integer(ufunc: Any) -> Callable:
    def integer(x: Any) -> int:
        if isinstance(x, int):
            return x
        return whole(ufunc(np.float64(x)))

    return integer


_OF_ONE = "acos acosh asin asinh atan atanh cosh erf erfc exp exp2 expm1 gamma lgamma log log10"
_OF_ONE += " log1p log2 sinh sqrt tan tanh degrees radians fabs"
_OF_TWO = "atan2", "copysign", "hypot", "pow"

ON_ARRAYS = numpy_sin, numpy_cos, clip
_QUICK = {math.sin: sin, math.cos: cos, np.sin: numpy_sin, np.cos: numpy_cos, np.clip: clip}
_CHECKED: dict[Any, Callable] = {
    **{vars(math)[name]: _checked(vars(math)[name]) for name in (*_OF_ONE.split(), *_OF_TWO)},
    **{vars(math)[name]: _to_integer(vars(np)[name]) for name in ("floor", "ceil", "trunc")},
    math.ldexp: ldexp,
}


def substitute(value: Any, checked: bool) -> Any:
    """The sine and cosine that vectorise, a tuple for a list, and perhaps `math` that raises."""
    if isinstance(value, list):
        mixed = set(map(type, value)) == {int, float}  # only a tuple of one type can be indexed
        return tuple(float(x) if mixed else substitute(x, checked) for x in value)
    if isinstance(value, np.ndarray):
        return value.copy("A")  # Numba keeps the address of a large one, which may later change
    if isinstance(value, type(math.sin) | np.ufunc | type(np.clip)):
        return (_QUICK | _CHECKED if checked else _QUICK).get(value, value)
    return value


def gives_numpy(called: Any) -> bool:
    """Does this function give NumPy's numbers, where it gives any?"""
    if code := getattr(getattr(called, "py_func", None), "__code__", None):
        return any(code is ours.__code__ for ours in ON_ARRAYS)
    plain = getattr(called, "__name__", "") in ("shape", "size", "ndim", "isscalar", "allclose")
    return str(getattr(called, "__module__", "")).startswith("numpy") and not plain
