"""A kernel in two tiers, which give the same bits: one is ready soon, and one runs fast."""

from collections.abc import Callable
from typing import Any

from fastcog_kernels.compiler.kernel import Kernel, work_seconds

PATIENCE = 1.0  # seconds in the first tier, after which the second is likely to repay compiling


class Tiers:
    """Calls `first()` until `second` is found in the cache, or is worth its wait.

    All progress lives in the arguments, so the change may come between any two slices.
    """

    def __init__(self, first: Callable[[], Callable], second: Kernel) -> None:
        self._make_first, self.second, self.seconds = first, second, 0.0
        self._first: Callable | None = None

    def __call__(self, *args: Any) -> Any:
        if self.due(args):
            return self.second(*args)
        self._first = self._first or self._make_first()
        began = work_seconds()
        result = self._first(*args)
        self.seconds += work_seconds() - began
        return result

    def due(self, args: tuple) -> bool:
        """Is it the second tier's turn? The cache is asked only at the start."""
        waited = self.second.ready or self.seconds >= PATIENCE
        return waited or (not self._first and self.second.is_cached(*args))
