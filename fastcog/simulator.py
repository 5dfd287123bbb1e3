"""A task's kernels, and running them in slices so that Ctrl-C and progress get a turn."""

from collections.abc import Callable, Iterator, Mapping
from time import perf_counter
from typing import Any

from fastcog_kernels.link import Kernel, digest, link

from .task import Task

SLICE_SECONDS = 0.05

_kernels: dict[tuple, Kernel] = {}


class Simulator:
    """A task with its parameters, for the length of one job.

    `pulse` is called between slices. It may raise to stop the job.
    """

    def __init__(
        self, task: Task, params: Mapping[str, float], pulse: Callable[[], None] | None = None
    ) -> None:
        self.task, self.pulse = task, pulse or (lambda: None)
        self.params = tuple(task.parameters(params).values())
        self._bindings = task.bindings()
        # Looked at afresh for each job, because a notebook may have redefined a helper.
        self._identity = digest(self._bindings) if task.compiled else None
        self._kernels = _kernels if task.compiled else {}
        self._budgets: dict[Kernel, int] = {}

    def kernel(self, function: Callable, **bindings: Any) -> Kernel:
        """A kernel linked for this task and any further slots."""
        key = (self._identity, function, *bindings.items())
        if key not in self._kernels:
            bindings |= self._bindings
            if not self.task.compiled and "locate" in bindings:
                bindings["locate"] = link(bindings["locate"], bindings)  # it is vector code
            self._kernels[key] = link(function, bindings, self.task.compiled)
        return self._kernels[key]

    def drive(self, kernel: Kernel, *args: Any) -> Iterator[int]:
        """Call a kernel slice after slice, and yield the steps that each took.

        The kernel takes a budget of steps last. It gives the steps it took, which fall short only
        when it has finished. No result may depend on where the slices fall.
        """
        while True:
            budget, began = self._budgets.get(kernel, 64), perf_counter()
            taken = kernel(*args, budget)
            seconds = perf_counter() - began
            if seconds < SLICE_SECONDS / 4 and taken >= budget:
                self._budgets[kernel] = budget * 4
            elif seconds > SLICE_SECONDS * 2:
                self._budgets[kernel] = max(budget // 4, 1)
            yield taken
            self.pulse()
            if taken < budget:
                return
