"""What a release stored opens whole, and a stored policy acts as it did, bit for bit."""

import json
import shutil

import pytest
from released_kit import SAMPLES, behaviour, contents, differences, of_all_releases, trials_of

import fastcog

TRIALS, POLICIES, RESULTS = map(of_all_releases, ["trials", "policies", "results"])


@pytest.fixture
def copies(tmp_path):
    return shutil.copytree(SAMPLES, tmp_path / "samples")


@pytest.mark.parametrize("name", TRIALS)
def test_a_stored_policy_gives_the_same_trials(name):
    assert trials_of(SAMPLES / name) == TRIALS[name]


@pytest.mark.parametrize("name", POLICIES)
def test_a_policy_opens_whole(name):
    assert not differences(POLICIES[name], behaviour(fastcog.Policy.load(SAMPLES / name)))


@pytest.mark.parametrize("name", [name for name in POLICIES if "/" in name])
def test_a_learned_policy_is_saved_again_with_nothing_lost(name, tmp_path):
    fastcog.Policy.load(SAMPLES / name).save(tmp_path / "again.json")
    stored, again = (json.loads(x.read_text()) for x in (SAMPLES / name, tmp_path / "again.json"))
    assert not differences(stored, again)


@pytest.mark.parametrize("name", RESULTS)
def test_a_results_file_opens_whole(name, copies):
    results = fastcog.load(copies / name)
    assert not differences(RESULTS[name], contents(results))
    assert fastcog.report(results).to_dict()["runs"] == len(results)


@pytest.mark.parametrize("name", ["paid", "walk"])
def test_the_first_evaluations_of_own_tasks_open(name, copies):
    results = fastcog.load(copies / "0.1.0" / "own" / f"{name}.h5")
    assert results.policy(0).task == results.task == "own:task"


@pytest.mark.parametrize("name", [name for name in RESULTS if "unfinished" in name])
def test_an_unfinished_file_has_runs_that_only_its_parts_hold(name, copies):
    path = copies / name
    whole = fastcog.load(path)
    with pytest.warns(UserWarning, match="missing"):
        assert contents(fastcog.merge([path], out=path.with_name("merged.h5"))) == contents(whole)
    shutil.rmtree(f"{path}.parts")
    assert len(fastcog.load(path)) < len(whole)


def test_a_saved_benchmark_can_be_compared_with():
    bench = fastcog.bench("physics-step", repeats=1, compare=SAMPLES / "bench-1.json")
    timing = bench.timings["physics-step"]
    assert timing.speedup * timing.median_ns == pytest.approx(36.92197000418673)
