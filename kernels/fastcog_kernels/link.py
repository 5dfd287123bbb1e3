"""Specialise a kernel for one task, compile it, and cache it on disk without ever going stale.

Kernels and tasks are plain Python functions. `link` copies one, and every function that it
calls, with each slot replaced by its binding. Numba's cache watches only the outermost function's
file, so each copy is named after a digest of all the code and constants that it can reach: an
edit anywhere gives a new name, and so a new entry in the cache.
"""

import sys
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from threading import local
from time import perf_counter
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted

from .primitives import LOWERED
from .slots import Slot

_LIBRARIES = sys.stdlib_module_names - {"__main__"} | {"numba", "numpy"}
_OUT_OF_LINE: set[Callable] = set()
_compiled: dict[str, Any] = {}
_waited = local()
_njit: Any = partial(numba.njit, error_model="numpy")


def compile_seconds() -> float:
    """How long this thread has waited, so far, for kernels to compile or load."""
    return getattr(_waited, "seconds", 0.0)


def out_of_line(function: Callable) -> Callable:
    """Mark a large function off the per-step path, so that callers share one copy of it."""
    _OUT_OF_LINE.add(function)
    return function


class Kernel:
    """A linked function, compiled or loaded from the cache at its first call."""

    def __init__(self, function: Callable, compiled: bool) -> None:
        self.function: Any = function
        self.ready = not compiled
        if compiled:
            self.function = _njit(function, nogil=True, _nrt=False)
            with suppress(RuntimeError):  # raised when no folder is writable
                self.function.enable_caching()

    def __call__(self, *args: Any) -> Any:
        if not self.ready:
            # LLVM is deaf to Ctrl-C, so it gets another thread while this one listens.
            began, pool = perf_counter(), ThreadPoolExecutor(1)
            compiling = pool.submit(self._compile, args)
            pool.shutdown(wait=False)
            compiling.result()
            _waited.seconds = compile_seconds() + perf_counter() - began
        return self.function(*args)

    def _compile(self, args: tuple) -> None:
        with suppress(OSError):  # a full disk loses the cache entry, but not the compiled code
            self.function.compile(tuple(map(numba.typeof, args)))
        self.ready = True


def link(function: Callable, bindings: Mapping[str, Any], compiled: bool = True) -> Kernel:
    """`function` with its slots bound. Uncompiled, it runs the same source as plain Python."""
    copy, _ = _Linker(bindings, compiled).copy(function)
    if not compiled:
        return Kernel(copy, compiled)
    name = copy.__qualname__ = f"{copy.__qualname__}_kernel"
    return _compiled.get(name) or _compiled.setdefault(name, Kernel(copy, compiled))


def digest(bindings: Mapping[str, Any]) -> str:
    """A text that changes with any code or constant that the bindings can reach."""
    linker = _Linker(bindings, True)
    return _hash([(name, linker.resolve(value, [])[1]) for name, value in bindings.items()])


class _Linker:
    def __init__(self, bindings: Mapping[str, Any], compiled: bool) -> None:
        self.bindings, self.compiled = bindings, compiled
        self.done: dict[Callable, tuple[Any, str]] = {}

    def copy(self, function: Any) -> tuple[FunctionType, str]:
        code, scope = function.__code__, function.__globals__
        names = sorted(set(_names(code)))
        found = {name: self.resolve(scope[name], names) for name in names if name in scope}
        cells = [self.resolve(cell.cell_contents, names) for cell in function.__closure__ or ()]
        copy = FunctionType(
            code,
            {"__name__": __name__} | {name: value for name, (value, _) in found.items()},
            function.__name__,
            function.__defaults__,
            tuple(CellType(value) for value, _ in cells),
        )
        text = _hash(
            _environment(),
            _source(code.co_filename) if _is_ours(function) else "",
            _describe((code, function.__defaults__)),
            [text for _, text in (*found.values(), *cells)],
        )
        copy.__qualname__ = f"{function.__name__}_{text}"
        return copy, text

    def resolve(self, value: Any, names: list[str]) -> tuple[Any, str]:
        """What a copy sees in place of `value`, and a text that changes when `value` does."""
        if isinstance(value, Slot):
            return self.resolve(self.bindings[value.name], names)
        if not self.compiled:
            relink = _is_ours(value) and value not in LOWERED
            return self.callee(value) if relink else (value, "")
        if is_jitted(value):
            value = value.py_func
        if isinstance(value, FunctionType) and value not in LOWERED:
            return (
                (value, _describe(value)) if _in_library(value.__module__) else self.callee(value)
            )
        if isinstance(value, ModuleType) and not _in_library(value.__name__):
            return self.module(value, names)
        return value, _describe(value)

    def callee(self, function: Callable) -> tuple[Any, str]:
        if function not in self.done:
            copy, text = self.copy(function)
            if self.compiled and text not in _compiled:
                _compiled[text] = _njit(
                    copy,
                    forceinline=function not in _OUT_OF_LINE,
                    no_cpython_wrapper=True,
                    no_cfunc_wrapper=True,
                    _nrt=not _is_ours(function),  # ours never allocate, so count no references
                )
            self.done[function] = _compiled[text] if self.compiled else copy, text
        return self.done[function]

    def module(self, module: ModuleType, names: list[str]) -> tuple[Any, str]:
        """A stand-in for a user's module that holds just the linked names in use."""
        used = {
            name: self.resolve(getattr(module, name), [other for other in names if other != name])
            for name in names
            if hasattr(module, name)
        }
        text = _hash([(name, text) for name, (_, text) in used.items()])
        stand_in = ModuleType(f"{module.__name__}_{text}")
        vars(stand_in).update({name: value for name, (value, _) in used.items()})
        return stand_in, text


def _is_ours(value: Any) -> bool:
    return isinstance(value, FunctionType) and str(value.__module__).startswith(f"{__package__}.")


def _in_library(module: str | None) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _describe(value: Any) -> str:
    """Like `repr`, but whole, and the same in every process."""
    if isinstance(value, CodeType):
        return _describe((value.co_code, value.co_names, value.co_varnames, value.co_consts))
    if isinstance(value, np.ndarray):
        return _hash(value.dtype, value.shape, value.tobytes())
    if isinstance(value, tuple):
        return _hash(getattr(value, "_fields", ""), *map(_describe, value))
    if isinstance(value, type) and issubclass(value, tuple):
        return _hash(getattr(value, "_fields", ""), getattr(value, "_field_defaults", ""))
    if isinstance(value, ModuleType) or callable(value):
        return f"{getattr(value, '__module__', '')}.{getattr(value, '__name__', value)}"
    return repr(value)


def _hash(*parts: Any) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:24]


@cache
def _source(path: str) -> str:
    return _hash(Path(path).read_bytes())


@cache
def _environment() -> str:
    """What shapes all compiled code without being called by it."""
    here, config = Path(__file__), vars(numba.config)
    files = [_source(str(here.with_stem(stem))) for stem in ("link", "primitives", "records")]
    return _hash(files, [config[key] for key in ("BOUNDSCHECK", "CPU_NAME", "CPU_FEATURES")])
