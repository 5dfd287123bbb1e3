"""Primitives for kernels that run as many threads. They exist in compiled code alone."""

from typing import Any

from llvmlite import ir
from numba import types

from .primitives import primitive


def _lower_claim(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    counter = context.make_array(signature.args[0])(context, builder, args[0])
    return builder.atomic_rmw("add", counter.data, ir.IntType(64)(1), "monotonic")


@primitive(lambda counter: types.int64, _lower_claim)
def claim(counter: Any) -> Any:
    """Give `counter[0]`, an int64, and add 1 to it. No two threads get the same number."""


def _on_singles(name: str) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType()] * len(args))
        return builder.call(builder.module.declare_intrinsic(name, [ir.FloatType()], kind), args)

    return lower


def _single(*kinds: Any) -> Any:
    return types.float32 if set(kinds) == {types.float32} else None


@primitive(lambda a, b, c: _single(a, b, c), _on_singles("llvm.fma"))
def fma32(a: Any, b: Any, c: Any) -> Any:
    """`a * b + c` in float32, rounded once."""


@primitive(lambda a, b: _single(a, b), _on_singles("llvm.minnum"))
def min32(a: Any, b: Any) -> Any:
    """The smaller of two float32 values."""
