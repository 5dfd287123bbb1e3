"""Keeping a second writer from a results file, without the file locks that network disks may lack.

A writer holds a *lease*: an empty file of its own, which it touches twice a second. A newcomer
watches any other lease, and gives way if that is touched. One that stays still is taken for a
killed writer's, and is deleted. No two machines' clocks are compared.
"""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread
from time import monotonic, sleep
from uuid import uuid4
from zlib import crc32

from ..base.inputs import InputError
from .catalogue import UUID

TOUCH_SECONDS = 0.5
EXPIRY_SECONDS = 10.0  # several times the coarsest file times in use, which go in steps of 2 s


@contextmanager
def leased(folder: Path, name: object) -> Iterator[Path]:
    """Yields the lease. A writer that is suspended may lose it, and must then change nothing."""
    lease, ended = folder / f"{uuid4().hex}-{_host()}-{os.getpid()}.lease", Event()
    try:
        folder.mkdir(exist_ok=True)
        lease.touch(exist_ok=False)
        Thread(target=_keep_touching, args=(lease, ended), daemon=True).start()
        # Ours is there before we look, so of two that begin together at least one sees the other.
        for other in set(folder.glob(f"{UUID}-*-*.lease")) - {lease}:
            with suppress(FileNotFoundError):  # its writer has just finished
                if _is_live(other):
                    raise InputError(f"{name} is in use by another sweep or merge")
                other.unlink()
        yield lease
    finally:
        ended.set()
        with suppress(OSError):
            lease.unlink(missing_ok=True)
            folder.rmdir()  # which fails if it holds parts


def _keep_touching(lease: Path, ended: Event) -> None:
    while not ended.wait(TOUCH_SECONDS):
        with suppress(OSError):
            os.utime(lease)


def _is_live(lease: Path) -> bool:
    first, deadline = _touched_at(lease), monotonic() + EXPIRY_SECONDS
    while monotonic() < deadline and not _has_exited(lease):
        sleep(TOUCH_SECONDS / 5)
        if _touched_at(lease) != first:
            return True
    return False


def _touched_at(lease: Path) -> int:
    with open(lease, "rb") as file:  # NFS may give an old time for a file that is not opened
        return os.fstat(file.fileno()).st_mtime_ns


def _has_exited(lease: Path) -> bool:
    """Whether its process was on this machine and is gone, which saves the wait."""
    *_, host, process = lease.stem.split("-")
    if host == _host() and os.name == "posix":  # on Windows, signal 0 is Ctrl-C
        try:
            os.kill(int(process), 0)
        except OSError as error:
            return isinstance(error, ProcessLookupError)
    return False


def _host() -> str:
    return f"{crc32(socket.gethostname().encode()):08x}"
