"""The enclosure of each operation, from what is known of its bounded arguments.

Rounding never changes the order of two numbers. So an operation that IEEE 754 rounds correctly has
the interval that it gives itself at the ends, and a single number stays a single number. The others
are widened afterwards, by their instruction's `slack`.
"""

from math import atan, erf, exp, log, pi, sqrt, tanh
from typing import NamedTuple

import numpy as np

from ..core.primitives import greater, lesser
from ..core.trig import sincos
from .forms import Enclosure, anything, between

SINE_ERROR = 1e-13  # a hundred times that of `sincos`
WIDEST_ANGLE = 1e9


class Known(NamedTuple):
    low: float
    high: float
    centre: float
    radius: float


def largest(x: Known) -> float:
    return greater(-x.low, x.high)


def hull(a: float, b: float, c: float, d: float) -> tuple[float, float]:
    return lesser(lesser(a, b), lesser(c, d)), greater(greater(a, b), greater(c, d))


def add(x: Known, y: Known) -> Enclosure:
    return Enclosure(1.0, 1.0, 0.0, 0.0, x.low + y.low, x.high + y.high)


def subtract(x: Known, y: Known) -> Enclosure:
    return Enclosure(1.0, -1.0, 0.0, 0.0, x.low - y.high, x.high - y.low)


def product(x: Known, y: Known, low: float, high: float) -> Enclosure:
    return Enclosure(y.centre, x.centre, -x.centre * y.centre, x.radius * y.radius, low, high)


def multiply(x: Known, y: Known) -> Enclosure:
    low, high = hull(x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high)
    return product(x, y, low, high)


def divide(x: Known, inverse: Known, y: Known) -> Enclosure:
    """Since 1 / y is bounded, y is not 0."""
    low, high = hull(x.low / y.low, x.low / y.high, x.high / y.low, x.high / y.high)
    return product(x, inverse, low, high)


def square(x: Known) -> Enclosure:
    least, half = greater(greater(x.low, -x.high), 0.0), x.radius * x.radius / 2
    offset, most = half - x.centre * x.centre, largest(x)
    return Enclosure(2 * x.centre, 0.0, offset, half, least * least, most * most)


def absolute(x: Known) -> Enclosure:
    if x.low >= 0:
        return Enclosure(1.0, 0.0, 0.0, 0.0, x.low, x.high)
    if x.high <= 0:
        return Enclosure(-1.0, 0.0, 0.0, 0.0, -x.high, -x.low)
    slope = (x.high + x.low) / (x.high - x.low)  # of the chord
    half = greater(x.high * (1 - slope), -x.low * (1 + slope)) / 2
    return Enclosure(slope, 0.0, half, half, 0.0, largest(x))


def extreme(x: Known, y: Known, below: float, above: float, greatest: bool) -> Enclosure:
    """The least or greatest of two, where x - y is from `below` < 0 to `above` > 0."""
    share = above / (above - below)
    half = greater((1 - share) * above, -share * below) / 2
    if greatest:
        low, high = greater(x.low, y.low), greater(x.high, y.high)
        return Enclosure(share, 1 - share, half, half, low, high)
    return Enclosure(1 - share, share, -half, half, lesser(x.low, y.low), lesser(x.high, y.high))


def either(x: Known, y: Known, below: float, above: float) -> Enclosure:
    low, high = lesser(x.low, y.low), greater(x.high, y.high)
    return Enclosure(0.5, 0.5, 0.0, greater(-below, above) / 2, low, high)


def remainder(x: Known, y: Known) -> Enclosure:
    """C's `fmod`, which is exact and has the sign of x."""
    if y.low <= 0 <= y.high:
        return anything()
    if largest(x) < greater(y.low, -y.high):
        return Enclosure(1.0, 0.0, 0.0, 0.0, x.low, x.high)
    divisor = largest(y)
    if y.low == y.high and (x.low > 0 or x.high < 0) and x.high - x.low < divisor / 2:
        low, high = np.fmod(x.low, divisor), np.fmod(x.high, divisor)
        if low <= high:
            return Enclosure(1.0, 0.0, low - x.low, 0.0, low, high)
    return between(-divisor if x.low < 0 else 0.0, divisor if x.high > 0 else 0.0)


def middle(x: Known) -> float:
    return (x.low + x.high) / 2


