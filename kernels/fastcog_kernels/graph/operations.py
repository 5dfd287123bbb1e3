"""Every pure operation, defined once: its meaning, its LLVM code, its cost, and when Python raises.

Integers wrap round and floats follow IEEE 754, so none of them raises. The tracer adds the checks.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..core.primitives import fma
from ..core.trig import sincos


class Operation(NamedTuple):
    """In the code, `{0}` is an argument, `{t}` its type, and `{r}` begins a temporary's name.

    `{f}` is the suffix of a C function for float32. Instructions are separated by semicolons.
    """

    meaning: Callable[..., Any]  # on NumPy's numbers
    floats: str = ""
    integers: str = ""  # and Booleans
    cost: int = 1  # roughly, in additions
    raises: type[Exception] | None = None
    """What Python's `math` raises if the arguments are finite and the result is not."""


def _call(name: str, count: int = 1) -> str:
    return f"call {{t}} @{name}({', '.join(f'{{t}} {{{i}}}' for i in range(count))})"


def _binary(meaning: Callable, floats: str, integers: str, cost: int = 1) -> Operation:
    args = " {t} {0}, {1}"
    return Operation(meaning, floats and floats + args, integers and integers + args, cost)


def _library(name: str, raises: Any = None, count: int = 1, symbol: str = "") -> Operation:
    """A function of the C library. NumPy's own may round differently on each processor."""

    def meaning(*args: Any) -> Any:
        try:
            return getattr(math, name)(*args)
        except (ValueError, OverflowError):
            return getattr(np, name)(*args) if hasattr(np, name) else math.inf

    return Operation(meaning, _call(symbol or name + "{f}", count), cost=30, raises=raises)


def _quotient(a: Any, b: Any) -> Any:
    return (a - np.fmod(a, b)) // b if b else a


# LLVM's division is undefined for these two divisors, so it gets 1 in their place.
_DIVISOR = "{r}a = add i64 {1}, 1; {r}b = icmp ule i64 {r}a, 1; "
_DIVISOR += "{r}c = select i1 {r}b, i64 1, i64 {1}; "
_SELECT = "select i1 {0}, {t} {1}, {t} {2}"

OPERATIONS: dict[str, Operation] = {
    "add": _binary(np.add, "fadd", "add"),
    "sub": _binary(np.subtract, "fsub", "sub"),
    "mul": _binary(np.multiply, "fmul", "mul"),
    "div": _binary(np.divide, "fdiv", "", cost=5),
    "neg": Operation(np.negative, "fneg {t} {0}", "sub i64 0, {0}"),
    "abs": Operation(np.abs, _call("llvm.fabs"), "call i64 @llvm.abs(i64 {0}, i1 0)"),
    # These two round the quotient towards zero.
    "quotient": Operation(
        _quotient,
        integers=_DIVISOR + "{r}d = sdiv i64 {0}, {r}c; {r}e = icmp eq i64 {1}, -1; "
        "{r}f = sub i64 0, {0}; select i1 {r}e, i64 {r}f, i64 {r}d",
        cost=15,
    ),
    "fmod": Operation(
        np.fmod, "frem {t} {0}, {1}", _DIVISOR + "srem i64 {0}, {r}c", 15, ValueError
    ),
    "shl": Operation(lambda a, n: a << (n & 63), "", "{r}n = and i64 {1}, 63; shl i64 {0}, {r}n"),
    "shr": Operation(lambda a, n: a >> (n & 63), "", "{r}n = and i64 {1}, 63; ashr i64 {0}, {r}n"),
    "and": _binary(np.bitwise_and, "", "and"),
    "or": _binary(np.bitwise_or, "", "or"),
    "xor": _binary(np.bitwise_xor, "", "xor"),
    "not": Operation(np.invert, integers="xor {t} {0}, -1"),
    "lt": _binary(np.less, "fcmp olt", "icmp slt"),
    "le": _binary(np.less_equal, "fcmp ole", "icmp sle"),
    "eq": _binary(np.equal, "fcmp oeq", "icmp eq"),
    "ne": _binary(np.not_equal, "fcmp une", "icmp ne"),
    "select": Operation(np.where, _SELECT, _SELECT),
    "seldom": Operation(np.bool_, integers="call i1 @llvm.expect(i1 {0}, i1 0)", cost=0),
    # To the node's type. The renderer chooses the instruction.
    "convert": Operation(lambda x: x),
    "bits": Operation(
        lambda x: x.view(np.int64 if x.dtype == np.float64 else np.float64),
        "bitcast double {0} to i64",
        "bitcast i64 {0} to double",
    ),
    "fma": Operation(fma, _call("llvm.fma", 3)),
    "sqrt": Operation(np.sqrt, _call("llvm.sqrt"), cost=8, raises=ValueError),
    "copysign": Operation(np.copysign, _call("llvm.copysign", 2)),
    **{
        x: Operation(getattr(np, x), _call(f"llvm.{x}")) for x in ("floor", "ceil", "trunc", "rint")
    },
    # Our own, which vectorises. The renderer traces it.
    "sincos": Operation(lambda x: sincos(float(x) if abs(x) < math.inf else math.nan), cost=25),
    "ldexp": Operation(  # of an exponent that is a whole float, within ±4096
        lambda x, n: np.ldexp(x, np.int32(n)),
        "{r}a = fptosi {t} {1} to i32; {r}n = freeze i32 {r}a; "
        "call {t} @ldexp{f}({t} {0}, i32 {r}n)",
        cost=10,
        raises=OverflowError,
    ),
    **{x: _library(x, OverflowError, symbol=f"llvm.{x}") for x in ("exp", "exp2")},
    **{x: _library(x, ValueError, symbol=f"llvm.{x}") for x in ("log", "log10")},
    **{x: _library(x, OverflowError) for x in ("expm1", "sinh", "cosh")},
    **{
        x: _library(x, ValueError)
        for x in ["log2", "log1p", "tan", "asin", "acos", "acosh", "atanh"]
    },
    **{x: _library(x) for x in ("atan", "asinh", "tanh", "erf", "erfc", "cbrt")},
    **{x: _library(x, count=2) for x in ("atan2", "nextafter")},
    "hypot": _library("hypot", OverflowError, 2),
    # Each of these raises a ValueError or an OverflowError.
    "pow": _library("pow", Exception, 2, "llvm.pow"),
    "gamma": _library("gamma", Exception, symbol="numba_gamma{f}"),
    "lgamma": _library("lgamma", Exception),
}


def evaluate(op: str, type: str, *args: Any) -> Any:
    """The value of an operation on NumPy's numbers."""
    result = OPERATIONS[op].meaning(*args)
    return tuple(map(np.float64, result)) if type == "pair" else np.array(result).astype(type)[()]
