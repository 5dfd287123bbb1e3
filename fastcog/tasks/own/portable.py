"""Pickling with the user's own code by value, so that a worker needs none of the user's files."""

import sys
from contextlib import ExitStack
from functools import cached_property
from io import BytesIO
from threading import RLock
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from fastcog_kernels.cpu.reach import instructions, reached

from .places import is_local

DEPTH = 4  # of modules and objects that are reached only through one another's attributes

_lock = RLock()  # cloudpickle's registry is shared


def _mentioned(roots: tuple) -> set[str]:
    """Every name in the code that these reach. A helper may read any from a module it is given."""
    names: set[str] = set()
    for _ in range(DEPTH):
        found = [value for value, _ in reached(roots, is_local)]
        for code in (x.__code__ for x in found if isinstance(x, FunctionType)):
            names.update(x.argval for x in instructions(code) if isinstance(x.argval, str))
        holders: list = [x for x in found if isinstance(x, ModuleType) and is_local(x.__name__)]
        holders += [y for x in found if is_local(type(x).__module__) for y in (x, type(x))]
        members = [getattr(holder, "__dict__", {}).get(x) for holder in holders for x in names]
        roots = tuple({id(x): getattr(x, "fget", x) for x in (*roots, *members)}.values())
    return names


def dumps(fields: dict[str, Any]) -> bytes:
    mentioned = _mentioned(tuple(fields.values()))

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            if isinstance(value, ModuleType) and is_local(value.__name__):
                # Only what may be read: a module may also hold an open file or a large table.
                names = mentioned & vars(value).keys() or vars(value).keys() - {"__builtins__"}
                return ModuleType, (value.__name__,), {name: vars(value)[name] for name in names}
            if isinstance(value, cached_property):  # in Python 3.11 it holds a lock
                return cached_property, (value.func,), {"attrname": value.attrname}
            home = getattr(value, "__module__", None) if callable(value) else None
            known = cloudpickle.list_registry_pickle_by_value()
            if home in sys.modules and is_local(home) and home not in known:
                cloudpickle.register_pickle_by_value(sys.modules[home])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[home])
            return super().reducer_override(value)

    with _lock, ExitStack() as stack:
        Pickler(file := BytesIO()).dump(fields)
    return file.getvalue()


def rebuild(kind: type, fields: bytes) -> Any:
    return kind(**cloudpickle.loads(fields))
