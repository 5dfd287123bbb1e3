"""Several prototypes as rules: a score for each, of which the highest wins.

What is run must be a policy, and so must have prototypes. Any slopes have them, but those then fix
the offsets. Only a few offsets can be rounded too, by moving the centre and changing the weights.
More are printed with so many digits that their rounding is small beside that of the slopes.
"""

import re
from collections.abc import Sequence
from functools import partial
from math import floor, log10

import numpy as np

from ..base.inputs import LARGEST
from ..learning.frugal.algebra import least_squares, product
from ..policies.partitions import Prototypes
from .rules import Wording, as_term, rounded, written, written_sum
from .scores import scores_of

EXTRA = 3  # more significant digits, for an offset that cannot be rounded
FAR = 20  # times the prototypes' usual distance from their centre


def scored(exact: Prototypes, action: Sequence[int], names: Sequence[str], digits: int) -> Wording:
    """A rule for each region, with a score for each of its prototypes."""
    found, short = scores_of(exact), np.vectorize(partial(rounded, digits=digits), [float])
    circle, periods = [*found.periods], short([*found.periods.values()])
    slopes, weight = short(found.planes[:, 1:]), found.weight.copy()
    weight[circle] = 2 * np.maximum(short(weight[circle] / 2), LARGEST**-2)
    unit = np.sqrt(found.weight[0]) * exact.scale[0]  # the scale that goes with a weight of 1
    origin = _origin(exact, found.centre, circle)
    with np.errstate(all="ignore"):
        offsets, centre, weight = _offsets(slopes, found.centre - origin, weight, unit, digits)
    points = np.clip(origin + centre + slopes / weight, -LARGEST, LARGEST)
    points[:, circle] = short(np.array(exact.prototypes)[:, circle])
    lengths = dict(zip(circle, periods.tolist(), strict=True))
    partition = Prototypes(
        scale=np.clip(unit / np.sqrt(weight), 1 / LARGEST, LARGEST).tolist(),
        period=exact.period and tuple(lengths.get(d, x) for d, x in enumerate(exact.period)),
        prototypes=points.tolist(),
    )
    moved = [
        _less(name, place) if place else name for name, place in zip(names, origin, strict=True)
    ]
    rules = {region: (action[cell], list[str]()) for cell, region in enumerate(exact.region)}
    for region, offset, row, point in zip(exact.region, offsets, slopes, points, strict=True):
        terms = [written_sum(row.tolist(), moved, offset)]
        terms += [f"{written(weight[d] / 2)}*wrap({_less(names[d], point[d])})^2" for d in circle]
        rules[region][1].append(re.sub("^0 - ", "-", " - ".join(terms)) + " is highest")
    first = " The first wins a tie." * (sorted(exact.region) == [*exact.region])
    preface = [f"Each rule has a score, and the one with the highest applies.{first}"]
    for d, length in lengths.items():
        gap = f"wrap({as_term(names[d])} - c)"
        preface.append(f"{gap} is the short way round a circle of {written(length)}.")
    listed = [rules[region] for region in range(exact.regions)]
    return Wording(listed, np.array(exact.region), partition, action, preface)


def _origin(exact: Prototypes, centre: np.ndarray, circle: list[int]) -> np.ndarray:
    """A round place near the centre, in each variable where that is far from 0. From 0, the
    offsets would be large numbers of which only the last digits count."""
    gaps = abs(exact.prototypes - centre) / exact.scale
    gaps[:, circle] = 0.0
    sizes = np.median(gaps.max(axis=1)) * np.array(exact.scale)
    return np.array(
        [
            round(place, -floor(log10(size))) if abs(place) > FAR * size > 0 else 0.0
            for place, size in zip(centre.tolist(), sizes.tolist(), strict=True)
        ]
    )


def _less(name: str, place: float) -> str:
    shift = f" {'+' if place < 0 else '-'} {written(abs(place))}" if place else ""
    return as_term(name) + shift


def _offsets(
    slopes: np.ndarray, centre: np.ndarray, weight: np.ndarray, unit: float, digits: int
) -> tuple[list[float], np.ndarray, np.ndarray]:
    """The shortest offsets that go with the slopes, and the centre and weights that give them."""
    squares, lengths = slopes / weight * slopes / 2, unit / np.sqrt(weight)
    given = -(slopes * centre + squares).sum(axis=1)
    wanted = np.array([rounded(x, digits) for x in given.tolist()])
    # An offset is linear in the centre and in 1 / weight, and all may change by the same amount.
    effect = np.column_stack([-slopes * lengths, -squares, np.full(len(slopes), unit**2)])
    if len(slopes) <= effect.any(axis=0).sum():
        change, missing = np.zeros((effect.shape[1], 1)), (wanted - given)[:, None]
        for _ in range(3):  # each round undoes most of the last one's damping
            change += least_squares(effect, missing - product(effect, change), 1e-9)
        moves, stretches = change[:-1, 0].reshape(2, -1)
        error = abs(missing - product(effect, change)).max()
        if error <= 1e-10 * unit**2 and abs(change).max() < 0.5:
            return wanted.tolist(), centre + moves * lengths, weight / (1 + stretches)
    return [rounded(x, digits + EXTRA) for x in given.tolist()], centre, weight
