"""Which of `arithmetic`'s functions stands for an operator or a built-in, on which types."""

import operator as op
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core.errors import TypingError

from . import arithmetic as python

PRODUCTS = 16  # the largest power that is multiplied out

_INT, _FLOAT, _BOOL = types.int64, types.float64, types.boolean
_DIVISIONS = {f: python.dividing(f) for f in (op.truediv, op.floordiv, op.mod, divmod)}
_COMPARISONS = {f: python.comparing(f) for f in (op.eq, op.ne, op.lt, op.le, op.gt, op.ge)}
_ON_FLOATS: dict[Any, Any] = _DIVISIONS | {
    op.pow: python.power,
    int: python.whole,
    round: python.nearest,
}
_ON_INTEGERS: dict[Any, Any] = _DIVISIONS | {
    op.add: python.add,
    op.sub: python.sub,
    op.mul: python.mul,
    op.pow: python.whole_power,
    op.lshift: python.lshift,
    op.rshift: python.rshift,
    op.neg: python.neg,
    abs: python.magnitude,
    int: python.same,
    round: python.same,
}
UFUNCS: dict[Any, Any] = {
    **{op.add: np.add, op.sub: np.subtract, op.mul: np.multiply, op.truediv: np.divide},
    **{op.floordiv: np.floor_divide, op.mod: np.remainder, op.pow: np.power, op.neg: np.negative},
    **{op.lshift: np.left_shift, op.rshift: np.right_shift, op.invert: np.invert},
    **{op.and_: np.bitwise_and, op.or_: np.bitwise_or, op.xor: np.bitwise_xor},
    **{op.eq: np.equal, op.ne: np.not_equal, op.lt: np.less, op.le: np.less_equal},
    **{op.gt: np.greater, op.ge: np.greater_equal},
}
REPLACED = {*UFUNCS, *_ON_INTEGERS, float, sum, pow}


class Operand(NamedTuple):
    """What the source tells of an operand, and its type does not."""

    numpy: bool = False  # it is surely one of NumPy's numbers, and not Python's
    constant: int | None = None
    negated: bool = False
    masking: bool = False  # it is the b of `a & ~b`, where Python's Booleans and NumPy's agree


Choice = tuple[Callable, tuple[Any, ...]] | None


@cache
def choose(function: Any, kinds: tuple[Any, ...], operands: tuple[Operand, ...]) -> Choice:
    """A function and the types to give it, or None where Numba's own is right."""
    function = op.pow if function is pow else function
    kinds = tuple(x.dtype if isinstance(x, types.IntEnumMember) else x for x in kinds)
    if function is sum and kinds and isinstance(kinds[0], types.UniTuple | types.List):
        return (python.total, kinds) if {kinds[0].dtype, *kinds[1:]} == {_INT} else None
    if not all(isinstance(x, types.Integer | types.Float | types.Boolean) for x in kinds):
        return None
    if function in UFUNCS:
        pairs = zip(kinds, operands, strict=False)
        numpy = [x.numpy or kind not in (_INT, _FLOAT, _BOOL) for kind, x in pairs]
        if any(numpy):
            return _for_numpy(function, kinds, numpy, operands)
    return _for_python(function, kinds, operands)


def _for_python(function: Any, kinds: tuple[Any, ...], operands: tuple[Operand, ...]) -> Choice:
    real = [isinstance(kind, types.Float) for kind in kinds]
    wide = (_FLOAT if any(real) or function is float else _INT,) * len(kinds)
    if function is float:
        return None if kinds == wide else (python.same, wide)
    if types.uint64 in kinds and not any(real):
        return (python.signed, kinds) if function is int else None
    if function is round and len(kinds) == 2:
        if real[1] or (real[0] and operands[0].numpy):
            return None
        return python.rounded if real[0] else python.rounded_whole, (wide[0], _INT)
    if function is op.invert and kinds == (_BOOL,):
        if operands[0].masking:
            return python.complement, wide
        raise TypingError("~ on a Boolean gives -1 or -2 in Python: use not")
    if function in _COMPARISONS:
        pairs = zip(kinds, operands, strict=True)
        large = any(k == _INT and not _within(x.constant, python.EXACT) for k, x in pairs)
        return (_COMPARISONS[function], kinds) if large and any(real) else None
    if function is op.pow and len(kinds) == 2:
        exponent = operands[1]
        if any(real) or exponent.negated or (exponent.constant or 0) < 0:
            if _within(exponent.constant, PRODUCTS):
                return python.power_of(exponent.constant or 0), (_FLOAT, _INT)
            return python.power, (_FLOAT, _FLOAT)
    chosen = (_ON_FLOATS if any(real) else _ON_INTEGERS).get(function)
    return (chosen, wide) if chosen and chosen.__code__.co_argcount == len(kinds) else None


def _for_numpy(
    function: Any, kinds: tuple[Any, ...], numpy: list[bool], operands: tuple[Operand, ...]
) -> Choice:
    """NumPy's floats give infinity or NaN where Python's raise, and its small types stay small."""
    samples = [np.dtype(str(kind)).type(1) for kind in kinds]
    kind = np.result_type(*(x if own else x.item() for x, own in zip(samples, numpy, strict=True)))
    if kind == np.int64:
        return _for_python(function, kinds, operands)
    if kind == np.float64 or (function in _COMPARISONS and kind != np.float32):
        return None
    unsigned = all(sample.dtype.kind == "u" for sample in samples)
    return python.narrowed(UFUNCS[function], kind.type, unsigned), kinds


def _within(constant: int | None, limit: int) -> bool:
    return constant is not None and abs(constant) <= limit
