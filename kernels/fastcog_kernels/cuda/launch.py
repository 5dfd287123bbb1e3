"""The kernel that Numba's CUDA target launches. It hands each thread to `entry`'s function.

Under Numba's CUDA simulator, that function is the card's code made for the processor.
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

# The columns of a plan. Each row sets a few threads to work on one call.
CALL, FIXED, OWN, FIRST, WORDS = range(5)
# The columns of a report, which has a row a call.
STEPS, BUSY, FAULT = range(3)

# A thread's. With fewer the pole's step spills, and left free it takes 240, for half the threads.
REGISTERS = 128
SIGNATURE = void(int64[:, ::1], int64[::1], int64[:, ::1], int64, int64)

warnings.filterwarnings("ignore", r".*Grid size \d+ will likely result in GPU under-utilization")


def launcher(work: Callable, staged: bool) -> Callable:
    """With `staged`, a row is a whole block, and FIXED and WORDS pick its parcel from `heads`."""

    def launched(plan: Any, heads: Any, report: Any, width: int, cycles: int) -> None:
        row, lane = cuda.grid(1) // width, cuda.grid(1) % width
        if row >= len(plan):
            return
        call, fixed = plan[row, CALL], plan[row, FIXED]
        if staged:
            shared = cuda.shared.array(0, int64)
            address = np.int64(shared.ctypes.data)
            skip = address >> 3 & 1  # to the start of a cell
            for word in range(lane, plan[row, WORDS], width):
                shared[skip + word] = heads[fixed + word]
            cuda.syncthreads()
            fixed = address + 8 * skip
        thread = plan[row, FIRST] + lane
        result = work(fixed, plan[row, OWN], thread, cycles)
        if result == FAULTED:
            cuda.atomic.max(report, (call, FAULT), thread + 1)
        elif result:
            cuda.atomic.add(report, (call, STEPS), result >> 1)
            cuda.atomic.add(report, (call, BUSY), result & 1)

    return launched


def on_card(ptx: bytes, staged: bool) -> Any:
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
    """What launches a `CardKernel` on arguments like these."""
    emit, wrap = (code.simulated, in_simulator) if SIMULATED else (code.ptx, on_card)
    return wrap(kernel.code(emit, fixed, own, staged), staged)


@lru_cache(1024)
def resident_blocks(launched: Any, threads: int, shared_bytes: int) -> int:
    """How many blocks of this size the card runs at once."""
    if SIMULATED:
        return 2
    return launched.overloads[SIGNATURE.args].max_cooperative_grid_blocks(threads, shared_bytes)


def upload(words: np.ndarray) -> tuple[Any, int]:
    """A copy on the card, and its address."""
    copy = cuda.to_device(words)
    return copy, copy._ary.ctypes.data if SIMULATED else copy.__cuda_array_interface__["data"][0]
