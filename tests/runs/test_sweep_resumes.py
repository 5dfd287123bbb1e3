"""What a second sweep does with the file of a first."""

import os
import shutil
import stat
from dataclasses import replace

import psutil
import pytest

import fastcog
from fastcog import InputError
from fastcog.base import files
from fastcog.results import writer
from fastcog.results.plan import DIGEST
from fastcog.runs.fanout import fan_out
from fastcog.runs.job import Order, attempt, revisions
from fastcog.runs.planning import make_plan
from fastcog.tasks.builtin import BUILT_IN, GRIDWORLD
from sweep_kit import TESTS, contents, toy_job, toy_run

RELEASE = TESTS / "samples" / "0.1.0"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "a.h5"


def left_in_a_part(out, seeds):
    """As after a kill."""
    job = toy_job()
    with writer.writing(out, make_plan(job, seeds, None, None)) as store:
        store.begin()
        store.add([attempt(job.run, Order(k, 0, {}, s), bool) for k, s in enumerate(seeds)])
        return store.parts()[0]


def test_runs_that_raised_are_tried_again_and_no_others(out):
    tried = []

    def run(point, seed, on_slice):
        tried.append(seed)
        return toy_run(point, seed, on_slice) if seed != 3 else {}["later"]

    fan_out(toy_job(broken=[1, 3]), seeds=5, out=out)
    results = fan_out(toy_job(run=run), seeds=5, out=out)
    assert sorted(tried) == [1, 3]
    assert results["error"].tolist() == ["", "", "", "KeyError: 'later'", ""]
    assert contents(fan_out(toy_job(), seeds=5, out=out)) == contents(fan_out(toy_job(), seeds=5))


@pytest.mark.parametrize("other", [[8, 9], [7, 9], [7, 3, 5]])
def test_a_part_of_another_list_of_seeds_is_refused(out, other):
    ours, theirs = (make_plan(toy_job(), seeds, None, None) for seeds in ([7, 3], other))
    assert ours.fingerprint() != theirs.fingerprint()
    shutil.copy(left_in_a_part(out.with_name("b.h5"), other), left_in_a_part(out, [7, 3]))
    with pytest.raises(InputError, match="holds runs of another sweep"):
        fastcog.load(out)


def test_a_list_of_seeds_grows_under_its_parts_and_its_readers(out):
    left_in_a_part(out, [7, 3])
    early = fastcog.load(out)
    later = contents(fan_out(toy_job(), seeds=[7, 3, 5], out=out))
    assert later == contents(fan_out(toy_job(), seeds=[7, 3, 5]))
    assert contents(early) == later[:2]


def test_stray_files_among_the_parts_are_left_alone(out):
    part = left_in_a_part(out, [7, 3])
    strays = {part.with_name(name) for name in ("._x.h5", f"._{part.name}", "notes.h5")}
    for stray in strays:
        stray.write_bytes(b"\0\5\26\7")
    assert len(fastcog.load(out)) == 2
    assert len(fan_out(toy_job(), seeds=[7, 3, 5], out=out)) == 3
    assert set(part.parent.iterdir()) == strays


@pytest.mark.unix
def test_a_private_file_and_its_parts_stay_private(out):
    fan_out(toy_job(), seeds=[7], out=out)
    out.chmod(0o600)
    for path in (left_in_a_part(out, [7, 3]), out):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_an_old_learners_sweep_is_refused_with_the_reason_and_untouched(tmp_path):
    folder = shutil.copytree(RELEASE, tmp_path / "old")
    before = {path: path.read_bytes() for path in folder.rglob("*.h5")}
    reason = r"revision 1 of the learner, not revision \d.*fastcog that made it \(0\.1\.0\)"
    with pytest.raises(InputError, match=reason):
        fastcog.sweep("pole", preset="thesis", out=folder / "unfinished.h5")
    assert {path: path.read_bytes() for path in folder.rglob("*.h5")} == before


def test_an_old_evaluation_is_refused_with_the_remedy(out):
    shutil.copy(RELEASE / "evaluate.h5", out)
    with pytest.raises(InputError, match=r"revision 1 of the tester.*still opens.*a new file"):
        fastcog.evaluate("diagonal", out=out)
    assert len(fastcog.load(out)) == 4


def test_a_digest_of_an_earlier_kind_is_never_taken_for_the_same_task():
    plan = make_plan(toy_job(), 2, None, None)
    old, new = (plan.model_copy(update={"identity": {DIGEST: x}}) for x in ("0f", {"step": "0f"}))
    assert "an edit cannot be ruled out" in old.conflict(new)


def test_only_a_real_environment_depends_on_the_driver():
    real = replace(GRIDWORLD, name="gym:Mine-v0")
    assert revisions(real, tester=1).keys() == {"tester", "Gymnasium driver"}
    assert all(revisions(task, tester=1) == {"tester": 1} for task in BUILT_IN.values())


def test_a_sweep_keeps_to_windows_rules_for_open_files(out, monkeypatch):
    """A stand-in for Windows, where a file that is open is neither replaced nor deleted."""

    def unless_open(function):
        def guarded(*paths, **options):
            held = {file.path for file in psutil.Process().open_files()}
            if held & {os.path.realpath(path) for path in paths}:
                raise PermissionError(13, "Access is denied")
            return function(*paths, **options)

        return guarded

    part = left_in_a_part(out, [7, 3])
    monkeypatch.setattr(os, "replace", unless_open(os.replace))
    monkeypatch.setattr(os, "unlink", unless_open(os.unlink))
    monkeypatch.delattr(os, "chown")
    with open(part), open(out) as reader:
        monkeypatch.setattr(files, "sleep", lambda _: reader.close())  # the part stays open
        assert len(fan_out(toy_job(), seeds=[7, 3, 5], out=out)) == 3
    assert part.exists()
    assert len(fan_out(toy_job(), seeds=[7, 3, 5], out=out)) == 3
    assert not part.exists()
