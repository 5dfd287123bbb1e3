"""Python's and NumPy's operators on single numbers, as operations and checks."""

import math
import operator as op
from collections.abc import Callable
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np

from ..operations import OPERATIONS
from .numbers import (
    PYTHONS,
    TOO_LARGE,
    Kinds,
    Tracer,
    both,
    cast,
    check,
    either,
    emit,
    is_number,
    kind_of,
    kinds_of,
    known,
    limit,
    negation,
    select,
    type_of,
    widest,
)
from .recorder import Rules, Unsupported, recorder

PRODUCTS = 16  # the largest power that is multiplied out, since products vectorise
EXACT = 2**53  # every integer up to this is a float too
LEAST = -(2**63)

_COMPARISONS = {op.lt: "lt", op.le: "le", op.eq: "eq", op.ne: "ne"}
_MIRRORED = {op.gt: op.lt, op.ge: op.le}
_BITWISE = {op.and_: "and", op.or_: "or", op.xor: "xor", op.invert: "not"}
_ON_BOOLEANS = _BITWISE | {op.add: "or", op.mul: "and"}
_PLAIN = {op.add: "add", op.sub: "sub", op.mul: "mul", op.neg: "neg", op.abs: "abs"}


def operate(function: Callable, *args: Any) -> Any:
    """A function of the module `operator`."""
    if recorder().rules is Rules.NUMBA and _differs_in_numba(function, args):
        raise Unsupported("arithmetic under numba.njit whose type is not the same as in Python")
    if known(*args):
        return function(*args)
    if function in _MIRRORED:
        return operate(_MIRRORED[function], *reversed(args))
    if function is op.pow and _is_negative(args[1]) and type_of(kind_of(args[0])) == "int64":
        args = cast(args[0], float), args[1]
    kinds, working = _result(function, *map(kinds_of, args))
    type = type_of(working)
    if function is op.pow and type.startswith("float"):
        result = _power(working, cast(args[0], working), args[1])
    elif function in _COMPARISONS:
        result = _compared(_COMPARISONS[function], working, *args)
    elif function is op.pos or (function is op.abs and type == "bool"):
        result = cast(args[0], working)
    elif type == "bool":
        result = emit(_ON_BOOLEANS[function], working, *(cast(x, working) for x in args))
    elif type == "int64":
        result = _on_integers(function, working, *(cast(x, working) for x in args))
        result = _wrapped(result, working)
    else:
        result = _on_floats(function, working, *(cast(x, working) for x in args))
    return cast(result, widest(kinds)) if known(result) else Tracer(result.node, kinds)


def _differs_in_numba(function: Callable, args: tuple) -> bool:
    """Numba widens float32 and small integers, `~True` is False there, and `2 ** -1` is 0."""
    dtypes = [np.dtype(kind_of(x)) for x in args]
    if any(dtype.kind != "b" and dtype.itemsize < 8 for dtype in dtypes):
        return True
    if function is op.pow:
        return all(dtype.kind != "f" for dtype in dtypes) and _is_negative(args[1])
    return function is op.invert and kind_of(args[0]) is bool


def _is_negative(exponent: Any) -> bool:
    """`-n` counts as negative, since `10 ** -n` is a float in Python unless n is 0."""
    return exponent < 0 if known(exponent) else exponent.node.op == "neg"


@cache
def _result(function: Callable, *given: Kinds) -> tuple[Kinds, Any]:
    """The kinds that Python or NumPy gives for these, and the kind that it works in."""
    results, working = set(), set()
    for kinds in product(*given):
        samples = [1 if kind is bool and function is op.invert else kind(1) for kind in kinds]
        kind: Any = type(function(*samples))
        results.add(kind)
        if function in _COMPARISONS:
            kind = type(samples[0] + samples[1])
            kind = kind if type_of(kind).startswith("float") else np.int64
        working.add(kind)
    if len(set(map(np.dtype, working))) > 1 and not working <= {int, float, np.int64, np.float64}:
        names = " or ".join(sorted(str(np.dtype(kind)) for kind in working))
        raise Unsupported(f"arithmetic that is in {names}, depending on a branch")
    return frozenset(results), widest(frozenset(working))


def _compared(name: str, kind: type, a: Any, b: Any) -> Any:
    x, y = cast(a, kind), cast(b, kind)
    for given, rounded in ((a, x), (b, y)):
        if kind is float and kind_of(given) is int:  # Python compares these without rounding
            large = emit("le", bool, float(EXACT), emit("abs", float, rounded))
            limit(both(large, emit("eq", bool, x, y)), "an integer is too large to compare")
    return emit(name, bool, x, y)


def _on_floats(function: Callable, kind: Any, a: Any, b: Any = None) -> Any:
    if function in _PLAIN:
        return emit(_PLAIN[function], kind, *((a,) if b is None else (a, b)))
    if kind is float:
        check(b == 0.0, ZeroDivisionError("division by zero"))
    quotient = emit("div", kind, a, b)
    if function is op.truediv:
        return quotient
    # The rest is CPython's `float_divmod`, which NumPy follows too.
    zero, rest = kind(0), emit("fmod", kind, a, b)
    opposed = both(rest != zero, emit("xor", bool, b < zero, rest < zero))
    if function is op.mod:
        return select(
            rest == zero, emit("copysign", kind, zero, b), select(opposed, rest + b, rest)
        )
    near = emit("div", kind, a - rest, b)
    near = select(opposed, near - kind(1), near)
    below = emit("floor", kind, near)
    whole = select(near - below > kind(0.5), below + kind(1), below)
    return select(
        b == zero, quotient, select(near == zero, emit("copysign", kind, zero, quotient), whole)
    )


