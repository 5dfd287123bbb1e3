"""A sweep's digest of a task changes with every edit, and not with its place or process."""

import os
import pickle
import re
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

import fastcog
from fastcog import InputError
from fastcog.runs.fanout import fan_out
from fastcog.tasks.own.identity import running, task_digests
from fastcog.tasks.registry import get_task
from sweep_kit import toy_job

HEAD = """
import collections, dataclasses, enum, functools, logging, math, numba, threading, numpy as np
import fastcog, helper
"""
TAIL = """
task = fastcog.Task(step=lambda p, s, _, rng: (s, {reward}, False), compiled=False,
                    extents={{"x": 1}}, actions=2, success=fastcog.Survive(4))
"""
EDITS = [  # what is defined, and how the step reads it. N is the edit
    ("PAY = {'step': [0, N]}", "PAY['step'][1]"),
    ("A = np.zeros(5000); A[2500] = N", "A.sum()"),
    ("A = np.array([{'k': N}])", "A[0]['k']"),
    ("S = {'left', 'right', 'up', ('down', N)}", "len(S) + ('x' in {'a', 'b', 'c'})"),
    ("", "helper.push(1)"),
    ("", "helper.Rod().weight"),
    ("", "getattr(helper, 'GAIN')"),
    ("def f(c): return c.GAIN", "helper.DT * f(helper)"),
    ("M = {'a': [helper]}", "M['a'][0].GAIN"),
    ("def f(c=helper): return vars(c)['GAI' + chr(78)]", "f()"),
    ("K1 = N", "globals()[f'K{len(s)}']"),
    ("class M(type):\n k = N\nclass A(metaclass=M): pass", "A.k"),
    ("@functools.wraps(math.sin)\ndef f(x): return N", "f(0)"),
    ("G = (N for _ in iter(int, 1))", "next(G)"),
    ("P = fastcog.Prototypes(scale=[N], prototypes=[[0]])", "P.scale[0]"),
    ("def f(*, k=N): return k", "f()"),
    ("K = N", "sum([K for _ in s])"),
    ("class A:\n k = N\nclass B(A): pass", "B.k"),
    ("class A:\n @staticmethod\n def f(): return N", "A.f()"),
    ("class A:\n def __init__(self, k): self.k, self.me = k, self\na = A(N)", "a.me.k"),
    ("@dataclasses.dataclass(slots=True)\nclass A:\n k: int\na = A(N)", "a.k"),
    ("class A(enum.Enum):\n K = N", "A.K.value"),
    ("a = collections.namedtuple('A', 'k')(N)", "a.k"),
    ("f = functools.partial(max, N)", "f(0)"),
    ("@functools.cache\ndef f(x): return N", "f(s[0])"),
    ("@np.vectorize\ndef f(x): return N", "float(f(s[0]))"),
    ("@numba.vectorize\ndef f(x): return N", "f(s[0])"),
    ("@numba.njit\ndef f(x): return N", "f(s[0])"),
    ("def f(x): return f(x - 1) if x else N", "f(2)"),
    ("lock, log, K = threading.Lock(), logging.getLogger('x'), N", "bool(lock and log) * K"),
    ("C = {'calls': 0, 'k': N}\ndef f():\n C['calls'] += 1\n return C['k']", "f()"),
    ("M = {'k': N}\ndef f(x):\n M[x] = 0\n return M['k']", "f(s)"),
    ("L, n = [], 0\ndef f(x):\n global n\n n += 1\n L.append(x)\n return N", "f(s)"),
]
HELPER = """
GAIN = N
DT = 0.1
def push(x): return GAIN * x
class Rod:
    @property
    def weight(self): return GAIN
"""


def written(folder, defined, reward, edit):
    folder.mkdir(exist_ok=True)
    (folder / "helper.py").write_text(HELPER.replace("= N", f"= {edit}"))
    text = HEAD + re.sub(r"\bN\b", str(edit), defined) + TAIL.format(reward=reward)
    (folder / "mine.py").write_text(text)
    return get_task(folder / "mine.py")


@pytest.mark.parametrize(("defined", "reward"), EDITS)
def test_an_edit_changes_the_digest_and_running_or_moving_does_not(defined, reward, tmp_path):
    task = written(tmp_path / "a", defined, reward, 1)
    first = task_digests(task)
    with running(task):
        task.step(None, (0.123,), 0, None)
    assert task_digests(task) == first
    assert task_digests(written(tmp_path / "moved", defined, reward, 1)) == first
    assert task_digests(written(tmp_path / "a", defined, reward, 2)) != first


def test_every_process_gives_the_same_digests(tmp_path):
    ours = [task_digests(written(tmp_path / str(k), *edit, 1)) for k, edit in enumerate(EDITS)]
    code = f"""
from fastcog.tasks.own import identity
from fastcog import get_task
for k in range({len(EDITS)}): print(identity.task_digests(get_task(f"{{k}}/mine.py")))"""
    env = os.environ | {"PYTHONHASHSEED": "12345"}
    theirs = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=env, text=True)
    assert theirs.splitlines() == list(map(str, ours))


