"""Learning a task many times, over seeds and a grid of settings."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import nan
from typing import Any

from ..base.arguments import typed
from ..base.files import PathLike
from ..base.inputs import InputError, brief, normalise
from ..engine.backends import simulator_for
from ..engine.backends.devices import checked_device
from ..learning import REVISION
from ..learning.run import Comparison
from ..learning.session import run_learner
from ..learning.settings import Setup, canonical, set_up, suited
from ..results.loading import Results
from ..results.plan import PRESET
from ..results.table import RunResult
from ..tasks.conditions import spellings
from ..tasks.registry import get_task
from ..tasks.task import Task
from .fanout import Tally, fan_out
from .job import Job, OnSlice, revisions
from .planning import Seeds, Shard
from .specs import Spec, by_preset, grid_points, is_spec, named, read_spec, shared_and_varied
from .testing import FinalTest, final_test

OPTIONS = "seeds", "seed", PRESET, "test_trials", "test_cap"
COSTS = "trials", "total_steps", "steps", "probe_steps", "check_steps", "score_steps", "seconds"


@typed
def sweep(
    task: str | Task | PathLike,
    *,
    seeds: Seeds | None = None,
    seed: int | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    grid: Mapping[str, Sequence[Any]] | None = None,
    test_trials: int | None = None,
    test_cap: int | None = None,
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
        grid: A list of values for each setting that varies, which may be "preset". Every
            combination is a point.
        test_trials: The trials that give each run its `test_score` (100), or 0 for no test.
        test_cap: The longest of them. By default it is the task's own limit, or 100,000 steps
            of survival if that is less.
        jobs: The number of workers, by default one a core.
        device: "cpu", or "cuda" to send large batches to an NVIDIA GPU. The runs are the same.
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
    device = checked_device(device, task, here=scheduler is None)
    given: dict[str, Any] = {"seeds": seeds, "seed": seed, "preset": preset}
    given |= {"test_trials": test_trials, "test_cap": test_cap}
    spec = spec.model_copy(update={key: x for key, x in given.items() if x is not None})
    name, axis = partial(_setting, task), partial(_axis, task)
    fixed = named(spec.settings, name) | named(settings, name)
    varied = named(spec.grid, axis) | named(grid, axis)
    if spec.preset is not None or PRESET not in varied:
        fixed[PRESET] = "default" if spec.preset is None else spec.preset
    test = final_test(task, spec.test_trials, spec.test_cap)
    return fan_out(
        _job(task, fixed, varied, test, device),
        seeds=spec.seeds,
        seed=spec.seed,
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
    name = spec.task.strip()
    if re.search(r"\.py(:\w*)?$", name, re.IGNORECASE):  # found from the spec's own folder
        name = os.path.join(os.path.dirname(source), os.path.expanduser(name))
    return spec, get_task(name)


def _axis(task: Task, key: str) -> str:
    return PRESET if normalise(key) == PRESET and key not in task.params else _setting(task, key)


def _setting(task: Task, key: str) -> str:
    """A setting's own name. An option typed at the end of a spec lands among the settings."""
    option = normalise(str(key)).replace("-", "_")
    if option in OPTIONS and option not in spellings(task):
        raise InputError(
            f"{option} is not a setting: put it at the top of a spec, or give `{option}=`"
        )
    return canonical(task, key)


def _job(
    task: Task, fixed: dict[str, Any], grid: dict[str, Any], test: FinalTest, device: str
) -> Job:
    setups = [set_up(task, brief(point.pop(PRESET)), point) for point in grid_points(fixed, grid)]
    for setup in setups:
        if getattr(setup.settings, "max_seconds", None) is not None:
            raise InputError("a sweep's results may not depend on the clock: use max_steps")
    if PRESET in grid:
        identity, points = by_preset(grid, [{PRESET: x.preset} | x.spelt_out() for x in setups])
    else:
        shared, points = shared_and_varied(grid, [setup.spelt_out() for setup in setups])
        identity = {PRESET: setups[0].preset, "settings": shared}
    if test.trials:
        identity |= {"test_trials": test.trials, "test_cap": test.cap}
    breaks = ("test_broken", "broken") if task.constraints else ()
    return Job(
        kind="learn",
        task=task,
        run=partial(_learn, task, test, device),
        device=device,
        identity=identity | {"revisions": revisions(task, learner=REVISION)},
        points=points,
        setups=[setup[1:] for setup in setups],
        measures=("test_score", "score", *breaks, "ended_early", "regions", "prototypes", *COSTS),
        holds_gil=any(setup.settings.learner == "frugal" for setup in setups),
    )


def _learn(
    task: Task, test: FinalTest, device: str, rest: tuple, seed: int, on_slice: OnSlice
) -> RunResult:
    setup = Setup(suited(task, rest[1]), *rest)
    run = run_learner(setup, seed, None, lambda _: on_slice(), device=device)
    task, params = setup.conditioned, setup.params
    simulator = simulator_for(task, params, on_slice, device=device, selective=True)
    tested = test.columns(simulator, run.policy, seed)
    left_out = *Comparison._fields, "broken", "worst_margins"
    columns = {key: x for key, x in run.to_dict().items() if key not in left_out}
    if task.constraints:
        worst = min(run.worst_margins.values(), default=nan)
        columns |= {"broken": run.broken, "worst_margin": worst}
    return RunResult(columns | tested, run.curve, run.policy)
