"""Generalised action values (chapter 4): the weights that a representation settles on.

`probabilities` is P(s) under the sampling policy. Only its proportions matter, so counts serve.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import nnls

from ..base.arguments import exactly_typed
from . import checks
from .detectors import checked_detectors
from .process import Process
from .values import optimal_values, policy_values

HULL_TOLERANCE = 1e-8  # as a share of the largest value


@exactly_typed
def one_step_weights(
    process: Process,
    detectors: ArrayLike,
    probabilities: ArrayLike,
    policy: ArrayLike | None = None,
) -> np.ndarray:
    """Soft state aggregation (Equations 30-33), or a partition's one-step values (23, 26-28).

    These equations describe a smaller process whose states are the detectors.

    Args:
        process: The `Process`.
        detectors: States × detectors.
        probabilities: P(s), or counts of visits.
        policy: Each action's chance at each detector. By default the policy is optimal.

    Returns:
        That process's values, as detectors × actions.

    Example:
        >>> grid = theory.two_action_gridworld(2)
        >>> regions = theory.partition(["start", "rest", "rest"])
        >>> theory.one_step_weights(grid, regions, [1, 3, 1]).round(2).tolist()
        [[0.45, 0.45], [-0.5, 0.5]]
    """
    checks.require(process.available.all(), "states that share values need the same actions")
    f = checked_detectors(detectors, len(process.states))
    checks.distribution(f, "for soft state aggregation, the detectors", f.shape)
    members = _members(f, probabilities)
    pairs = sparse.kron(sparse.csr_array(members), sparse.eye_array(len(process.actions)))
    clusters = Process(
        range(len(members)),
        process.actions,
        pairs @ process.transitions @ sparse.csr_array(f),
        members @ process.rewards,
        process.start @ f,
        process.gamma,
    )
    return optimal_values(clusters) if policy is None else policy_values(clusters, policy)


@exactly_typed
def regional_weights(
    values: ArrayLike, detectors: ArrayLike, probabilities: ArrayLike
) -> np.ndarray:
    """Each detector's mean of the values, which minimises regional errors (Equation 38).

    Given a partition and a policy's values, these are the whole-path region values (23 and 25).

    Args:
        values: Q, as states × actions.
        detectors: States × detectors.
        probabilities: P(s), or counts of visits.

    Returns:
        Detectors × actions.

    Example:
        >>> theory.regional_weights([[1, 0], [0, 1]], [[1], [1]], probabilities=[3, 1]).tolist()
        [[0.75, 0.25]]
    """
    q, f = _paired(values, detectors)
    return _members(f, probabilities) @ q


@exactly_typed
def global_weights(values: ArrayLike, detectors: ArrayLike, probabilities: ArrayLike) -> np.ndarray:
    """The weights that minimise the global error (Equation 41); the smallest, if several do.

    Args:
        values: Q, as states × actions.
        detectors: States × detectors.
        probabilities: P(s), or counts of visits.

    Returns:
        Detectors × actions.

    Example:
        >>> theory.global_weights([[1], [0]], [[1, 0], [0.5, 0.5]], [1, 1]).round(2).tolist()
        [[1.0], [-1.0]]
    """
    q, f = _paired(values, detectors)
    root = np.sqrt(_checked_probabilities(probabilities, len(f)))[:, None]
    return np.linalg.lstsq(root * f, root * q)[0]


@exactly_typed
def is_convex(weights: ArrayLike, values: ArrayLike, detectors: ArrayLike) -> np.ndarray:
    """Definition 4.1: is a detector's row of weights a convex combination of the rows of values
    at the states that it recognises? One set of coefficients must serve every action.

    Args:
        weights: Detectors × actions.
        values: Q, as states × actions.
        detectors: States × detectors.

    Returns:
        The answer for each detector.

    Example:
        >>> theory.is_convex([[1], [-1]], [[1], [0]], [[1, 0], [0.5, 0.5]]).tolist()
        [True, False]
    """
    q, f = _paired(values, detectors)
    w = checks.finite(weights, "weights (detectors × actions)", (f.shape[1], q.shape[1]))
    scale = abs(q).max() or 1.0
    return np.array([_in_hull(q[f[:, i] > 0] / scale, w[i] / scale) for i in range(len(w))])


def _in_hull(points: np.ndarray, target: np.ndarray) -> bool:
    with_sum = np.vstack([points.T, np.ones(len(points))])
    return nnls(with_sum, np.append(target, 1.0))[1] <= HULL_TOLERANCE


def _members(f: np.ndarray, probabilities: ArrayLike) -> np.ndarray:
    """Pr{s | S_i} of Equation 31. An unvisited detector takes its states as equally likely."""
    joint = f * _checked_probabilities(probabilities, len(f))[:, None]
    joint = np.where(joint.any(0), joint, f)
    return (joint / joint.sum(0)).T


def _paired(values: ArrayLike, detectors: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    q = checks.action_values(values, "values")
    checks.require(np.isfinite(q).all(), "states that share values need the same actions")
    return q, checked_detectors(detectors, len(q))


def _checked_probabilities(probabilities: ArrayLike, states: int) -> np.ndarray:
    p = checks.non_negative(probabilities, "probabilities", (states,))
    checks.require(p.any(), "probabilities must not all be 0")
    return p
