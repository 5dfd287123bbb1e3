"""Check that a GPU gives the processor's bits, and time it on the pole.

python benchmarks/gpu.py [--bits | --times]

Under Numba's CUDA simulator the sizes are tiny, and the times mean nothing.
"""

import argparse
import sys
from importlib.util import find_spec
from time import perf_counter
from timeit import repeat

import numpy as np
from numba import cuda

import fastcog
import gpu_peer
from fastcog.base.inputs import InputError
from fastcog.benchmarks import hardware
from fastcog.benchmarks.workloads import default_policy, small_policy
from fastcog.engine.backends import gpu, simulator_for
from fastcog.engine.backends.devices import checked_device, simulated
from fastcog.engine.rollouts import Rollouts, new_trials
from fastcog.tasks.builtin import POLE
from gpu_bits import same_bits

TRIALS, STEPS, PEER_STEPS = (16, 200, 50) if simulated() else (2**19, 10**6, 4000)
# By prototypes: a step's instructions, and those of them in float64. docs/gpu.md has the method.
INSTRUCTIONS = {2: (169, 73), 28: (399, 53)}


def limit(prototypes: int) -> float | None:
    """Steps a second, for a GPU with full-rate float64."""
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
    share = f"{rate / most:.0%} of the limit, " if most else ""
    remark = f"{share}{first.compile_seconds:.1f} s to compile or load"
    row(f"A batch, {size} prototypes", f"{rate / 1e9:.3g} billion/s", remark)
    if not find_spec("jax"):
        return row("  JAX", "not installed")
    import jax

    if jax.default_backend() == "cpu" and not simulated():
        return row("  JAX", "sees no GPU")
    best, name = max(peer(first, *version) for version in gpu_peer.versions(policy))
    row(f"  JAX, {name}", f"{best / 1e9:.3g} billion/s", f"fastcog is {rate / best:.3g}×")


def peer(ours: fastcog.Trials, name: str, run: gpu_peer.Runner) -> tuple[float, str]:
    alike = np.isclose(run(ours.start, 20)[1], ours.final_state, atol=1e-9).all(axis=1)
    if alike[ours.capped].mean() < 0.999:
        raise SystemExit(f"JAX's version ({name}) does other work")
    run(ours.start, PEER_STEPS)  # compiles
    began = perf_counter()
    return run(ours.start, PEER_STEPS)[0] / (perf_counter() - began), name


def routing_costs() -> None:
    """The costs that decide which of a sweep's batches go to the GPU, beside their estimates."""
    simulator = simulator_for(POLE, {}, device="cuda")
    score = Rollouts(simulator, small_policy())

    def seconds(trials: int, cap: int) -> float:
        starts = new_trials(POLE, trials, 0)
        return min(repeat(lambda: score(starts, cap), number=1, repeat=5))

    launch = seconds(1, 1)
    costs = {
        "A launch": (launch, gpu.LAUNCH),
        "Copying a trial": ((seconds(TRIALS, 1) - launch) / TRIALS, gpu.COPY),
        "A step of one thread": ((seconds(1, STEPS) - launch) / STEPS, gpu.GPU_STEP),
    }
    for name, (measured, estimate) in costs.items():
        row(name, f"{measured * 1e6:.3g} µs", f"sweeps assume {estimate * 1e6:g} µs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--bits", action="store_true", help="only check the bits")
    only.add_argument("--times", action="store_true", help="only print the table")
    asked = parser.parse_args()
    print(*(f"{key} {x}" for key, x in hardware(checked_device("cuda", POLE)).items()), sep=", ")
    if not (asked.times or same_bits()):
        raise SystemExit("the GPU's results differ from the processor's")
    if not asked.bits:
        batch(default_policy())
        batch(small_policy())
        routing_costs()


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
