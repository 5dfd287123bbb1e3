"""One writer at a time, on disks with no file locks."""

import errno
import shutil
import socket
from pathlib import Path

import pytest

import fastcog
from fastcog.results import lease, writer
from fastcog.runs.fanout import fan_out
from fastcog.runs.job import Order, attempt
from fastcog.runs.planning import make_plan
from sweep_kit import contents, toy_job

JOB = toy_job()


def writing(out):
    return writer.writing(out, make_plan(JOB, 3, None, None))


def record(run):
    return attempt(JOB.run, Order(run, 0, {}, run), bool)


@pytest.mark.unix
@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS, 524])
def test_without_locks_runs_are_stored_and_a_second_writer_is_refused(
    number, tmp_path, monkeypatch
):
    def unsupported(*_):
        raise OSError(number, "no locks")

    monkeypatch.setattr("fcntl.flock", unsupported)
    monkeypatch.setattr("fcntl.lockf", unsupported)
    monkeypatch.setattr(lease, "TOUCH_SECONDS", 0.02)
    out = tmp_path / "a.h5"
    with writing(out), pytest.raises(fastcog.InputError, match="in use"):
        fan_out(JOB, seeds=3, out=out)
    assert contents(fan_out(JOB, seeds=3, out=out)) == contents(fan_out(JOB, seeds=3))
    assert list(tmp_path.iterdir()) == [out]


def test_a_killed_sweep_resumes_under_another_host_name(tmp_path, monkeypatch):
    first, second = tmp_path / "first", tmp_path / "second"
    first.mkdir()
    with writing(first / "a.h5") as store:
        store.begin()
        store.add([record(0)])
        shutil.copytree(first, second)  # as a kill leaves it, with the lease
    monkeypatch.setattr(socket, "gethostname", lambda: "another")
    monkeypatch.setattr(lease, "EXPIRY_SECONDS", 0.1)
    resumed = fan_out(toy_job(broken=[0]), seeds=3, out=second / "a.h5")
    assert contents(resumed) == contents(fan_out(JOB, seeds=3))
    assert list(second.iterdir()) == [second / "a.h5"]


@pytest.mark.parametrize("late", [False, True])
def test_a_suspended_writer_that_wakes_overwrites_nothing(late, tmp_path, monkeypatch):
    """If `late`, it was suspended just before it renamed its draft."""

    def take_over(*paths):
        monkeypatch.setattr("fastcog.base.files._replace", replace)
        fan_out(JOB, seeds=9, out=out)
        return paths and replace(*paths)

    out, replace = tmp_path / "a.h5", fastcog.base.files._replace
    monkeypatch.setattr(lease, "_keep_touching", lambda *_: None)
    monkeypatch.setattr(lease, "EXPIRY_SECONDS", 0.1)
    with writing(out) as store:
        store.begin()
        store.add([record(0)])
        (store.folder / "notes.txt").touch()  # so that the folder stays
        if late:
            monkeypatch.setattr("fastcog.base.files._replace", take_over)
        else:
            take_over()
        store.plan = make_plan(JOB, 4, None, None)
        with pytest.raises(OSError, match=r"cannot write .*a\.h5"):
            store.compact()
    assert len(fastcog.load(out)) == 9


def test_a_failure_to_begin_names_the_file(tmp_path):
    Path(tmp_path, "a.h5.parts").touch()
    with pytest.raises(OSError, match=r"cannot write .*a\.h5: "):
        fan_out(JOB, seeds=3, out=tmp_path / "a.h5")
