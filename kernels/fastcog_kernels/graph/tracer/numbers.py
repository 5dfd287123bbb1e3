"""Single numbers while a function is traced. A known one is itself, and any other is a `Tracer`."""

from functools import cache, reduce
from typing import Any, NoReturn

import numpy as np

from ..nodes import Failure, Node
from ..operations import evaluate
from .recorder import Rules, Unsupported, recorder

PYTHONS = bool, int, float
TOO_LARGE = "a compiled integer has 64 bits, so use a float"
_PLAIN: dict[Any, type] = {np.bool_: bool, np.int64: int, np.float64: float}
Kinds = frozenset[type]


class Tracer:
    """A node, with each *kind* that its value may have in Python, such as `int` or `np.float32`.

    There are several where paths have met. `arithmetic` gives it Python's operators.
    """

    __array_ufunc__ = None  # so that NumPy's numbers leave their operators to ours

    def __init__(self, node: Node, kinds: Kinds) -> None:
        self.node, self.kinds = node, kinds

    def _needed(self) -> NoReturn:
        raise Unsupported("a size, slice or mask that may vary")

    __bool__ = __index__ = _needed


def is_number(value: Any) -> bool:
    return isinstance(value, Tracer | int | float | np.number | np.bool_)


def known(*values: Any) -> bool:
    return not any(isinstance(value, Tracer) for value in values)


def kinds_of(value: Any) -> Kinds:
    if isinstance(value, Tracer):
        return value.kinds
    if not is_number(value):
        raise Unsupported(f"a {type(value).__name__} in place of a number")
    if isinstance(value, np.generic | bool):
        return frozenset([type(value)])
    return frozenset([float if isinstance(value, float) else int])


@cache
def widest(kinds: Kinds) -> Any:
    """The kind that holds all of these. It is NumPy's only if they all are."""
    wide = np.result_type(*kinds).type
    return wide if kinds.isdisjoint(PYTHONS) else _PLAIN.get(wide, wide)


def kind_of(value: Any) -> Any:
    return widest(kinds_of(value))


@cache
def type_of(kind: Any) -> str:
    """The type of a node that holds this kind. NumPy's small integers are held in 64 bits."""
    dtype = np.dtype(kind)
    if dtype.kind in "iu" and dtype != np.uint64:
        return "int64"
    if dtype.name not in ("bool", "float32", "float64"):
        raise Unsupported(f"a number of the type {dtype}")
    return dtype.name


def node_of(value: Any) -> Node:
    if isinstance(value, Tracer):
        return value.node
    type = type_of(kind_of(value))
    if type == "int64" and not -(2**63) <= value < 2**63:
        raise Unsupported("an integer beyond 64 bits")
    return recorder().node("constant", type, value=np.dtype(type).type(value).item())


def record(op: str, kind: type, *args: Any, value: Any = None) -> Tracer:
    node = recorder().node(op, type_of(kind), *map(node_of, args), value=value)
    return Tracer(node, frozenset([kind]))


def emit(op: str, kind: Any, *args: Any) -> Any:
    """An operation with no checks, on arguments of its types."""
    if not known(*args):
        return record(op, kind, *args)
    given = (np.dtype(type_of(kind_of(x))).type(x) for x in args)
    return kind(evaluate(op, type_of(kind), *given))


def cast(value: Any, kind: Any) -> Any:
    before = kind_of(value)
    if known(value):
        return value if type(value) is kind else kind(value)
    source, target = value.node.type, type_of(kind)
    if target == "bool" and source != "bool":
        return emit("ne", kind, value, before(0))
    if target == "int64" and source.startswith("float"):
        limit(negation(emit("lt", bool, emit("abs", before, value), before(2.0**63))), TOO_LARGE)
    result = record("convert", kind, value) if source != target else value
    if target == "int64" and np.dtype(kind) != np.int64 and not np.can_cast(before, kind):
        low, high = np.iinfo(kind).min, np.iinfo(kind).max
        outside = either(emit("lt", bool, result, low), emit("lt", bool, high, result))
        limit(outside, f"an integer is out of range for {np.dtype(kind)}")
    return result if result.kinds == {kind} else Tracer(result.node, frozenset([kind]))


def unboxed(value: Any) -> Any:
    """A number of 64 bits or a Boolean as Python's own, since Numba does not tell the two apart."""
    plain = _PLAIN.get(kind_of(value)) if is_number(value) else None
    return cast(value, plain) if plain else value


def select(condition: Any, a: Any, b: Any) -> Any:
    if known(condition):
        return a if condition else b
    if is_same(a, b):
        return a
    kinds = kinds_of(a) | kinds_of(b)
    kind = widest(kinds)
    return Tracer(record("select", kind, condition, cast(a, kind), cast(b, kind)).node, kinds)


def is_same(a: Any, b: Any) -> bool:
    if isinstance(a, Tracer) and isinstance(b, Tracer):
        return a.node is b.node and a.kinds == b.kinds
    return known(a, b) and type(a) is type(b) and repr(a) == repr(b)


def negation(condition: Any) -> Any:
    if not known(condition) and condition.node.op == "not":
        return Tracer(condition.node.args[0], frozenset([bool]))
    return emit("not", bool, condition)


def both(a: Any, b: Any) -> Any:
    if known(a) or known(b):
        return (b if a else False) if known(a) else (a if b else False)
    return emit("and", bool, a, b)


def either(a: Any, b: Any) -> Any:
    if known(a) or known(b):
        return (True if a else b) if known(a) else (True if b else a)
    return emit("or", bool, a, b)


def all_of(conditions: Any) -> Any:
    return cast(reduce(both, (cast(x, bool) for x in conditions), True), bool)


def any_of(conditions: Any) -> Any:
    return cast(reduce(either, (cast(x, bool) for x in conditions), False), bool)


def stop(condition: Any, error: Exception) -> None:
    """Record a check that fails if this point is reached and the condition holds."""
    now = recorder()
    if not known(condition) or condition:
        failure = Failure(type(error).__name__, str(error), now.place)
        now.node("check", "", node_of(now.guard.holds), node_of(condition), value=failure)


def check(condition: Any, error: Exception) -> None:
    """As `stop`, where Python itself raises, so that a `try` may catch the error."""
    now = recorder()
    if now.rules is Rules.UNCHECKED or (known(condition) and not condition):
        return
    if now.caught is None:
        stop(condition, error)
    else:
        now.caught.append((both(now.guard.holds, condition), type(error)))


def limit(condition: Any, text: str) -> None:
    """As `stop`, where Python may have an answer that compiled code cannot give."""
    if recorder().rules is not Rules.UNCHECKED:
        stop(condition, OverflowError(text))
