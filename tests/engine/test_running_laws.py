"""Laws in the lanes, in turn and in Python, against a plain loop that calls the policy."""

import pickle
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import fastcog
from fastcog.engine.backends import simulator_for
from fastcog.engine.lookups import Rule
from fastcog.engine.rollouts import Rollouts, new_trials
from fastcog.engine.starts import disturbance, most_steps
from fastcog.engine.trials import follow
from fastcog.runs.testing import FinalTest
from fastcog.tasks.builtin import CONTINUOUS_CAR, PENDULUM
from fastcog_kernels.core.primitives import as_tuple, put
from fastcog_kernels.cpu.link import PYTHON, QUICK, link
from fastcog_kernels.frozen.laws import apply_law
from law_kit import HOVER, hover, law_policy, law_population, member

PLAIN = replace(HOVER, compiled=False)
CAP = 30


def plain_steps(policy, trial, wind=0.1):
    """Each step's state, inputs and reward, from a trial that has taken none."""
    state, rng, terminal = tuple(trial["start"].tolist()), trial.copy()["rng"], False
    for _ in range(CAP):
        if not terminal:
            inputs = policy(state)
            after, reward, terminal = hover(SimpleNamespace(wind=wind), state, inputs, rng)
            yield state, inputs, reward
            state = after


@pytest.mark.parametrize("size", [1, 2, 3, 16, 17])
def test_each_trial_of_a_population_equals_a_plain_loop(size):
    population, winds = law_population(HOVER, 23, size), [(0.0,), (0.3,)]
    starts = new_trials(HOVER, 3, size)
    lanes, python = (Rollouts(simulator_for(x, {}), population, winds) for x in (HOVER, PLAIN))
    batch, begun = lanes(starts, CAP), python(starts, 0)
    assert batch.tobytes() == python(starts, CAP).tobytes()
    assert batch["steps"].min() < CAP == batch["steps"].max()
    policies = [member(HOVER, population, which) for which in range(23)]
    for place, trial in np.ndenumerate(batch):
        steps = [*plain_steps(policies[place[0]], begun[place], *winds[place[2]])]
        assert (trial["steps"], trial["earned"]) == (
            len(steps),
            np.cumsum([x[2] for x in steps])[-1],
        )


@settings(max_examples=25)
@given(st.integers(1, 20), st.integers(1, 40), st.integers(1, 70), st.integers(0, 99))
def test_no_result_depends_on_the_batch(size, count, piece, seed):
    population = law_population(HOVER, count, size, seed)
    score = Rollouts(simulator_for(HOVER, {}), population, [(0.1,), (0.2,)])
    starts = new_trials(HOVER, 2, seed)
    batch = score.batch(starts).ravel()
    for first in range(0, len(batch), piece):  # up to four trials run in turn, and more in lanes
        score.run(batch[first : first + piece], CAP)
    assert batch.tobytes() == score(starts, CAP).tobytes()


@pytest.mark.parametrize(
    "policy",
    [
        law_policy(HOVER, 5),
        law_policy(PLAIN, 300),
        law_policy(HOVER, 4, inputs={"push": (-0.5, 0.25), "lift": (0, 1)}),
        law_policy(HOVER, 4, partition=fastcog.Boxes(edges=[[0], [0], []])),
    ],
)
def test_one_policy_on_any_partition_acts_as_it_does_when_called(policy):
    score = Rollouts(simulator_for(policy._remembered(), {}), policy, [(0.1,), (0.1,)])
    starts, inputs = new_trials(HOVER, 9, 1), []
    for begun, ended in zip(score(starts, 0)[0, :, 0], score(starts, CAP)[0, :, 0], strict=True):
        states, given, rewards = map(np.array, zip(*plain_steps(policy, begun), strict=True))
        assert ended["earned"] == rewards.cumsum()[-1]
        inputs += given[:, 0].tolist()
    assert (min(inputs), max(inputs)) == policy.inputs["push"]
    assert len(set(inputs)) > 4


@pytest.mark.parametrize("task", [HOVER, PLAIN])
def test_a_trajectory_has_the_inputs_and_rewards(task):
    policy = law_policy(task, 5)
    rule = Rule(policy.partition, policy.action, policy.law_table())
    score, start = Rollouts(simulator_for(task, {}, tiered=True), rule), new_trials(task, 1, 2)
    expected = map(np.array, zip(*plain_steps(policy, score(start, 0)[0, 0, 0]), strict=True))
    path = pickle.loads(pickle.dumps(follow(score, start[0], CAP)))
    states, observations, actions = path
    assert all(map(np.array_equal, (states, path.inputs, path.rewards), expected))
    assert np.array_equal(actions, policy.act(observations))
    assert start["earned"][0] == path.rewards.cumsum()[-1]


