"""Turning a job and the user's choice of seeds and shard into a plan."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from ..base.inputs import MAX_SEED, InputError, count
from ..base.versions import versions
from ..results.plan import DIGEST, MAX_RUNS, TASK_STEPS, Plan
from ..tasks.builtin import is_built_in
from ..tasks.own.identity import task_digests
from ..tasks.registry import label
from .job import Job

Seeds = int | str | Iterable[int]
Shard = str | tuple[int, int]


def make_plan(job: Job, seeds: Seeds, seed: int | None, shard: Shard | None) -> Plan:
    identity = {**job.identity, TASK_STEPS: job.task.success.steps}
    if not is_built_in(job.task):
        identity[DIGEST] = task_digests(job.task)
    return Plan(
        kind=job.kind,
        task=label(job.task),
        identity=_as_stored(identity),
        points=_as_stored(job.points),
        shard=None if shard is None else _shard(shard),
        measures=list(job.measures),
        versions=[versions()],
        **_seeds(seeds, seed),
    )


def _as_stored(value: Any) -> Any:
    return json.loads(json.dumps(value, allow_nan=False))


def _seeds(seeds: Seeds, master: int | None) -> dict[str, Any]:
    if isinstance(seeds, str | Mapping) or not isinstance(seeds, Iterable):
        master = count("seed", 0 if master is None else master, 0, MAX_SEED)
        return {"repeats": count("seeds", seeds, 1, MAX_RUNS), "seed": master}
    if master is not None:
        raise InputError("give a master seed or a list of seeds, not both")
    listed = [count("seeds", seed, 0, MAX_SEED) for seed in islice(seeds, MAX_RUNS + 1)]
    count("the number of seeds", len(listed), 1, MAX_RUNS)
    commonest, times = Counter(listed).most_common(1)[0]
    if times > 1:
        raise InputError(f"seeds lists {commonest} twice, which would count one run twice")
    return {"repeats": len(listed), "seeds": listed}


def _shard(shard: Shard) -> tuple[int, int] | None:
    pieces = shard.split("/") if isinstance(shard, str) else shard
    if not isinstance(pieces, list | tuple) or len(pieces) != 2:
        raise InputError(f"shard needs I/N, such as 3/10, not {shard!r:.40}")
    shards = count("the number of shards", pieces[1], 1, MAX_RUNS)
    # Job arrays count from 0 or from 1. Either covers every run if shard 0 is shard N.
    index = count("shard", pieces[0], 0, shards) or shards
    return (index, shards) if shards > 1 else None
