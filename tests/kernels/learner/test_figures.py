"""A worked case for each branch of Figures 33, 35 and 36."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastcog
import twin_learner
from fastcog.base.inputs import MAX_STEPS
from fastcog.engine.backends import simulator_for
from fastcog.learning.agent import Learner
from fastcog.learning.settings import set_up
from fastcog_kernels.core.records import region_dtype
from fastcog_kernels.cpu.link import PYTHON, link
from fastcog_kernels.learner import criteria, loop, representation


@pytest.mark.parametrize(
    ("values", "action", "new", "expected"),
    [
        ([1.0, 0.0], 0, 0.875, False),  # a small change
        ([1.0, 0.0], 0, 0.75, False),  # exactly ε
        ([1.0, 0.0], 0, 0.5, True),  # the value falls
        ([1.0, 0.0], 1, 1.5, True),  # the value rises
        ([1.0, 0.9375], 0, 0.5, True),  # the value holds, but the best action is now a bad one
        ([1.0, 0.9375], 1, 0.5, True),  # so is one within δ of the best
        ([1.0, 0.75], 1, -5.0, False),  # a bad action that was never preferred
    ],
)
def test_figure_33(values, action, new, expected):
    assert criteria.surprising(np.array(values), action, new, 0.25, 0.125) == expected


@pytest.mark.parametrize(
    ("first", "second", "delta", "expected"),
    [
        ([1.0, 0.0], [0.75, -3.0], 0.25, True),  # Figure 36: a bad action's value does not matter
        ([1.0, 0.0], [0.5, 0.0], 0.25, False),  # the values differ
        ([1.0, 0.9375], [0.9375, 1.0], 0.25, False),  # the best actions differ
        ([1.0, 0.875], [1.0, 0.5], 0.25, False),  # the actions within ε differ
        ([1.0, 0.9375], [0.9375, 1.0], 0.125, True),  # Definition 3.5, δ ≤ ε/2: near-ties may swap
        ([1.0, 0.9375], [1.0, 0.75], 0.125, False),  # the actions within δ differ
        ([1.0, 0.0], [0.75, 0.0], 0.125, False),  # values must be within δ
    ],
)
def test_figure_36_and_definition_3_5(first, second, delta, expected):
    assert criteria.compatible(np.array(first), np.array(second), 0.25, delta) == expected


eighths = st.integers(-8, 8).map(lambda n: n / 8)
values = st.lists(eighths, min_size=3, max_size=3)


@given(values, values, st.integers(0, 2), eighths.map(abs), eighths.map(abs))
def test_the_criteria_equal_their_twins(first, second, action, a, b):
    q1, q2, tolerances = np.array(first), np.array(second), (max(a, b), min(a, b))
    expected = twin_learner.surprising(first, action, second[0], *tolerances)
    assert criteria.surprising(q1, action, second[0], *tolerances) == expected
    expected = twin_learner.compatible(first, second, *tolerances)
    assert criteria.compatible(q1, q2, *tolerances) == expected
    assert criteria.compatible(q2, q1, *tolerances) == expected


LEFT, RIGHT, BOTH = (1.0, 0.0), (0.0, 1.0), (3.0, 3.0)
SP, SP2, S = 0.0, 10.0, 9.0


def figure_35(payoffs, region=(0, 0), updates=3, s=S, last_step=MAX_STEPS, **changes):
    """Update the representation at S, whose nearest prototype is SP2. Actions end the trial."""

    def step(p, state, action, rng):
        payoff = payoffs.get(state[0], LEFT)
        return (state, 0.0, False) if payoff is None else (state, payoff[action], True)

    task = fastcog.Task(
        name="payoffs",
        step=step,
        extents={"x": (0.0, 10.0)},
        actions=("left", "right"),
        success=fastcog.Return(1, steps=1),
        train_start=lambda p, rng: (S,),
        test_start=lambda p, rng: (S,),
        compiled=False,
    )
    settings = set_up(task, "thesis", {"epsilon": 0.25, "enough_samples": 2} | changes).settings
    given = fastcog.Prototypes(scale=[1], prototypes=[[SP], [SP2]], region=region)
    learner = Learner(simulator_for(task, {}), settings, 0, given)
    learner.agent.regions["updates"][:2] = updates
    learner.agent.regions["value"][:2] = LEFT
    kernel = learner.simulator.kernel(loop.process_state, **learner.bindings)
    kernel(learner.agent, (s,), last_step)
    partition, values = learner.snapshot()
    assert learner.run.regions == partition.regions
    return partition.region, values.tolist(), learner.agent.regions["updates"][0].tolist()


def test_a_compatible_state_only_updates_its_region():
    assert figure_35({S: (1.0, 0.5)}) == ((0, 0), [[1.0, 0.25]], [5, 5])


def test_an_unreliable_region_is_not_split():
    assert figure_35({S: RIGHT}, updates=1) == ((0, 0), [[0.5, 0.5]], [3, 3])


def test_an_unreliable_profile_splits_nothing():
    # S times out in a region that is not yet reliable, and SP's profile then makes it so.
    assert figure_35({S: None}, updates=2) == ((0, 0), [list(LEFT)], [3, 3])


def test_an_incompatible_state_splits_a_simple_region():
    region, values, _ = figure_35({S: RIGHT}, region=(0, 1))
    assert (region, values[2]) == ((0, 1, 2), list(RIGHT))


def test_a_split_cuts_counts_to_one_and_raises_none():
    region = np.zeros(1, region_dtype(1, 3))[0]
    region.updates = 0, 1, 7
    link(representation.reduce_reliability, {"ACTIONS": 3}, PYTHON)(region)
    assert region.updates.tolist() == [0, 1, 1]


def test_a_compound_region_that_agrees_with_itself_stays_whole():
    assert figure_35({S: RIGHT}) == ((0, 0, 1), [list(LEFT), list(RIGHT)], [1, 1])


def test_a_prototype_that_sides_with_the_state_is_detached_instead():
    expected = ((0, 1), [list(LEFT), [0.25, 1.0]], [1, 1])
    assert figure_35({S: (0.5, 1.0), SP2: RIGHT}) == expected


def test_three_that_disagree_make_three_regions():
    expected = ((0, 1, 2), [list(LEFT), list(BOTH), list(RIGHT)], [1, 1])
    assert figure_35({S: RIGHT, SP2: BOTH}) == expected


@pytest.mark.parametrize("limit", [2, 3])
def test_a_state_on_a_prototype_detaches_it_and_needs_no_room(limit):
    expected = ((0, 1), [list(LEFT), list(RIGHT)], [1, 1])
    assert figure_35({SP2: RIGHT}, s=SP2, max_prototypes=limit) == expected


@pytest.mark.parametrize(("gap", "region"), [(1e-10, (0, 0)), (1e-8, (0, 0, 1))])
def test_a_state_within_rounding_of_the_primary_prototype_splits_nothing(gap, region):
    assert figure_35({SP + gap: RIGHT}, s=SP + gap)[0] == region


@pytest.mark.parametrize(
    ("trigger", "updates", "region"), [(1, 3, (0, 0)), (2, 3, (0, 1)), (1, 1, (0, 1))]
)
def test_consolidation_merges_reliable_regions_when_due(trigger, updates, region):
    assert figure_35({}, (0, 1), updates, consolidate_trigger=trigger)[0] == region


def test_regions_whose_prototypes_disagree_are_not_merged_though_their_values_agree():
    slow = {"enough_samples": 100, "updates": 100, "consolidate_trigger": 1}
    assert figure_35({}, (0, 1), **slow)[0] == (0, 0)
    assert figure_35({SP: RIGHT}, (0, 1), **slow)[0] == (0, 1)


@pytest.mark.parametrize(("before", "after"), [(2, [3, 3]), (0, [0, 0])])
def test_consolidation_updates_a_region_that_trials_no_longer_enter(before, after):
    # One that was given and never used is left alone.
    assert figure_35({}, (0, 1), before, consolidate_trigger=1)[2] == after


@pytest.mark.parametrize(("last_step", "region"), [(6, (0, 1)), (8, (0, 0))])
def test_consolidation_stops_when_the_steps_run_out(last_step, region):
    assert figure_35({}, (0, 1), last_step=last_step, consolidate_trigger=1)[0] == region
