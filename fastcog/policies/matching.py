"""Matching a policy to a task by name, so that a change of order cannot change what it does.

Where either side has no names, they are matched by position.
"""

from collections.abc import Sequence
from typing import Any

from ..base.inputs import InputError, quoted
from ..tasks.spaces import Space
from ..tasks.task import Task
from . import names
from .model import Policy
from .partitions import Prototypes
from .partitions.base import Order, reordered

LISTED = 8  # names in a message


def match_observations(policy: Policy, task: Task) -> Policy:
    """The policy with its coordinates, and its prototypes' states, in the task's order."""
    if policy.partition.dimensions != len(task.extents):
        raise InputError(
            f"the policy has {policy.partition.dimensions} coordinates, "
            f"but {task.name} has {len(task.extents)}"
        )
    policy, stored, space = _match_states(policy, task), policy.observation_space, task.spaces[0]
    if stored and stored.parts and space and space.parts:
        order = _order_of_space("observation_space", stored, space, task)
        changes: dict[str, Any] = {"observation_space": space}
        if order and isinstance(policy.partition, Prototypes):
            # An environment's state holds its observation, in the old order.
            policy = _with_states(policy, None, None)
    else:
        wanted = names.observation_names(task)
        order, changes = _order("observation_names", policy.observation_names, wanted, task), {}
    return policy._changed(**_with_coordinates_in(policy, order), **changes) if order else policy


def _with_coordinates_in(policy: Policy, order: Order) -> dict[str, Any]:
    """The fields that have an entry for each observed variable."""
    changes: dict[str, Any] = {"partition": policy.partition._reordered(order)}
    if policy.observation_names:
        changes["observation_names"] = reordered(policy.observation_names, order)
    if policy.laws:
        changes["laws"] = [law._for_observations_in(order) for law in policy.laws]
    conditions = dict(policy.conditions or {})
    if len(noise := conditions.get("sensor_noise") or ()) == len(order):
        changes["conditions"] = conditions | {"sensor_noise": reordered(noise, order)}
    scale = policy.settings.get("scale")
    if isinstance(scale, list | tuple) and len(scale) == len(order):
        changes["settings"] = policy.settings | {"scale": list(reordered(scale, order))}
    return changes


def _match_states(policy: Policy, task: Task) -> Policy:
    """States play no part in acting, so those that do not suit the task are only dropped."""
    stored, states = policy.state_names, getattr(policy.partition, "states", None)
    if stored is None or states is None or stored == task.variables:
        return policy
    if set(stored) != set(task.variables):
        return _with_states(policy, None, None)
    order = [stored.index(name) for name in task.variables]
    return _with_states(policy, [reordered(state, order) for state in states], task.variables)


def _with_states(policy: Policy, states: Any, state_names: Sequence[str] | None) -> Policy:
    partition = dict(policy.partition) | {"states": states}
    return policy._changed(partition=partition, state_names=state_names)


def match_actions(policy: Policy, task: Task) -> Policy:
    """The policy with its actions, inputs or columns of controls in the task's order."""
    if policy.laws:
        return _match_inputs(policy, task)
    if policy.controls:
        return _match_controls(policy, task)
    stored, wanted = policy.action_names, names.action_names(task)
    order = _order("action_names", stored, wanted, task)
    if not (order and stored and wanted):
        return policy
    return policy._changed(
        action=[wanted.index(stored[action]) for action in policy.action],
        values=policy.values and [reordered(row, order) for row in policy.values],
        action_names=wanted,
    )


def _match_inputs(policy: Policy, task: Task) -> Policy:
    if not task.inputs:
        raise InputError(f"the policy has laws, but {task.name} has no continuous inputs")
    inputs, stored, space = policy.inputs or {}, policy.action_space, task.spaces[1]
    if stored and stored.parts and space and space.parts:
        order = _order_of_space("action_space", stored, space, task)
    else:
        order, space = _order("inputs", tuple(inputs), tuple(task.inputs), task), stored
    if not order and tuple(inputs) == tuple(task.inputs):
        return policy
    order = order or range(len(inputs))
    return policy._changed(
        inputs=dict(zip(task.inputs, reordered(list(inputs.values()), order), strict=True)),
        laws=[law._for_inputs_in(order) for law in policy.laws or ()],
        action_space=space,
    )


def _match_controls(policy: Policy, task: Task) -> Policy:
    stored, space = policy.action_space, task.spaces[1]
    if not (stored and stored.parts and space and space.parts):
        return policy
    order = _order_of_space("action_space", stored, space, task)
    if not order:
        return policy
    controls, settings = [reordered(row, order) for row in policy.controls or ()], policy.settings
    if settings.get("controls"):
        settings = settings | {"controls": controls}
    return policy._changed(controls=controls, action_space=space, settings=settings)


def _order_of_space(field: str, stored: Space, wanted: Space, task: Task) -> Order | None:
    return _order(field, tuple(names.paths(stored)), tuple(names.paths(wanted)), task)


def _order(field: str, stored: tuple | None, wanted: tuple | None, task: Task) -> Order | None:
    """Where the policy has each of the task's names. None if nothing needs to move."""
    if stored is None or wanted is None or stored == wanted:
        return None
    if set(stored) != set(wanted):
        differences = []
        if extra := [name for name in stored if name not in wanted]:
            differences.append(f"{task.name} has no {_listed(extra)}")
        if missing := [name for name in wanted if name not in stored]:
            differences.append(f"the policy has no {_listed(missing)}")
        raise InputError(
            f"the policy does not fit its task: {', and '.join(differences)}. "
            f"If only a name has changed, change it in the policy's {field} too"
        )
    return [stored.index(name) for name in wanted]


def _listed(given: list[str | names.Keys]) -> str:
    texts = [name if isinstance(name, str) else names.path_name(name) for name in given[:LISTED]]
    return ", ".join(map(quoted, texts)) + ", ..." * (len(given) > LISTED)
