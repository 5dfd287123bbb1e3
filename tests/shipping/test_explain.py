"""The printed rules, read as a person would read them, are the policy that `explain` measured."""

import json
import re
from dataclasses import replace
from math import remainder

import numpy as np
import pytest

import fastcog
from exported import along_borders, partitions, policy_on
from fastcog import Boxes, Hyperplane, InputError, Policy, Prototypes, Tree
from fastcog.shipping import explaining, performance
from sweep_kit import TESTS, command
from toy_tasks import toy

PUCK = TESTS / "samples" / "policy-1-handwritten.json"
PARTITIONS = partitions()


def wander(p, state, action, rng):
    x, v = state
    return ((x + 2.61 + action / 7) % 4 - 2, (v + 3.07) % 4 - 2), 0.0, False


WANDER = toy(wander, extents={"x": 2, "v": 2}, units={"v": "m/s"}, success=fastcog.Return(steps=2))


def explained(partition, action=None, task=WANDER, **options):
    policy = policy_on(partition, "own:task")
    policy = Policy(task="own:task", partition=partition, action=action or policy.action)
    return policy, fastcog.explain(policy, task=task, **{"trials": 1, "steps": 150} | options)


def read(found, state):
    """The rule that applies, by the words alone."""
    if found.preface:
        circles = dict(re.findall(r"wrap\((\w) .* circle of (.*)\.", "\n".join(found.preface)))

        def score(text):
            text = re.sub(r"wrap\((\w)(.*?)\)\^", r"wrap(\1\2, float(circles['\1']))**", text)
            names = {"x": state[0], "v": state[1], "wrap": remainder, "circles": circles}
            return eval(text.removesuffix(" is highest"), names)

        return max(found.rules, key=lambda rule: max(map(score, rule.when)))
    words = {"x": state[0], "v": state[1], "always": True, "never": False, "otherwise": False}
    (rule,) = [rule for rule in found.rules if eval(rule.when[0], words)] or found.rules[-1:]
    return rule


@pytest.mark.parametrize("kind", [kind for kind in PARTITIONS if kind != "many"])
def test_the_words_give_the_agreement_and_the_shares(kind):
    policy, rough = explained(PARTITIONS[kind], digits=2)
    path = fastcog.trajectory(policy, task=WANDER, steps=150)
    by_words = [read(rough, state).action for state in path.observations]
    assert by_words == rough.rounded.act(path.observations).tolist()
    assert rough.agreement == (by_words == path.actions).mean()
    exact = explained(PARTITIONS[kind], digits=17)[1]
    used = [read(exact, state) for state in path.observations]
    assert (exact.agreement, exact.agreement_in_extents, exact.states) == (1, 1, 150)
    for rule in exact.rules:
        assert rule.share == sum(each is rule for each in used) / 150


@pytest.mark.parametrize(
    ("partition", "action", "rules"),
    [
        (Prototypes(scale=[1, 1], prototypes=[[0, 0], [2, 0]]), [0, 1], ["1 x > 1", "0 otherwise"]),
        (
            Prototypes(scale=[1, 1], prototypes=[[2, 0], [0, 0]]),
            [0, 1],
            ["0 x >= 1", "1 otherwise"],
        ),
        (
            Prototypes(scale=[1, 2], period=[3, None], prototypes=[[1, 0], [1, 1]]),
            [0, 1],
            ["1 v > 0.5", "0 otherwise"],
        ),
        (Hyperplane(weights=[-1, 3], offset=1), [1, 0], ["0 -0.333*x + v > -0.333", "1 otherwise"]),
        (
            Prototypes(scale=[1, 2], prototypes=[[0, 0], [2, 0], [-1, 2]]),
            [0, 1, 0],
            ["0 0 is highest", "1 -2 + 2*x is highest", "0 -1 - x + 0.5*v is highest"],
        ),
        (Hyperplane(weights=[1, 3]), [1, 1], ["1 always"]),
        (
            Boxes(edges=[[0, 1], [-1, 1]]),
            [0, 0, 1, 0, 0, 1, 1, 1, 1],
            ["0 x < 1 and v < 1", "1 x < 1 and v >= 1", "1 x >= 1"],
        ),
        (
            Tree(coordinates=2, nodes=[(0, 0), (1, 1), None, None, (0, 1), None, None]),
            [0, 0, 1, 0],
            ["0 x < 0", "1 0 <= x < 1", "0 x >= 1"],
        ),
    ],
)
def test_known_rules(partition, action, rules):
    found = explained(partition, action)[1]
    assert [f"{rule.name} {rule.when[0]}" for rule in found.rules] == rules


