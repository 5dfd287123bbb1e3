"""Rollouts on a GPU: each thread holds one trial, and takes the next when that one ends."""

from typing import Any, NamedTuple

import numpy as np

from ..core.records import TERMINAL
from ..core.threads import claim
from .trials import advance, begin

# The threads of a warp move together, so one whose trial has ended idles until the burst does.
BURST = 64


class Shared(NamedTuple):
    """What every thread reads, and none changes."""

    policies: Any
    laws: Any
    conditions: np.ndarray
    cap: int


class Queue(NamedTuple):
    trials: np.ndarray
    claimed: np.ndarray  # one value: how many trials have been handed out
    held: np.ndarray  # each thread's trial, or -1


def run_burst(shared: Any, queue: Queue, thread: int) -> int:
    """Take a few steps of this thread's trial. No steps means that no trial is left for it."""
    while queue.held[thread] < len(queue.trials):
        index = queue.held[thread]
        if index < 0 or queue.trials[index].status >= TERMINAL:
            index = take_next(shared, queue, thread)
        if index < len(queue.trials):
            taken = advance(shared, queue.trials[index], shared.cap, BURST)
            if taken:
                return taken
    return 0


def take_next(shared: Any, queue: Queue, thread: int) -> int:
    index = claim(queue.claimed)
    while index < len(queue.trials) and queue.trials[index].status >= TERMINAL:
        index = claim(queue.claimed)
    queue.held[thread] = index
    if index < len(queue.trials):
        begin(shared, queue.trials[index])
    return index
