"""The learner's units, its running moments, and the spacing of prototypes."""

import tracemalloc

import numpy as np
import pytest

import twin_lookup
from fastcog.learning.frugal.candidate import Candidate
from fastcog.learning.frugal.space import Moments, Space

BOUNDS = np.array([[-1, 3], [10, 10.5]])
SPACE = Space(np.array([1, -20, 0.5]), np.array([0.1, 7, 2]), (None, 30.0, 1.5), BOUNDS)
SEEN = np.random.default_rng(0).normal(size=(50, 3)) * [1, 40, 3]


def test_points_and_levels_come_back_and_inputs_keep_their_bounds():
    assert SPACE.observations(SPACE.points(SEEN)) == pytest.approx(SEEN)
    assert SPACE.points(SPACE.middle + SPACE.scale) == pytest.approx(1)
    levels = np.array([[-1, 1], [0, 0.5]])
    assert SPACE.inputs(levels).tolist() == [[-1, 10.5], [1, 10.375]]
    assert SPACE.levels(SPACE.inputs(levels * 4)).tolist() == (levels * 4).clip(-1, 1).tolist()


def test_a_law_gives_the_same_inputs_in_either_units():
    laws = np.random.default_rng(1).normal(size=(5, 2, 4))
    kept, in_task = laws.copy(), SPACE.to_task(laws)
    levels = laws @ np.c_[np.ones(50), SPACE.points(SEEN)].T
    inputs = in_task @ np.c_[np.ones(50), SEEN].T
    assert SPACE.levels(inputs.swapaxes(1, 2)) == pytest.approx(levels.swapaxes(1, 2))
    assert SPACE.from_task(in_task) == pytest.approx(kept)
    assert (laws.tolist(), in_task.tolist()) == (kept.tolist(), SPACE.to_task(kept).tolist())


def test_distances_go_the_short_way_round():
    squares = twin_lookup.distances(SEEN, SEEN[0], SPACE.scale, SPACE.period)
    assert SPACE.distance(SEEN, SEEN[0]) ** 2 == pytest.approx(squares)


@pytest.mark.parametrize("cuts", [[], [1], [7, 8, 49]])
def test_moments_are_the_same_however_the_observations_come(cuts):
    seen = SEEN * [1, 1, 0] + [1e7, 0, 0.1]
    first, *rest = np.split(seen, cuts)
    moments = Moments.of(first)
    for more in rest:
        moments = moments.plus(more)
    space = moments.space(SPACE)
    assert space.middle == pytest.approx(seen.mean(axis=0), rel=1e-12)
    assert space.scale == pytest.approx([*seen.std(axis=0)[:2], SPACE.scale[2]])  # one never varies


def test_moments_of_a_trial_that_ran_off_are_finite():
    space = Moments.of(SEEN).plus(np.array([[np.nan, np.inf, -1e300]])).space(SPACE)
    assert np.isfinite([space.middle, space.scale]).all()


def spacing(points, scale, period=None):
    space = Space(np.zeros(len(scale)), np.array(scale), period, np.zeros((0, 2)))
    return Candidate.blank(space, points, np.zeros(len(points), int)).spacing().tolist()


@pytest.mark.parametrize(
    ("places", "period", "expected"),
    [([0, 2, 9], None, [1, 1, 3.5]), ([0, 2, 9], (10,), [0.5, 1, 0.5]), ([3, 3], None, [1, 1])],
)
def test_spacing_is_the_distance_to_the_nearest_neighbour(places, period, expected):
    assert spacing(np.array(places, float)[:, None], [2.0], period) == expected


def test_the_spacing_of_a_large_partition_takes_little_memory():
    tracemalloc.start()
    found = spacing(np.arange(1000.0)[:, None] * [3, 4], [1.0, 1.0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (set(found), peak < 8 * 1000**2 / 4) == ({5}, True)
