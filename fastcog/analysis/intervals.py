"""95% intervals for the scores of frozen trials."""

from math import nan
from statistics import NormalDist

import numpy as np

from ..learning.confirmation import interval


def wilson(share: np.ndarray, trials: int) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's, for each share."""
    weight = NormalDist().inv_cdf(0.975) ** 2 / trials
    centre = (share + weight / 2) / (1 + weight)
    half = np.sqrt(weight * (share * (1 - share) + weight / 4)) / (1 + weight)
    return np.where(share > 0, centre - half, 0.0), np.where(share < 1, centre + half, 1.0)


def student(mean: np.ndarray, returns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Student's, for the mean along the last axis. One trial gives none."""
    from scipy.special import stdtrit

    variance, freedom = np.square(returns - mean[..., None]).mean(-1), returns.shape[-1] - 1
    half = stdtrit(freedom, 0.975) * np.sqrt(variance / max(freedom, 1))
    return mean - half, mean + half


def paired(gains: np.ndarray, survival: bool) -> tuple[float, float, float]:
    """The mean of some differences of score, and its interval.

    Two controllers may survive from the same starts, and still differ on a rare one. So that
    interval allows for one unseen trial either way.
    """
    mean = gains.mean()
    if np.isnan(mean):
        return nan, nan, nan
    low, high = interval(gains, -1.0, 1.0) if survival else student(mean, gains)
    return float(mean), float(low), float(high)
