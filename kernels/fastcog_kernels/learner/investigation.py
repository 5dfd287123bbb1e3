"""Figure 34: the profile of a state, from one mini-trial for each action."""

from ..core.records import Agent, Profile, State
from ..core.slots import ACTIONS, Params, locate, mini_trial, observe, out_of_line, step, truncated
from .criteria import state_value
from .values import reliable_source, update_by_profile


@out_of_line
def cell_of(agent: Agent, observation: State) -> int:
    return locate(agent.partition, observation)


def region_of(agent: Agent, observation: State) -> int:
    return agent.regions[cell_of(agent, observation)].primary


def look_ahead(agent: Agent, k: int, earned: float, discount: float) -> tuple[float, bool]:
    """The result of a mini-trial that stopped in region k."""
    region = agent.regions[k]
    return earned + discount * state_value(region.value), reliable_source(region, agent.settings)


def accrue(agent: Agent, earned: float, discount: float, reward: float) -> tuple[float, float]:
    """A mini-trial's discounted return and its discount factor after one more step."""
    if agent.settings.discount_once:  # the whole mini-trial counts as one step
        return earned + reward, agent.settings.gamma
    return earned + discount * reward, discount * agent.settings.gamma


def simulated_trial(agent: Agent, state: State, j: int, action: int) -> tuple[float, bool]:
    """Repeat an action until the region is left, a terminal state, or the time-out."""
    earned, discount, k = 0.0, 1.0, j
    for _ in range(agent.settings.timeout):
        state, reward, terminal = step(Params(*agent.params), state, action, agent.run.world)
        agent.run.probe_steps += 1
        earned, discount = accrue(agent, earned, discount, reward)
        if terminal:
            return earned, True
        k = region_of(agent, observe(agent.params, state))
        if k != j or truncated(state):
            break
    return look_ahead(agent, k, earned, discount)


@out_of_line
def investigate(agent: Agent, state: State, j: int, profile: Profile) -> None:
    for action in range(ACTIONS):
        profile.value[action], profile.reliable[action] = mini_trial(agent, state, j, action)
    agent.regions[j].investigated = True


def update_values(agent: Agent, state: State) -> None:
    """Investigate a state for its region's values alone, with no feature extraction."""
    j = region_of(agent, observe(agent.params, state))
    investigate(agent, state, j, agent.profiles[0])
    update_by_profile(agent, agent.regions[j], agent.profiles[0])
