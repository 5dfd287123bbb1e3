"""A policy as a Python module that needs only the standard library.

Each lookup repeats the arithmetic of its kernel, rounding for rounding. A user's words go into
comments through `inert`, and into literals through `ascii`.
"""

from typing import Any, NamedTuple

import numpy as np

from ..policies.names import leaves
from ..policies.policy import Policy
from ..tasks.task import Task
from .header import for_step, header
from .tables import literal, tables

USE = """\
act(observation)     gives the index of the action, for a row of numbers.
policy(observation)  gives what the task's step takes, for an observation as the task shows it.
                     It gives lists in place of arrays.
Both raise ValueError if a number is missing or is not finite."""
USE_LAWS = """\
act(observation)      gives the index of the law, for a row of numbers.
control(observation)  gives a list of the inputs, for a row of numbers.
policy(observation)   gives the inputs as the task's step takes them, for an observation as the
                      task shows it. It gives lists in place of arrays.
All raise ValueError if a number is missing or is not finite."""

FMA = '''\
def _fma(a, b, c):
    """a * b + c, rounded once."""
    if not math.isfinite(c):
        return c
    if not math.isfinite(a):
        return a * b + c
    (an, ad), (bn, bd), (cn, cd) = (x.as_integer_ratio() for x in (a, b, c))
    numerator = an * bn * cd + cn * ad * bd
    try:
        return numerator / (ad * bd * cd)
    except OverflowError:
        return math.inf if numerator > 0 else -math.inf'''

GAPS = '''\
def _gaps(x, prototype):
    """A weight is 1 / scale."""
    return [(a - b) * weight for a, b, weight in zip(x, prototype, WEIGHT)]'''

GAPS_AROUND = '''\
def _gaps(x, prototype):
    """The short way round each circle. A weight is 1 / scale."""
    gaps = []
    for a, b, weight, period, frequency in zip(x, prototype, WEIGHT, PERIOD, FREQUENCY):
        turns = round((a - b) * frequency, 0)
        gaps.append((_fma(turns, -period, a - b) if turns else a - b) * weight)
    return gaps'''

NEAREST = '''\
def _distance(gaps):
    """Without its last 14 bits, so that distances which differ only by rounding tie."""
    total = 0.0
    for gap in gaps:
        total = _fma(gap, gap, total)
    return struct.unpack("<q", struct.pack("<d", total))[0] >> 14


def _choose(x):
    """The action of the nearest prototype. The first wins a tie."""
    gaps = [_gaps(x, prototype) for prototype in PROTOTYPE]
    rough = [math.hypot(*row) for row in gaps]
    bound = min(rough) * 1.000001 + 1e-150
    close = [i for i, length in enumerate(rough) if length <= bound]
    return ACTION[min(close, key=lambda i: _distance(gaps[i])) if close[1:] else close[0]]'''

CONSTANT = """\
def _choose(x):
    return ACTION[0]"""

HYPERPLANE = """\
def _choose(x):
    height = OFFSET
    for weight, value in zip(WEIGHT, x):
        height = _fma(weight, value, height)
    return ACTION[height > 0.0]"""

BOXES = '''\
def _choose(x):
    """An edge belongs to the bin above it. The last variable's bin changes fastest."""
    box = 0
    for value, low, high in zip(x, FIRST_EDGE, FIRST_EDGE[1:]):
        box = box * (high - low + 1) + bisect.bisect_right(EDGE, value, low, high) - low
    return ACTION[box]'''

TREE = """\
def _choose(x):
    # Below a cut lies the next node, and at or above it the linked one. A leaf links to its cell.
    node = 0
    while COORDINATE[node] >= 0:
        node = LINK_TO[node] if x[COORDINATE[node]] >= CUT[node] else node + 1
    return ACTION[LINK_TO[node]]"""

LOOKUPS = {  # what each imports, and its functions
    "constant": ([], [CONSTANT]),
    "prototypes": (["struct"], [FMA, GAPS, NEAREST]),
    "periodic": (["struct"], [FMA, GAPS_AROUND, NEAREST]),
    "hyperplane": ([], [FMA, HYPERPLANE]),
    "boxes": (["bisect"], [BOXES]),
    "tree": ([], [TREE]),
}

