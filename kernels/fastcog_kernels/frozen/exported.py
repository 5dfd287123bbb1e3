"""The arithmetic of C that is exported in float or in fixed point, bit for bit.

Fixed point is held in 64 bits here, and never needs more than 32.
"""

from typing import Any, NamedTuple

import numpy as np

from ..core.primitives import as_tuple, greater, lesser
from ..core.records import State
from ..core.slots import DIMENSIONS, INPUTS, SEEN, Slot

MOST = 2**31 - 1
TURN = 2**32 - 1  # a mask, for arithmetic on a circle
ROUNDER = np.float32(1.5 * 2**23)  # a float so large has no fraction

FIXED: Any = Slot("FIXED")
choose: Any = Slot("choose")  # (chip) -> cell


class Chip(NamedTuple):
    """The C's tables, of which those that it lacks are empty, and room to work in."""

    plane: np.ndarray
    tie: np.ndarray
    circle: np.ndarray
    frequency: np.ndarray
    shift: np.ndarray
    curve: np.ndarray
    phase: np.ndarray
    edge: np.ndarray
    first_edge: np.ndarray
    coordinate: np.ndarray
    cut: np.ndarray
    link_to: np.ndarray
    action: np.ndarray
    law: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    observation_scale: np.ndarray  # 2^bits
    control_scale: np.ndarray  # 2^-bits
    x: np.ndarray  # the observation, as the C gets it
    given: np.ndarray  # [lane, input, 0]: the inputs


def to_fixed(value: float) -> int:
    value = lesser(greater(value, -MOST), MOST)
    return int(value + (-0.5 if value < 0.0 else 0.5))


def product(a: Any, b: Any) -> Any:
    if FIXED:
        high_a, high_b = a >> 16, b >> 16
        return high_a * high_b + (high_a * (b & 0xFFFF) >> 16) + ((a & 0xFFFF) * high_b >> 16)
    return a * b


def dot(row: np.ndarray, x: np.ndarray) -> Any:
    total = product(row[1], x[0])
    for d in range(1, DIMENSIONS):
        total += product(row[1 + d], x[d])
    return total + row[0]


def around(chip: Chip, i: int, c: int) -> Any:
    turns = product(chip.x[chip.circle[c]], chip.frequency[c])
    if FIXED:
        gap = ((turns << chip.shift[c]) - chip.phase[i, c]) & TURN
        gap = TURN - gap if gap > MOST else gap
    else:
        gap = turns - chip.phase[i, c]
        gap -= (gap + ROUNDER) - ROUNDER
    return product(product(gap, gap), chip.curve[c])


def constant(chip: Chip) -> int:
    return 0


def inequality(chip: Chip) -> int:
    return 1 if dot(chip.plane[0], chip.x) > 0 else 0


def planes(chip: Chip) -> int:
    best, top = 0, chip.tie[0]
    for i in range(len(chip.plane)):
        score = dot(chip.plane[i], chip.x)
        for c in range(len(chip.circle)):
            score -= around(chip, i, c)
        if i == 0 or score > top:
            best, top = i, score + chip.tie[0]
    return best


def boxes(chip: Chip) -> int:
    box = 0
    for d in range(DIMENSIONS):
        low, high = chip.first_edge[d], chip.first_edge[d + 1]
        box *= high - low + 1
        while low < high:
            middle = (low + high) >> 1
            if chip.x[d] >= chip.edge[middle]:
                low = middle + 1
            else:
                high = middle
        box += low - chip.first_edge[d]
    return box


def tree(chip: Chip) -> int:
    node = 0
    while chip.coordinate[node] >= 0:
        node = chip.link_to[node] if chip.x[chip.coordinate[node]] >= chip.cut[node] else node + 1
    return chip.link_to[node]


def act(chip: Chip, observation: State) -> int:
    for d in range(DIMENSIONS):
        if FIXED:
            chip.x[d] = to_fixed(observation[d] * chip.observation_scale[d])
        else:
            chip.x[d] = observation[d]
    return chip.action[choose(chip)]


def control(chip: Chip, chosen: int, lane: int) -> None:
    """Note a law's inputs, back in the task's units."""
    for k in range(len(chip.lowest)):
        total = dot(chip.law[chosen, k], chip.x)
        total = total if total > chip.lowest[k] else chip.lowest[k]
        total = total if total < chip.highest[k] else chip.highest[k]
        chip.given[lane, k, 0] = total * chip.control_scale[k]


# In rollouts each lane has a law with no gains, whose offsets are the inputs that the C has given.


def find_region(chip: Chip, lane: int, observation: State) -> int:
    """A lone trial's policy is 0, which serves as its lane."""
    chosen = act(chip, observation)
    if INPUTS:
        control(chip, chosen, lane)
        return lane
    return chosen


def find_in_lanes(chip: Chip, lanes: Any, width: int) -> None:
    for lane in range(width):
        lanes.region[lane] = find_region(chip, lane, as_tuple(lanes.state[SEEN:, lane], DIMENSIONS))
        if INPUTS:
            lanes.held[lane] = -1
