"""Reading one HDF5 file, of any version of the format."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..base.files import HDF5_SIGNATURE, MAX_BYTES, check_version
from ..base.inputs import InputError
from ..base.parsing import JSON_LIMITS, parse_json
from .layout import FORMAT, VERSION, Index, Payload, checksum, run_checksum, spans
from .plan import MAX_RUNS, Plan
from .table import KEYS

SMALL, INFLATION = 32 * 2**20, 10  # a file that was compressed may hold more than its size
PLAN_LIMITS = JSON_LIMITS | {"objects and keys": (b"{:", 500_000)}  # a grid has many

_READ_ERRORS = (
    OSError,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
    RuntimeError,
    OverflowError,
)


class Replaced(FileNotFoundError):
    """A running sweep has put another file in the place of one that was being read."""


class _File:
    def __init__(self, path: Path, file: h5py.File, size: int) -> None:
        attributes = file.attrs
        if "fingerprint" not in attributes or "format" not in attributes:
            raise InputError(f"{path} is not a {FORMAT} file")
        check_version(path, attributes["version"], VERSION)
        self.has_checksums = "checksums" in file or attributes["version"] != 1
        # HDF5 has no checksum for text of variable length, and may hang if that is damaged.
        if not self.has_checksums and attributes["format"] != FORMAT:
            raise InputError(f"{path} is not a {FORMAT} file")
        self.fingerprint = os.fsdecode(attributes["fingerprint"])
        self.file, self.bytes_left = file, max(SMALL, INFLATION * size)

    def dataset(self, name: str, kinds: str, shape: tuple[int, ...] | None = None) -> h5py.Dataset:
        """A dataset, once its type and size are checked. A small file may claim any size."""
        data = self.file[name]
        if data.dtype.kind not in kinds or shape not in (None, data.shape):
            raise ValueError(f"{name} has the wrong type or length")
        self.bytes_left -= 0 if name == "policies/json" else data.nbytes
        if self.bytes_left < 0:
            raise ValueError("it claims more data than its size allows")
        return data

    def verify(self, data: h5py.Dataset, found: int) -> None:
        if self.has_checksums and found != data.attrs["crc32"]:
            raise ValueError(f"{data.name[1:]} fails its checksum")

    def whole(self, name: str, kinds: str, shape: tuple[int, ...] | None = None) -> np.ndarray:
        data = self.dataset(name, kinds, shape)
        if data.ndim == 1 and data.dtype.kind in "OS":
            return self.texts(data)
        values = data[...]
        self.verify(data, checksum([values]))
        return values

    def texts(self, data: h5py.Dataset) -> np.ndarray:
        column, found = np.empty(len(data), object), 0
        known: dict[bytes, str] = {}  # most rows repeat a few texts, and may share them
        for span in spans(len(data), data.dtype):
            found = checksum([block := data[span]], found)
            rows = block.tolist()
            known |= {text: text.decode() for text in set(rows) - known.keys()}
            column[span] = [known[text] for text in rows]
        self.verify(data, found)
        return column

    def sizes(self, group: str, runs: int) -> np.ndarray:
        offsets = self.whole(f"offsets/{group}", "i", (runs + 1,))
        for name in self.file[group]:
            self.dataset(f"{group}/{name}", "biuf", (offsets[-1],))
        sizes = np.diff(offsets)
        if offsets[0] or np.any((sizes < 0) | (sizes > MAX_BYTES)):
            raise ValueError(f"its {group} do not match their offsets")
        return sizes

    def pieces(self, group: str, rows: np.ndarray, runs: np.ndarray) -> list[dict[str, Any]]:
        first, last = rows[0], rows[-1] + 1
        offsets = self.file["offsets"][group][first : last + 1]
        span = {name: data[offsets[0] : offsets[-1]] for name, data in self.file[group].items()}
        edges = (offsets - offsets[0]).tolist()
        pieces = [
            {name: values[edges[row] : edges[row + 1]] for name, values in span.items()}
            for row in (rows - first).tolist()
        ]
        if self.has_checksums:
            sums = self.file["checksums"][group][first:last][rows - first]
            for run in runs[sums != list(map(run_checksum, pieces))]:
                raise ValueError(f"run {run} fails its checksum in {group}")
        return pieces


@contextmanager
def _opened(path: Path) -> Iterator[_File]:
    # Given a name, HDF5 would lock the file, and clash with any other use of it in this process.
    with open(path, "rb") as raw:
        if raw.read(len(HDF5_SIGNATURE)) != HDF5_SIGNATURE:
            raise InputError(f"{path} is not a {FORMAT} file")
        try:
            with h5py.File(raw, "r") as file:
                yield _File(path, file, os.fstat(raw.fileno()).st_size)
        except (InputError, Replaced):
            raise
        except _READ_ERRORS as error:
            advice = ". Delete this part, and resume" if path.parent.suffix == ".parts" else ""
            raise InputError(f"{path} is cut short or damaged: {error}{advice}") from None


def read_plan(path: Path) -> Plan:
    with _opened(path) as opened:
        if "plan" not in opened.file and path.parent.suffix == ".parts":
            raise InputError(f"{path} is only a part: name {path.parent.with_suffix('')} instead")
        try:
            return Plan(
                **parse_json(opened.whole("plan", "OS", ()).item(), "its plan", PLAN_LIMITS)
            )
        except InputError as error:
            raise ValueError(error) from None


def read_index(path: Path, plan: Plan) -> tuple[str, Index]:
    """The file's fingerprint and its index."""
    with _opened(path) as opened:
        if not plan.owns(opened.fingerprint):
            raise InputError(f"{path} holds runs of another sweep")
        file, runs = opened.file, min(len(opened.file["runs/run"]), MAX_RUNS)
        curves, policies = opened.sizes("curves", runs), opened.sizes("policies", runs)
        kinds = {name: "i" if kind is int else "OS" for name, kind in KEYS.items()}
        kinds |= {name: "biufOS" for name in file["runs"] if name not in KEYS}
        columns = {name: opened.whole(f"runs/{name}", kinds[name], (runs,)) for name in kinds}
        if np.any(np.diff(columns["run"], prepend=-1) <= 0):
            raise ValueError("its runs are out of order")
        if np.any(columns["point"] != columns["run"] % len(plan.points)):
            raise ValueError("its runs do not match its grid")
        if not plan.lists(columns["run"], columns["seed"]):
            raise InputError(f"{path} holds runs of another sweep, with other seeds")
        types = {name: data.dtype for name, data in file["curves"].items()}
        return opened.fingerprint, Index(columns, curves, policies, types)


def read_payload(
    path: Path, fingerprint: str, runs: np.ndarray, curves: bool, policies: bool
) -> Payload:
    """The curves or policies of these runs, which must be in order."""
    with _opened(path) as opened:
        stored = opened.whole("runs/run", "i")
        if opened.fingerprint != fingerprint or not np.isin(runs, stored).all():
            raise Replaced(f"{path} keeps changing")
        rows = np.searchsorted(stored, runs)
        texts = opened.pieces("policies", rows, runs) if policies else []
        return Payload(
            opened.pieces("curves", rows, runs) if curves else [{}] * len(runs),
            [text["json"].tobytes() for text in texts] or [b""] * len(runs),
        )
