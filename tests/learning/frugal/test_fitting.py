"""From investigations to values, fits and tables, on tasks with known answers."""

from math import pi, tau
from types import SimpleNamespace

import numpy as np
import pytest

import twin_lookup
from fastcog import theory
from fastcog.learning.frugal.candidate import Candidate
from fastcog.learning.frugal.draws import Draws
from fastcog.learning.frugal.fitting import Fitter, imitator
from fastcog.learning.frugal.investigations import investigate
from fastcog.learning.frugal.regret import Investigator
from fastcog.learning.frugal.space import Space
from fastcog.learning.frugal.values import Values
from fastcog.learning.tuning import Tuning
from fastcog.tasks.builtin import GRIDWORLD
from fastcog_kernels.tasks import gridworld
from frugal_kit import TILT, race_on

NO_INPUTS = np.zeros((0, 2))


@pytest.mark.parametrize(("slip", "samples", "tolerance"), [(0, 1, 1e-9), (0.3, 2000, 0.05)])
def test_investigations_give_the_gridworlds_exact_values(slip, samples, tolerance):
    process, race = theory.gridworld(gamma=0.9, slip=slip), race_on(GRIDWORLD, slip=slip)
    live = [k for k, state in enumerate(process.states) if state != gridworld.GOAL]
    states = np.array(process.states, float)[live]
    made = investigate(race.budget, np.tile(states, (samples, 1)), 1, 0.9)
    values = Values(Space.of(GRIDWORLD), made, race.tuning)
    values.solve(300, lambda: None)
    assert values.q == pytest.approx(theory.optimal_values(process)[live], abs=tolerance)
    assert values.value_at(states).tolist() == values.value.tolist()
    assert values.by_region(states[::-1], Space.of(GRIDWORLD)).tolist() == values.q[::-1].tolist()


@pytest.mark.parametrize("period", [None, (6.0, None)])
@pytest.mark.parametrize("seed", range(10))
def test_a_condensed_table_keeps_a_best_action_at_every_node(seed, period):
    draws = np.random.default_rng(seed)
    space = Space(np.zeros(2), np.array([3.0, 1.5]), period, NO_INPUTS)
    points = draws.permutation(np.argwhere(np.ones((6, 7)))).astype(float)
    q = np.rint(points @ draws.normal(size=(2, 3)) / 2 + seed / 10 * draws.normal(size=(42, 3)))
    race, found = race_on(GRIDWORLD), SimpleNamespace(space=space, discrete=True)
    made = investigate(race.budget, np.ones((42, 2)))
    made = made._replace(seen=points, earned=q, discount=0 * q, end_seen=made.end_seen[:, :3])
    investigator = Investigator(race, found, Draws(0))
    investigator.values = Values(space, made, race.tuning)
    investigator.values.solve(1, lambda: None)
    table = investigator.table()
    assert len(table) < len(points)
    for point, earned in zip(points, q, strict=True):
        distances = np.array(twin_lookup.distances(table.points, point, space.scale, period))
        assert (earned[table.action[np.isclose(distances, distances.min())]] == max(earned)).all()


def fitter_of(best, period=None):
    seen = np.linspace(-pi, pi, 600, endpoint=False)[:, None]
    space = Space(np.zeros(1), np.array([pi]), period, NO_INPUTS)
    regret = 1.0 - np.eye(3)[best(seen[:, 0]).astype(int)]
    return Fitter(space, seen, regret, np.ones(600), Tuning(), Draws(0))


def least_regrets(fitter, most):
    """Of the best of a few families, since one may be caught in a local minimum."""
    return min(([fit.regret for fit in fitter.family(most)] for _ in range(6)), key=min)


@pytest.mark.parametrize(
    ("best", "period", "needed"),
    [
        (lambda x: 0 * x + 2, None, 1),
        (lambda x: x > 1, None, 2),
        (lambda x: abs(x) > pi / 2, None, 3),
        (lambda x: abs(x) > pi / 2, (tau,), 2),
    ],
)
def test_a_fit_needs_a_prototype_for_each_stretch_of_one_action(best, period, needed):
    regrets = least_regrets(fitter_of(best, period), needed)
    assert regrets == sorted(regrets, reverse=True)
    assert regrets[-1] < 0.1 < min(regrets[:-1], default=1)


def copying(inputs):
    seen = np.random.default_rng(0).uniform(-4, 4, (600, 2))
    paths = [(x, inputs(x)[:, None]) for x in np.split(seen, 100)]
    return imitator(race_on(TILT), Space.of(TILT), paths, Tuning(), Draws(0))


def test_one_law_copies_a_linear_map_through_its_saturation():
    fitter = copying(lambda x: (1 + x @ [1.5, -1]).clip(-6, 6))
    law = fitter.candidate(next(fitter.family(1))).laws
    assert law.ravel() == pytest.approx([1, 1.5, -1], abs=0.15)


def test_a_kink_takes_a_second_law():
    one, two = least_regrets(copying(lambda x: 2 * abs(x[:, 0]) - 4), 2)
    assert 0 <= two < one / 5


def test_the_prototypes_that_matter_are_spared_last():
    fitter, places = fitter_of(lambda x: x > 0), np.array([[-3], [-0.3], [0.3], [3], [20]])
    candidate = Candidate.blank(fitter.space, places, np.array([0, 0, 1, 1, 0]))
    order = fitter.sparable(candidate).tolist()
    assert (order[0], set(order[1:3]), set(order[3:])) == (4, {0, 3}, {1, 2})
