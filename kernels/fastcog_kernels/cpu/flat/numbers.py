"""Arithmetic on single numbers, known or not. It has the meaning that `operators` gives it."""

import math
import operator as op
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
from numba.core.utils import OPERATORS_TO_BUILTINS

from ...core.primitives import select
from ..arithmetic import whole
from ..operators import PRODUCTS, Operand, choose
from ..substitutes import substitute
from .checks import guarded, raising
from .tape import Unknown, Unsupported, tape

PYTHONS = bool, int, float
KINDS = {*PYTHONS, np.bool_, np.int64, np.int32, np.float64, np.float32}
_TESTS = math.isnan, math.isinf, math.isfinite
_WHOLE = math.floor, math.ceil, math.trunc


def is_number(value: Any) -> bool:
    return isinstance(value, Unknown | int | float | np.number | np.bool_)


def known(*values: Any) -> bool:
    return not any(isinstance(value, Unknown) for value in values)


def kind_of(value: Any) -> type:
    if isinstance(value, Unknown):
        return value.kind
    if not is_number(value):
        raise Unsupported(f"a {type(value).__name__} in place of a number")
    return type(value) if isinstance(value, np.generic | bool | float) else int


def cast(value: Any, kind: Any) -> Any:
    before, after = np.dtype(kind_of(value)), np.dtype(kind)
    if known(value):
        return value if type(value) is kind else kind(value)
    if before == after:
        return value if value.kind is kind else Unknown(value.name, kind)
    if kind not in KINDS or (after.kind == "i" and after.itemsize < min(before.itemsize, 8)):
        raise Unsupported(f"a conversion to {after}")
    if after.kind == "b":
        return tape().compute(kind, "{} != {}", value, value.kind(0))
    if (before.kind, after) == ("f", np.int64):
        return attempt(kind, whole, cast(value, float))
    if (before.kind, after.kind) == ("f", "i"):
        raise Unsupported(f"a conversion to {after}")
    return tape().call(kind, after.type, value)


def truth(value: Any) -> Any:
    return cast(value, bool)


def common_kind(a: Any, b: Any) -> type:
    """That of a variable which holds either. It is NumPy's only if both are."""
    kinds = kind_of(a), kind_of(b)
    wide = np.result_type(*kinds).type
    plain = {np.bool_: bool, np.int64: int, np.float64: float}
    return plain.get(wide, wide) if any(kind in PYTHONS for kind in kinds) else wide


def either(condition: Any, a: Any, b: Any) -> Any:
    if known(condition):
        return a if condition else b
    kind = common_kind(a, b)
    return tape().call(kind, select, condition, cast(a, kind), cast(b, kind))


def attempt(kind: type, function: Callable, *args: Any) -> Unknown:
    """Call a function that may raise or draw, only where the original would have."""
    reached = tape().guard.holds
    if reached is True:
        return tape().call(kind, function, *args)
    return tape().call(kind, guarded(function), reached, kind(0), *args)


def stop(condition: Any, error: Exception) -> None:
    reached = operate(op.and_, tape().guard.holds, truth(condition))
    if not known(condition) or condition:
        tape().call(bool, raising(type(error), str(error)), reached)


def operate(function: Callable, *args: Any) -> Any:
    """An operator, `abs`, `round` or `int`."""
    if known(*args):
        return function(*args)
    samples = [x if known(x) else x.kind(-1 if x.negated and i else 1) for i, x in enumerate(args)]
    kind, kinds = type(function(*samples)), list(map(kind_of, args))
    if kind not in KINDS:
        raise Unsupported(f"arithmetic that gives a {kind.__name__}")
    types = tuple(numba.from_dtype(np.dtype(x)) for x in kinds)
    if choice := choose(function, types, tuple(map(_operand, args))):
        given = (cast(x, np.dtype(str(to)).type) for x, to in zip(args, choice[1], strict=True))
        result = attempt(kind, choice[0], *given)
    else:
        result = _plainly(kind, function, args)
    result.negated = function is op.neg
    return result


def _operand(value: Any) -> Operand:
    kind = kind_of(value)
    constant = int(value) if known(value) and np.dtype(kind).kind in "iu" else None
    return Operand(kind not in PYTHONS, constant, not known(value) and value.negated)


def _plainly(kind: type, function: Callable, args: tuple) -> Unknown:
    symbol = OPERATORS_TO_BUILTINS.get(function)
    if not symbol:
        return tape().call(kind, function, *args)
    if function is op.pow and known(args[1]) and args[1] in range(1, PRODUCTS + 1):
        # Numba multiplies out a power that is written as a whole number.
        return tape().compute(kind, f"{{}} ** {int(args[1])}", cast(args[0], kind))
    args = tuple(cast(x, kind) for x in args) if np.dtype(kind).kind == "f" else args
    return tape().compute(kind, f"{{}} {symbol} {{}}" if args[1:] else f"{symbol}{{}}", *args)


def from_math(function: Callable, *args: Any) -> Any:
    checked = substitute(function, checked=True)
    if known(*args):  # our own sine and cosine, as when they are compiled
        return float(checked(*args)) if function in (math.sin, math.cos) else function(*args)
    if function in _TESTS:
        return tape().call(bool, function, *(cast(x, float) for x in args))
    if checked is function or checked.__code__.co_argcount != len(args):
        raise Unsupported(f"math.{function.__name__}")
    if function in _WHOLE:
        return attempt(int, checked, cast(args[0], int if args[0].kind is bool else args[0].kind))
    return attempt(float, checked, *args)


add, sub, mul, div = (partial(operate, f) for f in (op.add, op.sub, op.mul, op.truediv))
