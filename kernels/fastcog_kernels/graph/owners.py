"""Whose code a function is (the kernels', a library's or a user's), and what it closes over."""

import math
import os
import sys
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any

OURS = "fastcog_kernels."
_STANDARD = "<frozen", *(os.path.dirname(vars(m).get("__file__", os.__file__)) for m in (os, math))


def is_ours(value: Any) -> bool:
    return isinstance(value, FunctionType) and str(value.__module__).startswith(OURS)


def in_library(value: Any) -> bool:
    """Is this module, function or class Python's, NumPy's or Numba's?

    Its name cannot tell, since a user's module may share it.
    """
    value = getattr(value, "py_func", value) if callable(value) else value
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    top = str(name).partition(".")[0]
    if top == "__main__" or top not in sys.stdlib_module_names:
        return top in ("numba", "numpy")
    if isinstance(value, FunctionType):
        return value.__code__.co_filename.startswith(_STANDARD)
    module = value if isinstance(value, ModuleType) else sys.modules.get(str(name))
    origin = getattr(getattr(module, "__spec__", None), "origin", None)
    return origin in ("built-in", "frozen") or str(origin).startswith(_STANDARD)


def cells(function: FunctionType) -> dict[str, Any]:
    """The value of each free variable that has one."""
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):
            found[name] = cell.cell_contents
    return found
