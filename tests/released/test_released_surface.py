"""A program written for any release keeps working. Names and optional arguments may be added."""

import numpy as np
import pytest
import released_surface as surface
import released_uses as uses
from released_kit import RELEASES, differences, plain, recorded

import fastcog

SURFACES = [recorded(release, "surface") for release in RELEASES]
# The manual shows the members of these classes, but no way to make one.
RETURNED = {
    *("Explanation", "Inspection", "Learned", "Pruned"),
    *("Report", "Results", "Robustness", "Trials"),
}


def pinned(part):
    """The entries of one part of the surface, each from the latest release that recorded it."""
    return {name: x for old in SURFACES for name, x in old.get(part, {}).items()}


@pytest.fixture(autouse=True)
def _in_a_new_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def breaks(old, new):
    """What a caller would notice between two sets of parameters or flags."""
    needed = [name for name in new if name not in old and not new[name].get("optional")]
    return differences(old, new) + [f"{name} is new and required" for name in needed]


@pytest.mark.parametrize(
    ("function", "allowed"),
    [
        (lambda a, b=1, d=0, *, c=2, e=3: 0, True),
        (lambda a=0, b=1, c=2: 0, True),
        (lambda a, b=1: 0, False),
        (lambda x, b=1, *, c=2: 0, False),
        (lambda b=1, a=0, *, c=2: 0, False),
        (lambda a, b=5, *, c=2: 0, False),
        (lambda a, *, b=1, c=2: 0, False),
        (lambda a, b=1, *, c: 0, False),
        (lambda a, b=1, *, c=2, d: 0, False),
    ],
)
def test_only_additions_are_allowed(function, allowed):
    old = surface.parameters(lambda a, b=1, *, c=2: 0)
    assert (not breaks(old, surface.parameters(function))) == allowed


@pytest.mark.parametrize("module", surface.MODULES)
def test_names_and_signatures(module):
    for name, old in pinned(f"fastcog{module}").items():
        new = surface.described(surface.offered(module, name))
        assert not differences(old.get("members", {}), new.get("members", {}), name)
        if name not in RETURNED:
            assert not breaks(old["parameters"], new["parameters"]), name


def test_commands_and_flags():
    new = surface.commands()
    for name, old in pinned("commands").items():
        assert not breaks(old, new[name]), name


@pytest.mark.parametrize("calls", [uses.one_run, uses.many_runs])
def test_functions_give_objects_with_the_same_members(calls):
    new = {name: surface.members(result) for name, result in calls()}
    assert not differences(pinned(calls.__name__), new)


def test_commands_print_the_same_keys():
    assert not differences(pinned("json keys"), surface.keys(dict(uses.command_outputs())))


def test_theory_gives_the_same_values():
    for name, value in uses.theory_values().items():
        np.testing.assert_allclose(value, np.array(pinned("theory")[name], float), 1e-9, 1e-12)


@pytest.mark.parametrize("name", pinned("tasks"))
def test_built_in_tasks(name):
    task = fastcog.get_task(name)
    task = task.with_controls(task.default_controls)  # the changelog's step, for continuous twins
    assert not differences(pinned("tasks")[name], surface.task_fields(task))


def test_an_own_task_runs_under_each_kind_of_partition():
    np.testing.assert_allclose(uses.own_task_trials(), SURFACES[0]["own task"], 1e-12)


@pytest.mark.parametrize("name", pinned("baselines"))
def test_baselines(name):
    policy = fastcog.baseline(name.replace(":N", ":5"), task="puck" if ":" in name else None)
    assert name in surface.offered(".baselines", "NAMES")
    assert [policy.task, policy.partition.regions] == pinned("baselines")[name]


@pytest.mark.parametrize("name", SURFACES[0]["benchmarks"])
def test_benchmarks(name):
    def stop(chosen, index, total):  # before anything is compiled
        raise InterruptedError(chosen)

    with pytest.raises(InterruptedError, match=f"^{name}$"):
        fastcog.bench(name, progress=stop)


@pytest.mark.parametrize("task", ["pole", "puck"])
def test_the_thesis_preset_takes_its_settings(task):
    given = pinned("learner settings")[f"thesis {task}"] | {"max_steps": 500} | uses.PRUNING
    params = pinned("tasks")[task]["params"]
    settings = given | {f"task.{name}": value for name, value in params.items()}
    policy = fastcog.learn(task, preset="thesis", settings=settings).policy
    assert not differences(given, plain(policy.settings))
    assert not differences(params, policy.params)


@pytest.mark.parametrize("preset", pinned("tester settings"))
def test_evaluate_keeps_and_takes_every_setting(preset):
    old = pinned("tester settings")[preset]
    assert not differences(old, plain(uses.evaluation_settings(preset)))
    given = old | {"max_trials": 2, "test_cap": 20}
    runs = fastcog.evaluate("grid-10x10", seeds=[1], preset=preset, settings=given, jobs=1)
    assert not differences(given, plain(runs.settings(0)))
    assert not runs["error"][0]


@pytest.mark.parametrize("name", pinned("environments"))
def test_gymnasium_environments(name):
    assert plain(uses.episodes(name)) == pinned("environments")[name]
