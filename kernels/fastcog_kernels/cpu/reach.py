"""What a function reads from outside itself: for linking, checking, digests and pickling."""

import dis
from collections.abc import Callable, Iterator
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

from numba.extending import is_jitted

from ..graph.owners import cells

Uses = dict[str, "Uses"]  # each name, with the attributes that are read from it


def nested(code: CodeType) -> Iterator[CodeType]:
    """The code of a function and of the functions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def instructions(code: CodeType) -> list[dis.Instruction]:
    steps = (step for inner in nested(code) for step in dis.get_instructions(inner))
    return [step for step in steps if step.opname != "EXTENDED_ARG"]


@lru_cache(4096)
def uses(code: CodeType) -> Uses:
    """`np.linalg.norm(x)` gives `{"np": {"linalg": {"norm": {}}}}`."""
    found: Uses = {}
    last: Uses = {}
    for instruction in instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
            last = found.setdefault(instruction.argval, {})
        elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            last = last.setdefault(instruction.argval, {})
        else:
            last = {}
    return found


def reads(holder: FunctionType | ModuleType, used: Uses) -> dict[str, tuple[Any, Uses]]:
    """A function's globals and cells, or the `used` names of a module, each with its own uses."""
    if isinstance(holder, ModuleType):
        return {name: (getattr(holder, name), used[name]) for name in used if hasattr(holder, name)}
    used, scope = uses(holder.__code__), holder.__globals__
    found = {name: scope[name] for name in used if name in scope} | cells(holder)
    return {name: (value, used.get(name, {})) for name, value in found.items()}


def reached(root: Any, follow: Callable[[str], bool]) -> Iterator[tuple[Any, Uses]]:
    """`root`, and all that it reads through the functions of the modules to `follow`."""
    waiting: list[tuple[Any, Uses]] = [(root, {})]
    seen = set()
    for value, used in waiting:
        value = value.py_func if is_jitted(value) else getattr(value, "__func__", value)
        yield value, used
        if isinstance(value, FunctionType) and follow(value.__module__) and value not in seen:
            seen.add(value)
            waiting += [*reads(value, used).values(), (value.__defaults__, {})]
        elif isinstance(value, ModuleType):
            waiting += reads(value, used).values()
        elif isinstance(value, tuple):
            waiting += [(item, {}) for item in value]
