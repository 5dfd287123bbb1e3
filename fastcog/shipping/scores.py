"""Prototypes as scores, of which the nearest prototype has the highest.

A squared distance is the square of the observation, which all prototypes share, and a plane.
Only along a circle does a score keep its square.
"""

from typing import NamedTuple

import numpy as np

from ..policies.partitions import Prototypes
from ..policies.partitions.prototypes import circles


class Scores(NamedTuple):
    planes: np.ndarray
    """For each prototype, an offset and then a slope for each variable."""
    periods: dict[int, float]
    """By variable, the length of each circle along which the prototypes differ."""
    weight: np.ndarray
    """For each variable, its weight in a squared distance. Along a circle, a score loses half of
    this times the square of the short way round."""
    centre: np.ndarray
    """Where a prototype's slopes would be 0."""


def scores_of(partition: Prototypes) -> Scores:
    """The variable in which the prototypes differ most has the weight 1, unless its scale is so
    far from 1 that a float might not hold the square."""
    points, scale = np.array(partition.prototypes), np.array(partition.scale)
    spread = np.ptp(points, axis=0) / scale
    lengths = circles(partition.period, len(scale))
    periods = {d: length for d, length in enumerate(lengths) if length and spread[d]}
    lead = scale[spread.argmax()]
    weight = np.square(lead / scale) / (1.0 if 1e-6 < lead < 1e6 else lead)
    # A median keeps the slopes small beside a far prototype, and makes some of them 0.
    centre = np.sort(points, axis=0)[(len(points) - 1) // 2]
    slopes = (points - centre) * weight
    slopes[:, [*periods]] = 0.0
    offsets = -(slopes * (points + centre)).sum(axis=1) / 2
    return Scores(np.column_stack([offsets, slopes]) + 0.0, periods, weight, centre)
