"""The back end of a traced task: compiled kernels, with trials in the vector lanes."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from fastcog_kernels.core.records import TERMINAL
from fastcog_kernels.cpu.calls import Entries
from fastcog_kernels.cpu.link import BY_POINTER, Kernel, Target, digest, link
from fastcog_kernels.frozen import lanes, trials

from ...tasks.builtin import is_built_in
from ...tasks.own.graphs import graphs
from ...tasks.params import unnamed
from ...tasks.task import Task
from ..lookups import Lookup, Policies, lookup_of
from ..simulator import Cost, Prepared, Simulator
from .replay import Replay
from .tiers import LONG, Tiers

RETRACED = 2000  # steps of a trial, at most, that are taken again to reach one for the replay

_kernels: dict[tuple, Any] = {}  # of every job in this process


class CpuSimulator(Simulator):
    cost = Cost(steps_per_second=20_000_000, threadsafe=True)

    def __init__(
        self,
        task: Task,
        params: Mapping[str, float],
        on_slice: Callable[[], None] | None = None,
        tiered: bool = False,
    ) -> None:
        super().__init__(task, params, on_slice)
        self.tiered, self._graphs = tiered, graphs(task.plain) or ()
        self._identity = task if is_built_in(task) else digest(self.bindings)
        self._replay = Replay(task)

    def rollouts(self, prepared: Prepared, batch: np.ndarray, cap: int) -> Iterator[int]:
        # Nobody edits a built-in task, so its second tier is compiled once and for all.
        tiered = self.tiered and not (len(batch) * cap >= LONG and is_built_in(self.task))
        quick = trials.run_in_turn if tiered else None
        kernel = self._kernel(lanes.run_in_lanes, quick, prepared.bindings)
        if not self._replay.digest:
            return self.drive(kernel, prepared.field, batch, cap)
        return self._replayed(kernel, prepared.field, batch, cap)

    def _replayed(
        self, kernel: Kernel, field: trials.Field, batch: np.ndarray, cap: int
    ) -> Iterator[int]:
        replay = self._replay
        index = replay.choose(len(batch))
        # A short trial begins and ends within one slice, so one is kept to be taken again.
        kept = batch[index : index + 1].copy() if replay.due else batch[:0]
        for taken in self.drive(kernel, field, batch, cap):
            yield taken
            if len(batch) and replay.due:
                trial = batch[replay.choose(len(batch))]
                if trial["steps"] and trial["status"] != TERMINAL:
                    replay.check(field.conditions[trial["condition"]], trial["state"])
        if len(kept) and kept["steps"][0] == 0 and batch["steps"][index] > 1:
            with replay.timed():
                steps = 1 + replay.choose(min(batch["steps"][index] - 1, RETRACED))
                self.call(kernel, field, kept, int(steps), RETRACED)
            replay.check(field.conditions[kept["condition"][0]], kept["state"][0])

    def audit(self, states: np.ndarray) -> None:
        if len(states) and self._replay.due:
            self._replay.check(self.params, states[self._replay.choose(len(states))])

    def kernel(self, function: Callable, /, **bindings: Any) -> Kernel:
        return self._kernel(function, function if self.tiered else None, bindings)

    def kernel_for(self, target: Target, function: Callable, bindings: Mapping[str, Any]) -> Any:
        """As `kernel`, for another target."""
        key = self._identity, target, function, *bindings.items()
        if key not in _kernels:
            _kernels[key] = link(function, {**bindings, **self.bindings}, target)
        return _kernels[key]

    def _kernel(self, function: Callable, quick: Callable | None, more: dict[str, Any]) -> Kernel:
        """`quick` does the same work as `function`, and is the first tier in its place."""
        key = self._identity, quick, function, *more.items()
        if key not in _kernels:
            bindings = more | self.bindings
            kernel = link(function, bindings)
            _kernels[key] = Tiers(self._first_tier(quick, bindings), kernel) if quick else kernel
        return _kernels[key]

    def _first_tier(self, function: Callable, bindings: dict[str, Any]) -> Callable[[], Callable]:
        """It knows only the task's shape, and so outlasts an edit to it or to a controller."""
        own = [bindings["control"].graph] if "control" in bindings else []
        entries = Entries([*self._graphs, *own])
        shape = bindings | {"Params": unnamed(len(self.params))}
        return lambda: partial(entries.call, link(function, shape, BY_POINTER))

    def _lookup(self, policies: Policies) -> Lookup:
        return lookup_of(policies, len(self.task.actions), self.kernel)
