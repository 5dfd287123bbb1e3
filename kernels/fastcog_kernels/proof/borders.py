"""The actions that a policy may take on a set, and the part of the set that may take each."""

from typing import NamedTuple

import numpy as np

from ..core.primitives import greater, lesser
from .forms import CENTRE, ERROR, FIRST, HIGH, LOW, ROUNDING, combine, finish, size


class Borders(NamedTuple):
    """Wherever the policy chooses a cell, each of that cell's planes is at least 0."""

    planes: np.ndarray  # a row each: a weight for each observed variable, and an offset
    first: np.ndarray  # each cell's first plane, and then the number of planes
    action: np.ndarray  # of each cell, in rising order
    reach: np.ndarray  # the size of each observed variable, up to which this holds


def possible(
    borders: Borders, forms: np.ndarray, seen: np.ndarray, actions: np.ndarray, parts: np.ndarray
) -> int:
    """List the actions, each with the least and greatest value of each symbol in its part.

    Gives their number, or 0 for an observation out of reach. The last row of `forms` is spare.
    """
    for d in range(len(seen)):
        if not size(forms, seen[d]) <= borders.reach[d]:
            return 0
    found = 0
    for cell in range(len(borders.action)):
        if not narrowed(borders, cell, forms, seen, parts[found]):
            continue
        if found and actions[found - 1] == borders.action[cell]:
            for k in range(parts.shape[1]):
                parts[found - 1, k, 0] = lesser(parts[found - 1, k, 0], parts[found, k, 0])
                parts[found - 1, k, 1] = greater(parts[found - 1, k, 1], parts[found, k, 1])
        else:
            actions[found] = borders.action[cell]
            found += 1
    return found


def narrowed(
    borders: Borders, cell: int, forms: np.ndarray, seen: np.ndarray, part: np.ndarray
) -> bool:
    """Fill in the symbols' ranges within a cell, and say whether any of the set may be there."""
    spare = len(forms) - 1
    for k in range(len(part)):
        part[k, 0], part[k, 1] = -1.0, 1.0
    for plane in range(borders.first[cell], borders.first[cell + 1]):
        combine(forms, seen, borders.planes[plane], forms, spare)
        top = forms[spare, HIGH]
        if top < 0:
            return False
        # The plane is at its top with each symbol at one end, and falls as any one leaves it.
        for k in range(len(part) if forms[spare, LOW] < 0 else 0):
            slope = forms[spare, FIRST + k]
            if 2 * abs(slope) > top:
                edge = 1 - top / abs(slope) - ROUNDING
                if slope > 0:
                    part[k, 0] = greater(edge, part[k, 0])
                else:
                    part[k, 1] = lesser(-edge, part[k, 1])
                if part[k, 0] > part[k, 1]:
                    return False
    return True


def restrict(whole: np.ndarray, part: np.ndarray, out: np.ndarray) -> None:
    """The forms of a part of a set, in new symbols that span only that part. They may be one."""
    for i in range(len(whole)):
        low, high = whole[i, LOW], whole[i, HIGH]
        centre, terms = whole[i, CENTRE], size(whole, i)
        for k in range(len(part)):
            first, last = part[k, 0], part[k, 1]
            centre += whole[i, FIRST + k] * (first + last) / 2
            out[i, FIRST + k] = whole[i, FIRST + k] * (last - first) / 2
        finish(out, i, centre, whole[i, ERROR], terms)
        out[i, LOW], out[i, HIGH] = greater(out[i, LOW], low), lesser(out[i, HIGH], high)
