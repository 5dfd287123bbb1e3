"""What a task's constraints mean for "solved", and for what the learner seeks."""

import pickle
from dataclasses import replace
from math import inf, isnan, nan

import numpy as np
import pytest

import fastcog
from fastcog.engine.backends import simulator_for
from fastcog.engine.rollouts import Rollouts, begin_at
from fastcog.learning.budget import Budget
from fastcog.learning.confirmation import Confirmation, Estimate, Verdict
from fastcog.learning.frugal.candidate import Candidate
from fastcog.learning.frugal.race import Race
from fastcog.learning.frugal.space import Space
from fastcog.learning.settings import set_up
from fastcog.tasks.own.identity import task_digests
from odd_envs import always
from toy_tasks import HOME, LEAN, toy


def test_they_are_kept_in_one_form():
    task = replace(HOME, state_names=["at"], constraints={"at": 2})
    assert pickle.loads(pickle.dumps(task)).constraints == {"at": (-2.0, 2.0)}
    assert replace(HOME, constraints={"x": [0, inf]}).constraints == {"x": (0.0, inf)}


@pytest.mark.parametrize("bad", [-1, nan, "a", (1, 0), (0, nan), (-inf, inf), (1, 2, 3), (None, 1)])
def test_bad_bounds_are_refused(bad):
    with pytest.raises(fastcog.InputError, match="^constraints.x: "):
        replace(HOME, constraints={"x": bad})


def test_they_name_the_state_and_count_in_a_sweeps_identity():
    with pytest.raises(fastcog.InputError, match="unknown name 'x': choose from at"):
        replace(HOME, state_names=["at"], constraints={"x": 2})
    digests = [task_digests(replace(HOME, constraints=x)) for x in ({}, {"x": 2}, {"x": 3})]
    assert "constraints" not in digests[0]
    assert digests[1] != digests[2]


def gamble(success, chance):
    """Every trial earns about 1, and this share of them break the constraint."""

    def step(p, state, action, rng):
        return (fastcog.uniform(rng, 0, 1),), fastcog.uniform(rng, 0.9, 1.1), False

    return toy(step, success=success, constraints={"x": (chance, inf)})


def confirmation_of(task):
    budget = Budget(simulator_for(task, {}), 0, 10**6, 0)
    return Confirmation(budget, task.success, 0), Rollouts(budget.simulator, always(0, task))


@pytest.mark.parametrize(
    ("success", "chance", "passes"),
    [
        (fastcog.Return(0.5, 1), 0, True),
        (fastcog.Return(0.5, 1), 0.02, False),  # though even the worst return is over the target
        (fastcog.Survive(1, 0.6), 0.1, True),
        (fastcog.Survive(1, 0.6), 0.5, False),
    ],
)
def test_a_break_fails_a_return_and_counts_against_a_share(success, chance, passes):
    confirmation, policy = confirmation_of(gamble(success, chance))
    verdict = confirmation.check(policy, last=True)
    estimate = confirmation.score(policy, verdict)
    assert verdict.passed == passes
    assert estimate.broken == pytest.approx(chance, abs=0.7 * chance)
    assert (estimate.worst_margins["x"] < 0) == (chance > 0)
    survival = isinstance(success, fastcog.Survive)
    assert estimate.score == pytest.approx(1 - survival * estimate.broken, abs=0.02)


def test_a_break_in_the_scoring_withdraws_a_pass():
    confirmation, _ = confirmation_of(gamble(fastcog.Return(0.5, 1), 0))
    clean = Estimate(1.0, 0.9, 1.1, 300, broken=0.0)
    assert confirmation.upheld(Verdict(True), clean).passed
    assert not confirmation.upheld(Verdict(True), clean._replace(broken=1 / 300)).passed


@pytest.mark.parametrize("base", [HOME, LEAN], ids=["return", "survival"])
@pytest.mark.parametrize(
    ("preset", "settings"), [("default", {}), ("default", {"confirm": False}), ("thesis", {})]
)
def test_no_learner_solves_what_no_policy_can_keep(base, preset, settings):
    task, settings = replace(base, constraints={"x": (5, 6)}), settings | {"max_steps": 20_000}
    assert not fastcog.learn(task, preset=preset, settings=settings).solved


def climb(p, state, action, rng):
    """Higher is better, and there is a ceiling."""
    x = state[0] + (0.1 if action else -0.1)
    return (x,), x, False


CLIMB = toy(climb, success=fastcog.Return(steps=15), train_start=[(-0.3, 0.3)])
FEW = {"max_steps": 60_000, "economy_trials": 32}


def test_the_learner_stays_under_a_ceiling_that_it_would_gain_by_passing():
    task = replace(CLIMB, constraints={"x": (-inf, 0.7)})
    free, held = (fastcog.learn(x, settings=FEW) for x in (CLIMB, task))
    assert isnan(free.broken)
    assert fastcog.trial(free.policy, task=task).broken.all()
    assert (held.broken, held.score > 4) == (0, True)
    assert 0 <= held.worst_margins["x"] < 0.3
    pruned = fastcog.prune(held.policy, settings={"economy_steps": 5000, "nudges": 0})
    assert pruned.broken == 0


def test_pruning_with_no_target_keeps_a_prototype_that_prevents_a_rare_break():
    task = toy(
        lambda p, state, action, rng: ((state[0] * action,), 1.0, False),
        test_start=[(0, 1)],
        success=fastcog.Return(steps=1),
        constraints={"x": (-inf, 0.99)},
    )
    pair = fastcog.Prototypes(scale=[1], prototypes=[[0.97], [1]])
    policy = fastcog.Policy(task=task, partition=pair, action=[1, 0])
    pruned = fastcog.prune(policy, settings={"economy_steps": 500, "nudges": 0})
    assert pruned.broken == 0
    assert pruned.policy.act([0.995]) == 0


def test_a_race_remembers_starts_that_its_shared_ones_lack():
    def step(p, state, action, rng):
        return (state[0] * action,), 1 + 0.1 * action, False

    task = toy(step, success=fastcog.Return(steps=1), constraints={"x": (-inf, 0.9)})
    setup = set_up(task, "default", {"tuning": "penalty=1000"})
    race = Race(Budget(simulator_for(task, {}), 0, 10**6, 0), setup)
    race.starts = begin_at(race.budget.simulator, race.budget.fresh(16), [0.0])
    safe, bold = (Candidate.blank(Space.of(task), np.zeros((1, 1)), np.array([a])) for a in (0, 1))
    assert race.wins(bold, safe)
    assert race.seek_breaks(bold, 1000) == pytest.approx([0.05], abs=0.02)
    assert race.wins(safe, bold)


def test_a_sweep_has_their_columns_only_where_there_are_any():
    options = {"seeds": 1, "jobs": 1, "settings": {"max_steps": 5000}, "test_trials": 10}
    results = fastcog.sweep(replace(HOME, constraints={"x": (5, 6)}), **options)
    assert (results["broken"][0], results["test_broken"][0]) == (1, 1)
    assert -7 < results["worst_margin"][0] < -5
    assert "100.00%" in fastcog.report(results).to_markdown()
    assert not np.isin(["broken", "worst_margin"], [*fastcog.sweep(HOME, **options).columns]).any()
