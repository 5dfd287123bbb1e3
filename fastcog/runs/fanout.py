"""Running what a plan still lacks, and storing runs as they finish."""

from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, suppress
from importlib.util import find_spec
from itertools import islice
from threading import Event
from time import monotonic
from typing import NamedTuple

from joblib import cpu_count

from ..base.files import PathLike
from ..base.inputs import MAX_JOBS, InputError, count
from ..engine.backends import cost_of
from ..results.catalogue import Catalogue
from ..results.loading import Results, load
from ..results.plan import Plan
from ..results.table import ERROR, SOLVED, Record, in_memory
from ..results.writer import Writer, writing
from ..tasks.own.identity import running
from .job import Job, Order, Pool
from .planning import Seeds, Shard, make_plan
from .processes import Processes

SAVE_SECONDS = 2.0  # the longest that a finished run waits to be stored
TICK = 0.2  # the most seconds between reports of progress
GRACE = 2.0  # seconds to wait for runs to stop. One that is compiling cannot stop


class Tally(NamedTuple):
    """Counts include the runs that were already in the file."""

    done: int
    solved: int
    errors: int
    total: int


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
    jobs, stop = None if jobs is None else count("jobs", jobs, 1, MAX_JOBS), Event()
    workers = _threads(job, jobs, stop) if scheduler is None else _cluster(job, scheduler, jobs)
    if out is None:
        records: list[Record] = []
        with workers as pool:
            _run(pool, stop, job, plan, {}, records.extend, progress)
        index, fetch = in_memory(records)
        return Results(plan, index.columns, fetch)
    with writing(out, plan) as writer:
        done = _stored_runs(writer, plan)
        try:
            with workers as pool:
                writer.begin()
                _run(pool, stop, job, plan, done, writer.add, progress)
        except BaseException:
            if writer.parts():
                with suppress(OSError):  # the parts will serve as well
                    writer.compact()
            raise
        writer.compact()
    return load(out)


@contextmanager
def _threads(job: Job, jobs: int | None, stop: Event) -> Iterator[Pool]:
    jobs = (jobs or cpu_count()) if cost_of(job.task).threadsafe else 1
    threads = ThreadPoolExecutor(jobs)
    processes = Processes(job.run, jobs - 1 if job.holds_gil else 0, stop)
    try:
        yield Pool(lambda order: threads.submit(processes.attempt, order), 4 * jobs)
    finally:
        stop.set()
        threads.shutdown(wait=False)


def _cluster(job: Job, scheduler: str, jobs: int | None) -> AbstractContextManager[Pool]:
    if not scheduler.strip():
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
    stop: Event,
    job: Job,
    plan: Plan,
    done: dict[int, str],
    save: Callable[[list[Record]], None],
    progress: Progress | None,
) -> None:
    runs = plan.runs().tolist()
    orders = (_order(job, plan, run) for run in runs if run not in done)
    counts = Counter(done[run] for run in runs if run in done)
    unsaved: list[Record] = []
    pending: set[Future] = set()
    saved_at = monotonic()
    with running(job.task):
        try:
            while True:
                pending.update(map(pool.submit, islice(orders, pool.capacity - len(pending))))
                if progress:
                    progress(Tally(counts.total(), counts[SOLVED], counts[ERROR], len(runs)))
                if not pending:
                    break
                for future in wait(pending, TICK, FIRST_COMPLETED).done:
                    if record := future.result():
                        unsaved.append(record)
                        counts[record.row["status"]] += 1
                    pending.remove(future)
                if unsaved and monotonic() - saved_at >= SAVE_SECONDS:
                    save(unsaved)
                    unsaved, saved_at = [], monotonic()
        finally:
            stop.set()
            if unsaved := unsaved + _salvaged(pending):
                save(unsaved)


def _salvaged(pending: set[Future]) -> list[Record]:
    """Cancel the runs that are out, and give those that finish all the same."""
    begun = [future for future in pending if not future.cancel()]
    ended = wait(begun, GRACE).done
    return [future.result() for future in ended if not future.exception() and future.result()]
