"""Reading small files, and writing files whole or not at all."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from time import sleep
from typing import Any, TypeVar, get_args
from uuid import uuid4

from .inputs import InputError, Model, normalise, normalise_keys
from .parsing import parse_json
from .texts import naming

PathLike = str | os.PathLike[str]
M = TypeVar("M", bound=Model)

MAX_BYTES = 64 * 2**20
HDF5_SIGNATURE = b"\x89HDF"
POLICY_HEAD = re.compile(rb'\s*{\s*"format":\s*"fastcog-policy"')
SOURCE_NAME = re.compile(
    r".*\.(py[iwx]?|pxd|ipynb|toml|[ch](pp|xx)?|cc|hh|cuh?|ino|rs|go|java|kt|swift|cs|[jt]sx?|jl|r|m"
    r"|f(90)?|lua|pl|rb|sql|(ba|z)?sh|bat|ps1|sbatch|slurm|tex|mk|cmake)|makefile|dockerfile",
    re.IGNORECASE,
)
RETRY_SECONDS = 0.01, 0.1, 0.5, 1.0, 3.0  # between tries at replacing a file that is open


def read_bytes(path: PathLike, limit: int = MAX_BYTES) -> bytes:
    try:
        with open(path, "rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > limit:
        raise InputError(f"{path} is over the limit of {limit >> 20} MiB")
    return data


def read_json(path: PathLike, model: type[M]) -> M:
    """One of our JSON files. The model's fields give its format and its versions."""
    return record_of(path, model, read_fields(path, model))


def read_fields(path: PathLike, model: type[Model]) -> dict[str, Any]:
    format = model.model_fields["format"].default
    version = max(get_args(model.model_fields["version"].annotation))
    fields = parse_json(read_bytes(path), path)
    fields = normalise_keys(fields) if isinstance(fields, dict) else {}
    if normalise(fields.get("format")) != format:
        raise InputError(f'{path} is not a {format} file: it lacks "format": "{format}"')
    if "version" not in fields:
        raise InputError(f'{path} lacks "version": {version}')
    if isinstance(fields["version"], int | float):
        check_version(path, fields["version"], version)
    return fields


def check_version(path: PathLike, found: float, newest: int) -> None:
    if found > newest:
        raise InputError(
            f"{path} has format version {found}, and this fastcog reads up to {newest}: "
            "upgrade fastcog"
        )


def record_of(path: PathLike, model: type[M], fields: dict[str, Any]) -> M:
    try:
        return model(**fields)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _head(path: PathLike) -> bytes:
    if not os.path.isfile(path):
        return b""
    with open(path, "rb") as file:
        return file.read(64)


def is_hdf5(path: PathLike) -> bool:
    return _head(path).startswith(HDF5_SIGNATURE)


def _is_source(path: PathLike) -> bool:
    """Whether a file holds code or a spec, and not something that we wrote under such a name."""
    head, names = _head(path), map(os.path.basename, (path, os.path.realpath(path)))
    if not head or head.startswith(HDF5_SIGNATURE) or POLICY_HEAD.match(head):
        return False
    return head.startswith(b"#!") or any(map(SOURCE_NAME.fullmatch, names))


def check_writable(path: PathLike, hdf5: bool = False, ours: bool = False) -> None:
    """Refuse now what could not be written after the work is done, or would destroy other work.

    `ours` says that the file there is source code that we wrote, and that nobody has edited.
    """
    target = Path(os.path.realpath(path))
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"cannot write {path}: it is not an ordinary file")
        if not hdf5 and is_hdf5(target):
            raise InputError(f"{path} is an HDF5 file, and is left as it is: use another name")
        if not ours and _is_source(path):
            raise InputError(f"{path} is source code, and is left as it is: use another name")
        TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def free_name(path: PathLike) -> Path:
    """A name beside `path` that nothing has: pole.unconfirmed.json, then -2 and so on."""
    path = Path(path)
    numbers = (f"-{number}" if number > 1 else "" for number in count(1))
    names = (path.with_stem(f"{path.stem}.unconfirmed{number}") for number in numbers)
    return next(name for name in names if not os.path.lexists(name))


def write_atomically(path: PathLike, data: bytes, ours: bool = False) -> None:
    """After a crash or a full disk, `path` holds either its old contents or all of `data`."""
    check_writable(path, data.startswith(HDF5_SIGNATURE), ours)
    target = Path(os.path.realpath(path))
    with naming(path), replacing(target, target.parent, target) as draft, open(draft, "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def replacing(target: Path, folder: Path, like: Path) -> Iterator[Path]:
    """Yield an empty file in `folder`, then move it to `target` with the permissions of `like`."""
    draft = folder / f".{uuid4().hex}.tmp"
    try:
        draft.touch(0o600 if like.exists() else 0o666, exist_ok=False)
        yield draft
        with suppress(OSError, AttributeError):  # a new file, another's group, or Windows
            os.chown(draft, -1, like.stat().st_gid)
        with suppress(OSError):  # a new file, or a file system without modes
            shutil.copymode(like, draft)
        _replace(draft, target)
        _sync(target.parent)
    finally:
        draft.unlink(missing_ok=True)


def _replace(draft: Path, target: Path) -> None:
    """Try several times, because Windows refuses while another program reads the target."""
    for seconds in RETRY_SECONDS:
        with suppress(PermissionError):
            return os.replace(draft, target)
        sleep(seconds)
    os.replace(draft, target)


def _sync(folder: Path) -> None:
    """Make a renaming outlast a power cut, on the file systems that can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
