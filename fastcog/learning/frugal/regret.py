"""Proposals from regret: investigate, solve for action values, and fit prototypes to them."""

from typing import cast

import numpy as np

from fastcog_kernels.frozen.transitions import TRAIN_START

from ...engine.trials import Trajectory
from .candidate import Candidate
from .draws import Draws
from .fitting import Fitter
from .investigations import Investigations, investigate, most_states, observed, starts
from .race import Race
from .survey import Survey
from .values import Values

SEEKING = 16  # times the usual memory, which is some 25 MB
LARGEST_TABLE = 4000  # states, since condensing them takes a time that grows as their square


class Investigator:
    """Only states that the task itself has given are investigated."""

    def __init__(self, race: Race, found: Survey, draws: Draws) -> None:
        self.race, self.found, self.draws = race, found, draws
        self.values: Values | None = None
        self.paths: list[Trajectory] = []  # the latest, whose states count as visited
        self.growing, self.tuning = True, race.tuning

    def grow(self, best: Candidate) -> None:
        """Investigate as many states again, and solve for the values."""
        race, found, last = self.race, self.found, self.values
        # Until something beats a constant policy, the goal may not have been found at all.
        most = race.tuning.most_numbers * (SEEKING if best.blank_map else 1)
        self.growing = not last or sum(x.size for x in last.made) < most
        if not self.growing:
            return
        made = self._made(self._next_states(last) if last else self._first_states())
        values = Values(found.space, last.made.plus(made) if last else made, race.tuning, last)
        depth = min(race.objective.horizon // found.hold + 1, race.tuning.horizon)
        values.solve(depth, race.budget.simulator.on_slice)
        self.expected = values.expected_visits(observed(race.budget, found.test_starts), depth)
        self.values = values

    def fitter(self, paths: list[Trajectory]) -> Fitter:
        """A node matters as often as these paths, and the best ones, would visit it."""
        values, tuning = cast(Values, self.values), self.race.tuning
        self.paths = [*self.paths, *paths][-tuning.fewest_trials :]
        seen = [path.observations for path in self.paths]
        visits = self.expected + (values.visits(*seen) if seen else 0)
        self.weight = np.sqrt(visits)  # the root keeps a well-trodden path from hiding the rest
        points = values.nodes.points
        return Fitter(self.found.space, points, values.regret, self.weight, tuning, self.draws)

    def table(self) -> Candidate | None:
        """For discrete states: a prototype at each, less those that a neighbour can stand for."""
        values, space = self.values, self.found.space
        if (
            not (values and self.found.discrete)
            or len(values.nodes) > LARGEST_TABLE
            or len(space.bounds)
        ):
            return None
        points, action = values.nodes.points, values.q.argmax(axis=1)
        sound = values.regret <= 1e-9 * np.abs(values.value[:, None])
        kept, nearest = np.ones(len(points), bool), np.arange(len(points))
        for node in range(len(points)):
            kept[node], orphans = False, np.flatnonzero(nearest == node)
            if kept.any():
                distance = space.distance(points[orphans, None], points[kept])
                closest = distance <= distance.min(axis=1, keepdims=True) * (
                    1 + 1e-9
                )  # any may win
                if (sound[orphans][:, action[kept]] | ~closest).all():
                    nearest[orphans] = np.flatnonzero(kept)[distance.argmin(axis=1)]
                    continue
            kept[node] = True
        table = Candidate.blank(space, points[kept], action[kept])
        table.table = True
        return table

    def _made(self, states: np.ndarray) -> Investigations:
        race = self.race
        made = investigate(race.budget, states, self.found.hold, race.settings.gamma)
        return made._replace(earned=race.objective.rewards(made))

    def _first_states(self) -> np.ndarray:
        budget, found = self.race.budget, self.found
        # A small budget must leave room to try a fit.
        room = budget.room // (4 * found.pilot.earned.shape[1] * found.hold) + 1
        room = min(room, most_states(budget))
        count = min(self.race.tuning.first_states, room)
        return np.vstack([starts(budget, TRAIN_START, count), found.test_starts[:room]])

    def _next_states(self, last: Values) -> np.ndarray:
        """A third are on a policy's path, and the rest are ends that lie far from any node."""
        made, draws, discrete = last.made, self.draws, self.found.discrete
        count, weight = len(made.seen) // 3 + 1, self.weight[last.nodes.of]
        novelty = np.repeat(weight + discrete, made.earned.shape[1]) * last.novelty
        visited = np.vstack([self.found.test_starts[:1], *(path.states for path in self.paths)])
        on_path = visited[draws.choose(np.ones(len(visited)), count)]
        ends = made.end.reshape(len(novelty), -1)[draws.choose(novelty, 2 * count * novelty.any())]
        states = np.unique(np.vstack([on_path, ends]), axis=0)
        if not discrete:
            return states
        # The rest sample the noise again, where it matters.
        samples = np.bincount(last.nodes.of)[last.nodes.of]
        return np.vstack(
            [states, made.state[draws.choose(weight / samples, 3 * count - len(states))]]
        )
