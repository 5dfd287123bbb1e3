"""What a kind of run must provide, and one attempt at a run."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..engine.backends.devices import GpuError
from ..results.plan import Point
from ..results.table import CURVES, ERROR, POLICIES, SOLVED, UNSOLVED, Record, RunResult
from ..tasks import gym
from ..tasks.builtin import is_built_in
from ..tasks.registry import GYM
from ..tasks.task import Task

MAX_MESSAGE = 1000

OnSlice = Callable[[], None]


@dataclass(frozen=True, eq=False, kw_only=True)
class Job:
    """One kind of run over a grid. `run` goes to other processes by cloudpickle."""

    kind: str
    task: Task
    run: Callable[[Any, int, OnSlice], RunResult]
    """`run(setup, seed, on_slice)`. It is called from several threads if the task is compiled."""
    identity: Mapping[str, Any]
    """As JSON, all that a result depends on but the task, the point and the seed. A file with
    another identity is refused. The settings that no point changes belong under `settings`."""
    points: Sequence[Point]
    """The grid: for each point, the settings that vary, as JSON."""
    setups: Sequence[Any]
    """For each point, the checked settings that `run` takes. The task travels apart from them."""
    measures: Sequence[str] = ()
    """The columns that a report summarises. Left out, all the numeric ones."""
    holds_gil: bool = False
    """Whether runs spend so much time in Python that threads gain little."""
    device: str = "cpu"
    """The device that `run` uses. It is no part of the identity, since no result depends on it."""


def revisions(task: Task, **methods: int) -> dict[str, int]:
    """The revisions of the methods that make a task's runs, for a plan's identity."""
    driven = task.name.startswith(GYM) and not is_built_in(task)
    return methods | ({"Gymnasium driver": gym.REVISION} if driven else {})


class Order(NamedTuple):
    run: int
    point: int
    setup: Any
    seed: int


class Pool(NamedTuple):
    """Where runs go: to threads, or to a cluster."""

    submit: Callable[[Order], Future[Record | None]]
    capacity: int  # the most runs that may be out at once


def attempt(run: Callable, order: Order, stopped: Callable[[], bool]) -> Record | None:
    """A run's record, even if it raises; or None, if the sweep stops first."""

    def on_slice() -> None:
        if stopped():
            raise CancelledError

    try:
        on_slice()
        row, curve, policy = run(order.setup, order.seed, on_slice)
        status, message = SOLVED if row["solved"] else UNSOLVED, ""
    except GpuError:
        raise
    except (Exception, SystemExit) as error:
        if stopped():
            return None
        row, curve, policy = {"solved": False}, {}, None
        status, message = ERROR, _storable(f"{type(error).__name__}: {error}"[:MAX_MESSAGE])
    text = policy.model_dump_json(exclude_none=True).encode() if policy else b""
    keys = {"run": order.run, "point": order.point, "seed": order.seed}
    return Record(
        keys | {"status": status, "error": message} | row,
        {CURVES: curve, POLICIES: {"json": np.frombuffer(text, np.uint8)}},
    )


def _storable(text: str) -> str:
    """HDF5 refuses a null character, and text that is not UTF-8."""
    return text.replace("\0", "\\0").encode(errors="backslashreplace").decode()
