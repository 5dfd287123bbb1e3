"""Microbenchmarks of the core."""

import os
import platform
from collections.abc import Callable, Sequence
from functools import partial
from time import perf_counter
from typing import Any, Literal

import numpy as np
from llvmlite.binding import get_host_cpu_name
from pydantic import PositiveFloat

from fastcog_kernels.cpu.kernel import compile_seconds

from ..base.arguments import typed
from ..base.files import PathLike, read_json
from ..base.inputs import InputError, Model, count, normalise, unknown
from ..base.versions import versions
from ..engine.backends.devices import checked_device, gpu_name
from ..tasks.registry import get_task, label
from ..tasks.task import Task
from .compiling import COMPILING, compile_wait
from .stages import STAGES
from .subjects import Subject
from .workloads import BALANCED, WORKLOADS, Work

NAMES = *WORKLOADS, *STAGES, *COMPILING
ON_GPU = "frozen-batch", "frozen-batch-2", "score-population"
RESTORING = {"q-update", "investigation", "learning-step", "stage-investigate"}
LAWS = {"frozen-batch-law", "score-laws"}


class Timing(Model):
    """Nanoseconds an operation: the median of the repeats, and their quartiles."""

    median_ns: PositiveFloat
    low_ns: float
    high_ns: float
    operations: int
    """In one repeat."""
    compile_seconds: float
    speedup: float | None = None
    """Over the saved result that it was compared with."""


class Bench(Model):
    format: Literal["fastcog-bench"] = "fastcog-bench"
    version: Literal[1, 2] = 2
    task: str = "pole"
    """Version 1 had no other."""
    hardware: dict[str, str]
    versions: dict[str, str]
    repeats: int
    timings: dict[str, Timing]

    def to_dict(self) -> dict[str, Any]:
        """What `fastcog bench --json` prints, and `compare` reads."""
        return self.model_dump(exclude_none=True)


@typed
def bench(
    name: str = "",
    *,
    task: str | Task = "pole",
    repeats: int = 15,
    compare: PathLike | None = None,
    device: str = "cpu",
    progress: Callable[[str, int, int], None] | None = None,
) -> Bench:
    """Time the microbenchmarks.

    Args:
        name: Only the benchmarks whose names contain this are run.
        task: The task to time. Benchmarks that cannot suit it are left out.
        repeats: How many times each is timed, but for the compiler's, which run once.
        compare: A file of `fastcog bench --json`, which gives each timing a `speedup`.
        device: "cpu", or "cuda" to time frozen trials on an NVIDIA GPU.
        progress: Called before each benchmark with its name, its index and their number.

    Returns:
        A record of `task`, `hardware`, `versions` and `timings`, with `to_dict()`. A timing has
        `median_ns` an operation, and its quartiles `low_ns` and `high_ns`.

    Example:
        >>> list(fastcog.bench("physics-step", repeats=1).timings)
        ['physics-step']
    """
    repeats, found = count("repeats", repeats, 1, 10_000), get_task(task)
    device = checked_device(device, found)
    subject = BALANCED if found is BALANCED.task else Subject(found)
    names = _chosen(name, found, ON_GPU if device == "cuda" else NAMES)
    saved, timings = {} if compare is None else _saved(compare, found), {}
    for index, chosen in enumerate(names):
        if progress:
            progress(chosen, index, len(names))
        times, operations, compiling = _time(chosen, subject, repeats, device)
        low, median, high = np.percentile(times, [25, 50, 75])
        timings[chosen] = Timing(
            median_ns=median,
            low_ns=low,
            high_ns=high,
            operations=operations,
            compile_seconds=compiling,
            speedup=saved[chosen].median_ns / median if chosen in saved else None,
        )
    return Bench(
        task=label(found),
        hardware=hardware(device),
        versions=versions(),
        repeats=repeats,
        timings=timings,
    )


def _chosen(part: str, task: Task, known: Sequence[str]) -> list[str]:
    named = [name for name in known if normalise(part) in name]
    if not named:
        raise unknown("benchmark", part, known)
    restores = task.restorable and task.settings.get("investigation") in (None, "mini-trials")
    unsuited = dict.fromkeys(() if restores else RESTORING, "mini-trials")
    unsuited |= dict.fromkeys(() if task.inputs or task is BALANCED.task else LAWS, "inputs")
    unsuited |= {} if task.compiled else {"compile-edit": "a compiled step"}
    if unsuited.keys() >= set(named):
        raise InputError(f"{named[0]} needs {unsuited[named[0]]}, which {task.name} lacks")
    return [name for name in named if name not in unsuited]


def _saved(path: PathLike, task: Task) -> dict[str, Timing]:
    saved = read_json(path, Bench)
    if normalise(saved.task) != normalise(label(task)):
        raise InputError(f"{path} timed {saved.task!r:.80}, not {label(task)!r}: use `task=`")
    return saved.timings


def _time(name: str, subject: Subject, repeats: int, device: str) -> tuple[list, int, float]:
    """Each repeat's nanoseconds an operation, the operations of one, and the seconds compiling."""
    if name in COMPILING:  # once, since it takes seconds
        seconds = compile_wait(subject.task, *COMPILING[name])
        return [seconds * 1e9], 1, seconds
    before, options = compile_seconds(), {"device": device} if device == "cuda" else {}
    prepare = partial((WORKLOADS | STAGES)[name], subject=subject, **options)
    work = prepare()
    operations = work()  # compiles, and warms the caches
    times = [nanoseconds(prepare() if name in STAGES else work) for _ in range(repeats)]
    return times, operations, compile_seconds() - before


def nanoseconds(work: Work) -> float:
    """The time of one of the operations that `work` does."""
    began = perf_counter()
    operations = work()
    return (perf_counter() - began) * 1e9 / operations


def hardware(device: str = "cpu") -> dict[str, str]:
    return {
        "cpu": f"{platform.machine()} {get_host_cpu_name()}",
        "compiled_for": os.environ.get("NUMBA_CPU_NAME") or get_host_cpu_name(),
        "cores": str(os.cpu_count()),
        "system": platform.system(),
    } | ({"card": gpu_name()} if device == "cuda" else {})
