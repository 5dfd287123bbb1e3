"""Ordering starts so that even the first few are a fair sample of them all."""

import numpy as np

from .draws import Draws


def stratified(starts: np.ndarray, draws: Draws) -> np.ndarray:
    """Indices that take turns between the halves of the starts, then the quarters, and so on.

    Each group is halved along its widest coordinate, and a coin says which half goes first.
    All the groups of one depth are halved together.
    """
    count, spread = len(starts), np.ptp(starts, axis=0)
    points, coins = starts / np.where(spread, spread, 1.0), draws.uniform(count)
    rows, turn, stride = np.arange(count), np.zeros(count, int), 1
    size, coin = np.array([count]), np.array([0])  # of each group
    while len(size) < count:
        first, group, held = size.cumsum() - size, np.arange(len(size)).repeat(size), points[rows]
        widest = (np.maximum.reduceat(held, first) - np.minimum.reduceat(held, first)).argmax(1)
        rows = rows[np.lexsort((points[rows, widest[group]], group))]
        place = np.arange(count) - first[group]
        rows = rows[
            first[group] + np.where(coins[coin[group]] < 0.5, place, (size - 1)[group] - place)
        ]
        lower = size // 2
        turn[rows] += stride * (place < lower[group])
        size, coin = (
            np.c_[lower, size - lower].ravel(),
            np.c_[coin + size - lower, coin + 1].ravel(),
        )
        size, coin, stride = size[size > 0], coin[size > 0].clip(max=count - 1), 2 * stride
    return turn.argsort()
