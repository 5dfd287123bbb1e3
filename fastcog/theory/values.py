"""Exact values and state frequencies under a discrete representation (section 2.2.1).

A policy gives each action's probability at each state. None stands for the random policy.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import spsolve

from ..base.arguments import exactly_typed
from . import checks
from .preferences import preferred
from .process import Process


@exactly_typed
def look_ahead(process: Process, values: ArrayLike) -> np.ndarray:
    """Each action's reward, plus the discounted best value that follows (Definition 3.1).

    Args:
        process: The `Process`.
        values: Q, as states × actions.

    Returns:
        Q1, as states × actions.

    Example:
        >>> theory.look_ahead(theory.three_node(), [[0, 0, 10], [0, 0, 100]]).tolist()
        [[-inf, 89.0, 10.0], [8.0, -inf, 100.0]]
    """
    return _back_up(process, available_values(process, values).max(1))


@exactly_typed
def policy_values(process: Process, policy: ArrayLike | None = None) -> np.ndarray:
    """The values of a policy, by solving Equation 6: the whole-path values of Equation 25.

    Args:
        process: The `Process`.
        policy: Each action's chance at each state. By default they are equal.

    Returns:
        Q, as states × actions.

    Example:
        >>> theory.policy_values(theory.three_node()).round(1).tolist()
        [[-inf, 57.1, 10.0], [29.2, -inf, 100.0]]
    """
    chances = checked_policy(process, policy)
    earned = (chances * np.where(process.available, process.rewards, 0)).sum(1)
    return _back_up(process, _accumulate(process.gamma * _moves(process, chances), earned))


@exactly_typed
def optimal_values(process: Process) -> np.ndarray:
    """The optimal values of Equation 4, by policy iteration.

    Args:
        process: The `Process`.

    Returns:
        Q*, as states × actions.

    Example:
        >>> theory.optimal_values(theory.three_node()).round(1).tolist()
        [[-inf, 89.0, 10.0], [79.1, -inf, 100.0]]
    """
    values = policy_values(process)
    choice, tried = values.argmax(1), set()
    while (key := hash(choice.tobytes())) not in tried:  # rounding could make ties alternate
        tried.add(key)
        policy = np.eye(len(process.actions))[choice]
        values = policy_values(process, policy)
        choice = np.where((preferred(values, 0) * policy).any(1), choice, values.argmax(1))
    return values


@exactly_typed
def visits(process: Process, policy: ArrayLike | None = None) -> np.ndarray:
    """Expected visits to each state in an episode. Without cycles, the chance of entering it.

    Args:
        process: The `Process`.
        policy: Each action's chance at each state. By default they are equal.

    Returns:
        An array with an entry for each state.

    Example:
        >>> print(theory.visits(theory.two_action_gridworld(2)))
        [1.  0.5 0.5]
    """
    moves = _moves(process, checked_policy(process, policy))
    reached = _spread(moves, process.start > 0)
    trapped = reached & ~_spread(moves.T, moves.sum(1) < 1 - checks.SUM_TOLERANCE)
    name = process.states[trapped.argmax()]
    checks.require(not trapped.any(), f"under this policy an episode never ends from {name!r}")
    counts = np.zeros(len(reached))
    counts[reached] = _accumulate(moves[reached][:, reached].T, process.start[reached])
    return counts.clip(0)


@exactly_typed
def state_probabilities(process: Process, policy: ArrayLike | None = None) -> np.ndarray:
    """P(s): the share of all steps that are taken from each state (Figure 8 and Table 9).

    Args:
        process: The `Process`.
        policy: Each action's chance at each state. By default they are equal.

    Returns:
        An array that sums to 1.

    Example:
        >>> print(theory.state_probabilities(theory.two_action_gridworld(2)))
        [0.5  0.25 0.25]
    """
    counts = visits(process, policy)
    return counts / counts.sum()


def reachable(process: Process, allowed: np.ndarray) -> np.ndarray:
    """The states that an agent can come to from the start, if it keeps to the allowed actions."""
    return _spread(_moves(process, allowed), process.start > 0)


def available_values(process: Process, values: ArrayLike) -> np.ndarray:
    given = checks.action_values(values, "values", process.rewards.shape)
    return checks.action_values(np.where(process.available, given, -np.inf), "values")


def checked_policy(process: Process, policy: ArrayLike | None) -> np.ndarray:
    available = process.available
    if policy is None:
        return available / available.sum(1, keepdims=True)
    chances = checks.distribution(policy, "policy", available.shape)
    checks.require(not chances[~available].any(), "the policy takes an action that a state lacks")
    return chances


def _back_up(process: Process, state_values: np.ndarray) -> np.ndarray:
    following = process.transitions @ state_values
    return process.rewards + process.gamma * following.reshape(process.rewards.shape)


def _moves(process: Process, chances: np.ndarray) -> sparse.csr_array:
    """The chance of going from each state to each other in one step."""
    states, actions = np.nonzero(chances)
    pairs = states * chances.shape[1] + actions
    shape = len(chances), chances.size
    return (
        sparse.csr_array((chances[states, actions], (states, pairs)), shape) @ process.transitions
    )


def _accumulate(moves: sparse.sparray, amounts: np.ndarray) -> np.ndarray:
    """(I + M + M² + ...) @ amounts."""
    return spsolve(sparse.csc_array(sparse.eye_array(len(amounts)) - moves), amounts)


def _spread(moves: sparse.sparray, sources: np.ndarray) -> np.ndarray:
    return np.isfinite(dijkstra(moves, indices=np.flatnonzero(sources), min_only=True))
