"""Intervals for a share of trials, and for their mean return."""

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np


class Interval(NamedTuple):
    """Each is a number, or else all are arrays of one shape."""

    value: Any
    low: Any
    high: Any


def wilson(share: Any, trials: Any, confidence: float = 0.95) -> Interval:
    weight = NormalDist().inv_cdf((1 + confidence) / 2) ** 2 / trials
    centre = (share + weight / 2) / (1 + weight)
    half = np.sqrt(weight * (share * (1 - share) + weight / 4)) / (1 + weight)
    low, high = np.where(share > 0, centre - half, 0.0), np.where(share < 1, centre + half, 1.0)
    return Interval(share, low, high)


def student(returns: np.ndarray) -> Interval:
    """The 95% interval for the mean over the last axis. One trial gives none."""
    from scipy.special import stdtrit

    mean, freedom = returns.mean(-1), returns.shape[-1] - 1
    half = stdtrit(freedom, 0.975) * np.sqrt(returns.var(-1) / max(freedom, 1))
    return Interval(mean, mean - half, mean + half)
