"""The back end of an NVIDIA GPU. It takes rollouts, and leaves all else to the processor."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from fastcog_kernels.core.records import CAPPED
from fastcog_kernels.cpu.link import QUICK
from fastcog_kernels.frozen import regions, screen, threads

from ...base.inputs import InputError
from ...policies.partitions.prototypes import Prototypes, circles
from ...tasks.task import Task
from ..lookups import Lookup, Policies, Population, alone, cell_map
from ..simulator import Prepared
from . import launching
from .cpu import CpuSimulator

FEW = 4  # prototypes, for which a scan is as quick as the screen
MEMORY_SHARE = 0.25  # of the GPU's free memory that a batch may take

# In seconds, for the pole. Only the last is measured, and the others are estimates.
LAUNCH = 1e-3  # the copies and the launch that every batch needs
COPY = 2e-7  # of a trial, both ways
GPU_STEP = 5e-7  # of one thread. All threads step at once
CPU_STEP = 3.6e-9  # of one trial, in a core's vector lanes


def gains(trials: int, cap: int) -> bool:
    """Whether the GPU should finish a batch sooner than a core, if trials last half their cap.

    The GPU takes as long as the longest trial. No clock is read, so a run is always routed alike.
    """
    return LAUNCH + trials * COPY + cap * GPU_STEP < trials * cap / 2 * CPU_STEP


class GpuSimulator(CpuSimulator):
    def __init__(
        self,
        task: Task,
        params: Mapping[str, float],
        on_slice: Callable[[], None] | None,
        tiered: bool,
        selective: bool,
    ) -> None:
        super().__init__(task, params, on_slice, tiered)
        self.selective = selective

    def rollouts(self, prepared: Prepared, batch: np.ndarray, cap: int) -> Iterator[int]:
        if self.selective and not gains(len(batch), cap):
            return super().rollouts(prepared, batch, cap)
        return self._on_gpu(prepared, batch, cap)

    def split(self, batch: np.ndarray, jobs: int) -> list[np.ndarray]:
        return [batch]

    def _on_gpu(self, prepared: Prepared, trials: np.ndarray, cap: int) -> Iterator[int]:
        """A batch that is too large for the GPU's memory goes in pieces."""
        data, bindings, _ = _lookup_on_gpu(prepared.policies, len(self.task.actions))
        shared = threads.Shared(data, prepared.field.laws, prepared.field.conditions, int(cap))
        program = launching.Program(self, bindings, shared, _queue(trials[:0], 0))
        while len(trials):
            fitting = MEMORY_SHARE * launching.free_bytes() / trials.itemsize
            count = max(int(min(fitting, len(trials))), 1)
            batch = launching.Batch(program, _queue(trials[:count], program.threads(count)))
            yield from self._finish(batch)
            if batch.faulty_thread is not None:
                self._raise_on_processor(shared, bindings, batch.faulty_trial())
            self.audit(trials["state"][:count][trials["status"][:count] == CAPPED])
            trials = trials[count:]

    def _finish(self, batch: launching.Batch) -> Iterator[int]:
        """The trials are brought up to date when this ends or is closed, unless one raised."""
        while batch.busy:
            steps = batch.run_slice()
            if batch.faulty_thread is not None:
                return
            try:
                yield steps
                self.on_slice()
            except BaseException:
                batch.copy_back()
                raise
        batch.copy_back()

    def _raise_on_processor(
        self, shared: threads.Shared, bindings: dict[str, Any], trial: np.ndarray
    ) -> None:
        """A GPU cannot say what was raised, so the processor repeats the trial."""
        kernel, queue = self.kernel_for(QUICK, threads.run_burst, bindings), _queue(trial, 1)
        while self.call(kernel, shared, queue, 0):
            self.on_slice()
        raise InputError(f"{self.task.name} raised on the GPU, but not on the processor")


def _queue(trials: np.ndarray, thread_count: int) -> threads.Queue:
    return threads.Queue(trials, np.zeros(1, np.int64), np.full(thread_count, -1, np.int64))


def _lookup_on_gpu(given: Policies, actions: int) -> Lookup:
    if isinstance(given, Lookup):
        return given
    if not isinstance(given, Population):
        if not isinstance(given.partition, Prototypes):
            bindings = given.partition._bindings() | {"find_region": regions.region_of_cell}
            return Lookup(cell_map(given), bindings)
        given = alone(given, given.partition)
    scale, period, points, action, _ = given
    periods = circles(period, len(scale))
    weight, size = tuple(1 / float(length) for length in scale), points.shape[1]
    rows = np.ascontiguousarray(points, float).reshape(-1, len(scale))
    screened = size > FEW and actions > 0 and not any(periods)  # laws seldom share a region
    empty = np.zeros(0, np.float32), np.zeros(0, np.uint32), 0.0
    policies = screen.Policies(
        weight,
        periods,
        tuple(1 / length if length else 0.0 for length in periods),
        rows,
        action.astype(np.int32).ravel(),
        size,
        *(screen.screen(rows * weight, action, actions) if screened else empty),
    )
    find = screen.find_by_screen if screened else screen.find_by_scan
    return Lookup(policies, {"find_region": find, "PERIODIC": any(periods), "REGIONS": actions})
