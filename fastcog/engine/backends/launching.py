"""Loading the kernel of frozen trials onto the GPU, and launching it on one batch."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from threading import Lock
from typing import Any

import numpy as np
from numba import cuda

from fastcog_kernels.cpu.kernel import compiling
from fastcog_kernels.cuda import launch
from fastcog_kernels.cuda.code import Unsuitable
from fastcog_kernels.cuda.packing import CELL, PackedArgs
from fastcog_kernels.cuda.target import CUDA
from fastcog_kernels.frozen.threads import Queue, Shared, run_burst

from .cpu import CpuSimulator
from .devices import GpuError, one_line

BLOCK = 4 if launch.SIMULATED else 128  # threads
CYCLES = 2**26  # of the GPU's clock in a slice: about 40 ms
SHARED_BYTES = 32 * 2**10  # larger policies stay in the GPU's main memory

_loaded: dict[tuple, Any] = {}
_lock = Lock()  # a sweep's threads take turns


@contextmanager
def _using_gpu() -> Iterator[None]:
    with _lock:
        try:
            yield
        except GpuError:
            raise
        except Exception as error:  # its class depends on the driver and its bindings
            raise GpuError(f"the GPU failed: {one_line(error)}") from error


def free_bytes() -> float:
    with _using_gpu():
        return cuda.current_context().get_memory_info()[0]


class Program:
    """The kernel for one task and its policies, ready to launch. `sample` gives a queue's types."""

    def __init__(
        self, simulator: CpuSimulator, bindings: Mapping[str, Any], shared: Shared, sample: Queue
    ) -> None:
        self.shared = PackedArgs(shared)
        self.in_shared_memory = self.shared.size <= SHARED_BYTES
        self.shared_bytes = self.shared.size + CELL if self.in_shared_memory else 0
        kernel = simulator.kernel_for(CUDA, run_burst, bindings)
        key = kernel, self.in_shared_memory, self.shared.kind

        def load() -> None:
            try:
                _loaded[key] = launch.load(kernel, shared, sample, self.in_shared_memory)
            except Unsuitable as reason:
                name = simulator.task.name
                raise GpuError(f"{name} cannot run on a GPU, because it {reason}") from None

        with _using_gpu():
            if key not in _loaded:
                compiling(load, "for the GPU")
            self.kernel = _loaded[key]
            self.resident = BLOCK * launch.resident_blocks(self.kernel, BLOCK, self.shared_bytes)

    def threads(self, trials: int) -> int:
        """Whole blocks, no more than the GPU runs at once, with about as many trials each."""
        trials_each = -(-trials // self.resident)
        return -(-trials // (trials_each * BLOCK)) * BLOCK


class Batch:
    """A queue of trials in the GPU's memory."""

    def __init__(self, program: Program, queue: Queue) -> None:
        self.program, self.queue, self.packed = program, queue, PackedArgs(queue)
        self.busy = True
        self.faulty_thread: int | None = None

        with _using_gpu():
            self.words, self.queue_address = launch.upload(self.packed.packed())
            self.policies, self.policies_address = launch.upload(program.shared.packed())

    def run_slice(self) -> int:
        """Launch the kernel once, and give the steps that it took."""
        with _using_gpu():
            report, blocks = cuda.to_device(np.zeros(3, np.int64)), len(self.queue.held) // BLOCK
            kernel = self.program.kernel[blocks, BLOCK, 0, self.program.shared_bytes]
            kernel(self.policies, self.policies_address, self.queue_address, report, CYCLES)
            steps, busy, fault = report.copy_to_host().tolist()  # which waits for the kernel
        self.busy, self.faulty_thread = bool(busy), fault - 1 if fault else None
        return steps

    def copy_back(self) -> None:
        """Bring the queue's trials up to date."""
        with _using_gpu():
            self.packed.unpack(self.words.copy_to_host())

    def faulty_trial(self) -> np.ndarray:
        """A copy of the trial that raised, as it was before it came to the GPU."""
        with _using_gpu():
            held = self.packed.find(self.queue.held, self.words.copy_to_host())
        return self.queue.trials[[held[self.faulty_thread]]]
