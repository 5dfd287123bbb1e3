"""Choosing the quickest way for kernels to find the region of an observation.

Regions that hold the same action or law are merged for this, and numbered by its index.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from fastcog_kernels.core.records import State
from fastcog_kernels.frozen import lanes, laws, planes, populations, regions
from fastcog_kernels.partitions import candidates

from ..policies.partitions import Partition, Prototypes
from ..policies.partitions.prototypes import Period, circles
from ..policies.policy import Policy
from ..tasks.task import Task

BY_CELL: dict[str, Any] = {
    "find_region": regions.region_of_cell,
    "find_in_lanes": lanes.find_lane_by_lane,
    "load_policy": lanes.load_nothing,
}
BY_PLANES = BY_CELL | {"find_region": planes.find_region, "find_in_lanes": planes.find_in_lanes}
BY_MEMBER = {slot: getattr(populations, slot) for slot in BY_CELL}


class Rule(NamedTuple):
    """All of a policy that acts."""

    partition: Partition
    action: Sequence[int]  # of each region
    laws: np.ndarray | None = None  # [law, input, 1 + observed variable], the offset first


class Population(NamedTuple):
    """Small policies with one measure of distance, and the same number of prototypes."""

    scale: State
    period: Period
    points: np.ndarray  # policies by prototypes by coordinates
    action: np.ndarray  # policies by prototypes, each below 256
    laws: np.ndarray | None = None  # as a `Rule`'s, for each policy


class Lookup(NamedTuple):
    """The kernels' form of some policies."""

    data: Any
    bindings: dict[str, Any]  # the slots that read it
    lane_fields: dict[str, tuple] = {}  # that each lane needs for it


Policies = Rule | Policy | Population | Lookup


def cell_map(rule: Rule | Policy) -> regions.CellMap:
    return regions.CellMap(rule.partition._data(), _cell_actions(rule))


def alone(rule: Rule | Policy, partition: Prototypes) -> Population:
    """A population of one."""
    points = np.array([partition.prototypes])
    return Population(partition.scale, partition.period, points, _cell_actions(rule)[None])


def lookup_of(given: Policies, actions: int, link: Callable[..., Callable] | None = None) -> Lookup:
    """Planes pay only in vector lanes. A back end with lanes gives `link`, to fill them.

    They also need prototypes that share actions, and so do not suit laws, where `actions` is 0.
    """
    if isinstance(given, Lookup):
        return given
    if isinstance(given, Population):
        return _of_population(given)
    partition, bindings = given.partition, given.partition._bindings()
    if not isinstance(partition, Prototypes):
        return Lookup(cell_map(given), bindings | BY_CELL)
    if partition.cells > candidates.SCAN_LIMIT or max(given.action) > populations.REGION_MASK:
        data, labels = cell_map(given)  # any prototype of the right region will do
        return Lookup(regions.CellMap(data._replace(label=labels), labels), bindings | BY_CELL)
    if partition.cells <= 2 or any(partition.period or ()) or not (link and actions):
        member = _of_population(alone(given, partition))
        return member._replace(bindings=bindings | member.bindings)
    table = planes.allocate(*cell_map(given), actions)
    link(planes.fill, REGIONS=actions)(table)
    fields = planes.lane_fields(actions, len(partition.scale))
    return Lookup(table, bindings | BY_PLANES | {"REGIONS": actions}, fields)


def laws_of(given: Policies, task: Task) -> np.ndarray | None:
    """The kernels' form of the policies' laws. A `Policy` is clipped to its own bounds too."""
    if isinstance(given, Lookup):
        return None
    if (given.laws is not None) != task.continuous:
        raise TypeError("a continuous task needs laws, and no other task takes them")
    if given.laws is None:
        return None
    bounds = np.array(list(task.inputs.values()))
    if isinstance(given, Policy):
        bounds = np.clip(list((given.inputs or {}).values()), bounds[:, :1], bounds[:, 1:])
    table = np.asarray(given.law_table() if isinstance(given, Policy) else given.laws)
    count = len(given.points) if isinstance(given, Population) else 1
    # Kernels check nothing, so a table of another shape must fail here.
    shape = count, table.shape[-3], len(bounds), 1 + len(task.extents)
    return laws.packed(table.reshape(shape), bounds)


def _cell_actions(rule: Rule | Policy) -> np.ndarray:
    return np.array(rule.action)[list(rule.partition.region)]


def _of_population(given: Population) -> Lookup:
    period, bindings, fields = _for_members(given.period, len(given.scale))
    data = populations.packed(given.scale, period, given.points, given.action)
    return Lookup(data, bindings, fields)


@lru_cache(maxsize=16)
def _for_members(given: Period, dimensions: int) -> tuple[State, dict[str, Any], dict[str, tuple]]:
    period = circles(given, dimensions)
    return period, BY_MEMBER | {"PERIODIC": any(period)}, populations.lane_fields(dimensions)
