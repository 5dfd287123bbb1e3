"""The data that kernels work on. Python allocates it and kernels fill it."""

from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .primitives import put as put

State = tuple[float, ...]
Action: TypeAlias = Any  # an index, or the tuple of a continuous task's inputs
Outcome = tuple[State, float, bool]  # the next state, the reward, and whether it is terminal

# Records of the dtypes below. Their fields are attributes, compiled or not.
Stream: TypeAlias = Any
Settings: TypeAlias = Any
Run: TypeAlias = Any
Region: TypeAlias = Any
Profile: TypeAlias = Any
Entry: TypeAlias = Any
Trial: TypeAlias = Any


class Record(np.void):  # type: ignore[misc]
    """Its fields are attributes, as those of `np.record` are, but quicker in plain Python."""


def _field(name: str) -> property:
    return property(itemgetter(name), lambda self, value: self.__setitem__(name, value))


def record(**fields: Any) -> np.dtype:
    for name in fields:
        if not hasattr(Record, name):
            setattr(Record, name, _field(name))
    return np.dtype((Record, np.dtype(list(fields.items()), align=True)))


def aligned(count: int, dtype: Any = np.float64) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = count * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    skip = -raw.ctypes.data % 64
    return raw[skip : skip + size].view(dtype)


STREAM = record(s0="u8", s1="u8", s2="u8", s3="u8")

SETTINGS = record(
    gamma="f8",
    alpha="f8",
    epsilon="f8",
    delta="f8",
    coin="f8",
    tie_tolerance="f8",
    explore="f8",
    min_updates="i8",
    enough_samples="i8",
    timeout="i8",
    fe_interval="i8",
    consolidate_trigger="i8",
    max_prototypes="i8",
    trial_steps="i8",
    stack_keeps="i8",
    discount_once="?",
    scale_tolerances="?",
    trust_timeouts="?",
    definition_3_5="?",
    fixed_partition="?",
    split_on_surprise="?",
)

# A stretch of trials: the counts at its end, and its sums.
CURVE_POINT = record(
    trials="i8", steps="i8", regions="i8", prototypes="i8", length="f8", earned="f8"
)


@cache
def run_dtype(state_size: int) -> np.dtype:
    """Where a learner has got to: all that it needs to go on in the next slice."""
    return record(
        state=("f8", state_size),
        choices=STREAM,  # the agent's own draws
        world=STREAM,  # starts and noise
        earned="f8",  # this trial's return
        lowest="f8",  # the range of the values backed up so far
        highest="f8",
        epsilon="f8",  # the tolerances in force
        delta="f8",
        length="i8",  # of this trial, or of the last one
        trials="i8",
        terminals="i8",
        steps="i8",
        probe_steps="i8",
        recalls="i8",
        regions="i8",
        depth="i8",  # of the stack
        pushes="i8",
        extractions="i8",
        refused="i8",  # prototypes turned away at the limit
        stride="i8",  # trials a curve point
        in_trial="?",
        capped="?",
        paused="?",
    )


@cache
def region_dtype(state_size: int, actions: int) -> np.dtype:
    """One record a prototype. A region is numbered by its primary prototype, which holds its
    values."""
    return record(
        primary="i8",
        value=("f8", actions),
        updates=("i8", actions),
        entry="i8",  # its place on the stack, if that entry names it back
        investigated="?",
        state=("f8", state_size),  # where the prototype came from
    )


@cache
def profile_dtype(actions: int) -> np.dtype:
    return record(value=("f8", actions), reliable=("u1", actions))


@cache
def entry_dtype(state_size: int) -> np.dtype:
    return record(region="i8", pushed="i8", rivals="i8", state=("f8", state_size))


NEW, RUNNING, TERMINAL, CAPPED = range(4)
FAULT = 2  # in place of `terminal`, from a step in a lane that would have raised


@cache
def trial_dtype(state_size: int, watched: int = 0) -> np.dtype:
    """A frozen trial. A NEW one draws its start from its own stream."""
    extremes = {"kept": "i8", "least": ("f8", (watched,)), "greatest": ("f8", (watched,))}
    return record(
        **(extremes if watched else {}),
        policy="i8",
        condition="i8",
        status="i8",
        steps="i8",
        earned="f8",
        rng=STREAM,
        start=("f8", state_size),
        state=("f8", state_size),
    )


class Agent(NamedTuple):
    params: tuple[float, ...]
    settings: Settings
    run: Run
    partition: Any
    regions: np.ndarray
    stack: np.ndarray
    profiles: np.ndarray  # of s, sp and sp2 in Figure 35; of each prototype in consolidation
    curve: np.ndarray
    memory: Any  # remembered transitions, for the learner that keeps them
