"""Scoring a frozen policy over a grid of parameters and conditions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import isfinite
from time import perf_counter
from typing import Any

import numpy as np

from ..base import purposes
from ..base.arguments import typed
from ..base.files import PathLike
from ..base.inputs import MAX_JOBS, MAX_SEED, MAX_STEPS, InputError, count
from ..base.keys import DELAY, NOISE
from ..engine.backends import cost_of, simulator_for
from ..engine.backends.python import PythonSimulator
from ..engine.controllers import Controller, open_for_trials
from ..engine.rollouts import Rollouts, new_trials
from ..engine.starts import disturbed_starts, is_fixed
from ..engine.trials import MAX_TRIALS, finish
from ..policies.policy import Policy, world_of
from ..tasks.conditioned import most_states, row, under
from ..tasks.conditions import World
from ..tasks.constraints import margins
from ..tasks.success import Survive, broken, forfeits, measure, scores, threshold
from ..tasks.task import Task
from .grids import cells, read_grid, shown
from .intervals import student, wilson

# By default, a map that could take more steps than its budget has trials of SHORT steps.
SECONDS = 100
SHORT = 10_000


@dataclass(frozen=True, eq=False)
class Robustness:
    """The outcome of `robustness`. Each array has a dimension for each axis, in order.

    Example:
        >>> policy = fastcog.learn("pole", seed=1).policy
        >>> found = fastcog.robustness(policy, {"force": "5:15:3", "gravity": [9, 10]}, steps=100)
        >>> found.score.shape, found.learned_at
        ((3, 2), 'force=10, gravity=9.8')
    """

    axes: dict[str, tuple[float, ...]]
    """The values of each parameter or condition in the grid."""
    score: np.ndarray
    """Each cell's measure. A mean return is NaN where a step gave NaN."""
    low: np.ndarray
    """The lower end of its 95% interval."""
    high: np.ndarray
    """The upper end."""
    measure: str
    """Either "share that survived" or "mean return"."""
    target: float | None
    """The score that the task counts as solved, in trials of `target_steps`. A return has one only
    if `steps` is that."""
    trained: dict[str, tuple[float, float]]
    """For each axis, the least and the most that the policy was learned at."""
    fixed: str
    """What else differs from the task's own, in every cell."""
    trials: int
    """The number of trials in each cell."""
    steps: int
    """The longest trial."""
    total_steps: int
    """The steps taken in all the cells."""
    diverged: int
    """Trials that were ended by a step that gave a NaN or infinite number."""
    seconds: float
    """Without compilation."""
    compile_seconds: float
    """Spent compiling kernels, or loading them."""
    target_steps: int
    """The task's own length. A score over any other `steps` does not judge the target."""
    broken: np.ndarray
    """The share of each cell's trials that broke a constraint."""
    worst_margins: dict[str, np.ndarray]
    """For each constraint, the nearest that a cell's trials came to a bound, as in `Trials`."""
    met: np.ndarray
    """Whether the score reaches `target` and, if it is a return, no trial broke a constraint."""
    learned: bool
    """False for a function, whose `trained` holds the task's own values."""
    uncompiled: str
    """As in `Trials`."""

    @property
    def verdict(self) -> str:
        """What the scores show about the target. It is empty where there is none."""
        if self.target is None:
            return ""
        reached = self.met
        cells = f"{reached.sum():,} of {reached.size:,} cells"
        if self.steps != self.target_steps:
            return (
                f"{self.target:g} at {self.target_steps:,} steps, not tested; "
                f"at {self.steps:,} steps, {cells} reach {self.target:g}"
            )
        unsure = (reached & ~(self.low >= self.target)).sum()
        doubt = f" ({unsure:,} of them too close to be sure)" if unsure else ""
        return f"{self.target:g}, met in {cells}{doubt}"

    @property
    def learned_at(self) -> str:
        """`trained`, as it would be typed."""
        spans = {name: dict.fromkeys(f"{x:g}" for x in ends) for name, ends in self.trained.items()}
        return ", ".join(f"{name}={':'.join(ends)}" for name, ends in spans.items())

    def to_dict(self) -> dict[str, Any]:
        """What `fastcog robustness --json` prints."""
        arrays = {name: x.tolist() for name, x in vars(self).items() if isinstance(x, np.ndarray)}
        axes = {name: list(values) for name, values in self.axes.items()}
        trained = {name: list(ends) for name, ends in self.trained.items()}
        worst = {name: each.tolist() for name, each in self.worst_margins.items()}
        return vars(self) | arrays | {"axes": axes, "trained": trained, "worst_margins": worst}


