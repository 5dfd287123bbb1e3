"""Testing a partition apart from the learner that made it, over seeds and a grid of settings."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from hashlib import sha256
from math import inf
from pathlib import Path
from typing import Any

from ..base.arguments import typed
from ..base.files import PathLike
from ..base.inputs import InputError, normalise
from ..base.keys import CONDITIONS
from ..baselines import RANDOM, baseline, is_baseline
from ..learning.settings import canonical, spelt_out
from ..policies.partitions import Partition
from ..policies.partitions.base import BasePartition
from ..policies.policy import Policy, open_policy, world_of
from ..results.loading import Results
from ..results.plan import Point
from ..results.table import RunResult
from ..tasks.conditions import World
from ..tasks.registry import get_task
from ..tasks.success import threshold
from ..tasks.task import Task
from ..tester import REVISION
from ..tester.protocol import Protocol, make_protocol
from ..tester.run import Tester
from .fanout import Tally, fan_out
from .job import Job, OnSlice, revisions
from .planning import Seeds, Shard
from .specs import grid_points, named, shared_and_varied

COUNTS = "trials", "best_trial", "steps", "probe_steps", "test_steps", "seconds"


@typed
def evaluate(
    source: Policy | Partition | PathLike,
    *,
    task: str | Task | None = None,
    seeds: Seeds = 10,
    seed: int | None = None,
    preset: str = "curve",
    settings: Mapping[str, Any] | None = None,
    grid: Mapping[str, Sequence[Any]] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    shard: Shard | None = None,
    out: PathLike | None = None,
    progress: Callable[[Tally], None] | None = None,
) -> Results:
    """Test a partition: train fresh controllers on it, and score them as they learn.

    Args:
        source: A policy, its file, the name of a `baseline`, or a partition. Any actions, laws
            and values in it are ignored. A policy's parameters and conditions are kept.
        task: The task, where it is not built in or `source` is a bare partition.
        preset: "curve", "best-trial" or "likas".
        settings, grid: Changes to the preset, the parameters and the conditions, as in `sweep`.
        seeds, seed, jobs, scheduler, shard, out, progress: As in `sweep`.

    Returns:
        A `Results`.

    Example:
        >>> results = fastcog.evaluate("grid-10x10", seeds=3, settings={"test_cap": 1000})
        >>> results.curves("score", steps=[10_000, 50_000]).shape
        (3, 2)
    """
    policy, task = open_policy(_policy(source, task), task)
    task = task.with_controls(task.default_controls)  # the controllers choose among actions
    name = partial(_setting, task)
    redrawn = isinstance(source, str) and normalise(source).startswith(RANDOM)
    return fan_out(
        _job(task, policy, redrawn, normalise(preset), named(settings, name), named(grid, name)),
        seeds=seeds,
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
        shard=shard,
        out=out,
        progress=progress,
    )


def _setting(task: Task, key: str) -> str:
    condition = normalise(str(key)).replace("-", "_")
    if condition in CONDITIONS and condition not in map(normalise, task.params):
        return condition
    return canonical(task, key, Protocol)


def _policy(source: Policy | Partition | PathLike, task: str | Task | None) -> Policy:
    if isinstance(source, Policy):
        return source
    if isinstance(source, BasePartition):
        if task is None:
            raise InputError("a bare partition needs a task")
        found, action = get_task(task), (0,) * source.regions
        controls = found.default_controls
        return Policy(task=found.name, partition=source, action=action, controls=controls)
    if isinstance(source, str):
        misspelt = Path(source).stem == source and not Path(source).exists()
        if is_baseline(source) or misspelt:
            return baseline(source, task=task)
    return Policy.load(source)


def _job(task: Task, policy: Policy, redrawn: bool, preset: str, fixed: Point, grid: Point) -> Job:
    """If `redrawn`, each run has random prototypes of its own."""
    partition = policy.partition
    setups = [_setup(task, policy, preset, point) for point in grid_points(fixed, grid)]
    whole = [
        spelt_out(protocol, world.params) | world.conditions.spelt_out()
        for protocol, world in setups
    ]
    shared, points = shared_and_varied(grid, whole)
    digest = sha256(partition.model_dump_json().encode()).hexdigest()[:16]
    kind = "random prototypes" if redrawn else partition.kind
    described = f"{kind}, {partition.regions} regions, {digest}"
    tested = any(protocol.test_trials for protocol, _ in setups)
    identity: dict[str, Any] = {"preset": preset, "partition": described, "settings": shared}
    identity["target"] = None if threshold(task.success) == inf else threshold(task.success)
    return Job(
        kind="evaluate",
        task=task,
        run=partial(_test, task, partition, redrawn),
        identity=identity | {"revisions": revisions(task, tester=REVISION)},
        points=points,
        setups=setups,
        measures=("score", "capped", *COUNTS) if tested else COUNTS,
    )


def _setup(task: Task, policy: Policy, preset: str, point: Point) -> tuple[Protocol, World]:
    changes = {key: value for key, value in point.items() if key in Protocol.model_fields}
    others = {key: value for key, value in point.items() if key not in changes}
    return make_protocol(task, preset, changes), world_of(policy, task, others)


def _test(
    task: Task, partition: Partition, redrawn: bool, setup: tuple, seed: int, on_slice: OnSlice
) -> RunResult:
    protocol, world = setup
    if redrawn:
        partition = baseline(f"{RANDOM}{partition.cells}", task=task, seed=seed).partition
    return Tester(task, world.params, partition, protocol, seed, on_slice, world.conditions).run()
