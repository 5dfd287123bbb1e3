"""Work that reaches every kernel of the GPU, each piece compared with the processor."""

from collections.abc import Callable, Iterator
from functools import partial
from math import cos, sin, sqrt
from typing import Any
from unittest.mock import patch

import numpy as np

import fastcog
from fastcog.benchmarks.subjects import Subject
from fastcog.benchmarks.workloads import default_policy, large_policy, small_policy
from fastcog.tasks.builtin import BUILT_IN, PENDULUM


def rotor_step(p: Any, state: tuple, action: float, rng: Any) -> tuple:
    """A user's task, with only those functions that are promised to agree."""
    angle, spin = state
    spin += 0.05 * (3 * sin(angle) + 2 * action - 1 + 0.1 * fastcog.exponential(rng))
    return ((angle + 0.05 * spin) % 6.25, spin), cos(angle) / sqrt(1 + spin**2), abs(spin) > 4


def pair_step(p: Any, state: tuple, inputs: tuple, rng: Any) -> tuple:
    return rotor_step(p, state, inputs[0] * inputs[1], rng)


ROTOR = {"angle": (0, 6.25), "spin": 4}
PAIR = fastcog.Task(step=pair_step, extents=ROTOR, inputs={"push": 1, "gear": (0.5, 2)})


def with_laws(task: fastcog.Task, size: int) -> fastcog.Policy:
    shape = size, len(task.inputs), 1 + len(task.extents)
    tables = np.random.default_rng(0).normal(0, 0.5, shape)
    laws = [fastcog.Law(offset=x[:, 0].tolist(), gains=x[:, 1:].tolist()) for x in tables]
    partition = Subject(task).policy(size).partition
    return fastcog.Policy(task=task, partition=partition, action=tuple(range(size)), laws=laws)


def trials(policy: fastcog.Policy, device: str, **options: Any) -> list:
    found = fastcog.trial(policy, trials=300, steps=500, device=device, **options)
    return [x.tobytes() for x in (found.steps, found.capped, found.returns, found.final_state)]


def runs(device: str, **options: Any) -> list:
    options |= {"seeds": 3, "jobs": 1, "test_trials": 8, "test_cap": 500}
    with patch("fastcog.engine.backends.gpu.gains", return_value=True):  # send every batch
        found = fastcog.sweep("pole", device=device, **options)
    if any(found["error"]):
        raise SystemExit(f"a run failed: {set(found['error'])}")
    columns = [repr(found[name].tolist()) for name in found.columns if "seconds" not in name]
    curves = [x.tobytes() for run in range(len(found)) for x in found.curve(run).values()]
    return [columns, curves, [found.policy(run) for run in range(len(found))]]


def cases() -> Iterator[tuple[str, Callable[[str], list]]]:
    """Each has a name, and gives its results on a device."""
    for policy in (default_policy(), small_policy(), large_policy()):
        yield f"pole, {policy.partition.cells} prototypes", partial(trials, policy)
    partitions: list[Any] = [
        fastcog.Boxes(edges=((), (), (0.0,), (-0.1, 0.1))),
        fastcog.Hyperplane(weights=(0.1, 0.3, 3.0, 1.0)),
        fastcog.Tree(coordinates=4, nodes=((3, -0.1), None, (2, 0.0), None, None)),
    ]
    for partition in partitions:
        action = tuple(region % 2 for region in range(partition.regions))
        policy = fastcog.Policy(task="pole", partition=partition, action=action)
        yield f"pole, {partition.kind}", partial(trials, policy)
    conditions = {"delay": 1, "sensor_noise": 0.01, "gravity": "8:12"}
    yield "pole, under conditions", partial(trials, default_policy(), settings=conditions)
    for task in BUILT_IN.values():
        if task.name != "pole":
            yield task.name, partial(trials, Subject(task).policy(7))
    own = fastcog.Task(step=rotor_step, extents=ROTOR, actions=2)
    yield "a user's task", partial(trials, Subject(own).policy(7), task=own)
    for size, settings in ((1, {}), (7, {"delay": 1, "sensor_noise": 0.01})):
        yield f"{size} laws, two inputs", partial(trials, with_laws(PAIR, size), settings=settings)
    yield "7 laws, Pendulum", partial(trials, with_laws(PENDULUM, 7))
    yield "a sweep", partial(runs, settings={"max_steps": 100_000})


def same_bits() -> bool:
    differing = 0
    for name, case in cases():
        same = case("cuda") == case("cpu")
        differing += not same
        print(f"{'same bits' if same else 'DIFFERENT'}  {name}", flush=True)
    return not differing
