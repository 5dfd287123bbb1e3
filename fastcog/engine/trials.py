"""Running a saved policy with learning off."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import chain
from threading import Event, Lock
from time import perf_counter
from typing import Any, NamedTuple, Self

import numpy as np

from fastcog_kernels.core.records import CAPPED, TERMINAL, State

from ..base import purposes
from ..base.arguments import typed
from ..base.files import PathLike
from ..base.inputs import MAX_JOBS, MAX_SEED, MAX_STEPS, InputError, count, vector
from ..policies.policy import Policy, open_policy, world_of
from ..tasks.conditioned import most_states, under
from ..tasks.task import Task
from .backends import simulator_for
from .backends.devices import checked_device
from .backends.tiers import LONG
from .rollouts import Rollouts, begin_at, new_trials
from .simulator import Simulator, work_seconds

MAX_TRIALS = 1_000_000
MAX_TRAJECTORY = 10_000_000
MAX_START = 1e9


@dataclass(frozen=True, eq=False)
class Trials:
    """The outcome of `trial`. Each array has one entry a trial.

    Example:
        >>> trials = fastcog.trial(fastcog.learn("pole", seed=1).policy, steps=1000)
        >>> print(trials.capped.mean(), trials.final_state.shape)
        1.0 (50, 4)
    """

    start: np.ndarray
    """The state where the trial began."""
    steps: np.ndarray
    """Its length. A step that fails is counted."""
    capped: np.ndarray
    """Whether the trial reached the step limit without a terminal state."""
    returns: np.ndarray
    """The undiscounted sum of rewards."""
    final_state: np.ndarray
    """The state where it ended."""
    seconds: float
    """Without compilation."""
    compile_seconds: float
    """Spent compiling kernels, or loading them."""

    def to_dict(self) -> dict[str, Any]:
        """What `fastcog trial --json` prints."""
        fields = {"return" if name == "returns" else name: x for name, x in vars(self).items()}
        return {name: np.asarray(value).tolist() for name, value in fields.items()}


@typed
def trial(
    policy: Policy | PathLike,
    *,
    steps: int | None = None,
    trials: int = 50,
    seed: int = 0,
    start: Sequence[float] | None = None,
    settings: Mapping[str, Any] | None = None,
    jobs: int = 1,
    device: str = "cpu",
    task: str | Task | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Trials:
    """Run a policy with learning off, to see how well it does.

    Args:
        policy: A policy, or the path of its file.
        steps: The longest trial. By default it is the task's own limit.
        trials: How many to run.
        seed: A trial's result depends on this and its number, not on `trials` or `jobs`.
        start: The state where every trial begins, in place of random test starts.
        settings: Changes to the parameters and conditions that the policy was learned under,
            such as `{"gravity": "8:12", "delay": 2, "sensor_noise": 0.01}`.
        jobs: The number of threads, on the processor.
        device: "cpu", or "cuda" for an NVIDIA GPU, which gives the same results.
        task: The policy's task, where it is not built in.
        progress: Called with the steps taken so far, and their total if no more trials fail.

    Returns:
        A `Trials`.

    Example:
        >>> policy = fastcog.learn("pole", seed=1).policy
        >>> print(fastcog.trial(policy, steps=10_000, trials=3).steps)
        [10000 10000 10000]
    """
    policy, task = open_policy(policy, task)
    cap = count("steps", task.success.steps if steps is None else steps, 1, MAX_STEPS)
    jobs, began = count("jobs", jobs, 1, MAX_JOBS), perf_counter()
    world = world_of(policy, task, settings)
    conditioned, device = under(task, world.conditions), checked_device(device, task)
    trials = count("trials", trials, 1, most_states(conditioned, MAX_TRIALS))
    tiered = jobs == 1 and cap * trials < LONG  # people read the speed of a long trial
    simulator = simulator_for(conditioned, world.params, tiered=tiered, device=device)
    batch = _checked_trials(simulator, trials, seed, start)
    Rollouts(simulator, policy).run(batch[:0], cap)
    ready = work_seconds()
    finish(simulator, policy, batch, cap, jobs, progress)
    seconds = work_seconds() - ready
    return Trials(
        start=batch["start"][:, : task.state_size].copy(),
        steps=batch["steps"].copy(),
        capped=batch["status"] == CAPPED,
        returns=batch["earned"].copy(),
        final_state=batch["state"][:, : task.state_size].copy(),
        seconds=seconds,
        compile_seconds=perf_counter() - began - seconds,
    )


def finish(
    simulator: Simulator,
    policy: Policy,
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

    jobs = jobs if simulator.cost.threadsafe else 1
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


def _checked_trials(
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


@typed
def trajectory(
    policy: Policy | PathLike,
    *,
    steps: int = 1000,
    seed: int = 0,
    start: Sequence[float] | None = None,
    settings: Mapping[str, Any] | None = None,
    task: str | Task | None = None,
) -> Trajectory:
    """The first trial that `trial` runs with these arguments, step by step.

    Args:
        policy: A policy, or the path of its file.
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
    policy, task = open_policy(policy, task)
    world = world_of(policy, task, settings)
    simulator = simulator_for(under(task, world.conditions), world.params, tiered=True)
    steps = count("steps", steps, 1, most_states(simulator.task, MAX_TRAJECTORY))
    path = follow(Rollouts(simulator, policy), _checked_trials(simulator, 1, seed, start)[0], steps)
    return path._replace(states=path.states[:, : task.state_size])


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
