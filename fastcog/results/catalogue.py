"""The runs of several files, seen as one table: a results file and its parts, or shards."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import numpy as np

from ..base.files import PathLike
from ..base.inputs import InputError
from . import reader
from .layout import BLOCK_BYTES, Index, Payload, index_of, widest
from .plan import Plan
from .table import Curve, RunTable, one_each, stack, take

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


def read_plan(path: PathLike) -> Plan:
    try:
        return reader.read_plan(Path(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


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
        self.copies = stack([index.columns for index in indexes])
        self.owner = np.repeat(range(len(files)), [len(index.curve_sizes) for index in indexes])
        self.chosen = one_each(self.copies)
        self.index = Index(
            take(self.copies, self.chosen),
            np.concatenate([index.curve_sizes for index in indexes])[self.chosen],
            np.concatenate([index.policy_sizes for index in indexes])[self.chosen],
            widest(pair for index in indexes for pair in index.curve_types.items()),
        )

    def payload(self, rows: np.ndarray, curves: bool = True, policies: bool = True) -> Payload:
        """The curves and policies of these rows of `index`, which are in order."""
        runs, owners = self.index.columns["run"][rows], self.owner[self.chosen[rows]]
        found: dict[int, tuple[Curve, bytes]] = {}
        for owner in np.unique(owners):
            own = runs[owners == owner]
            payload = reader.read_payload(
                self.files[owner], self.fingerprints[owner], own, curves, policies
            )
            found.update(zip(own.tolist(), zip(*payload, strict=True), strict=True))
        ordered = [found[run] for run in runs.tolist()]
        return Payload([curve for curve, _ in ordered], [policy for _, policy in ordered])

    def blocks(self) -> Iterator[Payload]:
        """Every run's curve and policy, a few megabytes at a time."""
        index = self.index
        sizes = index.policy_sizes + index.curve_sizes * 8 * len(index.curve_types)
        block = np.cumsum(sizes) // BLOCK_BYTES
        for rows in np.split(np.arange(len(block)), np.flatnonzero(np.diff(block)) + 1):
            payload = self.payload(rows)
            found = index_of(RunTable({}, *payload))[1:3]
            if not np.array_equal(found, (index.curve_sizes[rows], index.policy_sizes[rows])):
                raise reader.Replaced("a results file keeps changing")  # a run was retried
            yield payload
