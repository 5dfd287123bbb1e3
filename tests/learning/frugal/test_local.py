"""The local linear law, against the regulator that SciPy gives for the true plant."""

from dataclasses import replace

import numpy as np
import pytest

import fastcog
from fastcog.learning.frugal.draws import Draws
from fastcog.learning.frugal.local import local_laws
from fastcog.learning.frugal.space import Space
from fastcog.learning.frugal.survey import survey
from frugal_kit import GAINS, TILT, race_on, tilt, tilted


def laws_of(task, **settings):
    race = race_on(task, **settings)
    found = survey(race, Space.of(race.budget.simulator.task), Draws(0))
    return race, list(local_laws(race, found))


@pytest.mark.parametrize(("at", "load"), [(0, 0), (0, 2.5), (-2.7, 0), (1.9, -3)])
def test_it_is_the_regulator_wherever_the_plant_rests_and_whatever_holds_it_there(at, load):
    race, (law, *_) = laws_of(tilted(at, load))
    assert law.laws.ravel() == pytest.approx([load - GAINS[0] * at, *GAINS], abs=0.01)
    assert race.budget.total < 3000


def test_it_is_the_regulator_of_the_linear_part_of_a_curved_and_noisy_plant():
    def step(p, state, inputs, rng):
        (x, v), reward, _ = tilt(p, state, inputs, rng)
        bend = 0.2 * (np.sin(state[0] - p.at) - (state[0] - p.at))
        return (x, v + bend + fastcog.uniform(rng, -0.02, 0.02)), reward, False

    _, (law, *_) = laws_of(tilted(1, 1, step=step))
    assert law.laws.ravel() == pytest.approx([1 - GAINS[0], *GAINS], rel=0.05)


def test_it_acts_on_what_is_observed():
    def mixed(state):
        return state[0] + state[1], 2 * state[1]

    starts = {"state_names": ("x", "v"), "train_start": [(-4, 4)] * 2}
    _, (law, *_) = laws_of(tilted(observe=mixed, extents={"a": 8, "b": 8}, **starts))
    assert law.laws.ravel() == pytest.approx([0, GAINS[0], (GAINS[1] - GAINS[0]) / 2], abs=0.01)


def test_with_a_table_of_controls_it_is_the_regulator_rounded():
    table = np.array([-6, -1.5, 0, 1, 6])
    race, (law, *_) = laws_of(tilted(0.5, 0.5), controls=table[:, None].tolist())
    seen = np.random.default_rng(0).uniform(-1.5, 1.5, (2000, 2))
    wanted = np.abs(0.5 + (seen - [0.5, 0]) @ GAINS - table[:, None]).argmin(axis=0)
    draft = race.draft(law)
    taken = [draft.action[draft.partition.locate(x)] for x in seen]
    assert (len(law), set(wanted), np.mean(taken == wanted) > 0.99) == (5, {*range(5)}, True)


def test_with_no_reward_to_go_by_it_keeps_the_pole_up():
    race, (law,) = laws_of("pole")
    assert (len(law), race.estimate(law)) == (2, 1)


@pytest.mark.parametrize(
    "step",
    [
        lambda p, s, u, rng: (s, 0.0, False),
        lambda p, s, u, rng: (s, 0.0, True),
        lambda p, s, u, rng: ((round(s[0] + u[0]), 0), -abs(s[0]), False),
    ],
    ids=["no effect", "ends at once", "whole numbers"],
)
def test_a_task_with_no_linear_model_has_no_law(step):
    assert not laws_of(replace(TILT, step=step, train_start=(1, 0), test_start=(2, 0)))[1]


def test_no_model_is_begun_that_would_take_much_of_the_budget():
    table = np.linspace(-6, 6, 30)[:, None].tolist()
    sizes = [len(laws_of(TILT, controls=table, max_steps=x)[1]) for x in (10_000, 100_000)]
    assert sizes[0] == 0 < sizes[1]
