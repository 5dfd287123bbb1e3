"""What the tests of the GPU share."""

import re

import numpy as np

import fastcog
from fastcog.engine.backends import launching, simulator_for
from fastcog.engine.lookups import Population
from fastcog.engine.rollouts import Rollouts, new_trials
from sweep_kit import ENVIRONMENT

UNSIMULATED = {name: x for name, x in ENVIRONMENT.items() if name != "NUMBA_ENABLE_CUDASIM"}


def population(task, count, size):
    rng, (low, high) = np.random.default_rng(size), np.array(list(task.extents.values())).T
    points = rng.uniform(low, high, (count, size, len(low)))
    return Population(task.scale, None, points, rng.integers(len(task.actions), size=(count, size)))


def policy(task, size):
    _, _, points, action, _ = population(task, 1, size)
    partition = fastcog.Prototypes(
        scale=task.scale, period=task.period, prototypes=points[0].tolist()
    )
    return fastcog.Policy(task=task.name, partition=partition, action=action[0].tolist())


def score(task, policies, device, conditions=None, on_slice=None):
    return Rollouts(simulator_for(task, {}, on_slice, device=device), policies, conditions)


def watch(monkeypatch, method):
    """A list that gains the batch at each call of one of `launching.Batch`'s methods."""
    batches, original = [], getattr(launching.Batch, method)
    monkeypatch.setattr(
        launching.Batch, method, lambda batch: batches.append(batch) or original(batch)
    )
    return batches


def same_bits(task, policies, conditions=None, trials=20, cap=150):
    """Compare whole records: steps, returns, endings, states and streams."""
    starts = new_trials(task, trials, 5)
    ours, theirs = (score(task, policies, x, conditions)(starts, cap) for x in ("cuda", "cpu"))
    assert ours["steps"].min() > 0
    return ours.tobytes() == theirs.tobytes()


def fusable(ptx):
    """The assembler may fuse a multiply and an add unless they name their rounding."""
    return re.findall(r"\b(?:mul|add|sub|mad)(?:\.ftz)?\.f(?:32|64)\b", ptx)
