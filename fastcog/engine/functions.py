"""Calling a user's function as a policy is called, and checking what it gives."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastcog_kernels.core.records import Action, State

from ..base.inputs import LARGEST, InputError, quoted
from ..tasks.own.guards import shown
from ..tasks.own.places import explained
from ..tasks.own.probing import agree
from ..tasks.spaces import flat
from ..tasks.task import Task

ASKED_AGAIN = 1000  # observations of a trial, at most


class Function:
    """A user's function, called as a policy is."""

    def __init__(self, name: str, function: Callable, task: Task) -> None:
        self.name, self.function, self.task = name, function, task
        seen, taken = task.spaces
        self.form: Callable = seen.value if seen else np.array
        self.flatten = taken.flattener() if taken and taken.parts else flat
        self.width = len(task.controls[0] if task.controls else task.inputs)
        self.first = (taken.start or 0) if taken else 0
        # A method's memory is in its object.
        reset = getattr(getattr(function, "__self__", function), "reset", None)
        self.resets = reset if callable(reset) else None

    def reset(self) -> None:
        try:
            if self.resets:
                self.resets()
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

    def traceable(self, seen: State) -> Action:
        """As `answer`, for a compiled task. Where it fails, `answer` finds the words."""
        numbers = np.asarray(self.function(np.array(seen)), float).ravel()
        if self.width:
            if len(numbers) != self.width or not np.abs(numbers).sum() < LARGEST:
                raise ValueError("an answer that the task cannot take")
            return tuple(numbers)
        action = int(numbers[0])
        if len(numbers) != 1 or action != numbers[0] or not 0 <= action < len(self.task.actions):
            raise ValueError("an answer that the task cannot take")
        return action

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


class NoMemory:
    """Refuses a function whose memory would pass from trial to trial, since it has no `reset`.

    After trials 1, 2, 4 and so on, it is asked that trial's observations again, backwards.
    """

    def __init__(self, name: str, ask: Callable[[State], Action]) -> None:
        self.name, self.ask, self.trials = name, ask, 0
        self.answered: list[tuple[State, Action]] = []

    def answer(self, seen: State) -> Action:
        answer = self.ask(seen)
        if len(self.answered) < ASKED_AGAIN:
            self.answered.append((seen, answer))
        return answer

    def ended(self) -> None:
        answered, self.answered, self.trials = self.answered, [], self.trials + 1
        for seen, answer in reversed(answered if self.trials.bit_count() == 1 else []):
            if not agree(self.ask(seen), answer):
                raise InputError(
                    f"the controller {self.name} gave two answers at {shown(seen)}, so it has a "
                    "memory or draws random numbers. Make it an object with a reset() "
                    "method, which is called before each trial"
                )