ACT = '''\
def _numbers(value):
    """Those of a number, or of sequences or arrays of them."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, (list, tuple)):
        return [number for item in value for number in _numbers(item)]
    return [math.nan if value is None else float(value)]


def act(observation):
    """The index of the %s, for a row of numbers."""
    x = _numbers(observation)
    if len(x) != DIMENSIONS or not all(map(math.isfinite, x)):
        raise ValueError(f"an observation needs {DIMENSIONS} finite numbers")
    return _choose(x)'''

CONTROL = '''\
def control(observation):
    """The inputs, for a row of numbers. A row of a law is an offset, and then its gains."""
    x, inputs = _numbers(observation), []
    for (total, *gains), low, high in zip(LAW[act(x)], LOWEST, HIGHEST):
        for gain, value in zip(gains, x):
            total += gain * value
        inputs.append(min(high, max(low, total)))
    return inputs'''

NARROWED = '''\
def _narrowed(number, code):
    """The nearest number that the step's type of float can hold."""
    return struct.unpack(code, struct.pack(code, number))[0]'''

POLICY = '''\
def policy(observation):
    """What the task's step takes, for an observation as the task shows it."""
    %s
    %s'''
PARTS = """\
try:
        numbers = [%s]
    except (LookupError, TypeError) as error:
        raise ValueError(f"the observation lacks a part: {error!r}") from None"""


class Output(NamedTuple):
    """The part of a module that turns the chosen index into what a step takes."""

    use: str
    imports: list[str]
    constants: list[str]
    functions: list[str]
    ending: str  # of the function `policy`


def source(policy: Policy, task: Task | None) -> str:
    method, values = tables(policy)
    imports, lookup = LOOKUPS[method]
    output = _of_laws(policy) if policy.laws else _of_actions(policy, task)
    values = {"dimensions": policy.partition.dimensions} | values
    constants = [f"{name.upper()} = {literal(value, '[]')}" for name, value in values.items()]
    # Python looks for the name of an encoding in the first two lines, so the second is blank.
    comment = ["", *header(policy, task), "", *output.use.splitlines()]
    parts = [
        [f"# {line}".rstrip() for line in comment],
        [f"import {name}" for name in sorted({"math", *imports, *output.imports})],
        constants + output.constants,
    ]
    head = "\n\n".join(map("\n".join, parts))
    last = POLICY % (_flattened(policy), output.ending)
    return "\n\n\n".join([head, *lookup, *output.functions, last]) + "\n"


def _of_actions(policy: Policy, task: Task | None) -> Output:
    steps = (f"    {index}: {value!a}," for index, value in for_step(policy, task).items())
    ending = "return copy.deepcopy(FOR_STEP[act(numbers)])"
    return Output(USE, ["copy"], ["FOR_STEP = {", *steps, "}"], [ACT % "action"], ending)


def _of_laws(policy: Policy) -> Output:
    form = _form(policy._shaped(tuple(range(len(policy.inputs or ())))))
    imports, helpers = (["struct"], [NARROWED]) if "_narrowed(u[" in form else ([], [])
    ending = f"u = control(numbers)\n    return {form}"
    return Output(USE_LAWS, imports, [], [ACT % "law", CONTROL, *helpers], ending)


def _form(value: Any) -> str:
    """An expression in the inputs `u`, from a step's value in which each input is its own index."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!a}: {_form(item)}" for key, item in value.items()) + "}"
    if isinstance(value, tuple):
        return "(" + ", ".join(map(_form, value)) + "," * (len(value) == 1) + ")"
    if np.ndim(value):
        return "[" + ", ".join(map(_form, value)) + "]"
    code = np.asarray(value).dtype.char
    return f'_narrowed(u[{int(value)}], "{code}")' if code in "ef" else f"u[{int(value)}]"


def _flattened(policy: Policy) -> str:
    """A statement that sets `numbers` to the parts of an observation, in order."""
    space = policy.observation_space
    if not (space and space.parts):
        return "numbers = observation"
    paths = ("".join(f"[{key!a}]" for key in keys) for keys, _ in leaves(space))
    return PARTS % ", ".join(f"observation{path}" for path in paths)