@pytest.mark.parametrize("count", [3, 5, 12])
def test_the_printed_scores_are_the_policy_that_was_run_right_up_to_its_borders(count):
    points = np.random.default_rng(count).uniform(-2, 2, (count, 2))
    found = explained(Prototypes(scale=[0.7, 1.9], prototypes=points.tolist()), digits=2)[1]
    states = np.random.default_rng(0).uniform(-2, 2, (200, 2))
    # A dozen constants are printed with 5 digits, and run with all that their slopes imply.
    states = along_borders(found.rounded, states, range(14, 18) if count <= 5 else range(6))
    assert [read(found, x).action for x in states] == found.rounded.act(states).tolist()
    assert max(len(rule.when[0]) for rule in found.rules) < 40


def test_a_variable_that_is_far_from_zero_is_measured_from_nearby():
    extents = {"x": (100_825, 101_825), "v": (-2, 2)}
    states = np.random.default_rng(0).uniform(*np.transpose([*extents.values()]), (1000, 2))
    task = toy(lambda p, s, a, rng: (s, 0.0, True), extents=extents)
    partition = Prototypes(scale=[500, 2], prototypes=states[:12].tolist())
    policy, found = explained(partition, task=task, trials=50)
    by_words = [read(found, x).action for x in states]
    assert by_words == found.rounded.act(states).tolist()
    assert (found.digits, (by_words == policy.act(states)).mean() > 0.99) == (3, True)
    assert re.fullmatch(r"[-.\d]{,8} . [.\d]+\*\(x - 101\d00\) .*", found.rules[1].when[0])
    assert re.search(r"\n\d+ +10\d{4}\S* to 10\d{4}", str(found))


def test_a_notebook_gets_a_short_table_of_text():
    task = toy(wander, name="<b>", extents={"x": 2, "v": 2}, actions=["<i>", "b"])
    dozen = Prototypes(scale=[1, 1], prototypes=PARTITIONS["many"].prototypes[:12])
    table = explained(dozen, task=task, digits=3)[1]._repr_html_()
    assert (table.count("<tr>"), table.count(" is highest</td>")) == (12, 10)
    assert "and 2 less used" in table
    assert not re.search("<[bi]>", table)


def test_digits_are_added_until_the_rules_agree():
    far = toy(lambda p, s, a, rng: (s, 0.0, True), extents={"x": (1000, 1001)})
    edge = Boxes(edges=[[1000.4321]])
    rough, found = (explained(edge, task=far, digits=digits)[1] for digits in (3, None))
    assert rough.agreement_in_extents == pytest.approx(1 - 0.4321, abs=0.01)
    assert (found.digits, found.rules[0].when) == (6, ("x < 1000.43",))


def creep(p, state, action, rng):
    """Just past a border that 3 digits miss, and only late, the wrong action ends the trial."""
    x, age = state
    failed = action == 1 and x < 0.1234
    return (0.1232 if age >= 20 else x, age + 1), 0.0, failed


CREEP = toy(
    creep,
    extents={"x": 1, "age": (0, 30)},
    test_start=[(0.5, 0.6), 0],
    success=fastcog.Survive(30),
)


def test_digits_are_added_until_the_rules_last_the_tasks_full_length(monkeypatch):
    monkeypatch.setattr(performance, "MOST", 20)
    edge = Boxes(edges=[[0.1234], []])
    rough, found = (explained(edge, [0, 1], CREEP, steps=5, digits=x)[1] for x in (3, None))
    assert min(rough.agreement, rough.agreement_in_extents) > 0.99
    assert (rough.performance.rules.value, rough.performance.policy.value) == (0, 1)
    assert rough.verdict.endswith(
        "miss the target of 60.0%. The rules do worse than the exact policy."
    )
    assert (found.digits, found.verdict) == (4, "The rules meet the target of 60.0%.")
    assert fastcog.trial(found.rounded).capped.all()


