"""Five tasks, written as a user would write them, on which the learner was never tuned.

Each has a reference: a simple controller whose few numbers were tuned by a random search.
A target is the reference's mean return, less 15% of its size, or else a share of 0.9 where the
reference always survives. The targets were fixed before the learner was run.
"""

from collections.abc import Callable
from math import atan2, cos, hypot, pi, sin, tau
from typing import Any

import fastcog
from fastcog import Return, Survive, Task

State = tuple[float, ...]


def clip(x: float, low: float, high: float) -> float:
    return min(max(x, low), high)


def three_way(push: float) -> int:
    return 0 if push < -1 else 2 if push > 1 else 1


def crane(p: Any, state: State, action: int, rng: Any) -> tuple:
    """A goal: bring a trolley to rest at 0, with its hanging load still."""
    x, v, swing, spin = state
    push = action - 1.0
    v = clip(v + 0.1 * push, -1.5, 1.5)
    spin += 0.1 * (-4.9 * sin(swing) - 5 * (v - state[1]) * cos(swing) - 0.02 * spin)
    x, swing = clip(x + 0.1 * v, -3.0, 3.0), swing + 0.1 * spin
    parked = abs(x) < 0.15 and abs(v) < 0.15 and abs(swing) < 0.05 and abs(spin) < 0.1
    return (x, v, swing, spin), -1.0, parked


def drive_crane(state: State) -> int:
    return three_way(-7.12 * state[0] - 9.08 * state[1] + 29.46 * state[2] + 0.82 * state[3])


def reservoir(p: Any, state: State, action: int, rng: Any) -> tuple:
    """Noise: water earns more from a higher level, but a flood costs dearly."""
    level, inflow = state
    released = min(0.04 * action, level)
    level += inflow - released
    flood = max(level - 1.0, 0.0)
    inflow = clip(inflow + 0.1 * (0.04 - inflow) + 0.015 * fastcog.normal(rng), 0.0, 0.15)
    return (level - flood, inflow), 25 * released * state[0] - 200 * flood - 0.5, False


def drive_reservoir(state: State) -> int:
    return three_way(10.2 * (state[0] + 4.55 * state[1] - 1.04))


def magnet(p: Any, state: State, action: int, rng: Any) -> tuple:
    """Survival off centre: a slow coil can hold a ball up only while it is near."""
    gap, v, current = state
    current += 0.2 * (action - current)
    v += 0.01 * (9.8 - 4.0 * current * current / (gap + 0.15) ** 2)
    gap += 0.01 * v
    failed = not 0.05 < gap < 1.0
    return (gap, v, current), -1.0 if failed else 0.0, failed


def drive_magnet(state: State) -> int:
    return int(3 * (state[0] - 0.22) + 0.5 * state[1] > state[2] - 0.6)


def boat(p: Any, state: State, action: int, rng: Any) -> tuple:
    """A periodic variable: steer to a buoy at the middle, across a steady current."""
    x, y, heading = state
    heading = (heading + 0.25 * (action - 1) + pi) % tau - pi
    x = clip(x + 0.05 * cos(heading) + 0.015, -1.0, 1.0)
    y = clip(y + 0.05 * sin(heading), -1.0, 1.0)
    return (x, y, heading), -1.0, x * x + y * y < 0.15**2


def drive_boat(state: State) -> int:
    x, y, heading = state
    bearing = atan2(-y, -x - 0.25 * hypot(x, y))
    return three_way(16.6 * ((bearing - heading + pi) % tau - pi))


def beam(p: Any, state: State, action: int, rng: Any) -> tuple:
    """A regulator with a dense cost: tilt a beam to bring a rolling ball to its middle."""
    x, v, tilt = state
    tilt = clip(tilt + 0.03 * (action - 1), -0.3, 0.3)
    v += 0.05 * 7.0 * sin(tilt)
    x += 0.05 * v
    if abs(x) > 1.5:  # it meets a stop
        x, v = clip(x, -1.5, 1.5), 0.0
    return (x, v, tilt), -abs(x) - 0.1 * v * v - 0.02 * abs(action - 1), False


def drive_beam(state: State) -> int:
    return three_way(-24 * state[0] - 16.2 * state[1] - 36 * state[2])


CRANE = Task(
    name="crane",
    step=crane,
    extents={"x": 3.0, "v": 1.5, "swing": 0.5, "spin": 1.0},
    actions=("left", "coast", "right"),
    test_start=[(-2.5, -1.5), 0.0, (-0.05, 0.05), 0.0],
    success=Return(-40.7, steps=200),
)
RESERVOIR = Task(
    name="reservoir",
    step=reservoir,
    extents={"level": (0, 1), "inflow": (0, 0.15)},
    actions=("shut", "half", "full"),
    test_start=[(0.3, 0.7), (0.02, 0.06)],
    success=Return(47.4, steps=200),
)
MAGNET = Task(
    name="magnet",
    step=magnet,
    extents={"gap": (0, 1), "v": 2.0, "current": (0, 1)},
    actions=("off", "on"),
    train_start=[(0.1, 0.45), (-0.5, 0.5), (0.2, 0.9)],
    test_start=[(0.18, 0.28), (-0.1, 0.1), (0.5, 0.7)],
    success=Survive(5000, share=0.9),
)
BOAT = Task(
    name="boat",
    step=boat,
    extents={"x": 1.0, "y": 1.0, "heading": pi},
    periods={"heading": tau},
    actions=("starboard", "ahead", "port"),
    success=Return(-21.6, steps=150),
)
BEAM = Task(
    name="beam",
    step=beam,
    extents={"x": 1.5, "v": 2.0, "tilt": 0.3},
    actions=("lower", "hold", "raise"),
    test_start=[(-1.0, 1.0), (-0.5, 0.5), 0.0],
    success=Return(-12.5, steps=100),
)

REFERENCES: dict[Task, Callable[[State], int]] = {
    CRANE: drive_crane,
    RESERVOIR: drive_reservoir,
    MAGNET: drive_magnet,
    BOAT: drive_boat,
    BEAM: drive_beam,
}
