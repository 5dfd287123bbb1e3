"""The confirmation: the one test that decides whether a task is solved, and gives the score.

A *check* bets on a policy, trial by trial, against the claim that its mean score is at most the
target m. Let L be the worst score that a trial can have. A trial that scores X multiplies the
wealth of a bettor with stake λ in (0, 1] by

    1 + λ (X - m) / (m - L),

which is never negative, and is at most 1 on average if the claim holds. By Ville's inequality, the
wealth then ever reaches 1/α with a chance of at most α, whenever the betting stops. The same holds
for an average over stakes. The k-th check of a run takes α = ERROR_RATE / (k (k + 1)). These sum
to ERROR_RATE, which therefore bounds the chance that a whole run is wrongly called solved.

For survival, L is 0. For a return it is the worst that the run has met, so the bound holds unless
a still larger loss has stayed hidden. The least number of trials makes that unlikely.

A trial that breaks a constraint has not survived. For a return, one such trial fails the check.
That only takes passes away, so the bound stands.

The *score* is the mean of other trials, whose number is fixed before they run. No decision has
selected them, so it is unbiased.
"""

from collections.abc import Iterator
from math import ceil, inf, isnan, log, nan
from typing import NamedTuple, Self

import numpy as np

from ..engine.rollouts import Rollouts
from ..tasks import constraints
from ..tasks.success import Success, Survive, forfeits, threshold
from .budget import Budget, BudgetExhausted
from .sampling import Sample, Sampler

ERROR_RATE = 0.025
STAKES = np.array([1.0, 0.7, 0.5, 0.3, 0.15, 0.07, 0.03, 0.015])
SHARES = np.array([7, 1, 1, 1, 1, 1, 1, 1]) / 14  # of the first wealth; all in suits a clear case

ROUND = 32  # trials in a screening, and at most in the score of survival
SHORT = 1000  # steps of survival that show most failures
EFFORT = 8  # a check that is not the last may take so many times the learning steps so far
CHECKS = 4  # that the default budget has room for
SCORING_SHARE = 3  # the scoring keeps one part in so many of a tight reserve
UNVARYING = 10  # times the usual trials, that must all score the same to pass without betting
MOST_TRIALS = 2**20  # in a check
SURPRISE = 2  # a loss so many times the one allowed for casts doubt on a pass
TOLERANCE = 1e-3  # of a return, that a tiny disturbance may cost without its being luck

DIVERGED = "In the last check, a step gave a number that is NaN or infinite."
BROKE = "In the last check, a trial broke a constraint."
TOO_NEAR = "The last check was too near the target to tell."
UNPAID = (
    "The policy is unconfirmed, since the budget of {} could not pay for a check. That takes at "
    "least {:,} trials of up to {:,} steps, beside learning and scoring."
)
UNSEEN_LOSSES = (
    "The last check was over the target, but the run met a return of {:.4g}, and too few trials "
    "could be run to rule out rare losses so large. If poor policies diverge, end their trials or "
    "bound their cost."
)


