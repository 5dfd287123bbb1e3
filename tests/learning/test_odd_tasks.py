"""The default learner on tasks and environments that are legal, but odd."""

from dataclasses import replace
from math import inf, nan, pi, tau

import gymnasium
import numpy as np
import pytest

import fastcog
from fastcog import Return, Survive
from fastcog.learning.frugal import investigations
from odd_envs import Corridor, play, register
from odd_envs import task as environment
from toy_tasks import HOME, LEAN, home, lean, toy


def learn(task, **settings):
    return fastcog.learn(task, settings={"max_steps": 30_000} | settings)


def resized(size, middle=0.0):
    def step(p, state, action, rng):
        (x,), *rest = home(p, ((state[0] - middle) / size,), action, rng)
        return (middle + size * x,), *rest

    return replace(HOME, step=step, extents={"x": (middle - size, middle + size)})


def paying(factor):
    def step(*arguments):
        after, reward, terminal = home(*arguments)
        return after, reward * factor, terminal

    return replace(HOME, step=step, success=Return(-3.5 * factor, 8))


def beside(constant):
    def step(p, state, action, rng):
        (x,), *rest = home(p, state, action, rng)
        return (x, constant), *rest

    return replace(HOME, step=step, extents={"x": 1, "c": 1}, train_start=[(-1, 1), constant])


def dial(p, state, action, rng):
    """Turn the short way to ±π. The angle is never wrapped."""
    angle = state[0] + (0.8 if action else -0.8)
    return (angle,), -1.0, abs(angle % tau - pi) < 0.5


def lost(p, state, action, rng):
    after, reward, terminal = lean(p, state, action, rng)
    return (nan,) if terminal else after, reward, terminal


SOLVABLE = {
    "huge": resized(1e40),
    "tiny": resized(1e-12),
    "far from zero": resized(1, 1e9),
    "huge rewards": paying(1e40),
    "tiny rewards": paying(1e-40),
    "constant": beside(0.0),
    "constant far outside": beside(1e30),
    "periodic": toy(
        dial,
        extents={"angle": pi},
        periods={"angle": tau},
        train_start=[(-20, 20)],
        success=Return(-3, 8),
    ),
    "hidden state": replace(
        beside(0.0), extents={"x": 1}, observe=lambda s: s[:1], state_names=("x", "c")
    ),
    "NaN at the end": replace(LEAN, step=lost),
    "one action": replace(HOME, actions=1, train_start=[(-1, 1)], test_start=[(0.2, 0.5)]),
    "one action to survive": toy(lambda p, s, a, rng: (s, 0, False), actions=1, success=Survive(5)),
    "one step": toy(lambda p, s, a, rng: (s, (s[0] > 0) == a, True), success=Return(0.8, 1)),
    "one state": toy(lambda p, s, a, rng: (s, a, False), train_start=[0], success=Return(4, 4)),
}


@pytest.mark.parametrize("name", SOLVABLE)
def test_an_odd_task_is_solved(name, tmp_path):
    task = SOLVABLE[name]
    result = learn(task)
    assert (result.solved, result.prototypes <= 6) == (True, True)
    result.policy.save(tmp_path / "p.json")
    trials = fastcog.trial(tmp_path / "p.json", task=task, trials=100)
    if isinstance(task.success, Survive):
        assert trials.capped.mean() >= task.success.share
    else:
        assert trials.returns.mean() >= task.success.at_least


def test_a_task_that_always_fails_at_once_is_not_solved():
    result = learn(toy(lambda p, s, a, rng: (s, -1, True), success=Survive(5)), max_steps=6000)
    assert (result.solved, result.score) == (False, 0)


@pytest.mark.parametrize(
    "outcome", [((nan,), 0), ((inf,), 0), ((0,), nan), ((0,), inf), ((0,), -inf)], ids=str
)
def test_a_step_that_diverges_stops_the_run_with_its_state(outcome):
    def step(p, state, action, rng):
        return (*outcome, False) if state[0] > 0.9 else home(p, state, action, rng)

    with pytest.raises(fastcog.InputError, match=r"NaN, infinite .* from state \("):
        learn(replace(HOME, step=step))


