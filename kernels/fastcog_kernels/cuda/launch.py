"""The kernel that Numba's CUDA target launches. It hands each thread to `entry`'s function.

Under Numba's CUDA simulator, that function is the GPU's code made for the processor.
"""

import ctypes
import warnings
from collections.abc import Callable
from functools import lru_cache
from importlib import import_module
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from numba import config, int64, void

from . import code
from .entry import FAULTED, NAME

cuda: Any = import_module("numba.cuda")  # numba-cuda's, which is not the one that has type hints
SIMULATED = bool(vars(config)["ENABLE_CUDASIM"])

STEPS, BUSY, FAULT = range(3)  # the entries of a report

# A thread's. With fewer the pole's step spills, and left free it takes 240, for half the threads.
REGISTERS = 128
SIGNATURE = void(int64[::1], int64, int64, int64[::1], int64)

warnings.filterwarnings("ignore", r".*Grid size \d+ will likely result in GPU under-utilization")


def launcher(work: Callable, staged: bool) -> Callable:
    """With `staged`, each block first copies the `policies` to its shared memory."""

    def launched(policies: Any, address: int, queue: int, report: Any, cycles: int) -> None:
        thread = cuda.grid(1)
        if staged:
            shared = cuda.shared.array(0, int64)
            start = np.int64(shared.ctypes.data)
            skip = start >> 3 & 1  # to align the copy to 16 bytes
            for word in range(cuda.threadIdx.x, len(policies), cuda.blockDim.x):
                shared[skip + word] = policies[word]
            cuda.syncthreads()
            address = start + 8 * skip  # type: ignore[assignment]
        result = work(address, queue, np.int64(thread), cycles)
        if result == FAULTED:
            cuda.atomic.max(report, FAULT, thread + 1)
        elif result:
            cuda.atomic.add(report, STEPS, result >> 1)
            cuda.atomic.add(report, BUSY, result & 1)

    return launched


def on_gpu(ptx: bytes, staged: bool) -> Any:
    work = cuda.declare_device(NAME, int64(*[int64] * 4), link=cuda.PTXSource(ptx))
    return cuda.jit(SIGNATURE, lto=False, max_registers=REGISTERS)(launcher(work, staged))


def in_simulator(machine_code: bytes, staged: bool) -> Any:
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), code.processor())
    engine.add_object_file(llvm.ObjectFileRef.from_data(machine_code))
    engine.finalize_object()
    kind = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, *[ctypes.c_int64] * 4)
    function = kind(engine.get_function_address(NAME))

    def work(*args: int, alive: Any = engine) -> int:
        function(ctypes.byref(result := ctypes.c_int64()), *map(int, args))
        return result.value

    # While another thread's kernel runs, the simulator puts a stand-in under this module's `cuda`.
    return import_module("numba.cuda").jit(launcher(work, staged))


def load(kernel: Any, fixed: Any, own: Any, staged: bool) -> Any:
    """What launches a `GpuKernel` on arguments like these."""
    emit, wrap = (code.simulated, in_simulator) if SIMULATED else (code.ptx, on_gpu)
    return wrap(kernel.code(emit, fixed, own, staged), staged)


@lru_cache(1024)
def resident_blocks(launched: Any, threads: int, shared_bytes: int) -> int:
    """How many blocks of this size the GPU runs at once."""
    if SIMULATED:
        return 2
    return launched.overloads[SIGNATURE.args].max_cooperative_grid_blocks(threads, shared_bytes)


def upload(words: np.ndarray) -> tuple[Any, int]:
    """A copy on the GPU, and its address."""
    copy = cuda.to_device(words)
    return copy, copy._ary.ctypes.data if SIMULATED else copy.__cuda_array_interface__["data"][0]
