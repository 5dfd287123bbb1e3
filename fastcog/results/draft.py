"""Writing one HDF5 file, in the newest version of the format."""

import os
from collections.abc import Iterable
from io import FileIO
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from .layout import FORMAT, VERSION, Index, Payload, checksum, run_checksum, spans
from .plan import Plan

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


def write(path: Path, plan: Plan, part: bool, index: Index, blocks: Iterable[Payload]) -> None:
    """Write a file through to the disk, with one block of runs in memory at a time."""
    with _DeferringFile(path, "w+") as output:
        with h5py.File(output, "w", libver=LAYOUT) as file:
            fingerprint = np.bytes_(plan.fingerprint())
            file.attrs.update(format=FORMAT, version=VERSION, fingerprint=fingerprint)
            _lay_out(file, index)
            _fill(file, index, blocks, output)
            for name, values in index.columns.items():
                output.check()
                (_put_texts if values.dtype.kind == "O" else _put)(file, f"runs/{name}", values)
            if not part:
                text = plan.model_dump_json().encode()
                _put(file, "plan", np.array(text, h5py.string_dtype(length=len(text))))
        output.check()
        os.fsync(output.fileno())


def _lay_out(file: h5py.File, index: Index) -> None:
    _put(file, "offsets/curves", np.cumsum(np.append(0, index.curve_sizes)))
    _put(file, "offsets/policies", np.cumsum(np.append(0, index.policy_sizes)))
    file.create_group("runs", track_order=True)
    curves = file.create_group("curves", track_order=True)
    for name, dtype in index.curve_types.items():
        curves.create_dataset(name, (index.curve_sizes.sum(),), dtype)
    file.create_dataset("policies/json", (index.policy_sizes.sum(),), np.uint8)


def _fill(file: h5py.File, index: Index, blocks: Iterable[Payload], output: _DeferringFile) -> None:
    sums: dict[str, list[int]] = {"curves": [], "policies": []}
    filled, types = dict.fromkeys(sums, 0), index.curve_types.items()
    for curves, policies in blocks:
        stored = {
            "curves": [{k: np.asarray(curve.get(k, ()), t) for k, t in types} for curve in curves],
            "policies": [{"json": np.frombuffer(text, np.uint8)} for text in policies],
        }
        for group, pieces in stored.items():
            sums[group] += map(run_checksum, pieces)
            filled[group] = _append(file[group], filled[group], pieces)
        output.check()
    for group, found in sums.items():
        file[f"checksums/{group}"] = np.array(found, np.uint32)


def _append(group: h5py.Group, start: int, pieces: list[dict[str, np.ndarray]]) -> int:
    """Write the pieces from `start` on, and give the position after them."""
    end = start
    for name, data in group.items():
        end = start + sum(len(piece[name]) for piece in pieces)
        if end > start:
            data[start:end] = np.concatenate([piece[name] for piece in pieces])
    return end


def _put(file: h5py.File, name: str, values: np.ndarray) -> None:
    file.create_dataset(name, data=values).attrs["crc32"] = checksum([values])


def _put_texts(file: h5py.File, name: str, texts: np.ndarray) -> None:
    """Store texts at a fixed length, since no checksum covers those of variable length."""
    encoded = {text: text.encode() for text in {" ", *texts}}
    dtype = h5py.string_dtype(length=max(map(len, encoded.values())))
    data, so_far = file.create_dataset(name, texts.shape, dtype), 0
    for span in spans(len(texts), dtype):
        data[span] = block = np.array([encoded[text] for text in texts[span]], dtype)
        so_far = checksum([block], so_far)
    data.attrs["crc32"] = so_far
