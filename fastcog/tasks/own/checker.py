"""Finding the usual mistakes in a task before any work, and naming them in the user's terms."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from inspect import signature
from types import FunctionType, ModuleType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numba.extending import is_jitted

from fastcog_kernels.core.records import Outcome, State
from fastcog_kernels.core.rng import streams
from fastcog_kernels.cpu.digests import is_ours
from fastcog_kernels.cpu.link import PYTHON, digest
from fastcog_kernels.cpu.reach import instructions, reached

from ...base.inputs import LARGEST, InputError
from ..declarations import starts
from ..description import Description, itself
from . import adapters
from .allocations import mention
from .guards import shown, whence
from .hints import hint
from .places import explained, is_local
from .probing import gist, prober

STARTS, STEPS = 8, 24  # of the random walks from each kind of start
ARGUMENTS = {
    "step": ("params", "state", "action", "rng"),
    "observe": ("state",),
    "train_start": ("params", "rng"),
    "test_start": ("params", "rng"),
}
PURE = (
    "a task's functions may depend on their arguments alone, so keep whatever changes in the "
    "state, and draw noise with fastcog.uniform(rng, low, high) or fastcog.normal(rng)"
)
SLOWLY = "Use numbers, tuples, math and NumPy, or give the task compiled=False to run it slowly"
TOLERANCE = 1e-5  # leaves room for the last digit of a float32

passed: WeakKeyDictionary[Description, str] = WeakKeyDictionary()  # with its digest then


def check(task: Description) -> None:
    given = {name: getattr(task, name) for name in ARGUMENTS if callable(getattr(task, name))}
    try:
        # A notebook may have redefined a helper since the last look.
        identity = digest(adapters.bindings(task)) if task.compiled else ""
        if passed.get(task) == identity:
            return
        for name, function in given.items():
            _check_form(name, function, task.compiled)
        with redirect_stdout(sys.stderr), np.errstate(all="ignore"):
            calls = _Walk(task).run()
            if task.compiled and not all(is_ours(f) or f is itself for f in given.values()):
                _compare(task, calls)
                mention(task)
    except RecursionError as error:
        raise InputError(f"{task.name}: {error}, which cannot be compiled: use a loop") from None
    except InputError as error:
        raise InputError(f"{task.name}: {error}") from error.__cause__
    passed[task] = identity


def _check_form(name: str, function: Callable, compiled: bool) -> None:
    try:
        signature(function).bind(*ARGUMENTS[name])
    except TypeError:
        raise InputError(f"{name} must take the arguments ({', '.join(ARGUMENTS[name])})") from None
    if compiled and not (isinstance(function, FunctionType) or is_jitted(function)):
        raise InputError(f"{name} must be a plain function, unless the task has compiled=False")
    for value, _ in reached(function, is_local) if compiled else ():
        home = getattr(value, "__name__", "") if isinstance(value, ModuleType) else ""
        home = home or type(getattr(value, "__self__", value)).__module__
        if home == "random" or home.startswith(("numpy.random", "_random")):
            raise InputError(f"{name} has hidden state, in a random generator of its own: {PURE}")
        for step in instructions(value.__code__) if isinstance(value, FunctionType) else ():
            outer = step.opname == "STORE_DEREF" and step.argval in value.__code__.co_freevars
            if outer or step.opname == "STORE_GLOBAL":
                raise InputError(f"{name} has hidden state, in the variable {step.argval}: {PURE}")


class _Call(NamedTuple):
    part: str
    state: State
    action: int
    rng: Any  # as it was before
    run: Callable[[Any], Any]

    @property
    def what(self) -> str:
        if self.part == "step":
            return f"step, {whence(self.state, self.action)},"
        return f"observe, at state {shown(self.state)}," if self.part == "observe" else self.part

    def attempt(self, rng: Any) -> Any:
        try:
            return self.run(rng)
        except (Exception, SystemExit) as error:
            raise InputError(f"{self.what} raised {explained(error)}{hint(error)}") from error


class _Walk:
    """Runs the task as plain Python, and then makes every call again to see if it repeats."""

    def __init__(self, task: Description) -> None:
        self.task, self.rng = task, streams(1, 0)[0]
        self.params = adapters.bindings(task)["Params"](*task.params.values())
        self.calls: list[tuple[_Call, str]] = []

    def run(self) -> list[_Call]:
        task, choices = self.task, np.random.default_rng(0)
        drawn = adapters.functions(task)
        for name, start in zip(("train_start", "test_start"), starts(task), strict=True):
            for _ in range(STARTS):
                state = self.start(name, start if callable(start) else drawn[name])
                for action in choices.integers(len(task.actions), size=STEPS).tolist():
                    self.observe(state)
                    state, _, terminal = self.step(state, action)
                    if terminal:
                        break
        for action in range(len(task.actions)):
            self.step(self.start("train_start", drawn["train_start"]), action)
        for call, first in reversed(self.calls):
            if repr(call.attempt(call.rng.copy())) != first:
                raise InputError(f"{call.what} gave two answers, so it has hidden state: {PURE}")
        return [call for call, _ in self.calls]

    def call(self, part: str, state: State, action: int, run: Callable) -> tuple[str, Any]:
        call = _Call(part, state, action, self.rng.copy(), run)
        result = call.attempt(self.rng)
        self.calls.append((call, repr(result)))
        return call.what, result

    def start(self, name: str, start: Callable) -> State:
        blank = (0.0,) * self.task.state_size
        _, state = self.call(name, blank, 0, lambda rng: start(self.params, rng))
        return _numbers(name, "a state", state, self.task.variables)

    def observe(self, state: State) -> None:
        what, seen = self.call("observe", state, 0, lambda rng: self.task.observe(state))
        _numbers(what, "an observation", seen, tuple(self.task.extents))

    def step(self, state: State, action: int) -> Outcome:
        given = self.task.controls[action] if self.task.controls else action
        run = partial(self.task.step, self.params, state, given)
        what, result = self.call("step", state, action, run)
        if not isinstance(result, tuple) or len(result) != 3:
            raise InputError(
                f"{what} must return (next state, reward, terminal), not {result!r:.80}"
            )
        after, reward, terminal = result
        if not _is_number(terminal) or terminal not in (0, 1):
            raise InputError(f"{what} must return True or False for terminal, not {terminal!r:.40}")
        reward = _numbers(what, "a reward", [reward], ("reward",))[0]
        return _numbers(what, "a state", after, self.task.variables, terminal), reward, terminal


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.integer | np.floating | np.bool_)


def _numbers(
    what: str, kind: str, values: Any, names: tuple[str, ...], last: bool = False
) -> State:
    """`values` as floats. Nothing follows a trial's `last` state, so that need not be finite."""
    listed = isinstance(values, tuple | list) or (isinstance(values, np.ndarray) and values.ndim)
    if not listed or len(values) != len(names):
        form = ", ".join(names) + "," * (len(names) == 1)
        raise InputError(f"{what} must return {kind} of the form ({form}), not {values!r:.80}")
    for name, value in zip(names, values, strict=True):
        if not _is_number(value) or not (last or abs(value) < np.float64(LARGEST)):
            raise InputError(
                f"{what} gave {name} = {value!s:.40}, which is not a finite number within "
                f"±{LARGEST:g}"
            )
    return tuple(map(float, values))


def _compare(task: Description, calls: list[_Call]) -> None:
    """Compile the task, and see that it gives what Python gave."""
    compiled, plain, params = prober(task), prober(task, PYTHON), tuple(task.params.values())
    for call in calls:
        given = call.part, params, call.state, call.action, call.rng
        try:
            found = compiled(*given)
        except Exception as error:
            if call is not calls[0]:  # Numba's refusals have no common class
                raise InputError(f"{call.what} raised {explained(error)} when compiled") from error
            raise InputError(f"cannot compile the task: {gist(str(error))}. {SLOWLY}") from error
        expected = plain(*given)
        if not np.allclose(found, expected, TOLERANCE, TOLERANCE**2, equal_nan=True):
            raise InputError(
                f"{call.what} gives {shown(expected)} in Python but {shown(found)} when compiled. "
                f"{SLOWLY}"
            )
