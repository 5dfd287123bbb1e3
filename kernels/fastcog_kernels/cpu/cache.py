"""Compiled kernels on disk: one checksummed file each, in one folder of bounded size.

Numba chooses the folder and the contents. Its own files have no checksum, and are never removed.
"""

import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

import numba
from llvmlite.binding import address_of_symbol

from .digests import hashed

with suppress(ImportError):  # `_folder` then finds none, and nothing is cached
    from numba.core.compiler import CompileResult
    from numba.core.serialize import dumps
    from numba.core.caching import FunctionCache  # isort: skip

LIMIT = 256 * 2**20  # bytes
_SUM = sha256().digest_size


class DiskCache:
    """For a function whose name is a digest of all that it depends on: a file a signature.

    It stands in for Numba's own cache. If Numba's private parts have changed, it caches nothing.
    """

    cache_path = None  # which Numba's statistics ask for

    def __init__(self, name: str) -> None:
        self.name, self.folder = name, _folder(vars(numba.config)["CACHE_DIR"])

    def _path(self, signature: Any, context: Any) -> Path:
        versions = numba.__version__, sys.implementation.cache_tag, context.codegen().magic_tuple()
        return Path(self.folder or "", f"kernel-{hashed(self.name, str(signature), versions)}.nbc")

    def holds(self, signature: Any, context: Any) -> bool:
        return bool(self.folder) and self._path(signature, context).exists()

    def tally(self, more: int) -> int:
        """Add to a count that all processes keep for this function, and give it, or else 0."""
        if self.folder:
            path = self.folder / f"kernel-{hashed(self.name)}.tally"
            with suppress(OSError), path.open("ab", buffering=0) as file:
                file.write(b"." * more)
                return file.tell()
        return 0

    def load_overload(self, signature: Any, context: Any) -> Any:
        """None if the file is missing or damaged, so that the function is compiled again."""
        stored = _read(self._path(signature, context)) if self.folder else None
        with suppress(AttributeError, TypeError):
            return self._rebuilt(context, *stored[1]) if stored and stored[0] == signature else None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(AttributeError, TypeError, OSError):  # the file is lost, but not the code
            if self.folder and (contents := self._reduced(result)):
                _write(self._path(signature, result.target_context), (signature, contents))

    def _reduced(self, result: Any) -> tuple | None:
        if result.lifted or result.library.has_dynamic_globals:
            return None
        module = result.library._final_module
        outside = [
            x.name for x in (*module.functions, *module.global_variables) if x.is_declaration
        ]
        return [name for name in outside if not name.startswith("llvm.")], result._reduce()

    def _rebuilt(self, context: Any, outside: list[str], reduced: tuple) -> Any:
        if not all(map(address_of_symbol, outside)):
            context.refresh()  # which imports the rest of Numba, and so is seldom worth doing
        return CompileResult._rebuild(context, *reduced)


def remembered(key: Any, make: Callable[[], Any]) -> Any:
    """Keep code that is not a kernel's in the same folder. `key` is all that it depends on."""
    folder = _folder(vars(numba.config)["CACHE_DIR"])
    if not folder:
        return make()
    path = folder / f"kernel-{hashed(key, numba.__version__, sys.implementation.cache_tag)}.nbc"
    if (code := _read(path)) is None:
        code = make()
        with suppress(OSError):
            _write(path, code)
    return code


@cache
def _folder(setting: str) -> Path | None:
    """Where Numba would cache a function of this file, given its setting."""
    with suppress(Exception):  # no folder is writable, or Numba's private class has changed
        return Path(FunctionCache(_trim).cache_path)
    return None


def _read(path: Path) -> Any:
    try:
        stored = path.read_bytes()
        if sha256(stored[_SUM:]).digest() != stored[:_SUM]:
            return None
        contents = pickle.loads(stored[_SUM:])
    except Exception:  # a class in a signature may have moved, too
        return None
    with suppress(OSError):
        os.utime(path)
    return contents


def _write(path: Path, contents: Any) -> None:
    body, draft = dumps(contents), path.with_name(f"kernel-{uuid4().hex}.draft")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.write_bytes(sha256(body).digest() + body)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    _trim(path.parent)


def _trim(folder: Path) -> None:
    """Remove the files that were used longest ago, down to the limit."""
    found, size = [], 0
    for path in folder.glob("kernel-*"):
        with suppress(OSError):  # another process may be trimming too
            found.append((path.stat(), path))
    for status, path in sorted(found, key=lambda pair: -pair[0].st_mtime_ns):
        size += status.st_size
        if size > LIMIT:
            path.unlink(missing_ok=True)