def test_what_a_sweep_changes_in_an_object_is_no_edit():
    class Plant:
        calls, gain = 0, 1

        def step(self, p, state, action, rng):
            self.calls += 1
            return state, self.gain, False

    plant = Plant()
    task = fastcog.Task(
        step=plant.step, extents={"x": 1}, actions=2, success=fastcog.Survive(4), compiled=False
    )
    first = task_digests(task)
    with running(task):
        task.step(None, (0.0,), 0, None)
    assert task_digests(task) == first
    plant.gain = 2
    assert task_digests(task) != first


def test_the_methods_and_constants_of_a_dataclass_of_params_count():
    def digests(substeps, gain):
        @dataclass
        class Plant:
            mass: float = 1.0
            count: int = substeps

            def pay(self):
                return gain * self.count

        task = fastcog.Task(
            step=lambda p, state, action, rng: (state, p.pay(), False),
            params=Plant(),
            extents={"x": 1},
            actions=2,
            success=fastcog.Survive(4),
            compiled=False,
        )
        return task_digests(task)

    assert digests(1, 1) == digests(1, 1) not in (digests(2, 1), digests(1, 2))


ENVIRONMENT = """
import gymnasium, numpy as np
from gymnasium.envs.classic_control import CartPoleEnv

GUSTS = np.random.default_rng()

class Mine(CartPoleEnv):
    def __init__(self, pay=0):
        super().__init__()
        self.pay = pay

    def step(self, action):
        GUSTS.random()
        seen, reward, *rest = super().step(action)
        return seen, reward * SCALE, *rest
"""


def test_an_environment_is_known_by_its_code_and_arguments(monkeypatch):
    gymnasium = pytest.importorskip("gymnasium")

    def digest(scale, **kwargs):
        scope = {"__name__": "__main__", "SCALE": scale}
        exec(ENVIRONMENT, scope)
        spec = gymnasium.envs.registration.EnvSpec("Mine-v0", scope["Mine"], 9, kwargs=kwargs)
        monkeypatch.setitem(gymnasium.registry, "Mine-v0", replace(spec, max_episode_steps=5))
        return task_digests(get_task("gym:Mine-v0"))

    assert digest(1) == digest(1) not in (digest(2), digest(1, pay=3))


CONFIG = """
import config, fastcog

def cost(c):
    return c.PRICE

def step(p, state, action, rng):
    return (state[0] + config.DT,), -cost(config), False

task = fastcog.Task(step=step, extents={"x": 1}, actions=2, compiled=False,
                    success=fastcog.Return(0, steps=3))
"""


def test_a_sweep_is_extended_until_its_task_is_edited(tmp_path):
    def sweep(price, seeds):
        (tmp_path / "config.py").write_text(f"DT, PRICE, OUT = 0.1, {price}, 'a.h5'")
        job = replace(toy_job(), task=get_task(tmp_path / "mine.py"))
        return fan_out(job, seeds=seeds, out=tmp_path / "a.h5")

    (tmp_path / "mine.py").write_text(CONFIG)
    assert (len(sweep(1, 2)), len(sweep(1, 3))) == (2, 3)
    with pytest.raises(InputError, match=r"code or data differs in PRICE: use a new file"):
        sweep(2, 4)
    assert len(fastcog.load(tmp_path / "a.h5")) == 3


def notebook_task(price, extra=""):
    cell = {"__name__": "__main__"}
    exec(f"{HEAD.replace(', helper', '')}\nK = {price}\n{extra}{TAIL.format(reward='K')}", cell)
    return cell["task"]


def test_a_notebook_task_counts_only_what_it_reaches_and_is_the_same_on_a_worker():
    first = task_digests(notebook_task(1))
    assert task_digests(notebook_task(1, "results, seeds = object(), 200")) == first
    assert task_digests(pickle.loads(pickle.dumps(notebook_task(1)))) == first
    assert task_digests(notebook_task(2)) != first


@pytest.mark.parametrize(
    "reward",
    [
        "float(os.environ['PRICE'])",
        "float(np.loadtxt('price.txt'))",
        "importlib.import_module('late').PRICE",
        "f()",
    ],
)
def test_what_is_looked_up_during_a_step_counts(reward, tmp_path, monkeypatch):
    def digests(price):
        monkeypatch.setenv("PRICE", price)
        Path("price.txt").write_text(price)
        Path("late.py").write_text(f"PRICE = {price}")
        defined = "import importlib, os\ndef f():\n from late import PRICE\n return PRICE"
        try:
            return task_digests(written(tmp_path / "task", defined, reward, 1))
        finally:
            sys.modules.pop("late", None)

    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    assert digests("1") == digests("1") != digests("22")
