"""What a policy's numbers stand for: variables and inputs with their units, and actions."""

from typing import NamedTuple

from ..policies.names import path_name, paths
from ..policies.policy import Policy
from ..tasks.controls import control_name
from ..tasks.task import Task


class Variable(NamedTuple):
    name: str
    unit: str
    """Empty where the task gives none."""


def variables(policy: Policy, task: Task | None) -> tuple[Variable, ...]:
    """In the order of an observation. The parts of a tuple or a dict are named by their keys."""
    space = policy.observation_space
    if space and space.parts:
        return tuple(Variable(path_name(path), "") for path in paths(space))
    numbered = [f"obs{d}" for d in range(policy.partition.dimensions)]
    names = policy.observation_names or (task.extents if task else numbered)
    units = task.units if task else {}
    return tuple(Variable(name, units.get(name, "")) for name in names)


def inputs(policy: Policy, task: Task | None) -> tuple[Variable, ...]:
    """Those that the policy's laws give, if it has any."""
    units = task.units if task else {}
    return tuple(Variable(name, units.get(name, "")) for name in policy.inputs or ())


def action_names(policy: Policy, task: Task | None) -> dict[int, str]:
    """By index. With no task, names or controls, only the actions in use are known."""
    if policy.laws:
        return {index: f"law {index}" for index in range(len(policy.laws))}
    if task:
        return dict(enumerate(task.actions))
    if policy.controls:
        return dict(enumerate(map(control_name, policy.controls)))
    if policy.action_names:
        return dict(enumerate(policy.action_names))
    return {action: str(action) for action in sorted(set(policy.action))}
