"""The thesis's learner on the card."""

from collections.abc import Iterator
from typing import Any

from fastcog_kernels.core.records import Agent
from fastcog_kernels.learner.alone import learn_burst
from fastcog_kernels.partitions.prototypes import scan

from ..simulator import Simulator
from .calls import Work


def train(
    simulator: Simulator, agent: Agent, bindings: dict[str, Any], until: tuple[int, ...]
) -> Iterator[int]:
    """The slices of `loop.learn`, until it pauses or needs more room."""
    # A candidate tree takes megabytes a run. A scan gives the same answers, so the tree stays here.
    lookup = agent.partition
    own = agent._replace(partition=lookup._replace(nodes=lookup.nodes[:0], pool=lookup.pool[:0]))
    work = Work(simulator, learn_burst, bindings | {"locate": scan}, until, own, wide=False)
    return work.slices(own, 1, lambda call: own)
