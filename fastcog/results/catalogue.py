"""The runs of several files, seen as one table: a results file and its parts, or shards."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import numpy as np

from ..base.files import PathLike
from . import reader
from .plan import Plan
from .table import ERROR, Columns, Index, Piece, size_of, stack

UUID = "[0-9a-f]" * 32  # how our parts and drafts are named

T = TypeVar("T")


def parts_folder(path: PathLike) -> Path:
    return Path(os.path.realpath(path) + ".parts")


def with_parts(path: PathLike) -> list[Path]:
    """A results file, and the parts that hold its newest runs."""
    return [Path(path), *sorted(parts_folder(path).glob(f"{UUID}.h5"))]


def with_retries(read: Callable[[], T]) -> T:
    """Read again if a running sweep joins its parts in the meantime."""
    for _ in range(10):
        with suppress(FileNotFoundError, PermissionError):  # Windows raises the second
            return read()
    return read()


class Catalogue:
    """A run may be in more than one file.

    `copies` has every row of every file, and `owner` gives each row's file. `chosen` picks one row
    for each run, and `index` has those rows, in order of run.
    """

    def __init__(self, files: Sequence[Path], plan: Plan) -> None:
        self.files = files
        self.fingerprints, indexes = zip(
            *(reader.read_index(file, plan) for file in files), strict=True
        )
        self.copies, sizes, types = stack(indexes)
        self.owner = np.repeat(range(len(files)), [len(index.columns["run"]) for index in indexes])
        self.chosen = _one_each(self.copies)
        self.index = Index(
            {name: column[self.chosen] for name, column in self.copies.items()},
            {group: lengths[self.chosen] for group, lengths in sizes.items()},
            types,
        )

    def fetch(self, group: str, runs: np.ndarray) -> list[Piece]:
        rows = np.searchsorted(self.index.columns["run"], runs)
        owners = self.owner[self.chosen[rows]]
        found: dict[int, Piece] = {}
        for owner in np.unique(owners):
            own = runs[owners == owner]
            pieces = reader.read_pieces(self.files[owner], self.fingerprints[owner], group, own)
            found.update(zip(own, pieces, strict=True))
        ordered = [found[run] for run in runs]
        if not np.array_equal(list(map(size_of, ordered)), self.index.sizes[group][rows]):
            raise reader.Replaced("a results file keeps changing")  # a run was tried again
        return ordered


def _one_each(columns: Columns) -> np.ndarray:
    """A row for each run, in order: the first copy that finished, or else the last that raised."""
    raised, rows = columns["status"] == ERROR, np.arange(len(columns["run"]))
    order = np.lexsort((np.where(raised, -rows, rows), raised, columns["run"]))
    return order[np.unique(columns["run"][order], return_index=True)[1]]
