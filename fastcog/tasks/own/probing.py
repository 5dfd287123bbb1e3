"""Calling one of a task's functions alone, compiled or plain, and reading Numba's refusals."""

import os
import re
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from typing import Any

import numpy as np

from fastcog_kernels.core.records import STREAM, State
from fastcog_kernels.cpu.link import CPU, PYTHON, QUICK, Target, link
from fastcog_kernels.probe import PARTS, probe

from ...base.inputs import MAX_DIMENSIONS
from ..description import Description
from . import adapters
from .guards import Fault, whence
from .places import explained, place

Probe = Callable[[str, State, State, int, Any], State]


def prober(task: Description, target: Target = CPU) -> Probe:
    """A function of `(part, params, state, action, rng)`. It leaves `rng` as it was."""
    bindings = adapters.bindings(task) | adapters.functions(task)
    if target is PYTHON:
        kernel: Callable = link(probe, bindings, PYTHON)
    else:  # the same entries then serve a brief job
        entries = adapters.entries(task)
        kernel = partial(entries.call, link(probe, bindings | entries.stand_ins, QUICK))

    def call(part: str, params: State, state: State, action: int, rng: Any) -> State:
        out = np.zeros(MAX_DIMENSIONS + 2)
        size = kernel(PARTS.index(part), params, state, action, rng.copy(), out)
        return tuple(out[:size].tolist())

    return call


def cause(task: Description, fault: Fault) -> str:
    """What a compiled step raised. Python is asked first, since it knows the line."""
    state, action, params, words = fault.args
    rng = np.array([words], STREAM)[0]
    for call in (prober(task, PYTHON), prober(task, CPU)):
        try:
            with redirect_stdout(sys.stderr), np.errstate(all="ignore"):
                *after, _, terminal = call("step", params, state, action, rng)
                if not terminal:
                    call("observe", params, tuple(after), action, rng)
        except Exception as error:
            return f"{explained(error)}, {whence(state, action)}"
    return f"an exception {whence(state, action)}"


def gist(report: str) -> str:
    """The gist of one of Numba's reports."""
    report = re.sub(r"\x1b\[[0-9;]*m|_[0-9a-f]{24}", "", report)
    lines = re.findall(r'File "(.+?)", line (\d+)', report)[::-1]
    # Numba gives each path from the current folder.
    where = place([(x if x.startswith("<") else os.path.abspath(x), line) for x, line in lines])
    for pattern, meaning in (
        (r"Untyped global name '(\w+)'", r"compiled code cannot use \1"),
        (r"(~ on a Boolean.*)", r"\1"),
        (r"unify return type", "the return statements of one function give different types"),
        (r"Cannot unify .* for '(\w+)", r"the variable \1 holds values of different types"),
        (r"'append' of type \w*Tuple|>>> setitem\(\w*Tuple", "a global list or a tuple is changed"),
        (r">>> getitem\(Tuple", "a tuple that mixes types is indexed: make all its numbers floats"),
        (r">>> moved\(", "in a step that is not flattened, fastcog.rk4 needs tuples of one length"),
        (r"No implementation .*\s*>>> (.{1,120})", r"compiled code cannot do \1"),
        (r"Unknown attribute '(\w+)'", r"compiled code cannot use .\1"),
        (r"(?m)^(?!Failed in|\s*$)(.{1,160})", r"\1"),
    ):
        if found := re.search(pattern, report):
            return found.expand(meaning).rstrip(".") + where
    return "Numba gave no reason" + where
