"""Telling what a task's own code writes to, such as a counter or a memo, from the task's data."""

from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from functools import reduce
from types import FunctionType
from typing import Any

from fastcog_kernels.cpu.reach import instructions, reads

_FILLING = {"append", "appendleft", "extend", "add"}
_ANY = object()  # a key that is not a constant


class Scratch:
    def __init__(self) -> None:
        self.written: dict[int, set[Any]] = {}  # the names or keys, by the id of their holder

    def watch(self, function: FunctionType) -> None:
        """Note each `global x`, `x.name = ...`, `x[key] = ...` and `x.append(...)`."""
        steps, outer = list(instructions(function.__code__)), reads(function, {})
        # A store begins at the same place in the source as the name that it stores into.
        stores = {_start(x): x for x in steps if x.opname in ("STORE_ATTR", "STORE_SUBSCR")}
        for index, step in enumerate(steps):
            free = step.opname == "STORE_DEREF" and step.argval in function.__code__.co_freevars
            if free or step.opname == "STORE_GLOBAL":
                self._note(_variable(function, step.argval), step.argval)
            if step.opname not in ("LOAD_GLOBAL", "LOAD_DEREF") or step.argval not in outer:
                continue
            path: list[str] = []
            while (after := steps[index + 1 + len(path)]).opname in ("LOAD_ATTR", "LOAD_METHOD"):
                path.append(after.argval)
            with suppress(Exception):  # an attribute that is not there yet
                if path and path[-1] in _FILLING:
                    self._note(reduce(getattr, path[:-1], outer[step.argval][0]), _ANY)
                elif store := _start(step)[1] is not None and stores.get(_start(step)):
                    key = after.argval if after.opname in ("LOAD_CONST", "LOAD_SMALL_INT") else _ANY
                    holder = reduce(getattr, path, outer[step.argval][0])
                    if store.opname == "STORE_ATTR":
                        self._note(holder, store.argval)
                    elif key is not _ANY or isinstance(holder, dict):
                        self._note(holder, key)

    def without(self, holder: Any, members: Mapping[str, Any]) -> dict[str, Any]:
        """The attributes of an object, or the variables of a function, that are not written to."""

        def written(name: str) -> bool:
            homes = holder, getattr(holder, "__dict__", None)
            if isinstance(holder, FunctionType):
                homes = holder, _variable(holder, name)
            return any(name in self._keys(home) for home in homes)

        return {name: value for name, value in members.items() if not written(name)}

    def is_filled(self, value: Any) -> bool:
        return isinstance(value, list | set | deque) and _ANY in self._keys(value)

    def items(self, container: Any) -> list[Any]:
        """Those that are not written to. Keys of text are settings, and not a memo's."""
        keys = self._keys(container)
        if isinstance(container, Mapping):
            kept = (x for x in container.items() if _ANY not in keys or isinstance(x[0], str))
            return [item for item in kept if item[0] not in keys]
        return (
            []
            if self.is_filled(container)
            else [x for i, x in enumerate(container) if i not in keys]
        )

    def _note(self, holder: Any, key: Any) -> None:
        self.written.setdefault(id(holder), set()).add(key)

    def _keys(self, holder: Any) -> set[Any]:
        return self.written.get(id(holder), set())


def _variable(function: FunctionType, name: str) -> Any:
    """What holds a variable: a cell, or the globals."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return dict(cells).get(name, function.__globals__)


def _start(step: Any) -> tuple[int | None, int | None]:
    return step.positions.lineno, step.positions.col_offset
