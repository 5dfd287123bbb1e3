"""The peers in C, built with the system's compiler."""

import ctypes
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fastcog import Policy, Prototypes

ARRAY, LONG = np.ctypeslib.ndpointer(flags="C"), ctypes.c_long
PROCESSOR = os.environ.get("NUMBA_CPU_NAME", "native")  # the same as for the kernels

Runner = Callable[[np.ndarray, int], tuple[int, np.ndarray]]
"""From starts and a cap to the steps simulated and the final states."""


def arrays(policy: Policy) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The prototypes, the scale, and each prototype's action."""
    partition = policy.partition
    assert isinstance(partition, Prototypes)
    action = np.array(policy.action)[list(partition.region)]
    return np.array(partition.prototypes), np.array(partition.scale), action


def built(name: str) -> ctypes.CDLL:
    with TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name(f"{name}.c"), Path(folder, f"{name}.so")
        flags = ["-O3", f"-march={PROCESSOR}", "-shared", "-fPIC"]
        subprocess.run(["cc", *flags, str(source), "-o", str(library), "-lm"], check=True)
        return ctypes.CDLL(str(library))


def plain_c(policy: Policy) -> Runner:
    pole_trial = built("pole").pole_trial
    pole_trial.argtypes, pole_trial.restype = [ARRAY, ARRAY, LONG, ARRAY, ARRAY, LONG], LONG
    points, scale, action = arrays(policy)

    def run(starts: np.ndarray, cap: int) -> tuple[int, np.ndarray]:
        states = starts.copy()
        steps = sum(pole_trial(points, action, len(points), scale, state, cap) for state in states)
        return steps, states

    return run


def limit(policy: Policy) -> Runner:
    """For two prototypes, and a multiple of 32 starts, from none of which the pole falls."""
    advance = built("limit").advance
    advance.argtypes, advance.restype = [ARRAY, ARRAY, LONG, LONG], LONG
    points, scale, action = arrays(policy)
    left, right = points[action.argsort()] / scale
    plane = np.append(2 * (right - left) / scale, left @ left - right @ right)

    def run(starts: np.ndarray, cap: int) -> tuple[int, np.ndarray]:
        states = np.array(starts, order="C").reshape(-1, 32, 4)
        if advance(plane, states, len(starts), cap):
            raise SystemExit("a pole fell in the limit program")
        return len(starts) * cap, states.reshape(-1, 4)

    return run
