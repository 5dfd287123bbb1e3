"""Tasks from files and modules: never stale, never mixed up, and able to travel."""

import os
import pickle
import py_compile
import subprocess
import sys
from enum import IntEnum
from pathlib import Path

import numba
import numpy as np
import pytest

from fastcog import InputError, Policy, Prototypes, Task, trial
from fastcog.tasks.own import sources
from fastcog.tasks.own.graphs import graphs
from fastcog.tasks.own.identity import task_digests
from fastcog.tasks.own.probing import prober
from fastcog.tasks.registry import get_task, label
from fastcog_kernels.core.rng import streams
from fastcog_kernels.cpu.link import CPU, PYTHON, digest

TASK = """
import fastcog
import physics

print("loading")

def step(p, state, action, rng):
    return (physics.push(state[0]) + {offset},), 0, False

task = fastcog.Task(
    name="pole", step=step, extents={{"x": 1}}, actions=2, success=fastcog.Survive(9),
    train_start=[1], compiled={compiled},
)
"""
PHYSICS = """
from typing import NamedTuple

class Constants(NamedTuple):
    gain: float

CONSTANTS = Constants({gain})
LOG = open(__file__)  # cannot be pickled, and need not be
LOG.close()

def push(x):
    return x * CONSTANTS.gain
"""
NEXT_STATE = """
import pickle, sys
from fastcog.tasks.registry import get_task
from fastcog.tasks.own.probing import prober
from numba.core import event
from fastcog_kernels.core.rng import streams
with event.install_recorder("numba:compile") as compiled:
    task = get_task(sys.argv[1] if sys.argv[1:] else pickle.load(sys.stdin.buffer))
print(prober(task)("step", (), (1.0,), 0, streams(1, 0)[0])[0], len(compiled.buffer))
"""


def write(folder, offset=0, gain=2.0, compiled=False):
    """Every version has the same size and time, and the first leaves a .pyc behind."""
    folder.mkdir(exist_ok=True)
    texts = TASK.format(offset=offset, compiled=compiled), PHYSICS.format(gain=gain)
    for path, text in zip((folder / "mine.py", folder / "physics.py"), texts, strict=True):
        first = not path.exists()
        path.write_text(text)
        os.utime(path, (1e9, 1e9))
        if first:
            py_compile.compile(path)
    return f"{folder / 'mine.py'}:task"


def next_state(task):
    task = get_task(task)
    call = prober(task, CPU if task.compiled else PYTHON)
    return call("step", (), (1.0,), 0, streams(1, 0)[0])[0]


