"""When a state is surprising, and when two states may share a region.

Each rule takes action values as arrays. pref_t is the set of actions within t of the best.
"""

import numpy as np

from ..core.primitives import greater


def state_value(values: np.ndarray) -> float:
    best = values[0]
    for action in range(1, len(values)):
        best = greater(values[action], best)
    return best


def surprising(
    values: np.ndarray, action: int, new_value: float, epsilon: float, delta: float
) -> bool:
    """Figure 33: would this one experience change the region's value or its policy?"""
    v, v1 = state_value(values), new_value
    for i in range(len(values)):
        q = values[i]  # Always read, since a branch on the action would often be mispredicted.
        v1 = greater(new_value if i == action else q, v1)
    flagged = abs(v1 - v) > epsilon
    for i in range(len(values)):
        q_new = new_value if i == action else values[i]
        flagged |= (values[i] >= v - delta) & (q_new < v1 - epsilon)
    return flagged


def same_preferences(first: np.ndarray, second: np.ndarray, tolerance: float) -> bool:
    threshold1, threshold2 = state_value(first) - tolerance, state_value(second) - tolerance
    same = True
    for action in range(len(first)):
        same &= (first[action] >= threshold1) == (second[action] >= threshold2)
    return same


def compatible(first: np.ndarray, second: np.ndarray, epsilon: float, delta: float) -> bool:
    """Definition 3.5. Figure 36 is its case δ = ε."""
    return (
        abs(state_value(first) - state_value(second)) <= delta
        and same_preferences(first, second, epsilon)
        and same_preferences(first, second, delta if delta <= epsilon / 2 else 0.0)
    )
