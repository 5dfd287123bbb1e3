"""A task to be timed, with policies for it. The pole's are learned, and any other's are random."""

from functools import cached_property

import numpy as np

from fastcog_kernels.core.records import State

from ..base import purposes
from ..engine.backends import cost_of, simulator_for
from ..engine.lookups import Population
from ..engine.rollouts import Rollouts, new_trials
from ..engine.simulator import Simulator
from ..engine.trials import Trajectory, follow
from ..policies.partitions import Prototypes
from ..policies.policy import Policy, task_fields
from ..tasks.builtin import PENDULUM
from ..tasks.task import Task

MOST_TRIALS = 200  # in a recording


class Subject:
    start: State | None = None  # from which its policies never fail, if there is one

    def __init__(self, task: Task) -> None:
        self.task = task.with_controls(task.default_controls)
        self.steps = 200_000 if cost_of(task).cheap else 1000  # in a piece of work
        self.cap = min(task.success.steps, self.steps)

    def simulator(self, device: str = "cpu") -> Simulator:
        return simulator_for(self.task, {}, device=device)

    def starts(self, trials: int) -> np.ndarray:
        start = self.start if trials == 1 else None
        return new_trials(self.task, trials, 0, purposes.TRIAL, start=start)

    def policy(self, size: int) -> Policy:
        """So many prototypes, spread over the extents, which take the actions in turn."""
        task, (low, high) = self.task, np.array(list(self.task.extents.values())).T
        points = np.random.default_rng(0).uniform(low, high, (size, len(low)))
        partition = Prototypes(scale=task.scale, period=task.period, prototypes=points.tolist())
        action = tuple(cell % len(task.actions) for cell in range(size))
        return Policy(**task_fields(task), partition=partition, action=action)

    def laws(self, policies: int, size: int) -> tuple[Simulator, Population]:
        """Policies of so many random laws. The pole takes no inputs, so the pendulum stands in."""
        task = self.task.without_controls() if self.task.inputs else PENDULUM
        rng, (low, high) = np.random.default_rng(0), np.array(list(task.extents.values())).T
        points = rng.uniform(low, high, (policies, size, len(low)))
        laws = rng.uniform(-1, 1, (policies, size, len(task.inputs), 1 + len(low)))
        laws *= np.ptp(list(task.inputs.values()), axis=1)[:, None] / (1, *task.scale)
        action = np.tile(np.arange(size), (policies, 1))
        return simulator_for(task, {}), Population(task.scale, task.period, points, action, laws)

    @cached_property
    def paths(self) -> list[Trajectory]:
        """Trials of the policy of 28 prototypes."""
        score, paths, steps = Rollouts(self.simulator(), self.policy(28)), [], 0
        for start in self.starts(1 if self.start else MOST_TRIALS):
            paths.append(follow(score, start, min(self.cap, self.steps)))
            if (steps := steps + len(paths[-1].actions)) >= self.steps:
                break
        return paths

    @cached_property
    def recorded(self) -> Trajectory:
        """Those trials end to end, and repeated to make up a piece of work."""
        columns = map(np.concatenate, zip(*self.paths, strict=True))
        return Trajectory(*(rows[np.arange(self.steps) % len(rows)] for rows in columns))

    def trials_for(self, steps: int) -> int:
        """How many trials take about so many steps."""
        return max(round(steps / np.mean([len(path.actions) for path in self.paths])), 1)
