"""Runs in memory. A run is a row of scalars, with one *piece* in each of two groups of arrays."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from ..policies.policy import Policy

Columns = dict[str, np.ndarray]
Piece = dict[str, np.ndarray]
"""Arrays of one length: the measures of a curve, or the bytes of a policy under "json"."""
Fetch = Callable[[str, np.ndarray], list[Piece]]
"""Takes a group and the numbers of some runs, in order, and gives their pieces."""

CURVES, POLICIES = GROUPS = "curves", "policies"
SOLVED, UNSOLVED, ERROR = "solved", "unsolved", "error"
KEYS = {"run": int, "point": int, "seed": int, "status": object, "error": object}
"""The columns that every kind of run has."""


class RunResult(NamedTuple):
    """What one run hands over to be stored."""

    row: Mapping[str, Any]
    """Numbers, truth values and texts, with `solved` among them and none of `KEYS`. Every run
    gives the same names. Name a timing `...seconds`."""
    curve: Piece
    """One of its measures is `steps`."""
    policy: "Policy | None"


class Record(NamedTuple):
    """One run, as it is stored."""

    row: dict[str, Any]
    pieces: dict[str, Piece]  # by group


class Index(NamedTuple):
    """All that a file holds but for its pieces, which may be large."""

    columns: Columns
    sizes: dict[str, np.ndarray]  # by group, the length of each run's piece
    curve_types: dict[str, np.dtype]


def size_of(piece: Piece) -> int:
    return max(map(len, piece.values()), default=0)


def in_memory(records: Iterable[Record]) -> tuple[Index, Fetch]:
    by_run = {record.row["run"]: record for record in records}
    index = stack([_index_of(by_run[run]) for run in sorted(by_run)])
    return index, lambda group, runs: [by_run[run].pieces[group] for run in runs]


def _index_of(record: Record) -> Index:
    row, pieces = record
    return Index(
        {name: np.array([x], object if isinstance(x, str) else None) for name, x in row.items()},
        {group: np.array([size_of(pieces[group])]) for group in GROUPS},
        {name: values.dtype for name, values in pieces[CURVES].items()},
    )


def stack(parts: Sequence[Index]) -> Index:
    """One table's rows after another's."""
    tables: list[Columns] = [{name: np.zeros(0, kind) for name, kind in KEYS.items()}]
    tables += [part.columns for part in parts]
    dtypes = {name: column.dtype for table in tables for name, column in table.items()}
    columns = {
        name: np.concatenate([_filled(table, name, dtype) for table in tables])
        for name, dtype in dtypes.items()
    }
    none = np.zeros(0, int)
    sizes = {group: np.concatenate([none, *(x.sizes[group] for x in parts)]) for group in GROUPS}
    curve_types: dict[str, np.dtype] = {}
    for part in parts:
        for name, dtype in part.curve_types.items():
            curve_types[name] = np.promote_types(curve_types.get(name, dtype), dtype)
    return Index(columns, sizes, curve_types)


def _filled(table: Columns, name: str, dtype: np.dtype) -> np.ndarray:
    """A column, or the fillers that runs which raised have in its place."""
    if name in table:
        return table[name]
    return np.full(len(table["run"]), {"O": "", "f": np.nan}.get(dtype.kind, 0), dtype)
