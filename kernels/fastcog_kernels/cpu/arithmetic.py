"""Python's arithmetic, in functions that Numba can compile.

Each gives Python's answer or raises. An integer that Python would let grow past 64 bits raises too.
"""

import math
import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.primitives import fma, rint, seldom

MOST, LEAST = 2**63 - 1, -(2**63)
EXACT = 2**53  # every integer up to this is a float too
NEAR_MOST = 2.0**63 - 2.0**12  # less the error of a product in floats
HUGE = sys.float_info.max
TOO_LARGE = "a compiled integer has 64 bits, so use a float"
BY_ZERO = "division by zero"


def add(a: int, b: int) -> int:
    if seldom(a > MOST - b if b > 0 else a < LEAST - b):
        raise OverflowError(TOO_LARGE)
    return a + b


def sub(a: int, b: int) -> int:
    if seldom(a > MOST + b if b < 0 else a < LEAST + b):
        raise OverflowError(TOO_LARGE)
    return a - b


def mul(a: int, b: int) -> int:
    if seldom(abs(float(a) * float(b)) > NEAR_MOST):
        raise OverflowError(TOO_LARGE)
    return a * b


def neg(a: int) -> int:
    return sub(0, a)


def complement(a: int) -> int:
    return ~a


def magnitude(a: int) -> int:
    return neg(a) if a < 0 else a


def total(items: Any, start: int = 0) -> int:
    result = int(start)
    for item in items:
        result = add(result, item)
    return result


def lshift(a: int, count: int) -> int:
    if seldom(a != 0 and (count > 63 or magnitude(a) > rshift(MOST, count))):
        raise OverflowError(TOO_LARGE)
    return rshift(a, min(count, 0)) << min(count, 63)


def rshift(a: int, count: int) -> int:
    if seldom(count < 0):
        raise ValueError("negative shift count")
    return a >> min(count, 63)


def dividing(divide: Callable) -> Callable:
    def divided(a: Any, b: Any) -> Any:
        if seldom(b == 0):
            raise ZeroDivisionError(BY_ZERO)
        if seldom(isinstance(a, int) and a == LEAST):
            raise OverflowError(TOO_LARGE)
        return divide(a, b)

    return divided


def comparing(compare: Callable) -> Callable:
    def compared(a: Any, b: Any) -> bool:
        """Of an integer and a float, which Python compares without rounding."""
        if seldom(float(a) == float(b) and abs(float(a)) >= EXACT):
            raise OverflowError("an integer is too large to compare with a float")
        return compare(a, b)

    return compared


def whole_power(base: int, exponent: int) -> int:
    if seldom(exponent < 0 and magnitude(base) != 1):
        raise ValueError("an integer to a negative power needs a float for its base, such as 2.0")
    result, left = 1, exponent & 1 if exponent < 0 else exponent
    while left:
        result, left = mul(result, base) if left & 1 else result, left >> 1
        base = mul(base, base) if left else base
    return result


def power(base: float, exponent: float) -> float:
    return in_range(base**exponent, base, exponent)


def power_of(exponent: int) -> Callable:
    def multiplied(base: float, _: int) -> float:
        """Products vectorise, and `pow` does not."""
        result = base**exponent if exponent >= 0 else 1.0 / base ** abs(exponent)
        if seldom(abs(result) > HUGE):
            raise OverflowError("a power is infinite")
        return result

    return multiplied


def in_range(result: float, x: float, y: float) -> float:
    """The rule of Python's `math`: NaN may come only from NaN, and infinity only from infinity."""
    finite, numbers = (abs(x) <= HUGE) & (abs(y) <= HUGE), (x == x) & (y == y)
    if seldom((finite & (abs(result) > HUGE)) | (numbers & (result != result))):
        raise ValueError("math domain or range error")
    return result


def whole(x: float) -> int:
    if seldom(not abs(x) < 2.0**63):
        raise OverflowError(TOO_LARGE)
    return int(x)


def signed(a: np.uint64) -> int:
    if seldom(np.int64(a) < 0):
        raise OverflowError(TOO_LARGE)
    return int(np.int64(a))


def nearest(x: float) -> int:
    return whole(rint(x))


def rounded(x: float, places: int) -> float:
    """Python rounds the exact value, so a tie that only scaling has made is no tie."""
    if abs(places) > 22:  # the last power of ten that is a float
        raise OverflowError("a compiled round takes up to 22 places")
    unit = 10.0 ** float(abs(places))
    scaled = x * unit if places >= 0 else x / unit
    if not abs(scaled) < EXACT:
        return x
    lost, near = fma(x, unit, -scaled) if places >= 0 else fma(-scaled, unit, x), rint(scaled)
    if abs(scaled - near) == 0.5 and lost != 0:
        near = math.copysign(scaled + math.copysign(0.5, lost), x)
    return near / unit if places >= 0 else near * unit


def rounded_whole(a: int, places: int) -> int:
    if seldom(places < 0 and magnitude(a) > EXACT // 2):
        raise OverflowError("an integer is too large to round")
    return a if places >= 0 else whole(rounded(float(a), places))


def assigned(flag: bool) -> None:
    if seldom(not flag):
        raise UnboundLocalError("a variable is read before it is given a value")


def same(a: Any) -> Any:
    return a


def narrowed(ufunc: Any, kind: type, wraps: bool) -> Callable:
    """An operator on NumPy's smaller numbers, which Numba would widen."""
    rough = {np.add: operator.add, np.subtract: operator.sub, np.multiply: operator.mul}
    rough |= {np.power: operator.pow}
    integer = issubclass(kind, np.integer)
    watched = integer and ufunc in rough and not wraps
    estimate, span = rough.get(ufunc, operator.add), 256.0 ** np.dtype(kind).itemsize

    def of_one(a: Any) -> Any:
        return ufunc(a)

    def of_two(a: Any, b: Any) -> Any:
        result = ufunc(kind(a), kind(b))
        if seldom(integer and (kind(a) != a or kind(b) != b)):
            raise OverflowError("an integer is out of range for the NumPy type beside it")
        if seldom(watched and abs(float(result) - estimate(float(a), float(b))) > span / 4):
            raise OverflowError("a small NumPy integer has overflowed: convert it with int()")
        return result

    return of_one if ufunc.nin == 1 else of_two
