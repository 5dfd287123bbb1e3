"""Loading `FILE.py:NAME` and `MODULE:NAME` from the source as it is now.

Python trusts a `.pyc` whose source has the same size and the same second, and never runs a module
twice. So the file, and the modules beside it, are compiled afresh and then forgotten.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from threading import RLock
from traceback import extract_tb
from types import CodeType, ModuleType
from typing import Any

from fastcog_kernels.link import in_library

from ..files import read_bytes
from ..inputs import InputError, unknown
from ..task import Task

_OURS = ("fastcog", "fastcog_kernels")
_lock = RLock()  # the import system is shared


def load(where: str, name: str | None) -> Task:
    """The task called `name` in a file or module, or else its only one."""
    is_file = where.lower().endswith(".py")
    path = Path(os.path.expanduser(where))
    source = read_bytes(path) if is_file else b""
    try:
        with _lock, redirect_stdout(sys.stderr):  # standard output is for results
            module = _run(path.resolve(), source) if is_file else _import(where)
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {where}: {explained(error)}") from error
    tasks = {key: value for key, value in vars(module).items() if isinstance(value, Task)}
    if name in tasks or (not name and len(tasks) == 1):
        return tasks[name or next(iter(tasks))]
    if name in vars(module):
        raise InputError(f"{name} in {where} is a {type(vars(module)[name]).__name__}, not a Task")
    if not tasks:
        raise InputError(f"{where} defines no fastcog.Task")
    if not name:
        raise InputError(f"{where} has the tasks {', '.join(tasks)}: choose one as {where}:NAME")
    raise unknown(f"task in {where}", name, tasks)


def explained(error: BaseException) -> str:
    """An exception in one line, with the last line of the user's code that it passed through."""
    places = [(frame.filename, frame.lineno) for frame in extract_tb(error.__traceback__)]
    text = str(error)
    if isinstance(error, SyntaxError) and error.filename:
        text = error.msg
        places.append((error.filename, error.lineno))
    if not isinstance(error, InputError):
        text = f"{type(error).__name__}: {text}"
    return text[:300] + place(places)


def place(lines: list[tuple[str, Any]]) -> str:
    """The last of these lines that is a user's."""
    import fastcog_kernels

    homes = Path(__file__).parents[1], Path(fastcog_kernels.__file__).parent
    skipped = ("<frozen", "<string", *(f"{home}{os.sep}" for home in homes))
    skipped += (os.path.dirname(os.__file__),)
    theirs = [at for at in lines if not (at[0].startswith(skipped) or _installed(at[0]))]
    return f" ({Path(theirs[-1][0]).name}, line {theirs[-1][1]})" if theirs else ""


def is_local(name: str | None) -> bool:
    """Is this module the user's own, and not an installed one?"""
    if in_library(name) or str(name).partition(".")[0] in _OURS:
        return False
    return name == "__main__" or not _installed(getattr(sys.modules.get(str(name)), "__file__", ""))


def _installed(file: str | None) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(file or "").parts)


def _run(path: Path, source: bytes) -> ModuleType:
    module = ModuleType("fastcog_task_file")  # the file's own name might be a library's
    module.__file__ = str(path)
    with _fresh_imports(path.parent):
        sys.modules[module.__name__] = module  # dataclasses look for it
        try:
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        finally:
            sys.modules.pop(module.__name__, None)
    return module


def _import(name: str) -> ModuleType:
    top = name.partition(".")[0]
    folders = [Path(entry).resolve() for entry in ("", *sys.path) if not _installed(entry)]
    with _fresh_imports(next((f for f in folders if _holds(f, top)), folders[0])):
        return import_module(name)


def _holds(folder: Path, top: str) -> bool:
    return os.path.isfile(folder / f"{top}.py") or os.path.isdir(folder / top)


class _SourceOnly(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


class _Finder:
    """Finds the user's modules as Python would, and keeps their `.pyc` files out of it."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if is_local(name) else None
        if not spec or type(spec.loader) is not SourceFileLoader or _installed(spec.origin):
            return None
        spec.loader = _SourceOnly(name, str(spec.origin))
        return spec


@contextmanager
def on_path(folder: str) -> Iterator[None]:
    sys.path.insert(0, folder)
    invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(folder)


@contextmanager
def _fresh_imports(folder: Path) -> Iterator[None]:
    def take_siblings() -> dict[str, ModuleType]:
        tops = {name.partition(".")[0] for name in list(sys.modules)} - {"__main__"}
        tops = {top for top in tops if is_local(top) and _holds(folder, top)}
        names = [name for name in list(sys.modules) if name.partition(".")[0] in tops]
        return {name: sys.modules.pop(name) for name in names}

    before = take_siblings()
    sys.meta_path.insert(0, _Finder)
    try:
        with on_path(str(folder)):
            yield
    finally:
        sys.meta_path.remove(_Finder)
        take_siblings()
        sys.modules.update(before)
