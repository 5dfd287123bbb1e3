"""The same runs on a Dask cluster."""

import logging
import pickle
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import lru_cache, partial
from itertools import islice
from threading import Event, Lock
from time import monotonic
from typing import Any
from uuid import uuid4

import cloudpickle
import distributed
from distributed import Client, as_completed, get_client, get_worker
from distributed.versions import VersionMismatchWarning

from ..base.inputs import InputError
from ..base.versions import __version__
from ..engine.cuda.devices import lack
from ..results.table import Record
from .job import Job, Order, attempt
from .workers import Pool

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
        pickled = cloudpickle.dumps((job.run, job.task.compiled, job.device))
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
        yield partial(_gather, client, pickled, jobs or max(QUEUED, 2 * threads))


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


def _gather(
    client: Client, pickled: bytes, most: int, orders: Iterator[Order], stop: Event
) -> Iterator[Record | None]:
    sent = as_completed(loop=client.loop)
    try:
        while not stop.wait(0.005):
            for order in islice(orders, most - sent.count()):
                key = f"fastcog-{uuid4().hex}"
                sent.add(client.submit(_attempt_there, pickled, order, VERSIONS, key, key=key))
            if sent.is_empty():
                return
            yield from client.gather(sent.next_batch(block=False))
    except InputError:
        raise
    except Exception as error:
        cause = error if client.status == "running" else "the scheduler is lost"
        raise ConnectionError(f"the Dask cluster failed: {cause}") from None


@lru_cache(maxsize=4)
def _unpack(pickled: bytes) -> tuple[Callable, bool, str]:
    try:
        return cloudpickle.loads(pickled)
    except (ImportError, AttributeError) as error:
        raise InputError(f"a Dask worker cannot load the task: {error}") from None


def _attempt_there(pickled: bytes, order: Order, versions: dict, key: str) -> Record | None:
    for name, version in VERSIONS.items():
        if versions[name] != version:
            raise InputError(f"a Dask worker has {name} {version}, not {versions[name]}")
    run, compiled, device = _unpack(pickled)
    if device == "cuda" and (cause := lack()):
        raise InputError(f"device cuda needs {cause} (on a Dask worker)")
    client, here, began = get_client(), get_worker().address, monotonic()

    @lru_cache(maxsize=1)
    def cancelled(second: int) -> bool:
        """The scheduler forgets a client's work when the client goes, even by SIGKILL."""
        return second > 0 and key not in client.processing([here])[here]

    def stopped() -> bool:
        return cancelled(int(monotonic() - began))

    with nullcontext() if compiled else _one_at_a_time:
        return attempt(run, order, stopped)
