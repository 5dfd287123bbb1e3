"""A linked function for the processor, and the wait while it is compiled or loaded."""

import gc
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial
from subprocess import Popen
from threading import local
from time import perf_counter
from typing import Any

import numba

from .cache import DiskCache
from .lean import Lean
from .libraries import Thorough, into
from .watching import announced

njit: Any = partial(numba.njit, error_model="numpy", no_cfunc_wrapper=True)
_waited = local()


def compile_seconds() -> float:
    """How long this thread has waited, so far, for kernels to compile or load."""
    return getattr(_waited, "seconds", 0.0)


def work_seconds() -> float:
    """A clock for this thread, which stands still while kernels compile or load."""
    return perf_counter() - compile_seconds()


def compiling(work: Callable[[], None], name: str | None = None) -> None:
    """LLVM is deaf to Ctrl-C, so it gets another thread while this one listens and shows `name`."""
    began, pool = perf_counter(), ThreadPoolExecutor(1)
    with announced(name) if name else nullcontext():
        pending = pool.submit(_no_collection()(work))
        pool.shutdown(wait=False)
        pending.result()
    _waited.seconds = compile_seconds() + perf_counter() - began


class Kernel:
    """A linked function, compiled or loaded from the cache at its first call."""

    def __init__(self, function: Callable, library: type = Thorough, **options: Any) -> None:
        options |= {"nogil": True, "_nrt": False, "pipeline_class": into(library, Lean)}
        self.function = njit(function, **options)
        self.cache = self.function._cache = DiskCache(function.__qualname__)
        self.ready = False
        self.elsewhere: Popen | None = None  # a process that is compiling it into the cache

    def __call__(self, *args: Any) -> Any:
        if not self.ready:
            self.prepare(types_of(args))
        return self.function(*args)

    def is_cached(self, *args: Any) -> bool:
        """Would a call with these arguments compile nothing?"""
        return self.ready or self.cache.holds(types_of(args), self.function.targetctx)

    def prepare(self, signature: Any) -> None:
        cached = self.ready or self.cache.holds(signature, self.function.targetctx)
        name = None if cached else self.function.__name__.lstrip("_")
        compiling(partial(self._compile, signature), name)

    def _compile(self, signature: Any) -> None:
        if self.elsewhere and not self.cache.holds(signature, self.function.targetctx):
            self.elsewhere.wait()
        self.function.compile(signature)
        for result in self.function.overloads.values():
            for environment in result._find_referenced_environments():  # `print` needs its own
                result.codegen.set_env(environment.env_name, environment)
        self.ready = True


def types_of(args: tuple) -> tuple:
    return tuple(map(numba.typeof, args))


@contextmanager
def _no_collection() -> Iterator[None]:
    """Numba keeps most of what it allocates, so looking for garbage meanwhile is wasted."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()
