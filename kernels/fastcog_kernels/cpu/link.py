"""Specialise a kernel for one task, compile it, and cache it on disk without ever going stale.

Kernels and tasks are plain Python functions. `link` copies one, and every function that it
calls, with each slot replaced by its binding. Numba's cache watches only the outermost function's
file, so each copy is named after a digest of all the code and constants that it can reach: an
edit anywhere gives a new name, and so a new entry in the cache.
"""

from collections.abc import Callable, Mapping
from functools import partial
from types import CellType, FunctionType, ModuleType
from typing import Any, NamedTuple

from numba.core.compiler import Compiler
from numba.extending import is_jitted

from ..core.draws import choice
from ..core.primitives import LOWERED
from ..core.slots import OUT_OF_LINE, Slot, Swapped
from .arithmetic import total
from .cache import HelperCache
from .digests import OURS, describe, environment, hashed, in_library, is_ours, source
from .flat.functions import Flattenable
from .kernel import Kernel, njit
from .lean import Lean, share_constants
from .libraries import Hasty, Helper, into
from .pipeline import Pipeline
from .reach import Uses, reads
from .substitutes import ON_ARRAYS, substitute

JITTED = "<jitted>"  # the home of a function that the user has compiled with Numba
_ALLOCATING = *ON_ARRAYS, total, choice  # the rest of ours need count no references

_compiled: dict[str, Any] = {}


class Target(NamedTuple):
    """Where a kernel runs."""

    name: str
    kernel: Callable[[Any], Any]
    """Makes a linked function into what Python calls."""
    helper: Callable[[Any, Any], Any] | None
    """Compiles a linked callee, given it and its original. Without one, nothing is compiled."""
    form: Callable[[Any], Any] = lambda primitive: primitive
    """A primitive's form here. Each is its own in Python, and for Numba on the processor."""
    kind: str = "kernel"
    """Tells apart the kernels of targets that share a name, and so share their helpers."""


def _inlined(copy: Callable, original: Callable) -> Any:
    lean = is_ours(original) and original not in _ALLOCATING
    pipeline: Callable = Lean if lean else Compiler
    options: dict[str, Any] = {"_nrt": not lean, "boundscheck": None if is_ours(original) else True}
    if is_jitted(original):  # it keeps Numba's arithmetic, as it does when Python calls it
        options["error_model"] = original.targetoptions.get("error_model", "python")
    elif not is_ours(original):
        pipeline = partial(Pipeline, _helper)
    options |= {"forceinline": original not in OUT_OF_LINE, "no_cpython_wrapper": True}
    helper = njit(copy, pipeline_class=into(Helper, pipeline), **options)
    if lean:
        share_constants(helper)
        helper._cache = HelperCache(copy.__qualname__)
    return helper


def _helper(function: Callable) -> Any:
    return _Linker({}, CPU).callee(function)[0]


CPU = Target("cpu", Kernel, _inlined)
QUICK = CPU._replace(kernel=partial(Kernel, library=Hasty), kind="hasty")
PYTHON = Target("python", lambda function: function, None)


def link(function: Callable, bindings: Mapping[str, Any], target: Target = CPU) -> Kernel:
    """`function` with its slots bound, ready to run on a target.

    A binding named `MODULE.SLOT` fills that slot for one module of kernels alone.
    """
    copy, _ = _Linker(bindings, target).copy(function)
    name = copy.__qualname__ = f"{copy.__qualname__}_{target.kind}"
    kept = _compiled if target.helper else {}
    return kept.get(name) or kept.setdefault(name, target.kernel(copy))


def digest(bindings: Mapping[str, Any]) -> str:
    """A text that changes with any code or constant that the bindings can reach."""
    linker = _Linker(bindings, CPU)
    return hashed([(name, linker.resolve(value, {}, "")[1]) for name, value in bindings.items()])


class _Linker:
    def __init__(
        self, bindings: Mapping[str, Any], target: Target, swap: Swapped | None = None
    ) -> None:
        self.bindings, self.target, self.swap = bindings, target, swap
        self.done: dict[Callable, tuple[Any, str] | None] = {}

    def resolve(self, value: Any, used: Uses, home: str) -> tuple[Any, str]:
        """What a copy sees in place of `value`, and a text that changes when `value` does.

        `used` holds the attributes that it reads from `value`, and `home` is its module.
        """
        if isinstance(value, Slot):
            bound = self.bindings.get(f"{home}.{value.name}", self.bindings[value.name])
            return self.resolve(bound, used, home)
        if isinstance(value, Swapped):
            return _Linker(self.bindings, self.target, value).resolve(value.slot, used, home)
        if self.swap and value is self.swap.old:
            return self.callee(self.swap.new)
        if is_ours(value):
            lowered = value in LOWERED
            return (self.target.form(value), value.__name__) if lowered else self.callee(value)
        if not self.target.helper:
            return value, ""
        if isinstance(value, Flattenable):
            flat = value.outcome(self.resolve(value.function, used, home)[1]).flat
            return self.resolve(flat or value.function, used, home)
        if not home.startswith(OURS):
            value = substitute(value, checked=home != JITTED)
        if (is_jitted(value) or isinstance(value, FunctionType)) and not in_library(value):
            return self.callee(value)
        if isinstance(value, ModuleType):
            return self.module(value, used, home)
        return value, describe(value)

    def inside(self, holder: Any, used: Uses, home: str) -> tuple[dict[str, Any], str]:
        """All that is read from a function's surroundings or from a module, resolved."""
        found = {name: self.resolve(*read, home) for name, read in reads(holder, used).items()}
        text = hashed([(name, text) for name, (_, text) in found.items()])
        return {name: value for name, (value, _) in found.items()}, text

    def copy(self, function: Any) -> tuple[FunctionType, str]:
        home, options = str(function.__module__), None
        if is_jitted(function):
            home, options = JITTED, function.targetoptions.get("error_model", "python")
            function = function.py_func
        code, defaults, keywords = function.__code__, function.__defaults__, function.__kwdefaults__
        if self.swap and code.co_exceptiontable and not home.startswith(("fastcog.", OURS)):
            scope, text = _Linker(self.bindings, self.target).inside(function, {}, home)
        else:
            scope, text = self.inside(function, {}, home)
        cells = tuple(CellType(scope.get(name)) for name in code.co_freevars)
        copy = FunctionType(code, scope | {"__name__": __name__}, None, defaults, cells)
        own = describe((code, options, defaults, *(keywords or {}).items()))
        file = source(code.co_filename) if is_ours(function) else ""
        text = hashed(self.target.name, environment(), file, own, text)
        copy.__kwdefaults__, copy.__qualname__ = keywords, f"{function.__name__}_{text}"
        return copy, text

    def callee(self, function: Callable) -> tuple[Any, str]:
        if function not in self.done:
            self.done[function] = None
            copy, text = self.copy(function)
            if self.target.helper and text not in _compiled:
                _compiled[text] = self.target.helper(copy, function)
            self.done[function] = _compiled.get(text, copy), text
        if linked := self.done[function]:
            return linked
        raise RecursionError(f"{function.__name__} calls itself")

    def module(self, module: ModuleType, used: Uses, home: str) -> tuple[Any, str]:
        """A stand-in for a module that holds just the linked names in use."""
        scope, text = self.inside(module, used, home)
        if in_library(module) and all(scope[x] is getattr(module, x) for x in scope):
            return module, module.__name__ + text
        stand_in = ModuleType(f"{module.__name__}_{text}")
        vars(stand_in).update(scope)
        return stand_in, text
