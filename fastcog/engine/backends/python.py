"""The back end of an environment or an uncompiled task: the same kernels, as plain Python."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from fastcog_kernels.cpu.link import PYTHON, Kernel, link
from fastcog_kernels.frozen import trials

from ..simulator import Cost, Prepared, Simulator

LOOKUPS = {"find_region", "locate"}  # they are vector code, and so are compiled all the same


class PythonSimulator(Simulator):
    cost = Cost(steps_per_second=40_000, threadsafe=False)  # plain Python may hold state

    def rollouts(self, prepared: Prepared, batch: np.ndarray, cap: int) -> Iterator[int]:
        """One trial follows another, as an environment that cannot be restored needs."""
        kernel = self.kernel(trials.run_in_turn, **prepared.bindings)
        return self.drive(kernel, prepared.field, batch, cap)

    def kernel(self, function: Callable, /, **bindings: Any) -> Kernel:
        key = function, *bindings.items()
        if key not in self._kernels:
            bindings |= self.bindings
            bindings |= {name: link(bindings[name], bindings) for name in LOOKUPS & bindings.keys()}
            self._kernels[key] = link(function, bindings, PYTHON)
        return self._kernels[key]

    @cached_property
    def _kernels(self) -> dict[tuple, Kernel]:
        return {}
