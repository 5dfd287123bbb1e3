"""Compiling on a second core. Numba compiles one function at a time, so that takes a process.

It fills the disk cache, and nothing else comes back. If it fails, the kernels compile as usual.
"""

import atexit
import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress

import numba

from .kernel import types_of
from .link import link


def compile_ahead(calls: Mapping[Callable, tuple]) -> None:
    """Start on kernels that name no slot and will soon be needed, given arguments like theirs."""
    kernels, config = {function: link(function, {}) for function in calls}, vars(numba.config)
    orders = {
        function: types_of(calls[function])
        for function, kernel in kernels.items()
        if kernel.cache.folder and not (kernel.elsewhere or kernel.is_cached(*calls[function]))
    }
    if orders and config["NUMBA_DEFAULT_NUM_THREADS"] > 1:  # the cores that may be used
        with suppress(OSError):
            process = _started(pickle.dumps(orders), config["CACHE_DIR"])
            for function in orders:
                kernels[function].elsewhere = process


def _started(orders: bytes, folder: str) -> subprocess.Popen:
    process = subprocess.Popen(
        [sys.executable or "", "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "NUMBA_CACHE_DIR": folder},
    )
    atexit.register(process.wait)
    atexit.register(process.kill)
    assert process.stdin
    with process.stdin:
        process.stdin.write(orders)
    return process


if __name__ == "__main__":
    gc.disable()
    for function, signature in pickle.load(sys.stdin.buffer).items():
        link(function, {}).prepare(signature)
    os._exit(0)  # someone may be waiting, and Python is slow to tidy up
