"""The k-d tree, and interpolation between investigated observations, against brute force."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastcog.learning.frugal.investigations import Investigations
from fastcog.learning.frugal.neighbours import Neighbours
from fastcog.learning.frugal.space import Space
from fastcog.learning.frugal.values import Values
from fastcog.learning.tuning import Tuning

MOST = 8


def space(dimensions, period=None):
    return Space(np.full(dimensions, 0.5), 2.0 ** np.arange(dimensions), period, np.zeros((0, 2)))


def distances(within, nodes, query):
    turns = np.arange(-9, 10)[:, None, None] * [x or 0 for x in within.period or [None]]
    return np.linalg.norm(np.abs(nodes + turns - query).min(axis=0) / within.scale, axis=1)


def shares(distance, dimensions):
    """A node's share is its closeness beyond that of the first that is left out."""
    if distance.min() == 0:
        return 1.0 * (distance == 0)
    edge = [*sorted(distance), *[np.inf] * MOST][min(dimensions + 2, MOST)]
    share = np.maximum(1 / distance - 1 / edge, 0)
    return share / share.sum() if share.any() else None


def agreements(within, observations, queries):
    nodes = Neighbours(within, observations, MOST)
    for query, index, share, gap in zip(queries, *nodes.near(queries), strict=True):
        distance = distances(within, nodes.points, query)
        found, expected = np.bincount(index, share, len(nodes)), shares(distance, len(query))
        assert (gap, found.sum()) == pytest.approx((distance[index[0]], 1))
        if expected is None:  # more are equally near than there is room for
            yield (found.max(), distance[found.argmax()]) == (1, distance.min())
        else:
            yield np.allclose(found, expected, atol=1e-9)


def scattered(within, nodes, queries=60):
    draws, size = np.random.default_rng(nodes), len(within.scale)
    return [draws.uniform(-4, 4, (count, size)) * within.scale for count in (nodes, queries)]


@pytest.mark.parametrize("nodes", [1, 2, 4, 5, 32, 33, 64])
@pytest.mark.parametrize("dimensions", [1, 2, 9])
def test_shares_among_a_few_nodes_equal_those_of_brute_force(dimensions, nodes):
    assert all(agreements(space(dimensions), *scattered(space(dimensions), nodes)))


@pytest.mark.parametrize(("dimensions", "least"), [(1, 1), (2, 0.95), (3, 0.85)])
def test_with_a_few_coordinates_a_large_tree_is_seldom_wrong(dimensions, least):
    within = space(dimensions)
    assert np.mean([*agreements(within, *scattered(within, 1000, 200))]) >= least


def test_with_many_coordinates_it_still_finds_each_node_and_near_neighbours():
    within = space(20)
    seen, queries = scattered(within, 1000)
    nodes = Neighbours(within, seen, MOST)
    assert nodes.near(seen)[0][:, 0].tolist() == list(range(1000))
    best = [distances(within, seen, query).min() for query in queries]
    assert 1 <= np.mean(nodes.near(queries)[2] / best) < 1.15


def lattice(size):
    points = st.lists(st.tuples(st.integers(-4, 4), st.integers(-2, 2)), min_size=1, max_size=size)
    return points.map(lambda x: np.array(x) * [1.0, 2.0])


@given(lattice(60), lattice(3))
def test_on_a_lattice_with_ties_and_copies(observations, queries):
    assert all(agreements(space(2), observations, np.vstack([queries, queries / 2])))


def test_round_a_circle_the_nearest_may_be_across_the_join_and_any_turns_away():
    within, places = space(1, (3.0,)), np.arange(60)[:, None] / 20
    queries = np.array([[2.99], [-0.04], [7.51], [-20.49]])
    index, _, gap = Neighbours(within, places, MOST).near(queries)
    assert (index[:, 0].tolist(), gap) == ([0, 59, 30, 10], pytest.approx(0.01))


def test_copies_are_one_node_in_the_order_of_first_coming():
    seen = np.array([[3.0], [0.5], [3.0], [-2.0], [0.5], [4.5], [-1.0]])
    line, circle = (Neighbours(space(1, period), seen, MOST) for period in (None, (4.0,)))
    assert line.of.tolist() == [0, 1, 0, 2, 1, 3, 4]
    assert line.points[:, 0].tolist() == [3, 0.5, -2, 4.5, -1]
    assert (circle.of.tolist(), len(circle)) == ([0, 1, 0, 2, 1, 1, 0], 3)


def test_observations_far_beyond_the_extents():
    seen, queries = np.array([[0.0], [1e40], [-1e40]]), np.array([[1e40], [-1e300], [np.nan]])
    index, share, gap = Neighbours(space(1), seen, MOST).near(queries)
    assert (share.sum(axis=1), np.isfinite(gap).all()) == (pytest.approx(1), True)
    assert index[:2, 0].tolist() == [1, 2]


def test_a_paths_visits_do_not_depend_on_the_paths_that_were_asked_about_before():
    seen, steps = scattered(space(2), 200)
    ends, ones = seen[::-1, None], np.ones((200, 1))
    made = Investigations(seen, seen, ends, ends, ones, ones)
    values, (a, b, c) = Values(space(2), made, Tuning()), np.split(steps, 3)
    for paths in [a, b], [b, c, b], [a]:
        fresh = Values(space(2), made, Tuning()).visits(np.vstack(paths))
        assert values.visits(*paths).tolist() == fresh.tolist()
