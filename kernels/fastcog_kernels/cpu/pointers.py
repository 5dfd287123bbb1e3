"""Reaching a task's functions through pointers, so that one kernel serves every task of a shape.

A *shape* is the sizes of a task's parameters, state, observation and set of actions. Each of the
task's functions is compiled alone, as an *entry*. A thread names the table of entries that it is
about to use in a thread-local variable, where the kernel looks it up.
"""

import ctypes
from collections import namedtuple
from collections.abc import Callable, Mapping
from functools import cache, cached_property, partial
from typing import Any

import numba
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from ..core.primitives import _primitive
from ..core.records import STREAM, Outcome, State, Stream
from ..core.slots import (
    DIMENSIONS,
    PARAMS,
    STATE_SIZE,
    Params,
    observe,
    step,
    test_start,
    train_start,
)
from .kernel import Kernel
from .link import CPU, link

_STEP, _OBSERVE, _TRAIN_START, _TEST_START = range(4)
_SIZES = "PARAMS", "STATE_SIZE", "DIMENSIONS"
_ENTRY = CPU._replace(kernel=partial(Kernel, no_cpython_wrapper=True), kind="entry")

_KEY_SYMBOL, _ADDRESS = "fastcog_entries_key", ctypes.c_void_p
_python = ctypes.pythonapi
_key = ctypes.PYFUNCTYPE(_ADDRESS)(("PyThread_tss_alloc", _python))()
ctypes.PYFUNCTYPE(ctypes.c_int, _ADDRESS)(("PyThread_tss_create", _python))(_key)
_set = ctypes.PYFUNCTYPE(ctypes.c_int, _ADDRESS, _ADDRESS)(("PyThread_tss_set", _python))
binding.add_symbol(_KEY_SYMBOL, _key)


def _signature(part: int, params: int, state_size: int, dimensions: int) -> Any:
    p, state, seen = (types.Tuple([types.float64] * n) for n in (params, state_size, dimensions))
    rng, outcome = numba.from_dtype(STREAM), types.Tuple([state, types.float64, types.boolean])
    return (outcome(p, state, types.int64, rng), seen(p, state), state(p, rng), state(p, rng))[part]


def _type_call(part: Any, params: Any, state_size: Any, dimensions: Any, args: Any) -> Any:
    constants = part, params, state_size, dimensions
    if all(isinstance(x, types.IntegerLiteral) for x in constants):
        return _signature(*(x.literal_value for x in constants)).return_type
    return None


def _table(builder: Any) -> Any:
    module, address = builder.module, cgutils.voidptr_t
    key = module.globals.get(_KEY_SYMBOL) or ir.GlobalVariable(module, address.pointee, _KEY_SYMBOL)
    get = cgutils.get_or_insert_function(
        module, ir.FunctionType(address, [address]), "PyThread_tss_get"
    )
    for attribute in ("readnone", "nounwind"):  # as good as true, so that it leaves the loops
        get.attributes.add(attribute)
    return builder.call(get, [key])


def _lower_call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    part, *sizes = (x.literal_value for x in signature.args[:-1])
    entry, convention = _signature(part, *sizes), context.call_conv
    kind = convention.get_function_type(entry.return_type, entry.args).as_pointer()
    table = builder.bitcast(_table(builder), kind.as_pointer())
    function = builder.load(cgutils.gep(builder, table, part))
    given = zip(
        cgutils.unpack_tuple(builder, args[-1]), signature.args[-1], entry.args, strict=True
    )
    values = [context.cast(builder, *value) for value in given]
    status, result = convention.call_function(
        builder, function, entry.return_type, entry.args, values
    )
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return result


@_primitive(_type_call, _lower_call)
def _call(part: int, params: int, state_size: int, dimensions: int, args: tuple) -> Any:
    """Call one of this thread's entries. All but `args` must be constants."""


def _to_step(p: Any, state: State, action: int, rng: Stream) -> Outcome:
    return _call(_STEP, PARAMS, STATE_SIZE, DIMENSIONS, (p[:], state, action, rng))


def _to_observe(p: Any, state: State) -> State:
    return _call(_OBSERVE, PARAMS, STATE_SIZE, DIMENSIONS, (p[:], state))


def _to_train_start(p: Any, rng: Stream) -> State:
    return _call(_TRAIN_START, PARAMS, STATE_SIZE, DIMENSIONS, (p[:], rng))


def _to_test_start(p: Any, rng: Stream) -> State:
    return _call(_TEST_START, PARAMS, STATE_SIZE, DIMENSIONS, (p[:], rng))


def _step(params: State, state: State, action: int, rng: Stream) -> Outcome:
    return step(Params(*params), state, action, rng)


def _observe(params: State, state: State) -> State:
    return observe(params, state)


def _train_start(params: State, rng: Stream) -> State:
    return train_start(Params(*params), rng)


def _test_start(params: State, rng: Stream) -> State:
    return test_start(Params(*params), rng)


_PARTS: dict[str, tuple[Callable, Callable]] = {
    "step": (_to_step, _step),
    "observe": (_to_observe, _observe),
    "train_start": (_to_train_start, _train_start),
    "test_start": (_to_test_start, _test_start),
}


@cache
def _unnamed(count: int) -> type:
    return namedtuple("Params", [f"p{index}" for index in range(count)])


class Entries:
    """The functions of a task that are `named`, compiled or loaded when they are first used."""

    def __init__(self, bindings: Mapping[str, Any], named: set[str]) -> None:
        self._sizes = [bindings[name] for name in _SIZES]
        self._kernels = {name: link(_PARTS[name][1], bindings, _ENTRY) for name in named}
        self.stand_ins: dict[str, Any] = {name: _PARTS[name][0] for name in named}
        """What a kernel is linked with, in place of those functions and the task's parameters."""
        self.stand_ins["Params"] = _unnamed(bindings["PARAMS"])
        # A task that wraps this one has sizes of its own.
        self.stand_ins |= {f"{__name__}.{name}": bindings[name] for name in _SIZES}

    def call(self, kernel: Kernel, *args: Any) -> Any:
        """Call a kernel that was linked with `stand_ins`."""
        _set(_key, self._addresses)
        return kernel(*args)

    @cached_property
    def _addresses(self) -> Any:
        return (_ADDRESS * len(_PARTS))(*(self._address(*part) for part in enumerate(_PARTS)))

    def _address(self, part: int, name: str) -> int | None:
        if name not in self._kernels:
            return None
        kernel, signature = self._kernels[name], _signature(part, *self._sizes)
        kernel.prepare(signature)
        result = kernel.function.overloads[signature.args]
        return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)
