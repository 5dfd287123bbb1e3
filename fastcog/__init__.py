"""A fast simulator of cognitive economy in reinforcement learning (Finton, 2002)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .gym import register_on_import as _register_on_import

__version__ = "0.1.0"

_register_on_import()

if TYPE_CHECKING:
    from fastcog_kernels.rng import normal, uniform

    from .baselines import baseline
    from .benchmarks import bench
    from .evaluation import evaluate
    from .inputs import InputError
    from .inspection import Inspection, inspect
    from .learning import Learned, learn
    from .partitions import Boxes, Hyperplane, Prototypes, Tree
    from .plots import plot
    from .policy import Policy
    from .pruning import Pruned, prune
    from .reports import Report, report
    from .results import Results, export, load, merge
    from .success import Return, Survive
    from .sweeps import sweep
    from .task import Task
    from .tasks import get_task
    from .trials import Trials, trajectory, trial

# Names are imported on first use, so that the command line starts without Numba.
_HOMES = {
    "fastcog_kernels.rng": ("normal", "uniform"),
    ".inputs": ("InputError",),
    ".learning": ("Learned", "learn"),
    ".pruning": ("Pruned", "prune"),
    ".partitions": ("Prototypes", "Boxes", "Hyperplane", "Tree"),
    ".policy": ("Policy",),
    ".success": ("Return", "Survive"),
    ".task": ("Task",),
    ".tasks": ("get_task",),
    ".trials": ("Trials", "trajectory", "trial"),
    ".benchmarks": ("bench",),
    ".sweeps": ("sweep",),
    ".results": ("Results", "export", "load", "merge"),
    ".reports": ("Report", "report"),
    ".plots": ("plot",),
    ".baselines": ("baseline",),
    ".evaluation": ("evaluate",),
    ".inspection": ("Inspection", "inspect"),
}

__all__ = [
    "Boxes",
    "Hyperplane",
    "InputError",
    "Inspection",
    "Learned",
    "Policy",
    "Prototypes",
    "Pruned",
    "Report",
    "Results",
    "Return",
    "Survive",
    "Task",
    "Tree",
    "Trials",
    "baseline",
    "bench",
    "evaluate",
    "export",
    "get_task",
    "inspect",
    "learn",
    "load",
    "merge",
    "normal",
    "plot",
    "prune",
    "report",
    "sweep",
    "trajectory",
    "trial",
    "uniform",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(home, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
