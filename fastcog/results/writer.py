"""Adding runs to a results file so that no crash, signal or full disk can damage it.

Nothing is changed in place. Runs go to small whole files in FILE.parts, which are joined into a
new FILE at the end. A part is deleted only once its runs are on the disk elsewhere, so the worst
that a crash leaves is a run in two places, and readers keep one.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Event
from uuid import uuid4

from filelock import FileLock, Timeout

from ..base.files import PathLike, check_writable, replacing
from ..base.inputs import InputError
from . import draft
from .catalogue import UUID, Catalogue, parts_folder, read_plan, with_parts
from .layout import Index, Payload, index_of
from .plan import Plan
from .table import Record, Table

FOLD = 64  # small parts that are joined into one, so that a long sweep leaves few files


class Writer:
    """The one writer of a results file. Get it from `writing`."""

    def __init__(self, path: PathLike, plan: Plan) -> None:
        self.path, self.folder = Path(os.path.realpath(path)), parts_folder(path)
        self.name = path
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
            self._write(self.path, index_of(Table.of([])), [])
            self.stored = self.plan
        elif self.stored != self.plan:
            self.compact()

    def add(self, records: Sequence[Record]) -> None:
        table, part = Table.of(records), self._new_part()
        self._write(part, index_of(table), [Payload(table.curves, table.policies)])
        self.small.append(part)
        if len(self.small) >= FOLD:
            small, self.small = self.small, []
            joined = Catalogue(small, self.plan)
            self._write(self._new_part(), joined.index, joined.blocks())
            _delete(small)

    def compact(self, catalogue: Catalogue | None = None) -> None:
        """Rewrite the file with all its runs, or with a catalogue that includes them."""
        parts = self.parts()
        if parts or catalogue or self.stored != self.plan:
            catalogue = catalogue or Catalogue(self.files(), self.plan)
            self._write(self.path, catalogue.index, catalogue.blocks())
            self.stored, self.small = self.plan, []
            _delete(parts)

    def _new_part(self) -> Path:
        return self.folder / f"{uuid4().hex}.h5"

    def _write(self, target: Path, index: Index, blocks: Iterable[Payload]) -> None:
        abandoned = Event()
        contents = self.plan, target != self.path, index, _until(abandoned, blocks)
        try:
            # HDF5 calls back into Python to write, and must not meet a Ctrl-C there.
            with replacing(target, self.folder, self.path) as path, ThreadPoolExecutor(1) as pool:
                try:
                    pool.submit(draft.write, path, *contents).result()
                finally:
                    abandoned.set()
        except FileNotFoundError:
            raise
        except OSError as error:
            message = f"cannot write {self.name}: {error.strerror}. The runs stored so far are safe"
            raise OSError(message) from error


def _until(abandoned: Event, blocks: Iterable[Payload]) -> Iterator[Payload]:
    for block in blocks:
        if abandoned.is_set():
            raise InterruptedError
        yield block


def _delete(files: Iterable[Path]) -> None:
    """Windows keeps a file that a reader has open. A later join deletes it."""
    for file in files:
        _tidy(file.unlink)


@contextmanager
def writing(path: PathLike, plan: Plan) -> Iterator[Writer]:
    """Refuses, and changes nothing, if the file is in use or is not of this plan."""
    check_writable(path, hdf5=True)
    file = parts_folder(path) / "lock"
    with ExitStack() as stack:
        stack.callback(_tidy, file.parent.rmdir)  # it stays if it holds parts
        try:
            # The system frees this lock when its process ends, so a kill leaves no stale one.
            stack.enter_context(FileLock(file, timeout=0))
        except Timeout:
            raise InputError(f"{path} is in use by another sweep or merge") from None
        stack.callback(_tidy, file.unlink)
        writer = Writer(path, plan)
        _delete(writer.folder.glob(f"*{UUID}.tmp"))  # drafts that a kill left
        yield writer


def _tidy(remove: Callable[[], None]) -> None:
    with suppress(OSError):
        remove()
