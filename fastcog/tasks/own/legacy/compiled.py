"""What 0.1.0 digested of a compiled task: its linker's texts for the task's wrapped functions."""

import math
import sys
from enum import EnumType
from hashlib import sha256
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.extending import is_jitted

from fastcog_kernels.core.rng import uniform
from fastcog_kernels.cpu.digests import is_ours
from fastcog_kernels.cpu.reach import Uses, reads, uses

from ....base.inputs import InputError
from ...declarations import starts
from ...description import Description
from ..sources import BESIDE
from .plain import recorded_name

_SUBSTITUTES = (
    (math.sin, "sin"),
    (np.sin, "sin"),
    (math.cos, "cos"),
    (np.cos, "cos"),
    (np.clip, "clip"),
)
_LIBRARIES = sys.stdlib_module_names - {"__main__"} | {"numba", "numpy"}


class Linked:
    def __init__(self, recorded: dict[str, Any]) -> None:
        self.recorded, self.complete = recorded, True
        self.done: dict[FunctionType, str] = {}

    def text(self, task: Description) -> str:
        size, dimensions = task.state_size, len(task.extents)
        step, observe = self.resolve(task.step), self.resolve(task.observe)
        if not (task.observes_state or is_ours(task.observe)):
            seen = self.converter(dimensions)
            observe = self.wrapper("observed", as_observation=seen, observe=observe)
        train, test = (self.start(start, size) for start in starts(task))
        texts = {"step": step, "observe": observe, "train_start": train, "test_start": test}
        if not is_ours(task.step):
            ending = self.wrapper("ending", step=step, **self.state_cells(size))
            total = self.adder(dimensions)
            texts["step"] = self.wrapper(
                "raising", ending=ending, observe=observe, total_seen=total
            )
            texts |= {f"fastcog_kernels.{module}.step": ending for module in ("lanes", "trials")}
        texts["Params"] = _hash(tuple(task.params), {})
        sizes = {"STATE_SIZE": size, "DIMENSIONS": dimensions, "ACTIONS": len(task.actions)}
        return repr(_hash([*texts.items(), *((name, repr(n)) for name, n in sizes.items())]))

    def start(self, start: Any, size: int) -> str:
        if not callable(start):
            draws = (repr(a) if a == b else f"uniform(rng, {a!r}, {b!r})" for a, b in start)
            return self.written(f"lambda p, rng: ({', '.join(draws)},)")
        text = self.resolve(start)
        return (
            text
            if is_ours(start)
            else self.wrapper("started", start=text, **self.state_cells(size))
        )

    def state_cells(self, size: int) -> dict[str, str]:
        return {"as_state": self.converter(size), "total": self.adder(size)}

    def converter(self, size: int) -> str:
        floats = self.written(f"lambda x: ({', '.join(f'float(x[{d}])' for d in range(size))},)")
        return self.wrapper("converted", floats=floats, size=repr(size))

    def adder(self, size: int) -> str:
        return self.written(f"lambda x: {' + '.join(f'x[{d}]' for d in range(size))}")

    def written(self, source: str) -> str:
        """Only the task's own numbers go into `source`."""
        return self.resolve(eval(source, {"__name__": "written", "uniform": uniform}))

    def wrapper(self, name: str, **cells: str) -> str:
        own, outer, names = self.recorded["wrappers"][name]
        return _hash(self.recorded["environment"], "", own, [*outer, *map(cells.get, names)])

    def resolve(self, value: Any, used: Uses | None = None) -> str:
        value = value.py_func if is_jitted(value) else value
        if name := _substitute(value) or recorded_name(value):
            return self.recorded["compiled"][name]
        if isinstance(value, ModuleType):
            found, home = reads(value, used or {}), value.__name__.removeprefix(BESIDE)
            text = _hash([(name, self.resolve(*read)) for name, read in found.items()])
            same = not any(_substitute(x) or isinstance(x, list) for x, _ in found.values())
            return home + text if same and _in_library(home) else text
        if not isinstance(value, FunctionType) or _in_library(value.__module__):
            return _describe(_as_tuple(value))
        if value not in self.done:
            code, found = value.__code__, reads(value, {})
            names = [name for name in uses(code) if name in value.__globals__]
            outer = [self.resolve(value.__globals__[name], uses(code)[name]) for name in names]
            cells = [self.resolve(*found[name]) for name in code.co_freevars]
            own = _describe((code, value.__defaults__, *(value.__kwdefaults__ or {}).items()))
            self.done[value] = _hash(self.recorded["environment"], "", own, outer + cells)
        return self.done[value]


def _substitute(value: Any) -> str | None:
    return next((name for replaced, name in _SUBSTITUTES if value is replaced), None)


def _as_tuple(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    return tuple(map(float if set(map(type, value)) == {int, float} else _as_tuple, value))


def _in_library(module: str | None) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES


def _describe(value: Any) -> str:
    if isinstance(value, CodeType):
        return _describe((value.co_code, value.co_names, value.co_varnames, value.co_consts))
    if isinstance(value, np.ndarray):
        return _hash(value.dtype, value.shape, value.tobytes())
    if isinstance(value, tuple):
        return _hash(getattr(value, "_fields", ""), *map(_describe, value))
    if isinstance(value, type) and issubclass(value, tuple):
        return _hash(getattr(value, "_fields", ""), getattr(value, "_field_defaults", ""))
    if isinstance(value, EnumType):
        return repr(dict(value.__members__))
    if value is InputError:
        return "fastcog.inputs.InputError"
    if isinstance(value, ModuleType) or callable(value):
        return f"{getattr(value, '__module__', '')}.{getattr(value, '__name__', value)}"
    return repr(value)


def _hash(*parts: Any) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:24]