def test_a_trajectory_of_a_table_has_its_rows():
    partition = fastcog.Prototypes(scale=(1, 1, 1), prototypes=[(0, 0, -1), (0, 0, 1)])
    policy = fastcog.Policy(task=PLAIN, partition=partition, action=(1, 0), controls="-1,0;0.5,1")
    path = fastcog.trajectory(policy, steps=CAP)
    assert path.inputs.tolist() == [list(policy(seen)) for seen in path.observations]


@pytest.mark.parametrize(("task", "high"), [(PENDULUM, 2), (CONTINUOUS_CAR, 1)])
def test_the_twins_are_continuous_and_keep_their_table(task, high):
    assert task.continuous
    assert task.default_controls == ((-high,), (0,), (high,))
    beyond = task.with_controls(((-5.0,), (5.0,)))  # as a stored policy may have
    assert beyond.without_controls() is task


def test_a_fixed_start_is_disturbed_as_under_the_default_controls():
    fixed = replace(PLAIN, test_start=(0.1, 0.2, 0))
    simulators = [
        simulator_for(x, {}) for x in (fixed, fixed.with_controls(fixed.default_controls))
    ]
    ours, theirs = (disturbance(x, new_trials(fixed, 1, 0)) for x in simulators)
    assert ours
    assert all(map(np.array_equal, ours, theirs))
    assert ours.steps <= most_steps(simulators[0])


def test_a_failing_step_is_reported_with_its_inputs():
    def step(p, state, inputs, rng):
        return (state[0] + 1,), 1 / (inputs[0] - 0.25), False

    task = fastcog.Task(step=step, extents={"x": 1}, inputs={"u": 1})
    one = fastcog.Prototypes(scale=[1], prototypes=[[0]])
    laws = [fastcog.Law(offset=[0.25], gains=[[0]])]
    with pytest.raises(fastcog.InputError, match=r"ZeroDivisionError.* with inputs \(0.25\)"):
        fastcog.trial(fastcog.Policy(task=task, partition=one, action=[0], laws=laws))
    with pytest.raises(fastcog.InputError, match=r"with inputs \(0.25\), raised ZeroDivision"):
        replace(task, inputs={"u": (0.25, 1)}).check()


def test_under_conditions_a_law_reads_what_is_sensed():
    policy, changes = law_policy(PLAIN, 3), {"delay": 2, "sensor_noise": 0.01, "wind": "0.1:0.2"}
    path = fastcog.trajectory(policy, steps=CAP, settings=changes)
    assert path.inputs.tolist() == [list(policy(seen)) for seen in path.observations]
    assert 0 < abs(path.observations[2:] - path.states[:-2]).max() < 0.05
    ours, plain = (fastcog.trial(policy, task=x, settings=changes) for x in (HOVER, PLAIN))
    assert ours.returns[0] == path.rewards.cumsum()[-1]
    assert ours.returns == pytest.approx(plain.returns, abs=1e-9)


def test_a_map_and_a_final_test_hold_the_trials_of_laws():
    policy = law_policy(HOVER, 3)
    found = fastcog.robustness(policy, {"wind": [0.1, 0.3]}, trials=9, seed=4)
    each = [fastcog.trial(policy, trials=9, seed=4, settings={"wind": x}) for x in (0.1, 0.3)]
    assert found.score == pytest.approx([x.returns.mean() for x in each], rel=1e-14)
    tested = FinalTest(9, CAP).columns(simulator_for(PLAIN, {}), policy, 4)
    assert tested["test_score"] == each[0].returns.mean()


def test_evaluate_uses_the_default_controls_and_inspect_says_why_it_cannot():
    policy, brief = law_policy(PLAIN, 3), {"max_steps": 200, "test_trials": 2, "test_cap": 5}
    for source in (policy, policy.partition, "random:3"):
        results = fastcog.evaluate(source, task=PLAIN, seeds=1, jobs=1, settings=brief)
        assert results.policy(0).controls == PLAIN.default_controls
    with pytest.raises(fastcog.InputError, match="a policy with laws has no list of actions"):
        fastcog.inspect(policy)


def _apply(law, observation, inputs):
    put(inputs, apply_law(law, as_tuple(observation, 2), 3))


@given(arrays(float, (4, 3), elements=st.floats(-1e200, 1e200) | st.floats(-1, 1)))
def test_a_compiled_law_has_the_bits_of_the_formula_even_where_it_overflows(numbers):
    bounds, x, found = np.array([[-1, 1], [0, 1e50], [-1e50, -0.0]]), numbers[3, :2], np.zeros(3)
    with np.errstate(all="ignore"):
        sums = numbers[:3, 0] + numbers[:3, 1] * x[0] + numbers[:3, 2] * x[1]
    expected = [min(high, max(low, u)) for u, (low, high) in zip(sums, bounds, strict=True)]
    for target in (QUICK, PYTHON):
        link(_apply, {}, target)(np.hstack([numbers[:3], bounds]), x, found)
        assert found.tobytes() == np.array(expected).tobytes()
