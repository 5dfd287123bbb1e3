"""One call of a function: the meaning of each statement of Numba's intermediate form."""

import builtins
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, is_dataclass
from functools import cached_property, partial
from inspect import CO_GENERATOR, getattr_static, signature
from types import CellType, FunctionType, MethodType
from typing import Any

from numba.core import ir
from numba.core.unsafe import eh

from ..nodes import leaves
from ..owners import OURS, cells, in_library
from . import builtin
from .bytecode import END, RESULT, Name, flow_of
from .elementwise import evaluate, is_true
from .indexing import getitem, setitem
from .iterators import Counter, Generator, Range, every, items
from .merging import VARYING, Doubtful, Unusable
from .numbers import any_of, check, is_number, known, negation, stop, unboxed
from .paths import Ended, Walk
from .recorder import Rules, Unsupported, recorder
from .values import List, admitted, like

MOST_STATEMENTS = 1_000_000  # which bounds the time that tracing takes
DEEPEST = 40  # calls within calls
# Where these come from known values, Python would raise too, so they become checks.
_REAL_ERRORS = {"getitem": LookupError, "binop": ZeroDivisionError}
_NOT_USERS = re.compile("^<(string|dynamic)|-packages")  # generated, unpickled or installed code


@dataclass(eq=False)
class Closure:
    function: FunctionType
    free: Callable[[str], Any]  # gives the value of a free variable
    rules: Rules

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        """`functools.partial` takes only what can be called."""
        return call(self, *args, **keywords)


def call(function: Any, *args: Any, **keywords: Any) -> Any:
    """Trace a call of anything."""
    if isinstance(function, partial):
        fixed = {name: admitted(x) for name, x in function.keywords.items()}
        return call(function.func, *admitted(function.args), *args, **fixed | keywords)
    if isinstance(function, MethodType) and _is_followed(function.__func__):
        return call(function.__func__, admitted(function.__self__), *args, **keywords)
    if isinstance(function, type) and is_dataclass(function):
        return _built(function, args, keywords)
    if getattr(function, "__objclass__", None) is object and function.__name__ == "__setattr__":
        return _set_attribute(*args)  # as a frozen dataclass does
    if function is call_by_name:
        return call(args[0], **dict(zip(args[1], every(args[2]), strict=True)))
    if function is getattr and len(args) == 2:
        return _attribute(*args)
    if closure := _closure_of(_map if function is map else function):
        frame = Frame(closure, args, keywords)
        if frame.code.co_flags & CO_GENERATOR:
            return Generator(frame.run)
        return _from_numba(frame.run()) if hasattr(function, "py_func") else frame.run()
    if _is_followed(method := getattr_static(type(function), "__call__", None)):
        return call(method, function, *args, **keywords)
    try:
        return builtin.call(function, *args, **keywords)
    except TypeError as error:  # such as an argument that our rule does not take
        raise Unsupported(f"this use of {builtin.name_of(function)}") from error


def _from_numba(result: Any) -> Any:
    return like(result, map(_from_numba, result)) if isinstance(result, tuple) else unboxed(result)


def call_by_name(function: Callable, names: Sequence[str], values: Sequence[Any]) -> Any:
    """In place of a call with `**`, which Numba cannot read."""
    return function(**dict(zip(names, values, strict=True)))


def _map(function: Callable, *iterables: Any) -> Iterator[Any]:
    for row in zip(*iterables):  # noqa: B905
        yield function(*row)


def _is_followed(value: Any) -> bool:
    if not isinstance(value, FunctionType) or builtin.has_rule(value) or in_library(value):
        return False
    return str(value.__module__).partition(".")[0] not in ("scipy", "pandas")


def _closure_of(value: Any) -> Closure | None:
    if isinstance(value, Closure):
        return value
    function = value
    if type(value).__module__.startswith("numba."):  # njit's, or vectorize's with its dispatcher
        function = getattr(getattr(value, "_dispatcher", value), "py_func", None)
    if not _is_followed(function):
        return None
    rules = Rules.PYTHON if function is value else Rules.NUMBA
    if str(function.__module__).startswith(OURS):
        rules = recorder().rules if function is _map else Rules.UNCHECKED
    return Closure(function, lambda name: admitted(cells(function)[name]), rules)


def _attribute(holder: Any, name: str) -> Any:
    found = getattr_static(type(holder), name, None)
    if isinstance(found, property) and _is_followed(found.fget):
        return call(found.fget, holder)
    if isinstance(found, cached_property) and not known(*vars(holder).values()):
        raise Unsupported("a cached_property in place of a property")
    return builtin.attribute(holder, name)


