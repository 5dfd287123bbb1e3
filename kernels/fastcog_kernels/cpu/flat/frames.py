"""One call of a user's function: the meaning of each statement of Numba's intermediate form."""

import dis
import operator as op
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from inspect import CO_GENERATOR, signature
from types import CellType, CodeType, FunctionType
from typing import Any

from numba.core import ir
from numba.core.compiler import run_frontend

from ...core.integration import rk4
from ..digests import in_library, is_ours
from . import calls
from .calls import admitted
from .indexing import getitem, setitem
from .iterators import Counter, Generator, Items, Range, every, items
from .numbers import known, stop
from .paths import END, RESULT, Flow, Walk
from .tape import Unsupported, tape
from .ufuncs import evaluate, in_place, is_true
from .values import Doubtful, List

MOST_STATEMENTS = 400_000  # which bounds the time that flattening takes


@dataclass(eq=False)
class Closure:
    """A function, and what gives the value of each of its free variables."""

    function: FunctionType
    free: Callable[[str], Any]


def is_theirs(value: Any) -> bool:
    """Is it a plain function of the user's?"""
    return isinstance(value, FunctionType) and not (is_ours(value) or in_library(value))


def outer(function: FunctionType) -> Closure:
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    return Closure(function, lambda name: admitted(cells[name].cell_contents))


