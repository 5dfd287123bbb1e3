"""From kept investigations to values, fits and tables, on tasks with known answers."""

from math import pi, tau
from types import SimpleNamespace

import numpy as np
import pytest

import twin_lookup
from fastcog import theory
from fastcog.base.inputs import MAX_STEPS
from fastcog.engine.backends import simulator_for
from fastcog.learning.budget import Budget
from fastcog.learning.frugal.draws import Draws
from fastcog.learning.frugal.fitting import Fitter
from fastcog.learning.frugal.kept import Solution, probe
from fastcog.learning.frugal.space import Space
from fastcog.learning.frugal.valuing import condensed
from fastcog.tasks.builtin import GRIDWORLD
from fastcog_kernels.frozen.transitions import GIVEN
from fastcog_kernels.tasks import gridworld


@pytest.mark.parametrize(("slip", "samples", "tolerance"), [(0, 1, 1e-9), (0.3, 2000, 0.05)])
def test_kept_investigations_give_the_gridworlds_exact_values(slip, samples, tolerance):
    process = theory.gridworld(gamma=0.9, slip=slip)
    live = [k for k, state in enumerate(process.states) if state != gridworld.GOAL]
    states = np.array(process.states, float)[live]
    budget = Budget(simulator_for(GRIDWORLD, {"slip": slip}), 0, MAX_STEPS, 0)
    rows = probe(budget, GIVEN, np.tile(states, (samples, 1)), 1, 0.9)
    solution = Solution(Space.of(GRIDWORLD), rows, False, None)
    for _ in range(20):
        settled = solution.improve()
    assert settled
    assert solution.q == pytest.approx(theory.optimal_values(process)[live], abs=tolerance)
    assert solution.value_at(states).tolist() == solution.value.tolist()


@pytest.mark.parametrize("period", [None, (6.0, None)])
@pytest.mark.parametrize("seed", range(10))
def test_a_condensed_table_keeps_a_best_action_at_every_node(seed, period):
    draws, space = np.random.default_rng(seed), Space(np.zeros(2), np.array([3.0, 1.5]), period)
    points = draws.permutation(np.argwhere(np.ones((6, 7)))).astype(float)
    q = np.rint(points @ draws.normal(size=(2, 3)) / 2 + seed / 10 * draws.normal(size=(42, 3)))
    regret = q.max(axis=1, keepdims=True) - q
    solution = SimpleNamespace(
        nodes=SimpleNamespace(points=points), q=q, value=q.max(axis=1), regret=regret
    )
    table = condensed(SimpleNamespace(space=space), solution)
    assert len(table) < len(points)
    for point, costs in zip(points, regret, strict=True):
        distances = np.array(twin_lookup.distances(table.points, point, space.scale, period))
        assert not costs[table.action[np.isclose(distances, distances.min())]].any()


def fitter_of(best, period=None):
    seen = np.linspace(-pi, pi, 600, endpoint=False)[:, None]
    regret = 1.0 - np.eye(3)[best(seen[:, 0]).astype(int)]
    return Fitter(Space(np.zeros(1), np.array([pi]), period), seen, regret, np.ones(600), Draws(0))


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
    fitter = fitter_of(best, period)
    families = ([fit.regret for fit in fitter.family(needed)] for _ in range(6))
    regrets = min(families, key=min)  # one may be caught in a local minimum
    assert regrets == sorted(regrets, reverse=True)
    assert regrets[-1] < 0.1 < min(regrets[:-1], default=1)


def test_the_prototypes_that_matter_are_spared_last():
    fitter = fitter_of(lambda x: x > 0)
    candidate = fitter.candidate(fitter.labelled(np.array([[-0.9], [-0.1], [0.1], [0.9], [7.0]])))
    order = fitter.sparable(candidate).tolist()
    assert (order[0], set(order[1:3]), set(order[3:])) == (4, {0, 3}, {1, 2})
