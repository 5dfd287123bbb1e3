"""The comment that begins exported source. A user's words reach C only through `inert`."""

import re
from collections.abc import Callable, Sequence
from textwrap import wrap
from typing import Any
from unicodedata import bidirectional

import numpy as np

from ..base.inputs import InputError
from ..base.texts import span, tabulate
from ..policies.policy import Policy
from ..tasks.controls import control_name
from ..tasks.registry import OWN
from ..tasks.task import Task
from .legend import action_names, inputs, variables
from .rules import written

LONGEST = 80  # characters of a name
ACTIVE = "?\\"  # these mean something in a C comment: trigraphs, and the joining of lines
DELIMITING = re.compile(r"(?<=/)\*|\*(?=/)")  # a star that would begin or end one
RIGHT_TO_LEFT = "R", "AL", "AN"  # such letters would reorder the numbers beside them


def inert(text: Any) -> str:
    """Text that can only be part of one line of a comment, and that reads as it is stored."""
    text = str(text)
    safe = (c if _is_inert(c) else f"<U+{ord(c):04X}>" for c in text[:LONGEST])
    return DELIMITING.sub("<U+002A>", "".join(safe)) + "..." * (len(text) > LONGEST)


def _is_inert(character: str) -> bool:
    plain = character.isprintable() and character not in ACTIVE
    return plain and bidirectional(character) not in RIGHT_TO_LEFT


def header(
    policy: Policy, task: Task | None, bits: Sequence[int] = (), control_bits: Sequence[int] = ()
) -> list[str]:
    """The bits are those of fixed point."""
    lines = [f"A policy for the task {inert(policy.task.removeprefix(OWN))}."]
    if policy.confirmed is False:
        lines.append("It is unconfirmed: the run that made it was stopped early.")
    params = task.parameters(policy.params) if task else policy.params
    drawn = policy.conditions.ranges if policy.conditions else {}
    if params := {name: value for name, value in params.items() if name not in drawn}:
        listed = ", ".join(f"{inert(name)}={written(value)}" for name, value in params.items())
        lines += wrap(f"The task's parameters: {listed}.", 90)
    if policy.conditions:
        listed = ", ".join(inert(f"{k}={x}") for k, x in policy.conditions.spelt_out().items())
        lines += wrap(f"It was learned under {listed}.", 90)
    lines += ["", "An observation is these numbers, in this order and in the task's own units:"]
    limits = [f"{2.0 ** (31 - x):g}" for x in bits]
    lines += _table(_variables(policy, task) | {"bits": [*bits], "saturates at": limits})
    if policy.laws:
        table = _table(_inputs(policy, task) | {"bits": [*control_bits]})
        return [*lines, "", "The inputs, each clipped to its bounds:", *table]
    lines += ["", "The actions:", *_table(_actions(policy, task))]
    return lines + wrap(f"The bits of a control: {[*control_bits]}." * bool(control_bits), 90)


def _variables(policy: Policy, task: Task | None) -> dict[str, list[Any]]:
    named = variables(policy, task)
    periods = getattr(policy.partition, "period", None) or ()
    extents = task.extents.values() if task else ()
    return {
        "index": [*range(len(named))],
        "name": [variable.name for variable in named],
        "unit": [variable.unit for variable in named],
        "usual range": [span(low, high, 4) for low, high in extents],
        "period": [f"{length:g}" if length else "" for length in periods],
    }


def _inputs(policy: Policy, task: Task | None) -> dict[str, list[Any]]:
    named, bounds = inputs(policy, task), [*(policy.inputs or {}).values()]
    for ends in zip(*bounds, strict=True):
        _held(policy._shaped, ends, "an input's bound")
    return {
        "index": [*range(len(named))],
        "name": [variable.name for variable in named],
        "unit": [variable.unit for variable in named],
        "bounds": [" to ".join(map(written, ends)) for ends in bounds],
    }


def _actions(policy: Policy, task: Task | None) -> dict[str, list[Any]]:
    names, steps = action_names(policy, task), [*for_step(policy, task).values()]
    unnamed = list(map(control_name, policy.controls) if policy.controls else map(str, names))
    return {
        "index": [*names],
        "name": [] if [*names.values()] == unnamed else [*names.values()],
        "step takes": [] if steps == [*names] else steps,
    }


def _table(columns: dict[str, list[Any]]) -> list[str]:
    """The lines of a table, without the columns that are empty."""
    cells = [[title, *map(inert, column)] for title, column in columns.items()]
    rows = list(zip(*(column for column in cells if any(column[1:])), strict=True))
    return [f"  {line}" for line in tabulate(rows)]


def for_step(policy: Policy, task: Task | None) -> dict[int, Any]:
    """What calling the policy gives for each action, with lists in place of arrays."""
    indices = action_names(policy, task)
    return {index: _plain(_held(policy._for_step, index, "a control")) for index in indices}


def _held(convert: Callable[[Any], Any], given: Any, name: str) -> Any:
    """The value as a step takes it, unless its type cannot hold it."""
    try:
        with np.errstate(over="raise", invalid="raise"):
            return convert(given)
    except ArithmeticError:
        raise InputError(f"{name} is too large for the type of its action") from None


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    return value.tolist() if isinstance(value, np.ndarray) else value
