"""The peer in plain C, built with the system's compiler."""

import ctypes
import subprocess
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fastcog import Policy, Prototypes

Runner = Callable[[np.ndarray, int], tuple[int, np.ndarray]]
"""From starts and a cap to the steps simulated and the final states."""


def arrays(policy: Policy) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The prototypes, the scale, and each prototype's action."""
    partition = policy.partition
    assert isinstance(partition, Prototypes)
    action = np.array(policy.action)[list(partition.region)]
    return np.array(partition.prototypes), np.array(partition.scale), action


def plain_c(policy: Policy) -> Runner:
    with TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("pole.c"), Path(folder, "pole.so")
        flags = ["-O3", "-march=native", "-shared", "-fPIC"]
        subprocess.run(["cc", *flags, str(source), "-o", str(library), "-lm"], check=True)
        pole_trial = ctypes.CDLL(str(library)).pole_trial
    array, long = np.ctypeslib.ndpointer(flags="C"), ctypes.c_long
    pole_trial.argtypes, pole_trial.restype = [array, array, long, array, array, long], long
    points, scale, action = arrays(policy)

    def run(starts: np.ndarray, cap: int) -> tuple[int, np.ndarray]:
        states = starts.copy()
        steps = sum(pole_trial(points, action, len(points), scale, state, cap) for state in states)
        return steps, states

    return run
