"""What a kernel may name before it is known. `link` binds each one for a task and a partition."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Slot:
    name: str


OUT_OF_LINE: set[Callable] = set()


def out_of_line(function: Callable) -> Callable:
    """Mark a large function off the per-step path, so that callers share one copy of it."""
    OUT_OF_LINE.add(function)
    return function


# The task. Its functions are pure, and states and observations are tuples of floats.
Params: Any = Slot("Params")  # a named tuple
step: Any = Slot("step")  # (params, state, action, rng) -> next state, reward, terminal
narrow_step: Any = Slot("narrow_step")  # the same, but a FAULT where an angle needs reducing
observe: Any = Slot("observe")  # (params, state) -> observation. Any tuple will do for params
train_start: Any = Slot("train_start")  # (params, rng) -> state
test_start: Any = Slot("test_start")
truncated: Any = Slot("truncated")  # (state) -> whether the step to it cut the trial short
enter: Any = Slot("enter")  # (state, rng), before a trial's first step from a given state
PARAMS: Any = Slot("PARAMS")  # how many
STATE_SIZE: Any = Slot("STATE_SIZE")
DIMENSIONS: Any = Slot("DIMENSIONS")  # of an observation
ACTIONS: Any = Slot("ACTIONS")
INPUTS: Any = Slot("INPUTS")  # of a continuous task, whose action is a tuple of them. Otherwise 0
PAST: Any = Slot("PAST")  # readings that a state keeps for a delay, beside the present one
WATCHED: Any = Slot("WATCHED")  # the state's variables whose extremes a trial notes
CONSTRAINTS: Any = Slot("CONSTRAINTS")  # for each, its place in `WATCHED` and its two bounds

# The partition.
locate: Any = Slot("locate")  # (partition, observation) -> cell
PERIODIC: Any = Slot("PERIODIC")  # whether any coordinate is

# Rollouts.
find_region: Any = Slot("find_region")  # (policies, which, observation) -> region
find_in_lanes: Any = Slot("find_in_lanes")  # (policies, lanes, width): fills lanes.region
load_policy: Any = Slot("load_policy")  # (policies, lanes, lane), when a lane takes a trial
REGIONS: Any = Slot("REGIONS")  # how many a lookup tells apart
SEEN: Any = Slot("SEEN")  # the lanes' first row of observations, which is 0 if they are the states
VARIED: Any = Slot("VARIED")  # whether there are several conditions

# Where an investigation's answers come from: the simulator or remembered transitions.
mini_trial: Any = Slot("mini_trial")  # (agent, state, region, action) -> value, reliable
remember: Any = Slot("remember")  # (agent, cell, observation, action, reward, next, terminal)
inherit: Any = Slot("inherit")  # (agent, new cell, the cell that it was cut from)
