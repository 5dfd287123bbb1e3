"""A delay's two forms, a ring in rollouts and a tuple elsewhere, against a twin with a list."""

import numpy as np
import pytest

import fastcog
from fastcog.engine.backends import simulator_for
from fastcog.engine.rollouts import Rollouts, new_trials
from fastcog.tasks.conditioned import row, under
from fastcog.tasks.conditions import Conditions, World
from fastcog_kernels.cpu.link import PYTHON, link
from fastcog_kernels.frozen.lanes import run_in_lanes
from fastcog_kernels.frozen.transitions import TEST_START, hold_all, transition_dtype
from fastcog_kernels.frozen.trials import run_in_turn

# The pole swings through angles that lanes must take again, and its trials end at many times.
POLE = fastcog.get_task("pole")
PARAMS = POLE.params | {"angle_limit": 1.2, "dt": 0.002}
DELAYS = 127, 0, 1, 64, 126
WEIGHTS = np.array([0.05, 0.1, 1.0, 0.25])
HALVES = fastcog.Prototypes(scale=[1] * 4, prototypes=[list(-WEIGHTS), list(WEIGHTS)])
POLICY = fastcog.Policy(task="pole", partition=HALVES, action=[0, 1])
TASK = under(POLE, *(Conditions(delay=delay) for delay in DELAYS))
ROWS = [row(TASK, World(PARAMS, Conditions(delay=delay))) for delay in DELAYS]
CAP = 400


def twin(start, delay):
    """The steps taken, and the last 128 states with the newest first."""
    step, states, ended = POLE.bindings()["step"], [tuple(start)] * 128, False
    while len(states) < 128 + CAP and not ended:
        action = int(WEIGHTS @ states[delay] > 0)
        after, _, ended = step(tuple(PARAMS.values()), states[0], action, None)
        last = states[0] if ended else after  # an ending is not observed
        states.insert(0, last)
    return len(states) - 128, [after, *states[:128]]


@pytest.mark.parametrize("budget", [97, 10**6])
@pytest.mark.parametrize("target", ["lanes", "python"])
def test_a_ring_matches_the_twin_wherever_slices_fall(target, budget):
    rollouts = Rollouts(simulator_for(TASK, {}), POLICY, ROWS)
    batch = rollouts.batch(new_trials(TASK, 15 if target == "lanes" else 4, 3)).ravel()
    kernel = rollouts.simulator.kernel(run_in_lanes, **rollouts.bindings)
    if target == "python":
        bindings = {"find_region": lambda _, which, seen: int(WEIGHTS @ seen > 0)}
        kernel = link(run_in_turn, TASK.bindings() | bindings, PYTHON)
    while (batch["status"] < 2).any():
        kernel(rollouts.field, batch, CAP, budget)
    assert len(set(batch["steps"])) > 2
    assert len(set(batch["state"][:, 0])) > 0.8 * len(batch)  # so the delays mattered
    for trial in batch[-20:]:
        steps, states = twin(trial["start"][:4], DELAYS[trial["condition"]])
        assert (trial["steps"], list(trial["state"])) == (steps, list(np.ravel(states)))
    assert target == "python" or rollouts.field.lanes["wide"]


@pytest.mark.parametrize("which", range(len(DELAYS)))
def test_a_tuple_matches_the_twin(which):
    slots, p, rng = TASK.bindings(), ROWS[which], new_trials(TASK, 1, 3)["rng"][0]
    state = slots["test_start"](p, rng)
    steps, states = twin(state[:4], DELAYS[which])
    for _ in range(steps):
        state, _, _ = slots["step"](p, state, int(WEIGHTS @ slots["observe"](p, state) > 0), rng)
    assert list(state) == list(np.ravel(states))


@pytest.mark.parametrize("hold", [0, 1, 130, CAP])
@pytest.mark.parametrize("which", range(len(DELAYS)))
def test_a_mini_trial_in_a_ring_matches_the_tuple(which, hold):
    slots, rows = TASK.bindings(), np.zeros(2, transition_dtype(TASK.state_size, 4, 0))
    p = row(
        TASK, World(PARAMS | {"dt": 0.001, "angle_limit": 0.5}, Conditions(delay=DELAYS[which]))
    )
    rows["state"][0] = first = np.random.default_rng(0).uniform(-0.1, 0.1, TASK.state_size)
    rows["origin"][1], rows["rng"] = TEST_START, new_trials(TASK, 2, 3)["rng"]
    firsts = tuple(first), slots["test_start"](p, rows["rng"].copy()[1])
    simulator_for(TASK, {}).kernel(hold_all)(p, rows, np.zeros(1, int), hold, 1.0, 10**6)
    for found, first in zip(rows, firsts, strict=True):
        state, ended = first, False
        for _ in range(found["steps"]):
            state, _, ended = slots["step"](p, state, 0, found["rng"])
        assert ended == (found["steps"] < hold) == (hold == CAP)
        assert tuple(found["state"]) == state
        assert tuple(found["seen"]) == slots["observe"](p, first if ended else state)
