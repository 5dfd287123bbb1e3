"""Steps as people write them, with arrays, lists and closures. Each has four variables."""

import math
from collections import namedtuple

import numpy as np

import fastcog

Params = namedtuple("Params", "gravity dt substeps")
PARAMS = Params(9.8, 0.02, 3.0)
A = np.array([[0, 1, 0, 0], [0, -0.1, 2.5, 0], [0, 0, 0, 1], [0, -0.4, 31, 0]])
B, FORCES, LIMITS = np.array([0, 1.8, 0, 4.5]), [-10.0, 0, 10], np.array([2, 3, 0.5, 4])
PUSHES = np.array([[1.0, 0.0], [0.0, 1.0], [-1.0, 0.5]])
GRID, PRICES = np.arange(900.0).reshape(30, 30), [0.5 * k for k in range(40)]


def rates(y, force, gravity=9.8):
    _, velocity, angle, spin = y
    linear = force / 2 - 0.1 * spin**2 * np.sin(angle)
    return np.array([velocity, linear, spin, gravity * math.sin(angle) - linear * np.cos(angle)])


def runge_kutta(f, y, dt, *args):
    k1 = f(y, *args)
    k2 = f(y + 0.5 * dt * k1, *args)
    k3 = f(y + 0.5 * dt * k2, *args)
    k4 = f(y + dt * k3, *args)
    return y + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def helper(p, state, action, rng):
    y = runge_kutta(rates, np.array(state), p.dt, FORCES[action], p.gravity)
    return y, -float(y @ y), bool(np.any(np.abs(y) > LIMITS))


def closure(p, state, action, rng):
    force = 10 if action == 1 else -10.0
    y = np.asarray(state, dtype=float)
    for _ in range(2):
        y = runge_kutta(lambda s: rates(s, force, gravity=p.gravity), y, p.dt / 2)
    return tuple(y), 1, abs(y[0]) > 1


def ours(p, state, action, rng):
    return fastcog.rk4(lambda s: rates(s, action - 1), state, p.dt), 0, False


def fill(y, out):
    out[0::2] = y[1::2]
    for i in (1, 3):
        out[i] = -y[i - 1] * i
    out[-1] += 1


def filled(p, state, action, rng):
    y, change = np.array(state), np.zeros(len(state))
    fill(y, change)
    y += p.dt * change
    return np.clip(y, -LIMITS, LIMITS), np.sum(y**2), y.max() > 1


def views(p, state, action, rng):
    y = np.array(state)
    position, velocity, copy = y[:2], y[2:], y[[0, 1]]
    velocity += p.dt * PUSHES[action]
    speed = np.linalg.norm(velocity)
    if speed > 1:
        velocity /= speed
    for d in range(2):
        if abs(position[d]) > 0.5:
            velocity[d] *= -1
    if speed < 0.5:
        velocity = 2 * velocity
    position += velocity * p.dt
    copy[0] = 7
    y.reshape(2, 2).T[1, 0] -= velocity[0]
    y[y < -1] = -1
    return y, copy.sum(), False


def manipulator(p, state, action, rng):
    q, speed = np.split(np.array(state), 2)
    c = np.cos(q[1])
    mass = np.array([[0.2 + c * c, 1 + c], [1 + c, -1.25]])
    load = np.dot(np.diag([0.1, 0.2]), speed) + np.sin(q) * p.gravity
    speed = speed + p.dt * np.linalg.solve(mass, PUSHES[action] - load)
    cost = np.linalg.det(mass) + np.trace(np.linalg.inv(mass + 4 * np.eye(2)))
    return np.concatenate([q + p.dt * speed, speed]), cost, False


def linear(p, state, action, rng):
    noise = np.array([fastcog.normal(rng) for _ in range(4)])
    y = state + p.dt * (A @ state + B * (action - 1)) + 0.01 * noise
    return y.tolist(), -y.T @ np.outer(B, B).dot(y), False


def single(p, state, action, rng):
    y = np.array(state, dtype=np.float32)
    y = y + p.dt * np.roll(y, 1) * y[action]
    return y.astype(float) / 3, y.mean(), False


