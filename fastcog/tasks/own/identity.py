"""The digests by which a sweep knows a user's task: all that its functions can reach.

Counting too much only refuses a resume, while counting too little mixes two plants in one file. So
a module, class or object counts whole, whatever is read from it. Code and values are taken from
memory, since a notebook has no source file and a file may have been edited since it was imported.
"""

import copyreg
import ctypes
import dataclasses
import inspect
import os
import random
import sys
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from hashlib import file_digest, sha256
from importlib.util import find_spec
from pathlib import PurePath
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

from fastcog_kernels.cpu.reach import instructions, nested
from fastcog_kernels.graph.owners import cells

from ..description import Description
from .places import OURS, installed, is_local

# A sweep stores the parameters and settings itself, and the others change no result.
UNCOUNTED = {"name", "params", "limits", "settings", "state_names", "actions", "units"}
TRUSTED = {*OURS, "numpy", "numba", *sys.stdlib_module_names}  # known by name alone
SCALARS = {type(None), type(...), bool, int, float, complex, str, range}
OPAQUE = random.Random, np.random.Generator, np.random.RandomState, type(os.environ)
SOURCES = "its source files"

Digests = dict[str, str]

_before_runs: dict[str, Digests] = {}  # a task's digests before its runs, by those after them


def task_digests(task: Description) -> Digests:
    """A digest for each name that the task reaches, so that a refusal can name what changed."""
    now = _Walk(task).digests()
    return _before_runs.get(str(now), now)


@contextmanager
def running(task: Description) -> Iterator[None]:
    """What an uncompiled task's own runs change in it, such as a counter, is no edit."""
    before = None if task.compiled else task_digests(task)
    try:
        yield
    finally:
        if before:
            _before_runs[str(_Walk(task).digests())] = before


def _roots(task: Description) -> dict[str, Any]:
    """The fields from which the walk begins."""
    roots = {
        field.name: getattr(task, field.name)
        for field in dataclasses.fields(Description)
        if field.name not in UNCOUNTED and getattr(task, field.name) is not field.default
    }
    if not task.inputs:  # as in the files of tasks that could have none
        del roots["inputs"]
    constraints = roots.pop("constraints")
    if sources := getattr(task, "sources", None):  # we derive an environment's other fields
        roots = {name: x for name, x in roots.items() if callable(x) and _package(x) not in OURS}
        roots |= {"environment": sources, "success": task.success}
    if constraints:  # by place, since the state's names are not counted
        roots["constraints"] = [constraints.get(name) for name in task.variables]
    if hasattr(task.params, "template"):  # a dataclass, whose methods and constants the step reads
        roots["the class of params"] = task.params.template
    return roots | {"actions": len(task.actions), "params": tuple(task.params)}


class _Walk:
    """Visits all that a task reaches, and hashes each value under the variable that led to it."""

    def __init__(self, task: Description) -> None:
        self.package = _package(task.step)
        self.waiting = deque(_roots(task).items())
        self.hashes: dict[str, Any] = defaultdict(sha256)
        self.counts: Counter[str] = Counter()
        self.seen: dict[int, tuple[str, int, Any]] = {}  # the value is kept so that its id is too
        self.texts: list[tuple[str, str]] = []  # any of which may name a data file
        self.mentioned = set(_roots(task))  # by the task's code
        self.in_modules: set[str] = set()
        self.sources: set[str] = set()
        self.met_opaque = False

    def digests(self) -> Digests:
        while self.waiting:
            name, value = self.waiting.popleft()
            label, *inside = self.visit(name, value)
            self.hashes[name].update(f"{label!a} {len(inside)};".encode())
            self.waiting += ((name, part) for part in inside)
        folders = sorted({"", *map(os.path.dirname, self.sources)})
        for name, text in self.texts:
            # A module may also name the sweep's own output, which no step mentions.
            if name in self.mentioned or name not in self.in_modules:
                found = {_file_digest(os.path.join(folder, text)) for folder in folders}
                self.hashes[name].update("".join(sorted(found)).encode())
        if self.met_opaque:
            self.hashes[SOURCES].update("".join(sorted(map(_file_digest, self.sources))).encode())
        return {name: total.hexdigest()[:16] for name, total in sorted(self.hashes.items())}

    def visit(self, name: str, value: Any) -> list[Any]:
        """A label for the value, and then the values inside it."""
        if isinstance(value, str | PurePath):
            self.texts.append((name, str(value)))
        if type(value) in SCALARS:
            return [hex(value) if type(value) is int else value]
        if type(value) is bytes:
            return [sha256(value).digest()]
        if id(value) in self.seen:
            return [self.seen[id(value)][:2]]
        if type(value) not in (tuple, frozenset):  # Python may share equal ones, or not
            self.counts[name] += 1
            self.seen[id(value)] = name, self.counts[name], value
        if isinstance(value, ModuleType | FunctionType | type):
            return self.users_code(value) if self.is_users(value) else _library_code(value)
        if parts := _parts(value):
            return parts
        self.met_opaque = True
        return ["opaque", type(value)]

    def is_users(self, code: Any) -> bool:
        homes = [_home(code)]
        if isinstance(code, FunctionType):  # functools.wraps may have changed its module
            homes.append(code.__globals__.get("__name__", "__main__"))
        in_package = _package(code) == self.package and self.package not in TRUSTED
        return in_package or any(is_local(home) for home in homes if home)

    def users_code(self, code: Any) -> list[Any]:
        variables = _public(vars(code))
        parts = [type(code), getattr(code, "__bases__", ())]
        if isinstance(code, FunctionType):
            self.sources.add(code.__code__.co_filename)
            self.mentioned.update(*(inner.co_names for inner in nested(code.__code__)))
            parts += code.__code__, code.__defaults__, code.__kwdefaults__, variables
            variables = _outer_variables(code)
        elif isinstance(code, ModuleType):
            self.in_modules.update(variables)
        self.waiting += variables.items()
        return ["code", *parts]


