"""Rollouts in lockstep, one trial to a lane of the vector units.

Lanes run the task's own scalar step, which LLVM vectorises, so a trial gives the same bits here
as alone. A lane whose trial ends takes the next one that waits. A trial's record is
brought up to date only then.

Lanes cannot branch apart, so all pay for any rare path of a step. The common one is the reduction
of a wide angle. So lanes begin without it, until a step needs it and so ends in a `FAULT`. That
lane's trial is taken again from its record, outside the lanes.
"""

from functools import cache
from typing import Any

import numpy as np

from ..core.primitives import WIDTH, as_tuple, prefer_wide_vectors
from ..core.records import CAPPED, FAULT, RUNNING, TERMINAL, Action, State, put, record
from ..core.slots import (
    DIMENSIONS,
    INPUTS,
    PARAMS,
    PAST,
    SEEN,
    STATE_SIZE,
    VARIED,
    WATCHED,
    Params,
    find_in_lanes,
    find_region,
    load_policy,
    narrow_step,
    observe,
    out_of_line,
    step,
)
from ..tasks.delays import delay_in_lanes, load_past, store_past
from .extremes import load_extremes, note_in_lanes, store_extremes
from .laws import apply_in_lanes
from .trials import Field, begin, run_in_turn

LANES = 64
FEW = 2  # trials that are quicker one at a time


@cache
def lanes_dtype(rows: int, params: int, **fields: tuple) -> np.dtype:
    """`fields` holds the fields that the kind of policy needs."""
    return record(
        state=("f8", (rows, LANES)),  # and from row `SEEN`, the observation
        params=("f8", (max(params, 1), LANES)),
        policy=("i8", LANES),
        region=("i8", LANES),
        earned=("f8", LANES),
        terminal=("i8", LANES),
        trial=("i8", LANES),
        born=("i8", LANES),  # the tick at which the trial had taken no steps
        **fields,
        # Last, so that the rows stay aligned, and Numba takes no record for a subtype of another.
        wide="i8",  # whether a step has met an angle that is not narrow
    )


def find_lane_by_lane(policies: Any, lanes: Any, width: int) -> None:
    for lane in range(width):
        observation = as_tuple(lanes.state[SEEN:, lane], DIMENSIONS)
        lanes.region[lane] = find_region(policies, lanes.policy[lane], observation)


def load_nothing(policies: Any, lanes: Any, lane: int) -> None:
    pass


def action_of(lanes: Any, lane: int) -> Action:
    if INPUTS:
        return as_tuple(lanes.inputs[:, lane], INPUTS)
    return lanes.region[lane]


def step_lanes(params: State, field: Field, width: int, wide: bool) -> int:
    """One step in every lane. Gives whether any reached a terminal state."""
    prefer_wide_vectors()
    lanes, ended, lane = field.lanes[0], 0, 0
    while lane < width:  # LLVM would peel the first lane off a `for`, and misalign the rest
        p = Params(*(as_tuple(lanes.params[:, lane], PARAMS) if VARIED else params))
        state = as_tuple(lanes.state[:, lane], STATE_SIZE)
        action, rng = action_of(lanes, lane), field.streams[lane]
        if wide:
            state, reward, terminal = step(p, state, action, rng)
        else:
            state, reward, terminal = narrow_step(p, state, action, rng)
        put(lanes.state[:, lane], state)
        lanes.earned[lane] += reward
        lanes.terminal[lane] = terminal
        ended, lane = ended | terminal, lane + 1
    return ended


def observe_lanes(params: State, lanes: Any, width: int) -> None:
    """Apart from the step, since the processor overlaps two short loops better than a long one."""
    prefer_wide_vectors()
    lane = 0
    while lane < width:
        p = Params(*(as_tuple(lanes.params[:, lane], PARAMS) if VARIED else params))
        put(lanes.state[SEEN:, lane], observe(p, as_tuple(lanes.state[:, lane], STATE_SIZE)))
        lane += 1


def in_vectors(live: int) -> int:
    """Worked out beside the loops, so that LLVM sees that they have no remainder."""
    return (live + WIDTH - 1) & -WIDTH


@out_of_line
def run_ticks(field: Field, live: int, now: int, ticks: int) -> int:
    """Advance all lanes until one ends, and give the ticks taken."""
    prefer_wide_vectors()
    params, width = as_tuple(field.conditions[0], PARAMS), in_vectors(live)
    lanes, tick, ended = field.lanes[0], 0, 0
    while tick < ticks and not ended:
        if PAST:
            delay_in_lanes(params, lanes, width, now + tick)
        find_in_lanes(field.policies, lanes, width)
        if INPUTS:
            apply_in_lanes(field.laws, lanes, width)
        if lanes.wide:  # two loops, each without the other's step
            ended = step_lanes(params, field, width, True)
        else:
            ended = step_lanes(params, field, width, False)
        if SEEN:
            observe_lanes(params, lanes, width)
        if WATCHED:
            note_in_lanes(lanes, width)
        tick += 1
    return tick


