"""A plant with the controller that it would otherwise get, and the LQR as one such controller."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import solve_discrete_are

import fastcog
from fastcog import Policy, Prototypes, Task

Controller = Callable[[Any], Any]  # from a state to an action, or to a row of inputs
NUDGE = 1e-6  # of a central difference


class Plant(NamedTuple):
    task: Task
    baseline: Controller
    baseline_name: str = "LQR"

    def prepared(self, compiled: bool) -> "Plant":
        """With its task checked. A quick run is too short to repay compiling."""
        return self._replace(task=fastcog.get_task(replace(self.task, compiled=compiled)))


def lqr_gain(task: Task, state: Any, inputs: Any, q: Any, r: Any) -> np.ndarray:
    """The discrete LQR's gain about an equilibrium of the task's step, for diagonal costs.

    A step pays for the state that it reaches. That differs from the textbook's sum only by the cost
    of the start, which no controller can change.
    """
    params, size, rest = SimpleNamespace(**task.params), len(state), np.append(state, inputs)

    def after(both: np.ndarray) -> np.ndarray:
        return np.array(task.step(params, tuple(both[:size]), tuple(both[size:]), None)[0])

    if not np.allclose(after(rest), state, rtol=1e-12, atol=1e-12):
        raise ValueError(f"{task.name} does not rest at {state}")
    slopes = [(after(rest + x) - after(rest - x)) / (2 * NUDGE) for x in NUDGE * np.eye(len(rest))]
    a, b = np.hsplit(np.transpose(slopes), [size])
    cost = solve_discrete_are(a, b, np.diag(q), np.diag(r))
    return np.linalg.solve(np.diag(r) + b.T @ cost @ b, b.T @ cost @ a)


def lqr(task: Task, state: Any, inputs: Any, q: Any, r: Any) -> Controller:
    """With the steady inputs fed forward, and clipped to the task's bounds."""
    gain, (low, high) = lqr_gain(task, state, inputs, q, r), np.array([*task.inputs.values()]).T
    offset = inputs + gain @ state

    def control(now: Any) -> np.ndarray:
        return np.clip(offset - gain @ np.array(now), low, high)

    return control


@cache
def closed_loop(plant: Plant) -> tuple[Policy, Task]:
    """A task whose step holds the baseline, so that both are compiled, and a policy it ignores."""
    own_step, baseline = plant.task.step, plant.baseline

    def step(p: Any, state: Any, action: int, rng: Any) -> tuple:
        return own_step(p, state, baseline(state), rng)

    task = replace(plant.task, step=step, actions=2, controls=None, inputs={}, units={})
    task = fastcog.get_task(task)
    anywhere = Prototypes(scale=task.scale, period=task.period, prototypes=(task.scale,))
    return Policy(task=f"own:{task.name}", partition=anywhere, action=(0,)), task
