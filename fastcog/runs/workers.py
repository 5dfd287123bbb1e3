"""Running orders in the background, while the calling thread stays free to store and to stop."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from threading import Event, Thread

from joblib import Parallel, cpu_count, delayed

from ..results.table import Record
from .job import Job, Order
from .processes import Processes

TICK = 0.2  # seconds between turns for the caller
GRACE = 2.0  # seconds to wait for runs to stop, which one that is compiling cannot

Pool = Callable[[Iterator[Order], Event], Iterable[Record | None]]
"""Gives the runs as they finish, and gives up once the event is set."""


def threads(job: Job, jobs: int | None) -> Pool:
    jobs = (jobs or cpu_count()) if job.task.compiled else 1  # plain Python may hold state
    parallel = Parallel(jobs, backend="threading", return_as="generator_unordered", batch_size=1)

    def pool(orders: Iterator[Order], stop: Event) -> Iterable[Record | None]:
        processes = Processes(job.run, jobs - 1 if job.holds_gil else 0, stop)
        return parallel(map(delayed(processes.attempt), orders))

    return pool


class Crew:
    """Works through the orders from the moment that it is made, until it is closed."""

    def __init__(self, pool: Pool, orders: Iterable[Order]) -> None:
        self.stop, self.ended = Event(), Event()
        self.records: deque[Record] = deque()
        self.fault: BaseException | None = None
        Thread(target=self._work, args=(pool, orders), daemon=True).start()

    def _work(self, pool: Pool, orders: Iterable[Order]) -> None:
        wanted = takewhile(lambda _: not self.stop.is_set(), orders)
        try:
            for record in filter(None, pool(wanted, self.stop)):
                self.records.append(record)
        except BaseException as fault:
            self.fault = fault
        self.ended.set()

    def busy(self) -> bool:
        """Wait a moment, and say whether there is more to come."""
        ended = self.ended.wait(TICK)
        if self.fault:
            raise self.fault
        return not ended

    def finished(self) -> list[Record]:
        """The runs that have finished since the last look."""
        return [self.records.popleft() for _ in range(len(self.records))]

    def close(self) -> None:
        self.stop.set()
        self.ended.wait(GRACE)
