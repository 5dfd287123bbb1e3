"""Texts that change whenever compiled code would."""

from functools import cache
from hashlib import sha256
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numba
import numpy as np

_CORE = "primitives", "records", "threads", "trig"


def describe(value: Any) -> str:
    """Like `repr`, but whole, and the same in every process. It is for what a kernel reads."""
    if isinstance(value, CodeType):
        names = value.co_names, value.co_varnames, value.co_freevars
        return describe((value.co_code, value.co_exceptiontable, *names, value.co_consts))
    if isinstance(value, np.ndarray):
        return hashed(value.dtype, value.shape, value.tobytes())
    if isinstance(value, tuple):
        return hashed(getattr(value, "_fields", ""), *map(describe, value))
    if isinstance(value, type) and issubclass(value, tuple):
        return hashed(getattr(value, "_fields", ""), getattr(value, "_field_defaults", ""))
    if isinstance(value, ModuleType) or callable(value):
        return f"{getattr(value, '__module__', '')}.{getattr(value, '__name__', value)}"
    return repr(value)


def hashed(*parts: Any) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:24]


@cache
def source(path: str) -> str:
    return hashed(Path(path).read_bytes())


@cache
def environment() -> str:
    """What shapes all compiled code without being called by it."""
    top, config = Path(__file__).parents[1], vars(numba.config)
    paths = (
        *top.glob("cpu/*.py"),
        *top.glob("graph/**/*.py"),
        *(top / f"core/{x}.py" for x in _CORE),
    )
    files = [source(str(path)) for path in sorted(paths)]
    return hashed(files, [config[key] for key in ("BOUNDSCHECK", "CPU_NAME", "CPU_FEATURES")])
