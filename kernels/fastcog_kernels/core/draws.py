"""Draws for a user's task. None calls libm, so each gives the same bits on every machine.

They are traced with the task, and check their own arguments.
"""

from math import factorial, inf, sqrt, tau
from typing import Any

import numpy as np

from .logarithm import beyond_first, log
from .primitives import seldom
from .records import Stream
from .rng import below, random, wide_integer

EXACT = 2**53  # every integer up to this is a float too
FEW = 2**22  # so many values share a float's 53 bits evenly, to one part in two billion
LARGEST_MEAN = 1e15
SMALL_MEAN = 10
FACTORIALS = tuple(float(factorial(k)) for k in range(16))


def integers(rng: Stream, low: Any, high: Any) -> int:
    if seldom(not -EXACT <= low < high <= EXACT):
        raise ValueError("fastcog.integers needs low < high, both within ±2**53")
    if seldom(low != int(low) or high != int(high)):
        raise ValueError("fastcog.integers needs whole numbers for low and high")
    count = int(high) - int(low)
    return int(low) + (below(rng, count) if count <= FEW else _below_many(rng, count))


def _below_many(rng: Stream, count: int) -> int:
    """Words past the last whole multiple of `count` would favour the low values."""
    while True:
        word = wide_integer(rng)
        if word < 2**62 - 2**62 % count:
            return word % count


def choice(rng: Stream, weights: Any) -> int:
    total, signed = 0.0, False
    for index in range(len(weights)):
        total, signed = total + float(np.float64(weights[index])), signed | (weights[index] < 0)
    if seldom(signed or not 1e-300 < total < inf):
        raise ValueError("fastcog.choice needs finite weights, none negative and not all zero")
    mark, passed, chosen = random(rng) * total, 0.0, 0
    for index in range(len(weights)):  # to the end, so that it vectorises
        passed += float(np.float64(weights[index]))
        chosen += passed <= mark
    return chosen


def exponential(rng: Stream, mean: float = 1.0) -> float:
    if seldom(not 0 <= mean < inf):
        raise ValueError("fastcog.exponential needs a finite mean of 0 or more")
    return float(np.float64(mean)) * (0.0 - log(1.0 - random(rng)))


def poisson(rng: Stream, mean: float) -> int:
    if seldom(not 0 <= mean <= LARGEST_MEAN):
        raise ValueError("fastcog.poisson needs a mean from 0 to 1e15")
    wide = float(np.float64(mean))
    return _arrivals(rng, wide) if wide < SMALL_MEAN else _by_rejection(rng, wide)


def _arrivals(rng: Stream, time: float) -> int:
    """How many exponential gaps fit into a time."""
    count, passed = 0, exponential(rng, 1.0)
    while passed < time:
        count, passed = count + 1, passed + exponential(rng, 1.0)
    return count


def _by_rejection(rng: Stream, mean: float) -> int:
    """Hörmann's transformed rejection with a squeeze (PTRS), in his letters."""
    b = 0.931 + 2.53 * sqrt(mean)
    a, whole = -0.059 + 0.02483 * b, int(mean)
    while True:
        u, v = random(rng) - 0.5, 1.0 - random(rng)
        us = 0.5 - abs(u)
        if us < 0.013 and v > us:
            continue
        # The whole part of the mean is added last, or it would round away the fraction.
        k = whole + float(np.floor((2.0 * a / us + b) * u + (mean - whole) + 0.43))
        if us >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2.0):
            return int(k)
        hat = (1.1239 + 1.1328 / (b - 3.4)) / (a / (us * us) + b)
        if k >= 0.0 and log(v * hat) <= log_chance(k, mean):
            return int(k)


def log_chance(k: float, mean: float) -> float:
    """log(meanᵏ e⁻ᵐᵉᵃⁿ / k!), by Stirling's series, arranged so that no large terms cancel."""
    if k < len(FACTORIALS):
        return k * log(mean) - mean - log(FACTORIALS[int(k)])
    v, z = (k - mean) / (k + mean), 1.0 / (k * k)
    near = abs(v) < 0.17
    deviance = (k - mean) * v + k * beyond_first(v) if near else k * log(k / mean) - (k - mean)
    return -deviance - 0.5 * log(tau * k) - (1 / 12 - (1 / 360 - (1 / 1260 - z / 1680) * z) * z) / k
