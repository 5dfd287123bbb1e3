"""A user's function, with the flat one that stands for it in compiled code."""

from collections.abc import Callable
from contextvars import copy_context
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from numba.core.compiler_lock import global_compiler_lock

from ...core.draws import choice
from ..digests import OURS
from ..reach import instructions, reached
from .frames import Frame, is_theirs, outer
from .numbers import is_number
from .tape import TAPE, Tape, Unknown, Unsupported, tape
from .values import ARRAYS, List, bare, like

_MAKING = "BUILD_LIST", "MAKE_FUNCTION"
_ON_NUMBERS = np.clip, np.float64, np.int64


class Outcome(NamedTuple):
    flat: Callable | None = None  # None if there is no need of one, too
    refusal: Unsupported | None = None


_outcomes: dict[tuple[str, str], Outcome] = {}


class Flattenable:
    """Python calls the original. `examples` are arguments of the right types, or None for `rng`."""

    def __init__(self, function: Callable, *examples: Any) -> None:
        self.function, self.examples = function, examples

    def __call__(self, *args: Any) -> Any:
        return self.function(*args)

    def outcome(self, digest: str) -> Outcome:
        """`digest` is of the function and all that it reads."""
        key = digest, repr([(getattr(x, "_fields", ()), np.shape(x)) for x in self.examples])
        if key not in _outcomes:
            _outcomes[key] = flattened(self.function, *self.examples)
        return _outcomes[key]


def flattened(function: Any, *examples: Any) -> Outcome:
    if not _may_allocate(function):
        return Outcome()
    if not isinstance(function, FunctionType):
        return Outcome(refusal=Unsupported("a decorator"))
    try:
        with global_compiler_lock, np.errstate(all="ignore"):
            return Outcome(copy_context().run(_traced, function, examples))
    except Unsupported as refusal:
        return Outcome(refusal=refusal.with_traceback(None))
    except Exception:  # the checker, or Numba, will say what is wrong with it
        return Outcome(refusal=Unsupported())


def _may_allocate(function: Callable) -> bool:
    """A quick look, which spares a step of tuples the wait."""
    found = reached(function, lambda module: not str(module).startswith((OURS, "numpy")))
    return any(_is_a_sign(value) for value, _ in found)


def _is_a_sign(value: Any) -> bool:
    if is_theirs(value):
        steps = instructions(value.__code__)
        return any(x.opname in _MAKING or x.argval in ("list", "tuple") for x in steps)
    if callable(value) and str(getattr(value, "__module__", "")).startswith("numpy"):
        return not (isinstance(value, np.ufunc) or value in _ON_NUMBERS)
    return isinstance(value, np.ndarray | list) or value is choice


def _traced(function: FunctionType, examples: tuple) -> Callable | None:
    TAPE.set(written := Tape())
    names = [f"a{index}" for index in range(len(examples))]
    frame = Frame(outer(function), {}, list(map(_argument, names, examples)), {})
    frame.leaving = _as_tuples
    written.write(f"return {written.text(frame.run())}")
    if not written.needed:
        return None
    source = "\n".join([f"def flat({', '.join(names)}):", *written.lines])
    # As one of ours, it keeps the operations that were chosen for it. No user's text is in it.
    scope: dict[str, Any] = written.names | {"__name__": __name__}
    exec(compile(source, __file__, "exec"), scope)
    return scope["flat"]


def _argument(name: str, example: Any) -> Any:
    if isinstance(example, tuple):
        parts = (tape().compute(float, f"{name}[{index}]") for index in range(len(example)))
        return like(example, parts)
    return (
        Unknown(name, np.void)
        if example is None
        else tape().compute(int, f"{{}}({name})", np.int64)
    )


def _as_tuples(result: Any) -> Any:
    if isinstance(result := bare(result), (tuple, List, *ARRAYS)):
        return tuple(map(_as_tuples, result))
    if not is_number(result):
        raise Unsupported("a result that is not made of numbers")
    return result
