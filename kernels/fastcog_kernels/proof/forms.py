"""Affine forms (Comba and Stolfi 1993), each with an interval beside it.

A row of `forms` encloses a number. For the values that the *symbols* ε have, each within ±1:

    low <= number <= high   and   |number - centre - Σ coefficient · ε| <= error

Its radius is Σ |coefficient| + error. A row that is not `bounded` has no form, and if its `low`
and `high` are NaN the number may be anything, NaN included.
"""

from math import inf, nan
from typing import NamedTuple

import numpy as np

from ..core.primitives import WIDTH, greater, lesser, load, splat, store
from ..core.slots import out_of_line

LOW, HIGH, CENTRE, ERROR, RADIUS = range(5)
FIRST = WIDTH  # the column of the first coefficient
# The share of its terms' sizes that each result adds to its error. That is over 30 times the
# rounding of a sum of 128 terms, so `centre ± radius` needs no rounding outwards.
ROUNDING = 2.0**-40
UNDERFLOW = 1e-100
HUGE = 1e100  # so that no product of two sizes overflows


class Enclosure(NamedTuple):
    """The result of an operation on x and y: within `spread` of `a·x + b·y + c`, and from `low` to
    `high`."""

    a: float
    b: float
    c: float
    spread: float
    low: float
    high: float


def between(low: float, high: float) -> Enclosure:
    return Enclosure(0.0, 0.0, 0.0, inf, low, high)


def anything() -> Enclosure:
    return between(nan, nan)


def bounded(forms: np.ndarray, row: int) -> bool:
    return size(forms, row) < HUGE


def size(forms: np.ndarray, row: int) -> float:
    return abs(forms[row, CENTRE]) + forms[row, RADIUS]


def copy(source: np.ndarray, row: int, forms: np.ndarray, out: int) -> None:
    for k in range(0, forms.shape[1], WIDTH):
        store(forms[out], k, load(source[row], k))


def set_range(forms: np.ndarray, out: int, low: float, high: float) -> None:
    for k in range(FIRST, forms.shape[1], WIDTH):
        store(forms[out], k, splat(0.0))
    error = 0.0 if low == high else (high - low) / 2 + ROUNDING * (abs(low) + abs(high)) + UNDERFLOW
    forms[out, LOW], forms[out, HIGH] = low, high
    forms[out, CENTRE] = low if low == high else (low + high) / 2
    forms[out, ERROR] = forms[out, RADIUS] = error


def finish(forms: np.ndarray, out: int, centre: float, error: float, terms: float) -> None:
    """Complete a form whose coefficients are in place. `terms` is the sum of its terms' sizes."""
    row, error = forms[out], error + ROUNDING * terms + UNDERFLOW
    radius = error
    for k in range(FIRST, len(row), WIDTH):
        first = (abs(row[k]) + abs(row[k + 4])) + (abs(row[k + 2]) + abs(row[k + 6]))
        radius += first + (abs(row[k + 1]) + abs(row[k + 5])) + (abs(row[k + 3]) + abs(row[k + 7]))
    row[CENTRE], row[ERROR], row[RADIUS] = centre, error, radius
    row[LOW], row[HIGH] = centre - radius, centre + radius


def mix(forms: np.ndarray, out: int, x: int, y: int, rule: Enclosure) -> None:
    """The form of a rule, with the interval that the form alone gives."""
    a, b = rule.a, rule.b
    centre = a * forms[x, CENTRE] + b * forms[y, CENTRE] + rule.c
    error = abs(a) * forms[x, ERROR] + abs(b) * forms[y, ERROR] + rule.spread
    terms = abs(a) * size(forms, x) + abs(b) * size(forms, y) + abs(rule.c) + rule.spread
    for k in range(FIRST, forms.shape[1], WIDTH):
        store(forms[out], k, a * load(forms[x], k) + b * load(forms[y], k))
    finish(forms, out, centre, error, terms)


def settle(forms: np.ndarray, out: int, x: int, y: int, rule: Enclosure) -> None:
    """Store a result. The form is dropped where the interval alone is the narrower."""
    low, high = rule.low, rule.high
    if rule.spread < high - low:
        mix(forms, out, x, y, rule)
        low, high = greater(forms[out, LOW], low), lesser(forms[out, HIGH], high)
        if bounded(forms, out) and 2 * forms[out, ERROR] <= 1.000001 * (high - low):
            forms[out, LOW], forms[out, HIGH] = low, high
            return
    set_range(forms, out, low, high)


@out_of_line
def combine(
    source: np.ndarray, rows: np.ndarray, weights: np.ndarray, forms: np.ndarray, out: int
) -> None:
    """The exact sum of each weight times its bounded row, and of the last weight.

    It holds too for weights that differ from these by their own rounding.
    """
    centre, error, terms = weights[len(rows)], 0.0, abs(weights[len(rows)])
    for i in range(len(rows)):
        centre += weights[i] * source[rows[i], CENTRE]
        error += abs(weights[i]) * source[rows[i], ERROR]
        terms += abs(weights[i]) * size(source, rows[i])
    for k in range(FIRST, forms.shape[1], WIDTH):
        total = splat(0.0)
        for i in range(len(rows)):
            total = total + weights[i] * load(source[rows[i]], k)
        store(forms[out], k, total)
    finish(forms, out, centre, error, terms)


def keep_whole(forms: np.ndarray, row: int) -> None:
    """For a number that is known to be whole."""
    low, high = np.ceil(forms[row, LOW]), np.floor(forms[row, HIGH])
    if low <= high:
        set_range(forms, row, low, high)
