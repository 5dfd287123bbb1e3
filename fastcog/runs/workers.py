"""Running orders in the background, while the calling thread stays free to store and to stop."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from threading import Event, Thread

from joblib import Parallel, cpu_count, delayed

from ..results.table import Record
from .job import Job, Order
from .processes import Processes

TICK = 0.2  # seconds between reports of progress
GRACE = 2.0  # seconds to wait for runs to stop. One that is compiling cannot stop

Pool = Callable[[Iterator[Order], Event], Iterable[Record | None]]
"""Gives the runs as they finish, and gives up once the event is set."""


def threads(job: Job, jobs: int | None) -> Pool:
    jobs = (jobs or cpu_count()) if job.task.compiled else 1  # plain Python may hold state
    parallel = Parallel(jobs, backend="threading", return_as="generator_unordered", batch_size=1)

    def pool(orders: Iterator[Order], stop: Event) -> Iterable[Record | None]:
        processes = Processes(job.run, jobs - 1 if job.holds_gil else 0, stop)
        return parallel(map(delayed(processes.attempt), orders))

    return pool


class Background:
    """A thread that gives the orders to a pool and collects the records, until it is closed."""

    def __init__(self, pool: Pool, orders: Iterable[Order]) -> None:
        self.stop, self.ended = Event(), Event()
        self.records: deque[Record] = deque()
        self.failure: BaseException | None = None
        Thread(target=self._work, args=(pool, orders), daemon=True).start()

    def _work(self, pool: Pool, orders: Iterable[Order]) -> None:
        wanted = takewhile(lambda _: not self.stop.is_set(), orders)
        try:
            for record in filter(None, pool(wanted, self.stop)):
                self.records.append(record)
        except BaseException as failure:
            self.failure = failure
        self.ended.set()

    def busy(self) -> bool:
        """Wait a moment, and say whether there is more to come."""
        ended = self.ended.wait(TICK)
        if self.failure:
            raise self.failure
        return not ended

    def finished(self) -> list[Record]:
        """The runs that have finished since the last call."""
        return [self.records.popleft() for _ in range(len(self.records))]

    def close(self) -> None:
        self.stop.set()
        self.ended.wait(GRACE)
