"""Score on the card."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from fastcog_kernels.core.records import State, trial_dtype
from fastcog_kernels.frozen import screen, threads

from ...policies.partitions.prototypes import Period, circles
from ..simulator import Simulator
from .calls import Work
from .card import Call, room

FEW = 4  # prototypes, for which a scan is as quick as the screen
SMALL = 2**20  # bytes of trials that are sent without asking how much memory is free


class CardScore:
    def __init__(
        self, simulator: Simulator, policies: Any, bindings: dict[str, Any], conditions: np.ndarray
    ) -> None:
        self.simulator, self.bindings = simulator, bindings
        self.shared = threads.Shared(policies, conditions, 0)

    def slices(self, trials: np.ndarray, cap: int) -> Iterator[int]:
        """A batch that is too large for the card's free memory goes in pieces."""
        none = np.zeros(0, trial_dtype(self.simulator.task.state_size))
        shared = self.shared._replace(cap=int(cap))
        kernel = threads.score_burst, self.bindings
        work = Work(self.simulator, *kernel, shared, _queue(none, 0), wide=True)
        while len(trials):
            fitting = room() // 2 // trials.itemsize if trials.nbytes > SMALL else len(trials)
            count = max(int(fitting), 1) if fitting < len(trials) else len(trials)
            queue = _queue(trials[:count], work.threads(count))
            yield from work.slices(queue, len(queue.held), partial(_held, queue))
            trials = trials[count:]


def _queue(trials: np.ndarray, count: int) -> threads.Queue:
    return threads.Queue(trials, np.zeros(1, np.int64), np.full(count, -1, np.int64))


def _held(queue: threads.Queue, call: Call) -> threads.Queue:
    """A queue of just the trial that raised, as it was before the call."""
    index = call.own.find(queue.held, call.words)[call.fault]
    return _queue(queue.trials[index : index + 1].copy(), 1)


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
