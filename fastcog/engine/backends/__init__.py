"""The back ends, and the one place that chooses among them."""

from collections.abc import Callable, Mapping

from ...tasks.own.graphs import graphs
from ...tasks.task import Task
from ..simulator import Cost, Simulator
from .cpu import CpuSimulator
from .python import PythonSimulator


def cost_of(task: Task) -> Cost:
    """What the task's steps cost, for choosing a default budget."""
    return (CpuSimulator if graphs(task.plain) else PythonSimulator).cost


def simulator_for(
    task: Task,
    params: Mapping[str, float],
    on_slice: Callable[[], None] | None = None,
    tiered: bool = False,
    device: str = "cpu",
    selective: bool = False,
) -> Simulator:
    """A `tiered` job starts on kernels that compile quickly, and changes to the fastest if it goes
    on. A `selective` one gives its checked `device` only the batches that gain by it."""
    if not graphs(task.plain):
        return PythonSimulator(task, params, on_slice)
    if device == "cpu":
        return CpuSimulator(task, params, on_slice, tiered)
    from .gpu import GpuSimulator  # which imports Numba's CUDA target

    return GpuSimulator(task, params, on_slice, tiered, selective)
