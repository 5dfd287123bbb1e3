"""Running a list of instructions on enclosures. A Boolean is the number 0 or 1."""

from math import nan

import numpy as np

from ..core.primitives import greater, lesser, rint
from ..core.records import record
from ..core.slots import out_of_line
from . import rules
from .forms import (
    CENTRE,
    ERROR,
    FIRST,
    HIGH,
    LOW,
    RADIUS,
    Enclosure,
    anything,
    between,
    bounded,
    copy,
    mix,
    set_range,
    settle,
)
from .rules import Known

# The result goes in the row `out`. `x`, `y` and `z` are rows, and `at` is a place.
INSTRUCTION = record(
    op="i4", out="u4", x="u4", y="u4", z="u4", at="i4", slack="f8", limit="f8", ends=("f8", 2)
)
# These need bounded arguments.
ADD, SUBTRACT, MULTIPLY, DIVIDE, SQUARE, ABSOLUTE, RECIPROCAL, ROOT, SINE, COSINE = range(10)
EXP, LOG, POWER, ATAN, TANH, ERF, REMAINDER, FLOOR, CEIL, TRUNC, RINT, LOOKUP = range(10, 22)
# These take any arguments.
LESS, AT_MOST, EQUAL, LEAST, GREATEST, SELECT = range(22, 28)
AND, OR, NOT, UNBOUNDED, RANGE, DRAW, MOVE, CHECK, LEAVE, REPEAT = range(28, 38)

DONE = -1
MOST_TURNS = 1000  # of all the loops in one run
LONGEST_LOOKUP = 4096


def known(forms: np.ndarray, row: int) -> Known:
    return Known(forms[row, LOW], forms[row, HIGH], forms[row, CENTRE], forms[row, RADIUS])


@out_of_line
def run(code: np.ndarray, tables: np.ndarray, forms: np.ndarray, first: int, last: int) -> int:
    """Gives `DONE`, or the place of a check that may fail or of a loop that cannot be followed."""
    place, turns = first, 0
    while place < last:
        now = code[place]
        op, out, x, y = now.op, now.out, now.x, now.y
        if op <= LOOKUP:
            rule = anything()
            if bounded(forms, x) and bounded(forms, y):
                rule = widened(arithmetic(now, tables, forms), now)
            settle(forms, out, x, y, rule)
        elif op <= SELECT:
            compare(op, forms, out, x, y, now.z)
        elif op <= RANGE:
            low, high = logic(now, forms)
            set_range(forms, out, low, high)
        elif op == DRAW:  # from [0, 1), with a symbol of its own
            set_range(forms, out, 0.0, 1 - 2.0**-53)
            forms[out, FIRST + now.at], forms[out, ERROR] = 0.5, forms[out, ERROR] - 0.5
        elif op == MOVE:
            copy(forms, x, forms, out)
        elif op == REPEAT:  # its result is the number of turns so far
            if turns == MOST_TURNS:
                return place
            place, turns = place + now.at, turns + 1
            set_range(forms, out, float(turns), float(turns))
        elif forms[x, HIGH] == 0:
            place += now.at  # which is 0 for a check
        elif op == CHECK or forms[x, LOW] != 1:
            return place
        place += 1
    return DONE


def widened(rule: Enclosure, now: np.record) -> Enclosure:
    """For a relative error of `slack`. It keeps the sign, which a product's underflow may hide."""
    a, b, c, spread, low, high = rule
    if not (-now.limit < low and high < now.limit):
        return anything()
    if now.slack:
        below, above = now.slack * (abs(low) + 1e-30), now.slack * (abs(high) + 1e-30)
        signed = low < 0 or MULTIPLY <= now.op <= DIVIDE
        low = low - below if signed else greater(low - below, 0.0)
        high, spread = high + above, spread + greater(below, above)
    return Enclosure(a, b, c, spread, low, high)


def arithmetic(now: np.record, tables: np.ndarray, forms: np.ndarray) -> Enclosure:
    op, x, y = now.op, known(forms, now.x), known(forms, now.y)
    if op == MULTIPLY:
        return rules.multiply(x, y)
    if op == ADD:
        return rules.add(x, y)
    if op == SUBTRACT:
        return rules.subtract(x, y)
    if op == DIVIDE:
        return rules.divide(x, y, known(forms, now.z))
    if op == SQUARE:
        return rules.square(x)
    if op == ABSOLUTE:
        return rules.absolute(x)
    if op == RECIPROCAL:
        return rules.reciprocal(x)
    if op == SINE or op == COSINE:  # noqa: SIM109
        return rules.wave(x, op == COSINE)
    if op == LOOKUP:
        return looked_up(tables[now.at : now.at + int(now.ends[1])], x)
    return seldom_used(op, x, y)


