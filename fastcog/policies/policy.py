"""Where a policy meets a task: what it takes from one, and opening it to run on one."""

from collections.abc import Mapping
from typing import Any

from ..base.files import PathLike
from ..base.inputs import InputError
from ..tasks.conditions import NONE, World, canonical_names, checked
from ..tasks.registry import task_of_file
from ..tasks.task import Task
from .matching import match_actions, match_observations
from .model import Policy
from .names import action_names, observation_names

__all__ = ["Policy", "open_policy", "task_fields", "world_of"]


def task_fields(task: Task) -> dict[str, Any]:
    """The fields that a policy takes from its task. A space is left out where none is needed."""
    shown, taken = task.spaces
    return {
        "task": task,
        "observation_names": observation_names(task),
        "action_names": action_names(task),
        "state_names": None if task.observes_state else task.variables,
        "controls": task.controls,
        "observation_space": shown if shown and shown.parts else None,
        "action_space": None if taken and taken.start == 0 else taken,
    }


def open_policy(policy: Policy | PathLike, task: str | Task | None = None) -> tuple[Policy, Task]:
    """A policy and its task, matched by name and checked so that no index is out of range."""
    policy = policy if isinstance(policy, Policy) else Policy.load(policy)
    task = task_of_file(policy.task, policy._remembered() if task is None else task)
    policy = match_actions(match_observations(policy, task), task)
    task = task.with_controls(policy.controls)
    actions = len(task.actions)
    if max(policy.action) >= actions:
        raise InputError(f"{task.name} has actions 0 to {actions - 1}, not {max(policy.action)}")
    if policy.values is not None and len(policy.values[0]) != actions:
        raise InputError(f"values needs {actions} numbers a region, not {len(policy.values[0])}")
    world_of(policy, task)
    return policy, task


def world_of(policy: Policy, task: Task, changes: Mapping[str, Any] | None = None) -> World:
    """The parameters and conditions that a policy was learned under, with a user's changes."""
    world = World(task.parameters(policy.params), checked(task, policy.conditions or NONE))
    return world.changed(task, canonical_names(task, changes)) if changes else world
