"""Rollouts of a controller: plain Python round another back end's step, one trial at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from fastcog_kernels.core.records import CAPPED, RUNNING, TERMINAL, State, Trial
from fastcog_kernels.cpu.link import Kernel
from fastcog_kernels.frozen import extremes, trials

from ..tasks.constraints import watching
from .backends import simulator_for
from .controllers import Controller
from .simulator import Prepared, Simulator


class ControlledSimulator(Simulator):
    """A task with inputs takes the controller's answers unrounded, even if it has a table."""

    def __init__(self, inner: Simulator, controller: Controller) -> None:
        params = dict(zip(inner.task.params, inner.params, strict=True))
        table = inner.task.inputs and inner.task.controls
        if table and all(controller.clipped(row) == row for row in table):  # or inputs reach less
            free = watching(inner.task.without_controls(), inner.task.watched)
            inner = simulator_for(free, params, inner.on_slice, True)
        super().__init__(inner.task, params, inner.on_slice)
        self.inner, self.controller = inner, controller

    def kernel(self, function: Callable, /, **bindings: Any) -> Kernel:
        return self.inner.kernel(function, **bindings)

    def prepare(self, policies: Any, rows: Sequence[State] | None) -> Prepared:
        conditions, no_lanes = np.array(rows or [self.params], float), np.zeros(0)
        return Prepared(policies, trials.Field(None, None, conditions, None, no_lanes), {})

    def rollouts(self, prepared: Prepared, batch: np.ndarray, cap: int) -> Iterator[int]:
        waiting = list(batch[::-1])
        return self.drive(self._in_turn, prepared.field, waiting, cap, None)

    def trace(self, prepared: Prepared, one: Trial, *rows: np.ndarray) -> Iterator[int]:
        return self.drive(self._in_turn, prepared.field, [one], len(rows[0]), rows)

    def _in_turn(self, field: trials.Field, waiting: list, cap: int, rows: Any, budget: int) -> int:
        taken = 0
        while waiting and taken < budget:
            if waiting[-1].status < TERMINAL:
                taken += self._advance(field, waiting[-1], cap, rows, budget - taken)
            else:
                waiting.pop()
        return taken

    def _advance(self, field: trials.Field, trial: Trial, cap: int, rows: Any, budget: int) -> int:
        """As the kernels' `advance`. With `rows`, it notes each step as their `trace` does."""
        controller, continuous = self.controller, self.task.continuous
        self.kernel(trials.begin)(field, trial)
        if not trial.steps:
            controller.reset()
        look, take = self.kernel(trials.look), self.kernel(trials.take)
        note = self.kernel(extremes.note) if self.task.watched else None
        p, rng = tuple(field.conditions[trial.condition].tolist()), trial.rng
        state, earned, first = tuple(trial.state.tolist()), float(trial.earned), int(trial.steps)
        steps, terminal, cut = first, False, False
        past, size = self.inner.bindings["PAST"], len(self.task.extents)
        present, late = len(state) - past * size, int(p[-2]) * size if past else 0
        while steps < min(cap, first + budget) and not (terminal or cut):
            readings = look(p, state[:present]) + state[present:]
            seen = readings[late : late + size]
            answer = controller.answer(seen)
            action = controller.clipped(answer) if continuous else controller.rounded(answer)
            after, reward, terminal, cut = take(p, state[:present], action, rng)
            if note:
                note(trial, after)
            if rows:
                index = 0 if controller.task.continuous else controller.rounded(answer)
                noted = state, seen, index, action if continuous else (), reward
                for column, value in zip(rows, noted, strict=True):
                    column[steps] = value
            state, earned, steps = after + readings[:-size], earned + reward, steps + 1
        trial.state, trial.earned, trial.steps = state, earned, steps
        trial.status = TERMINAL if terminal else CAPPED if cut or steps >= cap else RUNNING
        return steps - first
