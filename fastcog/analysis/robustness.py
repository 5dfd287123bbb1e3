"""Scoring a frozen policy over a grid of parameters and conditions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import isfinite
from statistics import NormalDist
from time import perf_counter
from typing import Any

import numpy as np

from ..base import purposes
from ..base.arguments import typed
from ..base.files import PathLike
from ..base.inputs import MAX_JOBS, MAX_SEED, MAX_STEPS, InputError, count
from ..base.keys import DELAY, NOISE
from ..engine.cuda.devices import checked_device
from ..engine.score import Score, new_trials
from ..engine.simulator import Simulator
from ..engine.trials import MAX_TRIALS, finish
from ..policies.policy import Policy, open_policy, world_of
from ..tasks.conditioned import most_states, row, under
from ..tasks.conditions import World
from ..tasks.success import Survive, bar, scores
from ..tasks.task import Task
from .grids import cells, read_grid, shown

LONGEST = 10_000  # steps of survival, unless more are asked for
UPPER = 0.975  # the quantile that bounds a 95% interval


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
    """The score that the task counts as solved. A return has one only over the task's own steps."""
    trained: dict[str, tuple[float, float]]
    """For each axis, the least and the most that the policy was learned at."""
    fixed: str
    """What else differs from the task's own, in every cell."""
    trials: int
    """In each cell."""
    steps: int
    """The longest trial."""
    total_steps: int
    """In all the cells."""
    diverged: int
    """Trials that were ended by a step that gave a NaN or infinite number."""
    seconds: float
    """Without compilation."""
    compile_seconds: float
    """Spent compiling kernels, or loading them."""

    @property
    def learned_at(self) -> str:
        """`trained`, as it would be typed."""
        spans = {name: dict.fromkeys(f"{x:g}" for x in ends) for name, ends in self.trained.items()}
        return ", ".join(f"{name}={':'.join(ends)}" for name, ends in spans.items())

    def to_dict(self) -> dict[str, Any]:
        """What `fastcog robustness --json` prints."""
        arrays = {name: getattr(self, name).tolist() for name in ("score", "low", "high")}
        lists = {
            name: {key: list(values) for key, values in getattr(self, name).items()}
            for name in ("axes", "trained")
        }
        return vars(self) | arrays | lists


@typed
def robustness(
    policy: Policy | PathLike,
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

    Each cell holds the trials that `trial` runs with that cell's settings and the same seed.

    Args:
        policy: A policy, or the path of its file.
        grid: For each parameter or condition, a list of numbers or the text "LOW:HIGH:COUNT".
        steps: The longest trial. By default it is the task's own limit, or 10,000 of survival.
        trials: How many to run in each cell.
        seed: It fixes the starts and the noise.
        settings: Changes to other parameters and conditions, for every cell.
        jobs: The number of threads, on the processor.
        device: "cpu", or "cuda" for an NVIDIA card, which gives the same results.
        task: The policy's task, where it is not built in.
        progress: Called with the steps taken so far, and their total if no more trials fail.

    Returns:
        A `Robustness`, which `plot` draws.

    Example:
        >>> policy = fastcog.learn("pole", seed=1).policy
        >>> print(fastcog.robustness(policy, {"force": [0, 10]}, steps=1000).score)
        [0. 1.]
    """
    policy, task = open_policy(policy, task)
    axes, base = read_grid(task, grid, settings), world_of(policy, task, settings)
    worlds, surviving = cells(task, base, axes), isinstance(task.success, Survive)
    usual = min(task.success.steps, LONGEST) if surviving else task.success.steps
    cap = count("steps", usual if steps is None else steps, 1, MAX_STEPS)
    run = under(task, *(world.conditions for world in worlds))
    trials = _checked_trials(trials, len(worlds), most_states(run, MAX_TRIALS))
    starts = new_trials(run, trials, count("seed", seed, 0, MAX_SEED), purposes.TRIAL)
    jobs, began = count("jobs", jobs, 1, MAX_JOBS), perf_counter()

    simulator = Simulator(run, worlds[0].params, device=checked_device(device, task))
    rows = [row(run, world) for world in worlds]
    score = Score(simulator, policy, rows)
    batch = score.batch(starts).reshape(-1)
    score.run(batch[:0], cap)
    ready = perf_counter()
    finish(simulator, policy, batch, cap, jobs, progress, rows)
    seconds = perf_counter() - ready

    results = scores(task.success, batch).reshape(trials, *map(len, axes.values()))
    mean, low, high = (_wilson if surviving else _student)(np.moveaxis(results, 0, -1).copy())
    judged = isfinite(bar(task.success)) and (surviving or cap == task.success.steps)
    return Robustness(
        axes={shown(key): values for key, values in axes.items()},
        score=mean,
        low=low,
        high=high,
        measure="share that survived" if surviving else "mean return",
        target=bar(task.success) if judged else None,
        trained={shown(key): _span(world_of(policy, task), key) for key in axes},
        fixed=base.described(task, but=[shown(key) for key in axes]),
        trials=trials,
        steps=cap,
        total_steps=int(batch["steps"].sum()),
        diverged=int(np.isnan(batch["earned"]).sum()),
        seconds=seconds,
        compile_seconds=ready - began,
    )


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


def _wilson(survived: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    share, weight = survived.mean(-1), NormalDist().inv_cdf(UPPER) ** 2 / survived.shape[-1]
    centre = (share + weight / 2) / (1 + weight)
    half = np.sqrt(weight * (share * (1 - share) + weight / 4)) / (1 + weight)
    return share, np.where(share > 0, centre - half, 0.0), np.where(share < 1, centre + half, 1.0)


def _student(returns: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One trial gives no interval."""
    from scipy.special import stdtrit

    mean, spare = returns.mean(-1), returns.shape[-1] - 1
    half = stdtrit(spare, UPPER) * np.sqrt(returns.var(-1) / max(spare, 1))
    return mean, mean - half, mean + half
