"""Microbenchmarks of the core."""

import os
import platform
from collections.abc import Callable
from time import perf_counter
from typing import Any, Literal

import numpy as np
from llvmlite.binding import get_host_cpu_name
from pydantic import PositiveFloat

from fastcog_kernels.compiler.link import compile_seconds

from ..base.arguments import typed
from ..base.files import PathLike, read_json
from ..base.inputs import Model, count, fold, unknown
from ..base.versions import versions
from .workloads import WORKLOADS, Work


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
    version: Literal[1] = 1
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
    repeats: int = 15,
    compare: PathLike | None = None,
    progress: Callable[[str, int, int], None] | None = None,
) -> Bench:
    """Time the microbenchmarks.

    Args:
        name: Only the benchmarks whose names contain this are run.
        repeats: How many times each is timed.
        compare: A file of `fastcog bench --json`, which gives each timing a `speedup`.
        progress: Called before each benchmark with its name, its index and their number.

    Returns:
        A record of `hardware`, `versions` and `timings`, with `to_dict()`. A timing has
        `median_ns` an operation, and its quartiles `low_ns` and `high_ns`.

    Example:
        >>> list(fastcog.bench("physics-step", repeats=1).timings)
        ['physics-step']
    """
    repeats = count("repeats", repeats, 1, 10_000)
    names = [known for known in WORKLOADS if fold(name) in known]
    if not names:
        raise unknown("benchmark", name, WORKLOADS)
    saved = {} if compare is None else read_json(compare, Bench).timings
    timings = {}
    for index, chosen in enumerate(names):
        if progress:
            progress(chosen, index, len(names))
        timings[chosen] = _time(WORKLOADS[chosen], repeats, saved.get(chosen))
    return Bench(hardware=hardware(), versions=versions(), repeats=repeats, timings=timings)


def _time(prepare: Callable[[], Work], repeats: int, saved: Timing | None) -> Timing:
    before = compile_seconds()
    work = prepare()
    operations = work()  # compiles, and warms the caches
    low, median, high = np.percentile([nanoseconds(work) for _ in range(repeats)], [25, 50, 75])
    return Timing(
        median_ns=median,
        low_ns=low,
        high_ns=high,
        operations=operations,
        compile_seconds=compile_seconds() - before,
        speedup=saved.median_ns / median if saved else None,
    )


def nanoseconds(work: Work) -> float:
    """The time of one of the operations that `work` does."""
    began = perf_counter()
    operations = work()
    return (perf_counter() - began) * 1e9 / operations


def hardware() -> dict[str, str]:
    return {
        "cpu": f"{platform.machine()} {get_host_cpu_name()}",
        "compiled_for": os.environ.get("NUMBA_CPU_NAME") or get_host_cpu_name(),
        "cores": str(os.cpu_count()),
        "system": platform.system(),
    }
