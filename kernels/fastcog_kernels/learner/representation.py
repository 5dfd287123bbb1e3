"""Figure 35: splitting a region, and detaching a prototype from one."""

from ..core.primitives import as_tuple
from ..core.records import Agent, Profile, Region, State, put
from ..core.slots import ACTIONS, STATE_SIZE, inherit, observe, out_of_line
from ..partitions.prototypes import distance, place
from .criteria import compatible
from .investigation import cell_of, investigate
from .values import reliable_prototype, update_by_profile

SAME = 1e-9  # Observations this close, in scale units, differ only by rounding.


def agree(agent: Agent, first: Profile | Region, second: Profile | Region) -> bool:
    """The compatibility test, with the tolerances in force."""
    delta = agent.run.delta if agent.settings.definition_3_5 else agent.run.epsilon
    return compatible(first.value, second.value, agent.run.epsilon, delta)


def both_reliable(first: Profile, second: Profile) -> bool:
    reliable = True
    for action in range(ACTIONS):
        reliable &= (first.reliable[action] != 0) & (second.reliable[action] != 0)
    return reliable


@out_of_line
def should_split(agent: Agent, first: Profile, second: Profile) -> bool:
    """Only reliable profiles can show that two states are incompatible."""
    return both_reliable(first, second) and not agree(agent, first, second)


@out_of_line
def create_region(agent: Agent, prototype: int, profile: Profile) -> None:
    """Make a prototype the primary of its own region, whose values start from the profile."""
    region = agent.regions[prototype]
    region.primary, region.investigated = prototype, False
    for action in range(ACTIONS):
        region.value[action], region.updates[action] = profile.value[action], 1
    agent.run.regions += 1


@out_of_line
def add_prototype(agent: Agent, state: State, parent: int, profile: Profile) -> None:
    prototype = place(agent.partition, observe(agent.params, state))
    put(agent.regions[prototype].state, state)
    create_region(agent, prototype, profile)
    inherit(agent, prototype, parent)


def on_prototype(agent: Agent, state: State, cell: int) -> bool:
    """Is the state observed as the same point as the prototype of its cell?"""
    return distance(agent.partition, observe(agent.params, state), cell) <= SAME * SAME


@out_of_line
def separable(agent: Agent, state: State, cell: int) -> bool:
    """Can `set_apart` give this state a new region?"""
    if on_prototype(agent, state, cell):
        return agent.regions[cell].primary != cell
    full = agent.partition.head.count >= agent.settings.max_prototypes
    agent.run.refused += full
    return not full


def set_apart(agent: Agent, state: State, cell: int, profile: Profile) -> None:
    """Give a state its own region."""
    if on_prototype(agent, state, cell):  # A copy could never be nearest, so detach the original.
        create_region(agent, cell, profile)
    else:
        add_prototype(agent, state, cell, profile)


def reduce_reliability(region: Region) -> None:
    for action in range(ACTIONS):
        region.updates[action] = min(region.updates[action], 1)


def prototype_state(agent: Agent, prototype: int) -> State:
    return as_tuple(agent.regions[prototype].state, STATE_SIZE)


@out_of_line
def update_representation(agent: Agent, s: State) -> None:
    """Figure 35, up to consolidation.

    sp is the primary prototype of the region of s, and sp2 is the prototype nearest to s.
    """
    of_s, of_sp, of_sp2 = agent.profiles[0], agent.profiles[1], agent.profiles[2]
    sp2 = cell_of(agent, observe(agent.params, s))
    sp = agent.regions[sp2].primary
    region = agent.regions[sp]
    investigate(agent, s, sp, of_s)
    investigate(agent, prototype_state(agent, sp), sp, of_sp)
    update_by_profile(agent, region, of_sp)
    split = should_split(agent, of_s, of_sp) and reliable_prototype(region, agent.settings)
    if not (split and separable(agent, s, sp2)):
        update_by_profile(agent, region, of_s)
    else:
        reduce_reliability(region)
        detach = False
        if sp2 != sp and not on_prototype(agent, s, sp2):
            investigate(agent, prototype_state(agent, sp2), sp, of_sp2)
            detach = should_split(agent, of_sp, of_sp2)
        add = not detach or should_split(agent, of_s, of_sp2)
        if add:
            set_apart(agent, s, sp2, of_s)
        if detach:
            create_region(agent, sp2, of_sp2)
            if not add:
                update_by_profile(agent, agent.regions[sp2], of_s)
    agent.run.extractions += 1


@out_of_line
def split_on_surprise(agent: Agent, s: State, cell: int, action: int, value: float) -> None:
    """Section 6.2.5: a surprising state becomes a prototype with no investigation."""
    region, profile = agent.regions[agent.regions[cell].primary], agent.profiles[0]
    for other in range(ACTIONS):
        profile.value[other] = value if other == action else region.value[other]
    reduce_reliability(region)
    set_apart(agent, s, cell, profile)
    agent.run.extractions += 1
