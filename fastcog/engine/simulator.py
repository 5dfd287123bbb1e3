"""A task's kernels, and running them in slices so that Ctrl-C and progress get a turn."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property, partial
from time import perf_counter
from typing import Any

from fastcog_kernels.cpu.calls import Entries
from fastcog_kernels.cpu.kernel import work_seconds as work_seconds
from fastcog_kernels.cpu.link import BY_POINTER, PYTHON, Kernel, Target, digest, link

from ..base.inputs import InputError
from ..tasks.builtin import is_built_in
from ..tasks.own.graphs import graphs
from ..tasks.own.guards import Fault
from ..tasks.own.places import explained
from ..tasks.own.probing import cause
from ..tasks.params import unnamed
from ..tasks.task import Task
from .tiers import Tiers

SLICE_SECONDS = 0.05

_kernels: dict[tuple, Any] = {}


@cache
def shared_kernel(function: Callable) -> Kernel:
    """A kernel that names no slot, and so is compiled once for every task."""
    return link(function, {})


class Simulator:
    """A task with checked changes to its parameters, for the length of one job.

    `pulse` is called between slices. It may raise to stop the job. A job that may be `brief` starts
    on kernels that are ready sooner, and changes to the fastest if it goes on.
    """

    def __init__(
        self,
        task: Task,
        params: Mapping[str, float],
        pulse: Callable[[], None] | None = None,
        brief: bool = False,
        device: str = "cpu",
    ) -> None:
        self.task, self.pulse = task, pulse or (lambda: None)
        self.brief, self.on_card = brief, device == "cuda"
        self.params = tuple({**task.params, **params}.values())
        self.graphs = graphs(task.plain)
        self._identity = digest(self.bindings) if self.graphs and not is_built_in(task) else task
        self._kernels = _kernels if self.graphs else {}
        self._budgets: dict[Kernel, int] = {}

    @cached_property
    def bindings(self) -> dict[str, Any]:
        """The task's slots. A job's kernels share them, and so share an environment."""
        return self.task.bindings()

    def kernel(
        self, function: Callable, first: Callable | None = None, /, **bindings: Any
    ) -> Kernel:
        """A kernel linked for this task and any further slots.

        `first` does the same work as `function`, and is a brief job's first tier in its place.
        """
        key = (self._identity, self.brief, function, *bindings.items())
        if key not in self._kernels:
            self._kernels[key] = self._linked(function, first or function, bindings)
        return self._kernels[key]

    def kernel_for(self, target: Target, function: Callable, bindings: Mapping[str, Any]) -> Any:
        """As `kernel`, for another target."""
        key = (self._identity, target, function, *bindings.items())
        if key not in self._kernels:
            self._kernels[key] = link(function, {**bindings, **self.bindings}, target)
        return self._kernels[key]

    def _linked(self, function: Callable, first: Callable, more: dict[str, Any]) -> Callable:
        bindings = more | self.bindings
        if not self.graphs:  # lookups are vector code
            lookups = bindings.keys() & {"act", "locate"}
            bindings |= {name: link(bindings[name], bindings) for name in lookups}
            return link(function, bindings, PYTHON)
        if not self.brief:
            return link(function, bindings)
        # The quick tier knows only the task's shape, and so outlasts an edit to it.
        entries, shape = Entries(self.graphs), bindings | {"Params": unnamed(len(self.params))}
        return Tiers(
            lambda: partial(entries.call, link(first, shape, BY_POINTER)), link(function, bindings)
        )

    def drive(self, kernel: Kernel, *args: Any) -> Iterator[int]:
        """Call a kernel slice after slice, and yield the steps that each took.

        The kernel takes a budget of steps last. It gives the steps it took, which fall short only
        when it has finished. No result may depend on where the slices fall.
        """
        while True:
            budget, began = self._budgets.get(kernel, 64), perf_counter()
            taken = self.call(kernel, *args, budget)
            seconds = perf_counter() - began
            if seconds < SLICE_SECONDS / 4 and taken >= budget:
                self._budgets[kernel] = budget * 4
            elif seconds > SLICE_SECONDS * 2:
                self._budgets[kernel] = max(budget // 4, 1)
            yield taken
            self.pulse()
            if taken < budget:
                return

    def call(self, kernel: Kernel, *args: Any) -> Any:
        """Call a kernel once. A fault in a user's task is raised in the user's terms."""
        try:
            return kernel(*args)
        except Fault as fault:
            raise InputError(f"{self.task.name} raised {cause(self.task.plain, fault)}") from None
        except Exception as error:
            if isinstance(error, InputError) or is_built_in(self.task.plain):
                raise
            raise InputError(f"{self.task.name} raised {explained(error)}") from error
