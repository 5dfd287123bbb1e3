"""A controller: a user's policy or function, with its answers put in a task's terms."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from operator import attrgetter
from typing import Any

import numpy as np

from fastcog_kernels.core.records import Action, State
from fastcog_kernels.core.rng import streams
from fastcog_kernels.cpu.calls import run
from fastcog_kernels.frozen.trials import first_look
from fastcog_kernels.graph.nodes import Stopped
from fastcog_kernels.graph.tracing import Unsupported, trace

from ..base.files import PathLike
from ..base.inputs import InputError, normalise, quoted, unknown
from ..policies.policy import Policy, open_policy, world_of
from ..tasks.conditions import World
from ..tasks.own import sources
from ..tasks.own.graphs import graphs
from ..tasks.own.places import place
from ..tasks.own.probing import agree, worded
from ..tasks.registry import get_task, task_of_file
from ..tasks.task import Task
from .backends.devices import checked_device
from .backends.python import PythonSimulator
from .compiled import lookup_for
from .functions import Function, NoMemory
from .lookups import Lookup

PROBES = 32

Given = Policy | PathLike | Callable[[Any], Any]


class Controller:
    """`answer` goes from a flat observation to an action's index, or else to a row of numbers."""

    def __init__(
        self,
        name: str,
        task: Task,
        answer: Callable[[State], Action],
        reset: Callable[[], None] = lambda: None,
        policy: Policy | None = None,
    ) -> None:
        self.name, self.task, self.answer, self.reset = name, task, answer, reset
        self.policy = policy  # if kernels can run it on the task as it is
        self.lookup: Lookup | None = None  # the kernels' form of a function that was traced
        self.uncompiled = ""  # or why it was not
        self.ended: Callable[[], None] = lambda: None  # is called after each trial in Python
        self._table = np.array(task.controls or [[0.0]])
        self._spans = np.where((spans := np.ptp(self._table, axis=0)) > 0, spans, 1.0)

    def label(self, observations: Any) -> np.ndarray:
        """Its actions [N], or on a continuous task its inputs [N, M], along one path."""
        self.reset()
        answers = [self.answer(tuple(row)) for row in np.asarray(observations, float).tolist()]
        if self.task.continuous:
            return np.reshape([*map(self.clipped, answers)], (-1, len(self.task.inputs)))
        return np.array([*map(self.rounded, answers)], np.int64)

    def clipped(self, answer: Any) -> State:
        pairs = zip(answer, self.task.inputs.values(), strict=True)
        return tuple([min(high, max(low, x)) for x, (low, high) in pairs])

    def rounded(self, answer: Any) -> int:
        """The nearest control, with each number measured by its range in the table."""
        if not self.task.controls:
            return answer
        within = np.clip(answer, self._table.min(axis=0), self._table.max(axis=0))
        return int(np.square((self._table - within) / self._spans).sum(axis=1).argmin())

    @property
    def in_kernels(self) -> bool:
        """If not, it runs in one thread on the processor."""
        return bool(self.policy or self.lookup)

    def checked_device(self, device: str) -> str:
        if self.uncompiled and normalise(device) == "cuda":
            raise InputError(f"{self.name} cannot run on a GPU, since {self.uncompiled}")
        return checked_device(device, self.task)


def takes_any_input(task: Task) -> bool:
    """Whether a controller's answers go unrounded, in spite of a table. One that reaches beyond
    the inputs' bounds stays."""
    if not (task.inputs and task.controls):
        return False
    low, high = np.array(list(task.inputs.values())).T
    return bool(((low <= task.controls) & (task.controls <= high)).all())


def open_for_trials(
    given: Sequence[Given], task: str | Task | None, settings: Mapping[str, Any] | None
) -> tuple[list[Controller], World]:
    """Controllers to be scored, and the one world that they run in: that of the first policy."""
    found = [_found(each) for each in given]
    policy = next((x for _, x in found if isinstance(x, Policy)), None)
    if policy:
        own = task_of_file(policy.task, policy._remembered() if task is None else task)
    elif task is None:
        raise InputError(f"say which task {found[0][0]} controls, with `task=`")
    else:
        own = get_task(task)
    world = world_of(policy, own, settings)
    return [_for_trials(name, x, own) for name, x in found], world


