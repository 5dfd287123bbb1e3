"""A net for faults of the compiler: steps from a job's own states, taken again in plain Python.

The clock decides how many are taken, but a replay changes nothing unless it finds a difference.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from random import Random

import numpy as np

from fastcog_kernels.core.records import STREAM, Action, State
from fastcog_kernels.cpu.kernel import work_seconds
from fastcog_kernels.cpu.link import PYTHON
from fastcog_kernels.graph.nodes import Stopped

from ...base.inputs import InputError
from ...tasks.conditioned import without_conditions
from ...tasks.own.adapters import is_trusted
from ...tasks.own.graphs import graphs
from ...tasks.own.guards import shown, whence
from ...tasks.own.places import explained
from ...tasks.own.probing import Probe, agree, any_action, prober
from ...tasks.task import Task

SHARE = 0.03  # of a job's time
FIRST_SECONDS = 0.01  # more for each new task, so that even its briefest job is checked
NUDGES = 1e-9, -1e-9  # of a state, to tell a fault from rounding at a threshold

_credit: dict[str, float] = defaultdict(lambda: FIRST_SECONDS)  # seconds, by the graphs' digest


class Replay:
    def __init__(self, task: Task) -> None:
        self.task, found = task, graphs(task.plain)
        self.digest = found.digest if found and not is_trusted(task.plain) else None
        self.paid_to, self.random = work_seconds(), Random(0)

    @property
    def due(self) -> bool:
        """Has the job earned the time for a replay? Our own tasks need none."""
        if not self.digest:
            return False
        # Compiling makes a thread's clock stand still, so another's may be behind it.
        now = work_seconds()
        _credit[self.digest] += SHARE * max(now - self.paid_to, 0)
        self.paid_to = max(now, self.paid_to)
        return _credit[self.digest] > 0

    def choose(self, count: int) -> int:
        return int(self.random.random() * count)

    @contextmanager
    def timed(self) -> Iterator[None]:
        began = work_seconds()
        yield
        _credit[self.digest or ""] -= work_seconds() - began

    def check(self, row: Sequence[float], whole_state: Sequence[float]) -> None:
        """Stop the job if compiled code and Python differ on a step from this state."""
        with self.timed(), np.errstate(all="ignore"):
            params, state = without_conditions(self.task, row, whole_state)
            action = any_action(self.task, self.random.random)
            words = tuple(self.random.getrandbits(64) for _ in STREAM.names or ())
            given = params, action, np.array([words], STREAM)[0]
            if not (difference := self._difference(state, *given)):
                return
            if all(self._difference(_nudged(state, by), *given) for by in NUDGES):
                raise InputError(
                    f"{self.task.name}: {difference}. This is a fault of fastcog's compiler, so "
                    "please report it. Meanwhile, give the task compiled=False"
                )

    @cached_property
    def _probes(self) -> tuple[Probe, Probe]:
        return prober(self.task.plain), prober(self.task.plain, PYTHON)

    def _difference(self, state: State, params: State, action: Action, rng: np.void) -> str:
        compiled, python = self._probes
        for part in ("step",) if self.task.plain.observes_state else ("step", "observe"):
            what = f"{part}, {whence(state, action)},"
            try:
                found = compiled(part, params, state, action, rng)
            except Stopped:  # which stops the job by itself, if that really takes this action
                return ""
            try:
                expected = python(part, params, state, action, rng)
            except Exception as error:
                return f"{what} raised {explained(error)} in Python, but not when compiled"
            if not agree(found, expected):
                return f"{what} gives {shown(expected)} in Python but {shown(found)} when compiled"
        return ""


def _nudged(state: State, by: float) -> State:
    """Whole numbers may be counts or flags, and stay as they are."""
    return tuple(x * (1 + by) if x % 1 else x for x in state)
