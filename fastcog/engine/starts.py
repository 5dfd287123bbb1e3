"""Tiny disturbances of a start that draws no random number.

Chaos can carry one trial through by luck. Trials from starts a millionth of a move away show it.
"""

from typing import NamedTuple

import numpy as np

from fastcog_kernels.core.records import RUNNING

from ..tasks.task import Task
from .lookups import Population
from .rollouts import Rollouts
from .simulator import Simulator

SIZE = 1e-6  # of the distance that a variable usually moves
LENGTHS = 1, 10, 100  # steps of the trials that show how each variable moves


class Disturbance(NamedTuple):
    """The range that each variable of the start is moved within."""

    low: np.ndarray
    high: np.ndarray
    steps: int  # that it took to find

    def __bool__(self) -> bool:
        return bool((self.high > self.low).any())


def constant_policies(simulator: Simulator) -> Rollouts:
    """One policy for each action, or for each of a continuous task's `default_controls`."""
    task, count = simulator.task, _constants(simulator.task)
    points, actions, laws = np.zeros((count, 1, len(task.extents))), np.arange(count)[:, None], None
    if task.continuous:
        actions, laws = 0 * actions, np.zeros((count, 1, len(task.inputs), 1 + len(task.extents)))
        laws[:, 0, :, 0] = task.default_controls
    return Rollouts(simulator, Population(task.scale, task.period, points, actions, laws))


def _constants(task: Task) -> int:
    return len(task.default_controls or task.actions)


def is_fixed(simulator: Simulator, start: np.ndarray) -> bool:
    """Does this new trial draw no random number for its start? It takes no step."""
    return bool((constant_policies(simulator)(start, 0)["rng"] == start["rng"]).all())


def most_steps(simulator: Simulator) -> int:
    """The most that `disturbance` can take."""
    return _constants(simulator.task) * sum(_lengths(simulator))


def disturbance(simulator: Simulator, start: np.ndarray) -> Disturbance:
    """Find the continuous variables, by holding each action from one new trial's start.

    A variable is disturbed only in directions that it was seen to take, so that a level which
    starts at zero does not turn negative.
    """
    policies = constant_policies(simulator)
    trials = np.concatenate([policies(start, cap).ravel() for cap in _lengths(simulator)])
    origin = trials["start"][0]
    low, high = np.zeros((2, len(origin)))
    for variable, seen in enumerate(trials["state"].T):
        moves = seen - origin[variable]
        moved = np.isfinite(moves) & (moves != 0)
        if moved.any() and not _on_a_grid(moves[moved], trials["steps"][moved]):
            size = SIZE * np.median(np.abs(moves[moved]))
            low[variable], high[variable] = -size * (moves < 0).any(), size * (moves > 0).any()
    return Disturbance(low, high, int(trials["steps"].sum()))


def disturbed(simulator: Simulator, starts: np.ndarray, by: Disturbance) -> np.ndarray:
    """New trials, each from its own disturbance of its start. It takes no step."""
    trials = constant_policies(simulator)(starts, 0)[0, :, 0].copy()
    words = np.random.PCG64(int(starts["rng"]["s0"][0])).random_raw(trials["start"].shape)
    shares = (words >> 11) * 2.0**-53
    trials["start"] = trials["state"] = trials["start"] + by.low + shares * (by.high - by.low)
    trials["status"] = RUNNING
    return trials


def disturbed_starts(simulator: Simulator, starts: np.ndarray) -> np.ndarray:
    """The new trials as they are if their starts are random, and otherwise disturbed."""
    if not is_fixed(simulator, starts[:1]):
        return starts
    return disturbed(simulator, starts, disturbance(simulator, starts[:1]))


def _on_a_grid(moves: np.ndarray, steps: np.ndarray) -> bool:
    """A count, a flag or a cell moves by whole numbers, and a clock or a walker by even strides."""
    strides = np.abs(moves) / np.abs(moves).min()
    even = np.allclose(strides, np.rint(strides), rtol=1e-9) and (strides < steps + 0.5).all()
    return bool(even or not (moves % 1).any())


def _lengths(simulator: Simulator) -> list[int]:
    return sorted({min(length, simulator.task.success.steps) for length in LENGTHS})
