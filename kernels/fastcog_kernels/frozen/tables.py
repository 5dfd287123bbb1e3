"""Frozen policies that find an observation's cell, and read its action from a table."""

from typing import Any, NamedTuple

import numpy as np

from ..core.records import State
from ..core.slots import locate


class Table(NamedTuple):
    partition: Any
    action: np.ndarray  # of each cell


def act_by_table(policy: Table, which: int, observation: State) -> int:
    """One policy, on any kind of partition."""
    return policy.action[locate(policy.partition, observation)]
