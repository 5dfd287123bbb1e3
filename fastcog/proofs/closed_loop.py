"""One step of a task under a policy, as code for sets.

Its variables are the task's state, then any parameters that each trial draws, and then what a delay
holds back. A policy has no memory, so a delay of its observations is a delay of its actions.
"""

from collections.abc import Sequence
from functools import partial
from itertools import chain, cycle
from math import inf
from typing import NamedTuple

import numpy as np

from fastcog_kernels.core.primitives import WIDTH
from fastcog_kernels.core.records import aligned
from fastcog_kernels.proof import instructions as op
from fastcog_kernels.proof.carrying import ClosedLoop
from fastcog_kernels.proof.forms import CENTRE, ERROR, FIRST, HIGH, LOW, RADIUS
from fastcog_kernels.proof.grids import CONSTANT, REAL, WHOLE

from ..engine.lookups import laws_of
from ..engine.simulator import shared_kernel
from ..tasks.declarations import Box
from ..tasks.own.graphs import graphs
from .claims import Claim, Unprovable
from .lowering import BOUNDLESS, NOISE, Code
from .planes import borders_of

MOST_VARIABLES = 16
AGES = 4
REACH = 100
MOST_INSTRUCTIONS = 20_000
_ALWAYS_WHOLE = op.FLOOR, op.CEIL, op.TRUNC, op.RINT, op.LESS, op.AT_MOST, op.EQUAL
_KEEP_WHOLE = {op.ADD, op.SUBTRACT, op.MULTIPLY, op.SQUARE, op.ABSOLUTE, op.REMAINDER, op.LEAST}
_KEEP_WHOLE |= {op.GREATEST, op.SELECT, op.AND, op.OR, op.NOT}


class Model(NamedTuple):
    loop: ClosedLoop
    forms: np.ndarray  # with the constant code run
    starts: np.ndarray  # the least and greatest of each variable
    kinds: np.ndarray  # of each, as of a grid's axis
    notes: dict[int, str]  # on rows
    cost: int  # of a step, in instructions

    def cause(self, place: int, forms: np.ndarray) -> str:
        """Why the instruction at a place has stopped, from the rows as it left them."""
        code, stopped = self.loop.code, self.loop.code[place]
        needed, origin = {stopped["x"]}, ""
        for now in code[:place][::-1]:
            low, high = forms[now["out"], [LOW, HIGH]]
            if now["out"] in needed and low != high:
                needed |= {now["x"], now["y"], now["z"]}
                note = self.notes.get(now["out"], "")
                if note == NOISE or (note and np.isnan(low)):
                    origin = note
        return f"the step has {origin}" if origin else f"a step {self.notes[stopped['out']]}"


def model_of(claim: Claim) -> Model:
    task, conditions = claim.task, claim.world.conditions
    if not graphs(task):
        raise Unprovable("the task runs as plain Python, and a proof needs its step traced")
    if conditions.noisy:
        raise Unprovable(f"sensor_noise is {NOISE}")
    bounds = [*claim.starts, *conditions.ranges.values()]
    if conditions.delay:  # the past actions, and whether this is the first step
        width = len(task.inputs) if task.continuous else 1
        bounds += [(0, 0)] * (conditions.delay * width) + [(1, 1)]
    starts, size = np.array(bounds, float), len(bounds)
    if size > MOST_VARIABLES:
        raise Unprovable(f"a proof takes up to {MOST_VARIABLES} variables, and this has {size}")

    code = Code(size + 1, size, size + WIDTH)
    seen, after, terminal = _write(code, claim, size)
    # A set under a switching rule is soon cut or covered, so older errors would only cost time.
    draws, ages = code.symbols - size, AGES if task.continuous or conditions.delay else 1
    code.symbols *= 1 + ages
    instructions, forms = prepared(code)
    stages = tuple(np.cumsum([len(stage) for stage in code.stages]).tolist())
    rows = partial(np.array, dtype=np.uint64)
    borders = borders_of(claim.policy, _reach(claim))
    loop = ClosedLoop(
        instructions, _tables(code), stages, rows(seen), rows(after), terminal, draws, ages, borders
    )
    stepped = _stepped(loop, forms, starts.mean(axis=1))
    if NOISE in code.notes.values() and (stepped[loop.after, RADIUS] > BOUNDLESS**0.25).any():
        raise Unprovable(f"the step has {NOISE}")
    return Model(loop, forms, starts, _kinds(loop, forms, starts), code.notes, _cost(loop, stepped))


