"""How far each of `inspect`'s estimates may be from the truth."""

from typing import NamedTuple

import numpy as np

from .look_ahead import Measured

CONFIDENCE = 0.95  # that all the intervals of one kind hold together


class Margins(NamedTuple):
    """Half the width of an interval, by site and action."""

    value: np.ndarray
    gain: np.ndarray  # over the policy's action


def margins(sites: np.ndarray) -> Margins:
    """Student's intervals with Bonferroni's correction, or none where there is no noise.

    A few samples can miss a rare event and agree exactly. So each sum of squares gets one more
    deviation, as large as any that was seen at any state.
    """
    noisy, count = sites[sites["noisy"]], sites["samples"].max()
    value, gain = np.zeros((2, *sites["value"].shape))
    if len(noisy):
        factor = _quantile(count - 1, noisy["value"].size) / np.sqrt(count * (count - 1))
        unseen = noisy["reach"].max() ** 2
        value[sites["noisy"]] = factor * np.sqrt(noisy["squares"] + unseen)
        gain[sites["noisy"]] = factor * np.sqrt(noisy["gain_squares"] + unseen)
        gain[np.arange(len(sites)), sites["action"]] = 0
    return Margins(value, gain)


def region_means(
    measured: Measured, margin: np.ndarray, region: np.ndarray, regions: int, visited: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each region's action values, averaged over its visits, and their margins.

    `margin` and `region` are those of the sites. A region with no site has infinite margins.
    """
    values, visits = measured.sites["value"], np.bincount(measured.site)[:, None]

    def total(by_site: np.ndarray) -> np.ndarray:
        return np.transpose([np.bincount(region, column, regions) for column in by_site.T])

    count = total(visits)
    mean = total(visits * values) / np.maximum(count, 1)
    squares = total((visits * margin) ** 2)
    # Sampling the visits adds an error, with a correction for a finite population.
    if unexamined := 1 - len(measured.rows) / visited:
        spread = total(visits * (values - mean[region]) ** 2) + np.ptp(values) ** 2
        squares += _quantile(np.inf, mean.size) ** 2 * spread * unexamined
    return mean, np.where(count, np.sqrt(squares) / np.maximum(count, 1), np.inf)


def _quantile(freedom: float, intervals: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - (1 - CONFIDENCE) / 2 / intervals))
