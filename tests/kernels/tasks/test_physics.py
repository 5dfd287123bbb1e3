"""The tasks' steps, and the sine and cosine."""

import math

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastcog
from fastcog_kernels.core.trig import sincos
from fastcog_kernels.cpu.link import link
from fastcog_kernels.tasks import gridworld, pole, puck, two_action


def always(task, action, dimensions, **params):
    partition = fastcog.Prototypes(scale=[1] * dimensions, prototypes=[[0] * dimensions])
    return fastcog.Policy(task=task, partition=partition, action=[action], params=params)


def one_step(task, state, action, **params):
    policy = always(task, action, len(state), **params)
    return fastcog.trial(policy, steps=1, trials=1, start=state).final_state[0]


@pytest.mark.parametrize(
    ("task", "state", "action", "expected"),
    [
        ("pole", (0, 0, 0, 0), 1, (0, 0.19512195122, 0, -0.292682926829)),
        ("pole", (0.25, -0.4, -0.12, 0.9), 0, (0.242, -0.593309345058, -0.102, 1.152683391804)),
        ("puck", (0.3, -0.5), 0, (0.29, -0.524878198199)),
    ],
)
def test_reference_steps(task, state, action, expected):
    assert one_step(task, state, action) == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize(("task", "dimensions", "fails_on"), [("pole", 4, 9), ("puck", 2, 54)])
def test_always_pushing_right_fails_on_the_reference_step(task, dimensions, fails_on):
    for cap, capped in ((fails_on - 1, True), (fails_on, False), (1000, False)):
        result = fastcog.trial(always(task, 1, dimensions), steps=cap, start=[0] * dimensions)
        assert set(result.steps) == {min(cap, fails_on)}
        assert set(result.capped) == {capped}
        assert set(result.returns) == {0 if capped else -1}


def test_the_pucks_point_of_no_return():
    assert one_step("puck", (0.535932, 0), 0)[1] < 0 < one_step("puck", (0.535934, 0), 0)[1]


def test_single_steps_match_gymnasium():
    env, draws = gymnasium.make("CartPole-v1").unwrapped, np.random.default_rng(0)
    for state in draws.uniform(-1, 1, (300, 4)) * (2.4, 2, 0.21, 3.3):
        action = int(draws.integers(2))
        env.reset()
        env.state = state.copy()
        terminated = env.step(action)[2]
        assert one_step("pole", state, action) == pytest.approx(env.state, abs=1e-15)
        assert pole.step(pole.Params(), tuple(state), action, None)[2] == terminated


sizes, signed = st.floats(0.1, 3), st.floats(-3, 3)


@given(st.tuples(*[sizes] * 6), st.tuples(*[signed] * 4), st.integers(0, 1))
def test_the_pole_follows_figure_47_with_any_parameters(values, state, action):
    g, cart, m_p, length, force, dt = values
    (x, v, angle, spin), m, f = state, cart + m_p, force if action else -force
    sin, cos = math.sin(angle), math.cos(angle)
    angular = (m * g * sin - cos * (f + m_p * length * spin**2 * sin)) / (
        4 / 3 * m * length - m_p * length * cos**2
    )
    linear = (f + m_p * length * (spin**2 * sin - angular * cos)) / m
    expected = x + dt * v, v + dt * linear, angle + dt * spin, spin + dt * angular
    compiled = one_step("pole", state, action, **pole.Params(*values)._asdict())
    assert compiled == pytest.approx(expected, rel=1e-11, abs=1e-11)
    assert tuple(compiled) == pole.move(pole.Params(*values), state, action)


@given(st.tuples(*[sizes] * 5), signed, signed, st.integers(0, 1))
def test_the_puck_follows_figure_37_with_any_parameters(values, x, v, action):
    g, m, beta, force, dt = values
    angle, f = math.atan(-2 * beta * x), force if action else -force
    expected = x + dt * v, v + dt * (f - m * g * math.sin(angle)) * math.cos(angle) / m
    compiled = one_step("puck", (x, v), action, **puck.Params(*values)._asdict())
    assert compiled == pytest.approx(expected, abs=1e-11)


def test_gridworld_rewards():
    p = gridworld.Params()
    assert gridworld.step(p, (1.0, 4.0), 2, None) == ((1, 4), -1, False)
    assert gridworld.step(p, (2.0, 3.0), 1, None) == ((3, 3), 0, False)
    assert gridworld.step(p, (4.0, 3.0), 3, None) == ((4, 2), 1, True)
    p = two_action.Params(size=4.0)
    assert two_action.step(p, (3.0, 4.0), 0, None)[1:] == (-1, True)
    assert two_action.step(p, (3.0, 4.0), 1, None) == ((4, 4), 1, True)


@pytest.mark.parametrize("reach", [0.3, 4, 1e3, 1e9, 1e14])
def test_sine_and_cosine_are_good_to_1e_15(reach):
    kernel = link(sincos, {})
    angles = np.random.default_rng(0).uniform(-reach, reach, 5000)
    for angle in [*angles, *(np.arange(-9, 10) * math.pi / 4)]:
        sine, cosine = kernel(angle)
        assert max(abs(sine - math.sin(angle)), abs(cosine - math.cos(angle))) < 1e-15


@pytest.mark.parametrize(
    ("task", "extents"), [("pole", (2.4, 2, 0.20944, 3.31613)), ("puck", (2.4, 5.5))]
)
def test_test_starts_fill_a_quarter_of_the_extents(task, extents):
    starts = fastcog.trial(always(task, 0, len(extents)), steps=1, trials=5000).start
    assert starts.max(axis=0) == pytest.approx(np.array(extents) / 4, rel=0.01)
    assert starts.min(axis=0) == pytest.approx(np.array(extents) / -4, rel=0.01)