def _item(holder: Any, key: Any) -> Any:
    method = getattr(type(holder), "__getitem__", None)
    return call(method, holder, key) if _is_followed(method) else getitem(holder, key)


def _binary(function: Callable, a: Any, b: Any, otherwise: Callable = builtin.binary) -> Any:
    """A user's class may have operators of its own."""
    name = function.__name__.rstrip("_")
    if _is_followed(getattr(type(a), f"__i{name}__", None)):
        raise Unsupported("a class that changes in place")
    for holder, other, method in ((a, b, f"__{name}__"), (b, a, f"__r{name}__")):
        if not is_number(holder) and _is_followed(found := getattr(type(holder), method, None)):
            return call(found, holder, other)
    return otherwise(function, a, b)


def _built(kind: Any, args: tuple, keywords: dict[str, Any]) -> Any:
    now, made = recorder(), object.__new__(kind)
    now.building.add(site := (id(made), now.guard, now.loop))
    try:
        call(kind.__init__, made, *args, **keywords)
    finally:
        now.building.remove(site)
    return made


def _set_attribute(holder: Any, name: str, value: Any) -> None:
    """Only `__init__` may do this, outside any branch, since all paths share the object."""
    now = recorder()
    if (id(holder), now.guard, now.loop) not in now.building:
        raise Unsupported("a change to an object")
    object.__setattr__(holder, name, value)


