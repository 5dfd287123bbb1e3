"""Pickling with the user's own code by value, so that a worker needs none of the user's files."""

import sys
from contextlib import ExitStack
from io import BytesIO
from threading import RLock
from types import ModuleType
from typing import Any

import cloudpickle

from fastcog_kernels.cpu.reach import reached

from .places import is_local

_lock = RLock()  # cloudpickle's registry is shared


def dumps(fields: dict[str, Any]) -> bytes:
    read = list(reached(tuple(fields.values()), is_local))

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            if isinstance(value, ModuleType) and is_local(value.__name__):
                # Only what is read: a module may also hold an open file or a large table.
                names = {name for holder, used in read if holder is value for name in used}
                names = (names or vars(value).keys() - {"__builtins__"}) & vars(value).keys()
                return ModuleType, (value.__name__,), {name: vars(value)[name] for name in names}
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
