"""A kernel in two tiers, which give the same bits: one is ready soon, and one runs fast."""

import os
from collections.abc import Callable
from typing import Any

from fastcog_kernels.cpu.kernel import Kernel, work_seconds

# Changing once the first tier has cost about what compiling will is never far from the best choice.
PATIENCE = 2.0  # seconds, over all processes
TICK = 0.25  # seconds that are noted in the cache at a time
LONG = 1_000_000  # steps, from which a batch may skip the first tier
EAGER = "FASTCOG_EAGER"  # set to 1 in the environment, it skips the first tier


class Tiers:
    """Calls `first()` until `second` is found in the cache, or is worth its wait.

    All progress lives in the arguments, so the change may come between any two slices.
    """

    def __init__(self, first: Callable[[], Callable], second: Kernel) -> None:
        self._make_first, self.second = first, second
        self._first: Callable | None = None
        self._ticks, self._unnoted = 0, 0.0  # the time in the first tier

    def __call__(self, *args: Any) -> Any:
        if self.due(args):
            return self.second(*args)
        self._first = self._first or self._make_first()
        began = work_seconds()
        result = self._first(*args)
        ticks, self._unnoted = divmod(self._unnoted + work_seconds() - began, TICK)
        if ticks:
            self._ticks = max(self.second.cache.tally(int(ticks)), self._ticks + int(ticks))
        return result

    def due(self, args: tuple) -> bool:
        """Is it the second tier's turn? The cache is searched only at the start."""
        if self.second.ready or self._ticks * TICK >= PATIENCE:
            return True
        return not self._first and (os.getenv(EAGER) == "1" or self.second.is_cached(*args))
