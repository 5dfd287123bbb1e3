"""Rollouts on the GPU against the processor. Numba's simulator runs the launches, and each of its
threads runs the GPU's optimised LLVM code."""

import math
from pathlib import Path

import numpy as np
import pytest

import fastcog
from fastcog.base.inputs import InputError
from fastcog.engine.backends import launching
from fastcog.engine.lookups import Population
from fastcog.engine.rollouts import new_trials
from fastcog.tasks.builtin import GRIDWORLD, POLE
from fastcog.tasks.conditioned import under
from fastcog.tasks.conditions import Conditions
from fastcog_kernels.core.records import RUNNING
from gpu_kit import policy, population, same_bits, score, watch
from law_kit import HOVER, law_population

SAMPLES = Path(__file__).parents[2] / "samples"
LEARNED = fastcog.Policy.load(SAMPLES / "policy-1-learned.json")
SLIPS = [(0.0,), (0.3,)]


@pytest.mark.parametrize("start", [None, (0.1, 0, 0.02, 0)])
def test_trial_gives_the_processors_bits(start):
    told, options = [], {"steps": 3000, "trials": 30, "start": start}
    ours = fastcog.trial(LEARNED, device=" CUDA", progress=lambda *x: told.append(x), **options)
    theirs = fastcog.trial(LEARNED, **options)
    for name in ("start", "steps", "capped", "returns", "final_state"):
        assert getattr(ours, name).tobytes() == getattr(theirs, name).tobytes()
    assert told[-1] == (ours.steps.sum(),) * 2


def test_robustness_and_bench_reach_the_gpu(monkeypatch):
    grid, launches = {"force": [0, 10]}, watch(monkeypatch, "run_slice")
    found = fastcog.robustness(LEARNED, grid, steps=200, trials=3, device="cuda")
    assert (found.score.tolist(), bool(launches)) == ([0, 1], True)
    timed = fastcog.bench(repeats=1, device="cuda")
    assert timed.hardware["card"] == "simulator"
    assert [x.operations for x in timed.timings.values()] == [1600] * 3


@pytest.mark.parametrize("size", [5, 9, 30])
def test_a_population_under_conditions_in_short_slices(size, monkeypatch):
    monkeypatch.setattr(launching, "CYCLES", 0)  # each thread takes one burst in a launch
    launches = watch(monkeypatch, "run_slice")
    assert same_bits(GRIDWORLD, population(GRIDWORLD, 3, size), SLIPS, trials=5)
    assert len(launches) >= 30 / 8  # the simulated GPU has 8 threads


def test_the_screen_leaves_close_calls_to_the_scan():
    """Each policy has two prototypes that float32 cannot tell apart, and which are nearest."""
    rng = np.random.default_rng(0)
    twins = rng.uniform(-0.1, 0.1, (40, 1, 4)) + rng.uniform(-1e-8, 1e-8, (40, 2, 4))
    twins[:5, 1] = twins[:5, 0]
    points = np.concatenate([twins, rng.uniform(5, 6, (40, 3, 4))], axis=1)
    action = np.tile([1, 0, 0, 1, 1], (40, 1))
    for size in (1.0, 1e-30, 1e30):  # the last two underflow and overflow
        scale = tuple(size * length for length in POLE.scale)
        assert same_bits(POLE, Population(scale, None, points, action), trials=2, cap=20)


def test_a_batch_too_large_for_the_gpu_goes_in_pieces(monkeypatch):
    monkeypatch.setattr(launching, "free_bytes", lambda: 6000)
    pieces = watch(monkeypatch, "copy_back")
    assert same_bits(POLE, LEARNED, trials=40)
    assert len(pieces) > 1
    assert max(piece.packed.size for piece in pieces) < 3000


def test_a_large_population_stays_out_of_shared_memory():
    many = population(GRIDWORLD, 200, 11)
    assert many.points.nbytes > launching.SHARED_BYTES
    assert same_bits(GRIDWORLD, many, SLIPS, trials=1, cap=20)


def test_an_interrupted_batch_goes_on_on_the_other_device():
    def on_slice():
        raise KeyboardInterrupt

    batch = new_trials(POLE, 20, 0)
    with pytest.raises(KeyboardInterrupt):
        score(POLE, LEARNED, "cuda", on_slice=on_slice).run(batch, 10**15)
    assert RUNNING in batch["status"]
    cap, whole = int(batch["steps"].max()) + 1, new_trials(POLE, 20, 0)
    for trials in (batch, whole):
        score(POLE, LEARNED, "cpu").run(trials, cap)
    assert batch.tobytes() == whole.tobytes()


def test_a_failing_gpu_is_reported_and_may_be_tried_again(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(launching.launch, "upload", lambda words: 1 / 0)
        with pytest.raises(InputError, match="the GPU failed: division by zero"):
            fastcog.trial(LEARNED, steps=10, device="cuda")
    assert same_bits(POLE, LEARNED)


TABLE = np.array([0.5, 0.25, 0.125])


def wander(p, state, action, rng):
    x = (state[0] + math.sin(state[0] + 1) * TABLE[action] + 0.1 * fastcog.uniform(rng, 0, 1)) % 0.9
    return (x, state[1] + 1), TABLE[int(state[1] // p.patience)] * x**2, x > 0.89


def test_a_users_task_runs_unchanged_and_raises_as_on_the_processor():
    fields = {
        "extents": {"x": 1, "age": 1},
        "actions": 2,
        "test_start": {"x": (0, 0.5), "age": (0, 0)},
    }
    task = fastcog.Task(step=wander, params={"patience": 400.0}, **fields)
    assert same_bits(task, policy(task, 2))
    said = []
    for device in ("cpu", "cuda"):
        with pytest.raises(InputError, match="raised IndexError") as caught:
            score(task, policy(task, 2), device, [(1.0,)])(new_trials(task, 1, 0), 99)
        said.append(str(caught.value))
    assert said[0] == said[1]


@pytest.mark.parametrize("size", [1, 6])
def test_laws_give_the_processors_bits(size):
    assert same_bits(HOVER, law_population(HOVER, 5, size), [(0.0,), (0.3,)], trials=3, cap=30)


def test_a_delay_outlasts_the_bursts():
    late = under(GRIDWORLD, Conditions(delay=5))
    assert same_bits(late, population(GRIDWORLD, 3, 5), trials=5)
