"""Test vectors: a few observations, with what the exported C must give for them."""

import numpy as np

from ..policies.partitions import Boxes, Partition, Prototypes, Tree
from ..policies.policy import Policy
from ..tasks.task import Task
from .emulation import answers
from .precisions import Program

COUNT, DRAWN = 8, 256
LARGEST_FLOAT = 3e38


def vectors(policy: Policy, task: Task | None, program: Program) -> tuple[np.ndarray, ...]:
    """The observations, their actions and their controls. The actions take turns."""
    low, high = np.transpose([*task.extents.values()] if task else _spans(policy.partition))
    steps = np.random.PCG64(0).random_raw((DRAWN, len(low))) % 2001 / 1000 - 1
    # Every other state is near the middle, where a law is less likely to be clipped.
    steps[::2] /= 20
    states = np.char.mod("%.7g", (low + high) / 2 + steps * (high - low) / 2).astype(float)
    states = np.clip(states, -LARGEST_FLOAT, LARGEST_FLOAT)
    actions = policy.act(states)
    turn = np.tril(actions[:, None] == actions).sum(axis=1)
    states = states[np.argsort(turn, kind="stable")[:COUNT]]
    if program.precision != "double":
        return answers(program, states)
    actions = policy.act(states)
    if policy.laws:
        return states, actions, policy._inputs_of(states)
    return states, actions, np.array(policy.controls)[actions] if policy.controls else np.zeros(0)


def _spans(partition: Partition) -> list[tuple[float, float]]:
    """For each variable, a range round the places where the partition does something."""
    places: list[list[float]] = [[] for _ in range(partition.dimensions)]
    if isinstance(partition, Prototypes):
        places = np.transpose(partition.prototypes).tolist()
    elif isinstance(partition, Boxes):
        places = [*map(list, partition.edges)]
    elif isinstance(partition, Tree):
        for d, cut in filter(None, partition.nodes):
            places[d].append(cut)
    ends = [(min(row, default=0.0), max(row, default=0.0)) for row in places]
    return [(low - (high - low or 1.0), high + (high - low or 1.0)) for low, high in ends]
