"""The card's queue. Any thread may add a call, and one thread launches them all together."""

from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import accumulate
from threading import Event, Lock, Thread
from typing import Any

import numpy as np
from numba import cuda

from fastcog_kernels.cuda import launch
from fastcog_kernels.cuda.packing import PackedArgs as Parcel

from .devices import CardError, one_line

CYCLES = 2**26  # of the card's clock in a slice: about 40 ms
WAVES = 4  # the most that a launch holds, in loads of the card. Each may take a slice.
WARP = 32


@dataclass(frozen=True, eq=False)
class Program:
    """A kernel that is loaded on the card."""

    launched: Any
    staged: bool  # whether its fixed argument is copied to shared memory
    width: int  # threads in a row of the plan: a block's, or 1 where a call has one thread


@dataclass(eq=False)
class Call:
    program: Program
    fixed: Parcel
    own: Parcel
    rows: int  # of the plan
    share: float  # of the card's threads
    stopped: Callable[[], bool]
    done: Event = field(default_factory=Event)
    steps: int = 0
    finished: bool = False
    fault: int | None = None  # a thread whose kernel raised
    error: CardError | None = None
    words: Any = None  # the parcel `own`, as the card left it
    memory: Any = None  # on the card, shared with the calls that went there together
    span: Any = None  # the place of `own` in it
    head: Any = None  # a staged parcel
    row: tuple[int, int, int] = (0, 0, 0)  # the two addresses, and the words of the head

    @property
    def size(self) -> int:
        return self.fixed.size + self.own.size


class Card:
    def __init__(self) -> None:
        self.waiting: deque[Call] = deque()
        self.active: list[Call] = []
        self.lock, self.working = Lock(), False
        self.held = 0  # bytes, in the calls that are waiting or active
        self.launches = 0

    def add(self, call: Call) -> None:
        with self.lock:
            self.waiting.append(call)
            self.held += call.size
            if not self.working:
                Thread(target=self._work, daemon=True).start()
                self.working = True

    def _work(self) -> None:
        while self._wanted():
            try:
                self._admit()
                self._slice()
            except Exception as error:
                failure = CardError(f"the card failed: {one_line(error)}")
                self.active += (self.waiting.popleft() for _ in range(len(self.waiting)))
                for call in self.active:
                    if not call.done.is_set():
                        call.error = failure
                        self._end(call)
                self.active = []

    def _wanted(self) -> bool:
        with self.lock:
            self.working = bool(self.waiting or self.active)
            return self.working

    def _admit(self) -> None:
        """Upload waiting calls, in order, while the card has memory and threads for them."""
        if not self.waiting:
            return
        fresh, load = [], sum(call.share for call in self.active)
        spare = room()
        while self.waiting:
            call = self.waiting[0]
            spare, load = spare - call.size, load + call.share
            if self.active and (spare < 0 or load > WAVES) and not call.stopped():
                break
            self.active.append(self.waiting.popleft())
            fresh.append(call)
        if fresh := [call for call in fresh if not call.stopped()]:
            _upload(fresh)

    def _slice(self) -> None:
        groups = defaultdict(list)
        for call in self.active:
            if not call.stopped():
                groups[call.program].append(call)
        for program, calls in groups.items():
            self.launches += 1
            for call, (steps, busy, fault) in zip(calls, _launch(program, calls), strict=True):
                call.steps += steps
                call.finished, call.fault = not busy, fault - 1 if fault else None
        for call in self.active:
            if call.finished or call.fault is not None or call.stopped():
                if call.memory is not None:
                    call.words = call.memory[call.span].copy_to_host()
                self._end(call)
        self.active = [call for call in self.active if not call.done.is_set()]

    def _end(self, call: Call) -> None:
        call.memory = None
        with self.lock:
            self.held -= call.size
        call.done.set()


CARD = Card()


def room() -> float:
    """The bytes that new calls may take: half of what is free, to leave some for other users."""
    return cuda.current_context().get_memory_info()[0] / 2


def _upload(calls: list[Call]) -> None:
    """One copy for all, since each costs far more than a small call's bytes do."""
    ends = list(accumulate(call.size // 8 for call in calls))
    words = np.zeros(ends[-1], np.int64)
    for call, end in zip(calls, ends, strict=True):
        middle = end - call.fixed.size // 8
        call.span = slice(middle - call.own.size // 8, middle)
        call.own.packed(words[call.span])
        call.head = call.fixed.packed(None if call.program.staged else words[middle:end])
    memory, base = launch.upload(words)
    for call in calls:
        own, fixed = base + 8 * call.span.start, base + 8 * call.span.stop
        if call.program.staged:
            call.memory, call.row = memory, (0, own, len(call.head))
        else:
            call.memory, call.row, call.head = memory, (fixed, own, 0), None


def _launch(program: Program, calls: list[Call]) -> list[list[int]]:
    """Give these calls a slice, and give each one's row of the report."""
    table, rows = np.zeros((len(calls), 5), np.int64), np.array([call.rows for call in calls])
    table[:, launch.CALL] = np.arange(len(calls))
    table[:, [launch.FIXED, launch.OWN, launch.WORDS]] = [call.row for call in calls]
    words = table[:, launch.WORDS]
    table[:, launch.FIXED] += np.cumsum(words) - words
    plan = np.repeat(table, rows, axis=0)
    earlier = np.repeat(np.cumsum(rows) - rows, rows)
    plan[:, launch.FIRST] = (np.arange(len(plan)) - earlier) * program.width
    heads = [call.head for call in calls] if program.staged else [np.zeros(1, np.int64)]
    threads = program.width if program.width > 1 else _spread(program, len(plan))
    blocks, shared = -(-len(plan) * program.width // threads), 8 * (int(words.max()) + 1)
    report = cuda.to_device(np.zeros((len(calls), 3), np.int64))
    args = cuda.to_device(plan), cuda.to_device(np.concatenate(heads)), report
    program.launched[blocks, threads, 0, shared](*args, program.width, CYCLES)
    return report.copy_to_host().tolist()  # which waits for the kernel


def _spread(program: Program, threads: int) -> int:
    """Unlike threads in a warp wait for each other. So they share one only once all are taken."""
    return min(-(-threads // launch.resident_blocks(program.launched, WARP, 0)), WARP)
