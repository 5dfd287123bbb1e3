"""How Python and the kernels call a function that was rendered from its graph.

An optimised kernel has the function inlined. A quick one calls it through a pointer, and so serves
every task of a *shape*: the sizes of the parameters, the state and the observation. Each function
is then compiled alone, as an *entry*, and a thread names its entries in a thread-local variable.
"""

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types

from ..core.primitives import primitive
from ..core.records import Stream
from ..graph.nodes import Graph, Stopped, leaves, mapped
from .cache import remembered
from .digests import environment, hashed
from .kernel import compiling
from .render import render, share_tables
from .shim import Helper, Quick, codegen, global_compiler_lock, library_of

_WORD = ir.IntType(64)
_WORDS = _WORD.as_pointer()
_RENDERED = ir.FunctionType(ir.IntType(1), [_WORDS] * 3)

_KEY_SYMBOL, _ADDRESS = "fastcog_entries_key", ctypes.c_void_p
_python = ctypes.pythonapi
_key = ctypes.PYFUNCTYPE(_ADDRESS)(("PyThread_tss_alloc", _python))()
ctypes.PYFUNCTYPE(ctypes.c_int, _ADDRESS)(("PyThread_tss_create", _python))(_key)
_set = ctypes.PYFUNCTYPE(ctypes.c_int, _ADDRESS, _ADDRESS)(("PyThread_tss_set", _python))
binding.add_symbol(_KEY_SYMBOL, _key)

_primitives: dict[str, Callable] = {}
_addresses: dict[str, tuple[int, Any]] = {}  # of each entry, with the library that holds it


@dataclass(frozen=True)
class Traced:
    """What fills a slot. Plain Python calls the function, and compiled code its graph."""

    function: Callable
    graph: Graph
    entry: int  # its place among a task's `Entries`
    flagged: bool = False  # whether it gives `(results, failed)`, and not the results alone
    narrow: bool = False  # as in `render`

    def __call__(self, *args: Any) -> Any:
        return (self.function(*args), False) if self.flagged else self.function(*args)

    def inlined(self) -> tuple[Callable, str]:
        """A primitive that a kernel may call, and a text that changes when its code does."""
        share_tables(self.graph)
        name = f"graph_{hashed(self.graph.digest, self.narrow)}"

        @cache
        def library() -> Any:
            return library_of(Helper, render(self.graph, name, "alwaysinline", self.narrow))

        def callee(context: Any, builder: Any) -> Any:
            context.add_linking_libs([library()])
            return builder.module.globals.get(name) or ir.Function(builder.module, _RENDERED, name)

        return self._primitive(name, callee)

    def by_pointer(self) -> tuple[Callable, str]:
        shape = mapped(lambda node: node.type, (self.graph.inputs, self.graph.results))
        return self._primitive(hashed(self.entry, shape), partial(_entry_of_thread, self.entry))

    def _primitive(self, name: str, callee: Callable) -> tuple[Callable, str]:
        text = hashed(name, self.flagged)
        if text not in _primitives:
            result = _numba_type(self.graph.results)
            result = types.Tuple([result, types.boolean]) if self.flagged else result

            def typer(first: Any, second: Any, action: Any = None, rng: Any = None) -> Any:
                return result

            lower = partial(self._lower, callee)
            _primitives[text] = primitive(typer, lower)(lambda *args: None)
        return _primitives[text], text

    def _lower(
        self, callee: Callable, context: Any, builder: Any, signature: Any, args: Any
    ) -> Any:
        graph, places = self.graph, iter(range(len(leaves(self.graph.results))))
        with builder.goto_entry_block():
            sizes = len(graph.inputs), len(leaves(graph.results)) + 1
            arrays = [builder.alloca(ir.ArrayType(_WORD, size)) for size in sizes]
        inputs, results = (builder.bitcast(array, _WORDS) for array in arrays)
        numbers, stream = [], _WORDS(None)
        for value, kind in zip(args, signature.args, strict=True):
            if isinstance(kind, types.Record):
                stream = builder.bitcast(value, _WORDS)
            elif issubclass(type(kind), types.BaseTuple):
                numbers += [(builder.extract_value(value, i), x) for i, x in enumerate(kind.types)]
            else:
                numbers.append((value, kind))
        for node, (value, kind) in zip(graph.inputs, numbers, strict=True):
            word = builder.bitcast(context.cast(builder, value, kind, _numba_type(node)), _WORD)
            builder.store(word, builder.gep(inputs, [_WORD(node.value)]))
        failed = builder.call(callee(context, builder), [inputs, stream, results])

        def read(kind: Any) -> Any:
            if issubclass(type(kind), types.BaseTuple):
                return context.make_tuple(builder, kind, list(map(read, kind.types)))
            word = builder.load(builder.gep(results, [_WORD(next(places))]))
            convert = builder.trunc if kind == types.boolean else builder.bitcast
            return convert(word, context.get_value_type(kind))

        found = read(_numba_type(graph.results))
        if self.flagged:
            return context.make_tuple(builder, signature.return_type, [found, failed])
        return found


