"""Writing one HDF5 file, in the newest version of the format."""

import os
from io import FileIO
from pathlib import Path
from typing import Any
from zlib import crc32

import h5py
import numpy as np

from .plan import Plan
from .reader import FORMAT, VERSION, checksum
from .table import CURVES, GROUPS, Fetch, Index

BLOCK_ENTRIES = 2**18  # of a group's arrays, in memory at a time
LAYOUT = "v108", "v108"  # HDF5 1.8 is the oldest layout that has checksums of its own structures


class _DeferringFile(FileIO):
    """Hides a failed write until `check`, since HDF5 crashes the process on a full disk."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        try:
            while rest and not self.failure:
                rest = rest[super().write(rest) :]
        except OSError as failure:
            self.failure = failure
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as failure:
            self.failure = self.failure or failure
            return 0

    def check(self) -> None:
        if self.failure:
            raise self.failure


def write(path: Path, plan: Plan, part: bool, index: Index, fetch: Fetch) -> None:
    """Write a file through to the disk."""
    with _DeferringFile(path, "w+") as output:
        with h5py.File(output, "w", libver=LAYOUT) as file:
            fingerprint = np.bytes_(plan.fingerprint())
            file.attrs.update(format=FORMAT, version=VERSION, fingerprint=fingerprint)
            for group in GROUPS:
                _put_group(file, group, index, fetch, output)
            file.create_group("runs", track_order=True)
            for name, values in index.columns.items():
                output.check()
                _put(file, f"runs/{name}", values)
            if not part:
                _put(file, "plan", np.array(plan.model_dump_json(), object))
        output.check()
        os.fsync(output.fileno())


def _put_group(
    file: h5py.File, group: str, index: Index, fetch: Fetch, output: _DeferringFile
) -> None:
    """Write every run's curve or policy end to end, a block of runs at a time."""
    offsets = np.cumsum(np.append(0, index.sizes[group]))
    types = index.curve_types if group == CURVES else {"json": np.dtype(np.uint8)}
    _put(file, f"offsets/{group}", offsets)
    arrays = file.create_group(group, track_order=True)
    for name, dtype in types.items():
        arrays.create_dataset(name, (offsets[-1],), dtype)
    blocks, checksums = offsets[:-1] // BLOCK_ENTRIES, np.zeros(len(offsets) - 1, np.uint32)
    for block in np.unique(blocks):
        rows = np.flatnonzero(blocks == block)
        pieces = [
            {name: np.asarray(piece.get(name, ()), dtype) for name, dtype in types.items()}
            for piece in fetch(group, index.columns["run"][rows])
        ]
        checksums[rows] = list(map(checksum, pieces))
        for name, data in arrays.items():
            data[offsets[rows[0]] : offsets[rows[-1] + 1]] = np.concatenate(
                [piece[name] for piece in pieces]
            )
        output.check()
    file[f"checksums/{group}"] = checksums


def _put(file: h5py.File, name: str, values: np.ndarray) -> None:
    if values.dtype.kind == "O":  # no checksum of HDF5's covers text of variable length
        texts = np.array([text.encode() for text in values.flat], bytes).reshape(values.shape)
        values = texts.view(h5py.string_dtype(length=texts.itemsize))
    file.create_dataset(name, data=values).attrs["crc32"] = crc32(values.tobytes())