@out_of_line
def load_lane(field: Field, lane: int, trials: np.ndarray, index: int, tick: int) -> None:
    lanes, trial = field.lanes[0], trials[index]
    begin(field, trial)
    p = Params(*as_tuple(field.conditions[trial.condition], PARAMS))
    state = as_tuple(trial.state, STATE_SIZE)
    put(lanes.state[:, lane], state)
    put(lanes.state[SEEN:, lane], observe(p, state))
    if VARIED:
        put(lanes.params[:, lane], field.conditions[trial.condition])
    field.streams[lane], lanes.policy[lane] = trial.rng, trial.policy
    lanes.earned[lane], lanes.terminal[lane] = trial.earned, 0
    lanes.trial[lane], lanes.born[lane] = index, tick - trial.steps
    load_policy(field.policies, lanes, lane)
    if PAST:
        load_past(lanes, lane, trial.state, tick)
    if INPUTS:
        lanes.held[lane] = -1
    if WATCHED:
        load_extremes(lanes, lane, trial)


@out_of_line
def store_lane(field: Field, lane: int, trials: np.ndarray, tick: int) -> int:
    """Write a lane back to its trial, and give the trial's index."""
    lanes = field.lanes[0]
    trial = trials[lanes.trial[lane]]
    put(trial.state, as_tuple(lanes.state[:, lane], STATE_SIZE))
    if PAST:
        store_past(lanes, lane, trial.state, tick)
    if WATCHED:
        store_extremes(lanes, lane, trial)
    trial.rng = field.streams[lane]
    trial.earned, trial.steps = lanes.earned[lane], tick - lanes.born[lane]
    return lanes.trial[lane]


def unfinished(trials: np.ndarray, index: int) -> int:
    """The first such trial from `index` on, or the number of trials."""
    while index < len(trials) and trials[index].status >= TERMINAL:
        index += 1
    return index


def retire(
    field: Field, live: int, trials: np.ndarray, waiting: int, tick: int, cap: int
) -> tuple[int, int]:
    """Give each lane that has ended a waiting trial, or else that of the last lane in use.

    Gives the lanes still in use, and the next trial that waits.
    """
    lanes = field.lanes[0]
    for lane in range(live - 1, -1, -1):
        if not lanes.terminal[lane] and tick - lanes.born[lane] < cap:
            continue
        index = lanes.trial[lane]
        if lanes.terminal[lane] == FAULT:  # catch up where a step can reduce an angle, or raise
            behind = tick - lanes.born[lane] - trials[index].steps
            run_in_turn(field, trials[index : index + 1], cap, behind)
            lanes.wide = True
        else:
            store_lane(field, lane, trials, tick)
            trials[index].status = TERMINAL if lanes.terminal[lane] else CAPPED
        if trials[index].status != RUNNING:
            if waiting < len(trials):
                index, waiting = waiting, unfinished(trials, waiting + 1)
            else:
                live -= 1
                if lane == live:
                    continue
                index = store_lane(field, live, trials, tick)
        load_lane(field, lane, trials, index, tick)
    return live, waiting


@out_of_line
def run_in_lanes(field: Field, trials: np.ndarray, cap: int, budget: int) -> int:
    """As `run_in_turn`, though it may pass `budget` by a step a lane."""
    prefer_wide_vectors()
    lanes, waiting = field.lanes[0], unfinished(trials, 0)
    live = tick = taken = 0
    while live < LANES and waiting < len(trials):
        load_lane(field, live, trials, waiting, tick)
        live, waiting = live + 1, unfinished(trials, waiting + 1)
    for lane in range(live, LANES):
        lanes.terminal[lane] = 1
    while taken < budget and live > FEW:
        for lane in range(live, in_vectors(live)):  # spare lanes shadow a trial, to stay valid
            if lanes.terminal[lane]:
                load_lane(field, lane, trials, store_lane(field, 0, trials, tick), tick)
        oldest = tick
        for lane in range(live):
            oldest = min(oldest, lanes.born[lane])
        most = min((budget - taken) // live + 1, oldest + cap - tick)
        ticks = run_ticks(field, live, tick, most)
        tick, taken = tick + ticks, taken + ticks * live
        live, waiting = retire(field, live, trials, waiting, tick, cap)
    for lane in range(live):
        store_lane(field, lane, trials, tick)
    return taken + run_in_turn(field, trials, cap, budget - taken)
