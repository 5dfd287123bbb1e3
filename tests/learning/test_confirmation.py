"""How often the sequential checks are wrong, and how soon they stop, on trials of known chances."""

from contextlib import suppress

import numpy as np
import pytest
from fastcog.learning.checks import ROUND, SHORT, Checker

from fastcog import Return, Survive
from fastcog.learning.budget import BudgetExhausted
from fastcog_kernels.core.records import CAPPED, TERMINAL

START = np.dtype([("rng", "i8"), ("status", "i8"), ("steps", "f8"), ("earned", "f8")])
LONG, ROUNDS = 100 * SHORT, 128


class Fates:
    """Stands for a budget. Each start has its fate: the steps that it lasts, or its return.

    A trial draws no random number in its first `quiet` steps.
    """

    def __init__(self, fate, seed, quiet=0, limit=np.inf, total=0):
        self.fate, self.draws, self.quiet = fate, np.random.default_rng(seed), quiet
        self.limit, self.total, self.trials, self.long = limit, total, 0, 0

    def until(self, total):
        return suppress(BudgetExhausted)

    def fresh(self, count):
        starts = np.zeros(count, START)
        starts["earned"] = self.fate(self.draws, count)
        return starts

    def score(self, kind, score, starts, cap):
        self.trials, self.long = self.trials + len(starts), self.long + len(starts) * (cap == LONG)
        if self.trials > self.limit:
            raise BudgetExhausted
        done = starts.copy()
        done["steps"] = np.clip(np.nan_to_num(starts["earned"]), 1, cap)
        done["rng"] = done["steps"] > self.quiet
        done["status"] = np.where(starts["earned"] >= cap, CAPPED, TERMINAL)
        self.total += done["steps"].sum()
        return done[None]


def check(success, fate, seed=0, strict=False, **options):
    fates = Fates(fate, seed, **options)
    return Checker(fates, success, ROUNDS).confirm(None, strict), fates


def share_passed(success, fate, runs=200, **options):
    return np.mean([check(success, fate, seed, **options)[0].passed for seed in range(runs)])


def lasting(share, failing_at=10):
    return lambda draws, count: np.where(draws.random(count) < share, np.inf, failing_at)


def normal(mean):
    return lambda draws, count: draws.normal(mean, 1, count)


def coin(chance):
    return lambda draws, count: draws.random(count) < chance


@pytest.mark.parametrize(
    ("success", "fate"),
    [
        (Return(0), normal(-0.03)),
        (Return(0.7), coin(0.68)),
        (Return(0.9), coin(0.88)),  # so a first round often has no failure
        (Return(0.99), coin(0.97)),
        (Return(-0.01), lambda draws, count: coin(0.97)(draws, count) - 1),
        (Return(-1), lambda draws, count: -draws.exponential(1.03, count)),
        (Survive(100, 0.6), lasting(0.58)),
        (Survive(100, 0.9), lasting(0.87)),
        (Survive(LONG, 0.6), lasting(0.58)),
        (Survive(LONG, 0.6), lasting(0.58, failing_at=2 * SHORT)),
        (Survive(100, 1), lasting(0.98)),
    ],
    ids=lambda value: str(value) if isinstance(value, Return | Survive) else "",
)
def test_a_policy_just_under_its_target_rarely_passes(success, fate):
    assert share_passed(success, fate) < 0.05


def test_where_trials_are_cheap_a_rare_disaster_is_found():
    def fate(draws, count):
        return 1 - 18 * coin(0.02)(draws, count)

    assert share_passed(Return(0.8), fate, total=10_000) < 0.05


@pytest.mark.parametrize(
    ("success", "fate"),
    [
        (Return(0), normal(0.5)),
        (Survive(100, 0.6), lasting(0.8)),
        (Survive(LONG, 0.5), lasting(0.75)),
    ],
)
def test_a_policy_well_over_its_target_seldom_fails(success, fate):
    assert share_passed(success, fate, 100) > 0.85