def prepared(code: Code) -> tuple[np.ndarray, np.ndarray]:
    """The instructions, and rows for them in which the constant ones have been run."""
    if code.rows > MOST_INSTRUCTIONS:
        raise Unprovable(f"the step has over {MOST_INSTRUCTIONS:,} operations")
    instructions = np.array([tuple(x) for x in chain(*code.stages)], op.INSTRUCTION)
    columns = FIRST + code.symbols + -code.symbols % WIDTH
    forms = aligned((code.rows + 1) * columns).reshape(-1, columns)
    shared_kernel(op.run)(instructions, _tables(code), forms, 0, len(code.stages[0]))
    return instructions, forms


def test_box(claim: Claim) -> Box | None:
    """The test starts of a built-in task, if its function draws each from a range of its own."""
    code, found = Code(1, 0, WIDTH), graphs(claim.task)
    assert found
    rows = code.inline(found.test_start, _params(code, claim), found.test_start.results)
    instructions, forms = prepared(code)
    if shared_kernel(op.run)(instructions, _tables(code), forms, 0, len(instructions)) != op.DONE:
        return None
    starts = forms[list(rows)]
    shared = np.count_nonzero(starts[:, FIRST:], axis=0) > 1
    if shared.any() or not (starts[:, ERROR] <= 1e-9 * starts[:, RADIUS]).all():
        return None
    # A draw stops just short of its high end, which the box includes.
    ends = starts[:, [LOW, HIGH]].tolist()
    return tuple((low, max(high, float(f"{high:.14g}"))) for low, high in ends)


def _stepped(loop: ClosedLoop, forms: np.ndarray, state: np.ndarray) -> np.ndarray:
    """The rows after a step from one state, with the first action."""
    forms = forms.copy()
    forms[: len(state), [LOW, HIGH, CENTRE]] = state[:, None]
    shared_kernel(op.run)(loop.code, loop.tables, forms, loop.stages[0], loop.stages[2])
    return forms


def _cost(loop: ClosedLoop, stepped: np.ndarray) -> int:
    """Each loop is taken to turn as often as it did in one step."""
    repeats = loop.code[loop.code["op"] == op.REPEAT]
    repeated = stepped[repeats["out"], LOW] @ -repeats["at"]
    return len(loop.code) + int(repeated) + len(loop.borders.action)


def _reach(claim: Claim) -> np.ndarray:
    """The size of each observed variable that a proof allows for. One that wraps needs little."""
    usual = abs(np.array([*claim.task.extents.values()])).max(axis=1)
    periods = getattr(claim.policy.partition, "period", None) or [None] * len(usual)
    return np.array(
        [max(x, 1.4 * p) if p else REACH * x for x, p in zip(usual, periods, strict=True)]
    )


def _tables(code: Code) -> np.ndarray:
    return np.concatenate([np.zeros(0), *code.tables])


def _params(code: Code, claim: Claim) -> list[int]:
    ranges = claim.world.conditions.ranges
    return [code.between(*ranges.get(name, (x, x))) for name, x in claim.world.params.items()]


