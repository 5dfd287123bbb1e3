import json
from bisect import bisect_right
from dataclasses import replace
from fractions import Fraction
from math import inf, nan, nextafter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastcog
from fastcog import Boxes, Hyperplane, InputError, Policy, Tree
from fastcog_kernels.partitions import tree

SAMPLES = Path(__file__).parents[1] / "samples"
KINDS = ("boxes", "hyperplane", "tree")

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)
values = st.floats(-1e50, 1e50) | st.floats(-2, 2) | st.integers(-3, 3).map(float)
rows = st.lists(values, max_size=9, unique=True).map(sorted)
trees = st.recursive(
    st.none(), lambda side: st.tuples(st.integers(0, 1), values, side, side), max_leaves=12
)


def beside(cuts):
    """Each cut, its neighbours among the floats, and points far outside."""
    return [-1e300, 1e300, -0.0, *(nextafter(c, to) for c in cuts for to in (-inf, c, inf))]


def listed(nested):
    return [None] if nested is None else [nested[:2], *listed(nested[2]), *listed(nested[3])]


def leaf_of(nested, point):
    if nested is None:
        return 0
    d, cut, below, above = nested
    if point[d] < cut:
        return leaf_of(below, point)
    return listed(below).count(None) + leaf_of(above, point)


@quick
@given(rows, rows, values)
def test_boxes_match_bisection(first, second, value):
    boxes = Boxes(edges=(first, second))
    for x in [value, *beside(first)]:
        for y in beside(second[::4]):
            box = bisect_right(first, x) * (len(second) + 1) + bisect_right(second, y)
            assert boxes.locate((x, y)) == box


@quick
@given(trees)
def test_a_small_tree_matches_recursion(nested):
    nodes = listed(nested)
    partition = Tree(coordinates=2, nodes=nodes)
    xs, ys = (beside(node[1] for node in nodes if node and node[0] == d) for d in (0, 1))
    assert all(partition.locate((x, y)) == leaf_of(nested, (x, y)) for x in xs for y in ys)


def test_a_tree_too_fine_for_a_grid_is_walked():
    rng = np.random.default_rng(0)

    def grow(depth):
        return (depth % 2, rng.normal(), grow(depth - 1), grow(depth - 1)) if depth else None

    nested = grow(11)
    partition = Tree(coordinates=2, nodes=listed(nested))
    assert partition._bindings()["locate"] is tree.locate
    for point in [*rng.normal(size=(100, 2)), (nested[1],) * 2]:
        assert partition.locate(point) == leaf_of(nested, point)


def test_a_deep_tree_needs_no_recursion():
    nodes = [node for cut in range(5000) for node in ((0, cut), None)]
    assert Tree(coordinates=2, nodes=[*nodes, None]).locate((4321.5, 0)) == 4322


@quick
@given(st.lists(st.integers(-8, 8).map(lambda n: n / 4), min_size=5, max_size=5))
def test_a_hyperplane_matches_exact_arithmetic(numbers):
    a, b, offset, x, y = map(Fraction, numbers)
    plane = Hyperplane(weights=(a or 1, b), offset=offset)
    assert plane.locate((x, y)) == ((a or 1) * x + b * y + offset > 0)


@pytest.mark.parametrize("value", [nan, inf, -inf])
def test_a_state_that_has_blown_up_stays_inside_the_table(value):
    boxes = Boxes(edges=([0, 1e-9, 2e-9, 1], []))
    assert boxes._look_up(np.array([(value, value)])) == (4 if value > 0 else 0)


@pytest.mark.parametrize("kind", KINDS)
def test_samples_load_run_and_save(kind, tmp_path):
    policy = Policy.load(SAMPLES / f"policy-1-{kind}.json")
    assert policy.partition.kind == kind
    assert (policy.act((1, 1)), policy.act((-1, -1))) == (0, 1)
    puck = replace(fastcog.get_task("puck"), compiled=False)
    assert fastcog.trial(policy, steps=300, trials=1, start=(0.05, 0), task=puck).capped.all()
    policy.save(tmp_path / "again.json")
    assert Policy.load(tmp_path / "again.json") == policy


def test_the_kind_may_be_typed_in_any_case():
    fields = json.loads((SAMPLES / "policy-1-boxes.json").read_text())
    shouted = {"KIND": " Boxes", "Edges": fields["partition"]["edges"]}
    assert Policy(**fields | {"partition": shouted}) == Policy(**fields)


@pytest.mark.parametrize(
    ("partition", "message"),
    [
        ([1], "should be an object"),
        ({"edges": [[0]]}, "kind is missing"),
        ({"kind": "box"}, "did you mean 'boxes'"),
        ({"kind": ["tree"]}, "unknown kind"),
        ({"kind": "boxes"}, "edges: is missing"),
        ({"kind": "boxes", "edges": [[1, 1]]}, r"edges\[0\] must rise"),
        ({"kind": "boxes", "edges": [[nan]]}, r"edges\[0\]\[0\]"),
        ({"kind": "boxes", "edges": [[0]] * 100}, "limit of 262,144 boxes"),
        ({"kind": "boxes", "edges": [[0]], "region": [0]}, "region needs 2 entries"),
        ({"kind": "hyperplane", "weights": [0, 0]}, "all zero"),
        ({"kind": "hyperplane", "weights": [1], "region": [0, 2]}, "without gaps"),
        ({"kind": "tree", "coordinates": 2, "nodes": [[0, 0], None]}, "lacks 1 of its leaves"),
        ({"kind": "tree", "coordinates": 2, "nodes": [None, None]}, r"complete before nodes\[1\]"),
        ({"kind": "tree", "coordinates": 2, "nodes": [[2, 0], None, None]}, "cuts coordinate 2"),
        ({"kind": "tree", "coordinates": 2, "nodes": [[-1, 0], None, None]}, r"nodes\[0\]\[0\]"),
    ],
)
def test_a_bad_partition_gets_one_line(partition, message):
    with pytest.raises(InputError, match=message) as caught:
        Policy(task="puck", partition=partition, action=(0, 1))
    assert str(caught.value).startswith("partition")
    assert "\n" not in str(caught.value)


def test_learning_refuses_other_kinds():
    plane = Hyperplane(weights=(1, 1))
    with pytest.raises(InputError, match="needs a partition of prototypes, not hyperplane"):
        fastcog.learn("puck", partition=fastcog.Policy(task="puck", partition=plane, action=[0, 1]))
    with pytest.raises(InputError, match="partition must be a Prototypes .* not Hyperplane"):
        fastcog.learn("puck", partition=plane)
