"""Adding runs to a results file so that no crash, signal or full disk can damage it.

Nothing is changed in place. Runs go to small whole files in FILE.parts, which are joined into a
new FILE at the end. A part is deleted only once its runs are on the disk elsewhere, so the worst
that a crash leaves is a run in two places, and readers keep one.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Event
from uuid import uuid4

import numpy as np

from ..base.files import PathLike, check_writable, replacing
from ..base.inputs import InputError
from . import draft
from .catalogue import UUID, Catalogue, parts_folder, with_parts
from .lease import leased
from .plan import Plan
from .reader import read_plan
from .table import Fetch, Index, Piece, Record, in_memory

MAX_SMALL_PARTS = 64  # which are then joined into one, so that a long sweep leaves few files


class Writer:
    """The one writer of a results file. Get it from `writing`."""

    def __init__(self, path: PathLike, plan: Plan, lease: Path) -> None:
        self.path, self.folder = Path(os.path.realpath(path)), parts_folder(path)
        self.name, self.lease = path, lease
        self.stored = read_plan(path) if self.path.exists() else None
        self.small: list[Path] = []
        if self.stored is None and self.parts():
            raise InputError(
                f"{self.folder} holds runs of a file that has gone: put {path} back, or delete "
                "that folder to start again"
            )
        if self.stored and (change := self.stored.revised(plan)):
            maker = self.stored.versions[-1].get("fastcog") if self.stored.versions else "?"
            raise InputError(
                f"{path} was made by {change}, whose runs may differ. It still opens. To add runs, "
                f"use the fastcog that made it ({maker}), or start again in a new file"
            )
        if self.stored and (conflict := self.stored.conflict(plan)):
            raise InputError(f"{path} holds another sweep, where {conflict}: use a new file")
        self.plan = self.stored.joined(plan) if self.stored else plan

    def parts(self) -> list[Path]:
        return with_parts(self.path)[1:]

    def files(self) -> list[Path]:
        return with_parts(self.path) if self.stored else []

    def begin(self) -> None:
        """Record the plan, before any run of it."""
        if self.stored is None:
            self._write(self.path, *in_memory([]))
            self.stored = self.plan
        elif self.stored != self.plan:
            self.compact()

    def add(self, records: Sequence[Record]) -> None:
        part = self._new_part()
        self._write(part, *in_memory(records))
        self.small.append(part)
        if len(self.small) >= MAX_SMALL_PARTS:
            small, self.small = self.small, []
            joined = Catalogue(small, self.plan)
            self._write(self._new_part(), joined.index, joined.fetch)
            _delete(small)

    def compact(self, catalogue: Catalogue | None = None) -> None:
        """Rewrite the file with all its runs, or with a catalogue that includes them."""
        parts = self.parts()
        if parts or catalogue or self.stored != self.plan:
            catalogue = catalogue or Catalogue(self.files(), self.plan)
            self._write(self.path, catalogue.index, catalogue.fetch)
            self.stored, self.small = self.plan, []
            _delete(parts)

    def _new_part(self) -> Path:
        return self.folder / f"{uuid4().hex}.h5"

    def _write(self, target: Path, index: Index, fetch: Fetch) -> None:
        abandoned = Event()

        def fetch_unless_abandoned(group: str, runs: np.ndarray) -> list[Piece]:
            if abandoned.is_set():
                raise InterruptedError
            return fetch(group, runs)

        contents = self.plan, target != self.path, index, fetch_unless_abandoned
        with (
            _naming(self.name),
            replacing(target, self.folder, self.path) as path,
            ThreadPoolExecutor(1) as pool,
        ):
            try:
                # HDF5 calls back into Python to write, and must not meet a Ctrl-C there.
                pool.submit(draft.write, path, *contents).result()
            finally:
                abandoned.set()
                # Whoever takes the lease after this check deletes the draft, so the renaming fails.
                if not self.lease.exists():
                    raise OSError("another sweep or merge has taken it over, or its parts are gone")


@contextmanager
def _naming(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        # A merge reads again when it finds that a running sweep has deleted a part.
        kind = FileNotFoundError if isinstance(error, FileNotFoundError) else OSError
        cause = error.strerror or error
        raise kind(f"cannot write {path}: {cause}. The runs stored so far are safe") from error


def _delete(files: Iterable[Path]) -> None:
    """Windows cannot delete a file that a reader has open, so a later join tries again."""
    for file in files:
        with suppress(OSError):
            file.unlink()


@contextmanager
def writing(path: PathLike, plan: Plan) -> Iterator[Writer]:
    """Refuses, and changes nothing, if the file is in use or is not of this plan."""
    check_writable(path, hdf5=True)
    folder = parts_folder(path)
    with ExitStack() as stack:
        with _naming(path):
            lease = stack.enter_context(leased(folder, path))
        _delete(folder.glob(f"*{UUID}.tmp"))  # the drafts of a writer that was killed or suspended
        yield Writer(path, plan, lease)
