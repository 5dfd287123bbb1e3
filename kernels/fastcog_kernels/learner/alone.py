"""The learner on a card, where a run has one thread."""

from ..core.records import Agent
from .loop import learn

BURST = 256  # steps between looks at the clock


def learn_burst(until: tuple[int, int], agent: Agent, thread: int) -> int:
    return learn(agent, until[0], until[1], BURST)
