"""Four plants with continuous inputs, on which the learner was never tuned.

Each rests away from the middle of its extents, and only under a steady input. Each cost is
quadratic about that rest. The baseline is the LQR of the same cost, with the steady input fed
forward, and it saturates from some starts. All was fixed before the learner was run.
"""

from math import cos, exp, sin, sqrt
from typing import Any, NamedTuple

import numpy as np

import fastcog
from fastcog import Return, Task
from regulators import Plant, lqr

State = tuple[float, ...]


class Rest(NamedTuple):
    """An equilibrium, and the weight of each squared departure from it."""

    state: State
    inputs: State
    q: State
    r: State


def cost(rest: Rest, state: State, inputs: State) -> float:
    away, extra = np.array(state) - np.array(rest.state), np.array(inputs) - np.array(rest.inputs)
    return np.array(rest.q) @ away**2 + np.array(rest.r) @ extra**2


# A stirred tank with an exothermic reaction, in litres, moles, kelvins and minutes. The tank's
# contents are renewed once a minute.
FEED, HEATING, COOLING, HELD = 350.0, 209.0, 2.09, 350.0


def reaction(temperature: float) -> float:
    return 7.2e10 * exp(-8750 / temperature)


def reactor_rates(x: State, coolant: float) -> State:
    concentration, temperature = x
    used = reaction(temperature) * concentration
    warming = FEED - temperature + HEATING * used + COOLING * (coolant - temperature)
    return 1 - concentration - used, warming


UNREACTED = 1 / (1 + reaction(HELD))
COOLANT = HELD - reactor_rates((UNREACTED, HELD), HELD)[1] / COOLING
REACTOR_REST = Rest((UNREACTED, HELD), (COOLANT,), (400.0, 0.25), (0.02,))


def reactor(p: Any, state: State, inputs: State, rng: Any) -> tuple:
    """Hold the middle steady state, which is unstable, between going out and running away."""
    x = fastcog.rk4(reactor_rates, state, p.dt, inputs[0])
    runaway = x[1] > 380
    return x, -p.dt * cost(REACTOR_REST, x, inputs) - 2000 * runaway, runaway


REACTOR = Task(
    name="reactor",
    step=reactor,
    extents={"concentration": (0.2, 1.0), "temperature": (320, 370)},
    units={"concentration": "mol/L", "temperature": "K", "coolant": "K"},
    inputs={"coolant": (280, 335)},
    params={"dt": 0.02},
    test_start=[(0.42, 0.56), (343, 354)],
    success=Return(steps=250),
)

# A steel ball under an electromagnet, in SI units. The pull is that of PULL (current / gap)².
PULL, OHMS, HENRIES, GAP = 4.8e-4, 11.0, 0.41, 0.006
CURRENT = GAP * sqrt(9.81 / PULL)
LEVITATOR_REST = Rest((GAP, 0.0, CURRENT), (OHMS * CURRENT,), (1e6, 50.0, 1.0), (0.02,))


def levitator_rates(x: State, volts: float) -> State:
    gap, speed, current = x
    return speed, 9.81 - PULL * (current / gap) ** 2, (volts - OHMS * current) / HENRIES


def levitator(p: Any, state: State, inputs: State, rng: Any) -> tuple:
    """Hold the ball at 500 Hz. It is lost if it sticks to the magnet, or falls to the post."""
    x = fastcog.rk4(levitator_rates, state, p.dt, inputs[0])
    lost = not 0.002 < x[0] < 0.014
    return x, -p.dt * cost(LEVITATOR_REST, x, inputs) - 50 * lost, lost


LEVITATOR = Task(
    name="levitator",
    step=levitator,
    extents={"gap": (0.002, 0.014), "speed": 0.15, "current": (0, 2.2)},
    units={"gap": "m", "speed": "m/s", "current": "A", "volts": "V"},
    inputs={"volts": (0, 24)},
    params={"dt": 0.002},
    test_start=[(0.0053, 0.0072), (-0.01, 0.01), (0.8, 0.95)],
    success=Return(steps=300),
)

# Four tanks, in centimetres and seconds. Each pump feeds one lower tank and the upper tank that
# drains into the other.
AREA, FLOW, DIRECT = 30.0, 3.3, (0.7, 0.6)
OUTLETS = np.array([0.071, 0.057, 0.071, 0.057]) * sqrt(2 * 981)  # outflow over the level's root


def pumped(first: float, second: float) -> np.ndarray:
    shares = DIRECT[0], DIRECT[1], 1 - DIRECT[1], 1 - DIRECT[0]
    return FLOW * np.array(shares) * np.array([first, second, second, first])