@pytest.mark.parametrize(
    ("size", "fields", "budget"),
    [
        (3, {"actions": 256}, 300),
        (2, {"actions": 16}, 8000),
        (3, {"actions": None, "inputs": {f"u{k}": 1 for k in range(128)}}, 300),
    ],
    ids=["actions", "values", "inputs"],
)
def test_a_wide_task_is_investigated_in_batches_of_bounded_size(monkeypatch, size, fields, budget):
    monkeypatch.setattr(investigations, "LARGEST_BATCH", bound := size * 2**10)
    task = toy(
        lambda p, s, a, rng: (s, -1.0, False),
        extents={f"x{k}": 1 for k in range(size)},
        success=Return(steps=2),
        **fields,
    )
    sizes, rows = [], investigations._rows
    monkeypatch.setattr(investigations, "_rows", lambda b, n: sizes.append(n) or rows(b, n))
    assert fastcog.learn(task, settings={"max_steps": budget}).probe_steps
    assert bound < 2 * size * max(sizes) < 4 * bound


def test_an_early_truncation_never_solves_an_environment():
    result = learn(environment("Fenced-v0"), max_steps=8000)
    assert not result.solved
    assert result.score == play(gymnasium.make("Fenced-v0"), result.policy, 0)[0] == -1


class Market(Corridor):
    """Truncates at the end of its table. Betting on the last price earns nearly all there is."""

    prices = np.sin(np.arange(30) / 3).tolist()

    def reset(self, *, seed=None, options=None):
        self.day = 0
        return super().reset(seed=seed)

    def step(self, action):
        self.day += 1
        self.x = self.prices[self.day]
        return self.seen(), (2 * action + 1) * self.x, False, self.day == 29, {}


register("Market-v0", Market, max_episode_steps=None, reward_threshold=17)
register("Enclosed-v0", lambda: gymnasium.make("Corridor-v0"), max_episode_steps=None)
register(
    "Recorded-v0",
    lambda: gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make("Corridor-v0")),
    max_episode_steps=None,
)


@pytest.mark.parametrize(
    ("name", "restorable"),
    [("Market", True), ("Legacy", True), ("Enclosed", True), ("Recorded", True), ("Sealed", False)],
)
def test_solved_is_what_plain_gymnasium_gives(name, restorable):
    result, env = learn(environment(f"{name}-v0"), max_steps=200_000), gymnasium.make(f"{name}-v0")
    assert (result.solved, result.probe_steps > 0) == (True, restorable)
    returns = [play(env, result.policy, seed)[0] for seed in range(20)]
    assert np.mean(returns) >= environment(f"{name}-v0").success.at_least
    assert np.mean(returns) == pytest.approx(result.score, abs=0.3)


class Tiring(Corridor):
    """Once the survey is over, its stride depends on a count that restoring leaves out."""

    def reset(self, *, seed=None, options=None):
        self.engine = {"steps": 0}
        return super().reset(seed=seed)

    def step(self, action):
        self.x += 0.01 * self.engine["steps"] * (Corridor.calls > 3000)
        self.engine["steps"] += 1
        return super().step(action)


class Brittle(Corridor):
    """Once the survey is over, it refuses to go on from a state that was set."""

    def seen(self):
        self.engine = {"x": self.x}
        return super().seen()

    def step(self, action):
        sound, outcome = self.x == self.engine["x"], super().step(action)
        assert sound or Corridor.calls < 3000
        return outcome


@pytest.mark.parametrize("kind", [Tiring, Brittle])
def test_restoring_that_proves_unsound_is_given_up(kind):
    register(name := f"{kind.__name__}-v0", kind)
    Corridor.calls = 0
    result = learn(f"gym:{name}", max_steps=15_000, spend=True)
    assert "proved unsound" in result.note
    assert Corridor.calls - result.total_steps in (0, 1)  # a step that raised was not taken
    assert (result.solved, result.probe_steps > 0) == (True, True)
    assert play(gymnasium.make(name), result.policy, 0)[0] == -5
