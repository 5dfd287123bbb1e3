"""Numba's compiler, less the work that our own functions never need."""

from contextlib import suppress
from typing import Any

from numba import types
from numba.core import typed_passes, untyped_passes
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.errors import TypingError

_NEEDLESS = (
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,  # and comprehensions
    typed_passes.NopythonRewrites,  # of arithmetic on whole arrays
    typed_passes.IRLegalization,  # which adds a statement to release each value
    typed_passes.AnnotateTypes,
)
_USUAL = types.literal(0), types.literal(1)


class Lean(CompilerBase):
    """For a function that allocates nothing, and so counts no references."""

    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.passes = [pair for pair in passes.passes if pair[0] not in _NEEDLESS]
        passes.finalize()
        return [passes]


def share_constants(helper: Any) -> None:
    """Numba compiles a helper again for each constant argument, such as a count that starts at 0.

    For 0 and 1, use the general form unless it cannot be typed. Inlining brings the constant back.
    """
    exact = helper.get_call_template

    def general(args: tuple, keywords: dict) -> Any:
        with suppress(TypingError):
            return exact(tuple(types.intp if kind in _USUAL else kind for kind in args), keywords)
        return exact(args, keywords)

    helper.get_call_template = general
