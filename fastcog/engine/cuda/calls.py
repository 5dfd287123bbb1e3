"""One call of a kernel on the card, as the thread that wants it sees it."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextvars import ContextVar
from math import ceil
from threading import Event, Lock, Semaphore
from typing import Any, NamedTuple

from fastcog_kernels.cpu.kernel import compiling
from fastcog_kernels.cpu.link import QUICK as HASTY
from fastcog_kernels.cuda import launch
from fastcog_kernels.cuda.code import Unsuitable
from fastcog_kernels.cuda.packing import CELL
from fastcog_kernels.cuda.packing import PackedArgs as Parcel
from fastcog_kernels.cuda.target import CUDA

from ...base.inputs import InputError
from ..simulator import SLICE_SECONDS, Simulator
from .card import CARD, WARP, Call, Program
from .devices import CardError, one_line

BLOCK = 4 if launch.SIMULATED else 128  # threads
SHARED_BYTES = 32 * 2**10  # a larger argument stays in the card's main memory

_programs: dict[tuple, Program] = {}
_loading = Lock()


class Crowd(NamedTuple):
    """Threads that wait for the card together. Only one that holds a turn uses the processor."""

    turns: Semaphore
    stop: Event


crowd: ContextVar[Crowd | None] = ContextVar("crowd", default=None)


class Work:
    """A card's kernel, linked for a task, with its fixed argument.

    `own` is a sample of its other argument. With `wide`, a call may have many threads.
    """

    def __init__(
        self,
        simulator: Simulator,
        function: Callable,
        bindings: Mapping[str, Any],
        fixed: Any,
        own: Any,
        wide: bool,
    ) -> None:
        self.simulator, self.function, self.bindings = simulator, function, bindings
        self.given, self.fixed = fixed, Parcel(fixed)
        staged, width = wide and self.fixed.size <= SHARED_BYTES, BLOCK if wide else 1
        kernel = simulator.kernel_for(CUDA, function, bindings)
        key = kernel, staged, self.fixed.kind  # the task settles the types in `own`

        def load() -> None:
            with _loading:
                if key not in _programs:
                    _programs[key] = Program(launch.load(kernel, fixed, own, staged), staged, width)

        if key not in _programs:
            try:
                compiling(load, "for the card")
            except Unsuitable as reason:
                name = simulator.task.name
                raise CardError(f"{name} cannot run on a card, because it {reason}") from None
            except Exception as error:
                raise CardError(f"the card's code could not be made: {one_line(error)}") from error
        self.program = _programs[key]
        shared = self.fixed.size + CELL if staged else 0
        blocks = launch.resident_blocks(self.program.launched, BLOCK if wide else WARP, shared)
        self.resident = blocks * (BLOCK if wide else WARP)

    def threads(self, trials: int) -> int:
        """Whole blocks, no more than the card runs at once, with about as many trials each."""
        even = ceil(trials / ceil(trials / self.resident))
        return even + -even % BLOCK

    def slices(self, own: Any, threads: int, suspect: Callable[[Call], Any]) -> Iterator[int]:
        """As `Simulator.drive`. `own` is brought up to date when this ends, or is closed.

        If a thread raises, `suspect` gives the part of `own` that it was working on.
        """
        together, left = crowd.get(), Event()
        stopped = (together.stop if together else left).is_set
        rows, share = threads // self.program.width, threads / self.resident
        call = Call(self.program, self.fixed, Parcel(own), rows, share, stopped)
        told = 0
        CARD.add(call)
        try:
            while not _ended(call, together):
                before, told = told, call.steps
                yield told - before
                self.simulator.pulse()
        finally:
            left.set()
            call.done.wait()
            if call.words is not None and call.fault is None:
                call.own.unpack(call.words)
        if call.error:
            raise call.error
        if call.fault is not None:
            self._explain(suspect(call))
        if not call.finished:
            raise CancelledError
        yield call.steps - told
        self.simulator.pulse()

    def _explain(self, own: Any) -> None:
        """A card cannot say what was raised. The processor does the same work again, and can."""
        simulator = self.simulator
        kernel = simulator.kernel_for(HASTY, self.function, self.bindings)
        while simulator.call(kernel, self.given, own, 0):
            simulator.pulse()
        raise InputError(f"{simulator.task.name} raised on the card, but not on the processor")


def _ended(call: Call, together: Crowd | None) -> bool:
    if together is None:
        return call.done.wait(SLICE_SECONDS)
    together.turns.release()
    call.done.wait()  # thousands may be waiting, so none wakes to look
    return together.turns.acquire()
