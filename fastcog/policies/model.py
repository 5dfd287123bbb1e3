"""A frozen partition with an action for each region, and its file."""

import json
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BeforeValidator, Field, field_serializer, model_validator

from ..base.arguments import typed
from ..base.files import PathLike, is_hdf5, read_fields, record_of, write_atomically
from ..base.inputs import Count, InputError, Model, normalise
from ..tasks.builtin import BUILT_IN
from ..tasks.conditions import Conditions
from ..tasks.controls import Controls
from ..tasks.registry import GYM, label
from ..tasks.spaces import Space, flat
from ..tasks.task import Task
from .laws import MAX_NUMBERS, Inputs, Law
from .names import Names, leaves
from .partitions import Partition

SINCE_2 = "controls", "observation_space", "action_space", "confirmed", "conditions"
SINCE_3 = "observation_names", "action_names", "state_names", "laws"
LISTED = "inputs", "laws"
Rows = list | tuple | np.ndarray


class Policy(Model):
    """A partition with an action for each region. It needs `task`, `partition` and `action`.

    Example:
        >>> halves = fastcog.Prototypes(scale=[2.4, 5.5], prototypes=[[0.3, 0.6], [-0.3, -0.6]])
        >>> fastcog.Policy(task="puck", partition=halves, action=[0, 1]).save("puck.json")
        >>> fastcog.Policy.load("puck.json").act([-0.2, 0.1])
        1
    """

    # The task that it was made with. A slot is not saved, compared or pickled.
    __slots__ = ("_task",)

    format: Annotated[Literal["fastcog-policy"], BeforeValidator(normalise)] = "fastcog-policy"
    """What marks a policy file."""
    version: Literal[1, 2, 3] = 1
    """The lowest version of the file that holds this policy, whatever is given."""
    task: str
    """A built-in task's name, `gym:ENV_ID` or `own:NAME`. Given a `Task`, the policy keeps its name
    here, and runs on it without `task=` for as long as this object lasts."""
    observation_names: Names | None = None
    """The observed variables, in the partition's order. A task's are matched with them."""
    action_names: Names | None = None
    """The actions, by index. A task's are matched with them, unless there are `controls`."""
    state_names: Names | None = None
    """The variables in the partition's `states`."""
    partition: Partition
    """A `Prototypes`, `Boxes`, `Hyperplane` or `Tree`."""
    action: tuple[Annotated[Count, Field(ge=0, lt=2**31)], ...]
    """Each region's action, or the index of its law."""
    inputs: Inputs | None = None
    """Each continuous input's `(low, high)`, by name. With `laws`, a `Task` supplies them."""
    laws: tuple[Law, ...] | None = Field(None, min_length=1)
    """The `Law` of each action, in place of `controls`."""
    controls: Controls = None
    """Each action's vector."""
    observation_space: Space | None = None
    """How to flatten an observation that is a tuple or a dict."""
    action_space: Space | None = None
    """The form in which a step takes an action, unless that is its index."""
    confirmed: bool | None = None
    """False for the best policy so far of a run that was stopped."""
    values: tuple[tuple[float, ...], ...] | None = None
    """Each region's action values."""
    params: dict[str, float] = {}
    """The task's parameters. Those left out keep their defaults."""
    conditions: Conditions | None = None
    """The delay, sensor noise and ranges that it was learned under."""
    preset: str | None = None
    """The preset of the run that made it."""
    settings: dict[str, Any] = {}
    """That run's settings."""
    seed: Count | None = None
    """That run's seed."""
    versions: dict[str, str] = {}
    """The versions of the software that made it."""

    def __init__(self, /, **fields: Any) -> None:
        task = fields.get("task")
        if isinstance(task, Task):
            has_laws = fields.get("laws") is not None
            defaults = {"inputs": task.inputs} if has_laws else {"controls": task.controls}
            super().__init__(**defaults | fields | {"task": label(task)})
            self._remember(task)
        else:
            super().__init__(**fields)

    def _remember(self, task: Task | None) -> Self:
        object.__setattr__(self, "_task", task)
        return self

    def _remembered(self) -> Task | None:
        """The task that this object was made with, unless a copy has been given another name."""
        task = getattr(self, "_task", None)
        return task if task is not None and label(task) == self.task else None

    def __copy__(self) -> Self:
        return super().__copy__()._remember(self._remembered())

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        return super().__deepcopy__(memo)._remember(self._remembered())

    def _changed(self, **changes: Any) -> Self:
        """A checked copy, whose version suits the changes."""
        return type(self)(**dict(self) | changes)._remember(self._remembered())

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        regions = self.partition.regions
        for name, rows in (("action", self.action), ("values", self.values)):
            if rows is not None and len(rows) != regions:
                raise InputError(f"{name} has {len(rows)} entries for {regions} regions")
        if self.values is not None and len(set(map(len, self.values))) != 1:
            raise InputError("values needs the same number of actions in every region")
        self._check_laws()
        self._check_names()
        self._check_spaces()
        vars(self)["version"] = self._version(self.version)
        return self

    def _check_laws(self) -> None:
        if self.laws is None or self.inputs is None:
            if self.laws or self.inputs:
                raise InputError("laws and inputs go together: give both or neither")
            return
        for field in ("controls", "action_names", "values"):
            if getattr(self, field) is not None:
                raise InputError(f"a policy with laws has no {field}")
        inputs, dimensions = len(self.inputs), self.partition.dimensions
        if len(self.laws) * inputs * (1 + dimensions) > MAX_NUMBERS:
            raise InputError(f"laws may hold {MAX_NUMBERS:,} numbers in all")
        for index, law in enumerate(self.laws):
            if (len(law.gains), len(law.gains[0])) != (inputs, dimensions):
                raise InputError(
                    f"law {index} needs {inputs} by {dimensions} gains, a row for each input, "
                    f"not {len(law.gains)} by {len(law.gains[0])}"
                )
        if max(self.action) >= len(self.laws):
            raise InputError(f"laws has no entry for the action {max(self.action)}")

    def _check_names(self) -> None:
        states = getattr(self.partition, "states", None)
        sizes = {
            "observation_names": self.partition.dimensions,
            "action_names": self.values and not self.controls and len(self.values[0]),
            "state_names": states and len(states[0]),
        }
        for field, size in sizes.items():
            names = getattr(self, field)
            if names and size and len(names) != size:
                raise InputError(f"{field} needs {size} names, not {len(names)}")
        if self.action_names and not self.controls and max(self.action) >= len(self.action_names):
            raise InputError(f"action_names has no name for the action {max(self.action)}")

    def _check_spaces(self) -> None:
        shown, taken = self.observation_space, self.action_space
        dimensions = self.partition.dimensions
        if shown and shown.size != dimensions:
            raise InputError(f"observation_space needs {dimensions} numbers, not {shown.size}")
        if self.inputs:
            if taken and (taken.size != len(self.inputs) or not _holds_floats(taken)):
                raise InputError(f"laws need an action_space of {len(self.inputs)} floats")
        elif self.controls is None:
            if taken and taken.kind != "discrete":
                raise InputError("this action_space needs controls or laws")
        elif max(self.action) >= len(self.controls):
            raise InputError(f"controls has no row for the action {max(self.action)}")
        elif taken and (taken.kind == "discrete" or taken.size != len(self.controls[0])):
            raise InputError("the controls do not fit the action_space")

    @field_serializer("version")
    def _version(self, _: int) -> int:
        for version, fields in ((3, SINCE_3), (2, SINCE_2)):
            if any(getattr(self, name) is not None for name in fields):
                return version
        return 1

    @classmethod
    @typed
    def load(cls, path: PathLike) -> Self:
        """The policy in the file at `path`."""
        if is_hdf5(path):
            raise InputError(
                f"{path} is an HDF5 file, not a policy: "
                "take one from results with export and `run=`"
            )
        fields = read_fields(path, cls)
        if isinstance(fields.get("inputs"), dict):  # whose order a tool may have changed
            raise InputError(f'{path}: inputs should be a list of {{"name", "low", "high"}}')
        return record_of(path, cls, fields)

    @typed
    def save(self, path: PathLike) -> None:
        """Write the policy file at `path`, whole or not at all."""
        fields = self.model_dump(mode="json", exclude_none=True)
        write_atomically(path, (_layout(fields) + "\n").encode())

    def law_table(self) -> np.ndarray | None:
        """An array [law, input, 1 + observed variable] of each offset and then its gains, or None
        for a policy without laws."""
        return None if self.laws is None else np.array([law._rows for law in self.laws])

    def act(self, observation: ArrayLike) -> Any:
        """The index of the action or law for an `observation`, or an array of them for its rows."""
        first = observation[:1] if isinstance(observation, list | tuple) else ()
        if getattr(observation, "ndim", 1) > 1 or any(isinstance(x, Rows) for x in first):
            return np.take(self.action, self.partition.region)[
                self.partition._cells_of(observation)
            ]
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
        action = self.action[self.partition.locate(numbers)]
        if self.laws and self.inputs:
            return self._shaped(self.laws[action]._inputs(numbers, self.inputs.values()))
        return self._for_step(action)

    def _inputs_of(self, rows: np.ndarray) -> np.ndarray:
        """What the laws give, for each row of an array of observations."""
        laws, chosen = np.asarray(self.law_table()), self.act(rows)
        totals = laws[chosen, :, 0]
        for d in range(rows.shape[1]):
            totals = totals + laws[chosen, :, 1 + d] * rows[:, d, None]
        return np.clip(totals, *np.transpose([*(self.inputs or {}).values()]))

    def _for_step(self, action: int) -> Any:
        taken = self.action_space
        built_in = BUILT_IN.get(normalise(self.task))
        controls = self.controls or (built_in.default_controls if built_in else None)
        if controls is None:
            return action + (taken.start or 0 if taken else 0)
        return self._shaped(controls[action])

    def _shaped(self, inputs: tuple[float, ...]) -> Any:
        """Rounding keeps order, so it cannot pass a bound that the space itself can hold."""
        if self.action_space:
            return self.action_space.value(inputs)
        return np.array(inputs, np.float32) if normalise(self.task).startswith(GYM) else inputs


def _holds_floats(space: Space) -> bool:
    return all((leaf.dtype or "").startswith("float") for _, leaf in leaves(space))


def _layout(value: Any, indent: str = "", key: str = "") -> str:
    """JSON with one prototype, region or row of gains to a line."""
    inner = indent + "  "
    if isinstance(value, dict) and value:
        lines = [f"{inner}{json.dumps(k)}: {_layout(item, inner, k)}" for k, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and (isinstance(value[0], list) or key in LISTED):
        lines = [inner + (json.dumps(x) if key == "inputs" else _layout(x, inner)) for x in value]
        return "[\n" + ",\n".join(lines) + f"\n{indent}]"
    return json.dumps(value)
