"""From graphs to the instructions that evaluate them over sets."""

from collections.abc import Callable, Sequence
from math import log, nan, pi
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastcog_kernels.graph.nodes import Failure, Graph, Loop, Node, leaves, mapped, pruned
from fastcog_kernels.proof import instructions as op
from fastcog_kernels.proof.forms import HUGE, ROUNDING

EXACT = 2.0**53  # whole numbers below this are floats too
SINGLE = 2.0**-20  # eight units in the last place of a float32
BOUNDLESS = 1e60  # for the logarithm in a normal draw, which float64 in fact keeps above -37
NOISE = "noise that has no bound"

_PLAIN = {"add": op.ADD, "sub": op.SUBTRACT, "abs": op.ABSOLUTE, "sqrt": op.ROOT}
_PLAIN |= {"floor": op.FLOOR, "ceil": op.CEIL, "trunc": op.TRUNC, "rint": op.RINT}
_PLAIN |= {"fmod": op.REMAINDER, "lt": op.LESS, "le": op.AT_MOST, "eq": op.EQUAL}
_LOGIC = {"and": op.AND, "or": op.OR, "not": op.NOT}
_LIBRARY = {"exp": op.EXP, "log": op.LOG, "pow": op.POWER}
_LIBRARY |= {"atan": op.ATAN, "tanh": op.TANH, "erf": op.ERF}
_UNROUNDED = "constant", "lookup", "select", "neg", "abs", "copysign"


class Instruction(NamedTuple):
    """As `instructions.INSTRUCTION`."""

    op: int
    out: int
    x: int
    y: int
    z: int
    at: int = 0
    slack: float = 0.0
    limit: float = HUGE
    ends: tuple[float, float] = (0.0, 0.0)


