"""`inspect` on tasks small enough to work out by hand."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import fastcog
from fastcog.analysis.look_ahead import horizon
from fastcog.engine.simulator import Simulator
from fastcog.tasks.builtin import GRIDWORLD, TWO_ACTION
from odd_envs import always
from odd_envs import task as environment
from sweep_kit import command

TASK = replace(TWO_ACTION, compiled=False)
UP, RIGHT = 0, 1


def policy(action=(UP, RIGHT, UP), values=None):
    """On a 3×3 grid: up the left edge, then along the top. The third region is out of reach."""
    partition = fastcog.Prototypes(scale=[1, 1], prototypes=[[1, 2], [1, 3], [9, 9]])
    fields = {"params": {"size": 3}, "settings": {"gamma": 0.5}, "values": values}
    return fastcog.Policy(task="two-action", partition=partition, action=action, **fields)


@pytest.mark.parametrize("stored", [None, [[-9, 9], [9, -9], [5, 6]]])
def test_a_worked_audit_owes_nothing_to_stored_values(stored):
    result = fastcog.inspect(policy(values=stored), task=TASK, trials=2, epsilon=0.125)
    assert result.observations.tolist() == [[1, 1], [1, 2], [1, 3], [2, 3]] * 2
    assert result.look_ahead.tolist() == [[0.125, 0.125], [0.25, 0.25], [-1, 0.5], [-1, 1]] * 2
    assert result.values[:2].tolist() == [[0.1875, 0.1875], [-1, 0.75]]
    assert result.value_error.tolist() == [0.0625, 0.0625, 0.25, 0.25] * 2
    assert result.adequate.tolist() == [True, True, False, False] * 2
    summary = result.to_dict()
    assert (summary["adequate_interval"], summary["worst"]) == ([0.5, 0.5], [])
    assert (summary["rollouts"], summary["skipped"], summary["thin"]) == (1, 0, "")
    assert [(r["visits"], r["importance"], r["adequate"]) for r in summary["regions"][:2]] == [
        (0.5, 0, 1),
        (0.5, 1.75, 0),
    ]
    assert result.values_margin.tolist() == [[0, 0], [0, 0], [np.inf, np.inf]]
    assert result.values[2].tolist() == (stored[2] if stored else [0.03125] * 2)


def test_the_states_with_most_regret_are_named_once_and_in_order():
    result = fastcog.inspect(policy((UP, UP, UP)), task=TASK, trials=3, epsilon=0.25)
    assert result.look_ahead[:3].tolist() == [[-0.25, -0.125], [-0.5, -0.25], [-1, -0.25 * 2]]
    worst = [(s["observation"], s["regret"], s["better_action"]) for s in result.to_dict()["worst"]]
    assert worst == [([1, 3], 0.5, "right"), ([1, 2], 0.25, "right"), ([1, 1], 0.125, "right")]
    assert result.adequate[:3].tolist() == [True, True, False]


@pytest.mark.parametrize(("scaled", "epsilon"), [(True, 0.5), (False, 0.25)])
def test_epsilon_is_the_learners(scaled, epsilon):
    settings = {"gamma": 0.5, "epsilon": 0.25, "scale_tolerances": scaled}
    given = policy().model_copy(update={"settings": settings})
    assert fastcog.inspect(given, task=TASK, trials=1).epsilon == epsilon


@pytest.mark.parametrize(("gamma", "steps"), [(0, 1), (0.5, 10), (1 - 1e-9, 10_000), (1, 77)])
def test_a_rollout_ends_once_the_discount_is_a_thousandth(gamma, steps):
    assert horizon(gamma, 77) == steps


def coin(step, gamma=0.0, start=(0.0,)):
    """A task of one region, and the policy that always takes action 0."""
    fields = {"actions": 2, "success": fastcog.Return(0, steps=1), "test_start": start}
    task = fastcog.Task(step=step, extents={"x": (0, 1)}, compiled=False, **fields)
    fields = {"partition": fastcog.Boxes(edges=[[]]), "settings": {"gamma": gamma}}
    return {"task": task, "policy": fastcog.Policy(task=task.name, action=[0], **fields)}


def test_the_actions_share_their_noise():
    game = coin(lambda p, s, a, rng: (s, 100 * fastcog.normal(rng) + a, True))
    result = fastcog.inspect(**game, trials=1)
    assert result.regret == pytest.approx(1)
    assert result.regret_margin[0] < result.look_ahead_margin.min() / 5


def test_the_margins_are_students_with_one_more_deviation():
    paid = [], []

    def step(p, state, action, rng):
        paid[action].append(fastcog.normal(rng) * (1 + 2 * action) + 90 * action)
        return state, paid[action][-1], True

    result = fastcog.inspect(**coin(step), trials=1, budget=40)
    count = result.rollouts
    returns = np.array([row[-count:] for row in paid])
    running = returns.cumsum(1) / np.arange(1, count + 1)
    reach = abs(returns[:, 1:] - running[:, :-1]).max()
    spread = np.var([*returns, returns[1] - returns[0]], axis=1, ddof=1) + reach**2 / (count - 1)
    expected = stats.t.ppf(1 - 0.025 / 2, count - 1) * np.sqrt(spread / count)
    assert result.look_ahead[0] == pytest.approx(returns.mean(1))
    assert [*result.look_ahead_margin[0], *result.regret_margin] == pytest.approx(expected)


def test_the_last_state_is_finished_though_the_budget_is_spent():
    game = coin(lambda p, s, a, rng: (s, fastcog.normal(rng), True), start=[(0, 1)])
    result = fastcog.inspect(**game, trials=5, budget=1)
    assert (len(result.region), result.rollouts, result.steps) == (1, 8, 5 + 2 + 2 * 8)


def test_a_rollout_ends_where_an_environment_truncates():
    tape = environment("Tape-v0")  # seven steps at -1 each
    given = always(1, tape).model_copy(update={"settings": {"gamma": 1}})
    result = fastcog.inspect(given, task=tape, trials=1, budget=2000)
    assert result.look_ahead.tolist() == [[-left] * 2 for left in range(7, 0, -1)]


def test_nothing_leaks_from_one_rollout_of_an_environment_into_the_next():
    bonus = environment("Bonus-v0")  # pays once an episode, after 90 steps
    given = always(1, bonus).model_copy(update={"settings": {"gamma": 0.95}})
    result = fastcog.inspect(given, task=bonus, trials=1, steps=1, budget=3000)
    assert result.look_ahead[0] == pytest.approx([0.95**90, 0.95**89])


def test_rounding_is_not_regret():
    game = coin(lambda p, s, a, rng: (s, 0.1 + 0.2 if a else 0.3, True))
    result = fastcog.inspect(**game, trials=1, epsilon=0)
    assert (result.regret.tolist(), result.adequate.tolist()) == ([0], [True])


def test_samples_that_miss_a_rare_loss_do_not_claim_to_be_exact():
    def gamble(p, state, action, rng):
        return state, action * (-100.0 if fastcog.uniform(rng, 0, 1) < 0.03 else 1.0), True

    result = fastcog.inspect(**coin(gamble, start=[(0, 1)]), trials=30, budget=2000)
    assert (result.regret == 1).any()  # the gamble looks better, but is worth -2.03
    assert result.to_dict()["worst"] == []


def test_noise_at_some_states_leaves_the_others_exact():
    def step(p, state, action, rng):
        return state, fastcog.normal(rng) if state[0] > 0.5 else 1.0, True

    result = fastcog.inspect(**coin(step, start=[(0, 1)]), trials=20, budget=2000)
    assert (result.look_ahead_margin[:, 0] > 0).tolist() == (result.observations > 0.5).T[
        0
    ].tolist()


def test_a_small_budget_examines_an_even_sample_and_says_that_it_is_thin():
    game = coin(lambda p, s, a, rng: ((s[0] + 1e-3,), s[0], False))
    result = fastcog.inspect(**game, trials=1, steps=1000, budget=100)
    assert (len(result.region), result.skipped, result.steps) == (47, 953, 1100)
    assert "only 47 of 1,000 visited states" in result.thin
    assert (np.diff(result.observations.T) > 0).all()
    assert 0 < abs(result.values[0, 0] - 0.4995) < result.values_margin[0, 0] < 0.15


class Unchecked(fastcog.Task):
    def check(self):
        """The checker would refuse a step that keeps count."""


def test_every_step_is_counted_and_slices_change_nothing(monkeypatch):
    calls = []

    def step(*arguments):
        calls.append(1)
        return GRIDWORLD.step(*arguments)

    def drive(self, kernel, *args):
        while taken := kernel(*args, 1):
            yield taken

    task = Unchecked(**vars(replace(GRIDWORLD, compiled=False)) | {"step": step})
    partition = fastcog.Boxes(edges=[[3.5], []])
    given = fastcog.Policy(
        task="gridworld", partition=partition, action=[1, 3], params={"slip": 0.3}
    )
    whole = fastcog.inspect(given, task=task, trials=3, budget=3000)
    assert whole.steps == len(calls)
    monkeypatch.setattr(Simulator, "drive", drive)
    assert fastcog.inspect(given, task=task, trials=3, budget=3000).to_dict() == whole.to_dict()


@pytest.mark.parametrize(
    "arguments", [{"epsilon": -1}, {"steps": 0}, {"trials": 1e9}, {"budget": 0}]
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(fastcog.InputError, match=next(iter(arguments))):
        fastcog.inspect(policy(), **arguments)


def test_undecided_states_are_not_printed_as_adequate(tmp_path, capsys):
    given = {"partition": fastcog.Boxes(edges=[[3.5], []]), "action": [1, 3]}
    fastcog.Policy(task="gridworld", **given, params={"slip": 0.3}).save(tmp_path / "p.json")
    words = "inspect", tmp_path / "p.json", "--trials=3", "--budget=3000", "--epsilon=0.9"
    fields = json.loads(command(capsys, *words, "--json")[1])
    assert (fields["adequate"] > 0, fields["adequate_interval"]) == (True, [0, 1])
    printed = command(capsys, *words)[1]
    assert "at 0.0% of them, and undecided at 100.0%" in printed
    assert "0.0% to 100.0%" in printed
