"""Telling the user, once, that a compiled step allocates memory, and what that costs."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from logging import getLogger
from timeit import timeit

import numpy as np
from numba.core.runtime import _nrt_python as runtime  # type: ignore[attr-defined]

from fastcog_kernels.core.records import trial_dtype
from fastcog_kernels.core.rng import streams
from fastcog_kernels.cpu.link import digest, link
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

    def run(steps: int) -> None:
        kernel(params, trial.copy()[0], actions[:steps])

    full, empty = partial(run, STEPS), partial(run, 0)
    full()  # which compiles
    # In pairs, since a call costs more than its steps, and the machine's speed drifts.
    gaps = [timeit(full, number=1) - timeit(empty, number=1) for _ in range(REPEATS)]
    nanoseconds = max(float(np.median(gaps)) * 1e9 / STEPS, 1.0)
    return (_allocations(full) - _allocations(empty)) / STEPS, nanoseconds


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
