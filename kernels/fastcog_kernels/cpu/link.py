"""Specialise a kernel for one task, compile it, and cache it on disk without ever going stale.

Kernels are plain Python functions. `link` copies one, and every function that it calls, with each
slot replaced by its binding. Numba's cache watches only the outermost function's file, so each copy
is named after a digest of all that it can reach: our code and constants, and the task's graphs.
"""

from collections.abc import Callable, Mapping
from functools import partial
from types import CellType, FunctionType, ModuleType
from typing import Any, NamedTuple

from ..core.primitives import LOWERED
from ..core.slots import OUT_OF_LINE, Slot
from ..graph.owners import in_library, is_ours
from .calls import Traced
from .digests import describe, environment, hashed, source
from .kernel import Kernel, njit
from .reach import Uses, reads
from .shim import BUILTINS, Compiler, Helper, Lean, Quick, into, share_constants

_compiled: dict[str, Any] = {}


class Target(NamedTuple):
    """Where a kernel runs."""

    name: str
    kernel: Callable[[Any], Any]
    """Makes a linked function into what Python calls."""
    helper: Callable[[Any, Any], Any] | None
    """Compiles a linked callee, given it and its original. Without one, nothing is compiled."""
    traced: Callable[[Traced], tuple[Any, str]] = Traced.inlined


def _helper(copy: Callable, original: Callable) -> Any:
    """Only a task's guards need Numba's allocator, to raise an exception that holds numbers."""
    lean = is_ours(original)
    helper = njit(
        copy,
        pipeline_class=into(Helper, Lean if lean else Compiler),
        forceinline=original not in OUT_OF_LINE,
        no_cpython_wrapper=True,
        _nrt=not lean,
    )
    if lean:
        share_constants(helper)
    return helper


CPU = Target("optimised", Kernel, _helper)
QUICK = Target("quick", partial(Kernel, library=Quick), _helper)
BY_POINTER = QUICK._replace(traced=Traced.by_pointer)  # for `Entries.call`
PYTHON = Target("python", lambda function: function, None)


def link(function: Callable, bindings: Mapping[str, Any], target: Target = CPU) -> Kernel:
    """`function` with its slots bound, ready to run on a target.

    A binding named `MODULE.SLOT` fills that slot for one module of kernels alone.
    """
    copy, _ = _Linker(bindings, target).copy(function)
    name = copy.__qualname__ = f"{copy.__qualname__}_{target.name}"
    kept = _compiled if target.helper else {}
    return kept.get(name) or kept.setdefault(name, target.kernel(copy))


def digest(bindings: Mapping[str, Any]) -> str:
    """A text that changes with any code or constant that the bindings can reach."""
    linker = _Linker(bindings, CPU)
    return hashed([(name, linker.resolve(value, {}, "")[1]) for name, value in bindings.items()])


class _Linker:
    def __init__(self, bindings: Mapping[str, Any], target: Target) -> None:
        self.bindings, self.target = bindings, target
        self.done: dict[Callable, tuple[Any, str]] = {}

    def resolve(self, value: Any, used: Uses, home: str) -> tuple[Any, str]:
        """What a copy sees in place of `value`, and a text that changes when `value` does.

        `used` holds the attributes that it reads from `value`, and `home` is its module.
        """
        if isinstance(value, Slot):
            bound = self.bindings.get(f"{home}.{value.name}", self.bindings[value.name])
            return self.resolve(bound, used, home)
        if is_ours(value):
            return (value, value.__name__) if value in LOWERED else self.callee(value)
        if not self.target.helper:
            return value, ""
        if isinstance(value, Traced):
            return self.target.traced(value)
        if isinstance(value, FunctionType) and not in_library(value):
            return self.callee(value)
        if isinstance(value, ModuleType) and not in_library(value):
            scope, text = self.inside(value, used, home)
            stand_in = ModuleType(f"{value.__name__}_{text}")
            vars(stand_in).update(scope)
            return stand_in, text
        return value, describe(value)

    def inside(self, holder: Any, used: Uses, home: str) -> tuple[dict[str, Any], str]:
        """All that is read from a function's surroundings or from a module, resolved."""
        found = {name: self.resolve(*read, home) for name, read in reads(holder, used).items()}
        text = hashed([(name, text) for name, (_, text) in found.items()])
        return {name: value for name, (value, _) in found.items()}, text

    def copy(self, function: Any) -> tuple[FunctionType, str]:
        code, defaults = function.__code__, function.__defaults__
        scope, text = self.inside(function, {}, function.__module__)
        cells = tuple(CellType(scope.get(name)) for name in code.co_freevars)
        scope = (BUILTINS if self.target.helper else {}) | scope
        copy = FunctionType(code, scope | {"__name__": __name__}, None, defaults, cells)
        file = source(code.co_filename) if is_ours(function) else ""
        text = hashed(environment(), file, describe((code, defaults)), text)
        copy.__qualname__ = f"{function.__name__}_{text}"
        return copy, text

    def callee(self, function: Callable) -> tuple[Any, str]:
        if function not in self.done:
            linked, text = self.copy(function)
            if self.target.helper:
                if text not in _compiled:
                    _compiled[text] = self.target.helper(linked, function)
                linked = _compiled[text]
            self.done[function] = linked, text
        return self.done[function]
