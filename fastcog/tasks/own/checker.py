"""Finding the usual mistakes in a task before any work, and naming them in the user's terms."""

import re
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from logging import getLogger
from types import FunctionType, ModuleType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from fastcog_kernels.core.records import Action, Outcome, State
from fastcog_kernels.core.rng import streams
from fastcog_kernels.cpu.link import PYTHON
from fastcog_kernels.cpu.reach import instructions, reached
from fastcog_kernels.graph.nodes import Stopped
from fastcog_kernels.graph.tracing import Unsupported

from ...base.inputs import LARGEST, InputError
from ...base.texts import printable
from ..declarations import starts
from ..description import Description
from ..params import viewer
from . import adapters
from .graphs import graphs, retrace, wants_compiling
from .guards import shown, whence
from .hints import hint
from .places import explained, is_local, place
from .probing import agree, any_action, prober, worded

STARTS, STEPS = 8, 24  # of the random walks from each kind of start
ARGUMENTS: dict[str, list[tuple[str, ...]]] = {
    "step": [("params", "state", "action", "rng")],
    "observe": [("state",), ("params", "state")],
    "train_start": [("params", "rng")],
    "test_start": [("params", "rng")],
}
PURE = (
    "a task's functions may depend on their arguments alone, so keep whatever changes in the "
    "state, and draw noise with fastcog.uniform(rng, low, high) or fastcog.normal(rng)"
)
SLOWLY = "Change that part, or give the task compiled=False to run it slowly"
REWRITE = "Write that line with what docs/tasks.md lists"
INTEGRATE = "Integrate with fastcog.rk4(rates, state, dt, *args)"

passed: WeakKeyDictionary[Description, str] = WeakKeyDictionary()  # with its digest then
_told: set[str] = set()


def check(task: Description) -> None:
    compiles = wants_compiling(task)
    refusal = retrace(task) if compiles else None  # a global may have changed since the last check
    found = graphs(task)
    identity = found.digest if found else f"{refusal} {refusal and refusal.place}"
    if passed.get(task) == identity:
        return
    try:
        for name in filter(lambda name: callable(getattr(task, name)), ARGUMENTS):
            _check_form(name, getattr(task, name), compiles)
        with redirect_stdout(sys.stderr), np.errstate(all="ignore"):
            calls = _Walk(task).run()
            if found and not adapters.is_trusted(task):
                _compare(task, calls)
    except InputError as error:
        raise InputError(f"{task.name}: {error}") from error.__cause__
    if refusal:
        _tell(task, refusal)
    passed[task] = identity


def _tell(task: Description, refusal: Unsupported) -> None:
    """Once in a process. It goes to the log, and so is in no result."""
    where = place([refusal.place] if refusal.place else [])
    remedy = INTEGRATE if re.search(r"solve_ivp|odeint", str(refusal)) else REWRITE
    text = (
        f"{task.name} runs as plain Python, at thousands of steps a second and not millions, "
        f"because it has {refusal}{where}. {remedy}, or give it compiled=False to accept this."
    )
    if text not in _told:
        _told.add(text)
        getLogger("fastcog").warning(printable(text))


def _check_form(name: str, function: Callable, compiles: bool) -> None:
    if not any(adapters.takes(function, len(form)) for form in ARGUMENTS[name]):
        forms = " or ".join(f"({', '.join(form)})" for form in ARGUMENTS[name])
        raise InputError(f"{name} must take the arguments {forms}")
    for value, _ in reached(function, is_local) if compiles else ():
        home = getattr(value, "__name__", "") if isinstance(value, ModuleType) else ""
        home = home or type(getattr(value, "__self__", value)).__module__
        if home == "random" or home.startswith(("numpy.random", "_random")):
            raise InputError(f"{name} has hidden state, in a random generator of its own: {PURE}")
        theirs = isinstance(value, FunctionType) and is_local(value.__module__)
        for step in instructions(value.__code__) if theirs else ():
            outer = step.opname == "STORE_DEREF" and step.argval in value.__code__.co_freevars
            if outer or step.opname == "STORE_GLOBAL":
                raise InputError(f"{name} has hidden state, in the variable {step.argval}: {PURE}")


class _Call(NamedTuple):
    part: str
    state: State
    action: Action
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
        self.params = viewer(task.params)(*task.params.values())
        self.sight = adapters.with_params(task.observe)
        self.calls: list[tuple[_Call, str]] = []

    def run(self) -> list[_Call]:
        task, choices = self.task, np.random.default_rng(0)
        drawn, numbers = adapters.functions(task), tuple(task.params.values())
        begin = {
            name: partial(start, self.params) if callable(start) else partial(drawn[name], numbers)
            for name, start in zip(("train_start", "test_start"), starts(task), strict=True)
        }
        for name, start in begin.items():
            for _ in range(STARTS):
                state = self.start(name, start)
                for action in [any_action(task, choices.random) for _ in range(STEPS)]:
                    self.observe(state)
                    state, _, terminal = self.step(state, action)
                    if terminal:
                        break
        every: Any = task.default_controls if task.continuous else range(len(task.actions))
        for action in every:
            self.step(self.start("train_start", begin["train_start"]), action)
        for call, first in reversed(self.calls):
            if repr(call.attempt(call.rng.copy())) != first:
                raise InputError(f"{call.what} gave two answers, so it has hidden state: {PURE}")
        return [call for call, _ in self.calls]

    def call(self, part: str, state: State, action: Action, run: Callable) -> tuple[str, Any]:
        call = _Call(part, state, action, self.rng.copy(), run)
        result = call.attempt(self.rng)
        self.calls.append((call, repr(result)))
        return call.what, result

    def start(self, name: str, start: Callable) -> State:
        blank = (0.0,) * self.task.state_size
        _, state = self.call(name, blank, 0, start)
        return _numbers(name, "a state", state, self.task.variables)

    def observe(self, state: State) -> None:
        what, seen = self.call("observe", state, 0, lambda rng: self.sight(self.params, state))
        _numbers(what, "an observation", seen, tuple(self.task.extents))

    def step(self, state: State, action: Action) -> Outcome:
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
    if isinstance(value, np.ndarray):  # `np.where` gives an array even for single numbers
        value = value[()]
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
        except Stopped as stopped:
            text = f"{call.what} raised {worded(stopped)} when compiled. {SLOWLY}"
            raise InputError(text) from None
        expected = plain(*given)
        if not agree(found, expected):
            raise InputError(
                f"{call.what} gives {shown(expected)} in Python but {shown(found)} when compiled. "
                f"{SLOWLY}"
            )
