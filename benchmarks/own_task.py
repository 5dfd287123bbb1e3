"""A user's own pole against the built-in one, and with arrays against the same with tuples.

Then our vector environment against Gymnasium's.
"""

import argparse
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import product
from math import cos, sin
from time import perf_counter
from typing import Any

import gymnasium
import numpy as np

import fastcog
import spellings
from fastcog.benchmarks.workloads import small_policy
from fastcog.tasks.registry import get_task
from fastcog_kernels.tasks import pole

POLICY = small_policy()

Rate = Callable[[], float]  # runs some work, and gives its steps a second


def same_arithmetic(p: Any, state: Any, action: int, rng: Any) -> tuple:
    return pole.step(p, state, action, rng)


def textbook(p: Any, state: Any, action: int, rng: Any) -> tuple:
    """The equations as a paper prints them, with four divisions to the built-in's one."""
    x, velocity, angle, spin = state
    mass, moment = p.cart_mass + p.pole_mass, p.pole_mass * p.half_length
    push = ((p.force if action == 1 else -p.force) + moment * spin**2 * sin(angle)) / mass
    inertia = p.half_length * (4 / 3 - p.pole_mass * cos(angle) ** 2 / mass)
    angular = (p.gravity * sin(angle) - cos(angle) * push) / inertia
    linear = push - moment * angular * cos(angle) / mass
    x, angle = x + p.dt * velocity, angle + p.dt * spin
    failed = abs(x) >= p.x_limit or abs(angle) >= p.angle_limit
    return (x, velocity + p.dt * linear, angle, spin + p.dt * angular), -1 if failed else 0, failed


def frozen(task: fastcog.Task, steps: int, trials: int) -> float:
    result = fastcog.trial(POLICY, task=task, steps=steps // trials, trials=trials)
    return result.steps.sum() / result.seconds


def learning(task: fastcog.Task, steps: int) -> float:
    """On one fixed partition, so that every task pays for the same lookups."""
    settings = {
        "learner": "thesis",
        "fixed_partition": True,
        "confirm": False,
        "max_steps": steps // 4,
        "trial_steps": steps,
        "max_trials": steps,
        "restart_trials": 0,
    }
    result = fastcog.learn(task, partition=POLICY, settings=settings)
    return (result.steps + result.probe_steps) / result.seconds


def vector(name: str, size: int, steps: int) -> float:
    """Random actions, drawn beforehand, so that an episode lasts about 20 steps."""
    envs = gymnasium.make_vec(name, size)
    envs.reset(seed=0)
    actions = np.random.default_rng(0).integers(2, size=(np.clip(steps // size, 30, 1000), size))
    began = perf_counter()
    for row in actions:
        envs.step(row)
    return actions.size / (perf_counter() - began)


def compare(title: str, rivals: Mapping[str, Rate], repeats: int) -> None:
    """Each rival's best rate, and its ratio to the first's. They take turns, after a warm-up."""
    rounds = [[rate() for rate in rivals.values()] for _ in range(repeats + 1)]
    best = np.max(rounds[1:], axis=0)
    for name, rate in zip(rivals, best, strict=True):
        print(f"{title:<20}{name:<24}{rate / 1e6:>10.3f}{rate / best[0]:>8.2f}", flush=True)


def main() -> None:
    os.environ["FASTCOG_EAGER"] = "1"  # or short works would time the first tier
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="shorter and fewer runs")
    steps, repeats = (500_000, 2) if parser.parse_args().quick else (10_000_000, 9)
    built_in = get_task("pole")
    tasks = {
        "built-in": built_in,
        "own, same arithmetic": replace(built_in, step=same_arithmetic),
        "own, textbook form": replace(built_in, step=textbook),
    }
    works: dict[str, Callable] = {
        "1 frozen trial": partial(frozen, trials=1),
        "64 frozen trials": partial(frozen, trials=64),
        "learning": learning,
    }
    print(f"{'':<44}{'M steps/s':>10}{'ratio':>8}")
    spelled = {name: replace(built_in, step=step) for name, step in spellings.STEPS.items()}
    for group, (title, work) in product((tasks, spelled), works.items()):
        compare(title, {name: partial(work, task, steps) for name, task in group.items()}, repeats)
    for size in (1, 64, 4096, 65_536):
        names = "CartPole-v1", "fastcog/Pole-v0"
        rivals = {name: partial(vector, name, size, steps) for name in names}
        compare(f"{size:,} environments", rivals, repeats)


if __name__ == "__main__":
    main()
