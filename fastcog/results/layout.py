"""What the reader and the writer of an HDF5 file agree on. docs/results-format.md describes it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from zlib import crc32

import numpy as np

from .table import Columns, Curve, RunTable

FORMAT, VERSION = "fastcog-results", 2
BLOCK_BYTES = 2 * 2**20  # read or written at a time


class Index(NamedTuple):
    """All that a file holds but for its curves and policies, which may be large."""

    columns: Columns
    curve_sizes: np.ndarray
    policy_sizes: np.ndarray
    curve_types: dict[str, np.dtype]


class Payload(NamedTuple):
    """The curves and policies of some runs."""

    curves: Sequence[Curve]
    policies: Sequence[bytes]


def widest(named: Iterable[tuple[str, np.dtype]]) -> dict[str, np.dtype]:
    """For each name, a type that holds all those given for it."""
    types: dict[str, np.dtype] = {}
    for name, dtype in named:
        types[name] = np.promote_types(types.get(name, dtype), dtype)
    return types


def index_of(table: RunTable) -> Index:
    types = widest((name, values.dtype) for curve in table.curves for name, values in curve.items())
    curve_sizes = np.array([len(curve.get("steps", ())) for curve in table.curves], int)
    return Index(table.columns, curve_sizes, np.array(list(map(len, table.policies)), int), types)


def checksum(arrays: Iterable[np.ndarray], so_far: int = 0) -> int:
    """The CRC-32 of their bytes, end to end."""
    for array in arrays:
        so_far = crc32(array.tobytes(), so_far)
    return so_far


def run_checksum(piece: dict[str, np.ndarray]) -> int:
    """The checksum of one run's curve or policy."""
    return checksum(piece[name] for name in sorted(piece))


def spans(rows: int, dtype: np.dtype) -> Iterator[slice]:
    step = max(1, BLOCK_BYTES // dtype.itemsize)
    return (slice(first, first + step) for first in range(0, rows, step))
