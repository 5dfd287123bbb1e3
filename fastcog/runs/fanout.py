"""Running what a plan still lacks, and storing runs as they finish."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from importlib.util import find_spec
from time import monotonic
from typing import NamedTuple

from ..base.files import PathLike
from ..base.inputs import MAX_JOBS, InputError, count
from ..results.catalogue import Catalogue
from ..results.loading import Results, load
from ..results.plan import Plan
from ..results.table import ERROR, SOLVED, Record, in_memory
from ..results.writer import Writer, writing
from ..tasks.own.identity import running
from .job import Job, Order
from .planning import Seeds, Shard, make_plan
from .workers import Background, Pool, threads

SAVE_SECONDS = 2.0  # the longest that a finished run waits to be stored


class Tally(NamedTuple):
    """Counts include the runs that were already in the file."""

    done: int
    solved: int
    errors: int
    total: int

    def plus(self, statuses: Sequence[str]) -> "Tally":
        solved, errors = statuses.count(SOLVED), statuses.count(ERROR)
        return Tally(
            self.done + len(statuses), self.solved + solved, self.errors + errors, self.total
        )


Progress = Callable[[Tally], None]


def fan_out(
    job: Job,
    *,
    seeds: Seeds,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    shard: Shard | None = None,
    out: PathLike | None = None,
    progress: Progress | None = None,
) -> Results:
    """Run each point of the job with `seeds` seeds: a count, under the master `seed`, or a list.

    Runs that `out` already holds are kept, unless they raised. Without `out`, the results stay in
    memory. `progress` is called in this thread several times a second, and may raise to stop.
    """
    plan = make_plan(job, seeds, seed, shard)
    workers = _workers(job, None if jobs is None else count("jobs", jobs, 1, MAX_JOBS), scheduler)
    if out is None:
        records: list[Record] = []
        with workers as pool:
            _run(pool, job, plan, {}, records.extend, progress)
        index, fetch = in_memory(records)
        return Results(plan, index.columns, fetch)
    with writing(out, plan) as writer:
        done = _stored_runs(writer, plan)
        try:
            with workers as pool:
                writer.begin()
                _run(pool, job, plan, done, writer.add, progress)
        except BaseException:
            if writer.parts():
                with suppress(OSError):  # the parts will serve as well
                    writer.compact()
            raise
        writer.compact()
    return load(out)


def _workers(job: Job, jobs: int | None, scheduler: str | None) -> AbstractContextManager[Pool]:
    if scheduler is None:
        return nullcontext(threads(job, jobs))
    if not isinstance(scheduler, str) or not scheduler.strip():
        raise InputError("scheduler needs an address, such as tcp://127.0.0.1:8786")
    if not find_spec("distributed"):
        raise InputError("a scheduler needs Dask: install the extra fastcog[dask]")
    from .cluster import cluster

    return cluster(job, scheduler, jobs)


def _stored_runs(writer: Writer, plan: Plan) -> dict[int, str]:
    """The status of each run that the file holds. Those that raised are to be tried again."""
    if writer.stored is None:
        return {}
    if writer.stored.shard != plan.shard:
        held, wanted = (
            "shard {}/{}".format(*shard) if shard else "the whole sweep"
            for shard in (writer.stored.shard, plan.shard)
        )
        raise InputError(f"{writer.name} is for {held}, not {wanted}: use a new file")
    columns = Catalogue(writer.files(), writer.plan).index.columns
    stored = zip(columns["run"].tolist(), columns["status"], strict=True)
    return {run: status for run, status in stored if status != ERROR}


def _order(job: Job, plan: Plan, run: int) -> Order:
    point = run % len(plan.points)
    return Order(run, point, job.setups[point], plan.seed_of(run))


def _run(
    pool: Pool,
    job: Job,
    plan: Plan,
    done: dict[int, str],
    save: Callable[[list[Record]], None],
    progress: Progress | None,
) -> None:
    runs = plan.runs()
    tally = Tally(0, 0, 0, len(runs)).plus([done[run] for run in done if run < plan.total])
    waiting: list[Record] = []
    saved, busy = monotonic(), True
    background = Background(
        pool, (_order(job, plan, run) for run in map(int, runs) if run not in done)
    )
    try:
        with running(job.task), closing(background):
            while busy:
                if progress:
                    progress(tally)
                busy, fresh = background.busy(), background.finished()
                waiting += fresh
                tally = tally.plus([record.row["status"] for record in fresh])
                if waiting and monotonic() - saved >= SAVE_SECONDS:
                    save(waiting)
                    waiting, saved = [], monotonic()
    finally:
        waiting.extend(background.finished())
        if waiting:
            save(waiting)
    if progress:
        progress(tally)
