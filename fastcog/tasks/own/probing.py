"""Calling one of a task's functions alone, compiled or plain."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

import numpy as np

from fastcog_kernels.core.records import STREAM, Action, State
from fastcog_kernels.cpu.calls import run
from fastcog_kernels.cpu.link import CPU, PYTHON, Target
from fastcog_kernels.graph.nodes import Stopped, leaves

from ..description import Description
from . import adapters
from .graphs import graphs
from .guards import Fault
from .places import explained, place

TOLERANCE = 1e-5  # leaves room for the last digit of a float32

Probe = Callable[[str, State, State, Action, Any], State]


def prober(task: Description, target: Target = CPU) -> Probe:
    """A function of `(part, params, state, action, rng)`, which gives all the part's numbers.

    It leaves `rng` as it was. Where compiled code fails, it raises `Stopped`.
    """
    plain, compiled = adapters.functions(task), None if target is PYTHON else graphs(task)

    def call(part: str, params: State, state: State, action: Action, rng: Any) -> State:
        args = {"step": (params, state, action), "observe": (params, state)}.get(part, (params,))
        if compiled:
            result = run(getattr(compiled, part), *args, rng=rng.copy())
        else:
            result = plain[part](*args) if part == "observe" else plain[part](*args, rng.copy())
        return tuple(map(float, leaves(result)))

    return call


def any_action(task: Description, random: Callable[[], float]) -> Action:
    """A random one. An input is often at a bound, as a law's is."""
    if not task.continuous:
        return int(random() * len(task.actions))
    spread = ((a, b, a + (b - a) * (1.5 * random() - 0.25)) for a, b in task.inputs.values())
    return tuple(min(max(x, low), high) for low, high, x in spread)


def agree(found: State, expected: State) -> bool:
    """To five digits, or to the rounding of the largest number, which may have cancelled."""
    if found == expected:
        return True
    floor = max(TOLERANCE**2, 1e-12 * np.abs(np.nan_to_num(expected, posinf=0, neginf=0)).max())
    return bool(np.allclose(found, expected, TOLERANCE, floor, equal_nan=True))


def worded(stopped: Stopped) -> str:
    error, text, where = stopped.args[0]
    return f"{error}: {text[:300]}{place([where] if where else [])}"


def cause(task: Description, fault: Fault) -> str:
    """What made compiled code fail, in Python's own words if Python fails there too."""
    entry, state, action, params, words = fault.args
    given = adapters.PARTS[entry], params, state, action, np.array([words or (0,) * 4], STREAM)[0]
    reason, python = "an exception", prober(task, PYTHON)
    try:
        prober(task)(*given)
    except Stopped as stopped:
        reason = worded(stopped)
        if stopped.args[0].error == "TimeoutError":  # Python might never come back
            return reason + fault.whence
    try:
        with redirect_stdout(sys.stderr), np.errstate(all="ignore"):
            found = python(*given)
            if given[0] == "step" and not found[-1]:
                python("observe", params, found[:-2], *given[3:])
    except Exception as error:
        reason = explained(error)
    return reason + fault.whence
