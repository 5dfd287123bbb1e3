"""The digest by which a sweep knows a user's task: the user's own code and data, and no more.

Results files store it. So it is the same in every process, fastcog's own functions count by name
alone, and a field that is left at its default does not count at all.
"""

import dataclasses
import inspect
import os
import random
import sys
from collections import ChainMap
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager, suppress
from functools import cached_property
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from fastcog_kernels.cpu.digests import in_library
from fastcog_kernels.cpu.reach import Uses, instructions, reads

from ..description import Description
from .places import OURS, installed, is_local
from .scratch import Scratch

# A sweep stores the parameters and settings itself, and these names change no result.
UNCOUNTED = {"name", "params", "limits", "settings", "state_names", "actions", "units"}

_ATOMS = {type(None), type(...), bool, int, float, complex, str, bytes, range}
_STATE = Iterator, random.Random, np.random.Generator, np.random.RandomState, type(os.environ)

Seen = MutableMapping[
    int, tuple[int, Any]
]  # the order of first sight, and the value to keep its id
Parts = tuple[Any, list[Any]]  # a label, and what lies within


class _Read(tuple):
    """A value with the attributes that are read from it."""


_left: WeakKeyDictionary[Description, dict[str, str]] = WeakKeyDictionary()


def task_digest(task: Description) -> str:
    now = _digest(task)
    return _left.get(task, {}).get(now, now)


@contextmanager
def running(task: Description) -> Iterator[None]:
    """Whatever an uncompiled task's own runs change in it meanwhile is no edit."""
    before = None if task.compiled else task_digest(task)
    try:
        yield
    finally:
        if before:
            _left[task] = {_digest(task): before}


def _digest(task: Description) -> str:
    fields = {
        field.name: value
        for field in dataclasses.fields(Description)
        if field.name not in UNCOUNTED
        and (value := getattr(task, field.name)) is not field.default
        and (value or field.default_factory is not dict)
    }
    if sources := getattr(task, "sources", None):  # an environment's, from which we derive the rest
        fields = {name: x for name, x in fields.items() if callable(x) and _package(x) not in OURS}
        fields |= {"sources": sources, "success": task.success}
    walk, root = _Walk(task), (sorted(fields.items()), len(task.actions))
    walk.digest(root, {})  # to find what the code itself writes to
    return walk.digest(root, {})[:16]


