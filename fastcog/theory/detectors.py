"""Feature detectors (section 3.3.1), as arrays of states × detectors that hold f_i(s)."""

from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from scipy.special import softmax

from ..base.arguments import exactly_typed
from . import checks


@exactly_typed
def partition(regions: Iterable[Hashable]) -> np.ndarray:
    """One detector a region, in order of first appearance (Figure 13).

    Args:
        regions: The name of each state's region.

    Returns:
        States × detectors.

    Example:
        >>> theory.partition(["edge", "in", "edge"]).tolist()
        [[1.0, 0.0], [0.0, 1.0], [1.0, 0.0]]
    """
    numbers: dict[Hashable, int] = {}
    region = np.array([numbers.setdefault(name, len(numbers)) for name in regions])
    _check_size(len(region), len(numbers))
    return (region[:, None] == np.arange(len(numbers))).astype(float)


@exactly_typed
def tiles(points: ArrayLike, low: ArrayLike, high: ArrayLike, normalise: bool = True) -> np.ndarray:
    """Boxes that may overlap: tile i holds the points with `low[i] <= point <= high[i]`.

    Args:
        points: States × coordinates.
        low: Each tile's lowest corner.
        high: Each tile's highest corner.
        normalise: Make the detectors sum to 1 at each point.

    Returns:
        States × detectors.

    Example:
        >>> theory.tiles([[0], [1], [2]], low=[[0], [1]], high=[[1], [2]]).tolist()
        [[1.0, 0.0], [0.5, 0.5], [0.0, 1.0]]
    """
    at = checks.finite(points, "points", (None, None))
    lows = checks.shaped(low, "low", (None, at.shape[1]))
    highs = checks.shaped(high, "high", lows.shape)
    checks.require((lows <= highs).all(), "each tile needs low <= high")
    _check_size(len(at), len(lows))
    inside = np.column_stack(
        [((a <= at) & (at <= b)).all(1) for a, b in zip(lows, highs, strict=True)]
    )
    if not normalise:
        return inside.astype(float)
    covering = inside.sum(1)
    checks.require(covering.all(), f"no tile holds the point {at[covering.argmin()].tolist()}")
    return inside / covering[:, None]


@exactly_typed
def gaussians(
    points: ArrayLike, centres: ArrayLike, width: ArrayLike, normalise: bool = True
) -> np.ndarray:
    """Detectors of the form exp(-|point - centre|² / width).

    Args:
        points: States × coordinates.
        centres: Detectors × coordinates.
        width: 2σ², shared or one a centre.
        normalise: Make the detectors sum to 1 at each point.

    Returns:
        States × detectors.

    Example:
        >>> theory.gaussians([[0], [1]], centres=[[0], [2]], width=2).round(2).tolist()
        [[0.88, 0.12], [0.5, 0.5]]
    """
    at = checks.finite(points, "points", (None, None))
    means = checks.finite(centres, "centres", (None, at.shape[1]))
    widths = checks.finite(width, "width", (len(means),) if np.ndim(width) else ())
    checks.require((widths > 0).all(), "width must be above 0")
    _check_size(len(at), len(means))
    exponents = -cdist(at, means, "sqeuclidean") / widths
    return softmax(exponents, axis=1) if normalise else np.exp(exponents)


def checked_detectors(detectors: ArrayLike, states: int) -> np.ndarray:
    f = checks.non_negative(detectors, "detectors (states × detectors)", (states, None))
    _check_size(*f.shape)
    checks.require(f.any(0).all(), f"detector {f.any(0).argmin()} recognises no state")
    return f


def _check_size(states: int, detectors: int) -> None:
    checks.within(states * detectors, checks.MAX_ACTIVATIONS, "activations (states × detectors)")
