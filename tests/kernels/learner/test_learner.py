"""Whole runs of the learner against its twin, and properties of a run."""

from collections import namedtuple
from dataclasses import replace

import numpy as np
import pytest

import fastcog
import twin_lookup
from fastcog.base import purposes
from fastcog.base.inputs import MAX_STEPS
from fastcog.engine.backends import simulator_for
from fastcog.engine.simulator import Simulator
from fastcog.learning.agent import Learner
from fastcog.learning.settings import set_up
from fastcog.tasks.builtin import ACROBOT, GRIDWORLD, MOUNTAIN_CAR, POLE, PUCK
from fastcog_kernels.core import rng
from twin_learner import Twin

BUSY = {"fe_interval": 1, "consolidate_trigger": 25, "epsilon": 0.1, "trial_steps": 60}
BUSY |= {"alpha": 0.05, "timeout": 4, "enough_samples": 5, "coin": 0.1, "explore": 0, "delta": 0}
SLIPPERY = {"slip": 0.2, "epsilon": 0.3, "min_updates": 1, "consolidate_trigger": 2}
SURPRISES = {"investigation": "none", "consolidate_trigger": 2, "min_updates": 1}
SPARSE = {"fe_interval": 3, "delta": 0.1, "min_updates": 0}
RECALLED = {"investigation": "remembered", "slip": 0.5, "trial_steps": 6}
TORUS = replace(GRIDWORLD, periods={"x": 5, "y": 4})  # only its distances wrap


def plain(task):
    return replace(task, compiled=False)


def learner_for(task, changes, seed=0, preset="default", given=None):
    setup = set_up(task, preset, {"learner": "thesis"} | changes)
    return Learner(simulator_for(task, setup.params), setup.settings, seed, given)


def run_trials(learner, trials):
    while learner.run.trials < trials:
        learner.advance(trials, MAX_STEPS)
    return learner


def twin_of(learner, seed):
    task, scale = learner.simulator.task, learner.scale
    params = namedtuple("Params", task.params)(*learner.simulator.params)
    choices, world = rng.streams(2, seed, purposes.LEARNING)

    def nearest(states, state):
        points = list(map(task.observe, states))
        return twin_lookup.nearest(points, task.observe(state), scale, task.period)

    def alike(a, b):
        return twin_lookup.distances([task.observe(a)], task.observe(b), scale, task.period) < 1e-18

    def distance(a, b):
        return twin_lookup.distances([a], b, scale, task.period)[0]

    return Twin(
        learner.settings,
        len(task.actions),
        start=lambda: task.train_start(params, world),
        step=lambda state, action: task.step(params, state, action, world),
        nearest=nearest,
        distance=distance,
        alike=alike,
        random=lambda: rng.random(choices),
    )


