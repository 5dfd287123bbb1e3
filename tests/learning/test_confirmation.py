"""How often the confirmation is wrong, and what it costs, on trials whose chances are known."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from fastcog import Return, Survive
from fastcog.learning.budget import Budget
from fastcog.learning.confirmation import (
    ERROR_RATE,
    ROUND,
    SHORT,
    UNCHECKED,
    Confirmation,
    Estimate,
    interval,
    reserve,
)
from fastcog_kernels.core.records import CAPPED, TERMINAL

TRIAL = np.dtype([("rng", "i8"), ("status", "i8"), ("steps", "i8"), ("earned", "f8")])
LONG = 1000 * SHORT


class Fates:
    """Stands for a policy. `fate` draws each trial's return, or the steps that it would last."""

    def __init__(self, success, fate, seed):
        self.success, self.fate, self.draws = success, fate, np.random.default_rng(seed)
        self.lengths = []  # the cap of each trial

    def batch(self, starts):
        return starts.copy()[None, :, None]

    def slices(self, trials, cap):
        fate = np.broadcast_to(self.fate(self.draws, len(trials)), len(trials))
        surviving = isinstance(self.success, Survive)
        trials["earned"], trials["rng"] = 0 if surviving else fate, 1
        trials["steps"] = np.minimum(fate, cap) if surviving else cap
        trials["status"] = np.where(surviving & (fate <= cap), TERMINAL, CAPPED)
        self.lengths += [cap] * len(trials)
        yield int(trials["steps"].sum())


