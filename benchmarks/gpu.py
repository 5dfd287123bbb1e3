"""Check that a card gives the processor's bits, and time it on the pole.

python benchmarks/gpu.py [--bits | --times]

Under Numba's CUDA simulator the sizes are tiny, and the times mean nothing.
"""

import argparse
import sys
from importlib.util import find_spec
from time import perf_counter
from typing import Any

import numpy as np
from numba import cuda

import fastcog
import gpu_peer
from fastcog.base.inputs import InputError
from fastcog.benchmarks import hardware
from fastcog.benchmarks.workloads import default_policy, small_policy
from fastcog.engine.cuda.devices import checked_device, simulated
from fastcog.tasks.builtin import POLE
from gpu_bits import same_bits

TRIALS, STEPS, PEER_STEPS, RUNS = (16, 200, 50, 4) if simulated() else (2**19, 10**6, 4000, 8192)
# By prototypes: a step's instructions, and those of them in float64. docs/gpu.md has the method.
INSTRUCTIONS = {2: (169, 73), 28: (399, 53)}
TARGETS = {2: 100, 28: 40}  # billions of steps a second, on an H100


def limit(prototypes: int) -> float | None:
    """Steps a second, for a card with full-rate float64."""
    device = None if simulated() else cuda.get_current_device()
    if device is None or device.SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO > 2:
        return None
    (every, doubles), units = (
        INSTRUCTIONS[prototypes],
        64 if device.compute_capability[0] > 8 else 32,
    )
    return device.MULTIPROCESSOR_COUNT * device.CLOCK_RATE * 1e3 * min(128 / every, units / doubles)


def row(name: str, figure: str, remark: str = "") -> None:
    print(f"{name:44}{figure:>22}  {remark}", flush=True)


def batch(policy: fastcog.Policy) -> None:
    size = policy.partition.cells
    first = fastcog.trial(policy, trials=TRIALS, steps=20, device="cuda")
    found = fastcog.trial(policy, trials=TRIALS, steps=STEPS, device="cuda")
    rate, most = found.steps.sum() / found.seconds, limit(size)
    share = f", {rate / most:.0%} of the limit" if most else ""
    remark = f"target {TARGETS[size]}{share}, {first.compile_seconds:.1f} s to compile or load"
    row(f"A batch, {size} prototypes", f"{rate / 1e9:.3g} billion/s", remark)
    if not find_spec("jax"):
        return row("  JAX", "not installed")
    import jax

    if jax.default_backend() == "cpu" and not simulated():
        return row("  JAX", "sees no card")
    best, name = max(peer(first, *version) for version in gpu_peer.versions(policy))
    row(f"  JAX, {name}", f"{best / 1e9:.3g} billion/s", f"fastcog is {rate / best:.3g}×, target 3")


def peer(ours: fastcog.Trials, name: str, run: gpu_peer.Runner) -> tuple[float, str]:
    alike = np.isclose(run(ours.start, 20)[1], ours.final_state, atol=1e-9).all(axis=1)
    if alike[ours.capped].mean() < 0.999:
        raise SystemExit(f"JAX's version ({name}) does other work")
    run(ours.start, PEER_STEPS)  # compiles
    began = perf_counter()
    return run(ours.start, PEER_STEPS)[0] / (perf_counter() - began), name


def runs_a_second(device: str, seeds: int, preset: str) -> float:
    """On the processor it has one core. The card's runs may use them all."""
    jobs = 1 if device == "cpu" else None
    tiny: dict[str, Any] = {"settings": {"max_steps": 20_000}, "test_trials": 4, "test_cap": 100}
    for count in (2, seeds):  # the first compiles
        began = perf_counter()
        fastcog.sweep(
            "pole",
            seeds=count,
            preset=preset,
            jobs=jobs,
            device=device,
            **(tiny if simulated() else {}),
        )
    return seeds / (perf_counter() - began)


def sweeps(preset: str, seeds: int, remark: str) -> None:
    card, core = runs_a_second("cuda", seeds, preset), runs_a_second("cpu", seeds // 32 + 2, preset)
    row(f"{seeds:,} {preset} runs", f"{card:.3g} runs/s", f"{card / core:.3g}× one core{remark}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--bits", action="store_true", help="only check the bits")
    only.add_argument("--times", action="store_true", help="only print the table")
    asked = parser.parse_args()
    print(*(f"{key} {x}" for key, x in hardware(checked_device("cuda", POLE)).items()), sep=", ")
    if not (asked.times or same_bits()):
        raise SystemExit("the card's results differ from the processor's")
    if not asked.bits:
        batch(default_policy())
        batch(small_policy())
        sweeps("thesis", RUNS, ", target 30")
        sweeps("default", RUNS // 32 + 2, "")


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
