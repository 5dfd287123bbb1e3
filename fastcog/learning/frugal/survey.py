"""A first look at a task, from which the learner chooses its scale and its mini-trials' length."""

from math import ceil
from typing import NamedTuple

import numpy as np

from fastcog_kernels.frozen.transitions import TEST_START, TRAIN_START

from .candidate import Candidate
from .draws import Draws
from .investigations import Investigations, investigate, most_states, starts
from .race import Race
from .space import Space


class Survey(NamedTuple):
    space: Space
    pilot: Investigations  # of one step, from training starts and along random paths
    test_starts: np.ndarray
    discrete: bool  # whether every number seen was whole
    hold: int  # steps in a mini-trial


def survey(race: Race, space: Space, draws: Draws) -> Survey:
    budget, tuning, count = race.budget, race.tuning, race.tuning.fewest_trials
    paths = [race.follow(_random(race, space, draws)).states for _ in range(race.glance)]
    visited = np.concatenate(paths)
    some = min(tuning.first_states // 8, most_states(budget))
    visited = visited[draws.choose(np.ones(len(visited)), some)]
    pilot = investigate(budget, np.vstack([starts(budget, TRAIN_START, some), visited]))
    whole = (pilot.seen == np.rint(pilot.seen)).all(axis=0)
    if race.settings.scale is None:
        spread = np.maximum(*map(_spread, np.split(space.points(pilot.seen), 2)))
        spread = np.where(whole | (space.circle > 0), 1.0, spread.clip(tuning.resolution, 2.0))
        # A flag must not drown out the rest, so it moves by one unit at most.
        space = space._replace(scale=np.maximum(space.scale * spread, whole))
    hold = 1 if whole.all() else _hold(race, space, pilot)
    return Survey(
        space, pilot, starts(budget, TEST_START, count * race.glance), bool(whole.all()), hold
    )


def _random(race: Race, space: Space, draws: Draws) -> Candidate:
    size, inputs, terms = (
        len(race.budget.simulator.task.actions),
        len(space.bounds),
        len(space.scale),
    )
    size = 1 if inputs else size
    points = space.observations(race.tuning.sigma * draws.bell(size, terms))
    return Candidate(
        space, points, np.arange(size), space.to_task(draws.bell(size, inputs, 1 + terms))
    )


def _spread(points: np.ndarray) -> np.ndarray:
    """The half width of an even spread with this mean deviation, which a wild few do not sway."""
    return 2 * np.abs(points - np.median(points, axis=0)).mean(axis=0)


def _hold(race: Race, space: Space, pilot: Investigations) -> int:
    """Long enough that the actions' ends can be told apart."""
    ends = pilot.end_seen
    apart = np.nan_to_num(np.median(space.distance(ends, ends[:, :1]).max(axis=1)))
    return ceil(min(race.tuning.apart / max(apart, 1e-9), race.settings.timeout))
