"""The thesis's finite tasks. The gridworlds are tabulated from the built-in tasks' own steps."""

from dataclasses import replace
from itertools import product
from math import isqrt

import numpy as np
from scipy import sparse

from fastcog_kernels.tasks import gridworld as walled
from fastcog_kernels.tasks import two_action

from ..base.arguments import exactly_typed
from .checks import MAX_STATES, require
from .process import Process


@exactly_typed
def three_node(gamma: float = 0.9) -> Process:
    """Figure 4, starting from x or y with equal chance. The third node, w, is terminal.

    Args:
        gamma: The discount.

    Returns:
        A `Process`.

    Example:
        >>> theory.three_node().states
        ('x', 'y')
    """
    transitions = np.zeros((2, 3, 2))
    transitions[0, 1, 1] = transitions[1, 0, 0] = 1
    rewards = np.array([[-np.inf, -1, 10], [-1, -np.inf, 100]])
    return Process(
        ("x", "y"), ("left", "right", "up"), transitions, rewards, np.full(2, 0.5), gamma
    )


@exactly_typed
def gridworld(gamma: float = 0.9, slip: float = 0.0) -> Process:
    """The 5×4 gridworld of Figure 1.

    Args:
        gamma: The discount.
        slip: The chance that a random action is taken instead.

    Returns:
        A `Process`.

    Example:
        >>> len(theory.gridworld().states)
        19
    """
    require(0 <= slip <= 1, f"slip must be from 0 to 1, not {slip}")
    params, cells = walled.Params(slip=0.0), _cells(walled.COLUMNS, walled.ROWS, walled.GOAL)
    sure = Process.from_step(
        lambda cell, action: walled.step(params, cell, action, None),
        cells,
        walled.ACTIONS,
        walled.START,
        gamma,
    )
    taken = (1 - slip) * np.eye(len(sure.actions)) + slip / len(sure.actions)
    transitions = sparse.kron(sparse.eye_array(len(cells)), taken) @ sure.transitions
    return replace(sure, transitions=transitions, rewards=sure.rewards @ taken)


@exactly_typed
def two_action_gridworld(size: int = 10, gamma: float = 0.9) -> Process:
    """The square gridworld of Figure 6.

    Args:
        size: The length of a side. Chapter 4 works at 4.
        gamma: The discount.

    Returns:
        A `Process`.

    Example:
        >>> theory.two_action_gridworld(2).states
        ((1, 1), (1, 2), (2, 1))
    """
    largest = isqrt(MAX_STATES)
    require(
        size in range(2, largest + 1),
        f"size must be a whole number from 2 to {largest}, not {size}",
    )
    params = two_action.Params(size=float(size))
    return Process.from_step(
        lambda cell, action: two_action.step(params, cell, action, None),
        _cells(int(size), int(size), (size, size)),
        two_action.ACTIONS,
        two_action.START,
        gamma,
    )


def _cells(columns: int, rows: int, goal: tuple[float, float]) -> list[tuple[int, int]]:
    return [cell for cell in product(range(1, columns + 1), range(1, rows + 1)) if cell != goal]
