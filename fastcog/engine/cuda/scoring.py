"""Frozen trials on the GPU."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastcog_kernels.core.records import State
from fastcog_kernels.cpu.link import QUICK
from fastcog_kernels.frozen import screen, threads

from ...base.inputs import InputError
from ...policies.partitions.prototypes import Period, circles
from ..simulator import Simulator
from . import gpu

FEW = 4  # prototypes, for which a scan is as quick as the screen
MEMORY_SHARE = 0.25  # of the GPU's free memory that a batch may take


class GpuScore:
    def __init__(
        self, simulator: Simulator, policies: Any, bindings: dict[str, Any], conditions: np.ndarray
    ) -> None:
        self.simulator, self.bindings = simulator, bindings
        self.policies, self.conditions = policies, conditions

    def slices(self, trials: np.ndarray, cap: int) -> Iterator[int]:
        """As `Simulator.drive`. A batch that is too large for the GPU's memory goes in pieces."""
        shared = threads.Shared(self.policies, self.conditions, int(cap))
        program = gpu.Program(self.simulator, self.bindings, shared, _queue(trials[:0], 0))
        while len(trials):
            fitting = MEMORY_SHARE * gpu.free_bytes() / trials.itemsize
            count = max(int(min(fitting, len(trials))), 1)
            batch = gpu.Batch(program, _queue(trials[:count], program.threads(count)))
            yield from self._finish(batch)
            if batch.faulty_thread is not None:
                self._raise_on_processor(shared, batch.faulty_trial())
            trials = trials[count:]

    def _finish(self, batch: gpu.Batch) -> Iterator[int]:
        """The trials are brought up to date when this ends or is closed, unless one raised."""
        while batch.busy:
            steps = batch.run_slice()
            if batch.faulty_thread is not None:
                return
            try:
                yield steps
                self.simulator.pulse()
            except BaseException:
                batch.copy_back()
                raise
        batch.copy_back()

    def _raise_on_processor(self, shared: threads.Shared, trial: np.ndarray) -> None:
        """A GPU cannot say what was raised, so the processor repeats the trial."""
        simulator, queue = self.simulator, _queue(trial, 1)
        kernel = simulator.kernel_for(QUICK, threads.score_burst, self.bindings)
        while simulator.call(kernel, shared, queue, 0):
            simulator.pulse()
        raise InputError(f"{simulator.task.name} raised on the GPU, but not on the processor")


def _queue(trials: np.ndarray, thread_count: int) -> threads.Queue:
    return threads.Queue(trials, np.zeros(1, np.int64), np.full(thread_count, -1, np.int64))


def of_prototypes(
    scale: State, period: Period, points: np.ndarray, action: np.ndarray, actions: int
) -> tuple[screen.Policies, dict[str, Any]]:
    """The kernels' form of a population, and the bindings that read it."""
    periods = circles(period, len(scale))
    weight, size = tuple(1 / float(length) for length in scale), points.shape[1]
    rows = np.ascontiguousarray(points, float).reshape(-1, len(scale))
    screened = size > FEW and not any(periods)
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
    act = screen.act_by_screen if screened else screen.act_by_scan
    return policies, {"act": act, "PERIODIC": any(periods)}
