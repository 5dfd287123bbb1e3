"""The last step of Figure 35: merging compatible regions.

Stored values alone are not enough to judge a merge. A compound region's values follow the last
few states investigated in it, so its best action flips from time to time. Each flip would let it
absorb regions that need the other action, until it covered the space and every split was undone.
So the primary prototypes must have compatible profiles too, as Figure 36 asks.
"""

from ..core.records import Agent, Region
from ..core.slots import ACTIONS, out_of_line
from .investigation import investigate
from .representation import agree, both_reliable, prototype_state
from .values import reliable_prototype, update_by_profile


def consolidation_due(agent: Agent) -> bool:
    return agent.run.extractions % agent.settings.consolidate_trigger == 0


def ever_updated(region: Region) -> bool:
    updated = False
    for action in range(ACTIONS):
        updated |= region.updates[action] > 0
    return updated


@out_of_line
def investigate_primaries(agent: Agent, last_step: int) -> bool:
    """Put the profile of each primary prototype j in `agent.profiles[j]`, and learn from it.

    The update lets a region become reliable even if only mini-trials enter it. Until it does, no
    neighbour whose mini-trials end there can be split. Returns False if the steps ran out.
    """
    for j in range(agent.partition.head.count):
        region = agent.regions[j]
        # A given prototype in a region that no trial has used may be an impossible state.
        if region.primary == j and ever_updated(region):
            if agent.run.steps + agent.run.probe_steps >= last_step:
                return False
            investigate(agent, prototype_state(agent, j), j, agent.profiles[j])
            update_by_profile(agent, region, agent.profiles[j])
        else:
            for action in range(ACTIONS):
                agent.profiles[j].reliable[action] = False
    return True


def is_reliable_primary(agent: Agent, prototype: int) -> bool:
    region = agent.regions[prototype]
    return region.primary == prototype and reliable_prototype(region, agent.settings)


def should_merge(agent: Agent, j: int, k: int) -> bool:
    if not agree(agent, agent.regions[j], agent.regions[k]):
        return False
    if agent.settings.split_on_surprise:  # This learner never investigates (section 6.2.5).
        return True
    first, second = agent.profiles[j], agent.profiles[k]
    return both_reliable(first, second) and agree(agent, first, second)


@out_of_line
def consolidate(agent: Agent) -> None:
    """Merge each pair of compatible regions into the one of lower index."""
    regions, count = agent.regions, agent.partition.head.count
    for j in range(count):
        if is_reliable_primary(agent, j):
            for k in range(j + 1, count):
                if is_reliable_primary(agent, k) and should_merge(agent, j, k):
                    regions[k].primary = j
                    agent.run.regions -= 1
    for prototype in range(count):  # The other prototypes of a merged region follow its primary.
        regions[prototype].primary = regions[regions[prototype].primary].primary
