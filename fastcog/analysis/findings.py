"""What `inspect` found, and how sure it is."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import theory
from ..base.texts import share
from ..policies.policy import Policy
from ..tasks.task import Task

WORST = 5
QUANTILES = {"median": 0.5, "90%": 0.9, "99%": 0.99, "max": 1.0}
MOST_UNDECIDED, FEWEST_SAMPLED = 0.1, 100  # beyond these limits the evidence is too thin


@dataclass(frozen=True, eq=False)
class Inspection:
    """The outcome of `inspect`. Arrays have a row for each examined visit to a state, but for
    `values` and its margin. A margin is half the width of a 95% interval.

    Example:
        >>> found = fastcog.inspect(fastcog.learn("pole", seed=1).policy, trials=2, steps=100)
        >>> print(found.adequate.shape, found.values.shape)
        (200,) (2, 2)
    """

    policy: Policy = field(repr=False)
    """The policy that was inspected."""
    task: Task = field(repr=False)
    """Its task."""
    epsilon: float
    """The tolerance, in units of value."""
    values: np.ndarray
    """Regions by actions: the mean of `look_ahead`, or a guess where the margin is infinite."""
    estimated: bool
    """Always true: the values come from rollouts, whether or not the policy has its own."""
    observations: np.ndarray
    """What the policy saw."""
    region: np.ndarray
    """The region that holds the observation."""
    look_ahead: np.ndarray
    """Q1: each action's mean discounted return, with the policy followed after it."""
    regret: np.ndarray
    """What the policy's action loses against the best one, by Q1."""
    value_error: np.ndarray
    """|V1 - V|: how far the state's best value lies from its region's."""
    adequate: np.ndarray
    """Whether `regret` and `value_error` are both within `epsilon`."""
    values_margin: np.ndarray | float = 0.0
    """The margin of `values`."""
    look_ahead_margin: np.ndarray | float = 0.0
    """The margin of `look_ahead`."""
    regret_margin: np.ndarray | float = 0.0
    """The margin of `regret`."""
    decided: np.ndarray | bool = True
    """Whether `adequate` would be the same anywhere within the margins."""
    skipped: int = 0
    """Visits that the budget left unexamined."""
    rollouts: int = 1
    """How many of each action were run from a state where the task is noisy."""
    steps: int = 0
    """The steps of the trials and the rollouts together."""

    @property
    def thin(self) -> str:
        """Why the evidence is too thin to rely on, or nothing if it is not."""
        undecided, states = 1 - float(np.mean(self.decided)), len(self.region)
        reasons = []
        if self.skipped and states < FEWEST_SAMPLED:
            visited = states + self.skipped
            reasons.append(f"only {states:,} of {visited:,} visited states could be examined")
        if undecided > MOST_UNDECIDED:
            reasons.append(f"adequacy is undecided at {share(undecided)} of the states")
        return ", and ".join(reasons)

    def to_dict(self) -> dict[str, Any]:
        """What `fastcog inspect --json` prints."""
        low, high = self._regret_interval()
        spread = np.quantile([self.regret, low, high], list(QUANTILES.values()), axis=1)
        return {
            "task": self.task.name,
            "states": len(self.region),
            "skipped": self.skipped,
            "rollouts": self.rollouts,
            "steps": self.steps,
            "thin": self.thin,
            "epsilon": self.epsilon,
            "values_estimated": self.estimated,
            "adequate": float(self.adequate.mean()),
            "adequate_interval": np.mean(self._adequacy(), axis=1).tolist(),
            "regret": dict(zip(QUANTILES, spread[:, 0].tolist(), strict=True)),
            "regret_interval": dict(zip(QUANTILES, spread[:, 1:].tolist(), strict=True)),
            "regions": self._regions(),
            "worst": [self._state(row) for row in self.worst(WORST)],
        }

    def worst(self, number: int) -> np.ndarray:
        """The rows of up to `number` distinct states whose regret is beyond doubt, worst first."""
        rows = np.flatnonzero(self.regret > self.regret_margin)
        rows = rows[np.argsort(-self.regret[rows], kind="stable")]
        firsts = np.unique(self.observations[rows], axis=0, return_index=True)[1]
        return rows[np.sort(firsts)[:number]]

    def _adequacy(self) -> tuple[np.ndarray, np.ndarray]:
        """The states that are surely adequate, and those that may be."""
        return self.adequate & self.decided, self.adequate | np.logical_not(self.decided)

    def _regret_interval(self) -> np.ndarray:
        return np.maximum([self.regret - self.regret_margin, self.regret + self.regret_margin], 0)

    def _regions(self) -> list[dict[str, Any]]:
        partition, importance = self.policy.partition, theory.importance(self.values)
        margin = np.broadcast_to(self.values_margin, self.values.shape)
        visits = np.bincount(self.region, minlength=partition.regions)
        adequate = np.bincount(self.region, self.adequate, partition.regions)
        bounds = np.transpose([np.bincount(self.region, x, len(visits)) for x in self._adequacy()])
        regions: list[dict[str, Any]] = [
            {
                "region": region,
                "action": self.task.actions[action],
                "values": self.values[region].tolist(),
                "values_margin": margin[region].tolist(),
                "importance": float(importance[region]),
                "visits": float(visits[region] / len(self.region)),
                "adequate": float(adequate[region] / visits[region]) if visits[region] else None,
                "adequate_interval": (
                    (bounds[region] / visits[region]).tolist() if visits[region] else None
                ),
                "cells": [],
                "prototypes": [],
            }
            for region, action in enumerate(self.policy.action)
        ]
        points = getattr(partition, "prototypes", ())
        for cell, region in enumerate(partition.region):
            regions[region]["cells"].append(cell)
            regions[region]["prototypes"] += map(list, points[cell : cell + 1])
        return regions

    def _state(self, row: int) -> dict[str, Any]:
        return {
            "observation": self.observations[row].tolist(),
            "region": int(self.region[row]),
            "regret": float(self.regret[row]),
            "regret_interval": self._regret_interval()[:, row].tolist(),
            "value_error": float(self.value_error[row]),
            "better_action": self.task.actions[int(self.look_ahead[row].argmax())],
        }
