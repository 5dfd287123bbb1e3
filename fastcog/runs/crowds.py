"""Many runs at once on one card. Each has a thread here, which mostly waits for the card."""

from collections.abc import Callable, Generator, Iterator
from queue import Empty, SimpleQueue
from threading import Event, Semaphore, Thread

from joblib import cpu_count

from ..engine.cuda.calls import Crowd, crowd
from ..engine.cuda.card import CARD, room
from ..results.table import Record
from .job import Order, attempt

MOST_RUNS = 4096  # under way at once
MOST_BYTES = 2**31  # in their calls, since this machine holds a copy of each
POLL = 0.001  # seconds


def on_card(
    run: Callable, jobs: int | None, orders: Iterator[Order], stop: Event
) -> Generator[Record | None, None, None]:
    """A `Pool`, which also gives None now and then. `jobs` runs may use the processor at a time.

    A run begins only when the processor is idle, so no more are under way than keep it busy.
    """
    together = Crowd(Semaphore(jobs or cpu_count()), Event())
    ended: SimpleQueue[Record | BaseException | None] = SimpleQueue()

    def work(order: Order) -> None:
        crowd.set(together)
        try:
            ended.put(attempt(run, order, together.stop.is_set))
        except BaseException as fault:
            ended.put(fault)
        together.turns.release()

    def began(order: Order) -> bool:
        if not together.turns.acquire(blocking=False):
            return False
        try:
            Thread(target=work, args=(order,), daemon=True).start()
        except RuntimeError:  # the system allows no more threads
            together.turns.release()
            if not running:
                raise
            return False
        return True

    order, running, space = next(orders, None), 0, min(room(), MOST_BYTES)
    try:
        while (order or running) and not (stop.is_set() and ended.empty()):
            order = None if stop.is_set() else order
            while order and running < MOST_RUNS and CARD.held <= space and began(order):
                order, running = next(orders, None), running + 1
            try:
                outcome = ended.get(timeout=POLL if order else 50 * POLL)
                running -= 1
            except Empty:
                outcome = None
            if isinstance(outcome, BaseException):
                raise outcome
            yield outcome
    finally:
        together.stop.set()
