"""From the LLVM code that Numba makes for the processor to PTX, the GPU's assembly language.

The GPU thus runs the very operations that the processor does, with the same checks. LLVM gives
each multiply and add its own rounding mode in PTX, which forbids the assembler to fuse them.
"""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

from ..cpu.render import TABLE
from .entry import NAME, TO_SHARED
from .packing import ALIGNED, CELL

TRIPLE = "nvptx64-nvidia-cuda"
OLDEST = 7, 0  # compute capability. Its PTX serves every later GPU.

# The functions that NVIDIA's library supplies. Only fmod, ldexp and nextafter are exact.
_NAMES = "acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp exp10 exp2 expm1 fmod"
_NAMES += " hypot ldexp lgamma log log10 log1p log2 nextafter pow powi sin sinh tan tanh tgamma"
LIBRARY = set(_NAMES.split())
_EXACT = re.compile(
    r"llvm\.(fma|fabs|sqrt|rint|nearbyint|roundeven|round|floor|ceil|trunc|copysign|is\.fpclass"
    r"|m(in|ax)(num|imum)|masked|vector|fpto.i\.sat)\..*|llvm\.(?!x86|aarch64)(?!.*f(32|64)).*"
)

# A GPU has no heap. Numba takes memory for an exception's arguments, and raises if it gets none.
_RUNTIME = f"""
define void @NRT_incref(ptr %0) {{ ret void }}
define void @NRT_decref(ptr %0) {{ ret void }}
define ptr @NRT_Allocate(i64 %0) {{ ret ptr null }}
define void @{ALIGNED}(ptr %cell) {{
  call void @llvm.assume(i1 true) ["align"(ptr %cell, i64 {CELL})]
  ret void
}}
"""
# Numba calls the C library for these, and a GPU has an exact instruction for each.
_RUNTIME += "".join(
    f"define {kind} @{name}{end}({kind} %x) "
    f"{{ %y = call {kind} @llvm.{name}.f{32 if end else 64}({kind} %x) ret {kind} %y }}\n"
    for name in ("floor", "ceil", "trunc", "rint", "nearbyint", "round", "sqrt", "fabs")
    for kind, end in (("double", ""), ("float", "f"))
)
_ON_GPU = f"""define i64 @{TO_SHARED}(i64 %address) {{
  %within = call i64 asm "cvta.to.shared.u64 $0, $1;", "=l,l"(i64 %address)
  ret i64 %within
}}"""
_ON_PROCESSOR = f"define i64 @{TO_SHARED}(i64 %address) {{ ret i64 %address }}"


class Unsuitable(Exception):
    """Code that a GPU cannot run. Its text completes "it ..."."""


def ptx(*sources: str) -> bytes:
    """PTX for the function `NAME`, from LLVM modules."""
    module = _optimised(*sources, _ON_GPU)
    if wanted := [f for f in module.functions if f.is_declaration and _in_library(f.name)]:
        for source in list(map(_stand_in, wanted)):
            module.link_in(_parsed(source))
        module.link_in(_retargeted(llvm.parse_bitcode(_libdevice())))
        _optimise(module)
    return _gpu().emit_assembly(module).encode()


def simulated(*sources: str) -> bytes:
    """What `ptx` would emit, as an object file for this processor."""
    module, machine = _optimised(*sources, _ON_PROCESSOR), processor()
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    return machine.emit_object(module)


def processor() -> Any:
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)


@cache
def _gpu() -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple(TRIPLE)
    return target.create_target_machine("sm_{}{}".format(*OLDEST), "+ptx80", opt=3)


def _optimised(*sources: str) -> Any:
    module = _parsed(_RUNTIME)
    for source in map(_parsed, sources):
        for function in source.functions:
            if not function.is_declaration and function.name.startswith("NRT_"):
                function.linkage = "linkonce_odr"  # so that ours wins
        module.link_in(source)
    _optimise(module)
    for reason in _faults(module):  # LLVM would end the process
        raise Unsuitable(reason)
    return module


def _parsed(source: str) -> Any:
    # LLVM's remainder for a GPU rounds a quotient, and so is not the processor's.
    for kind, name in (("double", "fmod"), ("float", "fmodf")):
        call = rf"= call {kind} @{name}({kind} \1, {kind} \2)"
        source, found = re.subn(rf"= frem (?:\w+ )*?{kind} ([^,\n]+), ([^,\n]+)", call, source)
        if found and not re.search(rf"(?m)^declare .*@{name}\(", source):
            source += f"\ndeclare {kind} @{name}({kind}, {kind})"
    return _retargeted(llvm.parse_assembly(source))


def _retargeted(module: Any) -> Any:
    module.triple, module.data_layout = TRIPLE, str(_gpu().target_data)
    return module


def _optimise(module: Any) -> None:
    for value in (*module.functions, *module.global_variables):
        if not (value.is_declaration or value.name.startswith((NAME, "llvm."))):
            value.linkage = "internal"
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization = options.slp_vectorization = False
    builder = llvm.create_pass_builder(_gpu(), options)
    builder.getModulePassManager().run(module, builder)
    module.verify()


def _faults(module: Any) -> Iterator[str]:
    names = [function.name for function in module.functions if function.is_declaration]
    foreign = [name for name in names if not (_EXACT.fullmatch(name) or _in_library(name))]
    if any(x.is_declaration and x.name.startswith(TABLE) for x in module.global_variables):
        yield "reads an array of over a megabyte"
    yield from (f"needs {name}, which a GPU does not have" for name in foreign)


def _in_library(name: str) -> str | None:
    """libdevice's name for a function of LLVM, Numba or the C library."""
    plain = re.sub(r"^(llvm\.|numba_)|\.f64(\.i32)?$", "", re.sub(r"\.f32(\.i32)?$", "f", name))
    plain = re.sub("^gamma", "tgamma", plain)
    return f"__nv_{plain}" if {plain, plain.removesuffix("f")} & LIBRARY else None


def _stand_in(function: Any) -> str:
    """Rename a function that libdevice has, and give a definition of it that calls libdevice."""
    result, *kinds = map(str, function.global_value_type.elements)
    theirs, args = _in_library(function.name), ", ".join(f"{k} %a{i}" for i, k in enumerate(kinds))
    function.name = f"stand_in.{function.name}"
    return f"""define {result} @{function.name}({args}) {{
      %result = call {result} @{theirs}({args})
      ret {result} %result
    }}
    declare {result} @{theirs}({args})"""


def _libdevice() -> bytes:
    from cuda.pathfinder import find_bitcode_lib

    return Path(find_bitcode_lib("device")).read_bytes()
