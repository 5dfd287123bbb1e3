"""Learning a task many times, over seeds and a grid of settings."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from ..base.arguments import typed
from ..base.files import PathLike
from ..engine.cuda.devices import checked_device
from ..learning import REVISION
from ..learning.session import run_learner
from ..learning.settings import Setup, canonical, set_up, suited
from ..results.loading import Results
from ..results.outcome import Outcome
from ..tasks.registry import get_task
from ..tasks.task import Task
from .fanout import Tally, fan_out
from .job import Job, Pulse, revisions
from .planning import Seeds, Shard
from .specs import Spec, grid_points, is_spec, named, read_spec, shared_and_varied

SEEDS = 100
COSTS = "trials", "total_steps", "steps", "probe_steps", "check_steps", "seconds"


@typed
def sweep(
    task: str | Task | PathLike,
    *,
    seeds: Seeds | None = None,
    seed: int | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    grid: Mapping[str, Sequence[Any]] | None = None,
    jobs: int | None = None,
    device: str = "cpu",
    scheduler: str | None = None,
    shard: Shard | None = None,
    out: PathLike | None = None,
    progress: Callable[[Tally], None] | None = None,
) -> Results:
    """Learn a task many times, over seeds and a grid of settings.

    Args:
        task: A task, or the path of a TOML spec, which the other arguments override.
        seeds: The runs at each point of the grid (100), or a list of seeds.
        seed: The master seed (0), from which each run's own is derived.
        preset, settings: As in `learn`.
        grid: A list of values for each setting that varies. Every combination is a point.
        jobs: The number of workers, by default one a core.
        device: "cpu", or "cuda" for an NVIDIA card. The runs and the file are the same.
        scheduler: The address of a Dask scheduler.
        shard: Such as "3/10", for the third of every ten runs.
        out: A file that stores runs as they finish, so that the same call resumes.
        progress: Called several times a second with the counts. It may raise to stop the sweep.

    Returns:
        A `Results`, which stays in memory if there is no `out`.

    Example:
        >>> results = fastcog.sweep("pole", seeds=2, grid={"gravity": [9.8, 3.7]})
        >>> print(results["task.gravity"])
        [9.8 3.7 9.8 3.7]
    """
    spec, task = _spec_and_task(task)
    name, device = partial(canonical, task), checked_device(device, task, here=scheduler is None)
    fixed = named(spec.settings, name) | named(settings, name)
    varied = named(spec.grid, name) | named(grid, name)
    return fan_out(
        _job(task, _first(preset, spec.preset, "default"), fixed, varied, device),
        seeds=_first(seeds, spec.seeds, SEEDS),
        seed=_first(seed, spec.seed),
        jobs=jobs,
        scheduler=scheduler,
        shard=shard,
        out=out,
        progress=progress,
    )


def _spec_and_task(source: Any) -> tuple[Spec, Task]:
    if not is_spec(source):
        return Spec(task=""), get_task(source)
    spec = read_spec(source)
    return spec, get_task(_beside(spec.task, source))


def _first(*choices: Any) -> Any:
    return next((choice for choice in choices if choice is not None), None)


def _beside(task: str, spec: PathLike) -> str:
    """A spec's FILE.py:NAME is found from the spec's own folder."""
    if re.search(r"\.py(:\w*)?$", task.strip(), re.IGNORECASE):
        return os.path.join(os.path.dirname(spec), os.path.expanduser(task.strip()))
    return task


def _job(task: Task, preset: str, fixed: dict[str, Any], grid: dict[str, Any], device: str) -> Job:
    setups = [set_up(task, preset, point) for point in grid_points(fixed, grid)]
    shared, points = shared_and_varied(grid, [setup.spelt_out() for setup in setups])
    identity = {"preset": setups[0].preset, "settings": shared}
    return Job(
        kind="learn",
        task=task,
        run=partial(_learn, task, device),
        device=device,
        identity=identity | {"revisions": revisions(task, learner=REVISION)},
        points=points,
        setups=[setup[1:] for setup in setups],
        measures=("score", "regions", "prototypes", *COSTS),
        holds_gil=any(setup.settings.learner == "frugal" for setup in setups),
    )


def _learn(task: Task, device: str, rest: tuple, seed: int, pulse: Pulse) -> Outcome:
    run = run_learner(
        Setup(suited(task, rest[1]), *rest), seed, None, lambda _: pulse(), device=device
    )
    return Outcome(run.to_dict(), run.curve, run.policy)
