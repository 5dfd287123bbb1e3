"""Rollouts of a controller: in another back end's kernels, or in plain Python round its step.

Plain Python finishes each trial before it begins the next, since the controller may have a memory.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from fastcog_kernels.core.records import CAPPED, RUNNING, TERMINAL, State, Trial
from fastcog_kernels.cpu.link import Kernel
from fastcog_kernels.frozen import extremes, trials

from ..tasks.constraints import watching
from .backends import simulator_for
from .compiled import ControlFault, LaneFault
from .controllers import Controller, takes_any_input
from .simulator import Prepared, Simulator


class ControlledSimulator(Simulator):
    def __init__(self, inner: Simulator, controller: Controller) -> None:
        params = dict(zip(inner.task.params, inner.params, strict=True))
        if takes_any_input(inner.task):
            free = watching(inner.task.without_controls(), inner.task.watched)
            inner = simulator_for(free, params, inner.on_slice, True)
        super().__init__(inner.task, params, inner.on_slice)
        self.inner, self.controller = inner, controller

    def kernel(self, function: Callable, /, **bindings: Any) -> Kernel:
        return self.inner.kernel(function, **bindings)

    def prepare(self, policies: Any, rows: Sequence[State] | None) -> Prepared:
        if self.controller.lookup:
            return self.inner.prepare(self.controller.lookup, rows)
        return Prepared(policies, _field(np.array(rows or [self.params], float)), {})

    def rollouts(self, prepared: Prepared, batch: np.ndarray, cap: int) -> Iterator[int]:
        if self.controller.lookup:
            return self._compiled(prepared, batch, cap)
        return self.drive(self._in_turn, prepared.field, list(batch[::-1]), cap, None)

    def trace(self, prepared: Prepared, one: Trial, *rows: np.ndarray) -> Iterator[int]:
        field = _field(prepared.field.conditions)
        return self.drive(self._in_turn, field, [one], len(rows[0]), rows)

    def _compiled(self, prepared: Prepared, batch: np.ndarray, cap: int) -> Iterator[int]:
        try:
            try:
                yield from self.inner.rollouts(prepared, batch, cap)
            except LaneFault:  # the records are whole, so the trials go on one at a time
                kernel = self.kernel(trials.run_in_turn, **prepared.bindings)
                yield from self.inner.drive(kernel, prepared.field, batch, cap)
        except ControlFault as fault:
            self.controller.answer(fault.args[0])  # which raises it in the user's terms
            raise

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
        if trial.status != RUNNING:
            controller.ended()
        return steps - first


def _field(conditions: np.ndarray) -> trials.Field:
    return trials.Field(None, None, conditions, None, np.zeros(0))
