"""Policies with laws, and a plant with two inputs to run them on."""

import numpy as np

import fastcog
from sweep_kit import TESTS
from toy_tasks import Unchecked

SWING_UP = TESTS / "samples" / "policy-3-laws.json"
BOUNDS = {"left": (-1, 2), "right": (-0.7, 0.1)}


def drift(p, state, inputs, rng):
    x, y = 1.05 * state[0] + 0.1 * inputs[0], 1.05 * state[1] + 0.5 * inputs[1]
    return (x, y), -(x * x + y * y), False


def plant(step=drift, **fields):
    defaults = {
        "name": "plant",
        "extents": {"x": 1, "y": 0.5},
        "inputs": BOUNDS,
        "units": {"x": "m", "left": "N"},
        "success": fastcog.Return(steps=20),
        "compiled": False,
    }
    return Unchecked(step=step, **defaults | fields)


def linear(task, offset, gains, **fields):
    """A policy with one region."""
    everywhere = fastcog.Prototypes(scale=task.scale, prototypes=[[0] * len(task.scale)])
    fields |= {"laws": [fastcog.Law(offset=offset, gains=gains)], "action": [0]}
    return fastcog.Policy(
        task=task, partition=everywhere, observation_names=[*task.extents], **fields
    )


def laws_on(partition, **fields):
    """Three random laws for the plant's two inputs."""
    rng = np.random.default_rng(4)
    laws = [
        fastcog.Law(offset=rng.uniform(-0.3, 0.1, 2), gains=rng.uniform(-0.4, 0.4, (2, 2)))
        for _ in range(3)
    ]
    action = [region % 3 for region in range(partition.regions)]
    defaults = {"task": "own:plant", "inputs": BOUNDS, "observation_names": ["x", "y"]}
    return fastcog.Policy(partition=partition, action=action, laws=laws, **defaults | fields)
