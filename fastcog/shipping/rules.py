"""A policy as a list of rules whose numbers are rounded, and the policy that those rules are."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..base.inputs import LARGEST
from ..policies.partitions import Boxes, Hyperplane, Partition, Prototypes

EXACT = 17  # significant digits that hold any float


class Wording(NamedTuple):
    rules: list[tuple[int, list[str]]]
    """Each rule's action, and the conditions of which any one calls for it."""
    rule: np.ndarray
    """The rule that each cell of the exact partition falls under."""
    partition: Partition
    """The partition that the rounded numbers describe."""
    action: Sequence[int]
    """The action of each cell of that partition."""
    preface: Sequence[str] = ()


def rounded(value: float, digits: int) -> float:
    return float(f"{min(max(value, -LARGEST), LARGEST):.{digits}g}") + 0.0


def written(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def constant(partition: Partition, action: int) -> Wording:
    everywhere = Boxes(edges=((),) * partition.dimensions)
    return Wording([(action, ["always"])], np.zeros(partition.cells, int), everywhere, [action])


def as_plane(partition: Prototypes) -> tuple[np.ndarray, float] | None:
    """The weights and offset of two prototypes' border, or None if it is not one plane."""
    if partition.cells != 2:
        return None
    first, second = np.array(partition.prototypes)
    weights = (second - first) / np.square(partition.scale)
    periodic = [bool(length) for length in partition.period or [None] * len(weights)]
    if not weights.any() or weights[periodic].any():
        return None
    return weights, -sum(weights * (first + second) / 2)


def inequality(
    plane: tuple[np.ndarray, float],
    action: Sequence[int],
    names: Sequence[str],
    scale: Sequence[float],
    digits: int,
) -> Wording:
    """The variable that counts most, over its extent, gets the coefficient 1."""
    weights, offset = plane
    first = np.lexsort((abs(weights), abs(weights) * scale))[-1]
    lead = float(weights[first])
    terms = [rounded(weight / lead, digits) for weight in weights.tolist()]
    threshold, sign = rounded(-float(offset) / lead, digits), 1 if lead > 0 else -1
    if digits < EXACT and abs(threshold) < scale[first] * 10.0 ** -(digits + 3):
        threshold = 0.0  # far below what rounding the terms has changed
    # The border itself belongs to cell 0.
    above, rule = (">", [1, 0]) if lead > 0 else (">=", [0, 1])
    condition = f"{written_sum(terms, names)} {above} {written(threshold)}"
    rules = [(action[rule[0]], [condition]), (action[rule[1]], ["otherwise"])]
    partition = Hyperplane(weights=tuple(sign * term for term in terms), offset=-sign * threshold)
    return Wording(rules, np.array(rule), partition, action)


def written_sum(terms: Sequence[float], names: Sequence[str], constant: float = 0.0) -> str:
    text = written(constant) if constant else ""
    for term, name in zip(terms, map(as_term, names), strict=True):
        if term:
            sign = (" - " if term < 0 else " + ") if text else "-" * (term < 0)
            text += sign + (name if abs(term) == 1 else f"{written(abs(term))}*{name}")
    return text or "0"


def as_term(name: str) -> str:
    """The name, in brackets if it could be misread in a sum, as `2*x - goal` would be."""
    return name if re.fullmatch(r"(?!\d)\w+(\[\w+\])*", name) else f"({name})"
