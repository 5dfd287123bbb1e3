"""Rollouts: frozen policies × starts × conditions, run as one batch by a back end."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from fastcog_kernels.core.records import RUNNING, State, trial_dtype
from fastcog_kernels.core.rng import streams
from fastcog_kernels.tasks.conditions import dress_all

from ..tasks.task import Task
from .controlled import ControlledSimulator
from .controllers import Controller
from .lookups import Policies, Population
from .simulator import Simulator


def new_trials(
    task: Task, count: int, seed: int, *purpose: int, start: State | None = None
) -> np.ndarray:
    """Starts: trials that have yet to run, each with a stream of its own."""
    batch = np.zeros(count, trial_dtype(task.state_size, len(task.watched)))
    batch["rng"] = streams(count, seed, *purpose)
    if task.watched:
        batch["least"], batch["greatest"] = np.inf, -np.inf
    if start is not None:
        batch["start"] = batch["state"] = start
        batch["status"] = RUNNING
    return batch


def begin_at(simulator: Simulator, trials: np.ndarray, states: Any) -> np.ndarray:
    """Give new trials one of the task's own states, or a row each. Conditions add their part."""
    task, size = simulator.task, simulator.task.plain.state_size
    trials["start"][:, :size] = trials["state"][:, :size] = states
    trials["status"] = RUNNING
    if task.state_size > size:
        simulator.call(simulator.kernel(dress_all), simulator.params, trials)
    return trials


def joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Two rows of trials as one. NumPy's own ways to join records are many times slower."""
    return np.frombuffer(bytearray(first.tobytes() + second.tobytes()), first.dtype)


@lru_cache(maxsize=16)
def _numbers(policies: int, conditions: int) -> tuple[np.ndarray, np.ndarray]:
    return np.arange(policies)[:, None, None], np.arange(conditions)


class Rollouts:
    """Policies made ready for one thread's use. Their actions must be in range for the task.

    A condition is a row of the task's parameters, and the simulator's own are the default.
    """

    def __init__(
        self,
        simulator: Simulator,
        given: Policies | Controller,
        conditions: Sequence[State] | None = None,
    ) -> None:
        policies: Any = (given.policy or given) if isinstance(given, Controller) else given
        if isinstance(policies, Controller):
            simulator = ControlledSimulator(simulator, policies)
        self.simulator, self.prepared = simulator, simulator.prepare(policies, conditions)
        _, self.field, self.bindings = self.prepared
        count = len(policies.points) if isinstance(policies, Population) else 1
        self.shape = count, len(self.field.conditions)

    def __call__(self, starts: np.ndarray, cap: int) -> np.ndarray:
        """The finished trials, as an array of policies by starts by conditions."""
        batch = self.batch(starts)
        self.run(batch, cap)
        return batch

    def batch(self, starts: np.ndarray) -> np.ndarray:
        """Each policy under each condition gets the same starts, and the same noise, unless
        `starts` has a row a policy."""
        policies, conditions = self.shape
        # `repeat` copies records whole, where an assignment would copy them field by field.
        if starts.ndim > 1:
            batch = starts[..., None].repeat(conditions, 2)
        else:
            row = starts.repeat(conditions) if conditions > 1 else starts
            batch = row[None].repeat(policies, 0).reshape(policies, len(starts), conditions)
        batch["policy"], batch["condition"] = _numbers(policies, conditions)
        return batch

    def slices(self, batch: np.ndarray, cap: int) -> Iterator[int]:
        """Yield the steps of each slice. The caller may stop early, and go on with it later."""
        return self.simulator.rollouts(self.prepared, batch.reshape(-1), cap)

    def run(self, batch: np.ndarray, cap: int) -> int:
        """Finish a batch, and give the steps taken."""
        return sum(self.slices(batch, cap))
