"""What Numba's intermediate form tells of a variable before it has a type."""

from collections.abc import Iterator
from operator import and_
from types import ModuleType
from typing import Any

import numpy as np
from numba.core import analysis, ir
from numba.core.ir_utils import build_definitions

from .operators import REPLACED, Operand
from .substitutes import gives_numpy

_PARTS = {"getitem", "static_getitem", "getiter", "iternext", "pair_first", "exhaust_iter"}
_PLAIN_ATTRIBUTES = {"shape", "size", "ndim", "item", "tolist", "itemsize", "nbytes"}


class Origins:
    def __init__(self, blocks: dict[int, ir.Block]) -> None:
        self.definitions = build_definitions(blocks)
        self.numpy = set(self.definitions)  # those to which every definition gives NumPy's numbers
        while others := {
            name for name in self.numpy if not all(map(self._gives_numpy, self.definitions[name]))
        }:
            self.numpy -= others
        values = [x for found in self.definitions.values() for x in found if isinstance(x, ir.Expr)]
        conjunctions = (x for x in values if x.op == "binop" and x.fn is and_)
        terms = (term for x in conjunctions for term in operands(x) if term.name.startswith("$"))
        self.masks = {id(self._only(term)) for term in terms}

    def operand(self, variable: ir.Var, within: ir.Expr) -> Operand:
        value, only = self.constant(variable), self._only(variable)
        negated = isinstance(only, ir.Expr) and only.op == "unary" and only.fn.__name__ == "neg"
        whole = int(value) if isinstance(value, int | np.integer) else None
        masking = within.op == "unary" and id(within) in self.masks
        return Operand(variable.name in self.numpy, whole, negated and whole is None, masking)

    def constant(self, variable: ir.Var, depth: int = 0) -> Any:
        """The value of a global, a module's attribute or small sums of them. Otherwise None."""
        only = self._only(variable)
        if isinstance(only, ir.Const | ir.Global | ir.FreeVar):
            return only.value
        if not isinstance(only, ir.Expr) or depth > 8:
            return None
        if only.op == "getattr":
            holder = self.constant(only.value, depth + 1)
            return (
                getattr(holder, only.attr, None) if isinstance(holder, ModuleType | tuple) else None
            )
        if only.op in ("unary", "binop") and only.fn.__name__ in ("neg", "add", "sub", "mul"):
            values = [self.constant(part, depth + 1) for part in operands(only)]
            return only.fn(*values) if all(type(x) is int for x in values) else None
        return None

    def _only(self, variable: ir.Var) -> Any:
        """A variable's one definition, if it has just one."""
        found = list(self._definitions(variable, set()))
        return found[0] if len(found) == 1 else None

    def _definitions(self, variable: ir.Var, seen: set[str]) -> Iterator[Any]:
        if variable.name not in seen:
            seen.add(variable.name)
            for value in self.definitions[variable.name]:
                yield from self._definitions(value, seen) if isinstance(value, ir.Var) else [value]

    def _gives_numpy(self, value: Any) -> bool:
        if isinstance(value, ir.Var):
            return value.name in self.numpy
        if isinstance(value, ir.Global | ir.FreeVar | ir.Const):
            return _is_numpy(value.value)
        if not isinstance(value, ir.Expr):
            return False
        if value.op in ("unary", "binop", "inplace_binop"):
            arithmetic = value.op == "inplace_binop" or value.fn in REPLACED
            return arithmetic and any(map(self._gives_numpy, operands(value)))
        if value.op == "phi":
            return all(map(self._gives_numpy, value.incoming_values))
        if value.op == "call":  # a method of an array counts, through its attribute
            called = self.constant(value.func)
            given = any(map(self._gives_numpy, value.args)) and (called is abs or called is sum)
            return given or gives_numpy(called) or self._gives_numpy(value.func)
        if value.op == "getattr" and value.attr not in _PLAIN_ATTRIBUTES:
            holder = self.constant(value.value)
            return self._gives_numpy(value.value) or _is_numpy(getattr(holder, value.attr, None))
        return value.op in _PARTS and self._gives_numpy(value.value)


def maybe_unassigned(blocks: dict[int, ir.Block]) -> set[str]:
    """The variables that some path reads before it assigns them."""
    live, assigned = analysis.compute_use_defs(blocks)
    known = None
    while known != (known := sum(map(len, live.values()))):
        for label, block in blocks.items():
            for target in block.terminator.get_targets():
                live[label] |= live[target] - assigned[label]
    return {name for name in live[min(blocks)] if not name.startswith("$")}


def operands(expression: ir.Expr) -> list[ir.Var]:
    if expression.op == "call":
        return list(expression.args)
    return [expression.value] if expression.op == "unary" else [expression.lhs, expression.rhs]


def _is_numpy(value: Any) -> bool:
    if isinstance(value, tuple):
        return bool(value) and all(map(_is_numpy, value))
    return isinstance(value, np.generic | np.ndarray)