class Code:
    """Instructions as they are written. Each method gives the row of its result.

    Those whose arguments are constant go into the first stage, which is run once.
    """

    def __init__(self, inputs: int, first_symbol: int, most_symbols: int) -> None:
        self.rows, self.symbols, self.most_symbols = inputs, first_symbol, most_symbols
        self.stages: list[list[Instruction]] = [[], []]
        self.tables: list[np.ndarray] = []
        self.constants: set[int] = set()
        self.notes: dict[int, str] = {}  # what a row's instruction does, for a message
        self.in_loop = False

    def new_row(self) -> int:
        self.rows += 1
        return self.rows - 1

    def emit(
        self, code: int, x: int, y: int | None = None, z: int | None = None, **fields: Any
    ) -> int:
        args, out = (x, x if y is None else y, x if z is None else z), self.new_row()
        constant = code < op.RANGE and self.constants.issuperset(args)
        self.stages[0 if constant else -1].append(Instruction(code, out, *args, **fields))
        if constant:
            self.constants.add(out)
        return out

    def real(self, code: int, *args: int) -> int:
        """This encloses the exact result, and any within a relative 1e-13 of it."""
        if code == op.DIVIDE:
            return self.divide(*args, slack=ROUNDING)
        return self.emit(code, *args, slack=ROUNDING)

    def between(self, low: float, high: float, note: str = "") -> int:
        out = self.new_row()
        self.stages[0].append(Instruction(op.RANGE, out, out, out, out, ends=(low, high)))
        self.constants.add(out)
        if note:
            self.notes[out] = note
        return out

    def number(self, value: float) -> int:
        return self.between(value, value)

    def divide(self, x: int, y: int, **fields: Any) -> int:
        inverse = self.real(op.RECIPROCAL, y)
        self.notes[inverse] = "a division by what may be 0"
        return self.emit(op.DIVIDE, x, inverse, y, **fields)

    def lookup(self, table: np.ndarray, index: int) -> int:
        values = table.astype(float)
        if table.dtype.kind == "i":
            values[abs(values) >= EXACT] = nan
        at = sum(map(len, self.tables))
        self.tables.append(values)
        out = self.emit(op.LOOKUP, index, at=at, ends=(0, len(values)))
        self.notes[out] = f"a lookup of a huge number, or among over {op.LONGEST_LOOKUP:,} entries"
        return out

    def check(self, fails: int, note: str) -> None:
        self.notes[self.emit(op.CHECK, fails)] = note

    def inline(self, graph: Graph, inputs: Sequence[int], results: Any) -> Any:
        """The rows of some of a graph's results. Every check of the graph is made too."""
        rows = dict(zip(graph.inputs, inputs, strict=True))
        self._block(pruned(graph.body, set(leaves(results))), rows)
        return mapped(rows.get, results)

    def _block(self, body: tuple[Node, ...], rows: dict[Node, int]) -> None:
        for node in body:
            args = [rows[x] for x in node.args]
            if node.op == "loop":
                self._loop(node.value, args, rows)
            elif node.op == "check":
                self.check(self.emit(op.AND, *args), _may_raise(node.value))
            else:
                before, row = self.rows, self._value(node, args, rows)
                if node.type == "float32" and node.op not in _UNROUNDED:
                    row = self.emit(op.ADD, row, self.number(0), slack=SINGLE, limit=1e38)
                if node.op not in ("constant", "select"):  # which have no range to leave
                    for new in range(before, self.rows):
                        self.notes.setdefault(new, f"{node.op} of what may be out of its range")
                rows[node] = row

    def _loop(self, loop: Loop, initial: list[int], rows: dict[Node, int]) -> None:
        stage, outer, self.in_loop = self.stages[-1], self.in_loop, True
        rows.update(zip(loop.carried, (self.emit(op.MOVE, x) for x in initial), strict=True))
        head = len(stage)
        self._block(loop.body, rows)
        leave = len(stage)
        self.notes[self.emit(op.LEAVE, rows[loop.again])] = "has a loop whose turns vary"
        following = [self.emit(op.MOVE, rows[x]) for x in loop.following]  # they may swap
        for carried, row in zip(loop.carried, following, strict=True):
            stage.append(Instruction(op.MOVE, rows[carried], row, row, row))
        repeat = self.emit(op.REPEAT, rows[loop.again], at=head - len(stage) - 1)
        self.notes[repeat] = f"has loops of over {op.MOST_TURNS:,} turns"
        stage[leave], self.in_loop = stage[leave]._replace(at=len(stage) - leave - 1), outer

    def _value(self, node: Node, args: list[int], rows: dict[Node, int]) -> int:
        name, limit = node.op, EXACT if node.type == "int64" else HUGE
        if name == "log" and _is_one_less_a_draw(node.args[0]):
            return self.between(-BOUNDLESS, 0, NOISE)
        if name == "bits" and _is_one_less_a_draw(node.args[0]):  # our own logarithm begins so
            return self.between(nan, nan, NOISE)
        if _tests_sign_bit(node):
            return self._negative(node.args[0], rows)
        if name in _PLAIN:
            return self.emit(_PLAIN[name], *args, limit=limit)
        if name in _LOGIC and node.type == "bool":
            return self.emit(_LOGIC[name], *args)
        if name in _LIBRARY:
            return self.real(_LIBRARY[name], *args)
        if name in _COMPOSED:
            return _COMPOSED[name](self, *args)
        match name, node.type:
            case "constant", _:
                exact = node.type != "int64" or int(float(node.value)) == int(node.value)
                return self.number(float(node.value) if exact else nan)
            case "lookup", _:
                return self.lookup(np.frombuffer(node.value, node.type), args[0])
            case "draw", "float64":
                return self._draw()
            case "mul", _:
                code = op.SQUARE if args[0] == args[1] else op.MULTIPLY
                return self.emit(code, *args, limit=limit)
            case "div", _:
                return self.divide(*args)
            case "quotient", _:
                rest = self.emit(op.REMAINDER, *args)
                multiple = self.emit(op.SUBTRACT, args[0], rest, limit=limit)
                return self.emit(op.TRUNC, self.divide(multiple, args[1]))
            case "neg", _:
                return self.emit(op.SUBTRACT, self.number(0), args[0], limit=limit)
            case "fma", _:
                return self.emit(op.ADD, self.real(op.MULTIPLY, args[0], args[1]), args[2])
            case ("ne", _) | ("xor", "bool"):
                return self.emit(op.NOT, self.emit(op.EQUAL, *args))
            case "select", _:
                return self.emit(_choice(node), args[1], args[2], args[0])
            case "convert", "int64" if node.args[0].type != "bool":
                return self.emit(op.TRUNC, args[0], limit=limit)
            case ("seldom" | "sincos", _) | ("convert", "int64" | "float32" | "float64"):
                return args[0]
            case "part", _:
                return self.emit(op.COSINE if node.value else op.SINE, args[0])
            case "copysign", _:
                return self._with_sign(*args)
        # Its arguments are kept, so that a message can name an earlier cause.
        out = self.emit(op.RANGE, *args, ends=(0, 1) if node.type == "bool" else (nan, nan))
        self.notes[out] = f"{name} on {node.type}, for which there is no enclosure"
        return out

    def _negative(self, node: Node, rows: dict[Node, int]) -> int:
        """Whether an integer is below 0. The tracer asks that of bit operations, to find an
        overflow and to compare two signs."""
        if result := _may_overflow(node):
            return self.emit(op.UNBOUNDED, rows[result])
        if node.op == "xor":
            signs = (self._negative(x, rows) for x in node.args)
            return self.emit(op.NOT, self.emit(op.EQUAL, *signs))
        return self.emit(op.LESS, rows[node], self.number(0))

    def _draw(self) -> int:
        """A symbol lets its uses cancel. In a loop, one instruction makes many draws."""
        if self.in_loop or self.symbols == self.most_symbols:
            return self.between(0.0, 1 - 2.0**-53)
        self.symbols += 1
        return self.emit(op.DRAW, 0, at=self.symbols - 1)

    def _with_sign(self, x: int, sign: int) -> int:
        """An enclosure does not tell 0 from -0."""
        zero, size = self.number(0), self.emit(op.ABSOLUTE, x)
        maybe = self.emit(op.AND, self.emit(op.AT_MOST, sign, zero), self.between(0, 1))
        negative = self.emit(op.OR, self.emit(op.LESS, sign, zero), maybe)
        return self.emit(op.SELECT, self.emit(op.SUBTRACT, zero, size), size, negative)


