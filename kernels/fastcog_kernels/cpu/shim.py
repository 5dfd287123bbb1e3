"""Numba's compiler, arranged to do no more work than a kernel needs. It extends private classes.

Left alone, Numba optimises every helper and makes machine code of it, though only kernels are ever
called. Here a helper stays as it was lowered until a kernel links it. The whole is then optimised
once: fully for an *optimised* kernel, and lightly for a *quick* one.
"""

import operator
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from llvmlite.binding import Linkage, parse_assembly
from numba import types
from numba.core import typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompilerBase, DefaultPassBuilder
from numba.core.compiler_lock import global_compiler_lock as global_compiler_lock
from numba.core.errors import TypingError
from numba.core.registry import cpu_target
from numba.cpython.builtins import cast_int, do_minmax
from numba.extending import intrinsic

_NEEDLESS = (
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,  # and comprehensions
    typed_passes.NopythonRewrites,  # of arithmetic on whole arrays
    typed_passes.IRLegalization,  # which adds a statement to release each value
    typed_passes.AnnotateTypes,
)
_GENERAL = {kind: kind.literal_type for kind in map(types.literal, (0, 1, False, True))}


def _extreme(beats: Callable) -> Callable:
    def typed(context: Any, a: Any, b: Any) -> tuple:
        return context.unify_types(a, b)(a, b), lambda target, builder, signature, args: do_minmax(
            target, builder, signature.args, args, beats
        )

    return intrinsic(typed)


# Numba compiles its own forms of these to machine code, once for each type in each process.
BUILTINS = {"int": cast_int, "min": _extreme(operator.lt), "max": _extreme(operator.gt)}


class Lean(CompilerBase):
    """For a function that allocates nothing, and has no `with`, comprehension or inner function."""

    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.passes = [pair for pair in passes.passes if pair[0] not in _NEEDLESS]
        passes.finalize()
        return [passes]


def share_constants(helper: Any) -> None:
    """Numba compiles a helper again for each constant argument, such as a count that starts at 0.

    For these few, use the general form unless it cannot be typed. Inlining brings the constant
    back.
    """
    exact = helper.get_call_template

    def general(args: tuple, keywords: dict) -> Any:
        with suppress(TypingError):
            return exact(tuple(_GENERAL.get(kind, kind) for kind in args), keywords)
        return exact(args, keywords)

    helper.get_call_template = general


class _Untouched(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class Optimised(_Untouched):
    level, vectorised = 3, True

    def add_ir_module(self, module: Any) -> None:
        if module.name == "wrapper":  # which unpacks Python's arguments, and is long but quick
            for function in module.functions:
                if function.blocks:
                    function.attributes.add("noinline")
                    function.attributes.add("optnone")
        super().add_ir_module(module)

    def finalize(self) -> None:
        _link_callees(self._final_module, self)
        self._linking_libraries = []
        super().finalize()

    def _optimize_final_module(self) -> None:
        # Optimising may drop their unused arguments, so no other kernel may link to them.
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.private
        passes, builder = self._codegen._module_pass_manager(
            opt=self.level, loop_vectorize=self.vectorised
        )
        passes.run(self._final_module, builder)


class Quick(Optimised):
    level, vectorised = 1, False


class Helper(_Untouched):
    """Code that has no address, since only other compiled code calls it."""

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self.finalize()
        return 0

    @property
    def codegen(self) -> Any:
        return self

    def set_env(self, name: str, environment: Any) -> None:
        """Numba asks this of `codegen`. It is left to each kernel that links the helper."""


def modules_of(helper: Helper) -> list[str]:
    """The LLVM code of a helper and of all that it calls, as it was lowered."""
    return [str(x._final_module) for x in (helper, *_callees_first(helper, set()))]


def _link_callees(module: Any, caller: Any) -> None:
    """As they were lowered. Callers go first, since only what is already named gets linked."""
    for library in reversed(list(_callees_first(caller, set()))):
        caller._reload_init |= library._reload_init
        module.link_in(library._get_module_for_linking(), preserve=True)


def _callees_first(caller: Any, seen: set) -> Iterator[Any]:
    for library in caller._linking_libraries:
        if library not in seen:
            seen.add(library)
            if isinstance(library, Helper):  # any other holds its callees already
                yield from _callees_first(library, seen)
            yield library


def into(library: type[JITCodeLibrary], pipeline: Callable = Compiler) -> Callable:
    """A `pipeline_class` that compiles into this kind of library."""

    def compiler(typing: Any, target: Any, _: None, *rest: Any) -> Any:
        code = library(target.codegen(), library.__name__)
        code.enable_object_caching()
        return pipeline(typing, target, code, *rest)

    return compiler


def codegen() -> Any:
    """What holds this process's machine code."""
    return cpu_target.target_context.codegen()


@global_compiler_lock
def library_of(kind: type[JITCodeLibrary], source: str) -> Any:
    """LLVM source, in this kind of library."""
    library, module = kind(codegen(), kind.__name__), parse_assembly(source)
    module.triple = library._final_module.triple
    library.enable_object_caching()
    library.add_llvm_module(module)
    library.finalize()
    return library
