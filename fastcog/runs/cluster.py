"""The same runs on a Dask cluster."""

import logging
import pickle
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, nullcontext
from functools import lru_cache, partial
from threading import Lock
from time import monotonic
from typing import Any

import cloudpickle
import distributed
from distributed import Client, KilledWorker, get_client, get_worker
from distributed.versions import VersionMismatchWarning

from ..base.inputs import InputError
from ..base.versions import __version__
from ..engine.backends import cost_of
from ..engine.backends.devices import lack
from ..results.table import Record
from .job import Job, Order, Pool, attempt

CONNECT_SECONDS = 10
QUEUED = 512  # runs sent ahead, so that workers which join late find work
VERSIONS = {"fastcog": __version__, "Dask": distributed.__version__}
NOISY = "distributed", "distributed.client", "tornado.application", "asyncio"

_one_at_a_time = Lock()


class _Client(Client):
    def __init__(self, address: str) -> None:
        try:
            super().__init__(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except Exception:
            self.close()  # or it would hold up Python's exit, and then print a traceback
            raise


@contextmanager
def cluster(job: Job, address: str, jobs: int | None) -> Iterator[Pool]:
    try:
        pickled = cloudpickle.dumps((job.run, cost_of(job.task).threadsafe, job.device))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"{job.task.name} cannot be sent to a cluster: {error}") from None
    with ExitStack() as stack:
        # Dask logs a page of tracebacks for each failure, which we tell in one line.
        for logger in map(logging.getLogger, NOISY):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        stack.enter_context(
            warnings.catch_warnings(action="ignore", category=VersionMismatchWarning)
        )
        try:
            client = _Client(address)
            stack.callback(client.close)  # which cancels the runs that are left
            found, threads = client.get_versions(), sum(client.nthreads().values())
        except Exception as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {_why(error)}") from None
        _check_versions(found)
        if not threads:
            logging.getLogger("fastcog").warning("fastcog: waiting for a Dask worker to join")
        submit = partial(client.get_executor(pure=False).submit, _attempt_there, pickled, VERSIONS)
        try:
            yield Pool(submit, jobs or max(QUEUED, 2 * threads))
        except KilledWorker as error:
            raise ConnectionError(f"the Dask cluster failed: {error}") from None
        except Exception as error:
            if client.status == "running" and not isinstance(error, CancelledError):
                raise
            raise ConnectionError("the Dask cluster failed: the scheduler is lost") from None


def _why(error: Exception) -> str:
    if "ssl_context" in str(error):
        return "tls:// needs certificates, under distributed.comm.tls in Dask's configuration"
    if isinstance(error, OSError | ValueError):
        return str(error)
    return f"it may not have Dask {VERSIONS['Dask']}, as this command has: {error!r}"


def _check_versions(found: Any) -> None:
    """Dask's pickles hold its own classes and Python's bytecode, which differ between versions."""

    def software(machine: dict[str, Any]) -> str:
        packages = machine["packages"]
        python = ".".join(packages["python"].split(".")[:2])
        return f"Dask {packages['distributed']} on Python {python}"

    ours = software(found["client"])
    for name, machine in {"scheduler": found["scheduler"], **found["workers"]}.items():
        if software(machine) != ours:
            whose = name if name == "scheduler" else f"worker {name}"
            raise InputError(f"the {whose} has {software(machine)}, but this command has {ours}")


@lru_cache(maxsize=4)
def _unpack(pickled: bytes) -> tuple[Callable, bool, str]:
    try:
        return cloudpickle.loads(pickled)
    except (ImportError, AttributeError) as error:
        raise InputError(f"a Dask worker cannot load the task: {error}") from None


def _attempt_there(pickled: bytes, versions: dict, order: Order) -> Record | None:
    for name, version in VERSIONS.items():
        if versions[name] != version:
            raise InputError(f"a Dask worker has {name} {version}, not {versions[name]}")
    run, compiled, device = _unpack(pickled)
    if device == "cuda" and (cause := lack()):
        raise InputError(f"device cuda needs {cause} (on a Dask worker)")
    client, worker, began = get_client(), get_worker(), monotonic()
    here, key = worker.address, worker.get_current_task()

    @lru_cache(maxsize=1)
    def cancelled(second: int) -> bool:
        """The scheduler forgets a client's work when the client goes, even by SIGKILL."""
        return second > 0 and key not in client.processing([here])[here]

    def stopped() -> bool:
        return cancelled(int(monotonic() - began))

    with nullcontext() if compiled else _one_at_a_time:
        return attempt(run, order, stopped)
