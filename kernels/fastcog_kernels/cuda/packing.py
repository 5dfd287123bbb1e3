"""A kernel's argument as one array of words, so that it travels to the GPU in one copy.

An argument is made of tuples, numbers, records and contiguous arrays. The head of the array has
a word for each number, a place for each record, and a place and a shape for each array. A place
counts cells from the array's start, so the array may lie anywhere.
"""

from itertools import count
from struct import pack, unpack
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

CELL = 16  # bytes: the widest load, which must be aligned
WORD = ir.IntType(64)
ALIGNED = "fastcog_aligned"  # tells LLVM that a pointer is to a cell
_DATA = np.ndarray, np.void


class PackedArgs:
    def __init__(self, value: Any) -> None:
        leaves = _leaves(value, [])
        self.kind = tuple([(getattr(x, "dtype", type(x)), getattr(x, "ndim", 0)) for x in leaves])
        self.size = _whole_cells(8 * sum([1 + ndim for _, ndim in self.kind]))  # in bytes
        self.places: list[tuple[Any, int]] = []
        self.head: list[Any] = []
        for leaf in leaves:
            if isinstance(leaf, _DATA):
                self.head += self.size // CELL, *leaf.shape
                self.places.append((leaf, self.size))
                self.size += _whole_cells(leaf.nbytes)
            else:
                self.head += unpack("q", pack("d", leaf)) if isinstance(leaf, float) else (leaf,)

    def packed(self, words: np.ndarray | None = None) -> np.ndarray:
        """In these words, or in new ones."""
        words = np.zeros(self.size // 8, np.int64) if words is None else words
        words[: len(self.head)], raw = self.head, _bytes(words)
        for leaf, start in self.places:
            raw[start : start + leaf.nbytes] = _bytes(np.asarray(leaf))
        return words

    def find(self, leaf: np.ndarray, words: np.ndarray) -> np.ndarray:
        """One of the argument's arrays, as it stands in these words."""
        start = next(start for known, start in self.places if known is leaf)
        return np.ndarray(leaf.shape, leaf.dtype, words, start)

    def unpack(self, words: np.ndarray) -> None:
        """Bring the argument's arrays and records into line with these words."""
        for leaf, start in self.places:
            if isinstance(leaf, np.ndarray):
                _bytes(leaf)[:] = _bytes(words)[start : start + leaf.nbytes]
            else:
                fresh = np.ndarray((), leaf.dtype, words, start)
                for name in leaf.dtype.names:
                    leaf[name] = fresh[name]


def _leaves(value: Any, found: list) -> list:
    for item in value if isinstance(value, tuple) else (value,):
        if isinstance(item, tuple):
            _leaves(item, found)
        elif isinstance(item, np.ndarray) and not item.flags.c_contiguous:
            raise TypeError("only contiguous arrays can be packed")
        elif item is not None:
            found.append(item)
    return found


def _whole_cells(size: int) -> int:
    return size + -size % CELL


def _bytes(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1).view(np.uint8)


def read(context: Any, builder: Any, kind: Any, packed: Any) -> Any:
    """Emit the code that makes a value of this Numba type from a pointer to its packed words."""
    index, cell = count(), ir.ArrayType(WORD, CELL // 8)

    def word() -> Any:
        return builder.load(builder.gep(packed, [WORD(next(index))]))

    def place(pointer: Any) -> Any:
        start = builder.gep(builder.bitcast(packed, cell.as_pointer()), [word()])
        promise = ir.FunctionType(ir.VoidType(), [start.type])
        builder.call(cgutils.get_or_insert_function(builder.module, promise, ALIGNED), [start])
        return builder.bitcast(start, pointer)

    def array(kind: Any) -> Any:
        made = context.make_array(kind)(context, builder)
        data, shape = place(made.data.type), [word() for _ in range(kind.ndim)]
        strides = [WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
        for length in shape[:0:-1]:
            strides.insert(0, builder.mul(strides[0], length))
        layout = {"shape": shape, "strides": strides, "itemsize": strides[-1]}
        context.populate_array(made, data=data, meminfo=None, **layout)
        return made._getvalue()

    def value(kind: Any) -> Any:
        if issubclass(type(kind), types.BaseTuple):
            return context.make_tuple(builder, kind, [value(item) for item in kind.types])
        if isinstance(kind, types.Array):
            return array(kind)
        if isinstance(kind, types.Record):
            return place(context.get_value_type(kind))
        if kind == types.none:
            return context.get_dummy_value()
        if kind == types.float64:
            return builder.bitcast(word(), ir.DoubleType())
        if isinstance(kind, types.Integer | types.Boolean):
            return context.cast(builder, word(), types.int64, kind)
        raise TypeError(f"{kind} cannot be packed")

    return value(kind)
