"""Instructions and bytes of exported C on two ARM cores, under the Unicorn emulator.

    python benchmarks/chips.py [-Os]

It needs arm-none-eabi-gcc and the `test` extra. Instructions are the most that one call took, over
200 observations. Bytes are all the code and tables that are linked. The status is 1 if a target is
missed.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import unicorn
from unicorn import arm_const

import fastcog
from fastcog.base.texts import tabulate
from fastcog.shipping import to_c
from fastcog.shipping.precisions import program_of

CORES = {
    "M0": "-mcpu=cortex-m0",
    "M4F": "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16",
}
MODELS = {"M0": arm_const.UC_CPU_ARM_CORTEX_M0, "M4F": arm_const.UC_CPU_ARM_CORTEX_M4}
NUMBERS = {"double": np.float64, "float": np.float32, "fixed": np.int32}
CODE, RAM, SIZE = 0x8000, 0x20000000, 0x100000
OBSERVATION, CONTROL, RETURN = RAM, RAM + 0x1000, 0x100


class Case(NamedTuple):
    policy: str
    precision: str
    core: str
    instructions: int | None = None  # the targets
    size: int | None = None


CASES = (
    Case("2 prototypes", "double", "M4F"),
    Case("2 prototypes", "float", "M4F", 40, 200),
    Case("1 law", "float", "M4F", 40, 200),
    Case("16 prototypes", "float", "M4F"),
    Case("2 prototypes", "fixed", "M0", 150, 400),
    Case("1 law", "fixed", "M0", 150, 400),
    Case("16 prototypes", "fixed", "M0", 2000, 1000),
)


class Chip:
    """An exported file, built and loaded. Only double is given any library to link with."""

    def __init__(self, source: Path, precision: str, core: str, *flags: str) -> None:
        elf, image = source.with_suffix(".elf"), source.with_suffix(".bin")
        libraries = ["-lm", "-lc", "-lgcc"] * (precision == "double")
        linking = "-mthumb", "-nostdlib", f"-Wl,-Ttext={CODE:#x},-e,fastcog_act"
        _tool("gcc", *CORES[core].split(), *flags, *linking, source, "-o", elf, *libraries)
        _tool("objcopy", "-O", "binary", elf, image)
        symbols = [line.split() for line in _tool("nm", elf).splitlines()]
        self.address = {words[-1]: int(words[0], 16) for words in symbols}
        self.size = sum(map(int, _tool("size", elf).splitlines()[1].split()[:2]))
        self.number, self.instructions = NUMBERS[precision], 0
        self._block = self._counted_to = 0  # the part of an IT block that has been counted
        self.machine = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        self.machine.ctl_set_cpu_model(MODELS[core])
        self.machine.mem_map(0, SIZE)
        self.machine.mem_map(RAM, SIZE)
        self.machine.mem_write(CODE, image.read_bytes())
        self.machine.hook_add(unicorn.UC_HOOK_CODE, self._count)

    def _count(self, machine: Any, address: int, size: int, data: Any) -> None:
        """The hook misses an instruction whose condition fails, so a whole IT block is counted."""
        if address >= self._counted_to or address < self._block:
            first = int.from_bytes(machine.mem_read(address, 2), "little")
            self.instructions += 1
            self._block, self._counted_to = address + size, address + size
            if first >> 8 == 0xBF and (mask := first & 15):
                for _ in range(5 - (mask & -mask).bit_length()):
                    wide = machine.mem_read(self._counted_to + 1, 1)[0] >= 0xE8
                    self._counted_to += 4 if wide else 2
                    self.instructions += 1

    def __call__(self, observation: Any, controls: int = 0) -> tuple[int, np.ndarray]:
        """The action and the control. `instructions` is then what this call took."""
        machine, self.instructions, self._block, self._counted_to = self.machine, 0, 0, 0
        machine.mem_write(OBSERVATION, np.asarray(observation, self.number).tobytes())
        registers = {"R0": OBSERVATION, "R1": CONTROL, "SP": RAM + SIZE, "LR": RETURN | 1}
        for name, value in registers.items():
            machine.reg_write(getattr(arm_const, f"UC_ARM_REG_{name}"), value)
        entry = self.address["fastcog_control" if controls else "fastcog_act"]
        machine.emu_start(entry | 1, RETURN)
        written = machine.mem_read(CONTROL, 8 * controls + 8)
        action = np.uint32(machine.reg_read(arm_const.UC_ARM_REG_R0)).astype(np.int32)
        return int(action), np.frombuffer(written, self.number, controls)


def _tool(name: str, *words: Any) -> str:
    return subprocess.check_output([f"arm-none-eabi-{name}", *words], text=True)


def policy_of(name: str, task: fastcog.Task) -> fastcog.Policy:
    """Random numbers, of which none is 0 or 1, and so none is free."""
    rng, count = np.random.default_rng(3000), int(name.split()[0])
    points = rng.uniform(-1, 1, (count, len(task.scale))) * task.scale
    fields: dict[str, Any] = {"action": [index % 2 for index in range(count)]}
    if "law" in name:
        gains = rng.uniform(-9, 9, len(task.scale)) / task.scale
        law = fastcog.Law(offset=(0.3,), gains=(tuple(gains),))
        fields |= {"laws": [law], "inputs": {"force": (-9.7, 9.7)}}
    partition = fastcog.Prototypes(scale=task.scale, prototypes=points.tolist())
    return fastcog.Policy(task="own:cart", partition=partition, **fields)


def measure(case: Case, folder: Path, level: str, count: int = 200) -> tuple[int, int]:
    """The instructions and bytes. The policy has the pole's variables, and is not scored."""
    task = fastcog.get_task("pole")
    policy = policy_of(case.policy, task)
    program, source = program_of(policy, task, case.precision), folder / "act.c"
    source.write_text(to_c.source(policy, task, program, ""))
    chip, most = Chip(source, case.precision, case.core, level), 0
    for state in np.random.default_rng(3001).uniform(-1, 1, (count, len(task.scale))) * task.scale:
        for controls in {0, len(program.control_bits)}:  # each of the file's functions
            action, _ = chip(np.ldexp(state, program.observation_bits), controls)
            assert action == policy.act(state)
            most = max(most, chip.instructions)
    return most, chip.size


def main(level: str = "-O2") -> int:
    rows, missed = [["policy", "precision", "core", "instructions", "bytes", "targets"]], False
    with TemporaryDirectory() as folder:
        for case in CASES:
            instructions, size = measure(case, Path(folder), level)
            verdict = ""
            if case.instructions and case.size:
                met = instructions <= case.instructions and size <= case.size
                verdict = f"{case.instructions} and {case.size}: {'met' if met else 'missed'}"
                missed |= not met
            rows.append([*case[:3], str(instructions), str(size), verdict])
    print("\n".join(tabulate(rows)))
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