def _power(kind: Any, base: Any, exponent: Any) -> Any:
    whole = known(exponent) and abs(exponent) <= PRODUCTS and exponent == int(exponent)
    real = type_of(kind_of(exponent)).startswith("float")
    if not whole or (real and (kind is float or exponent < 0)):
        args = base, cast(exponent, kind)
        result = emit("pow", kind, *args)
        if kind is float and recorder().rules is Rules.PYTHON:
            numbers = both(args[0] == args[0], args[1] == args[1])
            limit(both(numbers, result != result), "a negative number's power is complex")
            check_range(result, Exception, *args)
        return result
    result = kind(1)
    for bit in range(abs(int(exponent)).bit_length()):  # by squaring
        result = emit("mul", kind, result, base) if abs(int(exponent)) >> bit & 1 else result
        base = emit("mul", kind, base, base)
    result = emit("div", kind, kind(1), result) if exponent < 0 else result
    if kind is float and recorder().rules is Rules.PYTHON:
        limit(abs(result) == math.inf, "a power is infinite")
    return result


def check_range(result: Any, error: type[Exception], *args: Any) -> None:
    """The rule of Python's `math`: NaN may come only from NaN, and infinity only from infinity."""
    infinite, undefined = abs(result) == math.inf, result != result
    for x in args:
        infinite, undefined = both(infinite, abs(x) < math.inf), both(undefined, x == x)
    check(either(infinite, undefined), error("math domain or range error"))


def checked(name: str, *args: Any) -> Any:
    """A function of `math` that is an operation."""
    args = tuple(cast(x, float) for x in args)
    result, error = emit(name, float, *args), OPERATIONS[name].raises
    if error and recorder().rules is Rules.PYTHON:
        if name == "sqrt":  # which need not wait for the result
            check(args[0] < 0.0, error("math domain error"))
        else:
            check_range(result, error, *args)
    return result


def _on_integers(function: Callable, kind: type, *args: Any) -> Any:
    args = tuple(cast(x, int) for x in args)
    a, b = args[0], args[-1]
    if function in _BITWISE:
        return emit(_BITWISE[function], int, *args)
    if function is op.pow:
        return _whole_power(a, b)
    if function in (op.lshift, op.rshift):
        _refuse(kind, b < 0, ValueError("negative shift count"))
        if function is op.rshift:
            return emit("shr", int, a, select(b > 63, 63, b))
        result = select(b > 63, 0, emit("shl", int, a, b))
        _overflow(lambda: emit("shr", int, result, b) != a)
    elif function in (op.floordiv, op.mod):
        _refuse(kind, b == 0, ZeroDivisionError("division by zero"))
        rest = emit("fmod", int, a, b)
        opposed = both(rest != 0, (rest ^ b) < 0)
        if function is op.mod:
            return select(opposed, emit("add", int, rest, b), rest)
        result = emit("sub", int, emit("quotient", int, a, b), cast(opposed, int))
        _overflow(lambda: both(a == LEAST, b == -1))
    else:
        result = emit(_PLAIN[function], int, *args)
        _overflow(partial(_overflows, function, a, b, result))
    return result


def _overflows(function: Callable, a: Any, b: Any, result: Any) -> Any:
    if function is op.mul:  # the margin is for the rounding of this product
        return abs(cast(a, float) * cast(b, float)) > 2.0**63 - 2.0**12
    if function in (op.add, op.sub):  # the sign is wrong
        return (a ^ result) & (b ^ (result if function is op.add else a)) < 0
    return a == LEAST


def _overflow(condition: Callable[[], Any]) -> None:
    if recorder().rules is Rules.PYTHON:
        limit(condition(), TOO_LARGE)


def _refuse(kind: type, condition: Any, error: Exception) -> None:
    """Python's integers raise here. NumPy's only warn, so no handler would run."""
    check(condition, error) if kind in PYTHONS else limit(condition, str(error))


def _whole_power(base: Any, exponent: Any) -> Any:
    unit = both(base >= -1, base <= 1)
    negative = both(exponent < 0, negation(both(unit, base != 0)))
    limit(negative, "an integer to a negative power needs a float for its base, such as 2.0")
    limit(both(exponent > 63, negation(unit)), TOO_LARGE)
    exponent = select(either(exponent < 0, exponent > 63), 2 + (exponent & 1), exponent)
    result: Any = 1
    for bit in range(exponent.bit_length() if known(exponent) else 6):  # by squaring
        high = emit("shr", int, exponent, bit)
        if bit:
            base = select(high != 0, base, 1)
            base = base * base
        result = result * select(high & 1 != 0, base, 1)
    return result


def _wrapped(value: Any, kind: Any) -> Any:
    """NumPy's small integers wrap round."""
    if np.dtype(kind) == np.int64:
        return value
    low, high = int(np.iinfo(kind).min), int(np.iinfo(kind).max)
    return emit("add", int, emit("sub", int, value, low) & (high - low), low)


def _method(function: Callable, reflected: bool = False) -> Callable:
    def method(*args: Any) -> Any:
        if not all(map(is_number, args)):
            return NotImplemented
        return operate(function, *(reversed(args) if reflected else args))

    return method


# With these, NumPy's own functions work on arrays of tracers.
for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor"):
    setattr(Tracer, f"__r{_name}__", _method(getattr(op, f"__{_name}__"), reflected=True))
    setattr(Tracer, f"__{_name}__", _method(getattr(op, f"__{_name}__")))
for _name in ["lt", "le", "eq", "ne", "gt", "ge", "neg", "pos", "abs", "invert"]:
    setattr(Tracer, f"__{_name}__", _method(getattr(op, _name)))
