"""One call made in three ways: in plain Python, by the interpreter, and in compiled code."""

import warnings
from functools import partial

import numpy as np

from fastcog_kernels.core.rng import streams
from fastcog_kernels.cpu.calls import run
from fastcog_kernels.graph.interpreter import interpret
from fastcog_kernels.graph.nodes import Stopped

RAISED = "raised"
ERRORS = ArithmeticError, ValueError, NameError, LookupError, AssertionError


def numbers(value):
    if isinstance(value, tuple | list) or np.ndim(value):
        return [x for item in value for x in numbers(item)]
    return [np.asarray(value).item()]


def _outcome(call, errors, seed):
    """Its numbers, and then a word of the stream, which shows how many draws it made."""
    rng = streams(1, seed)[0]
    try:
        with warnings.catch_warnings(action="ignore"):
            return [*numbers(call(rng)), int(rng.s0) % 10**6]
    except errors:
        return RAISED


def in_python(function, *args, seed=0):
    """The function takes `rng` last."""
    return _outcome(partial(function, *args), ERRORS, seed)


def interpreted(graph, *args, seed=0):
    return _outcome(lambda rng: interpret(graph, *args, rng=rng), Stopped, seed)


def compiled(graph, *args, seed=0):
    return _outcome(lambda rng: run(graph, *args, rng=rng), Stopped, seed)
