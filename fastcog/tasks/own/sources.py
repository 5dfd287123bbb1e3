"""Loading `FILE.py:NAME` and `MODULE:NAME` from the source as it is now.

Python trusts a `.pyc` whose source has the same size and the same second, and never runs a module
twice. So the file, and the modules beside it, are compiled afresh and then forgotten.
"""

import ast
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from runpy import run_path
from threading import RLock
from types import CodeType, ModuleType
from typing import Any

from ...base.files import read_bytes
from ...base.inputs import InputError
from .places import explained, installed, is_local

_lock = RLock()  # the import system is shared


def run(where: str) -> dict[str, Any]:
    """The names that a file or a module defines, when run afresh."""
    is_file = where.lower().endswith(".py")
    path = Path(os.path.expanduser(where))
    if is_file:
        read_bytes(path)  # for its plain refusals
    folder = path.resolve().parent if is_file else _folder_of(where.partition(".")[0])
    try:
        with _lock, redirect_stdout(sys.stderr), _fresh_imports(folder):  # stdout is for results
            if is_file:  # whose own name might be a library's
                _compiled(folder, path.resolve())  # for its refusals
                return run_path(str(path.resolve()), run_name="fastcog_task_file")
            _refuse_shadow(folder, where)
            return vars(import_module(where))
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {where}: {explained(error)}") from error


def _folder_of(top: str) -> Path:
    folders = [Path(entry).resolve() for entry in ("", *sys.path) if not installed(entry)]
    return next((folder for folder in folders if _holds(folder, top)), folders[0])


def _holds(folder: Path, top: str) -> bool:
    return os.path.isfile(folder / f"{top}.py") or os.path.isdir(folder / top)


def _shadow(folder: Path, name: str) -> Path | None:
    """The user's file that has the name of a standard module, if there is one."""
    top = name.partition(".")[0]
    files = folder / f"{top}.py", folder / top / "__init__.py"
    standard = top in sys.stdlib_module_names and top not in sys.builtin_module_names
    return next((file for file in files if standard and file.is_file()), None)


def _refuse_shadow(folder: Path, name: str, importer: Path | None = None) -> None:
    """The import would give the standard module, and so the user's would silently go unused."""
    if (file := _shadow(folder, name)) and file != importer:
        raise InputError(f"{file.relative_to(folder)} has the name of a standard module: rename it")


def _compiled(folder: Path, file: Path) -> CodeType:
    tree = ast.parse(file.read_bytes(), file)
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                _refuse_shadow(folder, alias.name, file)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            _refuse_shadow(folder, str(node.module), file)
    return compile(tree, file, "exec", dont_inherit=True)


class _SourceOnly(SourceFileLoader):
    folder: Path

    def get_code(self, fullname: str) -> CodeType:
        return _compiled(self.folder, Path(self.path))


class _Finder:
    """Finds the user's modules as Python would, and keeps their `.pyc` files out of it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] in sys.stdlib_module_names:  # a library must get the standard one
            others = path or [entry for entry in sys.path if Path(entry).resolve() != self.folder]
            return PathFinder.find_spec(name, others) if _shadow(self.folder, name) else None
        spec = PathFinder.find_spec(name, path) if is_local(name) else None
        if not spec or type(spec.loader) is not SourceFileLoader or installed(spec.origin):
            return None
        spec.loader = loader = _SourceOnly(name, str(spec.origin))
        loader.folder = self.folder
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

    before, finder = take_siblings(), _Finder(folder)
    sys.meta_path.insert(0, finder)
    try:
        with on_path(str(folder)):
            yield
    finally:
        sys.meta_path.remove(finder)
        take_siblings()
        sys.modules.update(before)