@pytest.mark.parametrize(
    ("success", "fate", "passed", "most"),
    [
        (Return(0), normal(3), True, 2 * ROUND),
        (Return(0), normal(-3), False, 2 * ROUND),
        (Survive(100, 0.6), lasting(1), True, ROUND),
        (Survive(100, 0.6), lasting(0.05), False, 2 * ROUND),
        (Survive(LONG, 0.6), lasting(0.05), False, 2 * ROUND),
    ],
)
def test_a_clear_case_stops_early(success, fate, passed, most):
    for seed in range(10):
        verdict, fates = check(success, fate, seed)
        assert (verdict.passed, fates.trials <= most) == (passed, True)


@pytest.mark.parametrize(("share", "most"), [(1, 20), (0.2, 0)])
def test_short_trials_spare_long_ones(share, most):
    verdict, fates = check(Survive(LONG, 0.6), lasting(share))
    assert (verdict.passed, verdict.score) == (share == 1, pytest.approx(share, abs=0.2))
    assert fates.long <= most


@pytest.mark.parametrize("steps", [100, LONG])
def test_a_share_of_1_needs_many_trials_and_no_failure(steps):
    verdict, fates = check(Survive(steps, 1), lasting(1))
    assert (verdict.passed, verdict.score, fates.trials > 200) == (True, 1, True)
    assert not check(
        Survive(steps, 1), lambda draws, count: np.where(np.arange(count) == 150, 9, np.inf)
    )[0].passed


def test_a_late_failure_is_told_and_fails_a_strict_check():
    def late(draws, count):
        return np.where(np.arange(count) == 2, 2 * SHORT, np.inf)

    assert check(Survive(LONG), late)[0].passed
    verdict = check(Survive(LONG), late, strict=True)[0]
    assert (verdict.passed, verdict.drifted) == (False, True)


@pytest.mark.parametrize(
    ("success", "fate", "passed"),
    [
        (Return(0.1), 0.1, True),
        (Return(0.1), 0.0999, False),
        (Return(), 1e9, False),
        (Survive(LONG, 1), LONG, True),
        (Survive(LONG, 0.1), LONG - 1, False),
    ],
)
def test_with_nothing_random_one_trial_decides(success, fate, passed):
    verdict, fates = check(success, lambda draws, count: fate, quiet=np.inf)
    assert (verdict.passed, fates.trials <= 2) == (passed, True)


def test_noise_that_begins_late_is_not_judged_by_one_trial():
    assert share_passed(Survive(LONG, 0.9), lasting(0.5, 2 * SHORT), 40, quiet=SHORT) == 0


def test_check_rounds_bounds_the_long_trials_of_survivors():
    for seed in range(20):
        fates = Fates(lasting(0.68, 2 * SHORT), seed)
        Checker(fates, Survive(LONG, 0.6), 1).confirm(None)
        assert 0 < fates.long <= ROUND


def test_returns_that_all_equal_the_target_meet_it():
    assert check(Return(0.1), lambda draws, count: 0.1)[0].passed


def test_a_trial_that_diverges_fails_the_check():
    verdict, fates = check(
        Return(0), lambda draws, count: np.where(np.arange(count) == 3, np.nan, 5)
    )
    assert (verdict.passed, fates.trials <= 2 * ROUND) == (False, True)


@pytest.mark.parametrize("limit", [0, 1, 4])
@pytest.mark.parametrize(("success", "fate"), [(Return(0), normal(9)), (Survive(LONG), lasting(1))])
def test_a_check_that_the_budget_cuts_short_fails(success, fate, limit):
    assert not check(success, fate, limit=limit)[0].passed


def test_later_checks_of_a_run_ask_for_more():
    def passes(earlier):
        checker = Checker(Fates(normal(0.1), 0), Return(0), 4)
        for _ in range(300):
            checker.checks = earlier
            yield checker.confirm(None).passed

    assert sum(passes(1000)) < sum(passes(0)) / 2
