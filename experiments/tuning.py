"""The same search of settings for each rival: a race among points drawn from its own space."""

from collections.abc import Callable, Mapping
from itertools import product
from typing import Any

import numpy as np

from common import TUNING

Point = dict[str, Any]

# In each round, how many points are left, and how many seeds each has then had.
ROUNDS, QUICK_ROUNDS = ((48, 2), (12, 6), (3, 16)), ((2, 1),)


def race(space: Mapping[str, list], merit: Callable[[Point, int], float], quick: bool) -> Point:
    """The point of the best mean `merit(point, seed)`, on the tuning seeds."""
    points = [dict(zip(space, values, strict=True)) for values in product(*space.values())]
    left = np.random.default_rng(0).permutation(len(points)).tolist()
    merits: dict[int, list[float]] = {}
    for count, seeds in QUICK_ROUNDS if quick else ROUNDS:
        left = left[:count]
        for index in left:
            found = merits.setdefault(index, [])
            found += [merit(points[index], TUNING + n) for n in range(len(found), seeds)]
        left.sort(key=lambda index: -np.mean(merits[index]))
    return points[left[0]]
