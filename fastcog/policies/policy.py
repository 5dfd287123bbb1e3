"""Where a policy meets a task: what it takes from one, and opening it to run on one."""

from collections.abc import Mapping
from typing import Any

from ..base.files import PathLike
from ..base.inputs import InputError, normalise, quoted
from ..tasks.conditions import NONE, World, canonical_names, checked
from ..tasks.registry import GYM, task_of_file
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
        "inputs": task.inputs if task.continuous else None,
        "observation_space": shown if shown and shown.parts else None,
        "action_space": None if taken and taken.start == 0 else taken,
    }


def open_policy(policy: Policy | PathLike, task: str | Task | None = None) -> tuple[Policy, Task]:
    """A policy and its task, matched by name and checked so that no index is out of range."""
    policy = policy if isinstance(policy, Policy) else Policy.load(policy)
    task = task_of_file(policy.task, policy._remembered() if task is None else task)
    policy = match_actions(match_observations(policy, task), task)
    task = _for_laws(policy, task) if policy.laws else _for_actions(policy, task)
    world_of(policy, task)
    return policy, task


def _for_laws(policy: Policy, task: Task) -> Task:
    """The task without any table. The policy's bounds may be narrower than the task's."""
    task = task.without_controls()
    for name, (low, high) in (policy.inputs or {}).items():
        least, most = task.inputs[name]
        if low < least or high > most:
            raise InputError(
                f"{task.name} takes {quoted(name)} from {least!r} to {most!r}, but the policy "
                f"gives it from {low!r} to {high!r}: narrow the policy's inputs"
            )
    return task


def _for_actions(policy: Policy, task: Task) -> Task:
    """The task with the policy's controls. Only an environment's default table goes unsaid."""
    is_environment = task.spaces[1] or normalise(task.name).startswith(GYM)
    task = task.with_controls(
        policy.controls or (task.default_controls if is_environment else None)
    )
    if task.continuous:
        raise InputError(f"{task.name} has continuous inputs, so the policy needs laws or controls")
    actions = len(task.actions)
    if max(policy.action) >= actions:
        raise InputError(f"{task.name} has actions 0 to {actions - 1}, not {max(policy.action)}")
    if policy.values is not None and len(policy.values[0]) != actions:
        raise InputError(f"values needs {actions} numbers a region, not {len(policy.values[0])}")
    return task


def world_of(policy: Policy | None, task: Task, changes: Mapping[str, Any] | None = None) -> World:
    """The parameters and conditions that a policy was learned under, with a user's changes."""
    params, conditions = (policy.params, policy.conditions) if policy else ({}, None)
    world = World(task.parameters(params), checked(task, conditions or NONE))
    return world.changed(task, canonical_names(task, changes)) if changes else world
