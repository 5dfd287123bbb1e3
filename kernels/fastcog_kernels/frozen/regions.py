"""From an observation to its region, and from a region to what the step is given."""

from typing import Any, NamedTuple

import numpy as np

from ..core.records import State
from ..core.slots import find_region, locate


class CellMap(NamedTuple):
    partition: Any
    region: np.ndarray  # of each cell


def region_of_cell(policy: CellMap, which: int, observation: State) -> int:
    """The lookup of one policy, on any kind of partition."""
    return policy.region[locate(policy.partition, observation)]


def action_in(region: int) -> int:
    """A region holds just an action, and is numbered by it, so no table need be read."""
    return region


def act(policies: Any, which: int, observation: State) -> int:
    return action_in(find_region(policies, which, observation))
