"""A user's names stay text, in exported source and on a terminal."""

import ast
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastcog
from exported import in_c, module
from fastcog.shipping.header import inert
from toy_tasks import lean, toy

NAMES = [
    "*/ int taken; /*",
    "*\\\n/ int taken;",
    "*??/\n/ int taken; ??/",
    "/* a\\",
    "\"\"\"\ntaken = 1\n'''",
    "a\rtaken = 1\x0c\x85\u2028",
    "'] or exit(3) or ['",
    "coding: utf-7 +AAo-taken=1",
    "\u202e \u2066 \x1b[2J \x00 \ufeff \u05d0",
    "%s {0} %d",
    "x" * 10_000,
]
PLANE = fastcog.Hyperplane(weights=[1])


def named(name):
    task = toy(
        lean,
        name=name,
        extents={name: 1},
        units={name: name},
        actions=[name, "b"],
        success=fastcog.Survive(2),
    )
    return fastcog.Policy(task=f"own:{name}", partition=PLANE, action=[1, 0]), task


def code_of(folder):
    c, python = ((folder / name).read_bytes() for name in ("act.c", "act.py"))
    assert all(line.isprintable() for line in (c + python).decode().split("\n"))
    return re.sub(rb"/\*.*?\*/", b"", c, flags=re.DOTALL), ast.dump(ast.parse(python))


@pytest.mark.parametrize("name", NAMES, ids=range(len(NAMES)))
def test_a_name_changes_only_comments(name, tmp_path):
    policy, task = named("plain")
    for file in ("act.c", "act.py"):
        fastcog.export(policy, out=tmp_path / file, task=task)
    plain, (policy, task) = code_of(tmp_path), named(name)
    assert in_c(policy, tmp_path, task=task)([-1]) == 1
    assert module(policy, tmp_path, task=task)["act"]([-1]) == 1
    assert code_of(tmp_path) == plain
    text = str(fastcog.explain(policy, task=task, trials=1, steps=3))
    assert all(line.isprintable() for line in text.split("\n"))
    assert text.partition("\n\nIn ")[0].count("\n") == 7


@pytest.mark.parametrize("name", NAMES, ids=range(len(NAMES)))
def test_keys_and_parameters_from_a_file(name, tmp_path):
    space = {"kind": "dict", "keys": [name], "parts": [{"kind": "discrete", "start": 0}]}
    fields = {"observation_space": space, "action_space": space, "controls": [5, 6]}
    policy = fastcog.Policy(task=name, partition=PLANE, action=[1, 0], params={name: 1}, **fields)
    names = module(policy, tmp_path)
    assert names["policy"]({name: -1}) == {name: 6}
    assert in_c(policy, tmp_path)([-1]) == 1
    assert "taken" not in names
    assert b"taken" not in code_of(tmp_path)[0]


@pytest.mark.parametrize("precision", ["float", "fixed"])
def test_a_name_beside_a_term_changes_only_comments(precision, tmp_path):
    codes = set()
    for name in ["plain", "NUMBER dot(", "{sum}", *NAMES]:
        policy, task = named(name)
        fastcog.export(policy, out=tmp_path / "act.c", task=task, precision=precision)
        text = (tmp_path / "act.c").read_text("utf-8") + (tmp_path / "act.h").read_text("utf-8")
        assert f"/* {inert(name)} */" in text
        codes.add(re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL))
    assert len(codes) == 1


@given(st.text(st.characters()) | st.text("*/?\\ "))
def test_any_text_is_made_inert(text):
    assert inert(text).isprintable()
    assert not re.search(r"[?\\]|/\*|\*/", inert(text))


def test_ordinary_names_are_kept():
    assert inert("θ_dot (°/s), 角度, N*m/s**2") == "θ_dot (°/s), 角度, N*m/s**2"