def elsewhere(*arguments, stdin=b""):
    command = [sys.executable, "-c", NEXT_STATE, *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout.split()


@pytest.mark.parametrize("name", ["mine.py:task", "mine.py", "mine:task"])
def test_an_edit_to_the_file_or_its_helper_takes_effect(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for offset, gain in ((0, 2.0), (1, 2.0), (1, 3.0)):
        write(tmp_path, offset, gain)
        assert next_state(name) == gain + offset
    assert capsys.readouterr().out == ""
    assert not {"mine", "physics"} & sys.modules.keys()


def test_compiled_code_is_shared_only_by_the_same_physics(tmp_path):
    first, second = write(tmp_path / "a", compiled=True), write(tmp_path / "b", 0, 3.0, True)
    assert (next_state(first), next_state(second)) == (2, 3)
    parcel = pickle.dumps(get_task(first))
    write(tmp_path / "a", 0, 4.0, True)
    assert elsewhere(first)[0] == b"4.0"
    assert elsewhere(stdin=parcel) == [b"2.0", b"0"]  # without the files, and from the cache


def test_a_notebook_task_takes_its_imported_helpers_along(tmp_path, monkeypatch):
    write(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    cell = {"__name__": "__main__"}
    exec(TASK.format(offset=5, compiled=True), cell)
    parcel, code = pickle.dumps(cell["task"]), digest(cell["task"].bindings())
    monkeypatch.undo()
    del sys.modules["physics"]
    copy = pickle.loads(parcel)
    assert copy.step(None, (1.0,), 0, None)[0] == (7.0,)
    assert digest(copy.bindings()) == code


def test_a_built_in_task_is_pickled_as_itself():
    assert pickle.loads(pickle.dumps(get_task("pole"))) is get_task("pole")


@pytest.mark.parametrize(
    ("read", "versions"),
    [
        (lambda x, a: x[a], ([1, 2], [1, 3])),
        (lambda x, a: x[a], (np.zeros(2000), np.eye(1, 2000, 1000)[0])),  # a repr would hide it
        (lambda x, a: x["k"](), ({"k": lambda: 1}, {"k": lambda: 2})),
        (lambda x, a: x(), (numba.njit(lambda: 1), numba.njit(lambda: 2))),
        (lambda x, a: x(a), (numba.vectorize(lambda x: 1), numba.vectorize(lambda x: 2))),
        (lambda x, a: x.LEFT, (IntEnum("Push", {"LEFT": 0}), IntEnum("Push", {"LEFT": 1}))),
    ],
)
def test_whatever_a_step_reads_is_part_of_its_identity(read, versions):
    def identity(value):
        def step(p, state, action, rng):
            return state, read(value, action), False

        return graphs(Task(step=step, extents={"x": 1}, actions=2)).digest

    assert identity(versions[0]) == identity(versions[0]) != identity(versions[1])


@pytest.mark.parametrize("name", ["mine.py", "wave:task"])
def test_a_module_with_the_name_of_a_standard_one_is_refused(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(TASK.format(offset=0, compiled=True).replace("physics", "wave"))
    Path("wave.py").write_text(PHYSICS.format(gain=2.0))
    with pytest.raises(InputError, match="wave.py has the name of a standard module: rename it"):
        get_task(name)


def test_such_a_helper_is_followed_when_a_script_has_imported_it(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "sched", raising=False)
    (tmp_path / "sched.py").write_text(PHYSICS.format(gain=2.0))
    cell = {"__name__": "__main__"}
    exec(TASK.format(offset=0, compiled=True).replace("physics", "sched"), cell)
    before = graphs(get_task(cell["task"])).digest, str(task_digests(cell["task"]))
    helper = sys.modules.pop("sched")
    helper.CONSTANTS = helper.Constants(3.0)
    assert not {graphs(get_task(cell["task"])).digest, str(task_digests(cell["task"]))} & set(
        before
    )


def test_a_library_that_a_task_imports_still_gets_the_standard_module(tmp_path, monkeypatch):
    library = tmp_path / "site-packages"
    library.mkdir()
    (library / "paint.py").write_text("from colorsys import rgb_to_hsv")
    monkeypatch.syspath_prepend(library)
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    (tmp_path / "colorsys.py").write_text("MINE = 1")
    (tmp_path / "mine.py").write_text("import paint")
    names = sources.run(str(tmp_path / "mine.py"))
    assert names["paint"].rgb_to_hsv(1, 0, 0) == (0, 1, 1)
    del sys.modules["paint"]


def test_a_file_saved_on_windows_loads(tmp_path):
    name = write(tmp_path)
    path = tmp_path / "mine.py"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert next_state(name) == 2


@pytest.mark.parametrize(
    ("extra", "name", "message"),
    [
        ("", "absent.py:task", "cannot read absent.py"),
        ("", "absent:task", "No module named 'absent'"),
        ("", "mine.py:tsak", "did you mean 'task'"),
        ("", "mine.py:step", "is a function, not a Task"),
        ("", "physics.py", "defines no fastcog.Task"),
        ("other = task", "mine.py", "has the tasks task, other"),
        ("def f(:", "mine.py:task", r"SyntaxError: .* \(mine.py, line 14\)"),
        ("physics.push(None)", "mine.py:task", r"TypeError: .* \(physics.py, line 12\)"),
        ("raise SystemExit(0)", "mine.py:task", "SystemExit"),
        ("fastcog.Survive(0)", "mine.py:task", r"mine.py: steps must .* \(mine.py, line 14\)"),
    ],
)
def test_a_file_that_gives_no_task_is_refused(extra, name, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path)
    Path("mine.py").write_text(Path("mine.py").read_text() + extra)
    path = list(sys.path)
    with pytest.raises(InputError, match=message):
        get_task(name)
    assert sys.path == path


@pytest.mark.parametrize("stored", ["mine.py:task", "own:mine:task", "gym:mine:Thing-v0"])
def test_a_policy_never_causes_an_import(stored, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text("open('ran', 'w').close()")
    policy = Policy(task=stored, partition=Prototypes(scale=[1], prototypes=[[0]]), action=[0])
    with pytest.raises(InputError, match="`task=`"):
        trial(policy)
    assert not Path("ran").exists()


def test_a_task_named_like_a_built_in_one_is_not_taken_for_it(tmp_path):
    assert label(get_task(write(tmp_path))) == "own:pole"
