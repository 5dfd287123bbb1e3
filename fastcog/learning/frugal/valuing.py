"""Rounds of: investigate, solve, fit prototypes to the least regret, and run them."""

from collections.abc import Callable, Iterator

import numpy as np

from fastcog_kernels.frozen.transitions import GIVEN, TEST_START, TRAIN_START

from ..budget import TRAINING
from .contest import Candidate, Contest
from .draws import Draws
from .fitting import Fit, Fitter
from .kept import LOOKS, Solution, probe
from .survey import Survey

FIRST, TEST_STARTS = 1500, 64  # investigations
GROWTH = 0.25  # of their number, in a round
MOST_NUMBERS = 4_000_000  # in all that is kept, which bounds the memory and the time of a round
LARGEST_FIT, LARGEST_TABLE = 16, 4000
PRICES = 0.005, 0.02, 0.08  # of a prototype in regret, as shares of epsilon
PATHS = 16  # the latest trials, whose states count as visited


class Valuer:
    def __init__(self, contest: Contest, found: Survey, draws: Draws) -> None:
        self.contest, self.found, self.draws = contest, found, draws
        self.solution: Solution | None = None
        self.paths: list[np.ndarray] = []
        self.fitter: Fitter | None = None
        self.limit_reached = False

    def rounds(self, best: Callable[[], Candidate]) -> Iterator[Candidate]:
        """The best fit of each round. `best` gives the run's best policy so far."""
        budget = self.contest.budget
        actions = len(budget.simulator.task.actions)
        # A small budget must leave room to try a fit.
        room = (budget.limit - budget.total) // (4 * actions * self.found.hold) + 1
        first = self._probe(TRAIN_START, min(max(FIRST * 4 // max(actions, 4), TEST_STARTS), room))
        rows = np.append(first, self._probe(TEST_START, min(TEST_STARTS, room)))
        while True:
            solution = self._solved(rows)
            weight = self._weights(solution)
            self.fitter = self._fitter(solution, weight)
            rivals = list(self._rivals(solution, self.fitter, best()))
            winner = rivals[0]
            for rival in rivals[1:]:
                winner = rival if self.contest.beats(rival, winner) else winner
            yield winner
            paths = [self.contest.follow(TRAINING, x) for x in (winner, winner, winner, best())]
            self.paths = [*self.paths, *(path.observations for path in paths)][-PATHS:]
            if rows.nbytes < 8 * MOST_NUMBERS:
                visited = np.concatenate([path.states for path in paths])
                rows = self._extended(solution, weight, visited)

    def _probe(self, origin: int, states: np.ndarray | int) -> np.ndarray:
        contest = self.contest
        return probe(contest.budget, origin, states, self.found.hold, contest.settings.gamma)

    def _solved(self, rows: np.ndarray) -> Solution:
        contest, solution = self.contest, self.solution
        if not solution or solution.rows is not rows:
            solution = Solution(contest.space, rows, contest.surviving, solution)
            for _ in range(LOOKS):
                contest.budget.simulator.on_slice()
                if solution.improve():
                    break
            self.expected = solution.expected_visits(
                min(contest.horizon // self.found.hold, 100) + 1
            )
            self.solution, contest.outlook = solution, solution.value_at
        return solution

    def _weights(self, solution: Solution) -> np.ndarray:
        """How much each node matters. The root keeps a well-trodden path from hiding the rest."""
        visits = self.expected + (solution.visits(np.concatenate(self.paths)) if self.paths else 0)
        return np.sqrt(visits) * (visits > 0.1 / len(visits))

    def _fitter(self, solution: Solution, weight: np.ndarray) -> Fitter:
        return Fitter(
            self.contest.space, solution.nodes.points, solution.regret, weight, self.draws
        )

    def _rivals(self, solution: Solution, fitter: Fitter, best: Candidate) -> Iterator[Candidate]:
        """A few fits from large to small and, for discrete states, a table of best actions."""
        settings = self.contest.settings
        most = min(settings.max_prototypes, LARGEST_FIT)
        fits: list[Fit] = [*fitter.family(most), *fitter.family(most)]
        if len(best) <= LARGEST_FIT:
            fits.append(fitter.settled(fitter.labelled(fitter.space.points(best.points))))
        prices = settings.epsilon * np.array(PRICES)[:, None]
        costs = [fit.regret for fit in fits] + prices * [len(fit.action) for fit in fits]
        picks = [fits[index] for index in dict.fromkeys(costs.argmin(axis=1).tolist())]
        self.limit_reached |= len(picks[0].action) == settings.max_prototypes
        yield from map(fitter.candidate, picks)
        if self.found.discrete and len(solution.nodes) <= LARGEST_TABLE:
            table = condensed(self.contest, solution)
            self.limit_reached |= len(table) > settings.max_prototypes
            if len(table) <= settings.max_prototypes:
                yield table

    def _extended(self, solution: Solution, weight: np.ndarray, visited: np.ndarray) -> np.ndarray:
        """With more investigations: on the policy's path, and at ends far from any node."""
        rows, draws = solution.rows, self.draws
        count, weight = int(GROWTH * len(rows) / 3), weight[solution.nodes.of]
        novelty = (
            np.repeat(weight + self.found.discrete, rows["earned"].shape[1]) * solution.novelty
        )
        on_path = visited[draws.choose(np.ones(len(visited)), count)]
        ends = np.concatenate(rows["end"])[draws.choose(novelty, 2 * count * novelty.any())]
        states = np.unique(np.vstack([on_path, ends]), axis=0)
        if self.found.discrete:  # the rest sample the noise again, where it matters
            again = draws.choose(
                weight / np.bincount(solution.nodes.of)[solution.nodes.of], 3 * count - len(states)
            )
            states = np.vstack([states, rows["state"][again]])
        return np.append(rows, self._probe(GIVEN, states))


def condensed(contest: Contest, solution: Solution) -> Candidate:
    """A prototype at each node, less those whose deletion leaves a best action at every node."""
    points, action = solution.nodes.points, solution.q.argmax(axis=1)
    sound = solution.regret <= 1e-9 * np.abs(solution.value[:, None])
    kept, nearest = np.ones(len(points), bool), np.arange(len(points))
    for node in range(len(points)):
        kept[node], orphans = False, np.flatnonzero(nearest == node)
        if kept.any():
            distance = contest.space.distance(points[orphans, None], points[kept])
            closest = distance <= distance.min(axis=1, keepdims=True) * (1 + 1e-9)  # any may win
            if (sound[orphans][:, action[kept]] | ~closest).all():
                nearest[orphans] = np.flatnonzero(kept)[distance.argmin(axis=1)]
                continue
        kept[node] = True
    return Candidate(points[kept], action[kept], table=True)