class Sizes(NamedTuple):
    """Numbers of trials."""

    least: int  # in a check that passes, however small the budget
    usual: int  # in a check that passes, where the budget allows
    scoring: int

    @classmethod
    def of(cls, success: Success, cheap: bool) -> Self:
        # n trials miss a loss of one in n/3 only 5% of the time, so more are run if they are short.
        plenty = min(max(10**6 // success.steps, 4096), 65_536)
        usual = min(max(2 * 10**8 // success.steps, 300), plenty) if cheap else 300
        least = min(usual, 1000) if cheap else 100
        if not isinstance(success, Survive):
            return cls(least, usual, usual)
        if success.share == 1:
            return cls(least, usual, ROUND)
        flawless = ceil(log(ERROR_RATE / 2 * SHARES[0]) / log(success.share))
        return cls(flawless, flawless, ROUND)

    @property
    def allowed(self) -> int:
        """What a check may always take. A policy that sometimes fails needs more than usual."""
        return max(2 * self.usual, 8 * ROUND)


def reserve(success: Success, cheap: bool) -> int:
    """The steps that a default budget keeps for a few checks and the score."""
    sizes, checks = Sizes.of(success, cheap), CHECKS if threshold(success) < inf else 0
    return success.steps * (checks * (ROUND + sizes.allowed) + ROUND + sizes.scoring)


def log_wealth(results: np.ndarray, target: float, worst: float) -> np.ndarray:
    """For each stake, the logarithm of what these scores multiply the wealth by."""
    # If nothing has ever fallen short of the target, any lead at all wins a fortune.
    gains = (results - target) / max(target - worst, 1e-100)
    with np.errstate(divide="ignore"):
        return np.array([np.log1p(stake * gains).sum() for stake in STAKES])


def wins(logs: np.ndarray, check: int) -> bool:
    """Has the wealth reached 1/α, for a run's check of this number?"""
    alpha = ERROR_RATE / (check * (check + 1))
    return bool(np.logaddexp.reduce(logs + np.log(SHARES)) >= -log(alpha))


def interval(results: np.ndarray, worst: float, best: float) -> tuple[float, float]:
    """A 95% interval for the mean, which allows for one unseen trial at either extreme.

    With that trial added, each end is a quantile of the mean under flat Dirichlet weights. A beta
    distribution with the same mean and variance stands in for that one. For scores of 0 and 1 it is
    exact, and the interval is Clopper and Pearson's. For normal scores it tends to Student's.
    """
    from scipy.special import betaincinv

    def quantile(unseen: float, level: float) -> float:
        values = np.append(results, unseen)
        low, span = values.min(), np.ptp(values)
        if not span:
            return float(low)
        shares = (values - low) / span
        mean, variance = shares.mean(), shares.var() / (len(values) + 1)
        size = mean * (1 - mean) / variance - 1
        share = betaincinv(mean * size, (1 - mean) * size, level)
        return float(low + span * float(f"{share:.9g}"))  # the last digits vary with the machine

    mean = float(results.mean())
    return min(quantile(worst, 0.025), mean), max(quantile(best, 0.975), mean)


class Verdict(NamedTuple):
    """The outcome of a check. Its figures may flatter, so they only guide a learner."""

    passed: bool
    estimate: float = nan
    fitness: float = -inf  # ranks the policies that fail: the mean length, or the mean return
    latest_failure: int = 0  # the step, in a task of survival
    unpaid: bool = False  # whether the budget was too small for a check
    unproved: bool = False  # whether it did well, but unseen losses could not be ruled out
    note: str = ""
    steps: int = 0
    allowance: float = inf  # the shortfall from the target that a pass by betting allowed for
    broke: bool = False  # whether a broken constraint failed it


UNCHECKED = Verdict(False)


class Estimate(NamedTuple):
    """The score, under the names that results give it."""

    score: float = nan
    score_low: float = nan
    score_high: float = nan
    score_trials: int = 0
    score_steps: int = 0
    ended_early: float = nan
    broken: float = nan
    worst_margins: dict[str, float] = {}


class Confirmation:
    """One run's checks, and its score.

    `reserved` steps of the budget are kept from learning. `rounds` bounds the trials of a check.
    `earlier` counts as steps of learning, for a policy that was learned in another run.
    """

    def __init__(
        self,
        budget: Budget,
        success: Success,
        reserved: int,
        rounds: int | None = None,
        earlier: int = 0,
    ) -> None:
        self.budget, self.success, self.reserved = budget, success, reserved
        self.target, self.surviving = threshold(success), isinstance(success, Survive)
        self.sizes = Sizes.of(success, budget.simulator.cost.cheap)
        self.most = rounds * ROUND if rounds else max(MOST_TRIALS, self.sizes.allowed)
        self.sampler, self.limit, self.earlier = Sampler(budget, success), budget.limit, earlier
        self.bound = f"max_steps={budget.limit:,}"  # the setting that `limit` comes from
        self.checks = 0  # that have begun to bet
        self.steps = 0  # of all checks
        self.lucky_score: float | None = None  # of a nominal trial, if disturbed ones did worse

    @property
    def learning_limit(self) -> int:
        """The total at which learning must stop. Checks are paid from the reserve at first."""
        last = self.success.steps * (ROUND + self.sizes.allowed + self.sizes.scoring)
        kept = max(self.reserved - self.steps, min(self.reserved, last))
        return min(self.limit - kept, self.checking_limit)

    @property
    def checking_limit(self) -> int:
        """The total at which all but the scoring must stop."""
        steps = self.success.steps
        share = self.reserved if self.target == inf else self.reserved // SCORING_SHARE
        least = steps * self._fewest_scored
        least += 2 * self.budget.audits(least)
        if 2 * least <= self.limit:  # unless that starves the rest
            share = max(share, least)
        return self.limit - min(share, steps * (ROUND + self.sizes.scoring))

    def check(self, policy: Rollouts, horizon: float = inf, last: bool = False) -> Verdict:
        """Test a policy on fresh starts, until the answer is known or would cost too much.

        A failure after `horizon` steps fails the check at once, for a learner that can mend such a
        drift. The `last` check may take all that is left.
        """
        began, verdict = self.budget.total, self._unpaid(UNCHECKED)
        with self.budget.until(self.checking_limit):
            for verdict in self._verdicts(policy, last):
                if verdict.latest_failure > horizon:
                    verdict = verdict._replace(passed=False, unpaid=False, note="")
                    break
        self.steps += self.budget.total - began
        return verdict._replace(steps=self.budget.total - began)

    def score(self, policy: Rollouts, verdict: Verdict) -> Estimate:
        """Score the final policy, whose last check gave `verdict`."""
        began, estimate = self.budget.total, Estimate()
        with self.budget.until(inf):
            exact = self._exact_sample(policy)
            # Trials that happen to end early must not buy more trials, or they would be favoured.
            count = min(self._most_scored(verdict), self.budget.room // self.success.steps)
            if exact:
                estimate = self._estimate(exact, exact.mean, exact.mean)
            elif count >= self._fewest_scored:
                sample = self.sampler.draw(policy, count)
                estimate = self._estimate(sample, *self._interval(sample.scores))
        return estimate._replace(score_steps=verdict.steps + self.budget.total - began)

    def _estimate(self, sample: Sample, low: float, high: float) -> Estimate:
        worst = constraints.worst(self.budget.simulator.task, sample.margins)
        ended, broken = float(sample.ended.mean()), float(sample.broken.mean()) if worst else nan
        return Estimate(sample.mean, low, high, sample.size, 0, ended, broken, worst)

    def upheld(self, verdict: Verdict, estimate: Estimate) -> Verdict:
        """A pass is withdrawn if the scoring contradicts it, which only lowers the error rate."""
        if not (verdict.passed and estimate.score_trials):
            return verdict
        # A pass without betting rests on there being no shortfall at all.
        ceiling = estimate.score_high if verdict.allowance < inf else estimate.score
        if not ceiling >= self.target:
            note = "The policy passed its check, but its score then fell short."
        elif estimate.broken > 0 and not self.surviving:
            note = "The policy passed its check, but a trial of its scoring broke a constraint."
        elif (
            self.target - self._worst > SURPRISE * max(verdict.allowance, 0)
            and estimate.score_low < self.target
        ):
            note = "The policy passed its check, but its scoring then met a far larger loss."
        else:
            return verdict
        return verdict._replace(passed=False, note=note)

    def _verdicts(self, policy: Rollouts, last: bool) -> Iterator[Verdict]:
        """The verdict after each stage, since the budget may end the check at any of them."""
        nominal = self.sampler.nominal(policy)
        if nominal and not (nominal.mean >= self.target and self.sampler.disturbance):
            yield self._verdict(nominal, nominal.mean >= self.target)
            return
        for length, count in self._screenings():
            pilot = self.sampler.draw(policy, count, length)
            hopeful = pilot.mean + 2 * pilot.error >= self.target - self._slack(nominal)
            if not hopeful or self._forfeits(pilot):
                yield self._verdict(pilot)
                return
            yield self._unpaid(self._verdict(pilot))
        if nominal and not self.surviving and not self._lucky(nominal, pilot):
            yield self._verdict(nominal, True)
        else:
            yield from self._bets(policy, pilot, last)

    def _screenings(self) -> list[tuple[int, int]]:
        """The length and the number of trials that may reject a policy before any α is spent."""
        steps = self.success.steps
        if not self.surviving:
            return [(steps, ROUND)]
        return [(min(steps, SHORT), ROUND)] + [(steps // 10, ROUND // 2)] * (steps > 10 * SHORT)

    def _bets(self, policy: Rollouts, pilot: Sample, last: bool) -> Iterator[Verdict]:
        sizes, budget = self.sizes, self.budget
        length = self.success.steps if self.surviving else float(pilot.steps.mean())
        affordable = int(budget.room / length)
        if affordable < min(sizes.least, self.most):
            yield self._unpaid(self._verdict(pilot))
            return
        fewest = min(sizes.usual, max(affordable // 2, sizes.least), self.most)
        effort = inf if last else EFFORT * (self.earlier + budget.total - self.steps) / length
        most = int(min(max(effort, sizes.allowed), self.most))
        equal_enough = max(min(UNVARYING * sizes.usual, most, affordable // 2), fewest)
        self.checks += 1
        sample = self.sampler.draw(policy, min(ROUND // 2, affordable, most))
        while not (isnan(sample.mean) or self._forfeits(sample)):
            logs = log_wealth(sample.scores, self.target, self._worst)
            if sample.size >= fewest and wins(logs, self.checks):
                yield self._verdict(sample, True)._replace(allowance=self.target - self._worst)
                return
            if not self._unvarying(sample, min(most, affordable)):
                if not self._hopeful(sample, logs, most):
                    break
            elif sample.size >= equal_enough:
                yield self._verdict(sample, True, _unvarying_note(sample.size))
                return
            short = sample.size < fewest or (self.surviving and sample.mean == 1)
            yield self._unpaid(self._verdict(sample)) if short else self._failed(sample)
            more = min(max(sample.size // 4, ROUND // 2), most - sample.size)
            fitting = max(int(budget.room / length), 1)
            sample = sample.plus(self.sampler.draw(policy, min(more, fitting)))
        yield self._failed(sample)

    def _most_scored(self, verdict: Verdict) -> int:
        """Long trials of survival are dear, so half a round will do after a flawless check."""
        dear = self.surviving and self.success.steps > 10 * SHORT
        clear = verdict.passed and verdict.estimate == 1 and self.sizes.usual <= ROUND // 2
        return ROUND // 2 if dear and clear else self.sizes.scoring

    @property
    def _fewest_scored(self) -> int:
        """A few returns say too little of their own spread to give an interval."""
        return 1 if self.surviving else ROUND // 2

    @property
    def _worst(self) -> float:
        return 0.0 if self.surviving else self.budget.worst

    def _hopeful(self, sample: Sample, logs: np.ndarray, most: int) -> bool:
        """Could the trials that remain win, if the mean were a standard error higher?"""
        doubt = sample.error * (2 if sample.size < 4 * ROUND else 1)
        growth = log_wealth(sample.scores + doubt, self.target, self._worst) / sample.size
        return sample.size < most and wins(logs + growth * (most - sample.size), self.checks)

    def _unvarying(self, sample: Sample, most: int) -> bool:
        """Is every score the same, where betting could never settle the matter?

        No bet can win on scores that equal the target, as for a share of 1. And an environment
        does not show whether it draws random numbers, so equal scores are all the evidence.
        """
        budget, score = self.budget, sample.scores[0]
        unseen = budget.simulator.task.costly and not self.surviving and not budget.varied
        certain = unseen and score > self.target and most >= UNVARYING * self.sizes.usual
        return bool((score == self.target or certain) and (sample.scores == score).all())

    def _failed(self, sample: Sample) -> Verdict:
        """With the reason, unless the scores were simply too low."""
        if isnan(sample.mean):
            return self._verdict(sample, note=DIVERGED)
        if self._forfeits(sample):
            return self._verdict(sample)
        if sample.mean - 4 * sample.error > self.target and not self.surviving:
            note = UNSEEN_LOSSES.format(self._worst)
            return self._verdict(sample, note=note)._replace(unproved=True)
        return self._verdict(sample, note=TOO_NEAR if sample.mean >= self.target else "")

    def _verdict(self, sample: Sample, passed: bool = False, note: str = "") -> Verdict:
        if self._forfeits(sample):
            return Verdict(False, sample.mean, sample.mean, note=note or BROKE, broke=True)
        if not self.surviving:
            return Verdict(passed, sample.mean, sample.mean, note=note)
        lengths = np.minimum(sample.kept + 1, sample.steps)
        latest = int(lengths[sample.ended | sample.broken].max(initial=0))
        return Verdict(passed, sample.mean, float(lengths.mean()), latest, note=note)

    def _forfeits(self, sample: Sample) -> bool:
        return bool(forfeits(self.success, sample.broken))

    def _unpaid(self, verdict: Verdict) -> Verdict:
        note = UNPAID.format(self.bound, min(self.sizes.least, self.most), self.success.steps)
        return verdict._replace(unpaid=True, note=note)

    def _interval(self, results: np.ndarray) -> tuple[float, float]:
        """The unseen loss is a crash of any policy, or the worst trial of one about as good.

        The long, costly trials of a poor policy say nothing about a good one's interval.
        """
        if np.isnan(results).any():
            return nan, nan
        if self.surviving:
            return interval(results, 0.0, 1.0)
        worst = min(results.min(), self.budget.worst_beside(np.quantile(results, 0.25)))
        return interval(results, worst, results.max())

    def _exact_sample(self, policy: Rollouts) -> Sample | None:
        """The nominal trial, unless disturbed ones show that it was lucky."""
        nominal = self.sampler.nominal(policy)
        try:
            if not (nominal and self.sampler.disturbance):
                return nominal
            if not self._lucky(nominal, self.sampler.draw(policy, ROUND)):
                return nominal
            self.lucky_score = nominal.mean
        except BudgetExhausted:  # a trial that may be lucky is no score
            pass
        return None

    def _slack(self, nominal: Sample | None) -> float:
        return TOLERANCE * abs(nominal.mean) + 1e-12 if nominal and not self.surviving else 0.0

    def _lucky(self, nominal: Sample, disturbed: Sample) -> bool:
        spared = disturbed.broken.any() and not nominal.broken.any()
        return bool(spared) or not disturbed.mean >= nominal.mean - self._slack(nominal)


def _unvarying_note(count: int) -> str:
    return (
        f"All {count:,} trials of the check scored the same. No test can show that none ever falls "
        f"short, but under 1 in {count / -log(ERROR_RATE):,.0f} do, with 97.5% confidence."
    )
