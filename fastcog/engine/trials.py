"""Finishing a batch of frozen trials in threads, and following one step by step."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from itertools import chain
from threading import Event, Lock
from typing import Any, NamedTuple, Self

import numpy as np

from fastcog_kernels.core.records import TERMINAL, State

from ..base import purposes
from ..base.arguments import typed
from ..base.files import PathLike
from ..base.inputs import MAX_SEED, InputError, count, vector
from ..base.texts import share
from ..policies.policy import Policy
from ..tasks.conditioned import most_states, under
from ..tasks.conditions import World
from ..tasks.task import Task
from .backends import simulator_for
from .controllers import Controller, open_for_trials
from .rollouts import Rollouts, begin_at, new_trials
from .simulator import Simulator

MAX_TRIALS = 1_000_000
MAX_TRAJECTORY = 10_000_000
MAX_START = 1e9


def finish(
    simulator: Simulator,
    policy: Policy | Controller,
    batch: np.ndarray,
    cap: int,
    jobs: int,
    progress: Callable[[int, int], None] | None,
    rows: Sequence[State] | None = None,
) -> None:
    """Run a flat batch to its end, a piece at a time in each of `jobs` threads."""
    stop, lock, tally = Event(), Lock(), np.array([0.0, cap * len(batch)], float)

    def work(piece: np.ndarray) -> None:
        counted, taken = np.zeros(2), 0
        slices = () if stop.is_set() else Rollouts(simulator, policy, rows).slices(piece, cap)
        # The last report has no steps, since a back end may fill in the records only at the end.
        for steps in chain(slices, [0]):
            if stop.is_set():
                return
            if progress:
                taken += steps
                spared = (cap - piece["steps"][piece["status"] == TERMINAL].astype(float)).sum()
                now = np.array([taken, -spared])
                with lock:
                    tally[:], counted = tally + now - counted, now
                    progress(*map(int, tally))

    in_kernels = isinstance(policy, Policy) or policy.in_kernels
    jobs = jobs if simulator.cost.threadsafe and in_kernels else 1
    pieces = simulator.split(batch, jobs)
    if jobs == 1:
        for piece in pieces:
            work(piece)
    else:
        _in_threads(work, pieces, jobs, stop)


def _in_threads(work: Callable, pieces: list[np.ndarray], jobs: int, stop: Event) -> None:
    with ThreadPoolExecutor(jobs) as pool:
        try:
            futures = [pool.submit(work, piece) for piece in pieces]
            for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                future.result()
        finally:
            stop.set()


def checked_trials(
    simulator: Simulator, trials: int, seed: int, start: Sequence[float] | None
) -> np.ndarray:
    task, names = simulator.task, simulator.task.variables
    state = None if start is None else vector("start", start, len(names), ", ".join(names))
    if state and max(map(abs, state)) > MAX_START:
        raise InputError(f"start must be within ±{MAX_START:g}")
    batch = new_trials(task, trials, count("seed", seed, 0, MAX_SEED), purposes.TRIAL)
    return begin_at(simulator, batch, state) if state else batch


class _Steps(NamedTuple):
    states: np.ndarray
    observations: np.ndarray
    actions: np.ndarray


class Trajectory(_Steps):
    """One row a step: where it began, what the agent saw there, and what it did.

    It unpacks as those three. `inputs` and `rewards` are attributes only.
    """

    inputs: np.ndarray
    rewards: np.ndarray

    def __new__(
        cls, states: Any, observations: Any, actions: Any, inputs: Any = None, rewards: Any = None
    ) -> Self:
        path = super().__new__(cls, states, observations, actions)
        path.inputs, path.rewards = inputs, rewards
        return path

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**self._asdict() | vars(self) | changes)


class Recording(NamedTuple):
    """The first trial, step by step."""

    task: Task
    path: Trajectory
    last: np.ndarray  # the state after the last step
    ended: bool  # in a terminal state
    world: World
    laws: bool  # whether an action is the index of a law

    @property
    def dt(self) -> float:
        """The length of a step, if the task gives a unit to this parameter. Or else 0."""
        known = "dt" in self.task.units and "dt" not in self.world.conditions.ranges
        return max(self.world.params.get("dt", 0.0), 0.0) if known else 0.0

    @property
    def switches(self) -> int:
        """The steps whose action or law is not that of the step before."""
        path = self.path
        taken = path.actions[:, None] if self.laws or not path.inputs.size else path.inputs
        return int(np.diff(taken, axis=0).any(axis=1).sum())

    @property
    def counted(self) -> str:
        """A function with continuous inputs has no regions to switch between."""
        return "changes of input" if self.task.continuous and not self.laws else "switches"

    @property
    def switch_rate(self) -> float:
        return self.switches / max(len(self.path.actions) - 1, 1)

    @property
    def switching(self) -> str:
        steps, rate = len(self.path.actions), ""
        if dt := self.dt:
            rate = (
                f", {float(f'{self.switches / (steps * dt):.3g}'):,g} per {self.task.units['dt']}"
            )
        return f"{self.switches:,} in {steps:,} steps ({share(self.switch_rate)}{rate})"


@typed
def trajectory(
    policy: Policy | PathLike | Callable[[Any], Any],
    *,
    steps: int = 1000,
    seed: int = 0,
    start: Sequence[float] | None = None,
    settings: Mapping[str, Any] | None = None,
    task: str | Task | None = None,
) -> Trajectory:
    """The first trial that `trial` runs with these arguments, step by step.

    Args:
        policy: A policy or a controller, as in `trial`.
        steps: The longest trial.
        seed: It fixes the start and the noise.
        start: The state where the trial begins, in place of a random test start.
        settings: Changes to the parameters and conditions that the policy was learned under.
        task: The policy's task, where it is not built in.

    Returns:
        A named tuple of the arrays `states`, `observations` and `actions`, with a row a step.
        With laws, an action is a law's index. The attribute `rewards` has each step's reward, and
        `inputs` has its inputs or its control: no columns, where the task has neither.

    Example:
        >>> policy = fastcog.learn("pole", seed=1).policy
        >>> fastcog.trajectory(policy, steps=200).states.shape
        (200, 4)
    """
    (controller,), world = open_for_trials([policy], task, settings)
    return recorded(controller, world, steps, seed, start).path


def recorded(
    controller: Controller, world: World, steps: int, seed: int, start: Sequence[float] | None
) -> Recording:
    task, size = controller.task, controller.task.state_size
    simulator = simulator_for(under(task, world.conditions), world.params, tiered=True)
    steps = count("steps", steps, 1, most_states(simulator.task, MAX_TRAJECTORY))
    one = checked_trials(simulator, 1, seed, start)[0]
    path = follow(Rollouts(simulator, controller), one, steps)
    path, ended = path._replace(states=path.states[:, :size]), bool(one["status"] == TERMINAL)
    laws = bool(controller.policy and controller.policy.laws)
    return Recording(task, path, one["state"][:size], ended, world, laws)


def follow(score: Rollouts, one: Any, steps: int) -> Trajectory:
    """Record one of `new_trials`."""
    simulator, task = score.simulator, score.simulator.task
    rows: tuple[np.ndarray, ...] = (
        np.zeros((steps, task.state_size)),
        np.zeros((steps, len(task.extents))),
        np.zeros(steps, np.int64),
        np.zeros((steps, len(task.inputs) * task.continuous)),
        np.zeros(steps),
    )
    sum(simulator.trace(score.prepared, one, *rows))
    states, observations, actions, inputs, rewards = (part[: one.steps] for part in rows)
    inputs = np.array(task.controls)[actions] if task.controls else inputs
    return Trajectory(states, observations, actions, inputs, rewards)
