"""The interface of a back end: rollouts of policies from starts, and transitions from states.

Compiled code on the processor, a GPU and plain Python each supply them. Work is done in short
slices, so that Ctrl-C and progress get a turn.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from threading import get_ident
from time import perf_counter
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fastcog_kernels.core.records import STREAM, State, Trial, aligned
from fastcog_kernels.cpu.kernel import work_seconds as work_seconds
from fastcog_kernels.cpu.link import Kernel, link
from fastcog_kernels.frozen import extremes, lanes, laws, transitions, trials
from fastcog_kernels.tasks import delays

from ..base.inputs import InputError
from ..tasks.builtin import is_built_in
from ..tasks.own.guards import Fault
from ..tasks.own.places import explained
from ..tasks.own.probing import cause
from ..tasks.task import Task
from .lookups import Lookup, Policies, laws_of, lookup_of

SLICE_SECONDS = 0.05
CHUNK = 4096  # trials that a thread takes at once, at most


class Cost(NamedTuple):
    """What a back end's steps cost. It is nominal, so that no result depends on a clock."""

    steps_per_second: int
    threadsafe: bool  # whether several threads may step one task

    @property
    def cheap(self) -> bool:
        """Whether millions of steps go unnoticed."""
        return self.steps_per_second >= 10**6

    def steps_in(self, seconds: float) -> int:
        return int(seconds * self.steps_per_second)


class Prepared(NamedTuple):
    """Policies and rows of parameters, ready for one thread's use."""

    policies: Policies
    field: trials.Field  # what kernels read them from
    bindings: dict[str, Any]  # the slots that read the field


@cache
def shared_kernel(function: Callable) -> Kernel:
    """A kernel that names no slot, and so is compiled once for every task."""
    return link(function, {})


class Simulator(ABC):
    """A task with checked changes to its parameters, for the length of one job.

    `backends.simulator_for` makes one. `on_slice` is called between slices, and may raise to stop
    the job.
    """

    cost: ClassVar[Cost]

    def __init__(
        self, task: Task, params: Mapping[str, float], on_slice: Callable[[], None] | None = None
    ) -> None:
        self.task, self.on_slice = task, on_slice or (lambda: None)
        self.params = tuple({**task.params, **params}.values())
        self._row = np.array([self.params], float)
        self._slice_steps: dict[Callable, int] = {}
        self._lanes: dict[tuple, tuple] = {}

    @abstractmethod
    def rollouts(self, prepared: Prepared, batch: np.ndarray, cap: int) -> Iterator[int]:
        """Run a flat batch of trials to their ends or to `cap`, and yield each slice's steps.

        The caller may stop early, and go on with the batch later.
        """

    def transitions(self, rows: np.ndarray, hold: int, gamma: float) -> Iterator[int]:
        """From each row's state, hold its action for so many steps. Yield each slice's steps."""
        kernel, done = self.kernel(transitions.hold_all), np.zeros(1, np.int64)
        yield from self.drive(kernel, self.params, rows, done, hold, gamma)
        self.audit(rows["state"])

    def trace(self, prepared: Prepared, one: Trial, *rows: np.ndarray) -> Iterator[int]:
        """Run one trial, and note each step in the rows. Yield each slice's steps."""
        kernel = self.kernel(trials.trace, **prepared.bindings)
        return self.drive(kernel, prepared.field, one, *rows)

    @abstractmethod
    def kernel(self, function: Callable, /, **bindings: Any) -> Kernel:
        """Any other kernel, linked for this task and any further slots."""

    def audit(self, states: np.ndarray) -> None:
        """Offer states that the job has met, for a check of the back end against the task."""
        return

    def split(self, batch: np.ndarray, jobs: int) -> list[np.ndarray]:
        """The pieces in which so many threads should take a flat batch."""
        return np.array_split(batch, min(len(batch), max(jobs, len(batch) // CHUNK)))

    @cached_property
    def bindings(self) -> dict[str, Any]:
        """The task's slots. A job's kernels share them, and so share an environment."""
        return self.task.bindings()

    def prepare(self, policies: Policies, rows: Sequence[State] | None) -> Prepared:
        conditions, lookup = np.array(rows, float) if rows else self._row, self._lookup(policies)
        # Lanes are empty between slices, so all of a thread's batches share them.
        if (key := (get_ident(), *lookup.lane_fields.items())) not in self._lanes:
            self._lanes[key] = self._new_lanes(lookup.lane_fields)
        seen, room, streams = self._lanes[key]
        field = trials.Field(lookup.data, laws_of(policies, self.task), conditions, room, streams)
        bindings = lookup.bindings | {"VARIED": len(conditions) > 1, "SEEN": seen}
        return Prepared(policies, field, bindings)

    def _new_lanes(self, fields: dict[str, tuple]) -> tuple[int, np.ndarray, np.ndarray]:
        """Their first row of observations, the lanes and their streams."""
        task, past, dimensions = self.task, self.bindings["PAST"], len(self.task.extents)
        seen = 0 if task.observes_state else task.state_size - past * dimensions
        if past:
            fields = fields | delays.lane_fields(past, dimensions, lanes.LANES)
        if task.continuous:
            fields = fields | laws.lane_fields(len(task.inputs), dimensions, lanes.LANES)
        if task.watched:
            fields = fields | extremes.lane_fields(len(task.watched), lanes.LANES)
        dtype = lanes.lanes_dtype(seen + dimensions, len(task.params), **fields)
        return seen, aligned(1, dtype), np.zeros(lanes.LANES, STREAM)

    def _lookup(self, policies: Policies) -> Lookup:
        return lookup_of(policies, len(self.task.actions))

    def drive(self, kernel: Callable, *args: Any) -> Iterator[int]:
        """Call a kernel slice after slice, and yield the steps that each took.

        The kernel takes a budget of steps last. It gives the steps it took, which fall short only
        when it has finished. No result may depend on where the slices fall.
        """
        while True:
            budget, began = self._slice_steps.get(kernel, 64), perf_counter()
            taken = self.call(kernel, *args, budget)
            seconds = perf_counter() - began
            if seconds < SLICE_SECONDS / 4 and taken >= budget:
                self._slice_steps[kernel] = budget * 4
            elif seconds > SLICE_SECONDS * 2:
                self._slice_steps[kernel] = max(budget // 4, 1)
            yield taken
            self.on_slice()
            if taken < budget:
                return

    def call(self, kernel: Callable, *args: Any) -> Any:
        """Call a kernel once. A fault in a user's task is raised in the user's terms."""
        try:
            return kernel(*args)
        except Fault as fault:
            raise InputError(f"{self.task.name} raised {cause(self.task.plain, fault)}") from None
        except Exception as error:
            if isinstance(error, InputError) or is_built_in(self.task.plain):
                raise
            raise InputError(f"{self.task.name} raised {explained(error)}") from error