class Frame(Walk):
    def __init__(
        self, closure: Closure, flows: dict[Any, Flow], args: Any, keywords: dict[str, Any]
    ) -> None:
        """`flows` keeps each function's blocks, for its later calls."""
        function, self.free, self.flows = closure.function, closure.free, flows
        self.code, self.scope = function.__code__, function.__globals__
        if (key := (self.code, id(self.scope))) not in flows:
            flows[key] = _flow(function)
        super().__init__(flows[key])
        bound = signature(function, follow_wrapped=False).bind(*args, **keywords)
        given = set(bound.arguments)
        bound.apply_defaults()
        self.args = [x if name in given else admitted(x) for name, x in bound.arguments.items()]
        self.leaving: Callable[[Any], Any] = lambda result: result
        self.yielded: List | None = None

    def generate(self) -> List:
        self.yielded, tape().needed = List(()), True
        self.run()
        return self.yielded

    def run_block(self, label: int) -> None:
        self.label = label
        for statement in self.flow.blocks[label].body:
            try:
                self._execute(statement)
            except Exception as error:
                # Python may raise here too, but perhaps on a path that is never taken.
                refusal = error if isinstance(error, Unsupported) else Unsupported()
                if self.code is not rk4.__code__:
                    refusal.place = refusal.place or (self.code.co_filename, statement.loc.line)
                raise refusal from error.__cause__ if refusal is error else error

    def _execute(self, statement: Any) -> None:
        now, get = tape(), self.get
        now.effort += 1
        if now.effort > MOST_STATEMENTS:
            raise Unsupported("a loop that is too long")
        match statement:
            case ir.Assign(value=ir.Var(name=name)) if self._set_aside(name):
                self._copy(name, statement.target.name)
            case ir.Assign():
                self.variables[statement.target.name] = self._value(statement.value)
            case ir.SetItem():
                setitem(get(statement.target), get(statement.index), get(statement.value))
            case ir.Jump():
                self.go(statement.target, now.guard)
            case ir.Branch():
                self._branch(is_true(get(statement.cond)), statement.truebr, statement.falsebr)
            case ir.Return():
                self.variables[RESULT] = self.leaving(get(statement.value))
                self.go(END, now.guard)
            case ir.Raise():
                error = get(statement.exception)
                stop(True, error() if isinstance(error, type) else error)
                now.guard.end()
            case _:
                raise Unsupported

    def _set_aside(self, name: str) -> bool:
        """From Python 3.12, a comprehension saves and restores its variable, assigned or not."""
        return name.startswith("$") or name.partition(".")[0] in _saved(self.code)

    def _copy(self, name: str, target: str) -> None:
        if name in self.variables:
            self.variables[target] = self.variables[name]
        else:
            self.variables.pop(target, None)

    def _branch(self, condition: Any, yes: int, no: int) -> None:
        if known(condition):
            return self.go(yes if condition else no, tape().guard)
        for label, guard in zip((yes, no), tape().split(condition), strict=True):
            self.go(label, guard)

    def get(self, variable: ir.Var | str) -> Any:
        value = self.variables[variable if isinstance(variable, str) else variable.name]
        if isinstance(value, Doubtful):
            error = UnboundLocalError("a variable is read before it is given a value")
            stop(evaluate(op.not_, value.assigned), error)
            return value.value
        return value

    def _value(self, value: Any) -> Any:
        match value:
            case ir.Var():
                return self.get(value)
            case ir.Arg():
                return self.args[value.index]
            case ir.Const():
                return value.value
            case ir.Global():
                return admitted(value.value)
            case ir.FreeVar():
                return self.free(value.name)
            case ir.Yield() if self.yielded is not None:
                return self.yielded.append(self.get(value.value))
        return self._expression(value)

    def _expression(self, x: ir.Expr) -> Any:
        get = self.get
        match x.op:
            case "binop" if x.fn is op.matmul:
                return calls.call(op.matmul, get(x.lhs), get(x.rhs))
            case "binop":
                return evaluate(x.fn, get(x.lhs), get(x.rhs))
            case "inplace_binop":
                return in_place(x.immutable_fn, get(x.lhs), get(x.rhs))
            case "unary":
                return evaluate(x.fn, get(x.value))
            case "call" if not x.varkwarg:
                args = *map(get, x.args), *(every(get(x.vararg)) if x.vararg else ())
                return self._call(get(x.func), args, {name: get(v) for name, v in x.kws})
            case "getattr":
                return calls.attribute(get(x.value), x.attr)
            case "getitem":
                return getitem(get(x.value), get(x.index))
            case "static_getitem":
                return getitem(get(x.value), x.index)
            case "build_tuple":  # perhaps of a closure's variables, which `_closure` reads by name
                return tuple(map(get, x.items))
            case "build_list":
                return calls.new_list(tuple(map(get, x.items)))
            case "exhaust_iter" if len(found := every(get(x.value))) == x.count:
                return found
            case "getiter":
                value = get(x.value)
                return value if isinstance(value, Counter) else _iterator(value)
            case "iternext":
                return self._next(get(x.value))
            case "pair_first" | "pair_second":
                return get(x.value)[x.op == "pair_second"]
            case "cast":
                return get(x.value)
            case "null" | "undef":
                return None
            case "make_function":
                return self._closure(x)
        raise Unsupported

    def _next(self, iterator: Counter | Items) -> tuple[Any, Any]:
        """The next item, and whether there is one."""
        if isinstance(iterator, Counter):
            found = iterator.advance()
            self.turns_left[self.label] = iterator.left
            return found
        self.turns_left[self.label] = 0  # so that it is unrolled
        item = next(iterator, iterator)
        return item, item is not iterator

    def _call(self, function: Any, args: tuple, keywords: dict[str, Any]) -> Any:
        if function is map:  # run whole, as a generator is
            rows = zip(*map(items, args[1:]), strict=False)
            results = Items(self._call(args[0], row, {}) for row in rows)
            return Generator(lambda: calls.new_list(results))
        function = outer(function) if is_theirs(function) or function is rk4 else function
        if not isinstance(function, Closure):
            return calls.call(function, *args, **keywords)
        tape().needed |= any(isinstance(x, Closure) for x in (*args, *keywords.values()))
        frame = Frame(function, self.flows, args, keywords)
        return Generator(frame.generate) if frame.code.co_flags & CO_GENERATOR else frame.run()

    def _closure(self, made: ir.Expr) -> Closure:
        code: CodeType = made.code
        given = made.defaults or ()
        defaults = self.get(given) if isinstance(given, ir.Var) else tuple(map(self.get, given))
        cells = tuple(CellType(None) for _ in code.co_freevars)
        function = FunctionType(code, self.scope, None, defaults, cells)
        own = self.code.co_cellvars
        return Closure(function, lambda name: self.get(name) if name in own else self.free(name))


def _iterator(value: Any) -> Counter | Items:
    return Counter(value) if isinstance(value, Range) else items(value)


@lru_cache(256)
def _saved(code: CodeType) -> set[str]:
    return {x.argval for x in dis.get_instructions(code) if x.opname == "LOAD_FAST_AND_CLEAR"}


def _flow(function: FunctionType) -> Flow:
    code = function.__code__
    stores = (x.argval for x in dis.get_instructions(code) if x.opname == "STORE_DEREF")
    if not set(stores).isdisjoint(code.co_freevars):
        raise Unsupported("nonlocal")
    return Flow(run_frontend(function).blocks, code.co_cellvars)
