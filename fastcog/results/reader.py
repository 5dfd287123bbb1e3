"""Reading one HDF5 file, of any version of the format."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from sys import intern
from zlib import crc32

import h5py
import numpy as np

from ..base.files import HDF5_SIGNATURE, MAX_BYTES, PathLike, check_version
from ..base.inputs import InputError
from ..base.parsing import JSON_LIMITS, parse_json
from .plan import MAX_RUNS, Plan
from .table import GROUPS, KEYS, Index, Piece

FORMAT, VERSION = "fastcog-results", 2
SMALL, INFLATION = 32 * 2**20, 10  # a file that was compressed may hold more than its size
PLAN_LIMITS = JSON_LIMITS | {"objects and keys": (b"{:", 500_000)}  # a grid has many


class Replaced(FileNotFoundError):
    """A running sweep has put another file in the place of one that was being read."""


def checksum(piece: Piece) -> int:
    """The CRC-32 of the arrays' bytes, end to end in order of name."""
    return crc32(b"".join(piece[name].tobytes() for name in sorted(piece)))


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

    def whole(self, name: str, kinds: str, shape: tuple[int, ...] | None = None) -> np.ndarray:
        data = self.dataset(name, kinds, shape)
        values = data[...]
        if self.has_checksums and crc32(values.tobytes()) != data.attrs["crc32"]:
            raise ValueError(f"{name} fails its checksum")
        if values.ndim == 1 and values.dtype.kind in "OS":
            # Most rows repeat a few texts, and interning makes them share their memory.
            return np.array([intern(text.decode()) for text in values], object)
        return values

    def sizes(self, group: str, runs: int) -> np.ndarray:
        offsets = self.whole(f"offsets/{group}", "i", (runs + 1,))
        for name in self.file[group]:
            self.dataset(f"{group}/{name}", "biuf", (offsets[-1],))
        sizes = np.diff(offsets)
        if offsets[0] or np.any((sizes < 0) | (sizes > MAX_BYTES)):
            raise ValueError(f"its {group} do not match their offsets")
        return sizes

    def pieces(self, group: str, rows: np.ndarray, runs: np.ndarray) -> list[Piece]:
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
            for run in runs[sums != list(map(checksum, pieces))]:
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
        except (InputError, Replaced, MemoryError):
            raise
        except Exception as error:  # h5py raises errors of many kinds on a damaged file
            advice = ". Delete this part, and resume" if path.parent.suffix == ".parts" else ""
            raise InputError(f"{path} is cut short or damaged: {error}{advice}") from None


def read_plan(name: PathLike) -> Plan:
    path = Path(name)
    try:
        with _opened(path) as opened:
            if "plan" not in opened.file and path.parent.suffix == ".parts":
                whole = path.parent.with_suffix("")
                raise InputError(f"{path} is only a part: name {whole} instead")
            text = opened.whole("plan", "OS", ()).item()
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    try:
        return Plan(**parse_json(text, "its plan", PLAN_LIMITS))
    except (InputError, TypeError) as error:
        raise InputError(f"{path} is cut short or damaged: {error}") from None


def read_index(path: Path, plan: Plan) -> tuple[str, Index]:
    """The file's fingerprint and its index."""
    with _opened(path) as opened:
        if not plan.owns(opened.fingerprint):
            raise InputError(f"{path} holds runs of another sweep")
        file, runs = opened.file, min(len(opened.file["runs/run"]), MAX_RUNS)
        sizes = {group: opened.sizes(group, runs) for group in GROUPS}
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
        return opened.fingerprint, Index(columns, sizes, types)


def read_pieces(path: Path, fingerprint: str, group: str, runs: np.ndarray) -> list[Piece]:
    """The curves or policies of these runs, which must be in order."""
    with _opened(path) as opened:
        stored = opened.whole("runs/run", "i")
        if opened.fingerprint != fingerprint or not np.isin(runs, stored).all():
            raise Replaced(f"{path} keeps changing")
        return opened.pieces(group, np.searchsorted(stored, runs), runs)
