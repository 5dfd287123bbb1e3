from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from fastcog import Boxes, get_task
from fastcog.base import purposes
from fastcog.engine.backends import simulator_for
from fastcog.tester.controllers import Controller
from fastcog.tester.protocol import UNLIMITED, make_protocol
from fastcog_kernels.core.rng import streams
from fastcog_kernels.tester import traces
from fastcog_kernels.tester.training import CONTROLLERS
from twin_lookup import box
from twin_tester import Twin

EXPLORATIONS = "near-ties", "epsilon-greedy", "softmax"

# The puck's corner boxes share regions. The gridworld has four actions, noise and two goals.
CASES = {
    "puck": (Boxes(edges=([-0.3, 0.3], [-0.5, 0.5]), region=(3, 1, 2, 0, 4, 5, 2, 6, 3)), {}, 60),
    "gridworld": (Boxes(edges=([1.5, 2.5, 3.5], [1.5, 2.5])), {"slip": 0.2}, 12),
}


def controller(name, compiled=False, **changes):
    partition, params, cap = CASES[name]
    task = get_task(name)
    task = replace(task, compiled=compiled, params=task.parameters(params))
    chosen = {"trial_steps": cap, "explore": 0.2, "temperature": 0.05, "gamma": 0.9} | changes
    protocol = make_protocol(task, "curve", chosen)
    return Controller(simulator_for(task, {}), partition, protocol, seed=5), protocol


@pytest.mark.parametrize("kind", CONTROLLERS)
@pytest.mark.parametrize(
    ("name", "exploration"), [("puck", "near-ties"), *product(["gridworld"], EXPLORATIONS)]
)
def test_each_controller_matches_its_twin(name, kind, exploration, monkeypatch):
    monkeypatch.setattr(traces, "CHUNK", 7)  # so that Monte Carlo flushes within a trial
    assert_matches_twin(name, controller=kind, exploration=exploration, delta=0.02)


@pytest.mark.parametrize("discount", ["stepwise", "once"])
@pytest.mark.parametrize("stack", ["latest", "first", "random"])
def test_each_reading_of_the_active_controller_matches_its_twin(stack, discount):
    assert_matches_twin("gridworld", controller="active", stack=stack, discount=discount)


def assert_matches_twin(name, **changes):
    ours, protocol = controller(name, min_updates=2, **changes)
    partition, draws = CASES[name][0], streams(2, 5, purposes.TESTER, 0)

    def region_of(state):
        return partition.region[box(partition.edges, state)]

    twin = Twin(ours.simulator.task, region_of, partition.regions, protocol, *draws)
    for _ in range(30):
        twin.trial()
    ours.advance(30, UNLIMITED)
    assert (ours.run.steps, ours.run.probe_steps) == (sum(twin.lengths), twin.probe_steps)
    assert ours.control.best == max(twin.lengths)
    assert np.count_nonzero(twin.q) > 3
    np.testing.assert_allclose(ours.values, twin.q, rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize("kind", CONTROLLERS)
def test_compiled_and_sliced_runs_give_the_same_bits(kind):
    whole, _ = controller("puck", controller=kind)
    whole.advance(30, UNLIMITED)
    sliced, _ = controller("puck", compiled=True, controller=kind)
    while not sliced.run.paused:
        sliced.kernel(sliced.agent, 30, UNLIMITED, 3)
    assert sliced.values.tolist() == whole.values.tolist()
    assert sliced.run.steps == whole.run.steps


def test_the_gate_holds_back_what_plain_q_learning_passes_on():
    gated, plain = (
        controller("puck", controller=kind, min_updates=10**6)[0] for kind in CONTROLLERS[:2]
    )
    for learner in (gated, plain):
        learner.advance(20, UNLIMITED)
    assert gated.agent.regions["updates"].sum() == gated.run.terminals > 0
    assert plain.agent.regions["updates"].sum() == plain.run.steps


def test_a_running_trial_is_never_stopped():
    learner, _ = controller("puck")
    learner.advance(UNLIMITED, 1)
    assert learner.run.trials == 1
    assert learner.run.steps == learner.run.length > 1


def test_faded_regions_leave_the_actor_critics_list():
    learner, _ = controller("puck", controller="actor-critic", actor_decay=0, critic_decay=0)
    learner.kernel(learner.agent, 30, UNLIMITED, 20)
    assert learner.run.in_trial
    assert learner.control.eligible == 0


def test_a_pause_waits_for_the_stack():
    learner, _ = controller("puck", controller="active")
    learner.advance(1, UNLIMITED)
    assert (learner.run.depth, learner.run.probe_steps > 0) == (0, True)


def test_the_critics_predictions_never_become_subnormal():
    learner, _ = controller("puck", controller="actor-critic")
    predictions = learner.agent.memory.traces["prediction"]
    predictions[:] = 1e-308
    learner.kernel(learner.agent, 1, UNLIMITED, 1)
    assert sorted(predictions)[:2] == [0, 1e-308]
