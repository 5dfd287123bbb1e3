"""What one run hands over to be stored."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..policies.policy import Policy


class RunResult(NamedTuple):
    row: Mapping[str, Any]
    """Numbers, truth values and texts, with `solved` among them. Every run gives the same names,
    and none of `run`, `point`, `seed`, `status` and `error`. Name a timing `...seconds`."""
    curve: Mapping[str, np.ndarray]
    """Numeric arrays of one length, which may differ between runs. One is `steps`."""
    policy: Policy | None
