"""A controller: a user's policy or function, with its answers put in a task's terms."""

import os
from collections.abc import Callable
from operator import attrgetter
from typing import Any

import numpy as np

from fastcog_kernels.core.records import Action, State
from fastcog_kernels.core.rng import streams
from fastcog_kernels.frozen.trials import first_look

from ..base.files import PathLike
from ..base.inputs import LARGEST, InputError, quoted, unknown
from ..policies.policy import Policy, open_policy
from ..tasks.own import sources
from ..tasks.own.guards import shown
from ..tasks.own.places import explained
from ..tasks.spaces import flat
from ..tasks.task import Task
from .backends.python import PythonSimulator

Given = Policy | PathLike | Callable[[Any], Any]


class Controller:
    """`answer` goes from a flat observation to an action's index, or else to a row of numbers."""

    def __init__(
        self,
        name: str,
        task: Task,
        answer: Callable[[State], Action],
        reset: Callable[[], None] = lambda: None,
        policy: Policy | None = None,
    ) -> None:
        self.name, self.task, self.answer, self.reset = name, task, answer, reset
        self.policy = policy  # if kernels can run it on the task as it is
        self._table = np.array(task.controls or [[0.0]])
        self._spans = np.where((spans := np.ptp(self._table, axis=0)) > 0, spans, 1.0)

    def label(self, observations: Any) -> np.ndarray:
        """Its actions [N], or on a continuous task its inputs [N, M], along one path."""
        self.reset()
        answers = [self.answer(tuple(row)) for row in np.asarray(observations, float).tolist()]
        if self.task.continuous:
            return np.reshape([*map(self.clipped, answers)], (-1, len(self.task.inputs)))
        return np.array([*map(self.rounded, answers)], np.int64)

    def clipped(self, answer: Any) -> State:
        pairs = zip(answer, self.task.inputs.values(), strict=True)
        return tuple([min(high, max(low, x)) for x, (low, high) in pairs])

    def rounded(self, answer: Any) -> int:
        """The nearest control, with each number measured by its range in the table."""
        if not self.task.controls:
            return answer
        within = np.clip(answer, self._table.min(axis=0), self._table.max(axis=0))
        return int(np.square((self._table - within) / self._spans).sum(axis=1).argmin())


def open_controller(given: Given, task: Task) -> Controller:
    """Load a controller for a task, and try it at one test start. That takes no step."""
    task, name = task.plain, getattr(given, "__name__", type(given).__name__)
    found: Any = given
    if isinstance(given, str | os.PathLike):
        found = _load(name := os.fspath(given).strip())
    if isinstance(found, Policy):
        return _of_policy(name, found, task)
    if isinstance(found, type) or not callable(found):
        raise InputError(
            f"a controller is a policy, a function or an object that can be called, but {name} is "
            + ("a class: make an object of it" if isinstance(found, type) else quoted(found))
        )
    function = _Function(name, found, task)
    controller = Controller(name, task, function.answer, function.reset)
    simulator = PythonSimulator(task, {})
    controller.label(
        [simulator.call(simulator.kernel(first_look), simulator.params, streams(1, 0)[0])]
    )
    return controller


def _load(text: str) -> Any:
    where, _, name = text.rpartition(":")
    if text.lower().endswith(".py"):
        raise InputError(f"name the controller in {text}, as {text}:NAME")
    if text.lower().endswith(".json") or not where or os.path.isfile(text):
        return Policy.load(text)
    names, (first, _, rest) = sources.run(where), name.partition(".")
    if first not in names:
        public = (key for key, value in names.items() if callable(value) and key[0] != "_")
        raise unknown(f"controller in {where}", first, public)
    try:
        return attrgetter(rest)(names[first]) if rest else names[first]
    except AttributeError as error:
        raise InputError(f"cannot load {text}: {error}") from None


def _of_policy(name: str, policy: Policy, task: Task) -> Controller:
    """It may have laws where the task has a table, or a table of its own."""
    policy, own = open_policy(policy, task)

    def answer(seen: State) -> Action:
        action = policy.action[policy.partition.locate(seen)]
        if policy.laws:
            return policy.laws[action]._inputs(seen, own.inputs.values())
        return own.controls[action] if own.controls else action

    return Controller(name, task, answer, policy=policy if own.controls == task.controls else None)


class _Function:
    """A user's function, called as a policy is."""

    def __init__(self, name: str, function: Callable, task: Task) -> None:
        self.name, self.function, self.task = name, function, task
        seen, taken = task.spaces
        self.form: Callable = seen.value if seen else np.array
        self.flatten = taken.flattener() if taken and taken.parts else flat
        self.width = len(task.controls[0] if task.controls else task.inputs)
        self.first = (taken.start or 0) if taken else 0

    def reset(self) -> None:
        """A method's memory is in its object."""
        reset = getattr(getattr(self.function, "__self__", self.function), "reset", None)
        try:
            if callable(reset):
                reset()
        except (Exception, SystemExit) as error:
            raise InputError(f"resetting {self.name} raised {explained(error)}") from error

    def answer(self, seen: State) -> Action:
        try:
            given = self.function(self.form(seen))
        except (Exception, SystemExit) as error:
            raise InputError(
                f"the controller {self.name} raised {explained(error)}, at the observation "
                + shown(seen)
            ) from error
        numbers = self._numbers(given)
        if self.width:
            if len(numbers) == self.width and sum(map(abs, numbers)) < LARGEST:
                return numbers
        elif len(numbers) == 1 and numbers[0] - self.first in range(len(self.task.actions)):
            return int(numbers[0]) - self.first
        raise InputError(
            f"the controller {self.name} gave {quoted(given)} at the observation {shown(seen)}, "
            f"but {self.task.name} takes {self._wanted()}"
        )

    def _numbers(self, given: Any) -> State:
        """An action paired with None is Stable-Baselines' `(action, state)`."""
        paired = type(given) is tuple and len(given) == 2 and given[1] is None
        try:
            return self.flatten(given[0] if paired else given)
        except Exception:
            return ()

    def _wanted(self) -> str:
        if not self.width:
            return f"a whole number from {self.first} to {self.first + len(self.task.actions) - 1}"
        taken = self.task.spaces[1]
        form = f", as the {taken.kind} of its action space" if taken and taken.parts else ""
        return f"{self.width} finite number{'s' * (self.width > 1)}{form}"
