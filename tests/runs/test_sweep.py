import csv
import json
import threading
from dataclasses import replace
from io import StringIO

import numpy as np
import pytest

import fastcog
from fastcog import InputError
from fastcog.learning.run import Comparison
from fastcog.runs.fanout import Tally, fan_out
from fastcog.tasks.builtin import GRIDWORLD
from sweep_kit import CHEAP, CHEAP_OPTIONS, command, contents, toy_job, toy_run

GRID = {"epsilon": [0.2, 0.4], "task.gravity": [9.8, 5]}


def sweep(**options):
    return fastcog.sweep("pole", **{"seeds": 3, "settings": CHEAP, "grid": GRID} | options)


def shared(outcome):
    """What a sweep's row must repeat. It has timings of its own, no teacher and no constraints."""
    others = "seconds", "compile_seconds", "broken", "worst_margins", *Comparison._fields
    return {name: x for name, x in outcome.items() if name not in others}


@pytest.fixture(scope="module")
def whole():
    return sweep(jobs=1)


def test_learn_repeats_each_run_alone(whole):
    assert len(whole) == 12
    for run in (0, 5, 11):
        alone = fastcog.learn("pole", seed=whole["seed"][run], settings=whole.settings(run))
        assert whole.policy(run) == alone.policy
        np.testing.assert_equal(whole.curve(run), alone.curve)
        row = shared(alone.to_dict())
        assert {name: whole[name][run] for name in row} == row
    assert whole["task.gravity"][:4].tolist() == [9.8, 5, 9.8, 5]
    assert whole.policy(1).params["gravity"] == 5


def test_threads_and_storage_change_nothing(whole, tmp_path):
    assert contents(sweep(jobs=3, out=tmp_path / "a.h5")) == contents(whole)
    assert [path.name for path in tmp_path.iterdir()] == ["a.h5"]


@pytest.mark.parametrize("indices", [(0, 1, 2), (1, 2, 3)])
def test_shards_merge_into_the_whole(whole, tmp_path, indices):
    for index in indices:
        assert len(sweep(shard=f"{index}/3", out=tmp_path / f"{index}.h5")) == 4
    merged = fastcog.merge(sorted(tmp_path.glob("*.h5")), out=tmp_path / "all.h5")
    assert contents(merged) == contents(whole)


def test_more_seeds_extend_and_fewer_lose_nothing(whole, tmp_path):
    first = sweep(seeds=2, out=tmp_path / "a.h5")
    extended = sweep(out=tmp_path / "a.h5")
    assert contents(extended) == contents(whole)
    assert extended["seconds"][:8].tolist() == first["seconds"].tolist()  # not run again
    before = (tmp_path / "a.h5").read_bytes()
    assert len(sweep(seeds=1, out=tmp_path / "a.h5")) == 12
    assert (tmp_path / "a.h5").read_bytes() == before


def test_no_two_runs_or_master_seeds_share_a_seed():
    job = toy_job(points=[{"lift": 0}, {"lift": 1}])
    masters = 0, 1, 2, 2**63 - 2, 2**63 - 1
    seeds = [seed for master in masters for seed in fan_out(job, seeds=20, seed=master)["seed"]]
    assert len(set(seeds)) == 200
    assert min(seeds) >= 0


def test_listed_seeds_serve_every_point_and_extend(tmp_path):
    job, out = toy_job(points=[{"lift": 0}, {"lift": 1}]), tmp_path / "a.h5"
    fan_out(job, seeds=[7, 3], out=out)
    assert fan_out(job, seeds=[7, 3, 5], out=out)["seed"].tolist() == [7, 7, 3, 3, 5, 5]
    with pytest.raises(InputError, match=r"seeds is \[7, 3\], not \[3, 7\]"):
        fan_out(job, seeds=[3, 7], out=out)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"settings": CHEAP | {"gamma": 0.123}}, "gamma is .*, not 0.123"),
        ({"settings": CHEAP | {"force": 3}}, "task.force is .*, not 3"),
        ({"grid": GRID | {"epsilon": [0.2, 0.5]}}, "the grid of epsilon"),
        ({"grid": dict(reversed(GRID.items()))}, "the grid of"),
        ({"seed": 1}, "master seed is 0, not 1"),
        ({"preset": "thesis"}, "preset"),
        ({"shard": "1/2"}, "is for the whole sweep, not shard 1/2"),
    ],
)
def test_another_sweep_is_refused_and_the_file_untouched(tmp_path, change, message):
    out = tmp_path / "a.h5"
    sweep(seeds=1, out=out)
    before = out.read_bytes()
    with pytest.raises(InputError, match=message):
        sweep(out=out, **change)
    assert out.read_bytes() == before
    assert list(tmp_path.iterdir()) == [out]


