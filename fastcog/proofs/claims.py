"""What a proof is about."""

from typing import NamedTuple

import numpy as np

from ..policies.policy import Policy
from ..tasks.conditions import World
from ..tasks.declarations import Box
from ..tasks.task import Task


class Claim(NamedTuple):
    """From every start in the box, no step is terminal, breaks a constraint or raises."""

    policy: Policy
    task: Task
    world: World
    starts: Box
    steps: int | None = None  # that it covers, or None for all
    goal: bool = False  # whether every trial must instead reach a terminal state in those steps

    def __str__(self) -> str:
        constrained = bool(self.task.constraints)
        if self.goal:
            kept = ", and keeps the constraints" * constrained
            return f"every trial reaches a terminal state within {self.steps:,} steps{kept}"
        none = f"none of the first {self.steps:,} steps is" if self.steps else "no step is ever"
        return f"{none} terminal" + " or breaks a constraint" * constrained


class Unprovable(Exception):
    """What has stopped a proof. `state` has the variables where it stopped, if it was anywhere."""

    def __init__(self, reason: str, state: np.ndarray | None = None) -> None:
        super().__init__(reason)
        self.state = state