def tanks_rates(levels: np.ndarray, first: float, second: float) -> np.ndarray:
    drained = OUTLETS * np.sqrt(np.maximum(levels, 0.0))
    from_above = np.array([drained[2], drained[3], 0.0, 0.0])
    return (pumped(first, second) + from_above - drained) / AREA


PUMPS = 3.2, 2.8
THROUGH = pumped(*PUMPS) + np.append(pumped(*PUMPS)[2:], [0.0, 0.0])
TANKS_REST = Rest(tuple(((THROUGH / OUTLETS) ** 2).tolist()), PUMPS, (1, 1, 0.1, 0.1), (0.5, 0.5))


def tanks(p: Any, state: State, inputs: State, rng: Any) -> tuple:
    """Bring the lower levels to their set-points. A full tank spills."""
    x = fastcog.rk4(tanks_rates, np.array(state), p.dt, inputs[0], inputs[1])
    x = np.clip(x, 0.0, 20.0)
    return x, -p.dt * cost(TANKS_REST, x, inputs), False


TANKS = Task(
    name="tanks",
    step=tanks,
    extents={"lower1": (0, 20), "lower2": (0, 20), "upper1": (0, 8), "upper2": (0, 8)},
    units=dict.fromkeys(("lower1", "lower2", "upper1", "upper2"), "cm")
    | {"pump1": "V", "pump2": "V"},
    inputs={"pump1": (0, 10), "pump2": (0, 10)},
    params={"dt": 1.0},
    test_start=[(7, 17), (7, 17), (0.5, 4), (0.5, 4)],
    success=Return(steps=200),
)

# Two uniform links in a vertical plane, in SI units. The shoulder's angle is from the horizontal.
UPPER, FORE, LENGTH, FRICTION, POSE = 2.0, 1.0, 0.4, 0.05, (0.7, 0.9)


def weights(shoulder: float, elbow: float) -> State:
    """The torques that hold a pose."""
    outer = 9.81 * FORE * LENGTH / 2 * cos(shoulder + elbow)
    return 9.81 * (UPPER / 2 + FORE) * LENGTH * cos(shoulder) + outer, outer


def arm_rates(x: State, first: float, second: float) -> State:
    shoulder, elbow, w1, w2 = x
    outer, coupling = FORE * LENGTH**2 / 3, FORE * LENGTH**2 / 2
    shared = outer + coupling * cos(elbow)
    inner = (UPPER / 3 + FORE) * LENGTH**2 + 2 * shared - outer
    held, swing = weights(shoulder, elbow), coupling * sin(elbow)
    net1 = first - held[0] - FRICTION * w1 + swing * w2 * (2 * w1 + w2)
    net2 = second - held[1] - FRICTION * w2 - swing * w1 * w1
    size = inner * outer - shared * shared
    return w1, w2, (outer * net1 - shared * net2) / size, (inner * net2 - shared * net1) / size


ARM_REST = Rest((*POSE, 0.0, 0.0), weights(*POSE), (100.0, 50.0, 1.0, 0.5), (0.2, 1.0))


def arm(p: Any, state: State, inputs: State, rng: Any) -> tuple:
    """Reach a raised pose at 100 Hz, and hold it against gravity. The joints have stops."""
    x = fastcog.rk4(arm_rates, state, p.dt, inputs[0], inputs[1])
    struck = not (-1.2 < x[0] < 2.4 and -1.2 < x[1] < 2.7)
    return x, -p.dt * cost(ARM_REST, x, inputs) - 1000 * struck, struck


ARM = Task(
    name="arm",
    step=arm,
    extents={"shoulder": (-0.8, 1.6), "elbow": (-0.8, 2.0), "w_shoulder": 4, "w_elbow": 6},
    units={"shoulder": "rad", "elbow": "rad", "w_shoulder": "rad/s", "w_elbow": "rad/s"}
    | {"torque1": "N m", "torque2": "N m"},
    inputs={"torque1": 16, "torque2": 5},
    params={"dt": 0.01},
    test_start=[(0.1, 1.2), (0.3, 1.5), (-0.5, 0.5), (-0.5, 0.5)],
    success=Return(steps=200),
)

RESTS = {REACTOR: REACTOR_REST, LEVITATOR: LEVITATOR_REST, TANKS: TANKS_REST, ARM: ARM_REST}
PLANTS = {task.name: Plant(task, lqr(task, *rest)) for task, rest in RESTS.items()}
