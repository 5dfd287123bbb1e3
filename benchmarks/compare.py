"""Time fastcog beside its peers, and check the speed targets as ratios within this one run."""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial import cKDTree

import fastcog
import peers
from fastcog.benchmarks import hardware, nanoseconds, workloads
from fastcog.benchmarks.workloads import BATCH, START, WORKLOADS, Work
from fastcog.engine.rollouts import Rollouts, new_trials
from plain_c import Runner, arrays, limit, plain_c

OPENING = 20  # steps; later, chaos makes much of the last bit
POLICY, PAIR = workloads.small_policy(), workloads.default_policy()
BATCH_SIZES = 16, 64, 256, 1024, 4096
GYMNAX_FORMS = (1, False), (1, True), (4, False), (4, True)

# What is compared, which is the faster by at least the target, and that target.
TARGETS = [
    ("fastcog, one trial", "plain C, one trial", 2.5),
    ("fastcog, one trial", "gymnax, one trial", 10),
    ("fastcog, batch", "plain C, batch", 10),
    ("fastcog, batch", "gymnax, batch", 15),
    ("fastcog, batch, 2 prototypes", "the limit, batch, 2 prototypes", 0.8),
    ("fastcog, batch, 2 prototypes", "plain C, batch, 2 prototypes", None),
    ("fastcog, batch, 2 prototypes", "gymnax, batch, 2 prototypes", None),
    ("fastcog, population, 2 prototypes", "fastcog, batch, 2 prototypes", 0.75),
    ("fastcog, batch, one law", "JAX, batch, one law", 3),
    ("fastcog, learning", "plain C, one trial", 1.5),
    ("fastcog, learning after 1e8 steps", "fastcog, learning", 1),
    ("fastcog, one trial among 4,096", "fastcog, one trial", 1 / 8),
    ("fastcog, long batch on two threads", "fastcog, long batch", 1.8),
]
BATCHES = {
    *("fastcog, batch", "plain C, batch", "fastcog, population, 2 prototypes"),
    *("fastcog, batch, 2 prototypes", "the limit, batch, 2 prototypes"),
    *("fastcog, batch, one law", "JAX, batch, one law"),
}


def starts(count: int) -> np.ndarray:
    return np.array([START]) if count == 1 else fastcog.trial(POLICY, steps=1, trials=count).start


def checked(
    name: str, runner: Runner, count: int, cap: int, policy: fastcog.Policy = POLICY
) -> Work:
    """A peer's work, once it has agreed with fastcog on the opening steps."""
    begin = starts(count)
    ours = fastcog.trial(policy, steps=OPENING, trials=count, start=START if count == 1 else None)
    error = np.abs(runner(begin, OPENING)[1] - ours.final_state)[ours.capped].max()
    if not error < 1e-11:
        sys.exit(f"{name} is {error:g} from fastcog after {OPENING} steps")
    return lambda: runner(begin, cap)[0]


def best(name: str, options: dict[str, Callable[[], Work]]) -> Work:
    """The quickest way to run a peer."""
    works = {label: prepare() for label, prepare in options.items()}
    times = {label: min(nanoseconds(work) for _ in range(3)) for label, work in works.items()}
    label = min(times, key=times.__getitem__)
    print(f"{name} is at its best with {label}")
    return works[label]


