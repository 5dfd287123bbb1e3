"""Preference sets, pure sets and feature importance (sections 3.3.3 and 3.4).

Each takes a row of action values for every state, region or detector.
"""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..base.arguments import exactly_typed
from ..base.inputs import InputError
from . import checks

# A relative allowance, so that 0.7 is within 0.1 of 0.8 as it is on paper.
ROUNDING = 1e-12


def close(first: np.ndarray, second: np.ndarray, tolerance: float) -> np.ndarray:
    return abs(first - second) <= tolerance + ROUNDING * (abs(first) + tolerance)


def preferred(values: np.ndarray, tolerance: float) -> np.ndarray:
    return close(values.max(1, keepdims=True), values, tolerance)


@exactly_typed
def preference_sets(values: ArrayLike, tolerance: float = 0.0) -> np.ndarray:
    """The actions that are near their state's best (section 3.3.3).

    Args:
        values: Q, as states × actions.
        tolerance: How far below the best an action may be.

    Returns:
        States × actions, True for those actions.

    Example:
        >>> theory.preference_sets([[0.9, 0.8, 0.1]], tolerance=0.1).tolist()
        [[True, True, False]]
    """
    checks.non_negative(tolerance, "the tolerance", ())
    return preferred(checks.action_values(values, "values"), tolerance)


@exactly_typed
def is_pure(values: ArrayLike, tolerance: float = 0.0) -> bool:
    """Do all these states have the same preference set?

    Args:
        values: Q, as states × actions.
        tolerance: How far below the best an action may be.

    Returns:
        True for a pure set, and False for a mixed one.

    Example:
        >>> theory.is_pure([[0.9, 0.1], [0.2, 0.7]])
        False
    """
    sets = preference_sets(values, tolerance)
    return bool((sets == sets[0]).all())


@exactly_typed
def importance(
    values: ArrayLike,
    measure: Literal["gap", "deviation", "half_difference"] = "gap",
    epsilon: float = 0.0,
) -> np.ndarray:
    """How much the choice of action matters in each row (section 3.4.2).

    - gap: from the best action to the best one outside pref_ε, or 0 where there is none.
    - deviation: the standard deviation of the values.
    - half_difference: |w₁ - w₂| / 2, for two actions.

    Args:
        values: Q, as states × actions.
        measure: One of those three.
        epsilon: ε, for the gap.

    Returns:
        An array with an entry for each row.

    Example:
        >>> print(theory.importance([[1.0, 0.25], [0.5, 0.5]]))
        [0.75 0.  ]
    """
    q = checks.action_values(values, "values")
    available = q > -np.inf
    if measure == "gap":
        others = available & ~preference_sets(q, epsilon)
        return np.where(others.any(1), q.max(1) - q.max(1, where=others, initial=-np.inf), 0.0)
    if measure == "deviation":
        return np.where(available, q, 0).std(1, where=available)
    if measure == "half_difference":
        checks.require(q.shape[1] == 2, f"half_difference needs two actions, not {q.shape[1]}")
        return np.where(available.all(1), abs(q[:, 0] - q[:, 1]) / 2, 0.0)
    raise InputError(f"measure must be gap, deviation or half_difference, not {measure!r}")
