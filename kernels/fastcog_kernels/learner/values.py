"""Action values: back-ups, reliability, learning rates and the choice of action."""

from ..core.primitives import greater, lesser
from ..core.records import Agent, Profile, Region, Settings, Stream
from ..core.rng import below, random
from ..core.slots import ACTIONS, out_of_line
from .criteria import state_value

# Values decay through a long safe trial. Subnormal ones would slow the processor.
NEGLIGIBLE = 1e-200


def reliable_source(region: Region, settings: Settings) -> bool:
    """May this region's value be backed up? One well-tried action is enough."""
    reliable = False
    for action in range(ACTIONS):
        reliable |= region.updates[action] >= settings.min_updates
    return reliable


def reliable_prototype(region: Region, settings: Settings) -> bool:
    """May this region be split or merged? Every action must be well tried."""
    reliable = True
    for action in range(ACTIONS):
        reliable &= region.updates[action] >= settings.min_updates
    return reliable


def back_up(agent: Agent, region: Region, action: int, target: float, rate: float) -> None:
    value = region.value[action] + rate * (target - region.value[action])
    region.value[action] = value if abs(value) > NEGLIGIBLE else 0.0
    region.updates[action] += 1
    run = agent.run
    run.lowest, run.highest = lesser(target, run.lowest), greater(target, run.highest)


@out_of_line
def update_by_profile(agent: Agent, region: Region, profile: Profile) -> None:
    """Figure 34: average in each reliable result, at the rate 1/n for n up to `enough_samples`."""
    for action in range(ACTIONS):
        if profile.reliable[action]:
            samples = min(region.updates[action] + 1, agent.settings.enough_samples)
            back_up(agent, region, action, profile.value[action], 1.0 / samples)


def select_action(region: Region, settings: Settings, delta: float, rng: Stream) -> int:
    """Draw from pref_δ (section 6.2.2) and the near-ties. With chance `explore`, draw from all."""
    if settings.explore > 0.0 and random(rng) < settings.explore:
        return below(rng, ACTIONS)
    best = state_value(region.value)
    threshold = best - greater(delta, settings.tie_tolerance * abs(best))
    choice = ties = 0
    for action in range(ACTIONS):
        choice = action if region.value[action] == best else choice
        ties += region.value[action] >= threshold
    if ties > 1:
        skip = below(rng, ties)
        for action in range(ACTIONS):
            skip -= region.value[action] >= threshold
            if skip < 0:
                return action
    return choice