def gymnax_at_its_best(sizes: tuple[int, ...], steps: int, policy: fastcog.Policy = POLICY) -> Work:
    options = {
        f"{size} trials, unroll {form[0]}, distances by {'product' if form[1] else 'difference'}": (
            partial(checked, "gymnax", peers.gymnax(policy, *form), size, steps // size, policy)
        )
        for size in sizes
        for form in GYMNAX_FORMS
    }
    return best("gymnax", dict(options))


def checked_law(count: int) -> Work:
    simulator, policy = workloads.BALANCED.laws(1, 1)
    assert policy.laws is not None
    runner, cap = peers.jax_law(policy.laws.ravel()), simulator.task.success.steps
    ours = Rollouts(simulator, policy)(new_trials(simulator.task, count, 0), OPENING).ravel()
    begin, ends = ours["start"].copy(), np.column_stack([ours["state"], ours["earned"]])
    if not (error := np.abs(runner(begin, OPENING)[1] - ends).max()) < 1e-9:
        sys.exit(f"JAX is {error:g} from fastcog after {OPENING} steps")
    return lambda: runner(begin, cap)[0]


def kd_tree(policy: fastcog.Policy) -> Work:
    points, scale, action = arrays(policy)
    seen = workloads.recorded().observations[:50_000]
    tree, queries = cKDTree(points / scale), seen / scale
    if action[tree.query(queries[:500])[1]].tolist() != list(map(policy.act, seen[:500])):
        sys.exit("cKDTree disagrees with fastcog")
    return lambda: len(tree.query(queries)[1])


def long_batch(jobs: int) -> int:
    return int(fastcog.trial(POLICY, steps=100_000, trials=BATCH, jobs=jobs).steps.sum())


def contenders(c_only: bool) -> dict[str, Callable[[], Work]]:
    c = plain_c(POLICY)
    ours: dict[str, Callable[[], Work]] = {
        "fastcog, one trial": WORKLOADS["frozen-step"],
        "fastcog, batch": WORKLOADS["frozen-batch"],
        "fastcog, batch, 2 prototypes": WORKLOADS["frozen-batch-2"],
        "the limit, batch, 2 prototypes": partial(
            checked, "limit", limit(PAIR), BATCH, 16_000, PAIR
        ),
        "fastcog, population, 2 prototypes": WORKLOADS["score-population"],
        "fastcog, batch, one law": WORKLOADS["frozen-batch-law"],
        "plain C, batch, 2 prototypes": partial(checked, "C", plain_c(PAIR), BATCH, 4000, PAIR),
        "fastcog, learning": WORKLOADS["learning-step"],
        "fastcog, learning after 1e8 steps": partial(workloads.learning_step, 10**8),
        "fastcog, one trial among 4,096": WORKLOADS["frozen-step-4096"],
        "fastcog, long batch": lambda: partial(long_batch, 1),
        "fastcog, long batch on two threads": lambda: partial(long_batch, 2),
        "fastcog, lookup": WORKLOADS["lookup"],
        "fastcog, lookup among 4,096": WORKLOADS["lookup-4096"],
        "plain C, one trial": partial(checked, "C", c, 1, workloads.TRIAL_STEPS),
        "plain C, batch": partial(checked, "C", c, BATCH, 4000),
    }
    if c_only:
        return ours
    vector = peers.gymnasium_vector(POLICY)
    vectors: dict[str, Callable[[], Work]] = {
        f"{size} trials": partial(checked, "Gymnasium", vector, size, 200_000 // size)
        for size in BATCH_SIZES[2:]
    }
    laws: dict[str, Callable[[], Work]] = {
        f"{size} trials": partial(checked_law, size) for size in BATCH_SIZES
    }
    return ours | {
        "JAX, batch, one law": partial(best, "JAX", laws),
        "gymnax, one trial": partial(gymnax_at_its_best, (1,), 200_000),
        "gymnax, batch": partial(gymnax_at_its_best, BATCH_SIZES, 400_000),
        "gymnax, batch, 2 prototypes": partial(gymnax_at_its_best, BATCH_SIZES, 400_000, PAIR),
        "Gymnasium, one trial": partial(
            checked, "Gymnasium", peers.gymnasium_plain(POLICY), 1, 5000
        ),
        "Gymnasium, batch": partial(best, "Gymnasium", vectors),
        "cKDTree, lookup": partial(kd_tree, POLICY),
        "cKDTree, lookup among 4,096": partial(kd_tree, workloads.large_policy()),
    }


def peak_memory(steps: int) -> int:
    """Of a process that runs one frozen trial, in kilobytes."""
    code = (
        "import fastcog; from fastcog.benchmarks.workloads import START, small_policy;"
        f"assert fastcog.trial(small_policy(), steps={steps}, trials=1, start=START).capped.all();"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    return int(
        subprocess.run([sys.executable, "-c", code], check=True, stdout=subprocess.PIPE).stdout
    )


def measure(c_only: bool, batches: bool, repeats: int) -> dict[str, np.ndarray]:
    """Each contender's nanoseconds a step, in turns, so that a busy moment hits all alike."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})  # before JAX starts its threads
    works, times = {}, {}
    for name, prepare in contenders(c_only).items():
        if batches and name not in BATCHES:
            continue
        began = perf_counter()
        works[name], times[name] = prepare(), np.zeros(repeats)
        works[name]()
        print(f"{name}: {perf_counter() - began:.1f} s to compile and prepare", flush=True)
    for repeat in range(repeats):
        for name, work in works.items():
            os.sched_setaffinity(0, cores if "two threads" in name else {min(cores)})
            times[name][repeat] = nanoseconds(work)
    return times


def draw(medians: dict[str, float], path: Path) -> None:
    figure = Figure(figsize=(8, 0.32 * len(medians) + 1), layout="constrained")
    ax = figure.add_subplot()
    names = sorted(medians, key=lambda name: ("lookup" in name, medians[name]), reverse=True)
    colours = ["#2171b5" if name.startswith("fastcog") else "0.65" for name in names]
    bars = ax.barh(names, [medians[name] for name in names], color=colours, log=True)
    ax.bar_label(bars, fmt="{:,.1f}", padding=3)
    ax.set(
        xlabel="nanoseconds a step or lookup (less is faster)",
        title="The pole, with 28 prototypes unless stated.\nThe law is the pendulum's",
    )
    ax.set_xlim(0.5, 6 * max(medians.values()))
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--c-only", action="store_true", help="needs no `peers` extra")
    parser.add_argument("--batches", action="store_true", help="only those beside C and JAX")
    parser.add_argument("--repeats", type=int, default=15)
    parser.add_argument("--out", type=Path, default=Path("results/compare"), metavar="DIR")
    arguments = parser.parse_args()
    times = measure(arguments.c_only, arguments.batches, max(arguments.repeats, 1))
    print(f"\n{hardware()}\n\n| Work | ns a step | Quartiles |\n|---|--:|--:|")
    for name, values in times.items():
        low, median, high = np.percentile(values, [25, 50, 75])
        print(f"| {name} | {median:,.1f} | {low:,.1f} to {high:,.1f} |")
    print("\n| Work | Against | Times as fast | Quartiles | Target |\n|---|---|--:|--:|--:|")
    for name, rival, target in TARGETS:
        if name in times and rival in times:
            low, median, high = np.percentile(times[rival] / times[name], [25, 50, 75])
            spread = f"{low:.2f} to {high:.2f}"
            print(f"| {name} | {rival} | {median:.2f} | {spread} | {target or ''} |")
    if arguments.batches:
        return
    short, long = peak_memory(10**6), peak_memory(10**8)
    print(f"\nPeak memory: {short:,} kB at 1e6 steps, and {long:,} kB at 1e8")
    arguments.out.mkdir(parents=True, exist_ok=True)
    draw({name: float(np.median(x)) for name, x in times.items()}, arguments.out / "speed.png")


if __name__ == "__main__":
    main()
