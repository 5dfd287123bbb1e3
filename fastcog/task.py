"""A task: a pure step function and what the learner needs to know about it."""

from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fastcog_kernels.records import State

from .inputs import InputError, number, unknown
from .success import Success

Start = Callable[[Any, Any], State]


def itself(state: State) -> State:
    return state


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    name: str
    step: Callable[[Any, State, int, Any], tuple[State, float, bool]]
    extents: Mapping[str, tuple[float, float]]
    """The usual range of each observed variable, by name."""
    actions: Sequence[str]
    success: Success
    train_start: Start
    test_start: Start
    params: Mapping[str, float] = field(default_factory=dict)
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """The range that a parameter may be set in."""
    periods: Mapping[str, float] = field(default_factory=dict)
    observe: Callable[[State], State] = itself
    state_names: Sequence[str] | None = None
    """The restorable state's variables, where `observe` hides or changes them."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Settings that suit this task, under either preset."""
    compiled: bool = True

    @property
    def state_size(self) -> int:
        return len(self.state_names or self.extents)

    @property
    def observes_state(self) -> bool:
        return self.observe is itself

    @property
    def scale(self) -> State:
        return tuple((high - low) / 2 for low, high in self.extents.values())

    @property
    def period(self) -> tuple[float | None, ...] | None:
        return tuple(map(self.periods.get, self.extents)) if self.periods else None

    def parameters(self, changes: Mapping[str, Any]) -> dict[str, float]:
        """All the parameters, with checked changes."""
        params = {name: float(value) for name, value in self.params.items()}
        for name, value in changes.items():
            if name not in params:
                raise unknown(f"{self.name} parameter", name, params)
            params[name] = number(name, value)
            low, high = self.limits.get(name, (params[name], params[name]))
            if not low <= params[name] <= high:
                raise InputError(f"{name} must be from {low:g} to {high:g}, not {value}")
        return params

    def bindings(self) -> dict[str, Any]:
        """What fills the kernels' task slots."""
        return {
            "Params": namedtuple("Params", list(self.params)),
            "step": self.step,
            "observe": self.observe,
            "train_start": self.train_start,
            "test_start": self.test_start,
            "STATE_SIZE": self.state_size,
            "DIMENSIONS": len(self.extents),
            "ACTIONS": len(self.actions),
        }
