"""The partitions that chapter 6 compares with learned ones, by name."""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import count as seeds
from itertools import pairwise, product
from math import radians

import numpy as np

from fastcog_kernels.core.records import State
from fastcog_kernels.partitions.prototypes import MAX_PROTOTYPES

from ..base import purposes
from ..base.arguments import typed
from ..base.inputs import MAX_SEED, InputError, count, normalise, unknown
from ..engine.trials import trajectory
from ..learning.settings import set_up
from ..policies.partitions import Boxes, Hyperplane, Partition, Prototypes, Tree
from ..policies.policy import Policy, task_fields
from ..tasks.builtin import POLE, PUCK
from ..tasks.registry import get_task
from ..tasks.task import Task
from ..tester.protocol import make_protocol
from ..tester.run import Tester
from . import hu, vrdp
from .cells import Rectangle

__all__ = ["NAMES", "baseline"]

RANDOM = "random:"
RULES: dict[Task, Hyperplane] = {  # push right on the positive side
    PUCK: Hyperplane(weights=(-1.7615, -1.0)),  # Figure 39
    POLE: Hyperplane(weights=(0.05, 0.1, 0.94, 0.33)),  # Geva and Sitte (1993)
}
BOXES_162 = (  # Barto, Sutton and Anderson (1983)
    (-0.8, 0.8),
    (-0.5, 0.5),
    tuple(map(radians, (-6, -1, 0, 1, 6))),
    (radians(-50), radians(50)),
)
GRID = tuple(tuple(round(half * i / 5, 12) for i in range(-4, 5)) for half in PUCK.scale)
SUCCESSFUL_STEPS = 100_000


@typed
def baseline(name: str, *, task: str | Task | None = None, seed: int = 0) -> Policy:
    """A partition that the thesis compares with learned ones, as a policy.

    Args:
        name: One of `baselines.NAMES`. `random:N` is N prototypes with random actions.
        task: For `random:N`, the task from whose extents they are drawn.
        seed: For `random:N`, it fixes the draws.

    Returns:
        A `Policy`. Each cell has the action that the task's linear rule takes at its centre.

    Example:
        >>> boxes = fastcog.baseline("boxes-162")
        >>> boxes.task, boxes.partition.regions
        ('pole', 162)
    """
    name = normalise(str(name))
    if name.startswith(RANDOM):
        if task is None:
            raise InputError(f"{name:.40} needs a task: say which with `task=`")
        size = count("the number of prototypes", name.removeprefix(RANDOM), 1, MAX_PROTOTYPES)
        return _random(get_task(task), size, count("seed", seed, 0, MAX_SEED))
    if name not in _BUILDERS:
        raise unknown("baseline", name, NAMES)
    return _built(name)


def is_baseline(name: str) -> bool:
    return normalise(name) in _BUILDERS or normalise(name).startswith(RANDOM)


@cache
def _built(name: str) -> Policy:
    return _BUILDERS[name]()


def _random(task: Task, size: int, seed: int) -> Policy:
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purposes.TESTER, 2)))
    task, space = task.with_controls(task.default_controls), Rectangle.whole(task)
    scale = set_up(task, "thesis").settings.scale or task.scale  # that learner's distance
    partition = Prototypes(
        scale=scale,
        period=task.period,
        prototypes=rng.uniform(space.low, space.high, (size, len(space.low))).tolist(),
    )
    action = rng.integers(len(task.actions), size=size).tolist()
    return Policy(**task_fields(task), partition=partition, action=action, seed=seed)


def _by_rule(task: Task, partition: Partition, centres: Iterable[State]) -> Policy:
    action = [int(np.dot(RULES[task].weights, centre) > 0) for centre in centres]
    return Policy(task=task.name, partition=partition, action=tuple(action))


def _boxes(task: Task, edges: tuple[State, ...]) -> Policy:
    middles = [
        [(a + b) / 2 for a, b in pairwise((low, *row, high))]
        for row, (low, high) in zip(edges, task.extents.values(), strict=True)
    ]
    return _by_rule(task, Boxes(edges=edges), product(*middles))


def _tree(partition: Tree, leaves: list[Rectangle]) -> Policy:
    return _by_rule(PUCK, partition, (leaf.centre for leaf in leaves))


@cache
def _two_trials() -> tuple[Rectangle, np.ndarray, np.ndarray]:
    """The puck's space, and the states of two trials from its origin: one that always pushes
    right, and one by the first learner on the 10×10 grid that can balance."""
    grid = _built("grid-10x10").partition
    lengths = {"trial_steps": SUCCESSFUL_STEPS, "test_cap": SUCCESSFUL_STEPS}
    protocol = make_protocol(PUCK, "likas", lengths)
    runs = (Tester(PUCK, {}, grid, protocol, seed).run() for seed in seeds())
    balancer = next(run.policy for run in runs if run.policy and run.row["solved"])
    pusher = Policy(task=PUCK.name, partition=grid, action=(1,) * grid.regions)
    failed, successful = (
        trajectory(policy, steps=SUCCESSFUL_STEPS, start=(0, 0)).states
        for policy in (pusher, balancer)
    )
    return Rectangle.whole(PUCK), failed, successful


_BUILDERS: dict[str, Callable[[], Policy]] = {
    "boxes-162": lambda: _boxes(POLE, BOXES_162),
    "geva-sitte": lambda: Policy(task=POLE.name, partition=RULES[POLE], action=(0, 1)),
    "diagonal": lambda: Policy(task=PUCK.name, partition=RULES[PUCK], action=(0, 1)),
    "grid-10x10": lambda: _boxes(PUCK, GRID),
    "vrdp": lambda: _tree(*vrdp.vrdp(*_two_trials())),
    "enhanced-vrdp": lambda: _tree(*vrdp.enhanced(*_two_trials())),
    "hu": lambda: _tree(*hu.quantise(PUCK)),
}
NAMES = (*_BUILDERS, RANDOM + "N")
"""The names that `baseline` takes.

Example:
    >>> fastcog.baselines.NAMES[:3]
    ('boxes-162', 'geva-sitte', 'diagonal')
"""
