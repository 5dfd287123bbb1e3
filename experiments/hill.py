"""Which states of the puck any policy can save."""

from types import SimpleNamespace
from typing import Any

import numpy as np

import fastcog

HILL = SimpleNamespace(**fastcog.get_task("puck").params)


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
