"""Where states repeat and noise makes them disagree, no prototype lands on another."""

from math import tau

import pytest

import fastcog
from fastcog.base.inputs import MAX_STEPS
from fastcog.engine.backends import simulator_for
from fastcog.learning.agent import Learner
from fastcog.learning.settings import set_up
from fastcog.tasks.builtin import GRIDWORLD

EAGER = {"fe_interval": 1, "epsilon": 0.05, "min_updates": 1, "trial_steps": 20, "explore": 0.5}


def noisy(move, extent, **more):
    """Any step may pay, and any may be the last."""

    def step(p, state, action, rng):
        reward = float(fastcog.uniform(rng, 0, 1) < 0.5)
        return move(state, action), reward, fastcog.uniform(rng, 0, 1) < 0.2

    fields = {"actions": 2, "success": fastcog.Return(99, steps=20), "train_start": (0.0,)}
    return fastcog.Task(step=step, extents={"x": extent}, compiled=False, **fields | more)


# The angle is never wrapped, so each turn of the dial gives the same five places as new numbers.
DIAL = noisy(lambda s, a: (s[0] + (1 + a) * tau / 5,), (0, tau), periods={"x": tau})
# 0.1 + 0.1 + 0.1 - 0.1 is not 0.2.
TENTHS = noisy(lambda s, a: (min(max(s[0] + 0.2 * a - 0.1, 0), 0.4),), (0, 0.4))
# The agent sees one of three places, and not the clock.
CLOCKED = noisy(
    lambda s, a: ((s[0] + a) % 3, s[1] + 1),
    (0, 2),
    observe=lambda state: (state[0],),
    state_names=("x", "clock"),
    train_start=(0.0, 0.0),
)


def trained(task, changes, trials, given=None):
    setup = set_up(task, "thesis", changes)
    learner = Learner(simulator_for(task, setup.params), setup.settings, 1, given)
    while learner.run.trials < trials:
        learner.advance(trials, MAX_STEPS)
    return learner


def assert_every_region_is_reached(learner, places):
    partition = learner.snapshot()[0]
    assert 1 < len(set(partition.prototypes)) == partition.cells <= places
    assert len(set(map(partition.locate, partition.prototypes))) == learner.run.regions


@pytest.mark.parametrize("investigation", ["mini-trials", "none"])
def test_the_slippery_gridworld_has_no_more_prototypes_than_states(investigation):
    changes = {"slip": 0.3, "investigation": investigation, "max_prototypes": 19}
    learner = trained(GRIDWORLD, changes, 2000)
    assert_every_region_is_reached(learner, 19)
    assert not learner.run.refused


@pytest.mark.parametrize("investigation", ["mini-trials", "remembered", "none"])
@pytest.mark.parametrize(("task", "places"), [(DIAL, 5), (TENTHS, 5), (CLOCKED, 3)])
def test_states_that_look_the_same_share_a_prototype(task, places, investigation):
    learner = trained(task, EAGER | {"investigation": investigation}, 60)
    assert_every_region_is_reached(learner, places)


def test_a_given_partition_loses_its_copies_unless_it_is_fixed():
    points = [[2], [1], [2], [0], [tau], [3]]
    given = fastcog.Prototypes(
        scale=[1], period=[tau], prototypes=points, region=[2, 3, 0, 3, 1, 2]
    )
    kept = trained(DIAL, {}, 0, given)
    partition = kept.snapshot()[0]
    assert partition.prototypes == ((2,), (1,), (0,), (3,))
    assert (partition.region, kept.run.regions) == ((0, 1, 1, 0), 2)
    assert trained(DIAL, {"fixed_partition": True}, 0, given).prototypes == 6
