"""Rollouts, one trial at a time. A trial names its policy and its condition, and holds all else."""

from typing import Any, NamedTuple

import numpy as np

from ..core.primitives import as_tuple
from ..core.records import CAPPED, NEW, RUNNING, TERMINAL, Action, State, Stream, Trial, put
from ..core.slots import (
    INPUTS,
    PARAMS,
    PAST,
    STATE_SIZE,
    WATCHED,
    Params,
    enter,
    find_region,
    observe,
    out_of_line,
    step,
    test_start,
    truncated,
)
from ..tasks.delays import delayed, fill_past, unwind
from .extremes import note
from .regions import act, action_in


class Field(NamedTuple):
    """What the trials of a batch share."""

    policies: Any  # their lookup
    laws: Any  # or None, for a task that is not continuous
    conditions: np.ndarray  # a row of the task's parameters each
    lanes: Any  # an array of one record, so that LLVM can see that its arrays do not overlap
    streams: np.ndarray  # of the lanes


@out_of_line
def begin(field: Field, trial: Trial) -> None:
    p = Params(*as_tuple(field.conditions[trial.condition], PARAMS))
    if trial.status == NEW:
        start = test_start(p, trial.rng)
        put(trial.start, start)
        put(trial.state, start)
        if PAST:
            fill_past(trial.start)
            fill_past(trial.state)
        trial.status = RUNNING
    elif trial.steps == 0:
        enter(as_tuple(trial.state, STATE_SIZE), trial.rng)
    observe(p, as_tuple(trial.state, STATE_SIZE))  # it may raise here, and not in a lane


def advance(field: Field, trial: Trial, cap: int, budget: int) -> int:
    """Take a trial that has begun up to `budget` steps further, and give the steps taken."""
    p, rng = Params(*as_tuple(field.conditions[trial.condition], PARAMS)), trial.rng
    state, earned, which = as_tuple(trial.state, STATE_SIZE), float(trial.earned), int(trial.policy)
    taken, allowed, terminal, cut = 0, int(min(budget, cap - trial.steps)), False, False
    while taken < allowed and not (terminal or cut):
        observation = observe(p, state)
        if PAST:
            observation = delayed(trial.state, taken, observation, p[-2])
        state, reward, terminal = step(p, state, act(field, which, observation), rng)
        earned, taken, cut = earned + reward, taken + 1, truncated(state)
        if WATCHED:
            note(trial, state)
    if PAST:
        unwind(trial.state, taken)
    put(trial.state, state)
    trial.earned = earned
    trial.steps += taken
    trial.status = TERMINAL if terminal else CAPPED if cut or trial.steps == cap else RUNNING
    return taken


@out_of_line
def run_in_turn(field: Field, trials: np.ndarray, cap: int, budget: int) -> int:
    """Go on with the unfinished trials in order. Fewer steps than `budget` means all are done."""
    taken = 0
    for index in range(len(trials)):
        trial = trials[index]
        if taken < budget and trial.status < TERMINAL:
            begin(field, trial)
            taken += advance(field, trial, cap, budget - taken)
    return taken


def trace(
    field: Field,
    trial: Trial,
    states: np.ndarray,
    observations: np.ndarray,
    actions: np.ndarray,
    inputs: np.ndarray,
    rewards: np.ndarray,
    budget: int,
) -> int:
    """As `advance`, noting each step in the arrays, whose length is the cap."""
    begin(field, trial)
    p, taken = Params(*as_tuple(field.conditions[trial.condition], PARAMS)), 0
    while taken < budget and trial.status == RUNNING:
        state, row = as_tuple(trial.state, STATE_SIZE), trial.steps
        observation, earned = observe(p, state), trial.earned
        put(states[row], state)
        if PAST:
            put(states[row], trial.state)
            observation = delayed(trial.state, 0, observation, p[-2])
        put(observations[row], observation)
        actions[row] = find_region(field.policies, trial.policy, observation)
        if INPUTS:
            put(inputs[row], action_in(field, trial.policy, actions[row], observation))
        trial.earned = 0.0  # so that the step leaves its reward there, unrounded
        taken += advance(field, trial, len(actions), 1)
        rewards[row], trial.earned = trial.earned, earned + trial.earned
    return taken


# The parts of a trial, for a loop in Python that chooses the actions.


def look(params: State, state: State) -> State:
    return observe(params, state)


def first_look(params: State, rng: Stream) -> State:
    return observe(params, test_start(Params(*params), rng))


def take(params: State, state: State, action: Action, rng: Stream) -> tuple:
    after, reward, terminal = step(Params(*params), state, action, rng)
    return after, reward, terminal, truncated(after)