class Frame(Walk):
    def __init__(self, closure: Closure, args: tuple, keywords: dict[str, Any]) -> None:
        function, self.closure = closure.function, closure
        self.code, self.scope = function.__code__, function.__globals__
        super().__init__(flow_of(self.code, self.code.co_filename))
        bound = signature(function, follow_wrapped=False).bind(*args, **keywords)
        bound.apply_defaults()
        self.args = [admitted(x) for x in bound.arguments.values()]
        ours = str(function.__module__).startswith((OURS, "fastcog."))
        self.is_users = not (ours or _NOT_USERS.search(self.code.co_filename))
        self.errors: set[type] = set()  # that may have reached a handler

    def run(self, consumer: Any = None) -> Any:
        """A generator gives its items to the consumer."""
        now, self.consumer = recorder(), consumer
        rules, now.rules = now.rules, self.closure.rules
        now.depth += 1
        try:
            if now.depth > DEEPEST:
                raise Unsupported("recursion to a depth that may vary")
            return super().run()
        finally:
            now.rules, now.depth = rules, now.depth - 1

    def run_block(self, label: int) -> None:
        now, self.label = recorder(), label
        outer = now.caught
        now.caught = [] if label in self.flow.tried else outer
        try:
            for statement in self.flow.blocks[label].body:
                if self.is_users:
                    now.place = self.code.co_filename, statement.loc.line
                self._execute(statement)
        except (Ended, Unsupported):
            raise
        except Exception as error:
            operator = getattr(getattr(statement, "value", None), "op", "")
            if not isinstance(error, _REAL_ERRORS.get(operator, ())):
                raise Unsupported from error
            self._raise(error)
        finally:
            now.caught = outer

    def _raise(self, error: Any) -> None:
        if recorder().caught is not None:
            raise Unsupported("an exception that is raised within `try`")
        stop(True, error() if isinstance(error, type) else error)
        recorder().guard.end()

    def _execute(self, statement: Any) -> None:
        now, get = recorder(), self.get
        now.statements += 1
        if now.statements > MOST_STATEMENTS:
            raise Unsupported("a loop that is too long")
        match statement:
            case ir.Assign(value=ir.Var(name=name)) if self._is_set_aside(name):
                if name in self.variables:
                    self.variables[statement.target.name] = self.variables[name]
                else:
                    self.variables.pop(statement.target.name, None)
            case ir.Assign():
                self.variables[statement.target.name] = self._value(statement.value)
            case ir.SetItem():
                setitem(get(statement.target), get(statement.index), get(statement.value))
            case ir.SetAttr():
                _set_attribute(get(statement.target), statement.attr, get(statement.value))
            case ir.Jump():
                self.go(statement.target, now.guard)
            case ir.Branch():
                self.leave_if(is_true(get(statement.cond)), statement.truebr)
                self.go(statement.falsebr, now.guard)
            case ir.Return():
                self.variables[RESULT] = get(statement.value)
                self.go(END, now.guard)
            case ir.Raise() if statement.exception:
                self._raise(get(statement.exception))
            case ir.StaticRaise():  # Numba does not pass it on to an outer `try`
                raise Unsupported("an exception that its `try` does not catch")
            case _:
                raise Unsupported

    def _is_set_aside(self, name: str) -> bool:
        """Numba's temporaries and a comprehension's saved variable may be copied unassigned."""
        return name.startswith("$") or name.partition(".")[0] in self.flow.saved

    def get(self, variable: ir.Var | str) -> Any:
        name = variable if isinstance(variable, str) else variable.name
        if name not in self.variables:
            raise Unsupported("a variable that is read before it is given a value")
        value = self.variables[name]
        if isinstance(value, Doubtful):
            error = UnboundLocalError("a variable is read before it is given a value")
            check(negation(value.assigned), error)
            value = value.value
        if isinstance(value, Unusable):
            raise Unsupported(VARYING)
        return value

    def _value(self, value: Any) -> Any:
        match value:
            case ir.Var():
                return self.get(value)
            case ir.Arg():
                return self.args[value.index]
            case ir.Const():
                return value.value
            case ir.Global(value=Name(name)):
                if name not in self.scope and not hasattr(builtins, name):
                    raise Unsupported(f"the undefined name {name}")
                return admitted(self.scope[name]) if name in self.scope else getattr(builtins, name)
            case ir.Global():  # one that Numba has put in, such as `slice`
                return value.value
            case ir.FreeVar():
                return self.closure.free(value.name)
            case ir.Yield():
                self.variables[RESULT] = None
                done = self.consumer(self.get(value.value))
                return None if done is None else self.leave_if(done, END)
        return self._expression(value)

    def _expression(self, x: ir.Expr) -> Any:
        get = self.get
        match x.op:
            case "binop":
                return _binary(x.fn, get(x.lhs), get(x.rhs))
            case "inplace_binop":
                return _binary(x.immutable_fn, get(x.lhs), get(x.rhs), builtin.in_place)
            case "unary":
                return evaluate(x.fn, get(x.value))
            case "call" if not x.varkwarg:
                args = *map(get, x.args), *(every(get(x.vararg)) if x.vararg else ())
                return self._call(get(x.func), args, {name: get(v) for name, v in x.kws})
            case "getattr":
                return _attribute(get(x.value), x.attr)
            case "getitem":
                return _item(get(x.value), get(x.index))
            case "static_getitem":
                return _item(get(x.value), x.index)
            case "build_tuple":
                return tuple(map(get, x.items))
            case "build_list":
                return List(map(get, x.items))
            case "build_set" if known(*leaves(members := tuple(map(get, x.items)))):
                return frozenset(members)
            case "build_map" if known(*leaves(keys := tuple(get(key) for key, _ in x.items))):
                return dict(zip(keys, (get(value) for _, value in x.items), strict=True))
            case "exhaust_iter" if len(found := every(get(x.value))) == x.count:
                return found
            case "getiter":
                value = get(x.value)
                if isinstance(value, Range | range):
                    return Counter(value)
                return value if isinstance(value, Counter) else items(value)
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

    def _next(self, iterator: Any) -> tuple[Any, Any]:
        """The next item, and whether there is one."""
        head = self.flow.heads.get(self.label)
        if isinstance(iterator, Counter):
            found = iterator.advance()
            self.turns_left[head] = iterator.left
            return found
        self.turns_left[head] = 0  # a loop over anything but a range is always unrolled
        item = next(iterator, iterator)
        return item, item is not iterator

    def _call(self, function: Any, args: tuple, keywords: dict[str, Any]) -> Any:
        if function is eh.mark_try_block or function is eh.end_try_block:
            return None
        if function is eh.exception_check:
            caught = recorder().caught or []
            self.errors.update(error for _, error in caught)
            return any_of(condition for condition, _ in caught)
        if function is eh.exception_match:
            return self._matches(args[1])
        return call(function, *args, **keywords)

    def _matches(self, handled: Any) -> bool:
        answers = {issubclass(error, handled) for error in self.errors}
        if len(answers) > 1 or (answers == {False} and Exception in self.errors):
            raise Unsupported("a handler for only some of what may be raised")
        return answers.pop()

    def _closure(self, made: ir.Expr) -> Closure:
        code, given = made.code, made.defaults or ()
        defaults = self.get(given) if isinstance(given, ir.Var) else tuple(map(self.get, given))
        blanks = tuple(CellType(None) for _ in code.co_freevars)
        function = FunctionType(code, self.scope, None, defaults, blanks)
        when_made = {x: self.variables.get(x) for x in self.flow.saved & {*code.co_freevars}}

        def free(name: str) -> Any:
            # From Python 3.12, a comprehension's variable shares its name with the function's.
            if name in when_made and self.variables.get(name) is not when_made[name]:
                raise Unsupported("a function that outlasts its turn of a comprehension")
            return self.get(name) if name in self.code.co_cellvars else self.closure.free(name)

        return Closure(function, free, recorder().rules)
