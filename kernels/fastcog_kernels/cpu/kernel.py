"""A linked function for the processor, and the wait while it is compiled or loaded."""

import gc
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial
from threading import local
from time import perf_counter
from typing import Any

import numba

from .cache import DiskCache
from .shim import Lean, Optimised, into
from .watching import announced

_waited = local()


def njit(function: Callable, **options: Any) -> Any:
    if vars(numba.config)["DISABLE_JIT"]:  # the vector primitives have no form in Python
        raise OSError("the kernels need Numba's compiler: unset NUMBA_DISABLE_JIT")
    options |= {"error_model": "numpy", "no_cfunc_wrapper": True}
    return numba.njit(function, **options)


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

    def __init__(self, function: Callable, library: type = Optimised, **options: Any) -> None:
        options |= {"nogil": True, "_nrt": False, "pipeline_class": into(library, Lean)}
        self.function = njit(function, **options)
        self.cache = self.function._cache = DiskCache(function.__qualname__)
        self.ready = False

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
        self.function.compile(signature)
        for result in self.function.overloads.values():
            # A helper needs its own to raise an exception that holds numbers.
            for environment in result._find_referenced_environments():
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
