"""Recognising a user's task in a file that 0.1.0 wrote, with its other kind of digest."""

import os

import numpy as np

from ..base.files import PathLike
from ..base.inputs import InputError
from ..results.catalogue import read_plan
from ..results.loading import Results, load
from ..results.plan import DIGEST, Plan
from ..results.table import ERROR
from ..tasks.own.identity import running
from ..tasks.own.legacy import legacy_digest
from .job import Job


def as_stored(plan: Plan, job: Job, out: PathLike) -> Plan:
    """The plan, with the digest that `out` holds if 0.1.0 would have given it to this task."""
    if DIGEST not in plan.identity or not os.path.isfile(out):
        return plan
    stored = read_plan(out)
    held = stored.identity.get(DIGEST)
    legacy = None if held == plan.identity[DIGEST] else legacy_digest(job.task)
    if not legacy or legacy.digest != held:
        return plan
    plan = plan.model_copy(update={"identity": plan.identity | {DIGEST: held}})
    if not (legacy.complete or stored.conflict(plan)):
        with running(job.task):
            _repeat_a_run(job, stored, load(out), out)
    return plan


def _repeat_a_run(job: Job, plan: Plan, results: Results, out: PathLike) -> None:
    """Where the old digest misses some of the task's data, a stored run must come out the same."""
    for row in np.flatnonzero(results["status"] != ERROR)[:1]:
        run = int(results["run"][row])
        again = job.run(job.setups[run % len(plan.points)], plan.seed_of(run), lambda: None)
        pairs = [
            (results[name][row], x)
            for name, x in again.row.items()
            if name in results.columns and "seconds" not in name
        ]
        curve = results.curve(run)
        pairs += [
            (curve[name], x)
            for name, x in again.curve.items()
            if name in curve and "seconds" not in name
        ]
        numbers = (pair for pair in pairs if not isinstance(pair[1], str))
        if not all(np.array_equal(old, new, equal_nan=True) for old, new in numbers):
            raise InputError(
                f"{out} holds another sweep: its run {run} does not come out the same again, so "
                "the task's code or data has changed. Use a new file"
            )
