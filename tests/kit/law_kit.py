"""A plant with two inputs, and random laws for any continuous task."""

from dataclasses import replace

import numpy as np

import fastcog
from fastcog.engine.lookups import Population


def hover(p, state, inputs, rng):
    """Only exact arithmetic, so that compiled code and Python agree to the bit."""
    x, y, drift = state
    push, lift = inputs
    drift = 0.9 * drift + fastcog.uniform(rng, -p.wind, p.wind)
    x, y = x + 0.1 * (push + drift), y + 0.1 * (lift - 0.5) + 0.01 * x
    return (x, y, drift), -(x * x + y * y + 0.1 * push * lift), abs(x) > 1 or abs(y) > 1


HOVER = fastcog.Task(
    name="hover",
    step=hover,
    extents={"x": 1, "y": 1, "drift": 0.5},
    inputs={"push": 1, "lift": (0, 1.5)},
    params={"wind": 0.1},
    success=fastcog.Return(steps=30),
)
FENCED = replace(HOVER, constraints={"y": (-np.inf, 0.6), "x": 0.5})


def law_population(task, count, size, seed=0):
    """Its inputs are often at a bound, and often between them."""
    rng, (low, high) = np.random.default_rng(seed), np.array(list(task.extents.values())).T
    points = rng.uniform(low, high, (count, size, len(low)))
    laws = rng.normal(0, 1.5, (count, size, len(task.inputs), 1 + len(low))) / (2, *task.scale)
    return Population(task.scale, task.period, points, rng.integers(size, size=(count, size)), laws)


def member(task, population, which=0, **fields):
    partition = fastcog.Prototypes(
        scale=population.scale,
        period=population.period,
        prototypes=population.points[which].tolist(),
    )
    laws = [
        {"offset": x[:, 0].tolist(), "gains": x[:, 1:].tolist()} for x in population.laws[which]
    ]
    own = {"partition": partition, "action": population.action[which].tolist(), "laws": laws}
    return fastcog.Policy(task=task, **own | fields)


def law_policy(task, size, **fields):
    return member(task, law_population(task, 1, size), **fields)