def confirming(success, fate, seed=0, limit=10**15, compiled=True, worst=np.inf, rounds=None):
    task = SimpleNamespace(
        costly=not compiled, restorable=False, survey_steps=0, survey_worst=worst, extra_steps=int
    )
    task.constraints = {}
    cost = SimpleNamespace(cheap=compiled, steps_in=lambda seconds: limit)
    budget = Budget(SimpleNamespace(task=task, cost=cost), seed, limit, 0)
    budget.fresh = lambda count: np.zeros(count, TRIAL)
    confirmation = Confirmation(
        budget, success, min(reserve(success, compiled), limit // 4), rounds
    )
    confirmation.sampler.fixed = False
    return confirmation, Fates(success, fate, seed)


def check(success, fate, seed=0, last=False, horizon=np.inf, **options):
    confirmation, policy = confirming(success, fate, seed, **options)
    return confirmation.check(policy, horizon, last), policy


def lasting(share, failing_at=10):
    return lambda draws, count: np.where(draws.random(count) < share, np.inf, failing_at)


def normal(mean):
    return lambda draws, count: draws.normal(mean, 1, count)


def crashing(chance, loss):
    return lambda draws, count: draws.normal(0, 0.1, count) - loss * (draws.random(count) < chance)


def heavy(draws, count):
    """Its mean is -2, and it has no variance."""
    return -draws.pareto(1.5, count)


def named(value):
    return str(value) if isinstance(value, Return | Survive) else ""


JUST_UNDER = [
    (Return(0), normal(-1e-6)),
    (Return(-0.99), crashing(0.01, 100)),
    (Return(-1.99), heavy),
    (Survive(100, 0.6), lasting(0.599)),
    (Survive(100, 0.95), lasting(0.949)),
    (Survive(LONG, 0.6), lasting(0.599, failing_at=LONG - 1)),
]


@pytest.mark.parametrize(("success", "fate"), JUST_UNDER, ids=named)
def test_a_run_of_many_checks_rarely_passes_a_policy_just_under_its_target(success, fate):
    def passes(seed):
        confirmation, policy = confirming(success, fate, seed, compiled=False, rounds=64)
        for _ in range(10):
            if (verdict := confirmation.check(policy)).passed:
                return confirmation.upheld(verdict, confirmation.score(policy, verdict)).passed
        return False

    assert sum(map(passes, range(120))) <= stats.binom.ppf(0.95, 120, ERROR_RATE)


@pytest.mark.parametrize("compiled", [True, False])
def test_a_loss_that_the_run_has_met_is_allowed_for_though_the_check_never_meets_it(compiled):
    fate, options = crashing(0, 0), {"compiled": compiled, "rounds": 1000, "last": True}
    assert check(Return(-1), fate, **options)[0].passed
    verdict, _ = check(Return(-1), fate, worst=-1e5, **options)
    assert (verdict.passed, "met a return of -1e+05" in verdict.note) == (False, True)
    # It is ruled out by enough trials: about log(1/α) times the loss over the lead.
    verdict, policy = check(Return(-1), fate, worst=-2000, **options)
    assert (verdict.passed, 10_000 < len(policy.lengths) < 14_000) == (True, True)


@pytest.mark.parametrize(
    ("success", "fate"),
    [
        (Return(0), normal(0.5)),
        (Survive(100, 0.6), lasting(0.85)),
        (Survive(LONG, 0.5), lasting(0.75)),
    ],
    ids=named,
)
def test_a_policy_well_over_its_target_seldom_fails(success, fate):
    assert sum(check(success, fate, seed, compiled=False)[0].passed for seed in range(60)) >= 54


@pytest.mark.parametrize(("compiled", "trials"), [(True, 4096), (False, 300)])
def test_a_return_takes_many_trials_however_clear_its_lead(compiled, trials):
    verdict, policy = check(Return(0), normal(50), compiled=compiled)
    assert (verdict.passed, trials <= len(policy.lengths) <= 1.4 * trials) == (True, True)


def test_survival_takes_few_trials_and_runs_them_at_full_length():
    verdict, policy = check(Survive(LONG, 0.6), lasting(1))
    assert (verdict.passed, policy.lengths.count(LONG)) == (True, 16)
    assert not check(Survive(LONG, 0.6), lasting(0, failing_at=LONG))[0].passed


@pytest.mark.parametrize(
    ("success", "fate"), [(Return(0), normal(-3)), (Survive(LONG), lasting(0))]
)
def test_a_poor_policy_is_screened_out_before_any_alpha_is_spent(success, fate):
    confirmation, policy = confirming(success, fate)
    verdict = confirmation.check(policy)
    assert (verdict.passed, verdict.unpaid, confirmation.checks) == (False, False, 0)
    assert (len(policy.lengths), max(policy.lengths)) == (ROUND, SHORT)


def test_later_checks_ask_for_more_trials():
    def trials(earlier):
        confirmation, policy = confirming(Survive(100, 0.9), lasting(1))
        confirmation.checks = earlier
        assert confirmation.check(policy).passed
        return len(policy.lengths) - ROUND

    assert trials(0) >= np.log(ERROR_RATE / 2) / np.log(0.9)
    assert trials(9) >= np.log(ERROR_RATE / 110) / np.log(0.9) > trials(0)


def test_a_failure_beyond_the_learners_horizon_fails_the_check_at_once():
    def late(draws, count):
        return np.where(np.arange(count) == 2, 2 * SHORT, np.inf)

    assert check(Survive(LONG), late)[0].passed
    verdict, policy = check(Survive(LONG), late, horizon=400)
    assert (verdict.passed, verdict.latest_failure) == (False, 2 * SHORT)
    assert LONG not in policy.lengths


@pytest.mark.parametrize(
    ("success", "fate"), [(Survive(100, 1), lasting(1)), (Return(0.1), lambda draws, count: 0.1)]
)
def test_scores_that_all_equal_the_target_pass_and_say_what_that_shows(success, fate):
    verdict, policy = check(success, fate)
    assert (verdict.passed, len(policy.lengths) > 4096) == (True, True)
    assert "No test can show that none ever falls short" in verdict.note


def test_a_share_of_1_is_not_met_with_rare_failures():
    assert not any(check(Survive(100, 1), lasting(0.998), seed)[0].passed for seed in range(20))


def test_a_trial_that_diverges_fails_the_check_and_spoils_the_score():
    confirmation, policy = confirming(
        Return(0), lambda draws, count: np.where(draws.random(count) < 0.003, np.nan, 5)
    )
    assert not confirmation.check(policy).passed
    estimate = confirmation.score(policy, UNCHECKED)
    assert (np.isnan(estimate[:3]).all(), estimate.score_trials) == (True, 4096)


@pytest.mark.parametrize("limit", [1, 999, 50_000, 800_000])
@pytest.mark.parametrize(("success", "fate"), [(Return(0), normal(9)), (Survive(LONG), lasting(1))])
def test_a_budget_too_small_for_a_check_says_so_and_is_kept(success, fate, limit):
    confirmation, policy = confirming(success, fate, limit=limit)
    verdict = confirmation.check(policy, last=True)
    confirmation.score(policy, verdict)
    assert (verdict.passed, verdict.unpaid) == (False, True)
    assert f"max_steps={limit:,} could not pay" in verdict.note
    assert confirmation.budget.total <= limit


def test_check_rounds_bounds_the_trials_of_a_check():
    for seed in range(10):
        _, policy = check(Survive(LONG, 0.6), lasting(0.68, LONG), seed, rounds=1)
        assert 0 < policy.lengths.count(LONG) <= ROUND


@pytest.mark.parametrize(
    ("steps", "share", "lasts", "count"),
    [(LONG, 0.6, 1, 16), (LONG, 0.6, 0.8, ROUND), (LONG, 0.9, 1, ROUND), (100, 0.6, 1, ROUND)],
)
def test_long_survival_is_scored_on_fewer_trials_after_a_flawless_check(steps, share, lasts, count):
    confirmation, policy = confirming(Survive(steps, share), lasting(lasts))
    verdict = confirmation.check(policy, last=True)
    estimate = confirmation.score(policy, verdict)
    assert (verdict.passed, estimate.score_trials) == (True, count)
    assert count == ROUND or estimate.score_low > share


def test_the_score_is_of_new_trials_and_counts_the_last_check():
    confirmation, policy = confirming(Survive(100, 0.6), lasting(1))
    verdict = confirmation.check(policy)
    policy.fate = lambda draws, count: np.where(np.arange(count) % 4, 10, np.inf)
    estimate = confirmation.score(policy, verdict)
    assert (estimate.score, estimate.score_trials, estimate.ended_early) == (0.25, ROUND, 0.75)
    assert estimate.score_steps == confirmation.budget.total
    assert (verdict.passed, confirmation.upheld(verdict, estimate).passed) == (True, False)
    assert confirmation.upheld(verdict, Estimate(0.5, 0.4, 0.7, ROUND)).passed


@pytest.mark.parametrize(
    ("fate", "truth"), [(normal(3), 3), (crashing(0.01, 100), -1), (crashing(0.05, 10), -0.5)]
)
def test_about_95_percent_of_intervals_hold_the_truth(fate, truth):
    def holds(seed):
        confirmation, policy = confirming(Return(), fate, seed, compiled=False)
        estimate = confirmation.score(policy, UNCHECKED)
        return estimate.score_low <= truth <= estimate.score_high

    assert 0.92 < np.mean([holds(seed) for seed in range(500)]) < 0.99


@pytest.mark.parametrize("lasted", [0, 1, 13, 31, 32])
def test_the_interval_of_a_share_is_clopper_and_pearsons(lasted):
    exact = stats.binomtest(lasted, 32).proportion_ci()
    assert interval(1.0 * (np.arange(32) < lasted), 0, 1) == pytest.approx(exact, abs=1e-8)


def test_the_interval_of_normal_scores_is_near_students():
    scores = np.random.default_rng(0).normal(5, 2, 4000)
    student = stats.t.interval(0.95, len(scores) - 1, scores.mean(), stats.sem(scores))
    assert interval(scores, scores.min(), scores.max()) == pytest.approx(student, abs=0.004)
