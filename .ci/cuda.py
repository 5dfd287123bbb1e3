"""Check every GPU kernel, with the extra `cuda` but no GPU.

A child runs `benchmarks/gpu_bits.py` under Numba's simulator, and keeps the PTX of each kernel
that it meets. Each is then searched for operations that may be fused, linked to its launcher, and
assembled for an H100. With --one, only the first case is run.

PYTHONPATH=benchmarks:tests/kit python .ci/cuda.py [--one]
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from numba import cuda, int64

from fastcog_kernels.cuda import code, entry, launch
from gpu_bits import cases, same_bits
from gpu_kit import fusable


def collect(folder: Path, one: bool) -> bool:
    load = launch.load

    def keeping(kernel, fixed, own, staged):
        name = f"{len(os.listdir(folder)):02}-{kernel.function.__name__}-{int(staged)}"
        (folder / name).write_bytes(kernel.code(code.ptx, fixed, own, staged))
        return load(kernel, fixed, own, staged)

    launch.load = keeping
    if one:
        _, case = next(cases())
        return case("cuda") == case("cpu")
    return same_bits()


def assemble(folder: Path) -> bool:
    from cuda.core import Linker, LinkerOptions, ObjectCode

    work, faults = cuda.declare_device(entry.NAME, int64(*[int64] * 4)), 0
    launchers = [
        cuda.compile_ptx(launch.launcher(work, staged), launch.SIGNATURE, cc=(9, 0))[0].encode()
        for staged in (False, True)
    ]
    for path in sorted(folder.iterdir()):
        parts = map(ObjectCode.from_ptx, (launchers[int(path.name[-1])], path.read_bytes()))
        linker = Linker(
            *parts,
            options=LinkerOptions(arch="sm_90", max_register_count=launch.REGISTERS, verbose=True),
        )
        linker.link("cubin")
        used = re.findall(r"used \d+ registers.*?stack", linker.get_info_log())
        loose = len(fusable(path.read_text()))
        print(f"{path.name}: {loose} operations that may be fused; {used[-1]}")
        faults += loose
    return any(folder.iterdir()) and not faults


if __name__ == "__main__":
    if folder := os.environ.get("PTX_FOLDER"):  # in the child
        sys.exit(not collect(Path(folder), "--one" in sys.argv))
    with TemporaryDirectory() as scratch:
        simulated = os.environ | {"NUMBA_ENABLE_CUDASIM": "1", "PTX_FOLDER": scratch}
        failed = subprocess.run([sys.executable, *sys.argv], env=simulated).returncode
        sys.exit(failed or not assemble(Path(scratch)))
