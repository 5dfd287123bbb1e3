"""`link`'s target for a GPU.

A GPU's kernel is `function(fixed, own, thread)`. It reads `fixed`, changes `own`, does a little
work, and gives the steps that it took. A thread calls it again and again, until that is none.
"""

import platform
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba

from ..cpu.cache import remembered
from ..cpu.digests import source
from ..cpu.link import CPU
from ..cpu.shim import global_compiler_lock, modules_of
from .entry import entry


class GpuKernel:
    def __init__(self, function: Callable) -> None:
        self.function = function

    def code(self, emit: Callable[..., bytes], fixed: Any, own: Any, staged: bool) -> bytes:
        """What `emit` makes of the kernel for arguments like these. It is kept on disk."""
        kinds = numba.typeof(fixed), numba.typeof(own), numba.int64
        ours = [source(str(path)) for path in sorted(Path(__file__).parent.glob("*.py"))]
        key = emit.__name__, str(kinds), staged, ours, llvmlite.__version__, platform.machine()
        return remembered(
            (self.function.__qualname__, key), lambda: self._made(emit, kinds, staged)
        )

    @global_compiler_lock
    def _made(self, emit: Callable[..., bytes], kinds: tuple, staged: bool) -> bytes:
        assert CPU.helper
        helper = CPU.helper(self.function, self.function)
        helper.compile(numba.int64(*kinds))
        compiled = helper.overloads[kinds]
        return emit(*modules_of(compiled.library), entry(compiled, staged))


CUDA = CPU._replace(name="cuda", kernel=GpuKernel)