@out_of_line
def seldom_used(op: int, x: Known, y: Known) -> Enclosure:
    if op == ROOT:
        return rules.root(x)
    if op == EXP:
        return rules.exponential(x)
    if op == LOG:
        return rules.logarithm(x)
    if op == POWER:
        return rules.power(x, y)
    if op == ATAN:
        return rules.arctangent(x)
    if op == TANH:
        return rules.hyperbolic_tangent(x)
    if op == ERF:
        return rules.error_function(x)
    if op == REMAINDER:
        return rules.remainder(x, y)
    if op == FLOOR:
        return between(np.floor(x.low), np.floor(x.high))
    if op == CEIL:
        return between(np.ceil(x.low), np.ceil(x.high))
    if op == TRUNC:
        return between(np.trunc(x.low), np.trunc(x.high))
    return between(rint(x.low), rint(x.high))


def looked_up(table: np.ndarray, index: Known) -> Enclosure:
    """Compiled code takes the last entry for any index out of range."""
    end = len(table) - 1.0
    first = int(lesser(greater(np.ceil(index.low), 0.0), end))
    last = int(lesser(greater(np.floor(index.high), 0.0), end))
    if last - first > LONGEST_LOOKUP:
        return anything()
    low = high = total = table[len(table) - 1 if index.low <= -1 else first]
    for k in range(first, last + 1):
        low, high, total = lesser(table[k], low), greater(table[k], high), total + table[k]
    return between(low, high) if total == total else anything()


def logic(now: np.record, forms: np.ndarray) -> tuple[float, float]:
    (x_low, x_high), (y_low, y_high) = truth(forms, now.x), truth(forms, now.y)
    if now.op == AND:
        return lesser(x_low, y_low), lesser(x_high, y_high)
    if now.op == OR:
        return greater(x_low, y_low), greater(x_high, y_high)
    if now.op == NOT:
        return 1 - x_high, 1 - x_low
    if now.op == UNBOUNDED:
        return 0.0, 0.0 if bounded(forms, now.x) else 1.0
    return now.ends[0], now.ends[1]


def truth(forms: np.ndarray, row: int) -> tuple[float, float]:
    """The ends of a Boolean. One with no enclosure, as from a long lookup, may be either."""
    return greater(forms[row, LOW], 0.0), lesser(forms[row, HIGH], 1.0)


def compare(op: int, forms: np.ndarray, out: int, first: int, second: int, condition: int) -> None:
    """The operations that depend on the difference of two rows."""
    if op == SELECT and forms[condition, LOW] == forms[condition, HIGH]:
        copy(forms, first if forms[condition, LOW] else second, forms, out)
        return
    x, y = known(forms, first), known(forms, second)
    # A rounded difference has the sign of the true one. NaN makes every test below false.
    below, above = x.low - y.high, x.high - y.low
    both = bounded(forms, first) and bounded(forms, second)
    if both and first == second:
        below = above = 0.0
    elif both and (op == SELECT or below < 0 < above):
        mix(forms, out, first, second, Enclosure(1.0, -1.0, 0.0, 0.0, nan, nan))
        below, above = greater(forms[out, LOW], below), lesser(forms[out, HIGH], above)
    if op <= EQUAL:
        if op == LESS:
            surely, never = above < 0, below >= 0
        elif op == AT_MOST:
            surely, never = above <= 0, below > 0
        else:
            surely, never = below == 0 and above == 0, below > 0 or above < 0
        set_range(forms, out, 1.0 if surely else 0.0, 0.0 if never else 1.0)
    elif op != SELECT and (above <= 0 or below >= 0):
        copy(forms, first if (above <= 0) == (op == LEAST) else second, forms, out)
    else:
        rule = rules.either(x, y, below, above)
        if op != SELECT:
            rule = rules.extreme(x, y, below, above, op == GREATEST)
        settle(forms, out, first, second, rule if both else anything())