def _parts(value: Any) -> list[Any] | None:
    """A label and the contents of any value but code, or None if it cannot be looked into."""
    kind = type(value)
    if kind in (tuple, list):
        return [kind.__name__, *value]
    if kind in (dict, MappingProxyType):
        return ["dict", *value.items()]
    if kind in (set, frozenset):
        return ["set", *sorted(value, key=repr)]
    if isinstance(value, CodeType):
        names = value.co_names, value.co_varnames, value.co_freevars, value.co_argcount
        return [(value.co_code, value.co_exceptiontable, names), *value.co_consts]
    if isinstance(value, MethodType):
        return ["method", value.__func__, value.__self__]
    if isinstance(value, property):
        return ["property", value.fget, value.fset]
    if isinstance(value, cached_property):
        return ["property", value.func]
    if inspect.isgetsetdescriptor(value):  # of a native class
        return [value.__name__]
    if isinstance(value, Description):
        return ["task", _roots(value), dict(value.params)]
    if isinstance(value, ctypes.CDLL):  # its handle is an address
        return ["library", value._name]
    wraps = inspect.getattr_static(value, "__wrapped__", None) is not None
    if wraps and _package(kind) in TRUSTED:  # staticmethod, numba.njit, functools.cache
        return [kind.__name__, value.__wrapped__]
    return None if isinstance(value, OPAQUE) else _pickled(value)


def _pickled(value: Any) -> list[Any] | None:
    """What pickle would store of an object."""
    reducer = copyreg.dispatch_table.get(type(value))
    try:
        recipe = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:  # such as a lock, an open file or a native simulator
        return None
    if isinstance(recipe, str):
        return [recipe, type(value)]
    return ["object", type(value), *(list(x) if isinstance(x, Iterator) else x for x in recipe)]


def _public(namespace: Mapping[str, Any]) -> dict[str, Any]:
    """Without Python's own entries, some of which hold paths."""
    return {
        name: value
        for name, value in sorted(namespace.items())
        if not name.startswith(("__annotate", "_abc_"))
        and (callable(value) or not name.startswith("__"))
    }


def _outer_variables(function: FunctionType) -> dict[str, Any]:
    """The globals, cells, modules and environment variables that a function can read."""
    codes, scope = list(nested(function.__code__)), function.__globals__
    steps = instructions(function.__code__)
    loaded = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    if loaded & {"globals", "eval", "exec"}:
        loaded |= scope.keys()
    found = _public({name: scope[name] for name in loaded & scope.keys()})

    names = {name for code in codes for name in code.co_names}
    texts = [x for code in codes for x in code.co_consts if isinstance(x, str)]
    texts += [x for x in found.values() if isinstance(x, str)]
    if names & {"environ", "getenv"}:
        found |= {f"${text}": os.environ[text] for text in texts if text in os.environ}
    if names & {"import_module", "__import__", "modules"}:
        found |= {f"import {text}": _imported(text, scope, ["*"], 0) for text in texts}
    # An import statement loads its level, then its list of names, and then the module.
    for level, listed, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            module = _imported(step.argval, scope, listed.argval, level.argval)
            found[f"import {step.argval}"] = module
    return found | cells(function)


def _imported(name: str, scope: dict[str, Any], listed: Any, level: int) -> ModuleType | None:
    """A module of the user's. No library is imported, since that can be slow or noisy."""
    with suppress(Exception):  # the task may never reach this import
        spec = None if level else find_spec(name.partition(".")[0])
        if level or (spec and not installed(spec.origin) and spec.name not in TRUSTED):
            return __import__(name, scope, None, listed, level)
    return None


def _library_code(code: Any) -> list[Any]:
    """Its name, what it closes over and, unless it is trusted, its version and source file."""
    label = [_home(code), getattr(code, "__qualname__", "")]
    if _package(code) not in TRUSTED:
        label.append(str(getattr(sys.modules.get(_package(code)), "__version__", "")))
        with suppress(TypeError, OSError):  # native code
            label.append(_file_digest(inspect.getfile(code)))
    return [label, *(cells(code).values() if isinstance(code, FunctionType) else ())]


def _home(value: Any) -> str:
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    return str(name or "")


def _package(value: Any) -> str:
    return _home(value).partition(".")[0]


def _file_digest(path: str) -> str:
    """Empty if there is no such file."""
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file_digest(file, "sha256").hexdigest()
    return ""