def lists(p, state, action, rng):
    rate = []
    for index, x in enumerate(reversed(state)):
        rate.append(index - x)
    rate[action] = 0.0
    rate = [-r for r in rate] if action else [2 * r for r in rate]
    after = tuple(x + p.dt * dx for x, dx in zip(state, rate, strict=True))
    return after, sum(x * x for x in rate) + min(rate), any(abs(x) > 1 for x in after)


def substeps(p, state, action, rng):
    y, total = np.array(state), np.zeros(2, dtype=int)
    for turn in range(int(p.substeps) * action):
        y = y + p.dt * rates(y, fastcog.uniform(rng, -1, turn))
        total[turn % 2] += 1
        if y[0] > 1:
            return y * 0, -1, True
    return y, total[0] - 2 * total[1], False


def adaptive(p, state, action, rng):
    y, time, turns = np.array(state), 0, 0
    while time < 0.1:
        dt = 0.01 + 0.05 / (1 + np.abs(y).max())
        for _ in range(action):
            y -= dt * y[::-1]
        time, turns = time + dt, turns + 1
        if y[1] < -1:
            break
    return y, turns, False


def long_loop(p, state, action, rng):
    y, before = np.array(state), np.ones(4)
    for turn in range(200):
        before, y = y, y + 1e-4 * turn * (before - y[::-1])
    return y, before[0], False


def draws(p, state, action, rng):
    y = np.array(state)
    if y[0] > 0:
        y[fastcog.choice(rng, [1, 0.5, abs(y[1])])] += fastcog.exponential(rng)
    elif y[1] > 0 or action == 2:
        y[fastcog.integers(rng, low=-4, high=4)] = fastcog.poisson(rng, 12 - y[0])
    return y, fastcog.uniform(rng, 0, 1), False


def tables(p, state, action, rng):
    row, column = int(5 * state[0]), int(5 * state[1])
    y = GRID[row, 2:6] + GRID[row, column] + PRICES[column]
    return y, np.interp(state[2], [-1, 0, 0.5], [3, 1, 2]), (row, column) in ((0, 0), (1, 2))


def assorted(p, state, action, rng):
    y = np.array(state)
    spin = np.cross(y[:3], np.hstack((y[3], B[1::2])))
    z = np.where(y > 0, np.sqrt(np.abs(y)), np.tanh(y)) + np.append(spin, np.argmax(y))
    z = np.vstack([z, np.cumsum(y), np.full_like(y, 2), np.linspace(0, 1, 4)]).prod(axis=0)
    return z % 3, np.polyval([2, 0, 1], y[0]) + np.diff(np.round(y, 1))[1] + np.sum(y > 0), False


def bodies(p, state, action, rng):
    places, drag = np.array(state).reshape(-1, 2), np.empty(2)
    drag.fill(p.dt)
    gaps = places[:, None, :] - places[np.newaxis] + np.identity(2)[..., None]
    pull = (gaps / np.linalg.norm(gaps, axis=2, keepdims=True) ** 3).sum(axis=1)
    x, y = map(abs, np.atleast_1d(state)[:2])
    after = (places - drag * pull).flatten()
    after[2] = (after[2] + np.pi) % (2 * np.pi) - np.pi
    cost = np.linalg.norm(after, 1) + np.linalg.norm([x, y], np.inf) + np.linalg.norm(places)
    return (*tuple(map(float, after[:3])), x), cost, not np.isfinite(after).all()


def faulty(p, state, action, rng):
    """It raises in five ways, each on a path of its own."""
    y = np.array(state)
    if action == 0:
        push = math.sqrt(state[0]) if y[1] > 0 else y[int(3 * y[2])]
    elif y[3] > -1:
        assert y[0] < 1
        push = np.linalg.solve(np.array([[1, 2], [action, 4]]), y[:2])[0] if y[1] > 1 else 1
    if y[2] > 1.2 or y[3] > 1.2:
        raise ValueError("too far")
    return y + push, 0, False


STEPS = (
    *(helper, closure, ours, filled, views, manipulator, linear, single, lists),
    *(substeps, adaptive, long_loop, draws, tables, assorted, bodies, faulty),
)
