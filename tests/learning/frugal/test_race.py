"""Races between policies whose merits are known, and the shrinking that rests on them."""

from dataclasses import replace

import numpy as np
import pytest

import fastcog
from fastcog.learning.frugal.draws import Draws
from fastcog.learning.frugal.shrinking import shrinking
from frugal_kit import candidate_of, race_on
from toy_tasks import HOME, LEAN, toy

WAGES = 100, 100.1, 103, 130


def wage(p, state, action, rng):
    """The start matters far more than the action does, and the luck of each action less."""
    luck = [fastcog.uniform(rng, -p.luck, p.luck) for _ in WAGES]
    return state, WAGES[action] + 20 * state[0] + luck[action], True


WAGE = toy(wage, actions=4, params={"luck": 0.0}, success=fastcog.Return(steps=1))


def always(race, action, size=1):
    return candidate_of(race, np.arange(size)[:, None], [action] * size)


def test_on_shared_starts_a_small_lead_wins_and_a_loser_is_dropped_early():
    race = race_on(WAGE)
    poor, good, worse = always(race, 0), always(race, 1), always(race, 0)
    assert race.beats(good, poor)
    before = race.budget.total
    assert not race.beats(worse, good)
    assert race.budget.total - before < race.tuning.fewest_trials
    assert not race.beats(always(race, 1), good)
    before = race.budget.total
    assert (race.beats(good, poor), race.budget.total) == (True, before)  # no trial is run twice


def test_under_noise_the_better_policy_nearly_always_wins_from_either_side():
    races = [race_on(WAGE, seed, luck=5) for seed in range(30)]
    assert sum(x.beats(always(x, 2), always(x, 0)) for x in races) >= 27
    assert sum(x.beats(always(x, 0), always(x, 2)) for x in races) <= 2


def test_with_nothing_random_one_trial_stands_for_all():
    race = race_on(replace(WAGE, step=lambda p, s, a, rng: (s, a, True), test_start=[0]))
    assert (race.beats(always(race, 1), always(race, 0)), race.budget.total) == (True, 2)


@pytest.mark.parametrize(
    ("settings", "least_worth_it"),
    [
        ({}, 2),
        ({"target": 120}, 2),
        ({"target": 50}, 3),
        ({"target": 50, "spend": True}, 2),
        ({"target": 50, "economy": False}, 1),
    ],
    ids=str,
)
def test_size_has_a_price_which_rises_once_the_smaller_policy_is_enough(settings, least_worth_it):
    race = race_on(WAGE, **settings)
    small, larger = always(race, 0), [always(race, action, 4) for action in (1, 2, 3)]
    expected = [action >= least_worth_it for action in (1, 2, 3)]
    assert [race.beats(x, small) for x in larger] == expected
    assert [not race.beats(small, x) for x in larger] == expected


def test_in_survival_a_later_fall_beats_an_earlier_one():
    race = race_on(replace(LEAN, test_start=[(0.3, 0.4)]))
    against, away = always(race, 0), always(race, 1)
    assert (race.estimate(against), race.estimate(away)) == (0, 0)
    assert (race.beats(against, away), race.beats(away, against)) == (True, False)


@pytest.mark.parametrize(("target", "met"), [(80, True), (99.9, False), (120, False)])
def test_a_target_is_met_only_by_a_clear_margin(target, met):
    race = race_on(WAGE, target=target)
    assert race.meets_target(always(race, 0)) == met


@pytest.mark.parametrize("nudges", [0, 200])
def test_shrinking_ends_at_the_prototypes_that_are_needed(nudges):
    race, places = race_on(HOME, nudges=nudges), np.linspace(-0.9, 0.9, 10)[:, None]
    large = candidate_of(race, places, 1 * (places[:, 0] < 0))
    stages = list(shrinking(race, large, Draws(0)))
    sizes, last = [len(x) for x in (large, *stages)], stages[-1]
    assert (sizes, sizes[-1]) == (sorted(set(sizes), reverse=True), 2)
    assert race.estimate(last) > 1.2 * race.estimate(large)
    assert nudges or {*last.points.flat} < {*places.flat}
