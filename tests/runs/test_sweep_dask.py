"""Against a real scheduler and a worker process, on loopback."""

import os
import socket
import subprocess
import sys
import time
from dataclasses import replace

import pytest

import fastcog
from fastcog.runs.fanout import fan_out
from fastcog.tasks.builtin import GRIDWORLD
from sweep_kit import CHEAP, ENVIRONMENT, contents, toy_job, toy_run

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.dask


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    import dask

    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        distributed.LocalCluster(
            n_workers=1,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=tmp_path_factory.mktemp("dask"),
            env={"PYTHONPATH": ENVIRONMENT["PYTHONPATH"]},
        ) as cluster,
    ):
        yield cluster.scheduler_address


def test_a_cluster_gives_the_same_runs(address, tmp_path):
    options = {"seeds": 3, "settings": CHEAP, "grid": {"epsilon": [0.2, 0.4]}}
    there = fastcog.sweep("pole", scheduler=address, out=tmp_path / "a.h5", **options)
    assert contents(there) == contents(fastcog.sweep("pole", **options))
    assert there.policy(0).task == "pole"


def test_a_users_task_travels_by_value_and_runs_on_the_worker(address):
    def step(params, state, action, rng):
        return state, float(os.getpid()), True

    task = replace(GRIDWORLD, name="mine", step=step, compiled=False)
    results = fastcog.sweep(task, seeds=2, settings=CHEAP, scheduler=address)
    assert results["error"].tolist() == ["", ""]
    assert results.curve(1)["return"][0] not in (0, os.getpid())


def test_stopping_frees_the_worker(address, tmp_path):
    began = tmp_path / "began"

    def endless(point, seed, on_slice):
        began.touch()
        while True:
            on_slice()
            time.sleep(0.01)

    def interrupt(tally):
        if began.exists():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fan_out(toy_job(run=endless), seeds=5, scheduler=address, progress=interrupt)
    with distributed.Client(address, set_as_default=False) as client:
        assert client.submit(abs, -1).result(timeout=60) == 1  # on the only thread


ENDLESS = """import pathlib, sys, time, sweep_kit, fastcog.runs.fanout as fanout
began = pathlib.Path(sys.argv[2])
def endless(point, seed, on_slice):
    began.touch()
    while True:
        on_slice()
        time.sleep(0.01)
fanout.fan_out(sweep_kit.toy_job(run=endless), seeds=5, scheduler=sys.argv[1])
"""


def test_a_killed_command_frees_the_worker(address, tmp_path):
    began = tmp_path / "began"
    child = subprocess.Popen([sys.executable, "-c", ENDLESS, address, began], env=ENVIRONMENT)
    while child.poll() is None and not began.exists():
        time.sleep(0.05)
    child.kill()
    assert child.wait() < 0
    with distributed.Client(address, set_as_default=False) as client:
        assert client.submit(abs, -2).result(timeout=60) == 2  # on the only thread


@pytest.mark.parametrize("machine", ["scheduler", "worker"])
def test_another_version_of_dask_is_named(address, monkeypatch, machine):
    real = distributed.Client.get_versions

    def older(client):
        found = real(client)
        there = found["scheduler"] if machine == "scheduler" else [*found["workers"].values()][0]
        there["packages"]["distributed"] = "2020.1.0"
        return found

    monkeypatch.setattr(distributed.Client, "get_versions", older)
    with pytest.raises(fastcog.InputError, match=f"the {machine} .*has Dask 2020.1.0"):
        fan_out(toy_job(), seeds=1, scheduler=address)


def test_a_run_that_kills_its_worker_ends_the_sweep(address, tmp_path):
    def fatal(point, seed, on_slice):
        return os._exit(1) if seed == 2 else toy_run(point, seed, on_slice)

    with pytest.raises(ConnectionError, match="the Dask cluster failed"):
        fan_out(toy_job(run=fatal), seeds=3, jobs=1, scheduler=address, out=tmp_path / "a.h5")
    assert 2 in fastcog.load(tmp_path / "a.h5").missing


def test_an_absent_scheduler_is_named_and_no_file_is_made(tmp_path, monkeypatch):
    monkeypatch.setattr("fastcog.runs.cluster.CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, but not listening
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(fastcog.InputError, match="cannot reach a Dask scheduler"):
            fastcog.sweep("pole", scheduler=address, out=tmp_path / "a.h5")
    assert not list(tmp_path.iterdir())


def sweeping(address, folder):
    words = "sweep", "pole", "--scheduler", address, "--out", folder / "a.h5"
    return subprocess.Popen([sys.executable, "-m", "fastcog", *words], stderr=-1, text=True)


def test_tls_without_certificates_is_one_line(address, tmp_path):
    with sweeping(address.replace("tcp", "tls"), tmp_path) as child:
        [line] = child.communicate()[1].splitlines()
    assert (child.returncode, "needs certificates" in line) == (2, True)


def test_a_lost_scheduler_is_one_line(tmp_path):
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=0, scheduler_kwargs={"dashboard": False}, **local
    ) as ours:
        child = sweeping(ours.scheduler_address, tmp_path)
        while child.poll() is None and not ours.scheduler.tasks:
            time.sleep(0.05)
    with child:
        lines = child.communicate()[1].splitlines()
    assert lines[0] == "fastcog: waiting for a Dask worker to join"
    assert (child.returncode, len(lines), "the Dask cluster failed" in lines[1]) == (2, 2, True)


def test_a_worker_with_a_gpu_gives_the_same_runs(address):
    job = replace(toy_job(), device="cuda")
    assert contents(fan_out(job, seeds=5, scheduler=address)) == contents(
        fan_out(toy_job(), seeds=5)
    )
