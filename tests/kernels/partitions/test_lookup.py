"""The full scan against an exact twin, and every faster lookup against the full scan."""

import struct
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastcog
from fastcog.policies.partitions.prototypes import lookup_data
from fastcog_kernels import microbench
from fastcog_kernels.cpu.link import link
from fastcog_kernels.frozen import lanes, planes, populations
from fastcog_kernels.partitions import candidates, prototypes

seeds = st.integers(0, 2**32)
layouts = st.sampled_from(["spread", "lattice", "crowd", "far"])
with_units = layouts | st.just("units")


def exact_nearest(points, scale, period, query):
    def key(point):
        total = 0.0
        for x, p, length, circle in zip(query, point, scale, period, strict=True):
            gap = x - p
            if circle:
                gap = float(Fraction(gap) - round(gap * (1 / circle)) * Fraction(circle))
            total = float(Fraction(gap * (1 / length)) ** 2 + Fraction(total))
        return struct.unpack("q", struct.pack("d", total))[0] >> 14

    return min(range(len(points)), key=lambda index: key(points[index]))


def case(seed, layout, count, dimensions, queries):
    """Prototypes with duplicates, and queries on them, between them, near them and far away."""
    rng = np.random.default_rng(seed)
    shape = count, dimensions
    scale = 2.0 ** rng.integers(-2, 3, dimensions) * rng.choice([1, 1.1])
    points = {
        "spread": rng.uniform(-3, 3, shape),
        "lattice": rng.integers(-4, 5, shape) / 2,
        "crowd": rng.normal(size=shape) * 10.0 ** rng.integers(-9, 1, (count, 1)),
        "far": rng.uniform(-3, 3, shape) + 1e7,
        "units": rng.uniform(-3, 3, shape),
    }[layout]
    points[rng.integers(count, size=count // 8)] = points[rng.integers(count, size=count // 8)]
    a, b = points[rng.integers(count, size=(2, queries))]
    noise = rng.normal(size=a.shape) * 10.0 ** rng.integers(-14, 1, (queries, 1))
    kinds = np.stack([a, (a + b) / 2, (a + b) / 2 + noise, a + noise, a + 1e12 * noise])
    if layout == "units":  # far apart, and with squared distances beyond the range of float32
        units, whole = 2.0 ** rng.integers(-80, 80, dimensions), 2.0 ** rng.integers(-80, 80)
        points, scale, kinds = points * units, scale * units * whole, kinds * units
    return points, tuple(scale), kinds[rng.integers(5, size=queries), np.arange(queries)]


@cache
def lookups(locate, dimensions, periodic):
    bindings = {"locate": locate, "DIMENSIONS": dimensions, "PERIODIC": periodic}
    return link(microbench.lookups, bindings)


def cells(locate, data, queries):
    found = np.zeros(len(queries), np.int64)
    lookups(locate, queries.shape[1], any(data.period))(data, queries, found)
    return found


SPACES = [(None,) * 4, (2.5, None), (None, None, None, None, None, 4.0)]


@pytest.mark.parametrize("period", SPACES)
@settings(max_examples=25)
@given(seeds, layouts, st.integers(1, 20))
def test_the_scan_follows_the_rule(period, seed, layout, count):
    points, scale, queries = case(seed, layout, count, len(period), 12)
    found = cells(prototypes.scan, lookup_data(scale, period, points, count), queries)
    rows = points.tolist()
    assert found.tolist() == [exact_nearest(rows, scale, period, q) for q in queries.tolist()]


def test_the_last_prototype_is_found_wherever_it_falls_in_a_block():
    for count in range(1, 26):
        points = np.arange(count * 4.0).reshape(count, 4)
        data = lookup_data((1.0,) * 4, None, points, count)
        assert cells(prototypes.scan, data, points).tolist() == list(range(count))


def test_the_tree_keeps_a_prototype_that_ties_only_by_rounding():
    points = np.random.default_rng(0).uniform(-3, 3, (300, 4))
    points[:2] = (2, 2, 2, 3.2), (2, 2, 2, 3.2 + 1e-14)  # the second is a hair nearer
    queries = np.tile([2.0, 2, 2, 6.1], (1000, 1))
    data = lookup_data((1.0,) * 4, None, points, 300)
    assert set(cells(prototypes.scan, data, queries)) == {0}
    assert set(cells(candidates.search, data, queries)) == {0}


def test_the_lowest_index_wins_a_tie_and_a_circle_is_measured_the_short_way():
    line = fastcog.Prototypes(scale=[2.5, 1], prototypes=[[3, 0], [1, 0], [3, 0]])
    assert [line.locate([x, 0]) for x in (1.9, 2, 3)] == [1, 0, 0]
    circle = fastcog.Prototypes(scale=[1, 1], period=[10, None], prototypes=[[1, 0], [6, 0]])
    assert [circle.locate([x, 0]) for x in (9.5, 8, -3, 101)] == [0, 1, 1, 0]


@pytest.mark.parametrize("period", SPACES)
@settings(max_examples=12)
@given(seeds, layouts, st.integers(257, 1500), st.booleans())
def test_the_tree_equals_the_scan_while_prototypes_are_added(period, seed, layout, count, cramped):
    points, scale, queries = case(seed, layout, count, len(period), 6000)
    data = lookup_data(scale, period, points[:1], count)
    if cramped:  # so that it runs out of nodes, and starts afresh
        data = data._replace(nodes=data.nodes[:200], pool=data.pool[: 6 * count])
    place = link(prototypes.place, {"DIMENSIONS": len(period)})
    for more in np.split(points[1:], [count // 2, count - 9, count - 3, count - 2]):
        for point in more:
            place(data, point)
        expected = cells(prototypes.scan, data, queries)
        assert np.array_equal(cells(candidates.search, data, queries), expected)
    assert cramped or data.head.nodes > 1


@pytest.mark.parametrize("period", SPACES)
@settings(max_examples=12)
@given(seeds, layouts)
def test_the_labelled_tree_gives_the_scans_label(period, seed, layout):
    points, scale, queries = case(seed, layout, 600, len(period), 20_000)
    label = (points[:, 0] > np.median(points[:, 0])) + (np.arange(600) % 50 == 0) * 1
    data = lookup_data(scale, period, points, 600)._replace(label=label)
    expected = label[cells(prototypes.scan, data, queries)]
    assert np.array_equal(label[cells(candidates.search, data, queries)], expected)


@pytest.mark.parametrize("locate", [prototypes.scan, candidates.search])
def test_a_state_that_is_not_finite_still_gives_a_real_prototype(locate):
    points, scale, _ = case(0, "spread", 301, 4, 1)
    queries = np.array([[x, 0, 0, 0] for x in (np.nan, -np.nan, np.inf, -np.inf, 1e300)])
    assert cells(locate, lookup_data(scale, None, points, 301), queries).tolist() == [0] * 5


@cache
def plane_kernels(dimensions, actions):
    bindings = {"DIMENSIONS": dimensions, "REGIONS": actions, "PERIODIC": False, "SEEN": 0}
    return [link(f, bindings) for f in (planes.fill, planes.find_region, planes.find_in_lanes)]


@pytest.mark.parametrize("actions", [2, 3])
@given(seeds, with_units, st.integers(1, 60))
def test_planes_give_the_scans_action_alone_and_in_lanes(actions, seed, layout, count):
    points, scale, queries = case(seed, layout, count, 4, lanes.LANES)
    action = np.random.default_rng(seed).integers(actions, size=count)
    data = lookup_data(scale, None, points, count)
    policy = planes.allocate(data, action, actions)
    room = np.zeros(1, lanes.lanes_dtype(4, 0, **planes.lane_fields(actions, 4)))[0]
    fill, act, find_in_lanes = plane_kernels(4, actions)
    fill(policy)
    expected = action[cells(prototypes.scan, data, queries)].tolist()
    assert [act(policy, 0, tuple(query)) for query in queries.tolist()] == expected
    room.state = queries.T
    find_in_lanes(policy, room, lanes.LANES)
    assert room.region.tolist() == expected


@cache
def member_kernels(period):
    bindings = {"DIMENSIONS": len(period), "PERIODIC": any(period), "SEEN": 0, "INPUTS": 0}
    slots = populations.find_region, populations.load_policy, populations.find_in_lanes
    return [link(function, bindings) for function in slots]


@pytest.mark.parametrize("period", [(0.0,) * 4, (2.5, 0.0)])
@settings(max_examples=60)
@given(seeds, with_units, st.sampled_from([1, 2, 2, 2, 3, 9, 16, 17]), st.booleans())
def test_each_lane_acts_by_the_rule_for_its_own_policy(period, seed, layout, size, near):
    rng, dimensions = np.random.default_rng(seed), len(period)
    cases = [case(seed + i, layout, size, dimensions, 1) for i in range(16)]
    points, queries = np.array([c[0] for c in cases]), np.vstack([c[2] for c in cases])
    queries += 0 if near else rng.normal(size=queries.shape)  # one doubt sends all to the scan
    scale, action = cases[0][1], rng.integers(256, size=points.shape[:2])
    expected = [
        actions[exact_nearest(own, scale, period, query)]
        for own, query, actions in zip(points.tolist(), queries.tolist(), action, strict=True)
    ]
    policies = populations.packed(scale, period, points, action)
    act, load_policy, find_in_lanes = member_kernels(period)
    assert [act(policies, i, tuple(query)) for i, query in enumerate(queries.tolist())] == expected
    room = np.zeros(1, lanes.lanes_dtype(dimensions, 0, **populations.lane_fields(dimensions)))[0]
    for lane, query in enumerate(queries):
        room.policy[lane], room.state[:, lane] = lane, query
        load_policy(policies, room, lane)
    find_in_lanes(policies, room, 16)
    assert room.region[:16].tolist() == expected