def _for_trials(name: str, found: Any, task: Task) -> Controller:
    if isinstance(found, Policy):
        return _of_policy(name, *open_policy(found, task))
    task = task.without_controls() if takes_any_input(task) else task
    function = Function(name, found, task)
    controller = _of_function(function)
    if function.resets:
        controller.uncompiled = "it has a memory to reset" if graphs(task) else ""
    elif not _compile(controller, function):
        check = NoMemory(name, controller.answer)
        controller.answer, controller.ended = check.answer, check.ended
    return controller


def open_controller(given: Given, task: Task) -> Controller:
    """Load a teacher for a task."""
    name, found = _found(given)
    if isinstance(found, Policy):
        return _of_policy(name, found, task.plain)
    return _of_function(Function(name, found, task.plain))


def _found(given: Given) -> tuple[str, Any]:
    """Its name, and the policy or the function."""
    name = (
        "policy" if isinstance(given, Policy) else getattr(given, "__name__", type(given).__name__)
    )
    found: Any = given
    if isinstance(given, str | os.PathLike):
        found = _load(name := os.fspath(given).strip())
    if isinstance(found, type) or not callable(found):
        raise InputError(
            f"a controller is a policy, a function or an object that can be called, but {name} is "
            + ("a class: make an object of it" if isinstance(found, type) else quoted(found))
        )
    return name, found


def _of_function(function: Function) -> Controller:
    """It is tried at one test start. That takes no step."""
    controller = Controller(function.name, function.task, function.answer, function.reset)
    simulator = PythonSimulator(function.task, {})
    controller.label(
        [simulator.call(simulator.kernel(first_look), simulator.params, streams(1, 0)[0])]
    )
    return controller


def _compile(controller: Controller, function: Function) -> bool:
    """Plain Python then asks the graph too, so that a recorded trial is the one that was scored."""
    task = controller.task
    if not graphs(task):
        return False
    finish = controller.clipped if task.continuous else controller.rounded

    def control(nothing: tuple, seen: State) -> Action:
        return finish(function.traceable(seen))

    def answer(seen: State) -> Action:
        try:
            action = run(graph, (), seen)
        except Stopped as stopped:
            function.answer(seen)
            raise InputError(f"the controller {function.name} raised {worded(stopped)}") from None
        return task.controls[action] if task.controls else action

    try:
        graph = trace(control, (), (float,) * len(task.extents))
    except Unsupported as refusal:
        controller.uncompiled = f"it has {refusal}{place([refusal.place] if refusal.place else [])}"
        return False
    if not _agrees(controller, finish, answer):
        controller.uncompiled = "its compiled code gave other answers, which is a fault to report"
        return False
    controller.answer, controller.lookup = answer, lookup_for(control, graph)
    return True


def _agrees(controller: Controller, finish: Callable, compiled: Callable) -> bool:
    """A net for faults of the compiler. The function need not answer all over the extents."""
    low, high = np.array(list(controller.task.extents.values())).T
    for seen in np.random.default_rng(0).uniform(low, high, (PROBES, len(low))).tolist():
        with suppress(InputError), np.errstate(all="ignore"):
            if not agree(*(finish(ask(tuple(seen))) for ask in (compiled, controller.answer))):
                return False
    return True


def _load(text: str) -> Any:
    where, _, name = text.rpartition(":")
    if text.lower().endswith(".py"):
        raise InputError(f"name the controller in {text}, as {text}:NAME")
    if text.lower().endswith(".json") or not where or os.path.isfile(text):
        return Policy.load(text)
    names, (first, _, rest) = sources.run(where), name.partition(".")
    if first not in names:
        public = (key for key, value in names.items() if callable(value) and key[0] != "_")
        raise unknown(f"controller in {where}", first, public)
    try:
        return attrgetter(rest)(names[first]) if rest else names[first]
    except AttributeError as error:
        raise InputError(f"cannot load {text}: {error}") from None


def _of_policy(name: str, policy: Policy, task: Task) -> Controller:
    """It may have laws where the task has a table, or a table of its own."""
    policy, own = open_policy(policy, task)

    def answer(seen: State) -> Action:
        action = policy.action[policy.partition.locate(seen)]
        if policy.laws:
            return policy.laws[action]._inputs(seen, own.inputs.values())
        return own.controls[action] if own.controls else action

    return Controller(name, task, answer, policy=policy if own.controls == task.controls else None)
