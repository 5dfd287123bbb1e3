"""A frozen partition with an action for each region, and its file."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BeforeValidator, Field, field_serializer, model_validator

from ..base.arguments import typed
from ..base.files import PathLike, is_hdf5, read_json, write_atomically
from ..base.inputs import Count, InputError, Model, fold
from ..tasks.builtin import BUILT_IN
from ..tasks.conditions import NONE, Conditions, World, canonical_names, checked
from ..tasks.controls import Controls
from ..tasks.registry import GYM, label, task_of_file
from ..tasks.spaces import Space, flat
from ..tasks.task import Task
from .partitions import Partition

SINCE_2 = "controls", "observation_space", "action_space", "confirmed", "conditions"
Rows = list | tuple | np.ndarray


class Policy(Model):
    """A partition with an action for each region. It needs `task`, `partition` and `action`.

    Example:
        >>> halves = fastcog.Prototypes(scale=[2.4, 5.5], prototypes=[[0.3, 0.6], [-0.3, -0.6]])
        >>> fastcog.Policy(task="puck", partition=halves, action=[0, 1]).save("puck.json")
        >>> fastcog.Policy.load("puck.json").act([-0.2, 0.1])
        1
    """

    format: Annotated[Literal["fastcog-policy"], BeforeValidator(fold)] = "fastcog-policy"
    """What marks a policy file."""
    version: Literal[1, 2] = 1
    """The lowest version of the file that holds this policy, whatever is given."""
    task: str
    """A built-in task's name, `gym:ENV_ID` or `own:NAME`."""
    partition: Partition
    """A `Prototypes`, `Boxes`, `Hyperplane` or `Tree`."""
    action: tuple[Annotated[Count, Field(ge=0, lt=2**31)], ...]
    """Each region's action."""
    controls: Controls = None
    """Each action's vector."""
    observation_space: Space | None = None
    """Needed for a tuple or a dict."""
    action_space: Space | None = None
    """Needed unless a step takes the action's index."""
    confirmed: bool | None = None
    """False for the best policy so far of a run that was stopped."""
    values: tuple[tuple[float, ...], ...] | None = None
    """Each region's action values."""
    params: dict[str, float] = {}
    """The task's parameters. Those left out keep their defaults."""
    conditions: Conditions | None = None
    """The delay, sensor noise and ranges that it was learned under."""
    preset: str | None = None
    """Of the run that made it."""
    settings: dict[str, Any] = {}
    """Of the run that made it."""
    seed: Count | None = None
    """Of the run that made it."""
    versions: dict[str, str] = {}
    """Of the software that made it."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        regions = self.partition.regions
        for name, rows in (("action", self.action), ("values", self.values)):
            if rows is not None and len(rows) != regions:
                raise InputError(f"{name} has {len(rows)} entries for {regions} regions")
        if self.values is not None and len(set(map(len, self.values))) != 1:
            raise InputError("values needs the same number of actions in every region")
        self._check_spaces()
        vars(self)["version"] = self._version(self.version)
        return self

    def _check_spaces(self) -> None:
        shown, taken, dimensions = (
            self.observation_space,
            self.action_space,
            self.partition.dimensions,
        )
        if shown and shown.size != dimensions:
            raise InputError(f"observation_space needs {dimensions} numbers, not {shown.size}")
        if self.controls is None:
            if taken and taken.kind != "discrete":
                raise InputError("this action_space needs controls")
        elif max(self.action) >= len(self.controls):
            raise InputError(f"controls has no row for the action {max(self.action)}")
        elif taken and (taken.kind == "discrete" or taken.size != len(self.controls[0])):
            raise InputError("the controls do not fit the action_space")

    @field_serializer("version")
    def _version(self, _: int) -> int:
        return 1 if all(getattr(self, name) is None for name in SINCE_2) else 2

    @classmethod
    @typed
    def load(cls, path: PathLike) -> Self:
        """The policy in the file at `path`."""
        if is_hdf5(path):
            raise InputError(
                f"{path} is an HDF5 file, not a policy: "
                "take one from results with fastcog export --run K"
            )
        return read_json(path, cls)

    @typed
    def save(self, path: PathLike) -> None:
        """Write the policy file at `path`, whole or not at all."""
        fields = self.model_dump(mode="json", exclude_none=True)
        write_atomically(path, (_layout(fields) + "\n").encode())

    def act(self, observation: ArrayLike) -> Any:
        """The index of the action for an `observation`, or an array of them for an array's rows."""
        first = observation[:1] if isinstance(observation, list | tuple) else ()
        if getattr(observation, "ndim", 1) > 1 or any(isinstance(x, Rows) for x in first):
            return np.array(self.action)[self.partition._locate_rows(observation)]
        return self.action[self.partition.locate(observation)]  # type: ignore[arg-type]

    def __call__(self, observation: Any) -> Any:
        """What the environment's `step` takes, for an `observation` as it shows it."""
        shown = self.observation_space
        try:
            numbers = (shown.flattener() if shown else flat)(observation)
        except (TypeError, ValueError, LookupError):
            raise InputError(
                f"the policy cannot read the observation {observation!r:.80}"
            ) from None
        return self._for_step(self.action[self.partition.locate(numbers)])

    def _for_step(self, action: int) -> Any:
        taken = self.action_space
        controls = self.controls or getattr(BUILT_IN.get(fold(self.task)), "controls", None)
        if controls is None:
            return action + (taken.start or 0 if taken else 0)
        if taken:
            return taken.value(controls[action])
        twin = fold(self.task).startswith(GYM)
        return np.array(controls[action], np.float32) if twin else controls[action]


def task_fields(task: Task) -> dict[str, Any]:
    """The fields that a policy takes from its task. A space is left out where none is needed."""
    shown, taken = task.spaces
    return {
        "task": label(task),
        "controls": task.controls,
        "observation_space": shown if shown and shown.parts else None,
        "action_space": None if taken and taken.start == 0 else taken,
    }


def open_policy(policy: Policy | PathLike, task: str | Task | None = None) -> tuple[Policy, Task]:
    """A policy and its task, checked against each other so that no index is out of range."""
    policy = policy if isinstance(policy, Policy) else Policy.load(policy)
    task = task_of_file(policy.task, task).with_controls(policy.controls)
    if policy.partition.dimensions != len(task.extents):
        raise InputError(
            f"the policy has {policy.partition.dimensions} coordinates, "
            f"but {task.name} has {len(task.extents)}"
        )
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


def _layout(value: Any, indent: str = "") -> str:
    """JSON with one prototype or region to a line."""
    inner = indent + "  "
    if isinstance(value, dict) and value:
        lines = [f"{inner}{json.dumps(key)}: {_layout(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], list):
        return "[\n" + ",\n".join(inner + json.dumps(row) for row in value) + f"\n{indent}]"
    return json.dumps(value)