def test_a_run_that_raises_is_recorded_and_the_others_go_on(tmp_path):
    tallies = []
    results = fan_out(
        toy_job(broken=[0, 3]), seeds=6, out=tmp_path / "a.h5", progress=tallies.append
    )
    assert " ".join(results["status"]) == "error solved solved error unsolved solved"
    assert results["error"][3] == "ZeroDivisionError: seed 3"
    assert tallies[-1] == Tally(done=6, solved=3, errors=2, total=6)
    assert results.to_dataframe()["size"].isna().tolist() == [1, 0, 0, 1, 0, 0]
    with pytest.raises(InputError, match="run 3 has no policy: ZeroDivisionError"):
        fastcog.export(results, run=3)


def test_any_error_text_can_be_stored(tmp_path):
    def run(point, seed, on_slice):
        raise SystemExit("a\0b\udcff")

    results = fan_out(toy_job(run=run), seeds=1, out=tmp_path / "a.h5")
    assert results["error"][0] == r"SystemExit: a\0b\udcff"


def test_stopping_keeps_finished_runs_and_ends_the_rest(tmp_path):
    ended = threading.Event()

    def run(point, seed, on_slice):
        try:
            while seed == 3:
                on_slice()
        except BaseException:
            ended.set()
            raise
        return toy_run(point, seed, on_slice)

    def interrupt(tally):
        if tally.done == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fan_out(toy_job(run=run), seeds=6, jobs=2, out=tmp_path / "a.h5", progress=interrupt)
    assert ended.wait(30)
    assert fastcog.load(tmp_path / "a.h5").missing.tolist() == [3]
    assert [path.name for path in tmp_path.iterdir()] == ["a.h5"]


def own_task(reward, threads):
    def step(params, state, action, rng):
        threads.add(threading.get_ident())
        return state, reward, True

    return replace(GRIDWORLD, name="mine", step=step, compiled=False)


def test_a_plain_task_has_one_thread_and_cannot_resume_once_edited(tmp_path):
    threads, options = set(), {"settings": CHEAP, "out": tmp_path / "a.h5", "jobs": 4}
    results = fastcog.sweep(own_task(1.0, threads), seeds=4, **options)
    threads.discard(threading.get_ident())  # where the task was checked
    assert (results.task, len(threads), set(results["error"])) == ("own:mine", 1, {""})
    assert len(fastcog.sweep(own_task(1.0, threads), seeds=5, **options)) == 5
    with pytest.raises(InputError, match="the task's code"):
        fastcog.sweep(own_task(2.0, threads), seeds=6, **options)


def test_the_commands_give_a_row_that_learn_repeats(tmp_path, capsys):
    spec, out, policy = tmp_path / "spec.toml", tmp_path / "a.h5", tmp_path / "p.json"
    spec.write_text('task = "pole"\n[grid]\nscale = [[1, 1, 1, 1], [2, 4, 0.2, 2]]\n')
    status, _, complaints = command(
        capsys, "sweep", spec, "--seeds=2e0", "--out", out, *CHEAP_OPTIONS
    )
    assert (status, complaints) == (0, "")
    row = list(csv.DictReader(StringIO(command(capsys, "report", out, "--csv")[1])))[3]
    again = "--seed", row["seed"], "--set", f"scale={row['scale']}", "--out", tmp_path / "q.json"
    alone = json.loads(command(capsys, "learn", "pole", *again, *CHEAP_OPTIONS, "--json")[1])
    assert all(row[name] == str(x) for name, x in shared(alone).items())
    assert command(capsys, "export", out, "--run", 3, "--out", policy)[0] == 0
    assert policy.read_bytes() == (tmp_path / "q.json").read_bytes()


def test_a_setting_named_like_a_result_gets_its_own_column():
    results = sweep(seeds=1, settings={"max_trials": 10}, grid={"check_steps": [7]})
    assert results["settings.check_steps"].tolist() == [7]
    assert results["check_steps"][0] > 7