class _Walk:
    def __init__(self, task: Description) -> None:
        self.compiled, self.package, self.scratch = task.compiled, _package(task.step), Scratch()

    def digest(self, root: Any, seen: Seen) -> str:
        total, waiting = sha256(), [root]
        parts: list[Any]
        while waiting:
            value = waiting.pop()
            value, used = value if type(value) is _Read else (value, {})
            if type(value) in _ATOMS:
                label, parts = hex(value) if type(value) is int else repr(value), []
            elif isinstance(value, ModuleType) and used:
                label, parts = self.module(value, used)
            elif id(value) in seen:
                label, parts = f"again {seen[id(value)][0]}", []
            else:
                if type(value) not in (tuple, frozenset):  # Python may share equal ones, or not
                    seen[id(value)] = len(seen), value
                label, parts = self.code(value) or self.data(value, seen)
            total.update(f"{label!a} {len(parts)};".encode())
            waiting += parts
        return total.hexdigest()

    def follows(self, value: Any) -> bool:
        """Is this function, class or module the user's?"""
        name = value.__name__ if isinstance(value, ModuleType) else value.__module__
        if _package(value) in OURS or in_library(value):
            return False
        return self.compiled or is_local(name) or _package(value) == self.package

    def module(self, module: ModuleType, used: Uses) -> Parts:
        if self.follows(module):
            found = self.scratch.without(module, reads(module, used))
            return list(found), list(map(_Read, found.values()))
        if _package(module) in OURS or in_library(module):
            return module.__name__.rpartition(".")[2], []  # the caller's code names the rest
        return module.__name__, [
            _Read(read) for read in reads(module, used).values() if _is_code(read[0])
        ]

    def code(self, value: Any) -> Parts | None:
        if isinstance(value, CodeType):
            names = value.co_names, value.co_varnames, value.co_freevars, value.co_argcount
            return (value.co_code, value.co_exceptiontable, names), list(value.co_consts)
        if isinstance(value, ModuleType | FunctionType | type) and not self.follows(value):
            return _name(value), []
        if isinstance(value, FunctionType):
            self.scratch.watch(value)
            found = self.scratch.without(value, reads(value, {}))
            own = value.__code__, value.__defaults__, value.__kwdefaults__, self.members(value)
            return (list(found), _imported(value.__code__)), [*own, *map(_Read, found.values())]
        if isinstance(value, ModuleType | type):
            return "namespace", [getattr(value, "__bases__", ()), self.members(value)]
        if isinstance(value, MethodType):
            return "method", [value.__func__, value.__self__]
        if isinstance(value, property):
            return "property", [value.fget, value.fset]
        if isinstance(value, cached_property):
            return "property", [value.func]
        # Numba's decorators, np.vectorize and functools.cache
        inner = inspect.getattr_static(value, "__wrapped__", None)
        if isinstance(value, staticmethod | classmethod) or inner is not None:
            return type(value).__name__, [value.__wrapped__]
        return None

    def members(self, holder: Any) -> list[tuple[str, Any]]:
        """What the user put in a class, module or function. Python's own entries vary by path."""
        found = self.scratch.without(holder, vars(holder))
        return [
            (name, x)
            for name, x in sorted(found.items())
            if not name.startswith(("__annotate", "_abc_"))
            and (isinstance(x, FunctionType) or not name.startswith("__"))
        ]

    def data(self, value: Any, seen: Seen) -> Parts:
        kind = type(value)
        if isinstance(value, np.ndarray | np.generic) and not hasattr(value, "mask"):
            if value.dtype.hasobject:
                return value.shape, value.ravel().tolist()
            return (str(value.dtype), value.shape, sha256(value.tobytes()).hexdigest()), []
        if isinstance(value, set | frozenset):
            items = self.scratch.items(value)
            return sorted(self.digest(item, ChainMap({}, seen)) for item in items), []
        if isinstance(value, tuple | list | dict | MappingProxyType):
            more = [getattr(value, "default_factory", None), getattr(value, "__dict__", None)]
            return "items", [kind, *more, *self.scratch.items(value)]
        if _package(kind) in OURS:
            given = vars(value) if dataclasses.is_dataclass(value) and not callable(value) else {}
            return kind.__name__, [(n, x) for n, x in given.items() if type(x) in _ATOMS]
        if isinstance(value, _STATE) or self.scratch.is_filled(value):
            return "state", [kind]
        try:
            recipe = value.__reduce_ex__(4)
        except Exception:  # such as a lock or an open file
            return "opaque", [kind]
        if isinstance(recipe, str):
            return recipe, [kind]
        parts = [list(part) if isinstance(part, Iterator) else part for part in recipe[1:]]
        if len(parts) > 1 and isinstance(parts[1], dict):
            parts[1] = self.scratch.without(value, parts[1])
        return "object", [kind, *parts]


def _is_code(value: Any) -> bool:
    return isinstance(value, ModuleType | FunctionType | type)


def _package(value: Any) -> str:
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    return str(name).partition(".")[0]


def _name(value: Any) -> Any:
    """What stands for code that is not followed. That of another package includes its file."""
    name = getattr(value, "__qualname__", value.__name__)
    if _package(value) in OURS:  # pole.step is not puck.step
        home = getattr(value, "__module__", "") if isinstance(value, FunctionType) else ""
        return home.partition(".tasks.")[2], name
    if not in_library(value):
        with suppress(TypeError, OSError):
            return name, _file_digest(inspect.getsourcefile(value))
    return name


def _imported(code: CodeType) -> list[str]:
    """The digests of the user's modules that a function imports as it runs."""
    names = (step.argval for step in instructions(code) if step.opname == "IMPORT_NAME")
    found = []
    for name in (
        x for x in names if is_local(x) and x.partition(".")[0] not in sys.stdlib_module_names
    ):
        with suppress(ImportError, ValueError, OSError):
            spec = find_spec(name)
            if spec and spec.has_location and not installed(spec.origin):
                found.append(_file_digest(spec.origin))
    return found


def _file_digest(path: str | None) -> str:
    return sha256(Path(path or "").read_bytes().replace(b"\r\n", b"\n")).hexdigest()
