"""Which of a sweep's batches go to the GPU.

The rule reads a batch's size alone, and never a clock, so that a run is always routed alike.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# In seconds, for the pole. Only the last is measured: docs/gpu.md says where the others come from.
LAUNCH = 1e-3  # the copies and the launch that every batch needs
COPY = 2e-7  # of a trial, both ways
GPU_STEP = 5e-7  # of one thread. All threads step at once
CPU_STEP = 3.6e-9  # of one trial, in a core's vector lanes

_selective = ContextVar("selective", default=False)


def gains(trials: int, cap: int) -> bool:
    """Whether the GPU should finish a batch sooner than a core, if trials last half their cap.

    The GPU takes as long as the longest trial, which may last all of it.
    """
    return LAUNCH + trials * COPY + cap * GPU_STEP < trials * cap / 2 * CPU_STEP


def goes_to_gpu(trials: int, cap: int) -> bool:
    """Of a job whose device is the GPU."""
    return gains(trials, cap) or not _selective.get()


@contextmanager
def only_batches_that_gain() -> Iterator[None]:
    """Meanwhile, this thread keeps its other batches on the processor."""
    token = _selective.set(True)
    try:
        yield
    finally:
        _selective.reset(token)
