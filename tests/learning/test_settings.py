"""The settings: what each does, which are refused, and their documentation."""

import json
from functools import cache
from pathlib import Path

import pytest

import fastcog
from fastcog.benchmarks.workloads import small_policy
from fastcog.learning.settings import THESIS_ONLY, AnySettings, ThesisSettings, set_up
from fastcog.tasks.builtin import BUILT_IN, POLE
from toy_tasks import every_cell


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"settings": {"gama": 1}}, "did you mean 'gamma'"),
        ({"settings": {"gamma": 1.5}}, "gamma: should be less than or equal to 1"),
        ({"settings": {"epsilon": "nan"}}, "epsilon: should be a finite"),
        ({"settings": {"learner": "thesis", "delta": 5}}, "may not exceed epsilon"),
        ({"settings": {"max_trials": "1.5"}}, "whole number"),
        ({"settings": {"max_trials": "1e999999999"}}, "whole number"),
        ({"settings": {"scale": "1,2"}}, "scale needs 4"),
        ({"settings": {"target": 2}}, "share"),
        ({"settings": {"target": 0.9, "check_rounds": 1}}, "check_rounds must be 2 or more"),
        ({"settings": {"task.dt": 0}}, "dt must be"),
        ({"settings": {"max_prototypes": 1}, "partition": small_policy()}, "over max_prototypes"),
        ({"partition": every_cell(2, 2)}, "2 coordinates"),
        ({"settings": {"learner": "frugal", "fixed_partition": True}}, "add learner=thesis"),
        ({"settings": {"learner": "greedy"}}, "'frugal' or 'thesis'"),
        ({"preset": "theses"}, "did you mean 'thesis'"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(fastcog.InputError, match=message):
        fastcog.learn("pole", **arguments)


SURFACE = Path(__file__).parents[1] / "samples" / "0.1.0" / "surface.json"
RELEASED = json.loads(SURFACE.read_text())["learner settings"]["default pole"]
CHANGES = {
    "gamma": 0.5,
    "epsilon": 50,
    "timeout": 1,
    "scale": "1,1,1,1",
    "investigation": "none",
    "confirm": False,
    "check_steps": 300,
    "check_rounds": 1,
    "economy": False,
    "nudges": 0,
    "economy_trials": 2,
    "economy_steps": 1,
    "target": 0.99,
    "trial_steps": 50,
    "max_trials": 20,
    "max_steps": 20_000,
    "max_prototypes": 1,
}
# Each setting must matter in one of these runs.
RUNS = (
    ("pole", None, {"check_steps": 2000, "max_steps": 400_000, "spend": False}),
    ("pole", small_policy(), {"check_steps": 2000, "max_steps": 3_000_000, "spend": False}),
    ("gridworld", None, {"slip": 0.2, "max_steps": 30_000}),
    ("maze", None, {"max_steps": 1_000_000, "spend": False}),
)


@cache
def outcome(run, *change):
    task, given, settings = RUNS[run]
    result = fastcog.learn(task, partition=given, settings=settings | dict(change))
    assert result.policy.settings["learner"] == "frugal"
    return result.total_steps, result.policy.partition


@pytest.mark.parametrize("name", sorted(RELEASED.keys() - THESIS_ONLY))
def test_a_released_setting_changes_the_default_run(name):
    assert any(outcome(run, (name, CHANGES[name])) != outcome(run) for run in range(len(RUNS)))


@pytest.mark.parametrize("name", sorted(THESIS_ONLY))
def test_a_setting_that_only_the_thesis_reads_is_refused_with_the_remedy(name):
    changes = {name: ThesisSettings.model_fields[name].default}
    with pytest.raises(fastcog.InputError, match=f"reads {name}: add learner=thesis"):
        fastcog.learn("pole", settings=changes)
    assert name in dict(set_up(POLE, changes=changes | {"learner": "thesis"}).settings)
    assert name not in dict(set_up(POLE).settings)


def test_the_default_budget_has_room_for_the_confirmation_and_a_users_own_is_kept():
    default, own = set_up(POLE).settings, set_up(POLE, changes={"max_steps": 1e6}).settings
    assert default.check_steps == POLE.success.steps
    assert default.max_steps - default.reserved_steps == 1e8 < default.reserved_steps
    assert (own.max_steps, own.reserved_steps) == (1e6, 250_000)


def table_rows(page):
    """The cells of each table row that begins with a name, under that name."""
    lines = (Path(__file__).parents[2] / "docs" / page).read_text("utf-8").splitlines()
    rows = (line.strip("| ").split(" | ") for line in lines if line.startswith("| `"))
    return {name.strip("`"): cells for name, *cells in rows}


def test_every_setting_has_a_row_with_its_default_and_meaning():
    rows = table_rows("settings.md")
    assert set(rows) == set(AnySettings.model_fields)
    for name, field in AnySettings.model_fields.items():
        default, meaning = rows[name]
        assert meaning, name
        if not field.is_required() and field.default is not None and name != "reserved_steps":
            learner = "thesis" if name in ThesisSettings.model_fields else "frugal"
            typed = {"learner": learner, name: default.strip("`")}
            if name != "proposals":  # whose commas part a list, and not thousands
                typed[name] = typed[name].replace(",", "")
            assert getattr(set_up(POLE, changes=typed).settings, name) == field.default, name


@pytest.mark.parametrize("task", BUILT_IN.values(), ids=lambda task: task.name)
def test_a_tasks_row_lists_its_parameters(task):
    rows = table_rows("gymnasium.md" if ":" in task.name else "tasks.md")
    assert rows[task.name][-1] == ", ".join(f"`{name}`" for name in task.params)


def test_splitting_on_surprise_brings_its_own_rates_unless_they_are_given():
    settings = set_up(
        POLE, changes={"learner": "thesis", "Investigation": "None", "explore": 0.5}
    ).settings
    assert (settings.alpha, settings.explore, settings.fe_interval) == (0.3, 0.5, 1)
    assert (
        set_up(POLE, changes={"learner": "thesis"}).settings.alpha == POLE.thesis_settings["alpha"]
    )


@pytest.mark.parametrize(
    ("changes", "budget"),
    [({}, 1e8), ({"trial_steps": "1e8"}, 1e9), ({"trial_steps": 1e8, "max_steps": 5}, 5)],
)
def test_the_budget_has_room_for_the_published_rule_unless_it_is_given(changes, budget):
    assert set_up(POLE, "thesis", changes).settings.max_steps == budget