def _write(code: Code, claim: Claim, variables: int) -> tuple[Sequence[int], list[int], int]:
    """Gives the rows of the observation, of the next variables, and of whether that is terminal."""
    task, found, ranges = claim.task, graphs(claim.task), claim.world.conditions.ranges
    assert found
    state = list(range(task.state_size))
    drawn = {name: len(state) + index for index, name in enumerate(ranges)}
    params = list(map(drawn.get, claim.world.params, _params(code, claim)))
    seen = code.inline(found.observe, params + state, found.observe.results)
    for row in seen:
        _check_bounded(code, row)

    code.stages.append([])
    action = _inputs(code, claim, variables, seen)
    held = list(range(len(state) + len(drawn), variables))
    if held:
        action, held = _delayed(code, action, held)
    after, reward, terminal = found.step.results
    wanted = after, terminal, (reward,) if claim.goal else ()
    after, terminal, rewards = code.inline(found.step, params + state + action, wanted)
    for name, (low, high) in task.constraints.items():
        x, note = after[task.variables.index(name)], f"may break the constraint on {name}"
        if low > -inf:
            code.check(code.emit(op.LESS, x, code.number(low)), note)
        if high < inf:
            code.check(code.emit(op.LESS, code.number(high), x), note)
    if not claim.goal:
        code.check(terminal, "may be terminal")
    for row in (*after, *rewards):  # a NaN reward marks a trial that has diverged, and not a goal
        _check_bounded(code, row)
    return seen, [*after, *drawn.values(), *held], terminal


def _delayed(code: Code, action: list[int], held: list[int]) -> tuple[list[int], list[int]]:
    """The oldest action, and what is held next. At the first step, each is the present one."""
    *past, first = held
    past = [code.emit(op.SELECT, now, row, first) for now, row in zip(cycle(action), past)]
    queue = action + past
    return queue[len(past) :], [*queue[: len(past)], code.number(0)]


def _check_bounded(code: Code, row: int) -> None:
    code.check(code.emit(op.UNBOUNDED, row), "may give NaN or a huge number")


def _inputs(code: Code, claim: Claim, region: int, seen: Sequence[int]) -> list[int]:
    """What the step is given: the action, or a law's inputs, summed as `apply_law` sums them."""
    laws = laws_of(claim.policy, claim.task)
    if laws is None:
        return [region]
    inputs = []
    for law in laws[0].swapaxes(0, 1):
        total, *gains, low, high = (
            code.lookup(x, region) if np.ptp(x) else code.number(x[0]) for x in law.T
        )
        for gain, x in zip(gains, seen, strict=True):
            total = code.emit(op.ADD, total, code.emit(op.MULTIPLY, gain, x))
        inputs.append(code.emit(op.LEAST, code.emit(op.GREATEST, total, low), high))
    return inputs


def _kinds(loop: ClosedLoop, forms: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """A variable is whole if it starts so, and a step from whole values leaves it so."""
    low, high = starts.T
    whole = set(np.flatnonzero((low == high) & (low % 1 == 0) & (abs(low) < 2**31)).tolist())
    while True:
        rows = _whole_rows(loop, forms, whole | {len(starts)})
        if not (lost := {i for i in whole if loop.after[i] not in rows}):
            break
        whole -= lost
    kinds = np.where(loop.after == np.arange(len(starts)), CONSTANT, REAL)
    kinds[sorted(whole)] = WHOLE
    return kinds


def _whole_rows(loop: ClosedLoop, forms: np.ndarray, rows: set[int]) -> set[int]:
    """Sums and products of whole floats are whole, however they round."""
    for place, (code, out, x, y, _, at, slack, _, ends) in enumerate(loop.code.tolist()):
        if place < loop.stages[0]:
            whole = forms[out, LOW] == forms[out, HIGH] and float(forms[out, LOW]).is_integer()
        elif code == op.LOOKUP:
            whole = all(map(float.is_integer, loop.tables[at : at + int(ends[1])].tolist()))
        else:
            whole = code in _ALWAYS_WHOLE or (code in _KEEP_WHOLE and not slack and {x, y} <= rows)
        if whole:
            rows.add(out)
    return rows
