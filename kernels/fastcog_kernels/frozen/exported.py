"""The arithmetic of C that is exported in float or in fixed point, bit for bit.

Lookups work on a row of lanes at a time, so that LLVM can vectorise them.
"""

from typing import Any, NamedTuple

import numpy as np

from ..core.primitives import greater, lesser
from ..core.records import State
from ..core.slots import DIMENSIONS, INPUTS, SEEN, Slot

MOST = 2**31 - 1
TURN = 2**32 - 1  # a mask, for arithmetic on a circle
ROUNDER = np.float32(1.5 * 2**23)  # a float so large has no fraction

FIXED: Any = Slot("FIXED")
choose: Any = Slot("choose")  # (chip, width): fills chip.cell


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
    x: np.ndarray  # [variable, lane]: the observations, as the C gets them
    total: np.ndarray
    top: np.ndarray
    cell: np.ndarray
    given: np.ndarray  # [lane, input, 0]: the inputs


def to_fixed(value: float) -> int:
    value = lesser(greater(value, -MOST), MOST)
    return int(value + (-0.5 if value < 0.0 else 0.5))


def product(a: Any, b: Any) -> Any:
    if FIXED:
        high_a, high_b = a >> 16, b >> 16
        crossed = (np.int32(high_a * (b & 0xFFFF)) >> 16) + (np.int32((a & 0xFFFF) * high_b) >> 16)
        return np.int32(high_a * high_b + crossed)
    return a * b


def dot(chip: Chip, row: np.ndarray, width: int) -> None:
    """Fill in each lane's sum."""
    x, total, slope = chip.x[0], chip.total, row[1]
    for lane in range(width):
        total[lane] = product(slope, x[lane])
    for d in range(1, DIMENSIONS):
        x, slope = chip.x[d], row[1 + d]
        for lane in range(width):
            total[lane] += product(slope, x[lane])
    offset = row[0]
    for lane in range(width):
        total[lane] += offset


def around(x: Any, frequency: Any, shift: int, phase: Any, curve: Any) -> Any:
    if FIXED:
        turn = ((np.int64(product(x, frequency)) << shift) - phase) & TURN
        gap = np.int32(TURN - turn if turn > MOST else turn)
    else:
        gap = x * frequency - phase
        gap -= (gap + ROUNDER) - ROUNDER
    return product(product(gap, gap), curve)


def constant(chip: Chip, width: int) -> None:
    pass


def inequality(chip: Chip, width: int) -> None:
    dot(chip, chip.plane[0], width)
    for lane in range(width):
        chip.cell[lane] = chip.total[lane] > 0


def planes(chip: Chip, width: int) -> None:
    score, top, best, tie = chip.total, chip.top, chip.cell, chip.tie[0]
    for i in range(len(chip.plane)):
        dot(chip, chip.plane[i], width)
        for c in range(len(chip.circle)):
            x, shift = chip.x[chip.circle[c]], chip.shift[c] if FIXED else 0
            frequency, phase, curve = chip.frequency[c], chip.phase[i, c], chip.curve[c]
            for lane in range(width):
                score[lane] -= around(x[lane], frequency, shift, phase, curve)
        for lane in range(width):
            wins = (i == 0) | (score[lane] > top[lane])
            now, old, cell = score[lane] + tie, top[lane], best[lane]
            top[lane], best[lane] = now if wins else old, i if wins else cell


def boxes(chip: Chip, width: int) -> None:
    for lane in range(width):
        box = 0
        for d in range(DIMENSIONS):
            low, high = chip.first_edge[d], chip.first_edge[d + 1]
            box *= high - low + 1
            while low < high:
                middle = (low + high) >> 1
                if chip.x[d, lane] >= chip.edge[middle]:
                    low = middle + 1
                else:
                    high = middle
            box += low - chip.first_edge[d]
        chip.cell[lane] = box


def tree(chip: Chip, width: int) -> None:
    for lane in range(width):
        node = 0
        while chip.coordinate[node] >= 0:
            above = chip.x[chip.coordinate[node], lane] >= chip.cut[node]
            node = chip.link_to[node] if above else node + 1
        chip.cell[lane] = chip.link_to[node]


def read(chip: Chip, d: int, lane: int, value: float) -> None:
    if FIXED:
        chip.x[d, lane] = to_fixed(value * chip.observation_scale[d])
    else:
        chip.x[d, lane] = value


def control(chip: Chip, lane: int) -> None:
    """Note a law's inputs, back in the task's units."""
    law = chip.law[chip.action[chip.cell[lane]]]
    for k in range(len(chip.lowest)):
        total = product(law[k, 1], chip.x[0, lane])
        for d in range(1, DIMENSIONS):
            total += product(law[k, 1 + d], chip.x[d, lane])
        total += law[k, 0]
        total = total if total > chip.lowest[k] else chip.lowest[k]
        total = total if total < chip.highest[k] else chip.highest[k]
        chip.given[lane, k, 0] = total * chip.control_scale[k]


def region_in(chip: Chip, lane: int) -> int:
    """Each lane has a law of its own with no gains, whose offsets are the inputs that C gave."""
    if INPUTS:
        control(chip, lane)
        return lane
    return chip.action[chip.cell[lane]]


def find_region(chip: Chip, which: int, observation: State) -> int:
    for d in range(DIMENSIONS):
        read(chip, d, 0, observation[d])
    choose(chip, 1)
    return region_in(chip, 0)


def find_in_lanes(chip: Chip, lanes: Any, width: int) -> None:
    for d in range(DIMENSIONS):
        for lane in range(width):
            read(chip, d, lane, lanes.state[SEEN + d, lane])
    choose(chip, width)
    for lane in range(width):
        lanes.region[lane] = region_in(chip, lane)
        if INPUTS:
            lanes.held[lane] = -1
