"""A first look at a task, from which the learner chooses its scale and its mini-trials' length."""

from typing import NamedTuple

import numpy as np

from fastcog_kernels.frozen.transitions import TRAIN_START

from ..budget import TRAINING
from .contest import Candidate, Contest
from .draws import Draws
from .kept import probe
from .space import Space

POLICIES, STEPS, STATES = 8, 200, 200
FLAG = 1.5  # the least scale of a whole number, so that a flag does not drown out the rest
ALIKE = 8  # random trials alone are poor evidence, so scales within this ratio are made equal
APART, FURTHEST = 0.2, 1.5  # how far mini-trials should end from each other, and from their start


class Survey(NamedTuple):
    space: Space
    centre: np.ndarray  # of what was seen
    discrete: bool  # whether every number seen was whole
    hold: int  # steps in a mini-trial


def survey(contest: Contest, draws: Draws, restoring: bool) -> Survey:
    space, settings = contest.space, contest.settings
    actions = np.arange(len(contest.budget.simulator.task.actions))
    paths = []
    for _ in range(POLICIES):
        points = space.observations(0.1 * draws.bell(len(actions), len(space.scale)))
        paths.append(contest.follow(TRAINING, Candidate(points, actions), STEPS).observations)
    seen = np.concatenate(paths)
    seen = seen[draws.choose(np.ones(len(seen)), STATES)]
    points = space.points(seen)
    spread = np.sqrt(_spread(points, 0.5) * _spread(points, 0.9))  # some linger, and some run wild
    if restoring:
        pilot = probe(contest.budget, TRAIN_START, STATES, 1, 1.0)
        seen = np.concatenate([seen, pilot["seen"]])
        spread = np.maximum(spread, _spread(space.points(pilot["seen"]), 0.9))
    whole = (seen == np.rint(seen)).all(axis=0)
    centre = space.observations(np.where(space.circle, 0.0, np.median(space.points(seen), axis=0)))
    if settings.scale is None:
        spread = np.where(whole | (space.circle > 0), 1.0, spread.clip(0.05, 2.0))
        scale = np.maximum(space.scale * spread, FLAG * whole)
        if not restoring and scale.max() < ALIKE * scale.min():
            scale[:] = np.median(scale)
        space = space._replace(scale=scale)
    else:  # only now, so that the scale stored in a policy repeats the run that chose it
        space = space._replace(scale=np.array(settings.scale))
    hold = _hold(space, pilot, settings.timeout) if restoring and not whole.all() else 1
    return Survey(space, centre, bool(whole.all()), hold)


def _spread(points: np.ndarray, share: float) -> np.ndarray:
    """The half width of an even spread whose middle `share` is as wide as that of these points."""
    return np.quantile(np.abs(points - np.median(points, axis=0)), share, axis=0) / share


def _hold(space: Space, pilot: np.ndarray, timeout: int) -> int:
    """Long enough that the actions' ends can be told apart, by steps like those of the pilot."""
    ends = pilot["end_seen"]
    apart = np.median(space.distance(ends, ends[:, :1]).max(axis=1))
    moved = np.median(space.distance(ends, pilot["seen"][:, None]).max(axis=1))
    return max(round(min(APART / (apart + 1e-9), FURTHEST / (moved + 1e-9), timeout)), 1)
