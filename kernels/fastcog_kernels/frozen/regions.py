"""From an observation to its region, and from a region to what the step is given."""

from typing import Any, NamedTuple

import numpy as np

from ..core.records import Action, State
from ..core.slots import INPUTS, find_region, locate
from .laws import apply_law


class CellMap(NamedTuple):
    partition: Any
    region: np.ndarray  # of each cell


def region_of_cell(policy: CellMap, which: int, observation: State) -> int:
    """The lookup of one policy, on any kind of partition."""
    return policy.region[locate(policy.partition, observation)]


def action_in(field: Any, which: int, region: int, observation: State) -> Action:
    """A region is numbered by its action, or by its law."""
    if INPUTS:
        return apply_law(field.laws[which, region], observation, INPUTS)
    return region


def act(field: Any, which: int, observation: State) -> Action:
    """What one of a `Field`'s policies gives the step."""
    return action_in(field, which, find_region(field.policies, which, observation), observation)
