"""A delay in frozen trials and mini-trials, whose past readings lie in a ring.

A whole state ends with the present reading and then `PAST` older ones, the newest first. These
kernels' tuples stop at the present one. `PAST` is one less than a power of two, so it is a mask.
"""

from typing import Any

import numpy as np

from ..core.primitives import as_tuple, prefer_wide_vectors
from ..core.records import State, put
from ..core.slots import DIMENSIONS, PARAMS, PAST, SEEN, VARIED


def place(whole: np.ndarray, age: int) -> int:
    """Where a reading begins. Ages go round the ring."""
    return len(whole) - (PAST + 1 - (age & PAST)) * DIMENSIONS


def fill_past(whole: np.ndarray) -> None:
    """At a start, every reading is the first."""
    for i in range(place(whole, 1), len(whole)):
        whole[i] = whole[i - DIMENSIONS]


def delayed(whole: np.ndarray, taken: int, reading: State, delay: float) -> State:
    """Note the reading after `taken` steps, and give that of `delay` steps before."""
    put(whole[place(whole, -taken) :], reading)
    return as_tuple(whole[place(whole, int(delay) - taken) :], DIMENSIONS)


def unwind(whole: np.ndarray, taken: int) -> None:
    """Turn the ring so that the newest is first again. Three reversals do that in place."""
    ring, newest, end = place(whole, 0), place(whole, -taken), len(whole) - 1
    for first, last in ((ring, newest - 1), (newest, end), (ring, end)):
        while first < last:
            whole[first], whole[last] = whole[last], whole[first]
            first, last = first + 1, last - 1


def lane_fields(past: int, dimensions: int, lanes: int) -> dict[str, tuple]:
    """The lanes share a ring, with a place for each tick."""
    return {"ring": ("f8", (past + 1, dimensions, lanes))}


def load_past(lanes: Any, lane: int, whole: np.ndarray, tick: int) -> None:
    for age in range(1, PAST + 1):
        for d in range(DIMENSIONS):
            lanes.ring[tick - age & PAST, d, lane] = whole[place(whole, age) + d]


def store_past(lanes: Any, lane: int, whole: np.ndarray, tick: int) -> None:
    for age in range(1, PAST + 1):
        for d in range(DIMENSIONS):
            whole[place(whole, age) + d] = lanes.ring[tick - age & PAST, d, lane]


def delay_in_lanes(params: State, lanes: Any, width: int, tick: int) -> None:
    """As `delayed`, into the lanes' observations."""
    prefer_wide_vectors()
    for d in range(DIMENSIONS):
        lane = 0
        while lane < width:
            lanes.ring[tick & PAST, d, lane] = lanes.state[SEEN - DIMENSIONS + d, lane]
            lane += 1
        lane = 0
        while lane < width:
            delay = int(lanes.params[PARAMS - 2, lane] if VARIED else params[-2])
            lanes.state[SEEN + d, lane] = lanes.ring[tick - delay & PAST, d, lane]
            lane += 1
