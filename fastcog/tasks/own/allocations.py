"""Telling the user, once, that a compiled step allocates memory, and what that costs."""

from collections.abc import Callable
from contextlib import suppress
from logging import getLogger
from timeit import repeat

import numpy as np
from numba.core.runtime import _nrt_python as runtime  # type: ignore[attr-defined]

from fastcog_kernels.compiler.link import digest, link
from fastcog_kernels.core.records import trial_dtype
from fastcog_kernels.core.rng import streams
from fastcog_kernels.microbench import physics

from ...base.texts import printable
from ..description import Description
from . import adapters
from .places import place

STEPS, REPEATS = 48, 15
REMEDY = (
    "Write that part with numbers and tuples, or with the arrays that docs/tasks.md lists. "
    "A step that allocates nothing is often several times as fast."
)

_told: set[str] = set()


def mention(task: Description) -> None:
    """It goes to the log alone, since no result may hold a time."""
    step = adapters.flattenable(task).get("step")
    if not step or (identity := digest({"step": step.function})) in _told:
        return
    _told.add(identity)
    if refusal := step.outcome(identity).refusal:
        with suppress(Exception):  # a step that raises is for the run to report
            count, nanoseconds = _cost(task)
            if count > 0:
                where = place([refusal.place] if refusal.place else [])
                text = (
                    f"{task.name}: a step takes {nanoseconds:,.0f} ns and allocates memory "
                    f"{count:.3g} times, because it has {refusal}{where}. {REMEDY}"
                )
                getLogger("fastcog").warning(printable(text))


def _cost(task: Description) -> tuple[float, float]:
    """The allocations and the nanoseconds of a step, under random actions."""
    kernel = link(physics, adapters.bindings(task) | adapters.functions(task))
    actions = np.random.default_rng(0).integers(len(task.actions), size=STEPS)
    params, trial = tuple(task.params.values()), np.zeros(1, trial_dtype(task.state_size))
    trial["rng"] = streams(1, 0)

    def measured(steps: int) -> np.ndarray:
        def run() -> None:
            kernel(params, trial.copy()[0], actions[:steps])

        seconds = min(repeat(run, number=1, repeat=REPEATS))
        return np.array([_allocations(run), seconds * 1e9])

    count, nanoseconds = (measured(STEPS) - measured(0)) / STEPS
    return count, nanoseconds


def _allocations(run: Callable[[], None]) -> int:
    counting = runtime.memsys_stats_enabled()
    runtime.memsys_enable_stats()
    try:
        before = runtime.memsys_get_stats_alloc()
        run()
        return runtime.memsys_get_stats_alloc() - before
    finally:
        if not counting:
            runtime.memsys_disable_stats()
