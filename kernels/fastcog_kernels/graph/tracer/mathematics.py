"""The functions of `math`, NumPy's ufuncs and our own primitives, on single numbers."""

import math
import operator as op
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from ...core import primitives, trig
from ..operations import OPERATIONS
from .arithmetic import EXACT, checked, operate
from .numbers import (
    PYTHONS,
    Tracer,
    all_of,
    any_of,
    both,
    cast,
    either,
    emit,
    kind_of,
    known,
    limit,
    negation,
    record,
    select,
    type_of,
)
from .recorder import Unsupported, recorder

WIDEST_ANGLE = 1e14


def sincos(angle: Any) -> tuple[Any, Any]:
    """Constants use our own version too, so that equal angles always have equal sines."""
    angle = cast(angle, float)
    limit(abs(angle) > WIDEST_ANGLE, "a compiled sine or cosine takes angles up to 1e14")
    if known(angle):
        return OPERATIONS["sincos"].meaning(angle)
    pair = Tracer(recorder().node("sincos", "pair", angle.node), frozenset())
    return record("part", float, pair, value=0), record("part", float, pair, value=1)


def _is_float(x: Any) -> bool:
    return type_of(kind_of(x)).startswith("float")


def _to_integer(name: str, x: Any) -> Any:
    return cast(emit(name, float, cast(x, float)) if _is_float(x) else x, int)


def round_to(x: Any, places: Any) -> Any:
    """As NumPy does it: scale, round to a whole number, and scale back."""
    if np.dtype(kind_of(x)).kind in "iu" and known(places) and places >= 0:
        return x
    if not (_is_float(x) and known(places) and abs(places) <= 22):
        raise Unsupported("this use of round")
    kind = kind_of(x)
    unit = kind(10.0 ** abs(places))
    if places < 0:
        return emit("rint", kind, x / unit) * unit
    return emit("rint", kind, x * unit) / unit


