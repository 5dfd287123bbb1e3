"""Learning from a teacher, by labelling the states that the student visits (DAgger: Ross, Gordon
and Bagnell 2011)."""

from math import sqrt

import numpy as np

from ...engine.controllers import Controller
from ...engine.rollouts import Rollouts
from ...engine.trials import Trajectory
from ..budget import CHECK
from ..run import Comparison
from .candidate import Candidate
from .draws import Draws
from .fitting import Fitter, imitator
from .race import Race
from .space import Moments, Space


class Teacher:
    def __init__(self, race: Race, controller: Controller, space: Space, draws: Draws) -> None:
        self.race, self.controller, self.space, self.draws = race, controller, space, draws
        self.rollouts = Rollouts(race.budget.simulator, controller)
        self.labelled: list[tuple[np.ndarray, np.ndarray]] = []  # each path's observations, labels
        self.growing, more = True, race.tuning.teaching
        effort = {x: more * getattr(race.tuning, x) for x in ("samples", "fit_steps", "mends")}
        self.tuning = race.tuning.model_copy(update=effort)

    def grow(self, best: Candidate) -> None:
        """The first states are those of the teacher's own trials."""
        self.growing = not self.labelled
        if self.growing:
            paths = [self.race.follow(self.rollouts) for _ in range(self.race.fewest)]
            self._label(paths)
            own = Moments.of(np.vstack([x.observations for x in paths])).space(self.space)
            given = self.race.settings.scale
            self.space = own._replace(scale=np.array(given)) if given else own

    def fitter(self, paths: list[Trajectory]) -> Fitter:
        self._label(paths)
        return imitator(self.race, self.space, self.labelled, self.tuning, self.draws)

    def _label(self, paths: list[Trajectory]) -> None:
        """The oldest of the student's paths make room for new ones."""
        self.labelled += [(x.observations, self.controller.label(x.observations)) for x in paths]
        own = self.race.tuning.fewest_trials
        while sum(x.size for x, _ in self.labelled[own + 1 :]) > self.race.tuning.most_numbers:
            del self.labelled[own]

    def trials_to_compare(self) -> int:
        """As many as the shared starts, or else as two races may take by the end of the run."""
        race = self.race
        affordable = 2 * race.tuning.race_share * race.budget.limit / race.objective.success.steps
        return max(min(int(affordable), len(race.starts)), 2)

    def compared(self, student: Rollouts) -> Comparison:
        """On fresh starts at the task's full length, with Student's interval for the pairs."""
        from scipy.special import stdtrit

        budget, objective = self.race.budget, self.race.objective
        starts = budget.fresh(self.trials_to_compare())
        own, taught = (
            objective.scores(budget.score(CHECK, x, starts, objective.success.steps)[0])
            for x in (self.rollouts, student)
        )
        gains, count = taught - own, len(own)
        half = round(float(stdtrit(count - 1, 0.975)), 6) * gains.std(ddof=1) / sqrt(count)
        mean = float(gains.mean())
        return Comparison(float(own.mean()), mean, mean - float(half), mean + float(half))
