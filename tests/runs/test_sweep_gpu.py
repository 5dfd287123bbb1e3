"""Sweeps on the simulated GPU, against the processor."""

import pytest

import fastcog
from fastcog.base.inputs import InputError
from fastcog.engine.backends import gpu, launching
from gpu_kit import watch
from sweep_kit import CHEAP, contents

THESIS = {"preset": "thesis", "test_trials": 8, "test_cap": 500}
THESIS |= {"settings": {"max_trials": 150, "trial_steps": 500}}


@pytest.fixture
def batches(monkeypatch):
    """Those that the GPU finishes, where every batch gains."""
    monkeypatch.setattr(gpu, "gains", lambda trials, cap: True)
    return watch(monkeypatch, "copy_back")


@pytest.mark.parametrize(
    ("trials", "cap", "gains"),
    [(100, 10**9, False), (10**6, 10, False), (1000, 100, False), (1000, 10**4, True)],
)
def test_only_many_long_trials_gain(trials, cap, gains):
    assert gpu.gains(trials, cap) == gains


def test_a_sweep_sends_only_the_batches_that_gain(batches, monkeypatch):
    monkeypatch.setattr(gpu, "gains", lambda trials, cap: trials == 7)
    options = {"seeds": 2, "settings": CHEAP, "test_trials": 7, "test_cap": 500}
    ours = fastcog.sweep("pole", device="cuda", **options)
    assert contents(ours) == contents(fastcog.sweep("pole", **options))
    assert [len(batch.queue.trials) for batch in batches] == [7, 7]


def test_a_default_sweep_gives_the_same_runs(batches):
    options = {"seeds": 3, "settings": CHEAP, "test_trials": 8, "test_cap": 500, "jobs": 2}
    ours = fastcog.sweep("pole", device="cuda", **options)
    assert contents(ours) == contents(fastcog.sweep("pole", **options))
    assert len(batches) > 3


def test_a_sweep_resumes_and_merges_across_devices(batches, tmp_path):
    a, b, both = (tmp_path / f"{name}.h5" for name in "abc")
    fastcog.sweep("pole", seeds=2, shard="1/2", out=a, **THESIS)
    fastcog.sweep("pole", seeds=6, shard="1/2", out=a, device="cuda", **THESIS)
    fastcog.sweep("pole", seeds=2, shard="2/2", out=b, device="cuda", **THESIS)
    fastcog.sweep("pole", seeds=6, shard="2/2", out=b, **THESIS)
    merged = fastcog.merge([a, b], out=both)
    assert contents(merged) == contents(fastcog.sweep("pole", seeds=6, **THESIS))
    assert batches


def test_a_failing_gpu_ends_the_sweep(batches, monkeypatch):
    monkeypatch.setattr(launching.launch, "upload", lambda words: 1 / 0)
    with pytest.raises(InputError, match="the GPU failed"):
        fastcog.sweep("pole", seeds=4, device="cuda", **THESIS)
