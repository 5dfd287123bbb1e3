"""The pole by Runge-Kutta, as people write it: with tuples, and with arrays in three ways."""

from collections.abc import Callable
from math import cos, sin
from typing import Any

import numpy as np

import fastcog


def rates(state: Any, p: Any, force: float) -> tuple:
    _, velocity, angle, spin = state
    mass, moment = p.cart_mass + p.pole_mass, p.pole_mass * p.half_length
    push = (force + moment * spin**2 * sin(angle)) / mass
    inertia = p.half_length * (4 / 3 - p.pole_mass * cos(angle) ** 2 / mass)
    angular = (p.gravity * sin(angle) - cos(angle) * push) / inertia
    return velocity, push - moment * angular * cos(angle) / mass, spin, angular


def outcome(p: Any, state: Any) -> tuple:
    failed = abs(state[0]) >= p.x_limit or abs(state[2]) >= p.angle_limit
    return state, -1.0 if failed else 0.0, failed


def with_tuples(p: Any, state: Any, action: int, rng: Any) -> tuple:
    return outcome(p, fastcog.rk4(rates, state, p.dt, p, p.force if action == 1 else -p.force))


def runge_kutta(f: Callable, y: np.ndarray, dt: float, p: Any, force: float) -> np.ndarray:
    k1 = f(y, p, force)
    k2 = f(y + 0.5 * dt * k1, p, force)
    k3 = f(y + 0.5 * dt * k2, p, force)
    k4 = f(y + dt * k3, p, force)
    return y + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def listed(y: np.ndarray, p: Any, force: float) -> np.ndarray:
    velocity, linear, spin, angular = rates(y, p, force)
    return np.array([velocity, linear, spin, angular])


def filled(y: np.ndarray, p: Any, force: float) -> np.ndarray:
    change = np.zeros(4)
    change[0::2] = y[1::2]
    _, change[1], _, change[3] = rates(y, p, force)
    return np.clip(change, -1e3, 1e3)


def solved(y: np.ndarray, p: Any, force: float) -> np.ndarray:
    """By the mass matrix, which takes more arithmetic than the others."""
    moment = p.pole_mass * p.half_length
    coupling = moment * np.cos(y[2])
    inertia = 4 / 3 * moment * p.half_length
    mass = np.array([[p.cart_mass + p.pole_mass, coupling], [coupling, inertia]])
    load = moment * np.sin(y[2]) * np.array([y[3] ** 2, p.gravity]) + np.array([force, 0.0])
    linear, angular = np.linalg.solve(mass, load)
    return np.array([y[1], linear, y[3], angular])


def with_arrays(f: Callable) -> Callable:
    def step(p: Any, state: Any, action: int, rng: Any) -> tuple:
        force = p.force if action == 1 else -p.force
        return outcome(p, runge_kutta(f, np.array(state), p.dt, p, force))

    return step


STEPS = {
    "Runge-Kutta, tuples": with_tuples,
    "np.array and a helper": with_arrays(listed),
    "np.zeros and np.clip": with_arrays(filled),
    "np.linalg.solve": with_arrays(solved),
}
