"""What only a fresh process can show: imports, the disk cache, Ctrl-C and other processors."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fastcog_kernels

POLE = Path(__file__).parents[2] / "samples" / "policy-1-learned.json"


def python(code, *args, status=0, **env):
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, args)],
        env={name: str(value) for name, value in (os.environ | env).items() if value is not None},
        capture_output=True,
        text=True,
        timeout=280,
    )
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def test_without_numbas_compiler_there_is_one_clear_line():
    told = python(
        "import fastcog.cli as c; c.main()", "learn", "pole", status=2, NUMBA_DISABLE_JIT=1
    )
    (line,) = told.splitlines()
    assert line.endswith("unset NUMBA_DISABLE_JIT")


def test_help_imports_nothing_heavy():
    code = """
import sys, fastcog.cli
try: fastcog.cli.main()
finally: assert not {"numba", "numpy", "gymnasium"} & set(sys.modules)"""
    assert "learn" in python(code, "--help")


RESULTS = """
import json, fastcog, fastcog.learning.agent
from fastcog.benchmarks.workloads import large_policy, small_policy

FRUGAL = {"max_steps": 1_000_000, "check_steps": 2000}

def results():
    settings = {"economy_trials": 32, "nudges": 5, "check_steps": 2000, "epsilon": 0.05}
    settings |= {"learner": "thesis", "max_prototypes": 200, "consolidate_trigger": 100}
    runs = [fastcog.learn("pole", seed=2, settings=x) for x in (settings, FRUGAL)]
    trials = [fastcog.trial(p, steps=300, trials=37) for p in (small_policy(), large_policy())]
    return json.dumps([
        *([run.learned_prototypes, run.steps, run.probe_steps, run.check_steps] for run in runs),
        *(run.policy.model_dump(mode="json") for run in runs),
        [trial.final_state.tolist() for trial in trials],
    ])
"""


@pytest.fixture(scope="module")
def native():
    scope = {}
    exec(RESULTS, scope)
    return scope["results"]()


def test_a_second_run_compiles_nothing(native):
    code = f"""{RESULTS}
from numba.core import event
fastcog.engine.backends.tiers.PATIENCE = 1e9
with event.install_recorder("numba:compile") as compiled:
    print(results())
assert not compiled.buffer"""
    assert python(code).strip() == native


@pytest.mark.rebuild
def test_the_same_bits_on_a_generic_processor_with_bounds_checks_on(native):
    # The lower limit also sends the learner through the candidate tree, and checks that.
    code = f"""{RESULTS}
from fastcog.engine.backends import tiers
from fastcog_kernels.partitions import candidates

candidates.SCAN_LIMIT, tiers.PATIENCE = 40, 0
print(results())"""
    assert json.loads(native)[0][0] > 40
    assert python(code, NUMBA_CPU_NAME="generic", NUMBA_BOUNDSCHECK=1).strip() == native


@pytest.mark.rebuild
def test_laws_and_fits_have_the_same_bits_without_vector_instructions_in_numba_or_numpy():
    code = """
import fastcog
def teacher(x):
    return [-8 * x[1] - 1.5 * x[2] if x[0] > 0.8 else x[2]]
for task, taught in ("maze", None), ("gym:Pendulum-v1", None), ("gym:Pendulum-v1", teacher):
    run = fastcog.learn(task, seed=3, teacher=taught, settings={"max_steps": 300_000})
    print(run.total_steps, run.score, run.difference_low, run.policy.model_dump_json())"""
    plain = {"NPY_DISABLE_CPU_FEATURES": " ".join(np._core._multiarray_umath.__cpu_dispatch__)}
    assert python(code, NUMBA_CPU_NAME="generic", NUMBA_BOUNDSCHECK=1, **plain) == python(code)


STEP = """
from fastcog_kernels.cpu.link import link
from fastcog_kernels.tasks import pole
kernel = link(pole.move, {})
print(kernel(pole.Params(), (0.0, 0.0, 0.1, 0.0), 1)[3], len(kernel.function.stats.cache_hits))"""


@pytest.fixture
def kernels(tmp_path):
    """A private copy of the kernels, and a function that runs one of them."""
    source, copy = Path(fastcog_kernels.__file__).parent, tmp_path / "fastcog_kernels"
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__"))
    env = {"PYTHONPATH": tmp_path, "PYTHONDONTWRITEBYTECODE": 1, "NUMBA_CACHE_DIR": None}
    return copy, lambda code=STEP, **more: python(code, **env, **more).split()


def test_an_edited_kernel_is_never_served_stale(kernels):
    copy, run = kernels
    (value, hits), again = run(), run()
    assert (hits, again) == ("0", [value, "1"])
    callee = copy / "core" / "trig.py"
    callee.write_text(callee.read_text("utf-8").replace("z, -0.5, 1", "z, -0.4, 1"), "utf-8")
    assert run()[0] != value


@pytest.mark.unix
def test_an_unwritable_or_full_cache_does_no_harm(kernels):
    copy, run = kernels
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))\n" + STEP
    first = run(full)
    blocked = copy / "cpu" / "__pycache__"
    shutil.rmtree(blocked, ignore_errors=True)
    blocked.touch()  # a file where each folder would go stops even the superuser
    assert run(HOME=blocked, XDG_CACHE_HOME=blocked) == first
    assert float(first[0]) == pytest.approx(-0.25953, abs=1e-5)


INTERRUPT = """
import os, signal, time, fastcog.cli
from fastcog.engine.simulator import Simulator
from fastcog_kernels.cpu.link import Kernel
drive = Simulator.drive

def interrupted(self, *args):
    for taken in drive(self, *args):
        if taken > 1000:
            os.kill(os.getpid(), signal.SIGINT)
        yield taken

def endless(*args):
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(999)

{}
fastcog.cli.main()"""


@pytest.mark.parametrize(
    ("patch", "args"),
    [
        ("Simulator.drive = interrupted", ["learn", "pole", "--out", "p.json"]),
        ("Simulator.drive = interrupted", ["trial", POLE, "--steps", "1e14", "--jobs", "2"]),
        ("Kernel._compile = endless", ["bench"]),
    ],
)
@pytest.mark.unix
def test_ctrl_c_stops_a_command(native, tmp_path, monkeypatch, patch, args):
    monkeypatch.chdir(tmp_path)
    *told, last = python(INTERRUPT.format(patch), *args, status=130).splitlines()
    saved = ["p.unconfirmed.json"] * ("learn" in args)
    assert (last, [line.split()[-1] for line in told]) == ("fastcog: interrupted", saved)
    assert [path.name for path in tmp_path.iterdir()] == saved
