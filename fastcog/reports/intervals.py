"""Estimates with 95% intervals, from SciPy."""

import warnings
from collections.abc import Callable
from math import hypot, nan
from typing import NamedTuple

import numpy as np

from ..base import purposes

CONFIDENCE = 0.95
RESAMPLES, FEWEST_RESAMPLES = 2000, 200
DRAWS = 20_000_000  # the most runs drawn in all, so a large sample gets fewer resamples
BATCH = 2_000_000  # numbers in memory at once
STATISTICS = "median", "mean", "iqm"


class Estimate(NamedTuple):
    """A value with its interval. Either is NaN if there are too few runs."""

    value: float
    low: float = nan
    high: float = nan


class Resampled(NamedTuple):
    value: float
    draws: np.ndarray

    def estimate(self) -> Estimate:
        """The value, with its percentile interval."""
        if not len(self.draws) or not np.isfinite(self.draws).all():
            return Estimate(self.value)
        low, high = np.quantile(self.draws, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
        return Estimate(self.value, float(low), float(high))

    def minus(self, other: "Resampled") -> "Resampled":
        """The two were resampled independently, so their draws may be paired in any order."""
        both = min(len(self.draws), len(other.draws))
        with np.errstate(all="ignore"):
            return Resampled(self.value - other.value, self.draws[:both] - other.draws[:both])


def rate(successes: int, runs: int) -> Estimate:
    """The share of successes, with Wilson's interval."""
    from scipy import stats

    if not runs:
        return Estimate(nan)
    low, high = stats.binomtest(successes, runs).proportion_ci(CONFIDENCE, method="wilson")
    return Estimate(successes / runs, float(low), float(high))


def rate_difference(first: Estimate, second: Estimate) -> Estimate:
    """`first - second`, with Newcombe's interval, which combines the two Wilson intervals."""
    difference = first.value - second.value
    below = hypot(first.value - first.low, second.high - second.value)
    above = hypot(first.high - first.value, second.value - second.low)
    return Estimate(difference, difference - below, difference + above)


def resample(values: np.ndarray, stream: int) -> dict[str, Resampled]:
    """Each of `STATISTICS` of one measure of some runs. Streams are fixed and independent."""
    with warnings.catch_warnings(action="ignore"):  # NumPy warns of an empty or NaN measure
        centres = _centres(values, -1)
    draws = _bootstrap([values], _centres, stream) if len(values) > 1 else np.zeros((3, 0))
    return {name: Resampled(float(centres[k]), draws[k]) for k, name in enumerate(STATISTICS)}


def _centres(values: np.ndarray, axis: int) -> np.ndarray:
    return np.stack([centre(values, axis) for centre in (np.median, np.mean, iqm)])


def iqm(values: np.ndarray, axis: int = -1) -> np.ndarray:
    """The interquartile mean: that of all but the lowest and highest quarters, in whole runs."""
    runs = values.shape[axis]
    middle = np.sort(values, axis).take(np.arange(runs // 4, runs - runs // 4), axis)
    return np.where(np.isnan(values).any(axis), nan, middle.mean(axis))


def chance_above(first: np.ndarray, second: np.ndarray) -> Estimate:
    """The probability that a run of `first` is above one of `second`. A tie counts as half."""
    if not len(first) or not len(second) or np.isnan(np.append(first, second)).any():
        return Estimate(nan)
    few = min(len(first), len(second)) < 2
    draws = np.zeros(0) if few else _bootstrap([first, second], _share_above, 0)
    return Resampled(float(_share_above(first, second, -1)), draws).estimate()


def _share_above(first: np.ndarray, second: np.ndarray, axis: int) -> np.ndarray:
    """Mann and Whitney's U, as a share of the pairs."""
    from scipy import stats

    pairs = first.shape[axis] * second.shape[axis]
    return stats.mannwhitneyu(first, second, axis=axis, method="asymptotic").statistic / pairs


def _bootstrap(samples: list[np.ndarray], statistic: Callable, stream: int) -> np.ndarray:
    """The statistic's draws. Each sample is resampled by itself."""
    from scipy import stats

    runs = max(map(len, samples))
    with warnings.catch_warnings(action="ignore"):
        return stats.bootstrap(
            samples,
            statistic,
            n_resamples=min(RESAMPLES, max(FEWEST_RESAMPLES, DRAWS // runs)),
            batch=max(1, BATCH // sum(sample.size for sample in samples)),
            method="percentile",
            rng=np.random.SeedSequence(0, spawn_key=(purposes.SWEEP, stream)),
        ).bootstrap_distribution
