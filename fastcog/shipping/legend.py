"""What a policy's numbers stand for: the names and units of its variables, and its actions."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..policies.policy import Policy
from ..tasks.controls import control_name
from ..tasks.spaces import Space
from ..tasks.task import Task

Keys = tuple[str | int, ...]


class Variable(NamedTuple):
    name: str
    unit: str
    """Empty where the task gives none."""


def variables(policy: Policy, task: Task | None) -> tuple[Variable, ...]:
    """In the order of an observation. The parts of a tuple or a dict are named by their keys."""
    space = policy.observation_space
    if space and space.parts:
        return tuple(Variable(name, "") for name in _names(space))
    if task:
        return tuple(Variable(name, task.units.get(name, "")) for name in task.extents)
    return tuple(Variable(f"obs{d}", "") for d in range(policy.partition.dimensions))


def action_names(policy: Policy, task: Task | None) -> dict[int, str]:
    """By index. With neither a task nor controls, only the actions in use are known."""
    if task:
        return dict(enumerate(task.actions))
    if policy.controls:
        return dict(enumerate(map(control_name, policy.controls)))
    return {action: str(action) for action in sorted(set(policy.action))}


def leaves(space: Space, keys: Keys = ()) -> Iterator[tuple[Keys, Space]]:
    """Each number or array within a space, in order, with the keys that lead to it."""
    if space.parts is None:
        yield keys, space
    for key, part in zip(space.keys or range(len(space.inner)), space.inner, strict=True):
        yield from leaves(part, (*keys, key))


def _names(space: Space) -> Iterator[str]:
    for keys, leaf in leaves(space):
        for index in np.ndindex(leaf.shape or ()) if leaf.size > 1 else [()] * leaf.size:
            first, *rest = (*keys, *index) if isinstance(keys[0], str) else ("obs", *keys, *index)
            yield f"{first}{''.join(f'[{key}]' for key in rest)}"
