"""The local linear law: the regulator of a model that a few investigations give.

Finite differences about a state give linear dynamics and a quadratic cost. The model's regulator
comes to rest somewhere, so the model is made again there, until the two places agree. It is a
form of the internal model of the thesis's section 6.2.5.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ...base.inputs import InputError
from ...tasks.description import Unsound
from .algebra import least_squares, product, regulator
from .candidate import Candidate
from .investigations import investigate, most_states
from .race import Race
from .space import FURTHEST, Space
from .survey import Survey

EXACT, WEAK = 1e-12, 1e-6  # ridges that only settle what the data leave open
MOVES = 8  # of the model, at most
MOST = 64  # variables or inputs, since a model takes steps that grow as their square


class Model(NamedTuple):
    """Each is a function of [1, the state's move, the levels' move], in units of their ranges."""

    dynamics: np.ndarray  # to [1, the next state's move]
    seen: np.ndarray  # to the point that is observed after the step
    cost: np.ndarray  # the task's own, as a quadratic form


def action_levels(race: Race) -> np.ndarray | None:
    """Each action as a vector: its control from -1 to 1, or else a corner of a simplex."""
    task = race.budget.simulator.task
    if task.continuous:
        return None
    table = np.array(task.controls) if task.controls else np.eye(len(task.actions))
    table = table - table.mean(axis=0)
    return table / np.maximum(np.abs(table).max(axis=0), EXACT)


def local_laws(race: Race, found: Survey) -> Iterator[Candidate]:
    """From the state that paid best and from the middle of the test starts, under the task's own
    cost. Then one that needs no reward."""
    pilot, starts = found.pilot, found.test_starts
    law = LocalLaw(race, found.space, np.vstack([pilot.state, starts]))
    actions = len(race.budget.simulator.task.actions)
    if not 1 < law.size <= MOST + 1 or law.inputs > MOST or actions > race.settings.max_prototypes:
        return
    states = (law.size + law.inputs) ** 2  # in a model, roughly. Each tries every action
    if actions and states > min(most_states(race.budget), race.budget.room // (MOVES * actions)):
        return
    middle, tries = np.sort(starts, axis=0)[len(starts) // 2], []
    if not race.objective.surviving:
        richest = pilot.state[np.nan_to_num(pilot.earned, nan=-np.inf).max(axis=1).argmax()]
        tries = [(richest, True), (middle, True)]
    for origin, own_cost in [*tries, (middle, False)]:
        try:
            candidate = law.from_state(origin, own_cost)
        except Unsound:
            raise
        except InputError:  # the step refuses a state that the task itself never gave
            continue
        if candidate:
            yield candidate


def _powers(levels: np.ndarray) -> np.ndarray:
    return np.hstack([np.ones((len(levels), 1)), levels, levels * levels])


class LocalLaw:
    """`states` are some that the task has given. No model is made outside their range."""

    def __init__(self, race: Race, space: Space, states: np.ndarray) -> None:
        self.race, self.space, self.table = race, space, action_levels(race)
        self.low, self.high = states.min(axis=0), states.max(axis=0)
        self.free = (self.high > self.low) & (states != np.rint(states)).any(axis=0)
        # Random trials may run wild, so the unit comes from the middle of the states if it can.
        half = (self.high - self.low) / 2
        usual = 2 * np.median(np.abs(states - np.median(states, axis=0)), axis=0)
        self.unit = np.where((usual > 0) & (usual < half), usual, half)[self.free]
        self.size = 1 + len(self.unit)
        self.inputs = len(space.bounds) if self.table is None else self.table.shape[1]
        self.quadratic: np.ndarray | None = None  # from the powers of levels to a mix of actions

    def from_state(self, state: np.ndarray, own_cost: bool) -> Candidate | None:
        """Under the task's own cost, or one that keeps near the middle of the extents."""
        width, horizon = self.race.tuning.resolution, self.race.objective.horizon
        state, level, margin = state.copy(), np.zeros(self.inputs), 2 * width * self.unit
        low, high = self.low[self.free] + margin, self.high[self.free] - margin
        rest = state[self.free].clip(low, high)
        law = None
        for _ in range(MOVES):
            state[self.free] = rest
            model = self._model(state, level)
            if model is None:  # a goal may end trials there, and the last law still leads to it
                break
            cost = model.cost if own_cost else self._extents_cost(model, level)
            with np.errstate(all="ignore"):
                gains = regulator(model.dynamics, self._with_input_cost(cost), horizon)
                closed = np.vstack([np.eye(self.size), gains])
                move = self._rest(product(model.dynamics, closed), horizon)
                if not np.isfinite(move).all() or not gains[:, 1:].any():
                    return None
            law, before = (model, closed, move, level), np.r_[rest / self.unit, level]
            rest = (rest + move[1:, 0] * self.unit).clip(low, high)
            level = (level + product(gains, move)[:, 0]).clip(2 * width - 1, 1 - 2 * width)
            if np.abs(np.r_[rest / self.unit, level] - before).max() < width / 2:
                break
        if law is None:
            return None
        with np.errstate(all="ignore"):
            found = self._candidate(*law)
        numbers = np.append(self.space.points(found.points), self.space.from_task(found.laws))
        return found if (np.abs(numbers) < FURTHEST).all() else None

    def _model(self, state: np.ndarray, level: np.ndarray) -> Model | None:
        width, count = self.race.tuning.resolution, self.size - 1 + self.inputs
        axes, pairs = np.eye(count), np.array(list(combinations(range(count), 2)))
        offsets = np.vstack([np.zeros(count), axes, axes[pairs].sum(axis=1)])
        results = self._outcomes(state, level, width * np.vstack([offsets, -offsets]), True)
        # Common noise cancels in the differences, and the middle needs its own average.
        middle = self._outcomes(state, level, np.zeros((self.race.fewest, count)), False)
        if results is None or middle is None:
            return None
        ahead, behind = np.split(results - results[0], 2)
        slopes = (ahead - behind)[1 : 1 + count] / (2 * width)
        linear = np.vstack([middle.mean(axis=0), slopes]).T
        bends = (ahead + behind)[1:, 0] / (2 * width * width)
        cost = np.diag(np.r_[0, bends[:count]])
        cost[0, 1:] = cost[1:, 0] = slopes[:, 0] / 2
        i, j = pairs.T
        cost[1 + i, 1 + j] = cost[1 + j, 1 + i] = (bends[count:] - bends[i] - bends[j]) / 2
        linear[0] = np.eye(1 + count)[0]
        return Model(linear[: self.size], linear[self.size :], cost)

    def _outcomes(
        self, state: np.ndarray, level: np.ndarray, offsets: np.ndarray, common: bool
    ) -> np.ndarray | None:
        """A row for each offset: the cost, the state's move and the point observed."""
        states, levels = (
            state[None].repeat(len(offsets), axis=0),
            level + offsets[:, self.size - 1 :],
        )
        states[:, self.free] += offsets[:, : self.size - 1] * self.unit
        own = levels[:, None] if self.table is None else None
        made = investigate(self.race.budget, states, levels=own, common=common)
        moves = (made.end - state)[..., self.free] / self.unit
        results = np.dstack([-made.earned, moves, self.space.points(made.end_seen)])
        if not (made.discount.all() and np.isfinite(results).all()):
            return None
        return (self._mixtures(levels)[..., None] * results).sum(axis=1)

    def _mixtures(self, levels: np.ndarray) -> np.ndarray:
        """The mix of actions that stands for these levels, by a quadratic through the table."""
        if self.table is None:
            return np.ones((len(levels), 1))
        if self.quadratic is None:
            ridge = np.repeat([EXACT, WEAK], [1 + self.inputs, self.inputs])
            self.quadratic = least_squares(_powers(self.table), np.eye(len(self.table)), ridge)
        return product(_powers(levels), self.quadratic)

    def _extents_cost(self, model: Model, level: np.ndarray) -> np.ndarray:
        """Bryson's rule: each variable and each input costs 1 at its bound."""
        extents = Space.of(self.race.budget.simulator.task)
        seen = model.seen * (self.space.scale / extents.scale)[:, None]
        inputs = np.eye(self.size + self.inputs)[self.size :]
        terms = np.vstack([seen, inputs])
        return product(terms.T, terms)

    def _with_input_cost(self, cost: np.ndarray) -> np.ndarray:
        """An input that is free would get an infinite gain, so it costs as a variable does."""
        own, cost = np.diag(cost), cost.copy()
        usual = np.abs(own[1 : self.size]).mean()
        free = np.flatnonzero(own[self.size :] < WEAK * usual) + self.size
        cost[free, free] = usual
        return cost

    @staticmethod
    def _rest(closed: np.ndarray, horizon: int) -> np.ndarray:
        """Where the closed loop has got to, from no move, by the end of a trial."""
        for _ in range(horizon.bit_length()):
            closed = product(closed, closed)
        return closed[:, :1]

    def _candidate(
        self, model: Model, closed: np.ndarray, rest: np.ndarray, level: np.ndarray
    ) -> Candidate:
        """The law on what is observed, which may hide some of the state."""
        gains, space = closed[self.size :], self.space
        seen, wanted = product(model.seen, closed), product(gains, model.dynamics, closed)
        slopes = least_squares(
            model.seen[:, 1:].T, product(gains, model.dynamics)[:, 1:].T, EXACT
        ).T
        point, level = product(seen, rest).T, level + product(wanted, rest)[:, 0]
        if self.table is None:
            law = np.c_[level - (slopes * point).sum(axis=1), slopes]
            laws = space.to_task(law[None])
            return Candidate(space, space.observations(point), np.zeros(1, int), laws)
        # Each action's prototype is the nearest point at which the law would ask for it.
        weights = least_squares(product(slopes, slopes.T), (self.table - level).T, EXACT)
        points = point + product(weights.T, slopes)
        return Candidate.blank(space, space.observations(points), np.arange(len(points)))
