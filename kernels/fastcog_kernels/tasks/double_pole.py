"""Two poles on one cart, by the equations of Wieland (1991). Action 0 pushes left and 1 right.

The state is x, ẋ, then the angle and spin of the long pole, then those of the short one.
"""

from math import radians
from typing import NamedTuple

from ..core.integration import rk4
from ..core.records import Outcome, State, Stream
from ..core.trig import sincos

START = (0.0, 0.0, radians(4), 0.0, 0.0, 0.0)


class Params(NamedTuple):
    gravity: float = 9.8
    cart_mass: float = 1.0
    long_mass: float = 0.1
    short_mass: float = 0.01
    long_half_length: float = 0.5
    short_half_length: float = 0.05
    cart_friction: float = 0.0005
    hinge_friction: float = 0.000002
    force: float = 10.0
    dt: float = 0.02  # of an action, which takes two Runge-Kutta steps
    x_limit: float = 2.4
    angle_limit: float = radians(36)


def pole_terms(p: Params, mass: float, half_length: float, angle: float, spin: float) -> State:
    """A pole's force on the cart, the mass that it adds, its cosine, and what tips it over."""
    sine, cosine = sincos(angle)
    tipping = p.gravity * sine - p.hinge_friction / (mass * half_length) * spin
    force = mass * (half_length * spin * spin * sine - 0.75 * cosine * tipping)
    return force, mass * (1.0 - 0.75 * cosine * cosine), cosine, tipping


def rates(state: State, p: Params, push: float) -> State:
    _, velocity, angle1, spin1, angle2, spin2 = state
    force1, mass1, cosine1, tipping1 = pole_terms(p, p.long_mass, p.long_half_length, angle1, spin1)
    force2, mass2, cosine2, tipping2 = pole_terms(
        p, p.short_mass, p.short_half_length, angle2, spin2
    )
    friction = p.cart_friction * (1.0 * (velocity > 0.0) - (velocity < 0.0))
    acceleration = (push - friction + force1 + force2) / (p.cart_mass + mass1 + mass2)
    return (
        velocity,
        acceleration,
        spin1,
        0.75 / p.long_half_length * (tipping1 - acceleration * cosine1),
        spin2,
        0.75 / p.short_half_length * (tipping2 - acceleration * cosine2),
    )


def step(p: Params, state: State, action: int, rng: Stream) -> Outcome:
    for _ in range(2):
        state = rk4(rates, state, p.dt / 2, p, p.force if action == 1 else -p.force)
    upright = (abs(state[2]) <= p.angle_limit) & (abs(state[4]) <= p.angle_limit)
    failed = not (upright & (abs(state[0]) <= p.x_limit))
    return state, -1.0 if failed else 0.0, failed
