"""A fast simulator of cognitive economy in reinforcement learning (Finton, 2002)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .gym import register_on_import as _register_on_import

__version__ = "0.1.0"

_register_on_import()

if TYPE_CHECKING:
    from fastcog_kernels.rng import normal, uniform

    from .inputs import InputError
    from .learning import Learned, learn
    from .partitions import Prototypes
    from .policy import Policy
    from .success import Return, Survive
    from .task import Task
    from .trials import Trials, trial

# Names are imported on first use, so that the command line starts without Numba.
_HOMES = {
    "fastcog_kernels.rng": ("normal", "uniform"),
    ".inputs": ("InputError",),
    ".learning": ("Learned", "learn"),
    ".pruning": ("prune",),
    ".partitions": ("Prototypes", "Boxes", "Hyperplane", "Tree"),
    ".policy": ("Policy",),
    ".success": ("Return", "Survive"),
    ".task": ("Task",),
    ".tasks": ("get_task",),
    ".trials": ("Trials", "trajectory", "trial"),
    ".benchmarks": ("bench",),
    ".sweeps": ("sweep",),
    ".results": ("Results", "export", "load", "merge"),
    ".reports": ("report",),
    ".plots": ("plot",),
    ".evaluation": ("evaluate",),
    ".inspection": ("inspect",),
}

__all__ = [
    "InputError",
    "Learned",
    "Policy",
    "Prototypes",
    "Return",
    "Survive",
    "Task",
    "Trials",
    "learn",
    "normal",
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
