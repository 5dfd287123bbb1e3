"""`learn --verify`: failing starts go back to the learner, and its last policy to the prover."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from joblib import cpu_count

from ..engine.rollouts import begin_at, new_trials
from ..engine.simulator import work_seconds
from ..policies.policy import Policy, open_policy
from ..proofs import verifying
from ..proofs.falsifying import Falsifier, noises, usual_steps
from ..proofs.verification import Verification
from .budget import CHECK, Budget
from .settings import Setup

GLANCE = 64  # a first search is this many times smaller, since a poor policy fails often
SHARE = 4  # a search may take one part in this of the steps that are left


class Examiner:
    def __init__(self, budget: Budget, setup: Setup) -> None:
        self.budget, self.task, self.searches = budget, setup.task, 0
        self.last: Falsifier | None = None

    def failing_starts(self, policy: Policy) -> tuple[np.ndarray, int]:
        """New trials that the policy fails, and the step at which the worst of them does."""
        simulator, falsifier = self.budget.simulator, self._searched(policy)
        starts, seeds, _ = falsifier.failed
        trials = new_trials(simulator.task, len(starts), 0)
        trials["rng"] = noises()[seeds]
        worst = falsifier.failure
        return begin_at(simulator, trials, starts), worst.step if worst else 0

    def verdict(self, policy: Policy, report: Callable[[str], None]) -> Verification:
        """The proof takes no step of the simulator, and has the time that `verify` gives it."""
        began, falsifier = work_seconds(), self._searched(policy)
        means = verifying.means_of(verifying.SECONDS, verifying.MEGABYTES, cpu_count(), report)
        found = verifying.concluded(falsifier, means, search_on=False)
        return replace(found, seconds=work_seconds() - began)

    def _searched(self, policy: Policy) -> Falsifier:
        def acts(policy: Policy) -> tuple:
            return policy.partition, policy.action, policy.laws

        if self.last and acts(self.last.claim.policy) == acts(policy):
            return self.last
        claim, ranges = verifying.claim_of(*open_policy(policy, self.task))
        self.searches += 1
        seed = int(np.random.SeedSequence([self.budget.seed, self.searches]).generate_state(1)[0])
        found = self.last = Falsifier(claim, ranges, self.budget.simulator.on_slice, seed)
        steps = min(usual_steps(claim), self.budget.room // SHARE)
        found.search(steps // GLANCE)
        if not found.failure:
            found.search(steps)
        self.budget.charge(CHECK, [found.steps])
        return found
