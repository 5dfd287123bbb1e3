"""The default learner's constants, and the settings that switch its parts."""

import ast
import inspect
from functools import cache
from pathlib import Path

import pytest

import fastcog
from fastcog.learning.settings import set_up
from fastcog.learning.tuning import Tuning
from fastcog.tasks.builtin import POLE
from frugal_kit import TILT, cost_ratio
from toy_tasks import HOME


def test_there_are_25_constants_and_two_for_constraints_and_each_is_read_and_has_a_reason():
    body = ast.parse(inspect.getsource(Tuning)).body[0].body
    reasons = {x.target.id: y.value.value for x, y in zip(body[::2], body[1::2], strict=True)}
    assert reasons.keys() == Tuning.model_fields.keys()
    assert len(reasons.keys() - {"penalty", "clearance"}) <= 25
    folder = Path(inspect.getfile(Tuning)).parent / "frugal"
    source = "".join(path.read_text("utf-8") for path in folder.glob("*.py"))
    for name, reason in reasons.items():
        assert len(reason.split()) > 5, name
        assert f"tuning.{name}" in source


@pytest.mark.parametrize(
    "given",
    [
        "population=32 z=3.0",
        " z=3;Population=3.2e1 ",
        "population=32, z=3",
        {"z": "3", "population": 32, "samples": Tuning().samples},
    ],
    ids=str,
)
def test_changes_are_stored_in_one_form_however_they_are_given(given):
    setup = set_up(POLE, changes={"tuning": given})
    assert setup.settings.tuning == "z=3.0 population=32"
    assert setup.tuning == Tuning(population=32, z=3)


@pytest.mark.parametrize("given", [None, "", "none", {}, f"z={Tuning().z}"], ids=repr)
def test_no_change_is_stored_as_none(given):
    assert set_up(POLE, changes={"tuning": given}) == set_up(POLE)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tuning": "populaton=32"}, "did you mean 'population'"),
        ({"tuning": {"populaton": 32}}, "did you mean 'population'"),
        ({"tuning": {1: 2}}, "unknown"),
        ({"tuning": "population=30"}, "population: .* multiple of 4"),
        ({"tuning": "z=nan"}, "z: "),
        ({"tuning": {"samples": 0}}, "samples: "),
        ({"tuning": "z"}, "NAME=VALUE"),
        ({"tuning": 3}, "NAME=VALUE"),
        ({"tuning": "z=2 z=3"}, "twice"),
        ({"tuning": "z=3", "learner": "thesis"}, "only the default learner reads tuning"),
        ({"proposals": "local,guesses"}, "'local', 'fits' or 'splits'"),
        ({"proposals": "fits", "learner": "thesis"}, "only the default learner reads proposals"),
    ],
    ids=str,
)
def test_bad_values_are_refused(settings, message):
    with pytest.raises(fastcog.InputError, match=message):
        fastcog.learn("pole", settings=settings)


def extremes():
    """Every constant at its least, and then at a large value that keeps the run short."""
    for pick in min, max:
        changes = {}
        for name, field in Tuning.model_json_schema()["properties"].items():
            low = field.get("minimum", field.get("ge", 1e-6))
            high = min(field.get("maximum", field.get("le")), 100)
            changes[name] = pick(low, high)
        yield changes


@pytest.mark.parametrize("tuning", [*extremes()], ids=["least", "large"])
@pytest.mark.parametrize("task", [HOME, TILT], ids=["actions", "laws"])
def test_a_run_ends_within_its_budget_at_the_extremes_of_the_constants(task, tuning):
    result = fastcog.learn(task, settings={"tuning": tuning, "max_steps": 6000})
    assert 0 < result.total_steps <= 6000
    assert result.policy.settings["tuning"]


@cache
def proposing(kinds):
    return fastcog.learn(TILT, settings={"proposals": kinds, "max_steps": 6000})


def test_proposals_can_be_switched_off():
    local, fits, neither = map(proposing, ["Local", "fits, splits", "none"])
    assert cost_ratio(local.policy) < 1.03 < cost_ratio(fits.policy)
    assert fits.probe_steps > neither.probe_steps < local.probe_steps
    stored = neither.policy.settings
    assert fastcog.learn(TILT, settings=stored).policy == neither.policy
