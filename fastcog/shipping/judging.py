"""Whether a precision still does its policy's task, and which one does if it does not."""

from functools import cached_property
from math import isnan

import numpy as np

from ..base import purposes
from ..base.inputs import InputError
from ..engine.backends import cost_of, simulator_for
from ..engine.simulator import Simulator
from ..policies.partitions import Prototypes
from ..policies.policy import Policy, world_of
from ..tasks.conditioned import under
from ..tasks.task import Task
from . import emulation
from .performance import FEWEST, Comparison, Performance
from .precisions import Program, Unfit, program_of

PATIENCE = 10  # seconds worth of steps, past which double is not scored: it is the policy itself
TERMS_PER_SECOND = 2.5e9  # of planes, in the emulation. It is nominal, as a back end's cost is
CALLED = {"double": "double", "float": "float", "fixed": "fixed point"}


class Judge:
    """Runs each precision of one policy in closed loop, beside the exact policy."""

    def __init__(self, policy: Policy, task: Task | None) -> None:
        self.policy, self.task = policy, task

    def passed(self, precision: str) -> tuple[Program, str]:
        """The program and its score in words, or an error that names a precision which passes."""
        try:
            return self._tried(precision)
        except Unfit as error:
            other = "fixed" if precision == "float" else "float"
            try:
                self._tried(other)
            except InputError:
                other = "double"
            raise InputError(f"{error} Use `precision=` {other}, which passes") from None

    def _tried(self, precision: str) -> tuple[Program, str]:
        program = program_of(self.policy, self.task, precision)
        if self.task is None:
            return program, ""
        if precision == "double":
            return program, self._exact_score(self.task)
        found = self._performance(program, self.task)
        words = found.sentence(CALLED[precision], plural=False)
        if found.rules_lose_task:
            raise Unfit(f"{CALLED[precision]} loses the task. {words}")
        if not found.rules_keep_up:
            words += f" It {'does' if found.loss.low > 0 else 'may do'} worse."
        return program, words + _missed(found)

    def _exact_score(self, task: Task) -> str:
        """Double cannot lose the task, so nothing here stands in the way of its export."""
        if FEWEST * task.success.steps > cost_of(task).steps_in(PATIENCE):
            return "It is not scored, since the task's trials are long. Double acts as the policy."
        try:
            found = self._comparison(self.policy)
        except InputError as error:
            return f"It is not scored, since {error}"
        return found.sentence("double", plural=False) + _missed(found)

    def _performance(self, program: Program, task: Task) -> Performance:
        simulator = self._comparison.simulator
        if "controls" in program.tables:
            table = np.ldexp(program.tables["controls"].astype(float), -program.control_bits)
            if (table != task.controls).any():
                simulator = self._simulator(task.with_controls(tuple(map(tuple, table.tolist()))))
        return self._comparison(emulation.rollouts(simulator, program))

    @cached_property
    def _comparison(self) -> Comparison:
        assert self.task
        partition = self.policy.partition
        terms = isinstance(partition, Prototypes) * partition.cells * partition.dimensions
        slower = terms * cost_of(self.task).steps_per_second / TERMS_PER_SECOND
        return Comparison(self._simulator(self.task), self.policy, 0, purposes.TRIAL, slower)

    def _simulator(self, task: Task) -> Simulator:
        world = world_of(self.policy, task)
        return simulator_for(under(task, world.conditions), world.params, tiered=True)


def _missed(found: Performance) -> str:
    if isnan(found.policy.value):
        return " A step gave a NaN or infinite number."
    if found.target is None or found.policy.high >= found.target:
        return ""
    return f" The exact policy itself misses the target of {found.written(found.target)}."