def test_the_trials_that_chose_the_digits_do_not_give_the_score(monkeypatch):
    def reroll(p, state, action, rng):
        """Where the rules and the policy differ, each gets its own toss of a fair coin."""
        tosses = [fastcog.uniform(rng, 0, 1) < 0.5 for _ in range(2)]
        return state, 1.0 * tosses[action], True

    monkeypatch.setattr(performance, "MOST", 10)
    task = toy(reroll, test_start=[(0.12341, 0.12342)], success=fastcog.Return(steps=1))
    monkeypatch.setattr(explaining, "ENOUGH", 0)
    edge = Boxes(edges=[[0.123456]])
    found = [explained(edge, [0, 1], task, seed=seed)[1] for seed in range(40)]
    losses = [each.performance.loss.value for each in found if each.digits == 3]
    assert min(losses) < 0 < max(losses)
    assert abs(np.mean(losses)) < 0.1


@pytest.mark.parametrize("name", ["lucky-double-pole", "noisy-pole"])
def test_a_policy_that_fails_when_disturbed_or_under_its_conditions_is_said_to(name, monkeypatch):
    monkeypatch.setattr(performance, "SECONDS", 1)
    found = fastcog.explain(TESTS / "samples" / "0.2.0" / f"{name}.json", trials=1)
    assert found.performance.disturbed == (name == "lucky-double-pole")
    assert str(found).endswith("The exact policy itself misses the target of 60.0%.")


def test_visits_are_measured_round_a_circle():
    swing = replace(WANDER, step=lambda p, s, a, rng: ((-s[0], 0.0), 0.0, False))
    ring = Prototypes(scale=[1, 1], period=[4, None], prototypes=[[2, 0], [0, 0]])
    found = explained(ring, task=replace(swing, test_start=[1.75, 0]))[1]
    assert [rule.visited for rule in found.rules] == [((1.75, 2.25), (0, 0)), None]


def test_a_deep_tree_is_cut_short_in_text_alone():
    nodes = [node for cut in np.linspace(-2, 2, 2000) for node in ((0, cut), None)]
    found = explained(Tree(coordinates=2, nodes=[*nodes, None]), [0, 1] * 1000 + [0])[1]
    assert "and 1,961 less used rules" in str(found)
    assert len(found.to_dict()["rules"]) == 2001


def test_the_command(capsys):
    status, out, _ = command(capsys, "explain", PUCK)
    assert (status, out.splitlines()[0]) == (0, "puck: x in m, v in m/s")
    assert re.search(r"0 +50\.\d% +left +2\.27\*x \+ v >= 0\n1 .* right +otherwise", out)
    fields = json.loads(command(capsys, "explain", PUCK, "--json", "--digits=1")[1])
    assert fields["variables"][1] == {"name": "v", "unit": "m/s"}
    assert fields["rules"][0]["when"] == ["2*x + v >= 0"]
    assert 0.9 < fields["agreement_in_extents"] < 1
    lasted = fastcog.trial(PUCK).capped.mean()
    assert fields["performance"]["policy"]["value"] == lasted


def test_a_name_that_is_a_formula_is_bracketed():
    task = toy(wander, extents={"x - goal": 2, "v[0]": 2})
    found = explained(Hyperplane(weights=[0.5, 1]), [0, 1], task)[1]
    assert found.rules[0].when == ("0.5*(x - goal) + v[0] > 0",)


def test_too_many_states_are_refused():
    with pytest.raises(InputError, match="50 trials of 1,000,000 steps are over the limit of 2,0"):
        fastcog.explain(PUCK, steps=1e6)


def test_results_are_not_taken_for_a_policy(capsys):
    status, _, error = command(capsys, "explain", PUCK.with_name("results-v1.h5"))
    assert status == 2
    assert "not a policy: take one from results with export and --run" in error


@pytest.mark.parametrize("given", [{"digits": 0}, {"digits": 18}, {"trials": 0}, {"steps": 0}])
def test_refusals(given):
    with pytest.raises(InputError, match=f"{next(iter(given))} must be from"):
        fastcog.explain(PUCK, **given)


def test_units_belong_to_known_variables():
    with pytest.raises(InputError, match="units: unknown name 'y'"):
        toy(wander, units={"y": "m"})
    renamed = replace(fastcog.get_task("puck"), extents={"x": 1, "speed": 1})
    assert renamed.units == {"x": "m", "dt": "s"}
