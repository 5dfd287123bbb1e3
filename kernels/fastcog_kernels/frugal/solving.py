"""Value iteration over kept investigations, with no simulation.

A *node* is a distinct observation that was investigated. Action a at node n has the row
`n * actions + a` of a sparse matrix, whose entries are the discounted shares of the nodes round
its mini-trials' ends:

    Q(n, a) = earned(n, a) + Σ share · V(node)
"""

from math import inf
from typing import NamedTuple

import numpy as np

from ..core.primitives import greater, keep_loops_rolled


class Model(NamedTuple):
    earned: np.ndarray  # nodes by actions
    first: np.ndarray  # each row's first entry, and then the number of entries
    node: np.ndarray  # of each entry
    share: np.ndarray


def sweep(model: Model, order: np.ndarray, q: np.ndarray, value: np.ndarray, times: int) -> None:
    """Back up the nodes in this order, each from the newest values."""
    keep_loops_rolled()
    actions = q.shape[1]
    for _ in range(times):
        for n in order:
            best = -inf
            for action in range(actions):
                row, total = np.uint64(n * actions + action), model.earned[n, action]
                for entry in range(model.first[row], model.first[row + np.uint64(1)]):
                    total += model.share[entry] * value[model.node[entry]]
                q[n, action], best = total, greater(total, best)
            value[n] = best


def occupy(
    model: Model, chance: np.ndarray, arriving: np.ndarray, visits: np.ndarray, times: int
) -> None:
    """Pass trials on from the nodes where they arrive, and add up their discounted visits."""
    keep_loops_rolled()
    nodes, actions = chance.shape
    for _ in range(times):
        for n in range(nodes):
            mass = arriving[n]
            if mass * nodes > 1e-4:
                arriving[n] = 0.0
                visits[n] += mass
                for action in range(actions):
                    row, part = n * actions + action, mass * chance[n, action]
                    for entry in range(model.first[row], model.first[row + 1]):
                        arriving[model.node[entry]] += part * model.share[entry]
