from dataclasses import replace
from itertools import combinations
from math import radians

import numpy as np
import pytest

import fastcog
from fastcog import Policy
from fastcog.baselines import NAMES, baseline, hu, vrdp
from fastcog.baselines.cells import Rectangle

PUCK = fastcog.get_task("puck")
SPACE = Rectangle.whole(PUCK)
FAILED = np.linspace((0, 0), (2.39, 5.4), 54)
SUCCESSFUL = np.random.default_rng(0).uniform(-0.1, 0.1, (200, 2))


def size_at(tree, leaves, state):
    leaf = leaves[tree.locate(state)]
    assert leaf.holds(state)
    return np.subtract(leaf.high, leaf.low)


def share_a_side(first, second):
    overlap = np.minimum(first.high, second.high) - np.maximum(first.low, second.low)
    return overlap.min() == 0 and overlap.max() > 0


@pytest.mark.parametrize("name", NAMES[:-1])
def test_each_baseline_is_a_policy_that_balances(name, tmp_path):
    policy = baseline(name.upper())
    policy.save(tmp_path / "policy.json")
    assert Policy.load(tmp_path / "policy.json") == policy
    task = replace(fastcog.get_task(policy.task), compiled=False)
    origin = (0,) * task.state_size
    assert fastcog.trial(policy, steps=150, trials=1, start=origin, task=task).capped[0]


def test_the_162_boxes_have_the_published_edges():
    boxes = baseline("boxes-162").partition
    assert boxes.regions == 162
    assert boxes.locate((-0.81, -0.51, radians(-6.1), radians(-51))) == 0
    assert boxes.locate((0.8, 0.5, radians(6), radians(50))) == 161
    angles = [radians(degrees) for degrees in (-6, -1.01, -1, -0.01, 0, 0.99, 1, 5.99)]
    bins = [boxes.locate((-1, -1, angle, -1)) // 3 for angle in angles]
    assert bins == [1, 1, 2, 2, 3, 3, 4, 4]


def test_the_grid_divides_the_extents_evenly():
    for edges, half in zip(baseline("grid-10x10").partition.edges, (2.4, 5.5), strict=True):
        np.testing.assert_allclose(edges, np.linspace(-half, half, 11)[1:-1], atol=1e-12)


def test_vrdp_is_finest_on_both_trials_and_falls_off_gradually():
    tree, leaves = vrdp.vrdp(SPACE, FAILED, SUCCESSFUL)
    for state in (*FAILED, *SUCCESSFUL):
        np.testing.assert_allclose(size_at(tree, leaves, state), (0.075, 0.171875))
    gaps = {abs(a.depth - b.depth) for a, b in combinations(leaves, 2) if share_a_side(a, b)}
    assert gaps == {0, 1}
    assert size_at(tree, leaves, (2, -5))[0] >= 0.6


def test_enhanced_vrdp_drops_most_boxes_of_the_failed_trial():
    tree, leaves = vrdp.enhanced(SPACE, FAILED, SUCCESSFUL)
    for state in SUCCESSFUL:
        np.testing.assert_allclose(size_at(tree, leaves, state), (0.075, 0.171875))
    whole = vrdp.vrdp(SPACE, FAILED, SUCCESSFUL)[0]
    crossed = [len(set(map(partition.locate, FAILED))) for partition in (tree, whole)]
    assert crossed[0] < crossed[1] / 2


def test_hus_loss_is_the_gap_between_the_two_pushes():
    # One step leaves so small a cell, and at the origin a push changes v by 0.06 and x not at all.
    assert hu.loss(PUCK, Rectangle((-0.01, -0.01), (0.01, 0.01))) == pytest.approx(0.12 / 5.5)


def test_hu_refines_only_what_the_origin_reaches():
    tree, leaves = hu.quantise(PUCK)
    assert hu.loss(PUCK, leaves[tree.locate((0, 0))]) <= hu.TOLERANCE
    assert hu.loss(PUCK, SPACE) > hu.TOLERANCE
    assert size_at(tree, leaves, (2, -5))[0] >= 1.2
