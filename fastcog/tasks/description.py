"""A task as plain data: a pure step function, and what the learner must know about it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from math import inf
from typing import Any, Self, cast

from fastcog_kernels.core.records import State
from fastcog_kernels.tasks import enter_freely, never_truncated

from ..base.arguments import typed
from ..base.inputs import InputError, normalise, number, unknown
from .controls import Bound, ControlNames, Table, control_name, default_controls
from .declarations import Declared
from .params import OfDataclass, flattened
from .spaces import Spaces
from .success import Return, Success


class Unsound(InputError):
    """Restoring an environment's state has proved wrong. Its one argument is the task's name."""

    def __str__(self) -> str:
        return (
            f"restoring the state of {self.args[0]} proved unsound: use investigation=remembered, "
            "which needs only reset and step"
        )


def itself(state: State) -> State:
    return state


@dataclass(frozen=True, eq=False, kw_only=True)
class Description:
    name: str = "task"
    """What summaries and files call it."""
    step: Callable[[Any, State, Any, Any], tuple[Any, Any, Any]]
    """From `(params, state, action, rng)` to `(next state, reward, terminal)`."""
    extents: Mapping[str, Any]
    """The usual range of each observed variable, by name: `(low, high)`, or a number for ±it."""
    actions: Any = None
    """The actions' names, or their number. Kept as a tuple of names, which is empty for a
    `continuous` task."""
    controls: Any = None
    """A row of numbers for each action. `step` then gets that row in place of the index."""
    inputs: Mapping[str, Any] = field(default_factory=dict)
    """The bounds of each continuous input, by name: `(low, high)`, or a number for ±it. `step`
    gets a tuple of the inputs. If there are also `controls`, it gets only their rows."""
    success: Success = Return()
    """When it counts as solved: a `Survive` or a `Return`."""
    constraints: Mapping[str, Any] = field(default_factory=dict)
    """The bounds that a state variable must be within after every step, by name: `(low, high)`,
    or a number for ±it. One end may be infinite."""
    train_start: Any = None
    """A number or a `(low, high)` for each state variable, or a function of `(params, rng)`."""
    test_start: Any = None
    """The same, for the trials that score a policy."""
    params: Mapping[str, float] = field(default_factory=dict)
    """Numbers and arrays, in a dict or a dataclass, that `step` reads as `params.NAME` and that a
    run may change. Kept as numbers by name, such as `A[0][1]` for an element."""
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """The range that a parameter may be set in."""
    periods: Mapping[str, float] = field(default_factory=dict)
    """The length of the circle, for each observed variable that wraps round."""
    units: Mapping[str, str] = field(default_factory=dict)
    """Of any variable or input, for rules and pictures to show. That of `dt` is for time."""
    observe: Callable[..., Any] = itself
    """From `(state)` or `(params, state)` to what the policy sees, which `extents` describes."""
    state_names: Any = None
    """The restorable state's variables, where `observe` hides or changes them."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Settings that suit this task, under either preset."""
    compiled: bool = True
    """False runs it as plain Python, at thousands of steps a second. `check` makes it false for a
    task that cannot be compiled."""

    restorable = True  # whether a step may begin from any state
    costly = False  # whether steps are too slow to check the policy more often than is asked
    clips = False  # whether the step makes its own sense of a control beyond the inputs' bounds
    thesis_settings = cast(Mapping[str, Any], {})  # tuned for that learner alone
    note = ""  # what a result on this task should say about it
    also_watched = cast(tuple[str, ...], ())  # see `constraints.watching`

    truncated = staticmethod(never_truncated)  # only an environment cuts its own trials short
    enter = staticmethod(enter_freely)  # or must be reset before a trial from a given state
    survey_steps = 0  # taken to find out about an environment
    survey_worst = inf  # the least return that those steps met
    spaces = cast(Spaces, (None, None))  # of an environment's observations and actions

    def __post_init__(self) -> None:
        vars(self)["success"] = Return() if self.success is None else self.success
        vars(self)["params"] = given = flattened(self.params)
        vars(self)["inputs"] = {} if self.inputs is None else self.inputs
        vars(self)["constraints"] = {} if self.constraints is None else self.constraints
        vars(self)["actions"] = None if isinstance(self.actions, ControlNames) else self.actions
        vars(self).update(Declared(**{name: vars(self)[name] for name in Declared.model_fields}))
        if isinstance(given, OfDataclass):
            given.update(self.params)
            vars(self)["params"] = given
        self._settle_actions()
        if self.observes_state and self.state_size != len(self.extents):
            raise InputError("state_names and extents differ in length, so the task needs observe")
        if not self.observes_state and self.train_start is None:
            raise InputError("with observe, a task needs train_start: extents are not the state's")
        self.parameters(self.params)

    def _settle_actions(self) -> None:
        if self.actions is None:
            if not (self.controls or self.inputs):
                raise InputError("a task needs actions, controls or inputs")
            vars(self)["actions"] = ControlNames(map(control_name, self.controls or ()))
        elif self.continuous:
            raise InputError("a task with inputs has no actions, unless they name its controls")
        if self.controls and len(self.controls) != len(self.actions):
            raise InputError(f"controls needs a row for each of {len(self.actions)} actions")
        if self.controls and self.inputs:
            self._check_width(self.controls)
            if not (self.clips or self.spaces[1]):  # an environment's space has its own check
                self._check_bounds(self.controls)

    def _check_width(self, controls: Table) -> None:
        width = len(self.inputs or self.controls[0])
        if len(controls[0]) != width:
            raise InputError(
                f"each control of {self.name} has {width} number{'s' * (width > 1)}, not "
                f"{len(controls[0])}: put ; between controls and , within one"
            )

    def _check_bounds(self, controls: Table) -> None:
        for control in controls:
            for x, (name, (low, high)) in zip(control, self.inputs.items(), strict=True):
                if not low <= x <= high:
                    raise InputError(
                        f"the control {control_name(control)} is outside the bounds of the "
                        f"inputs: {name} must be from {low:g} to {high:g}"
                    )

    @property
    def continuous(self) -> bool:
        """Whether it has `inputs` and no `controls`, so that each region holds a law."""
        return bool(self.inputs) and self.controls is None

    @property
    def default_controls(self) -> Table | None:
        """The table for work that needs one: its own, or else the inputs' ends and middles."""
        if not self.continuous:
            return self.controls
        return default_controls([Bound(low, high, False) for low, high in self.inputs.values()])

    @property
    def plain(self) -> Self:
        """The task under no conditions."""
        return self

    @property
    def variables(self) -> tuple[str, ...]:
        """The names of the state's variables."""
        return tuple(self.state_names or self.extents)

    @property
    def state_size(self) -> int:
        """The number of variables in the state."""
        return len(self.variables)

    @property
    def watched(self) -> tuple[str, ...]:
        """The variables whose extremes each trial notes, in the state's order."""
        names = {*self.constraints, *self.also_watched}
        return tuple(name for name in self.variables if name in names) if names else ()

    @property
    def observes_state(self) -> bool:
        """Whether the policy sees the state itself."""
        return self.observe is itself

    @property
    def scale(self) -> State:
        """Half of each extent."""
        return tuple((high - low) / 2 for low, high in self.extents.values())

    @property
    def period(self) -> tuple[float | None, ...] | None:
        """For each observed variable, the length of its circle or None. None if none wraps."""
        return tuple(map(self.periods.get, self.extents)) if self.periods else None

    def extra_steps(self) -> int:
        """A running count of the steps that this thread has spent on checks of restoring."""
        return 0

    def without_restoring(self) -> Self:
        """An environment's task that only resets and steps it. Any other task is unchanged."""
        return self

    def with_controls(self, controls: Table | None) -> Self:
        """This task with another checked table. None keeps its own."""
        if controls is None or controls == self.controls:
            return self
        if not (self.controls or self.inputs):
            raise InputError(f"{self.name} has discrete actions, and takes no controls")
        self._check_width(controls)
        return self._with_controls(controls)

    def without_controls(self) -> Self:
        """This task with its inputs continuous. One that has no `inputs` is unchanged."""
        return self._with_controls(None) if self.inputs and self.controls else self

    def _with_controls(self, controls: Any) -> Self:
        return replace(self, controls=controls, actions=None)

    @typed
    def parameters(self, changes: Mapping[str, Any]) -> dict[str, float]:
        """All the parameters, with `changes` checked and applied."""
        params, given = dict(self.params), set()
        names = {normalise(name): name for name in params}
        for key, value in changes.items():
            name = key if key in params else names.get(normalise(key), key)
            if name not in params:
                raise unknown(f"{self.name} parameter", name, params)
            if name in given:
                raise InputError(f"the parameter {name} is given twice")
            given.add(name)
            params[name] = number(name, value)
            low, high = self.limits.get(name, (params[name], params[name]))
            if not low <= params[name] <= high:
                raise InputError(f"{name} must be from {low:g} to {high:g}, not {value}")
        return params
