"""Checking that a device is there, and that a task can run on it."""

import os
from functools import cache
from importlib.util import find_spec

from numba import config

from fastcog_kernels.cuda.code import OLDEST

from ...base.inputs import InputError, normalise, quoted
from ...tasks.own.graphs import graphs
from ...tasks.task import Task

DEVICES = "cpu", "cuda"
INSTALL = "install the extra fastcog[cuda]"
NO_DEVICE = "CUDA_ERROR_NO_DEVICE"


class GpuError(InputError):
    """The GPU cannot do the work. It ends a sweep, and is never one run's error."""


def checked_device(device: str, task: Task, here: bool = True) -> str:
    """One of DEVICES. Without `here`, the GPU is another machine's."""
    if normalise(device) not in DEVICES:
        raise InputError(f"device must be cpu or cuda, not {quoted(device)}")
    if normalise(device) == "cuda":
        if not graphs(task.plain):
            raise GpuError(f"{task.name} cannot run on a GPU, because it is not compiled")
        if here and (cause := lack()):
            raise GpuError(f"device cuda needs {cause}")
    return normalise(device)


def simulated() -> bool:
    return bool(vars(config)["ENABLE_CUDASIM"])


def gpu_name() -> str:
    from numba import cuda

    name = "simulator" if simulated() else cuda.get_current_device().name
    return os.fsdecode(name)


def lack() -> str | None:
    """What this machine would need to use a GPU, if anything."""
    if simulated():
        return None
    if not find_spec("numba_cuda"):
        return f"numba-cuda: {INSTALL}"
    try:
        return _lack_of_gpu() or _lack_of_compiler()
    except Exception as error:  # beside a NumPy that it does not support, it may raise anything
        return f"numba-cuda, which does not load ({one_line(error)}): {INSTALL}"


@cache
def _lack_of_compiler() -> str | None:
    from numba import cuda

    if not cuda.is_available():
        return f"libNVVM: {INSTALL}"
    cuda.compile_ptx(lambda: None, (), cc=OLDEST)  # most of numba-cuda is imported only now
    return None


def _lack_of_gpu() -> str | None:
    from numba import cuda

    try:
        found = cuda.current_context().device.compute_capability
    except Exception as error:  # its class depends on the versions of the driver and its bindings
        said = one_line(cuda.cuda_error() or error)
        if "cannot be found" in said:
            return "an NVIDIA driver, and none is installed"
        if NO_DEVICE in said or isinstance(error, IndexError):
            return "an NVIDIA GPU, and the driver finds none"
        return f"a working driver and GPU: {said}"
    if tuple(found) < OLDEST:
        return "a GPU of compute capability {}.{} or later, not {}.{}".format(*OLDEST, *found)
    return None


def one_line(error: object) -> str:
    return " ".join(str(error).split())[:500]
