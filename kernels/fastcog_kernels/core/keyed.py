"""Tuples of random numbers made from one key, by SplitMix64 (Steele, Lea and Flood).

They take nothing from a stream, and vectorise. Each call of a leaf gives two numbers.
"""

from collections.abc import Callable
from functools import cache
from math import pi, sqrt

import numpy as np

from .logarithm import log
from .records import State
from .trig import near_zero

STRIDE = 0x2545F4914F6CDD1D  # between the keys of a tuple's entries
ONE = 0x3FF0000000000000  # the bits of 1.0


def mixed(key: np.uint64) -> np.uint64:
    word = np.multiply(key ^ (key >> np.uint64(30)), np.uint64(0xBF58476D1CE4E5B9))
    word = np.multiply(word ^ (word >> np.uint64(27)), np.uint64(0x94D049BB133111EB))
    return word ^ (word >> np.uint64(31))


def further(key: np.uint64, entries: int) -> np.uint64:
    return np.add(key, np.multiply(np.uint64(entries), np.uint64(STRIDE)))  # these wrap silently


def share(word: np.uint64) -> float:
    """In [0, 1), from the top 52 bits. Few processors convert vectors of 64-bit integers."""
    return float(np.uint64((word >> np.uint64(12)) | np.uint64(ONE)).view(np.float64)) - 1.0


def between(key: np.uint64, low: State, high: State) -> State:
    """Drawn evenly."""
    first, second = share(mixed(key)), share(mixed(further(key, 1)))
    return low[0] + (high[0] - low[0]) * first, low[-1] + (high[-1] - low[-1]) * second


def around(key: np.uint64, mean: State, spread: State) -> State:
    """Normal, by Box and Muller. The angle is doubled twice, so that it needs no reduction."""
    radius = sqrt(-2.0 * log(1.0 - share(mixed(key))))
    sine, cosine = near_zero((share(mixed(further(key, 1))) - 0.5) * (pi / 2))
    for _ in range(2):
        sine, cosine = 2.0 * sine * cosine, (cosine - sine) * (cosine + sine)
    return mean[0] + spread[0] * radius * sine, mean[-1] + spread[-1] * radius * cosine


@cache
def each(leaf: Callable, size: int) -> Callable:
    """`between` or `around`, for tuples of this size. Numba cannot build one in a loop."""
    if size == 0:
        return lambda key, a, b: a
    if size <= 2:
        return leaf if size == 2 else lambda key, a, b: leaf(key, a, b)[:1]
    half = (size + 2) // 4 * 2
    first, second = each(leaf, half), each(leaf, size - half)

    def halves(key: np.uint64, a: State, b: State) -> State:
        return first(key, a[:half], b[:half]) + second(further(key, half), a[half:], b[half:])

    return halves
