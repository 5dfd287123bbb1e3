"""Moving prototypes and laws down the slope of a soft policy's cost, against finite differences."""

import numpy as np
import pytest

from fastcog.engine.simulator import shared_kernel
from fastcog_kernels.frugal import placing

ACTION, HEAT = np.array([0, 1, 2, 1]), 0.3
PERIODS = pytest.mark.parametrize("period", [(0.0, 0.0), (1.5, 0.0), (1.5, 0.7)], ids=str)
INPUTS = pytest.mark.parametrize("inputs", [0, 2])


def scene(period, count, inputs, gain=0.25):
    """With the default gain, no input saturates."""
    draws, frequency = np.random.default_rng(count), [x and 1 / x for x in period]
    point, cost = draws.uniform(-1, 1, (2, count)), draws.random((3, count))
    parabola, laws = draws.normal(size=(2, inputs, count)), draws.uniform(-1, 1, (4, inputs, 3))
    samples = placing.Samples(point, cost, *parabola, np.array(period), np.array(frequency))
    return samples, placing.Fit(draws.uniform(-1, 1, (4, 2)), ACTION, gain * laws)


def scaled(samples, factor):
    costs = {name: factor * getattr(samples, name) for name in ("cost", "linear", "square")}
    return samples._replace(**costs)


def squared_distances(samples, fit):
    """To the nearest of each sample's copies, a few turns either way."""
    copies = samples.point.T + np.arange(-4, 5)[:, None, None] * samples.period
    return ((copies[:, None] - fit.points[:, None]) ** 2).min(axis=0).sum(axis=2)


def costs(samples, fit):
    u = (fit.laws[..., :1] + fit.laws[..., 1:] @ samples.point).clip(-1, 1)
    return samples.cost[fit.action] + (samples.linear * u + samples.square * u**2).sum(axis=1)


def soft_cost(samples, fit, bias=1):
    odds = bias * np.exp(-squared_distances(samples, fit) / HEAT)
    return (odds / odds.sum(axis=0) * costs(samples, fit)).sum()


def downhill(samples, fit, field):
    """The kernel takes (1 - x/16)¹⁶ for exp(-x), so the odds are biased to agree at this fit."""
    x = squared_distances(samples, fit) / HEAT
    x -= x.min(axis=0)
    bias, now = (1 - x / 16).clip(0) ** 16 / np.exp(-x), getattr(fit, field)
    slope = np.zeros_like(now)
    for index in np.ndindex(now.shape):
        for way in -1, 1:
            moved = now.copy()
            moved[index] += way * 1e-6
            slope[index] -= way * soft_cost(samples, fit._replace(**{field: moved}), bias) / 2e-6
    return slope


def descended(samples, fit, steps):
    """The fit, and Adam's running mean of each slope."""
    moved = placing.Fit(fit.points.copy(), fit.action, fit.laws.copy())
    moments = np.zeros((len(fit.laws), 1 + fit.laws.shape[1], fit.laws.shape[2], 2))
    room, temperatures = placing.new_room(fit), np.full(steps, HEAT)
    shared_kernel(placing.descend)(samples, moved, room, moments, temperatures)
    return moved, moments[..., 0]


def numbers(fit):
    return [*fit.points.flat, *fit.laws.flat]


@PERIODS
@INPUTS
def test_distances_go_the_short_way_round_and_a_laws_inputs_are_clipped(period, inputs):
    samples, fit = scene(period, 40, inputs, gain=2)
    distance, cost = np.full((2, 4, 40), np.nan)
    shared_kernel(placing.measure)(samples, fit, placing.new_room(fit), distance, cost)
    assert distance == pytest.approx(squared_distances(samples, fit), abs=1e-12)
    assert cost == pytest.approx(costs(samples, fit), abs=1e-12)


@PERIODS
@INPUTS
@pytest.mark.parametrize("count", [8, 64])
def test_the_slopes_point_where_finite_differences_do(period, inputs, count):
    samples, fit = scene(period, count, inputs)
    slopes = descended(samples, fit, 1)[1]
    for field, found in ("points", slopes[:, 0, :2]), ("laws", slopes[:, 1:]):
        expected = downhill(samples, fit, field)
        norms = np.linalg.norm(found), np.linalg.norm(expected)
        assert found / norms[0] == pytest.approx(expected / norms[1], abs=1e-6)


@PERIODS
@INPUTS
def test_descent_goes_downhill_whatever_the_size_of_the_costs(period, inputs):
    samples, fit = scene(period, 48, inputs)
    moved = descended(samples, fit, 100)[0]
    assert soft_cost(samples, moved) < soft_cost(samples, fit)
    assert numbers(moved) == numbers(descended(scaled(samples, 2**30), fit, 100)[0])


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize(("best", "moves"), [(0.5, True), (4, False)])
def test_a_saturated_input_is_drawn_back_but_not_pushed_further(side, best, moves):
    samples, fit = scene((0.0, 0.0), 64, 1)
    samples.linear[:], samples.square[:], fit.laws[..., 0] = -2 * best * side, 1, 3 * side
    change = (descended(samples, fit, 1)[0].laws - fit.laws)[..., 0]
    assert (np.sign(change) == -side * moves).all()


def test_without_regret_nothing_moves():
    samples, fit = scene((0.0, 0.0), 8, 2)
    assert numbers(descended(scaled(samples, 0), fit, 3)[0]) == numbers(fit)