def tangent(
    x: Known, value: float, slope: float, bends: tuple[float, float], ends: tuple[float, float]
) -> Enclosure:
    """Taylor's theorem about the middle. The second derivative is between `bends`, and the function
    between `ends`."""
    at = middle(x)
    reach = greater(x.high - at, at - x.low)
    least, most = hull(bends[0], bends[1], 0.0, 0.0)
    if not abs(bends[0]) + abs(bends[1]) < 1e150 or not most - least > 1e-150:
        return between(lesser(ends[0], ends[1]), greater(ends[0], ends[1]))
    offset = value - slope * at + (most + least) * reach * reach / 4
    spread = (most - least) * reach * reach / 4
    return Enclosure(
        slope, 0.0, offset, spread, lesser(ends[0], ends[1]), greater(ends[0], ends[1])
    )


# Each of these four has a second derivative that only rises or only falls.


def reciprocal(x: Known) -> Enclosure:
    if not (x.low > 1e-100 or x.high < -1e-100):
        return anything()
    value, first, last = 1 / middle(x), 1 / x.low, 1 / x.high
    bends = 2 * first * first * first, 2 * last * last * last
    return tangent(x, value, -value * value, bends, (first, last))


def root(x: Known) -> Enclosure:
    if x.low < 0:
        return anything()
    value, first, last = sqrt(middle(x)), sqrt(x.low), sqrt(x.high)
    if x.low < 1e-100:
        return between(first, last)
    bends = -0.25 / (x.low * first), -0.25 / (x.high * last)
    return tangent(x, value, 0.5 / value, bends, (first, last))


def exponential(x: Known) -> Enclosure:
    if x.high > 200:
        return anything()
    value, ends = exp(middle(x)), (exp(x.low), exp(x.high))
    return tangent(x, value, value, ends, ends)


def logarithm(x: Known) -> Enclosure:
    if x.low < 1e-100:
        return anything()
    bends = -1 / (x.low * x.low), -1 / (x.high * x.high)
    return tangent(x, log(middle(x)), 1 / middle(x), bends, (log(x.low), log(x.high)))


def power(x: Known, y: Known) -> Enclosure:
    p, at, most = y.low, middle(x), largest(x)
    if x.low < 0:
        if y.high != p or p != np.floor(p) or p < 2:
            return anything()
        bend, top = p * (p - 1) * most ** (p - 2), most**p
        return tangent(x, at**p, p * at ** (p - 1), (-bend, bend), (-top * (p % 2), top))
    if x.low == 0 and p <= 0:
        return anything()
    ends = hull(x.low**p, x.low**y.high, x.high**p, x.high**y.high)
    if x.low < 1e-100 or y.high != p:
        return between(ends[0], ends[1])
    if p == 1:
        return Enclosure(1.0, 0.0, 0.0, 0.0, x.low, x.high)
    bends = p * (p - 1) * x.low**p / (x.low * x.low), p * (p - 1) * x.high**p / (x.high * x.high)
    return tangent(x, at**p, p * at**p / at, bends, ends)


def wave(x: Known, cosine: bool) -> Enclosure:
    """The second derivative is minus the function, which moves no faster than its argument."""
    top = 1 + SINE_ERROR
    if largest(x) > WIDEST_ANGLE:
        return anything()
    s, c = sincos(middle(x))
    value, slope = c if cosine else s, -s if cosine else c
    reach = greater(x.high - middle(x), middle(x) - x.low) + SINE_ERROR
    low, high = greater(value - reach, -top), lesser(value + reach, top)
    rule = tangent(x, value, slope, (-low, -high), (low, high))
    return Enclosure(rule.a, 0.0, rule.c, rule.spread + SINE_ERROR * (1 + reach), low, high)


def s_curve(x: Known, value: float, slope: float, first: float, last: float) -> Enclosure:
    """Each of the three below has a second derivative under both 1 and 2.3 |x|."""
    bend = lesser(2.3 * largest(x), 1.0)
    return tangent(x, value, slope, (-bend, bend), (first, last))


def arctangent(x: Known) -> Enclosure:
    at = middle(x)
    return s_curve(x, atan(at), 1 / (1 + at * at), atan(x.low), atan(x.high))


def hyperbolic_tangent(x: Known) -> Enclosure:
    small = exp(-2 * abs(middle(x)))
    slope = 4 * small / ((1 + small) * (1 + small))
    return s_curve(x, tanh(middle(x)), slope, tanh(x.low), tanh(x.high))


def error_function(x: Known) -> Enclosure:
    at = middle(x)
    return s_curve(x, erf(at), 2 / sqrt(pi) * exp(-at * at), erf(x.low), erf(x.high))
