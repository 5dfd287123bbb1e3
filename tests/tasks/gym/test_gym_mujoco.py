"""Restoring MuJoCo's state, against plain Gymnasium."""

import gymnasium
import numpy as np
import pytest

import fastcog
from fastcog_kernels.core.rng import streams
from odd_envs import always, register, task

pytest.importorskip("mujoco")


def slots_of(name, control):
    return task(name).with_controls((control,)).bindings()


@pytest.mark.parametrize(
    ("name", "inputs"), [("InvertedDoublePendulum-v5", 1), ("Swimmer-v5", 2), ("Hopper-v5", 3)]
)
def test_a_state_never_visited_is_seen_and_stepped_as_in_plain_gymnasium(name, inputs):
    env, rng = gymnasium.make(name).unwrapped, np.random.default_rng(0)
    slots, stream = slots_of(name, (0.5,) * inputs), streams(1, 0)[0]
    assert task(name).restorable
    assert task(name).state_size == env.model.nq + env.model.nv
    for _ in range(10):
        state = slots["train_start"]((), stream)
        state = tuple((state + rng.normal(0, 1e-3, len(state))).tolist())
        env.reset(seed=0)
        env.data.qacc_warmstart = 0
        env.set_state(*np.split(np.array(state), [env.model.nq]))
        assert slots["observe"]((), state) == pytest.approx(env._get_obs(), abs=1e-9)
        seen, reward, terminal, *_ = env.step(np.full(inputs, 0.5, np.float32))
        after, *rest = outcome = slots["step"]((), state, 0, stream)
        assert after == pytest.approx(env.state_vector(), abs=1e-9)
        assert slots["observe"]((), after) == pytest.approx(seen, abs=1e-9)
        assert rest == [pytest.approx(reward), terminal]
        assert slots["step"]((), state, 0, stream) == outcome  # whatever came before it


@pytest.mark.parametrize(("name", "inputs"), [("Hopper-v5", 3), ("Ant-v5", 8)])
def test_audits_through_contacts_keep_restoring(name, inputs):
    slots, stream = slots_of(name, (0.1,) * inputs), streams(1, 0)[0]
    visited, before = task(name).driver.plan.found.states[9], task(name).extra_steps()
    first = slots["step"]((), visited, 0, stream)
    for _ in range(1200 // inputs // 40):
        state, ended = slots["test_start"]((), stream), False
        for _ in range(200):
            state, _, ended = (state, 0, True) if ended else slots["step"]((), state, 0, stream)
    assert task(name).extra_steps() >= before + 3
    assert slots["step"]((), visited, 0, stream) == first
    assert ("data.xpos[3]" in task(name).variables) == (name == "Ant-v5")


def test_a_trial_shows_the_policy_what_the_environment_shows():
    shown = []

    def keep(seen):
        shown.append(seen)
        return 2 * seen

    def doubled():
        env = gymnasium.make("Reacher-v5").unwrapped  # whose fingertip trails its joints
        return gymnasium.wrappers.TransformObservation(env, keep, None)

    register("Doubled-v0", doubled)
    found = task("Doubled-v0").with_controls(((1.0, 1.0),))
    assert found.state_size == 10
    shown.clear()
    path = fastcog.trajectory(always(0, found), task=found)
    assert np.array_equal(path.observations, 2 * np.array(shown[:12]))


def test_a_wrapper_with_a_memory_leaves_it_to_resets():
    stacked = gymnasium.wrappers.FrameStackObservation
    register("Stacked-v0", lambda: stacked(gymnasium.make("InvertedPendulum-v5").unwrapped, 2))
    assert not task("Stacked-v0").restorable
    assert "was not restored" in task("Stacked-v0").note