@typed
def robustness(
    policy: Policy | PathLike | Callable[[Any], Any],
    grid: Mapping[str, Any],
    *,
    steps: int | None = None,
    trials: int = 100,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    jobs: int = 1,
    device: str = "cpu",
    task: str | Task | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Robustness:
    """Score a frozen policy over a grid of parameters and conditions, to see where it fails.

    Each cell holds the trials that `trial` runs with that cell's settings and the same seed. A
    task of survival with only one start has it disturbed a little, in all trials but the first.

    Args:
        policy: A policy or a controller, as in `trial`.
        grid: For each parameter or condition, a list of numbers or the text "LOW:HIGH:COUNT".
        steps: The longest trial. By default it is the task's own limit. A large grid on a task of
            survival stops at 10,000 steps instead, which does not judge the target.
        trials: How many to run in each cell.
        seed: It fixes the starts and the noise.
        settings: Changes to other parameters and conditions, for every cell.
        jobs: The number of threads, on the processor.
        device: "cpu", or "cuda" for an NVIDIA GPU, which gives the same results.
        task: The task, unless a policy names one that is built in.
        progress: Called with the steps taken so far, and their total as far as it is known.

    Returns:
        A `Robustness`, which `plot` draws.

    Example:
        >>> policy = fastcog.learn("pole", seed=1).policy
        >>> print(fastcog.robustness(policy, {"force": [0, 10]}, steps=1000).score)
        [0. 1.]
    """
    (controller,), base = open_for_trials([policy], task, settings)
    task = controller.task
    axes = read_grid(task, grid, settings)
    worlds, success = cells(task, base, axes), task.success
    conditioned = under(task, *(world.conditions for world in worlds))
    trials = _checked_trials(trials, len(worlds), most_states(conditioned, MAX_TRIALS))
    usual = _usual_steps(controller, trials * len(worlds))
    cap = count("steps", usual if steps is None else steps, 1, MAX_STEPS)
    seed, jobs = count("seed", seed, 0, MAX_SEED), count("jobs", jobs, 1, MAX_JOBS)

    began = perf_counter()
    simulator = simulator_for(
        conditioned, worlds[0].params, device=controller.checked_device(device)
    )
    rows = [row(conditioned, world) for world in worlds]
    score = Rollouts(simulator, controller, rows)
    batch = _starts(score, trials, seed)
    score.run(batch[:0], cap)  # compiles the kernel
    ready = perf_counter()
    finish(simulator, controller, batch.reshape(-1), cap, jobs, progress, rows)
    seconds = perf_counter() - ready

    survival = isinstance(success, Survive)
    each = scores(success, batch).copy().reshape(*map(len, axes.values()), trials)
    # Rounding could put the mean of equal scores just below a target that they equal.
    mean = each.mean(-1).clip(each.min(-1), each.max(-1))
    low, high = wilson(mean, trials) if survival else student(mean, each)
    has_target = isfinite(threshold(success)) and (survival or cap == success.steps)
    breaks, room = broken(batch).reshape(each.shape), margins(task, batch).min(axis=1)
    learned = world_of(controller.policy, task)
    return Robustness(
        axes={shown(key): values for key, values in axes.items()},
        score=mean,
        low=low,
        high=high,
        measure=measure(success),
        target=threshold(success) if has_target else None,
        trained={shown(key): _span(learned, key) for key in axes},
        fixed=base.described(task, but=[shown(key) for key in axes]),
        trials=trials,
        steps=cap,
        total_steps=int(batch["steps"].sum()),
        diverged=int(np.isnan(batch["earned"]).sum()),
        seconds=seconds,
        compile_seconds=ready - began,
        target_steps=success.steps,
        broken=breaks.mean(-1),
        worst_margins={x: room[:, k].reshape(mean.shape) for k, x in enumerate(task.constraints)},
        met=(mean >= threshold(success)) & ~forfeits(success, breaks) & has_target,
        learned=controller.policy is not None,
        uncompiled=controller.uncompiled,
    )


def _usual_steps(controller: Controller, trials: int) -> int:
    task, steps = controller.task, controller.task.success.steps
    cost = cost_of(task) if controller.in_kernels else PythonSimulator.cost
    too_long = trials * steps > cost.steps_in(SECONDS)
    return min(steps, SHORT) if too_long and isinstance(task.success, Survive) else steps


def _starts(score: Rollouts, trials: int, seed: int) -> np.ndarray:
    """A row of new trials for each cell."""
    task = score.simulator.task
    given = new_trials(task, trials, seed, purposes.TRIAL)
    batch = score.batch(given)[0].T.copy()
    if isinstance(task.success, Survive) and _has_one_start(task.plain):
        # Copies of one trial would count as many, though it may have lasted by luck.
        for cell, params in zip(batch, score.field.conditions.tolist(), strict=True):
            simulator = simulator_for(
                task, dict(zip(task.params, params, strict=True)), tiered=True
            )
            moved = disturbed_starts(simulator, given)
            for field in ("start", "state", "status", "rng"):
                cell[field][1:] = moved[field][1:]
    return batch


def _has_one_start(task: Task) -> bool:
    return is_fixed(simulator_for(task, {}, tiered=True), new_trials(task, 1, 0, purposes.TRIAL))


def _checked_trials(trials: int, size: int, most: int) -> int:
    trials = count("trials", trials, 1, MAX_TRIALS)
    if trials * size > most:
        raise InputError(
            f"{size:,} cells of {trials:,} trials are over the limit of {most:,} in all"
        )
    return trials


def _span(world: World, key: str) -> tuple[float, float]:
    conditions, name = world.conditions, shown(key)
    if key == DELAY:
        return (conditions.delay or 0,) * 2
    if key == NOISE:
        return min(levels := conditions.sensor_noise or (0.0,)), max(levels)
    return conditions.ranges.get(name, (world.params[name],) * 2)
