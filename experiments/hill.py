"""Which states of the puck any policy can save, and which a given one does."""

from types import SimpleNamespace
from typing import Any

import numpy as np

import fastcog
from common import REPORTED

PUCK = fastcog.get_task("puck")
HILL = SimpleNamespace(**PUCK.params)
SLOPE = -1.7615  # of Figure 39's diagonal


def seed_points(scale: tuple[float, ...] = PUCK.scale) -> fastcog.Prototypes:
    """The two prototypes of section 6.4.2."""
    return fastcog.Prototypes(scale=scale, prototypes=((0.268, 0.62), (-0.268, -0.62)))


def push(x: Any, v: Any, direction: int) -> tuple[Any, Any]:
    """Figure 37's equations, for whole arrays of states."""
    angle = np.arctan(-2 * HILL.beta * x)
    along = direction * HILL.force - HILL.mass * HILL.gravity * np.sin(angle)
    return x + HILL.dt * v, v + HILL.dt * along * np.cos(angle) / HILL.mass


def controllable(x: np.ndarray, v: np.ndarray) -> np.ndarray:
    """A state is doomed if it falls off one side while always pushing towards the other."""
    doomed = np.zeros(x.shape, bool)
    for direction in (-1, 1):
        left, state = np.arange(len(x)), (x, v)
        while len(left):
            state = push(*state, direction)
            doomed[left] |= direction * state[0] <= -HILL.x_limit
            going = abs(state[0]) < HILL.x_limit
            left, state = left[going], (state[0][going], state[1][going])
    return ~doomed


def saved_starts(policy: fastcog.Policy, trials: int, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Which test starts are controllable, and which the policy saves."""
    run = fastcog.trial(policy, task=PUCK, trials=trials, steps=steps, seed=REPORTED)
    return controllable(*run.start.T), run.capped


def saved_share(policy: fastcog.Policy, quick: bool) -> float:
    """Of the controllable test starts."""
    possible, saved = saved_starts(policy, 200, 1000 if quick else 100_000)
    return float(saved[possible].mean())
