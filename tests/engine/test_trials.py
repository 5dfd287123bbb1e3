"""Frozen trials: alone, in lanes, in slices and on threads."""

import tracemalloc
from collections import namedtuple
from dataclasses import replace

import numpy as np
import pytest

import fastcog
from fastcog.base import purposes
from fastcog.benchmarks.workloads import large_policy, small_policy
from fastcog.engine.backends import simulator_for
from fastcog.engine.rollouts import Rollouts, new_trials
from fastcog.tasks.builtin import GRIDWORLD
from fastcog_kernels.core.rng import streams
from fastcog_kernels.frozen.lanes import run_in_lanes

FIELDS = "start", "steps", "capped", "returns", "final_state"


def shaky():
    """Some of its trials fail early, some late and some never."""
    params = {"force": 4.0, "x_limit": 1.0}
    return fastcog.Policy(**dict(small_policy()) | {"params": params})


def noisy():
    partition = fastcog.Prototypes(scale=[1, 1], prototypes=[[3, 3], [4, 3], [5, 1]])
    return fastcog.Policy(
        task="gridworld", partition=partition, action=[1, 3, 2], params={"slip": 0.7}
    )


def outcome(result, rows=slice(None)):
    return [getattr(result, name)[rows].tolist() for name in FIELDS]


@pytest.mark.parametrize(("policy", "cap"), [(shaky(), 150), (noisy(), 12)])
def test_trials_equal_a_plain_loop(policy, cap, tier):
    task = fastcog.get_task(policy.task)
    params = namedtuple("Params", task.params)(**task.parameters(policy.params))
    rows = []
    for rng in streams(20, 5, purposes.TRIAL):
        start = state = task.test_start(params, rng)
        rewards, terminal = [], False
        while len(rewards) < cap and not terminal:
            state, reward, terminal = task.step(params, state, policy.act(state), rng)
            rewards.append(reward)
        rows.append([list(start), len(rewards), not terminal, sum(rewards), list(state)])
    result = fastcog.trial(policy, steps=cap, trials=20, seed=5)
    assert outcome(result) == [list(column) for column in zip(*rows, strict=True)]
    assert 0 < result.capped.sum() < 20


@pytest.mark.parametrize(("policy", "cap"), [(shaky, 2000), (noisy, 12), (large_policy, 300)])
@pytest.mark.parametrize("count", [5, 16, 17, 63, 65, 301])
def test_lanes_equal_single_trials_in_any_slices(policy, cap, count):
    policy = policy()
    task = fastcog.get_task(policy.task)
    frozen = Rollouts(simulator_for(task, policy.params), policy)
    alone, together, sliced = (new_trials(task, count, 1) for _ in range(3))
    steps = sum(frozen.run(alone[index : index + 1], cap) for index in range(count))
    assert frozen.run(together, cap) == steps == alone["steps"].sum()
    kernel = frozen.simulator.kernel(run_in_lanes, **frozen.bindings)
    while kernel(frozen.field, sliced, cap, 97) >= 97:
        pass
    assert alone.tobytes() == together.tobytes() == sliced.tobytes()


@pytest.mark.parametrize("jobs", [2, 3, 50])
def test_threads_and_the_number_of_trials_change_nothing(jobs):
    one = fastcog.trial(shaky(), steps=500, trials=100)
    many = fastcog.trial(shaky(), steps=500, trials=41, jobs=jobs)
    assert outcome(many) == outcome(one, slice(41))


def test_uncompiled_trials_equal_compiled_ones():
    plain = fastcog.trial(noisy(), task=replace(GRIDWORLD, compiled=False))
    assert outcome(plain) == outcome(fastcog.trial(noisy()))


def test_a_trajectory_is_the_first_trial():
    path = fastcog.trajectory(shaky(), steps=300, seed=2)
    result = fastcog.trial(shaky(), steps=len(path.actions) - 1, trials=1, seed=2)
    assert path.states[[0, -1]].tolist() == [*result.start.tolist(), *result.final_state.tolist()]
    assert path.actions.tolist() == [shaky().act(seen) for seen in path.observations]


def test_memory_does_not_grow_with_a_trials_length():
    def peak(steps):
        tracemalloc.start()
        assert fastcog.trial(small_policy(), steps=steps, trials=1, start=[0] * 4).capped.all()
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    fastcog.trial(small_policy(), steps=1)
    assert peak(3_000_000) < peak(1000) + 50_000


@pytest.mark.parametrize("jobs", [1, 2])
def test_progress_ends_at_its_total_and_may_stop_the_trials(jobs):
    calls = []
    run = fastcog.trial(
        shaky(), steps=999, trials=10, jobs=jobs, progress=lambda *now: calls.append(now)
    )
    assert calls[-1] == (run.steps.sum(), run.steps.sum()) < (9990, 9990)
    assert np.all(np.diff([done for done, _ in calls]) >= 0)

    def stop(done, total):
        raise TimeoutError

    with pytest.raises(TimeoutError):
        fastcog.trial(small_policy(), steps=10**14, jobs=jobs, progress=stop)
