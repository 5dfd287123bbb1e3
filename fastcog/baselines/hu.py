"""Hu's controllability quantisation (1996), reconstructed from the outline in section 6.4.2.

A controller holds one action until it leaves its cell. The control that it loses meanwhile is
taken to be the distance between where the two actions lead. Cells that a trial from the origin can
reach are halved until that loss is within a tolerance.
"""

from collections.abc import Iterator
from math import hypot
from types import SimpleNamespace
from typing import Any

from fastcog_kernels.core.records import State

from ..policies.partitions import Tree
from ..tasks.task import Task
from .cells import Rectangle, grow

TOLERANCE = 0.1  # with each coordinate in units of its half-extent
LONGEST = 200  # steps of one action


def quantise(task: Task) -> tuple[Tree, list[Rectangle]]:
    reached = _reached(task)
    return grow(
        Rectangle.whole(task),
        lambda cell: any(map(cell.holds, reached)) and loss(task, cell) > TOLERANCE,
    )


def loss(task: Task, cell: Rectangle) -> float:
    """How far apart the two actions take the cell's centre, by the time both have left it."""
    left = right = cell.centre
    for left, right in zip(*(_push(task, cell.centre, action) for action in (0, 1)), strict=False):
        if not (cell.holds(left) or cell.holds(right)):
            break
    return hypot(*((a - b) / scale for a, b, scale in zip(left, right, task.scale, strict=True)))


def _push(task: Task, state: State, action: int) -> Iterator[State]:
    params: Any = SimpleNamespace(**task.params)
    for _ in range(LONGEST):
        state, _, failed = task.step(params, state, action, None)
        yield state
        if failed:
            return


def _reached(task: Task) -> list[State]:
    """The states of trials from the origin that change their action at most once."""
    origin = (0.0,) * task.state_size
    states = [origin]
    for action in (0, 1):
        for turn in _push(task, origin, action):
            states += [turn, *_push(task, turn, 1 - action)]
    return states