def _may_raise(failure: Failure) -> str:
    file, line = failure.place or ("", 0)
    return f"may raise {failure.error}" + (f" ({Path(file).name}, line {line})" if file else "")


def _is_one_less_a_draw(node: Node) -> bool:
    shape = [(x.op, x.type, x.value) for x in node.args]
    return node.op == "sub" and shape == [("constant", "float64", 1), ("draw", "float64", None)]


def _tests_sign_bit(node: Node) -> bool:
    if node.op != "lt":
        return False
    bits, zero = node.args
    return bits.type == "int64" and (zero.op, zero.value) == ("constant", 0)


def _may_overflow(node: Node) -> Node | None:
    """The sum or difference of integers that has wrapped round if this node is negative."""
    if node.op != "and" or any(x.op != "xor" for x in node.args):
        return None
    (a, result), (b, other) = (x.args for x in node.args)
    matches = result.args == (a, b) and (result.op, other) in (("add", result), ("sub", a))
    return result if matches else None


def _choice(select: Node) -> int:
    """A minimum or a maximum has a narrower enclosure than another choice. NaN spoils either."""
    test, *values = select.args
    if test.op == "or" and test.args[1].op == "ne" and len(set(test.args[1].args)) == 1:
        test = test.args[0] if test.args[1].args[0] in values else test  # as in np.clip
    if test.op not in ("lt", "le") or set(test.args) != set(values):
        return op.SELECT
    return op.LEAST if test.args[0] is values[0] else op.GREATEST


def _hypot(c: Code, x: int, y: int) -> int:
    return c.real(op.ROOT, c.real(op.ADD, c.real(op.SQUARE, x), c.real(op.SQUARE, y)))


def _scaled(c: Code, x: int, factor: float) -> int:
    return c.real(op.MULTIPLY, x, c.number(factor))


def _angle(c: Code, y: int, x: int, radius: int) -> int:
    return _scaled(c, c.real(op.ATAN, c.real(op.DIVIDE, y, c.real(op.ADD, radius, x))), 2)


def _asin(c: Code, x: int) -> int:
    one = c.number(1)
    return _angle(c, x, c.real(op.ROOT, c.real(op.SUBTRACT, one, c.real(op.SQUARE, x))), one)


def _hyperbolic(c: Code, x: int, code: int) -> int:
    rising = c.real(op.EXP, x)
    return _scaled(c, c.real(code, rising, c.real(op.RECIPROCAL, rising)), 0.5)


# Identities of real numbers, so every step of each is `real`.
_COMPOSED: dict[str, Callable[..., int]] = {
    "tan": lambda c, x: c.real(op.DIVIDE, c.emit(op.SINE, x), c.emit(op.COSINE, x)),
    "exp2": lambda c, x: c.real(op.EXP, _scaled(c, x, log(2))),
    "expm1": lambda c, x: c.real(op.SUBTRACT, c.real(op.EXP, x), c.number(1)),
    "log2": lambda c, x: _scaled(c, c.real(op.LOG, x), 1 / log(2)),
    "log10": lambda c, x: _scaled(c, c.real(op.LOG, x), 1 / log(10)),
    "log1p": lambda c, x: c.real(op.LOG, c.real(op.ADD, x, c.number(1))),
    "sinh": lambda c, x: _hyperbolic(c, x, op.SUBTRACT),
    "cosh": lambda c, x: _hyperbolic(c, x, op.ADD),
    "erfc": lambda c, x: c.real(op.SUBTRACT, c.number(1), c.real(op.ERF, x)),
    "hypot": _hypot,
    "atan2": lambda c, y, x: _angle(c, y, x, _hypot(c, x, y)),
    "asin": _asin,
    "acos": lambda c, x: c.real(op.SUBTRACT, c.number(pi / 2), _asin(c, x)),
}
