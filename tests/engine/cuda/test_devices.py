"""Refusals, and the test that needs a GPU."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numba
import pytest
from numba import cuda

import fastcog
from fastcog.base.inputs import InputError
from fastcog.engine.backends import devices
from fastcog.tasks.builtin import GRIDWORLD
from gpu_kit import UNSIMULATED, policy
from sweep_kit import command

ROOT = Path(__file__).parents[3]
POLE = ROOT / "tests" / "samples" / "policy-1-learned.json"
COMMANDS = [("trial", POLE), ("sweep", "pole", "--out", "a.h5"), ("bench",)]


@pytest.fixture
def unsimulated(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(numba.config, "ENABLE_CUDASIM", 0)
    monkeypatch.setattr(devices, "find_spec", lambda name: None)


@pytest.mark.parametrize("args", COMMANDS)
def test_without_the_extra_nothing_is_begun(args, unsimulated, capsys, tmp_path):
    status, out, err = command(capsys, *args, "--device", "cuda")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert "fastcog[cuda]" in err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ("\nCUDA driver library cannot be found.\nEnsure", "driver, and none is installed"),
        ("Call to cuInit results in CUDA_ERROR_NO_DEVICE (100)", "the driver finds none"),
        ("driver\nmismatch", "working driver and GPU: driver mismatch"),
        (None, "capability 7.0 or later, not 6.1"),
    ],
)
def test_a_missing_driver_or_gpu_is_named(said, cause, unsimulated, monkeypatch):
    def context():
        if said:
            raise RuntimeError
        return SimpleNamespace(device=SimpleNamespace(compute_capability=(6, 1)))

    monkeypatch.setattr(devices, "find_spec", lambda name: True)
    monkeypatch.setattr(cuda, "current_context", context)
    monkeypatch.setattr(cuda, "cuda_error", lambda: said)
    with pytest.raises(InputError, match=cause):
        fastcog.trial(POLE, device="cuda")


def test_a_compiler_that_fails_to_load_is_one_line(unsimulated, monkeypatch, capsys):
    monkeypatch.setattr(devices, "find_spec", lambda name: True)
    monkeypatch.setattr(devices, "_lack_of_gpu", lambda: None)
    monkeypatch.setattr(cuda, "compile_ptx", lambda *_, **__: numba.row_stack)
    status, out, err = command(capsys, "trial", POLE, "--device", "cuda")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert "does not load (module 'numba' has no attribute 'row_stack')" in err


def test_an_unknown_device_and_an_uncompiled_task_are_refused():
    with pytest.raises(InputError, match="cpu or cuda, not 'gpu'"):
        fastcog.trial(POLE, device="gpu")
    plain = replace(GRIDWORLD, compiled=False)
    with pytest.raises(InputError, match="not compiled"):
        fastcog.trial(policy(plain, 2), task=plain, device="cuda")


@pytest.mark.gpu
def test_a_real_gpu_gives_the_processors_bits():
    if not devices.find_spec("numba_cuda"):
        pytest.skip("needs the extra cuda, and a GPU")
    args = sys.executable, ROOT / "benchmarks" / "gpu.py", "--bits"
    done = subprocess.run(args, env=UNSIMULATED, capture_output=True, text=True)
    if "device cuda needs" in done.stderr:
        pytest.skip(done.stderr.strip())
    assert done.returncode == 0, done.stdout + done.stderr
