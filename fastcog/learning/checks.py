"""Whether a frozen policy solves its task, by sequential tests on fresh starts.

A test stops as soon as the answer is known. A run may make many, so each doubling of their number
asks for more evidence. docs/learner.md has the rules, and how often they are wrong.
"""

from math import inf, nan, sqrt
from typing import NamedTuple

import numpy as np

from fastcog_kernels.core.records import CAPPED

from ..engine.score import Score, joined
from ..tasks.success import Success, Survive, bar
from .ledger import CHECK, Ledger

ROUND = 32  # trials
LEAD = 2.1  # standard errors above the target that pass a first check of a return
EFFORT = 0.75  # of the steps so far, that a check of a return may take
ODDS = 30  # against a share that only just misses its target, for a first check of survival
STRICT = 2  # checks of survival that one late failure fails, so that the policy is mended
CHEAP = 0.05  # of the steps so far, that a check of a return takes before it passes
SHORT, SHORT_ROUNDS = 1000, 8  # steps of survival that show most failures, and rounds of them


class Verdict(NamedTuple):
    passed: bool
    score: float  # the share that survived, or the mean return
    merit: float  # ranks the policies that fail: the mean length, or the mean return
    drifted: bool = False  # whether a long trial failed from a start that a short one survived


UNCHECKED = Verdict(False, nan, -inf)


def _fewest(results: np.ndarray, target: float, cheap: float) -> float:
    """Trials that a pass needs, since a rare and costly one may have yet to come.

    While none has fallen short, they are enough to meet one that would lose the whole mean.
    """
    mean, worst = float(results.mean()), float(results.min())
    rarity = abs(mean) / (mean - target) if mean and mean > target else inf
    wanted = max(3 * rarity, cheap) if worst >= target else cheap if mean >= target else 0
    return min(max(wanted, ROUND), SHORT_ROUNDS * ROUND)


def _error_at(results: np.ndarray, target: float) -> float:
    """The standard error if the worst result were common enough to bring the mean to the target."""
    lead, shortfall = float(results.mean()) - target, target - float(results.min())
    unseen = lead * shortfall if lead > 0 and shortfall > 0 else 0.0
    return sqrt((float(results.var()) + unseen) / max(len(results) - 1, 1))


class Checker:
    def __init__(self, ledger: Ledger, success: Success, rounds: int) -> None:
        self.ledger, self.success, self.most = ledger, success, rounds * ROUND
        self.checks = 0

    def confirm(self, score: Score, strict: bool = False) -> Verdict:
        """With `strict`, one late failure is enough to fail a test of survival."""
        self.checks += 1
        self.verdict = UNCHECKED  # kept up to date, in case the budget ends the test
        with self.ledger.until(inf):
            if isinstance(self.success, Survive):
                self._survival(score, strict)
            else:
                self._return(score)
        return self.verdict

    def _run(self, score: Score, starts: np.ndarray, cap: int) -> np.ndarray:
        return self.ledger.score(CHECK, score, starts, cap)[0]

    def _fixed(self, score: Score, cap: int) -> bool:
        """A trial that draws no random number stands for all."""
        start = self.ledger.fresh(1)
        self.first = self._run(score, start, cap)
        return bool((self.first["rng"] == start["rng"]).all())

    def _return(self, score: Score) -> None:
        target, cap = bar(self.success), self.success.steps
        began, allowed = self.ledger.total, EFFORT * self.ledger.total
        fixed = self._fixed(score, cap)
        results, needed = self.first["earned"], LEAD + 0.1 * (self.checks.bit_length() - 1)
        cheap = CHEAP * self.ledger.total / self.first["steps"].item()  # trials
        while True:
            count, mean = len(results), float(results.mean())
            alike, lead = np.ptp(results) == 0, mean - target
            error = float(results.std()) / sqrt(max(count - 1, 1))
            enough = fixed or count >= min(_fewest(results, target, cheap), self.most)
            doubt = needed * _error_at(results, target)
            passed = enough and bool(results[0] >= target if alike else lead >= doubt)
            self.verdict = Verdict(passed, mean, mean)
            # Hopeless: even if the mean is really somewhat higher, many more trials could not pass.
            affordable = min(
                self.most, max(allowed * count / (self.ledger.total - began), 8 * ROUND)
            )
            hopeful = (
                lead + error > needed * error * sqrt(count / affordable) and count < affordable
            )
            if passed or (enough and (alike or not hopeful)) or count >= self.most:
                return
            more = min(max(count // 4, 8), ROUND - count if count < ROUND else self.most - count)
            results = np.append(results, self._run(score, self.ledger.fresh(more), cap)["earned"])

    def _survival(self, score: Score, strict: bool) -> None:
        """Short trials bound the share that lasts a while, and then only survivors run long."""
        target, cap = bar(self.success), self.success.steps
        # Noise may begin late, so the long trial must draw no number either.
        if self._fixed(score, min(cap, SHORT)) and self._fixed(score, cap):
            (trial,) = self.first
            passed = bool(trial["status"] == CAPPED)
            self.verdict = Verdict(passed, float(passed), trial["steps"], not passed)
            return
        if cap > 4 * SHORT:
            starts, short = self.ledger.fresh(SHORT_ROUNDS * ROUND), self.first[:0]
            for part in np.split(starts, SHORT_ROUNDS):
                short = joined(short, self._run(score, part, SHORT))
                lasted = short["status"] == CAPPED
                share, count = float(lasted.mean()), len(short)
                doubt = 2.5 * sqrt(max(share * (1 - share), 2 / count) / count)
                self.verdict = Verdict(False, share, float(short["steps"].mean()))
                if share + doubt < target:
                    return
            if share - doubt > target + 0.04:
                survivors = starts[lasted][: self.most]
                self._bet(score, survivors, target / (share - doubt), share, strict)
                return
        self._bet(score, self.ledger.fresh(self.most), target, 1.0, False)

    def _bet(
        self, score: Score, starts: np.ndarray, needed: float, share: float, strict: bool
    ) -> None:
        """A likelihood ratio: of a few chances of survival above `needed`, against `needed`."""
        chances = needed + (1 - needed) * np.array([0.15, 0.4, 1.0])
        odds, lasted, steps = np.array([0.25, 0.25, 0.5]), 0, 0
        for count in range(1, len(starts) + 1):
            (trial,) = self._run(score, starts[count - 1 : count], self.success.steps)
            survived = bool(trial["status"] == CAPPED)
            lasted, steps = lasted + survived, steps + int(trial["steps"])
            odds *= chances / needed if survived else (1 - chances) / max(1 - needed, 1e-300)
            # No number of trials can show a share of 1, so many with no failure stand for it.
            flawless = lasted == count >= min(SHORT_ROUNDS * ROUND, self.most)
            passed = flawless or bool(odds.sum() >= ODDS * sqrt(self.checks.bit_length()))
            self.verdict = Verdict(
                passed, share * lasted / count, share * steps / count, not survived
            )
            if passed or odds.sum() < 0.1 or (strict and not survived):
                return
