"""Texts that change whenever compiled code would."""

import math
import os
import sys
from enum import EnumType
from functools import cache
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any
from uuid import uuid4

import numba
import numpy as np

OURS = "fastcog_kernels."
_STANDARD = "<frozen", *(os.path.dirname(vars(m).get("__file__", os.__file__)) for m in (os, math))
_CORE = "primitives", "records", "threads"
_PROCESS = uuid4().hex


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


def describe(value: Any) -> str:
    """Like `repr`, but whole, and the same in every process."""
    if isinstance(value, CodeType):
        names = value.co_names, value.co_varnames, value.co_freevars
        return describe((value.co_code, value.co_exceptiontable, *names, value.co_consts))
    if isinstance(value, np.ndarray):
        return hashed(value.dtype, value.shape, value.tobytes())
    if isinstance(value, tuple):
        return hashed(getattr(value, "_fields", ""), *map(describe, value))
    if isinstance(value, type) and issubclass(value, tuple):
        return hashed(getattr(value, "_fields", ""), getattr(value, "_field_defaults", ""))
    if isinstance(value, EnumType):
        return repr(dict(value.__members__))
    if isinstance(value, ModuleType) or callable(value):
        name = f"{getattr(value, '__module__', '')}.{getattr(value, '__name__', value)}"
        # Code that cannot be looked into may have changed, so no other process may reuse it.
        return name if _known_by_name(value) else f"{name} {_PROCESS} {id(value)}"
    return repr(value)


def _known_by_name(value: Any) -> bool:
    if isinstance(value, ModuleType):
        return in_library(value)
    if isinstance(value, type) and issubclass(value, Exception):
        return True
    if isinstance(value, np.ufunc | MethodType) or is_ours(value):
        return True
    return not hasattr(value, "_dispatcher") and in_library(value)


def hashed(*parts: Any) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:24]


@cache
def source(path: str) -> str:
    return hashed(Path(path).read_bytes())


@cache
def environment() -> str:
    """What shapes all compiled code without being called by it."""
    top, config = Path(__file__).parents[1], vars(numba.config)
    paths = *sorted(top.glob("cpu/*.py")), *(top / f"core/{stem}.py" for stem in _CORE)
    files = [source(str(path)) for path in paths]
    return hashed(files, [config[key] for key in ("BOUNDSCHECK", "CPU_NAME", "CPU_FEATURES")])