def rounded(number: Any, ndigits: Any = None) -> Any:
    """Python's `round`. Where scaling lands on a half, its rounding error decides the way."""
    if known(number, ndigits):
        return round(number, ndigits)
    if ndigits is None:
        return _to_integer("rint", number)
    if kind_of(number) not in PYTHONS:
        return round_to(number, ndigits)
    if not _is_float(number):
        limit(both(ndigits < 0, abs(number) > EXACT // 2), "an integer is too large to round")
        tens = rounded(cast(select(ndigits < 0, number, 0), float), ndigits)
        return select(ndigits < 0, cast(tens, int), cast(number, int))
    limit(abs(ndigits) > 22, "a compiled round takes up to 22 places")  # 1e23 is not a float
    x, up = cast(number, float), ndigits >= 0
    unit = emit("pow", float, 10.0, cast(abs(ndigits), float))
    scaled = select(up, x * unit, emit("div", float, x, unit))
    lost = select(up, emit("fma", float, x, unit, -scaled), emit("fma", float, -scaled, unit, x))
    near = emit("rint", float, scaled)
    away = emit("copysign", float, scaled + emit("copysign", float, 0.5, lost), x)
    near = select(both(abs(scaled - near) == 0.5, lost != 0.0), away, near)
    result = select(up, emit("div", float, near, unit), near * unit)
    return select(abs(scaled) < float(EXACT), result, x)


def _exponent(n: Any) -> Any:
    """C's `ldexp` takes a 32-bit exponent, and one beyond ±4096 changes nothing."""
    return select(n > 4096, 4096.0, select(n < -4096, -4096.0, cast(n, float)))


def _log(x: Any, base: Any = None) -> Any:
    return checked("log", x) if base is None else checked("log", x) / checked("log", base)


def _hypot(*args: Any) -> Any:
    return reduce(partial(checked, "hypot"), args[1:], abs(cast(args[0], float)))


def _is_close(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    a, b = cast(a, float), cast(b, float)
    gap = abs(a - b)
    near = any_of([gap <= abs(rel_tol * a), gap <= abs(rel_tol * b), gap <= abs_tol])
    return either(a == b, both(near, gap < math.inf))


_TESTS = {
    "isnan": lambda x: x != x,
    "isinf": lambda x: abs(x) == math.inf,
    "isfinite": lambda x: abs(x) < math.inf,
}
_SCALES = {"radians": lambda x: x * (math.pi / 180), "degrees": lambda x: x * (180 / math.pi)}


def _of_float(function: Callable) -> Callable:
    return lambda x: function(cast(x, float))


MATH: dict[Any, Callable] = {
    **{getattr(math, x): partial(checked, x) for x in OPERATIONS if hasattr(math, x)},
    **{getattr(math, x): partial(_to_integer, x) for x in ("floor", "ceil", "trunc")},
    **{getattr(math, x): _of_float(f) for x, f in (_TESTS | _SCALES | {"fabs": abs}).items()},
    math.log: _log,
    math.hypot: _hypot,
    math.isclose: _is_close,
    math.ldexp: lambda x, n: checked("ldexp", x, _exponent(n)),
}
# Unlike those in `MATH`, these rules are used for known arguments too.
OURS: dict[Any, Callable] = {
    math.sin: lambda x: sincos(x)[0],
    math.cos: lambda x: sincos(x)[1],
    trig.sincos: sincos,
    primitives.fma: lambda *args: emit("fma", float, *(cast(x, float) for x in args)),
    primitives.rint: lambda x: emit("rint", float, cast(x, float)),
    primitives.seldom: lambda x: emit("seldom", bool, cast(x, bool)),
}


def _unchecked(name: str) -> Callable:
    return lambda x, *more: emit(name, kind_of(x), x, *more)


def _rounding(name: str) -> Callable:
    return lambda x: _unchecked(name)(x) if _is_float(x) else x


def _log_add_exp(a: Any, b: Any) -> Any:
    kind = kind_of(a)
    more = emit("log1p", kind, emit("exp", kind, -abs(a - b)))
    return select(a == b, a + math.log(2), select(a > b, a, b) + more)


OPERATORS: dict[Any, Any] = {
    **{op.add: np.add, op.sub: np.subtract, op.mul: np.multiply, op.truediv: np.divide},
    **{op.floordiv: np.floor_divide, op.mod: np.remainder, op.pow: np.power},
    **{op.neg: np.negative, op.pos: np.positive, op.abs: np.absolute, op.invert: np.invert},
    **{op.lshift: np.left_shift, op.rshift: np.right_shift},
    **{op.and_: np.bitwise_and, op.or_: np.bitwise_or, op.xor: np.bitwise_xor},
    **{op.eq: np.equal, op.ne: np.not_equal, op.lt: np.less, op.le: np.less_equal},
    **{op.gt: np.greater, op.ge: np.greater_equal},
}
# Each is given numbers of the types of NumPy's own loop.
UFUNCS: dict[Any, Callable] = {
    **{f: _unchecked(x) for x in OPERATIONS if isinstance(f := getattr(np, x, None), np.ufunc)},
    **{ufunc: partial(operate, function) for function, ufunc in OPERATORS.items()},
    **{getattr(np, x): _rounding(x) for x in ("floor", "ceil", "trunc")},
    **{getattr(np, x): function for x, function in (_TESTS | _SCALES).items()},
    **{np.deg2rad: _SCALES["radians"], np.rad2deg: _SCALES["degrees"]},
    **{np.sin: OURS[math.sin], np.cos: OURS[math.cos], np.fabs: abs, np.float_power: op.pow},
    np.maximum: lambda a, b: select(either(a >= b, a != a), a, b),
    np.minimum: lambda a, b: select(either(a <= b, a != a), a, b),
    np.fmax: lambda a, b: select(either(a >= b, b != b), a, b),
    np.fmin: lambda a, b: select(either(a <= b, b != b), a, b),
    np.sign: lambda x: select(x > 0, 1, select(x < 0, -1, select(x == 0, 0, x))),
    np.signbit: lambda x: emit("copysign", float, 1.0, cast(x, float)) < 0.0,
    np.heaviside: lambda x, at_0: select(x > 0, 1, select(x < 0, 0, select(x == 0, at_0, x))),
    np.square: lambda x: x * x,
    np.reciprocal: lambda x: 1 / x,
    np.ldexp: lambda x, n: emit("ldexp", kind_of(x), x, cast(_exponent(n), kind_of(x))),
    np.logaddexp: _log_add_exp,
    np.logical_and: lambda *args: all_of(args),
    np.logical_or: lambda *args: any_of(args),
    np.logical_xor: lambda a, b: cast(a, bool) != cast(b, bool),
    np.logical_not: lambda x: negation(cast(x, bool)),
}
