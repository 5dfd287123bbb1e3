"""Investigations: from a state, one mini-trial for each action, all under the same noise."""

from functools import cache
from typing import NamedTuple, Self

import numpy as np

from fastcog_kernels.frozen.transitions import GIVEN, transition_dtype

from ..budget import PROBE, Budget
from .space import LARGEST_BATCH, Space


class Investigations(NamedTuple):
    state: np.ndarray
    seen: np.ndarray
    end: np.ndarray  # this and the rest have a column for each action
    end_seen: np.ndarray
    earned: np.ndarray  # discounted
    discount: np.ndarray  # of what follows, so 0 after a terminal state

    def plus(self, other: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(self, other, strict=True)))


@cache
def probing_levels(inputs: int) -> np.ndarray:
    """What stands in for the actions where inputs are continuous: the middle, then each bound."""
    return np.vstack([np.zeros(inputs), -np.eye(inputs), np.eye(inputs)])


def most_states(budget: Budget) -> int:
    """That may be investigated at once. Only a task with very many actions and variables has
    room for few."""
    task = budget.simulator.task
    actions = len(task.actions) or 2 * len(task.inputs) + 1
    return LARGEST_BATCH // (actions * (task.state_size + len(task.extents))) + 1


def starts(budget: Budget, origin: int, count: int) -> np.ndarray:
    """New training or test starts. It takes no step."""
    rows = _rows(budget, count)
    rows["origin"], rows["rng"] = origin, budget.fresh(count)["rng"]
    return _held(budget, rows, 0, 1.0)["state"]


def observed(budget: Budget, states: np.ndarray) -> np.ndarray:
    """It takes no step."""
    if budget.simulator.task.observes_state:
        return states
    rows = _rows(budget, len(states))
    rows["state"] = states
    return _held(budget, rows, 0, 1.0)["seen"]


def investigate(
    budget: Budget,
    states: np.ndarray,
    hold: int = 1,
    gamma: float = 1.0,
    levels: np.ndarray | None = None,
    common: bool = False,
) -> Investigations:
    """`levels` gives each state inputs of its own. With `common`, all states share their noise."""
    task = budget.simulator.task
    if task.continuous and levels is None:
        levels = probing_levels(len(task.inputs))
    actions = len(task.actions) if levels is None else levels.shape[-2]
    rows = _rows(budget, len(states) * actions).reshape(-1, actions)
    rows["state"], rows["action"] = states[:, None], np.arange(actions)
    rows["rng"] = budget.fresh(1 if common else len(states))["rng"][:, None]
    if levels is not None:
        rows["inputs"] = Space.of(task).inputs(levels)
    _held(budget, rows.reshape(-1), hold, gamma)
    budget.meet(rows["earned"])
    ends = (rows[name].copy() for name in ("state", "seen", "earned", "discount"))
    return Investigations(states, observed(budget, states), *ends)


def _rows(budget: Budget, count: int) -> np.ndarray:
    task = budget.simulator.task
    inputs = len(task.inputs) if task.continuous else 0
    rows = np.zeros(count, transition_dtype(task.state_size, len(task.extents), inputs))
    rows["origin"] = GIVEN
    return rows


def _held(budget: Budget, rows: np.ndarray, hold: int, gamma: float) -> np.ndarray:
    before, waiting = budget.taken[PROBE], rows
    try:
        while len(waiting):
            count = budget.piece(hold) if hold else len(waiting)
            budget.charge(PROBE, budget.simulator.transitions(waiting[:count], hold, gamma))
            waiting = waiting[count:]
    finally:  # a step may raise in mid-slice
        budget.taken[PROBE] = before + int(rows["steps"].sum())
    return rows
