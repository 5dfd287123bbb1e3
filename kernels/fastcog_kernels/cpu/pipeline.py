"""Numba's compiler, with passes that make a user's function mean what it means in Python.

Before types are inferred, each operator and numeric built-in becomes a call of a `_Pending`. Once
the operands have types, that call goes to the function that `operators` chooses, or is put back.
"""

from collections.abc import Callable, Iterator
from typing import Any

from numba import types
from numba.core import ir
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions
from numba.core.typed_passes import NopythonTypeInference
from numba.core.untyped_passes import LiteralPropagationSubPipelinePass, LiteralUnroll

from .arithmetic import assigned
from .operators import REPLACED, choose
from .origins import Origins, maybe_unassigned, operands


class Pipeline(CompilerBase):
    def __init__(self, compiled: Callable[[Callable], Any], *args: Any) -> None:
        """`compiled` links and compiles one of our own functions."""
        super().__init__(*args)
        self.state.compiled = compiled

    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_watch_variables, LiteralUnroll)
        passes.add_pass_after(_defer_operators, LiteralPropagationSubPipelinePass)
        passes.add_pass_after(_settle_operators, NopythonTypeInference)
        passes.finalize()
        return [passes]


def _rewriting(rewrite: Callable[[Any], Callable[[Any, ir.Scope], Iterator[Any]]]) -> Any:
    """A pass from a function of the compiler's state, which gives what replaces each statement."""

    @register_pass(mutates_CFG=False, analysis_only=False)
    class Pass(FunctionPass):
        _name = f"fastcog{rewrite.__name__}"

        def __init__(self) -> None:
            super().__init__()

        def run_pass(self, state: Any) -> bool:
            replace = rewrite(state)
            for block in state.func_ir.blocks.values():
                block.body = [new for old in block.body for new in replace(old, block.scope)]
            state.func_ir._definitions = build_definitions(state.func_ir.blocks)
            return True

    return Pass


def _call(scope: ir.Scope, callee: Any, args: list[ir.Var], loc: ir.Loc) -> tuple[Any, Any]:
    """A statement that loads `callee`, and an expression that calls it."""
    load = ir.Assign(ir.Global("callee", callee, loc), scope.make_temp(loc), loc)
    return load, ir.Expr.call(load.target, args, (), loc)


@_rewriting
def _watch_variables(state: Any) -> Callable:
    """Numba reads zero from a variable that was never assigned. Give each such variable a flag."""
    first = state.func_ir.blocks[min(state.func_ir.blocks)]
    doubtful = sorted(maybe_unassigned(state.func_ir.blocks))
    flags = {name: first.scope.redefine(f"{name}_assigned", first.loc) for name in doubtful}
    start = first.body[0]

    def replace(statement: Any, scope: ir.Scope) -> Iterator[Any]:
        loc, is_assignment = statement.loc, isinstance(statement, ir.Assign)
        if statement is start:
            yield from (ir.Assign(ir.Const(False, loc), flag, loc) for flag in flags.values())
        names = [variable.name for variable in statement.list_vars()]
        if is_assignment:
            value = statement.value
            names = [
                x.name
                for x in (value.list_vars() if isinstance(value, ir.Expr) else [value])
                if isinstance(x, ir.Var)
            ]
        for name in filter(flags.__contains__, names):
            load, call = _call(scope, state.compiled(assigned), [flags[name]], loc)
            yield from (load, ir.Assign(call, scope.make_temp(loc), loc))
        yield statement
        if is_assignment and statement.target.name in flags:
            yield ir.Assign(ir.Const(True, loc), flags[statement.target.name], loc)

    return replace


class _Pending(types.Callable, types.Opaque):
    """An operation whose meaning waits for its operands' types. It is its own Numba type."""

    def __init__(self, written: ir.Expr, function: Any, origins: Origins, compiled: Any) -> None:
        self.written, self.function, self.compiled = written, function, compiled
        self.meant = written.immutable_fn if written.op == "inplace_binop" else function
        self.operands = tuple(origins.operand(x, written) for x in operands(written))
        self._numba_type_ = self
        super().__init__(f"pending {id(self)}")

    def resolve(self, context: Any, kinds: Any) -> tuple[Any, Any]:
        """The compiled function that it calls, or None for Numba's own, and the signature."""
        choice = choose(self.meant, tuple(map(types.unliteral, kinds)), self.operands)
        chosen = choice and self.compiled(choice[0])
        callee = context.resolve_value_type(chosen or self.function)
        return chosen, context.resolve_function_type(callee, choice[1] if choice else kinds, {})

    def get_call_type(self, context: Any, kinds: Any, keywords: Any) -> Any:
        return self.resolve(context, kinds)[1]

    def get_call_signatures(self) -> tuple[list, bool]:
        return [], True

    def get_impl_key(self, signature: Any) -> None:
        """None is ever lowered."""


@_rewriting
def _defer_operators(state: Any) -> Callable:
    origins, state.pending = Origins(state.func_ir.blocks), {}

    def function_of(value: ir.Expr) -> Any:
        if value.op == "call" and not (value.kws or value.vararg):
            called = origins.constant(value.func)
            return called if any(called is known for known in REPLACED) else None
        arithmetic = value.op in ("unary", "binop") and value.fn in REPLACED
        return value.fn if arithmetic or value.op == "inplace_binop" else None

    def replace(statement: Any, scope: ir.Scope) -> Iterator[Any]:
        value = statement.value if isinstance(statement, ir.Assign) else None
        if isinstance(value, ir.Global | ir.FreeVar) and value.name in ("len", "range", "slice"):
            value.name += "_"  # or Numba refuses a user's variable of that name
        if isinstance(value, ir.Expr) and (function := function_of(value)):
            pending = _Pending(value, function, origins, state.compiled)
            load, statement.value = _call(scope, pending, operands(value), value.loc)
            state.pending[id(statement)] = load
            yield load
        yield statement

    return replace


@_rewriting
def _settle_operators(state: Any) -> Callable:
    loads = set(map(id, state.pending.values()))

    def replace(statement: Any, scope: ir.Scope) -> Iterator[Any]:
        if load := state.pending.get(id(statement)):
            pending, call = load.value.value, statement.value
            kinds = tuple(state.typemap[x.name] for x in call.args)
            chosen, signature = pending.resolve(state.typingctx, kinds)
            del state.typemap[load.target.name], state.calltypes[call]
            if chosen:
                load.value.value, state.typemap[load.target.name] = chosen, types.Dispatcher(chosen)
                yield load
            else:
                statement.value = pending.written
            state.calltypes[statement.value] = signature
        if id(statement) not in loads:
            yield statement

    return replace