@pytest.mark.parametrize(
    ("task", "preset", "changes", "trials", "events"),
    [
        (POLE, "thesis", BUSY, 120, {"add", "detach", "adddetach", "merge", "merge refused"}),
        (POLE, "default", BUSY | {"compatibility": "definition-3.5", "delta": 0.04}, 60, {"add"}),
        (POLE, "default", BUSY | {"max_prototypes": 5, "explore": 0.2}, 40, {"limit"}),
        (POLE, "default", BUSY | SURPRISES, 100, {"merge"}),
        (POLE, "default", BUSY | {"investigation": "none", "max_prototypes": 3}, 40, {"limit"}),
        (plain(POLE), "default", BUSY | {"investigation": "remembered"}, 25, {"add"}),
        (GRIDWORLD, "default", BUSY | SLIPPERY, 80, {"add", "merge", "repeat detached"}),
        (GRIDWORLD, "thesis", BUSY | SURPRISES | {"slip": 0.3}, 80, {"merge", "repeat detached"}),
        (plain(GRIDWORLD), "default", BUSY | SLIPPERY | SPARSE, 40, {"add"}),
        (plain(GRIDWORLD), "default", BUSY | SLIPPERY | {"fixed_partition": True}, 10, set()),
        (plain(TORUS), "default", BUSY | SLIPPERY | RECALLED, 30, {"add", "untried"}),
        (POLE, "thesis", BUSY | {"stack": "first", "delta": 0.05}, 60, {"add"}),
        (POLE, "thesis", BUSY | {"stack": "random", "discount": "once"}, 60, {"add"}),
        (plain(TORUS), "default", BUSY | SLIPPERY | RECALLED | {"discount": "once"}, 30, {"add"}),
        (plain(PUCK), "thesis", BUSY | {"trial_steps": 100}, 15, {"add"}),
        (plain(MOUNTAIN_CAR), "default", BUSY | {"trial_steps": 20}, 20, {"add"}),
        (plain(ACROBOT), "default", BUSY | {"trial_steps": 4, "timeout": 2}, 10, {"add"}),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_a_run_equals_the_twin(task, preset, changes, trials, events):
    learner = run_trials(learner_for(task, changes, 3, preset), trials)
    twin = twin_of(learner, 3)
    for _ in range(trials):
        twin.trial()
    assert events <= twin.events  # the run has really taken these branches
    regions = learner.agent.regions[: learner.prototypes]
    assert regions["state"].tolist() == [list(state) for state in twin.prototypes]
    assert regions["primary"].tolist() == [region.primary for region in twin.regions]
    assert regions["value"][regions["primary"]].tolist() == [r.q for r in twin.regions]
    assert regions["updates"][regions["primary"]].tolist() == [r.updates for r in twin.regions]
    curve, run = learner.learning_curve(), learner.run
    assert (curve["length"].tolist(), curve["return"].tolist()) == (twin.lengths, twin.returns)
    assert list(zip(curve["regions"], curve["prototypes"], strict=True)) == twin.sizes
    assert (run.probe_steps, run.recalls) == (twin.probe_steps, twin.recalls)
    assert (run.terminals, run.extractions) == (twin.terminals, twin.extractions)
    assert (run.epsilon, run.delta) == (twin.epsilon, twin.delta)
    assert learner.run.regions == len(set(twin.regions))
    assert bool(learner.run.refused) == ("limit" in twin.events)


def test_the_preset_solves_the_pole_and_merges_regions():
    # Merging by stored values alone fails from about one seed in ten.
    settings = {"max_trials": 1000}
    runs = [fastcog.learn("pole", preset="thesis", seed=s, settings=settings) for s in range(100)]
    assert sum(run.solved for run in runs) >= 98
    assert sum(run.prototypes > run.regions for run in runs) >= 40


def contents(learner):
    return learner.run.tolist().__repr__(), learner.snapshot()[0], learner.snapshot()[1].tolist()


@pytest.mark.parametrize("investigation", ["mini-trials", "none"])
@pytest.mark.parametrize("budget", [1, 7])
def test_a_run_cut_into_slices_equals_one_that_is_not(monkeypatch, investigation, budget):
    changes = BUSY | {"investigation": investigation, "max_prototypes": 100}
    whole = run_trials(learner_for(POLE, changes), 100)

    def drive(self, kernel, *args):
        while (taken := kernel(*args, budget)) >= budget:
            yield taken

    monkeypatch.setattr(Simulator, "drive", drive)
    assert contents(run_trials(learner_for(POLE, changes), 100)) == contents(whole)


def test_growing_the_storage_changes_nothing(monkeypatch):
    changes = BUSY | {"max_prototypes": 100}
    roomy = run_trials(learner_for(POLE, changes), 100)
    monkeypatch.setattr("fastcog.learning.agent.FIRST_CAPACITY", 1)
    assert roomy.prototypes > 32
    assert contents(run_trials(learner_for(POLE, changes), 100)) == contents(roomy)


def test_the_same_source_runs_uncompiled():
    runs = [run_trials(learner_for(task, BUSY), 15) for task in (POLE, plain(POLE))]
    assert contents(runs[0]) == contents(runs[1])


def corridor(length, reward=0.0, start=0.0, **more):
    """Walk right from 0 and fall off at `length`, in regions with values 1, 2, 4 and 8."""

    def step(p, state, action, rng):
        return (state[0] + 1,), reward, state[0] + 1 >= length

    task = fastcog.Task(
        name="corridor",
        step=step,
        extents={"x": (0.0, 4.0)},
        actions=("on", "on too"),
        success=fastcog.Survive(2),
        train_start=lambda p, rng: (start,),
        test_start=lambda p, rng: (0.0,),
        compiled=False,
    )
    given = fastcog.Prototypes(scale=[1], prototypes=[[0], [1], [2], [3]])
    changes = {"gamma": 0.5, "alpha": 1, "coin": 0, "epsilon": 99, "fixed_partition": True}
    learner = learner_for(task, changes | {"explore": 0} | more, preset="thesis", given=given)
    regions = learner.agent.regions[:4]
    regions["value"], regions["updates"] = [[1, -9], [2, -9], [4, -9], [8, -9]], 3
    regions["investigated"] = True
    return learner, regions


def test_a_capped_trial_backs_up_from_the_next_state():
    learner, regions = corridor(length=9, reward=1.0)
    regions["investigated"][1] = False
    run_trials(learner, 1)
    assert learner.run.capped
    assert regions["value"][:, 0].tolist() == [1 + 0.5 * 2, 1 + 0.5 * 4, 4, 8]
    assert learner.run.probe_steps == 2  # and the stack is investigated, as after any trial


def test_the_learner_pauses_after_a_capped_trial():
    learner, _ = corridor(length=9)
    learner.advance(5, MAX_STEPS)
    assert learner.run.trials == 1


def test_a_trial_that_ends_on_its_last_step_is_not_capped():
    learner, _ = corridor(length=2)
    learner.advance(5, MAX_STEPS)
    assert (learner.run.trials, learner.run.terminals, learner.run.capped) == (5, 5, False)


def test_the_learner_pauses_at_the_very_step_that_it_is_given():
    learner, _ = corridor(length=2)
    for last_step in (3, 4, 7):
        learner.advance(99, last_step)
        assert learner.run.steps == last_step


def test_no_value_leaks_from_one_trial_into_the_next():
    learner, regions = corridor(length=2, reward=-1.0)
    run_trials(learner, 2)
    assert regions["value"][:, 0].tolist() == [-1 + 0.5 * -1, -1, 4, 8]
    assert regions["updates"][:, 0].tolist() == [5, 5, 3, 3]


def test_an_unreliable_region_is_not_backed_up():
    learner, regions = corridor(length=2, reward=-1.0)
    regions["updates"][1] = 2
    run_trials(learner, 1)
    assert regions["value"][:2, 0].tolist() == [1, -1]


def test_an_action_that_was_never_tried_is_not_recalled():
    learner, regions = corridor(length=2, reward=-1.0, investigation="remembered", coin=1)
    run_trials(learner, 1)
    assert regions["updates"][:2].tolist() == [[5, 3], [5, 3]]


@pytest.mark.parametrize(("delta", "both"), [(9.9, False), (10, True)])
def test_the_agent_chooses_among_the_actions_within_delta(delta, both):
    learner, regions = corridor(length=1, delta=delta, alpha=0)
    run_trials(learner, 20)
    assert (regions["updates"][0] > 3).tolist() == [True, both]


@pytest.mark.parametrize(("own", "following", "prototypes"), [(3, 0, 5), (2, 3, 4)])
def test_without_investigations_only_the_surprised_region_must_be_reliable(
    own, following, prototypes
):
    changes = {"investigation": "none", "epsilon": 0.1, "fixed_partition": False}
    learner, regions = corridor(length=9, start=0.25, reward=5.0, trial_steps=1, **changes)
    regions["updates"][:2] = [[3, own], [following, following]]
    assert run_trials(learner, 1).prototypes == prototypes  # in the very first trial


def test_values_never_become_subnormal():
    learner, regions = corridor(length=9)
    regions["value"][2, 0] = 1e-308
    run_trials(learner, 1)
    assert regions["value"][1, 0] == 0


def test_a_joined_point_of_the_curve_gives_the_mean_of_its_trials(monkeypatch):
    whole = run_trials(learner_for(plain(GRIDWORLD), BUSY), 11).learning_curve()
    monkeypatch.setattr("fastcog.learning.agent.CURVE_POINTS", 4)
    joined = run_trials(learner_for(plain(GRIDWORLD), BUSY), 11).learning_curve()
    assert joined["trials"].tolist() == [4, 8, 11]
    for name in ("length", "return"):
        assert joined[name].tolist() == [part.mean() for part in np.split(whole[name], [4, 8])]
    for name in ("steps", "regions", "prototypes"):
        assert joined[name].tolist() == whole[name][[3, 7, 10]].tolist()


def test_the_curve_is_bounded_and_accounts_for_every_step():
    learner = run_trials(learner_for(POLE, BUSY | {"max_prototypes": 20}), 1001)
    curve = learner.learning_curve()
    assert len(curve["trials"]) == 126
    assert curve["trials"][-1] == 1001
    lengths = curve["length"] * np.diff(curve["trials"], prepend=0)
    assert np.cumsum(lengths) == pytest.approx(curve["steps"])
    assert curve["steps"][-1] == learner.run.steps
