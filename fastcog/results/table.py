"""Runs in memory: scalar columns, with each run's curve and policy where they are wanted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

Columns = dict[str, np.ndarray]
Curve = dict[str, np.ndarray]

SOLVED, UNSOLVED, ERROR = "solved", "unsolved", "error"
KEYS = {"run": int, "point": int, "seed": int, "status": object, "error": object}
"""The columns that every kind of run has."""


class Record(NamedTuple):
    """One run."""

    row: dict[str, Any]
    curve: Curve
    policy: bytes  # the text of a policy file, or nothing


@dataclass(frozen=True, eq=False)
class RunTable:
    columns: Columns
    curves: Sequence[Curve]
    policies: Sequence[bytes]

    @classmethod
    def of(cls, records: Iterable[Record]) -> Self:
        ordered = sorted(records, key=lambda record: record.row["run"])
        rows = [record.row for record in ordered]
        columns = _blank_keys()
        for name in dict.fromkeys(name for row in rows for name in row):
            present = [name in row for row in rows]
            values = _array([row[name] for row in rows if name in row])
            columns[name] = _blank(len(rows), values.dtype)
            columns[name][present] = values
        return cls(columns, [run.curve for run in ordered], [run.policy for run in ordered])


def _array(values: list[Any]) -> np.ndarray:
    return np.array(values, object if isinstance(values[0], str) else None)


def _blank(count: int, dtype: np.dtype) -> np.ndarray:
    """What a run that raised has in place of results."""
    return np.full(count, {"O": "", "f": np.nan}.get(dtype.kind, 0), dtype)


def _blank_keys() -> Columns:
    return {name: np.zeros(0, kind) for name, kind in KEYS.items()}


def stack(parts: Sequence[Columns]) -> Columns:
    """One table's rows after another's."""
    parts = [_blank_keys(), *parts]
    dtypes = {name: column.dtype for part in parts for name, column in part.items()}
    return {
        name: np.concatenate(
            [part[name] if name in part else _blank(len(part["run"]), dtype) for part in parts]
        )
        for name, dtype in dtypes.items()
    }


def one_each(columns: Columns) -> np.ndarray:
    """A row for each run, in order: the first copy that finished, or else the last that raised."""
    raised, rows = columns["status"] == ERROR, np.arange(len(columns["run"]))
    order = np.lexsort((np.where(raised, -rows, rows), raised, columns["run"]))
    return order[np.unique(columns["run"][order], return_index=True)[1]]


def take(columns: Columns, rows: np.ndarray) -> Columns:
    return {name: column[rows] for name, column in columns.items()}
