"""What 0.1.0 digested of an uncompiled task: the bytecode and simple constants that it reached."""

from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from fastcog_kernels.cpu.digests import in_library

from ...description import Description
from ..places import OURS


def recorded_name(value: Any) -> str | None:
    """What one of our own functions is recorded under."""
    if not isinstance(value, FunctionType) or str(value.__module__).partition(".")[0] not in OURS:
        return None
    physics = value.__module__.removeprefix("fastcog_kernels.tasks.")
    return value.__name__ if physics == value.__module__ else f"{physics}.{value.__name__}"


class Plain:
    def __init__(self, recorded: dict[str, list]) -> None:
        self.recorded, self.complete = recorded, True
        self.seen: set[Any] = set()

    def text(self, task: Description) -> str:
        functions = task.step, task.observe, task.train_start, task.test_start
        return f"[{', '.join(self.reached(functions))}]"

    def reached(self, value: Any) -> Iterator[str]:
        if isinstance(value, MethodType):
            self.complete, value = False, value.__func__
        if isinstance(value, int | float | str | bytes):
            yield repr(value)
        elif isinstance(value, tuple):
            for item in value:
                yield from self.reached(item)
        elif isinstance(value, CodeType):
            yield from self.reached((value.co_code, value.co_names, value.co_consts))
        elif name := recorded_name(value):
            yield from self.ours(name)
        elif not isinstance(value, FunctionType):
            self.complete &= _holds_no_edit(value)
        elif value not in self.seen:
            self.seen.add(value)
            self.complete &= not value.__kwdefaults__ and not _has_inner_code(value.__code__)
            used = [value.__globals__.get(name) for name in value.__code__.co_names]
            for cell in value.__closure__ or ():
                with suppress(ValueError):  # an empty cell
                    used.append(cell.cell_contents)
            yield from self.reached((value.__code__, value.__defaults__, *used))

    def ours(self, name: str) -> Iterator[str]:
        if name not in self.seen:
            self.seen.add(name)
            for token in self.recorded[name]:
                yield from self.ours(token[0]) if isinstance(token, list) else [token]


def _has_inner_code(code: CodeType) -> bool:
    """The globals that only an inner function reads went unseen."""
    return any(isinstance(constant, CodeType) for constant in code.co_consts)


def _holds_no_edit(value: Any) -> bool:
    if isinstance(value, ModuleType):
        return value.__name__ in OURS or in_library(value)
    return value is None or isinstance(value, np.ufunc | type(len))