def _numba_type(results: Any) -> Any:
    if isinstance(results, tuple):
        return types.Tuple(list(map(_numba_type, results)))
    return {"bool": types.boolean, "int64": types.int64, "float64": types.float64}[results.type]


def _entry_of_thread(entry: int, context: Any, builder: Any) -> Any:
    module, table = builder.module, _RENDERED.as_pointer().as_pointer()
    if _KEY_SYMBOL not in module.globals:
        ir.GlobalVariable(module, _WORD, _KEY_SYMBOL)
        get = ir.Function(module, ir.FunctionType(table, [_WORDS]), "PyThread_tss_get")
        for attribute in ("readnone", "nounwind"):  # so that LLVM moves the call out of loops
            get.attributes.add(attribute)
    entries = builder.call(module.globals["PyThread_tss_get"], [module.globals[_KEY_SYMBOL]])
    return builder.load(builder.gep(entries, [_WORD(entry)]))


def address_of(graph: Graph) -> int:
    """That of its entry, which is compiled or loaded if need be."""
    name = f"entry_{graph.digest}"

    @global_compiler_lock
    def load() -> None:
        if name not in _addresses:
            share_tables(graph)
            library = cache(lambda: library_of(Quick, render(graph, name)))
            key = name, environment(), codegen().magic_tuple()
            stored = remembered(key, lambda: library().serialize_using_object_code())
            found = (
                library()
                if library.cache_info().currsize
                else codegen().unserialize_library(stored)
            )
            _addresses[name] = found.get_pointer_to_function(name), found

    if name not in _addresses:
        compiling(load)
    return _addresses[name][0]


def run(graph: Graph, *args: Any, rng: Stream = None) -> Any:
    """As `interpret`, in compiled code."""
    given = zip(graph.inputs, leaves(args), strict=True)
    inputs = np.array([np.array(x, node.type).view(np.int64) for node, x in given])
    results = np.zeros(len(leaves(graph.results)) + 1, np.int64)
    stream = np.array([rng.item() if rng is not None else (0,) * 4], np.uint64)
    function = ctypes.CFUNCTYPE(ctypes.c_uint8, *[_ADDRESS] * 3)(address_of(graph))
    if function(*(array.ctypes.data for array in (inputs, stream, results))) & 1:
        node = graph.nodes[results[-1]]
        raise Stopped(node.value.failure if node.op == "loop" else node.value)
    if rng is not None:
        rng.s0, rng.s1, rng.s2, rng.s3 = stream[0]
    words = iter(results)

    def read(node: Any) -> Any:
        return bool(next(words)) if node.type == "bool" else next(words).view(node.type).item()

    return mapped(read, graph.results)


class Entries:
    def __init__(self, graphs: Sequence[Graph]) -> None:
        self.graphs = graphs

    def call(self, kernel: Callable, *args: Any) -> Any:
        """Call a kernel that was linked to reach these by pointer."""
        _set(_key, self._table)
        return kernel(*args)

    @cached_property
    def _table(self) -> Any:
        return (_ADDRESS * len(self.graphs))(*map(address_of, self.graphs))
