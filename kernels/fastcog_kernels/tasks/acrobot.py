"""Gymnasium's Acrobot-v1: two unit links, with a torque of -1, 0 or 1 at the joint between them.

The state is two angles and their rates. The agent sees each angle's cosine and sine instead.
Every step earns -1 but the one that lifts the tip a link's length above the pivot.
"""

from math import pi, tau
from typing import NamedTuple

from ..core.integration import rk4
from ..core.primitives import rint
from ..core.records import Outcome, State, Stream
from ..core.rng import uniform
from ..core.trig import sincos

MAX_RATE_1, MAX_RATE_2 = 4 * pi, 9 * pi


class Params(NamedTuple):
    gravity: float = 9.8
    dt: float = 0.2


def rates(state: State, p: Params, torque: float) -> State:
    """The equations of Sutton and Barto, with unit masses, lengths and moments put in."""
    angle1, angle2, rate1, rate2 = state
    sine2, cosine2 = sincos(angle2)
    inertia, coupling = 3.5 + cosine2, 1.25 + 0.5 * cosine2
    weight2 = 0.5 * p.gravity * sincos(angle1 + angle2)[0]
    weight1 = 1.5 * p.gravity * sincos(angle1)[0] + weight2
    load1 = weight1 - sine2 * rate2 * (0.5 * rate2 + rate1)
    share = coupling / inertia
    drive = torque + share * load1 - 0.5 * rate1 * rate1 * sine2 - weight2
    acceleration2 = drive / (1.25 - coupling * share)
    return rate1, rate2, -(coupling * acceleration2 + load1) / inertia, acceleration2


def step(p: Params, state: State, action: int, rng: Stream) -> Outcome:
    angle1, angle2, rate1, rate2 = rk4(rates, state, p.dt, p, action - 1.0)
    after = (
        angle1 - tau * rint(angle1 / tau),
        angle2 - tau * rint(angle2 / tau),
        min(max(rate1, -MAX_RATE_1), MAX_RATE_1),
        min(max(rate2, -MAX_RATE_2), MAX_RATE_2),
    )
    raised = -sincos(after[0])[1] - sincos(after[0] + after[1])[1] > 1.0
    return after, 0.0 if raised else -1.0, raised


def observe(state: State) -> State:
    sine1, cosine1 = sincos(state[0])
    sine2, cosine2 = sincos(state[1])
    return cosine1, sine1, cosine2, sine2, state[2], state[3]


def train_start(p: Params, rng: Stream) -> State:
    return (
        uniform(rng, -pi, pi),
        uniform(rng, -pi, pi),
        uniform(rng, -MAX_RATE_1, MAX_RATE_1) / 3,
        uniform(rng, -MAX_RATE_2, MAX_RATE_2) / 3,
    )


def test_start(p: Params, rng: Stream) -> State:
    return (
        uniform(rng, -0.1, 0.1),
        uniform(rng, -0.1, 0.1),
        uniform(rng, -0.1, 0.1),
        uniform(rng, -0.1, 0.1),
    )
