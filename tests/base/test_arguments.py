"""A wrong Python type, for every argument of every public function."""

import inspect
import pickle
from importlib import import_module
from typing import Any

import numpy as np
import pytest

import fastcog
from fastcog import InputError, theory
from fastcog.animation import animate
from fastcog.base.arguments import typed
from fastcog_kernels.graph.owners import is_ours
from sweep_kit import TESTS

MODULES = map(import_module, ("fastcog", "fastcog.theory", "fastcog.baselines", "fastcog.plots"))
PUBLIC = {name: getattr(module, name) for module in MODULES for name in module.__all__}
FUNCTIONS = {
    name: thing
    for name, thing in (PUBLIC | {"animate": animate}).items()
    if inspect.isfunction(thing) and not is_ours(thing)  # a task compiles the draws and rk4
}
RESULTS = TESTS / "samples" / "results-v1.h5"
POLICY = TESTS / "samples" / "policy-1-handwritten.json"


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_argument_is_named(name):
    function = FUNCTIONS[name]
    assert hasattr(function, "__wrapped__")
    assert pickle.loads(pickle.dumps(function)) is function
    for argument, given in inspect.signature(function).parameters.items():
        if given.annotation not in (bool, Any) and "numpy" not in str(given.annotation):
            with pytest.raises(InputError, match=f"^{argument} must be .*, not <object") as refusal:
                function(**{argument: object()})
            assert isinstance(refusal.value, TypeError)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: fastcog.learn("pole", settings=[1]),
            r"settings must be a dict or None, not \[1\]",
        ),
        (lambda: fastcog.learn("pole", progress=3), "progress must be a function or None, not 3"),
        (lambda: fastcog.learn("pole", preset=None), "preset must be text"),
        (
            lambda: fastcog.trial(None),
            "policy must be a Policy or text or a path or a function, not None",
        ),
        (lambda: fastcog.trial(1), "policy must be"),  # and not a file descriptor
        (lambda: fastcog.merge([None], out="a.h5"), "each of files must be a path"),
        (lambda: fastcog.Policy.load(None), "path must be"),
        (lambda: fastcog.Policy.load(POLICY).save(3), "path must be"),
        (lambda: fastcog.get_task("pole").parameters([1]), "changes must be a dict"),
        (lambda: fastcog.load(RESULTS).curves(["steps"]), "name must be text"),
        (lambda: theory.gridworld(gamma="0.9"), "gamma must be a number"),
        (lambda: theory.Process(None, ["a"], [[[0]]], [[0]], [1]), "states must be a list"),
    ],
)
def test_a_wrong_type_is_both_errors(call, message):
    with pytest.raises(InputError, match=message) as refusal:
        call()
    assert isinstance(refusal.value, TypeError)


def test_an_array_is_named():
    with pytest.raises(InputError, match="values .* must be a rectangular array"):
        theory.importance(object())


def test_what_a_function_could_use_still_reaches_it():
    @typed
    def function(steps: int, settings: dict | None = None, start: list[float] | None = None):
        return steps

    assert [function(x) for x in ("1e3", np.int64(2), 2.0, np.array(3))] == ["1e3", 2, 2, 3]
    assert fastcog.Policy.load(bytes(POLICY)) == fastcog.Policy.load(POLICY)
    assert function(1, settings={}, start=np.zeros(2)) == 1
    with pytest.raises(TypeError, match="unexpected keyword argument 'step'"):
        function(1, step=2)
