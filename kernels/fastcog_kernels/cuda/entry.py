"""One thread's part of a slice: it reads a kernel's arguments, and calls it until time is up."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from .packing import WORD, read

NAME = "fastcog_work"
TO_SHARED = "fastcog_to_shared"  # from an ordinary address to one within shared memory
GLOBAL, SHARED = 1, 3  # address spaces
FAULTED = -1
_CLOCK = "llvm.readcyclecounter"


def entry(compiled: Any, staged: bool) -> str:
    """LLVM code for `NAME(fixed, own, thread, cycles)`, in Numba's calling convention.

    `fixed` and `own` are the addresses of packed arguments, and `staged` says that the first is in
    shared memory. It gives twice the steps taken, plus 1 if there is more to do; or FAULTED.
    """
    context, signature, module = compiled.target_context, compiled.signature, ir.Module()
    kind = ir.FunctionType(ir.IntType(32), [WORD.as_pointer(), *[WORD] * 4])
    function = ir.Function(module, kind, NAME)
    result, fixed, own, thread, cycles = function.args
    builder = ir.IRBuilder(function.append_basic_block())

    def give(value: Any) -> None:
        builder.store(value, result)
        builder.ret(kind.return_type(0))

    if staged:
        fixed = _call(builder, TO_SHARED, fixed)
    packed = _pointer(builder, fixed, SHARED if staged else GLOBAL), _pointer(builder, own, GLOBAL)
    args = [read(context, builder, *pair) for pair in zip(signature.args, packed, strict=False)]
    began, total = _call(builder, _CLOCK), cgutils.alloca_once_value(builder, WORD(0))
    builder.branch(again := function.append_basic_block())
    builder.position_at_end(again)
    call = compiled.fndesc, signature, [*args, thread]
    status, taken = context.call_internal_no_propagate(builder, *call)
    with builder.if_then(status.is_error, likely=False):
        give(WORD(FAULTED))
    builder.store(builder.add(builder.load(total), builder.shl(taken, WORD(1))), total)
    busy = builder.icmp_signed(">", taken, WORD(0))
    early = builder.icmp_unsigned("<", builder.sub(_call(builder, _CLOCK), began), cycles)
    with builder.if_then(builder.and_(busy, early), likely=True):
        builder.branch(again)
    give(builder.or_(builder.load(total), builder.zext(busy, WORD)))
    return str(module)


def _call(builder: Any, name: str, *args: Any) -> Any:
    kind = ir.FunctionType(WORD, [WORD] * len(args))
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _pointer(builder: Any, address: Any, space: int) -> Any:
    within = builder.inttoptr(address, WORD.as_pointer(space))
    return builder.addrspacecast(within, WORD.as_pointer())
