"""Brief jobs: what they compile, and when they change to the fastest kernels."""

from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import numba
import pytest
from numba.core import event

import fastcog
from fastcog.engine.backends import simulator_for, tiers
from fastcog.engine.rollouts import Rollouts, new_trials
from fastcog_kernels.cpu.kernel import Kernel
from fastcog_kernels.frozen.lanes import run_in_lanes
from fastcog_kernels.frozen.trials import run_in_turn

POLICY = fastcog.Policy(
    task="own:task",
    partition=fastcog.Prototypes(scale=(1, 1), prototypes=[(0, 0), (1, 0)]),
    action=(1, 0),
)


def edited():
    """A task whose step no cache has seen, and that step's reward."""
    reward = float(uuid4().int % 2**40)

    def step(p, state, action, rng):
        x, v = state
        return (x + action - 0.5 + fastcog.uniform(rng, -1, 1), v), reward, abs(x) > 2

    return fastcog.Task(step=step, extents={"x": 1, "v": 1}, actions=2), reward


def compiled_by(work):
    with event.install_recorder("numba:compile") as recorder:
        work()
    return {e.data["dispatcher"].py_func.__name__ for _, e in recorder.buffer}


def test_an_edit_to_the_step_compiles_no_kernel(monkeypatch):
    monkeypatch.setattr(tiers, "PATIENCE", float("inf"))

    def learn():
        fastcog.learn(edited()[0], settings={"max_steps": 20_000})

    learn()
    assert not compiled_by(learn)


def test_threads_share_a_kernel_and_keep_their_own_tasks():
    def rewards(task):
        runs = [fastcog.trial(POLICY, task=task, steps=500, trials=200) for _ in range(20)]
        return {x for run in runs for x in (run.returns / run.steps).tolist()}

    tasks, expected = zip(edited(), edited(), strict=True)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(rewards, tasks)) == [{reward} for reward in expected]


def test_a_change_of_tier_in_mid_batch_changes_no_bit(monkeypatch):
    task = fastcog.get_task("gridworld")
    policy = POLICY.model_copy(update={"task": "gridworld"})
    tiered = Rollouts(simulator_for(task, {"slip": 0.5}, tiered=True), policy)
    mixed, fast = (new_trials(task, 40, 1) for _ in range(2))
    turns = iter([False, False, True, False])
    monkeypatch.setattr(tiers.Tiers, "due", lambda self, args: next(turns, True))
    kernel = tiered.simulator._kernel(run_in_lanes, run_in_turn, tiered.bindings)
    while kernel(tiered.field, mixed, 100, 97) >= 97:
        pass
    Rollouts(simulator_for(task, {"slip": 0.5}), policy).run(fast, 100)
    assert (mixed.tobytes(), list(turns)) == (fast.tobytes(), [])


@pytest.fixture
def tiers_taken(tmp_path, monkeypatch):
    """Runs as a new process would, where each call in the first tier takes a sixth of patience."""
    now = [0.0]
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(tiers, "work_seconds", lambda: now[0])
    monkeypatch.setattr(tiers, "PATIENCE", 6 * tiers.TICK)
    monkeypatch.delenv(tiers.EAGER, raising=False)

    def first():
        now[0] += tiers.PATIENCE / 6
        return 1

    def second():
        return 2

    def run(calls, writable=True):
        kernel = tiers.Tiers(lambda: first, Kernel(second))
        kernel.second.cache.folder = tmp_path if writable else None
        return [kernel() for _ in range(calls)]

    return run


def test_the_second_tier_comes_once_all_runs_have_waited_long_enough(tiers_taken):
    assert [tiers_taken(4), tiers_taken(4), tiers_taken(2)] == [[1] * 4, [1, 1, 2, 2], [2, 2]]


def test_it_comes_without_a_cache_too(tiers_taken):
    assert tiers_taken(7, writable=False) == [1] * 6 + [2]


def test_it_can_be_asked_for(tiers_taken, monkeypatch):
    monkeypatch.setenv("FASTCOG_EAGER", "1")
    assert tiers_taken(1) == [2]


@pytest.mark.parametrize(
    ("cap", "quick"), [(tiers.LONG // 10 - 1, True), (tiers.LONG // 10, False)]
)
def test_a_long_batch_of_a_built_in_task_skips_the_first_tier(monkeypatch, cap, quick):
    asked, task = [], fastcog.get_task("gridworld")
    monkeypatch.setattr(tiers.Tiers, "due", lambda self, args: asked.append(args) or True)
    policy = POLICY.model_copy(update={"task": "gridworld"})
    Rollouts(simulator_for(task, {"slip": 0.5}, tiered=True), policy)(new_trials(task, 10, 1), cap)
    assert bool(asked) == quick
