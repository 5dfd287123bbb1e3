"""Section 6.1.2's tester: a fresh controller learning on a frozen partition of any kind.

The controller is chosen at run time, so one compilation serves all five. `regions[cell].primary`
is a cell's region, and `regions[j]` holds region j's values. A run may be sliced anywhere.
"""

from math import exp

from ..core.primitives import as_tuple
from ..core.records import Agent, Region, State, Stream
from ..core.rng import random
from ..core.slots import ACTIONS, STATE_SIZE, Params, locate, observe, out_of_line, step, truncated
from ..learner.criteria import state_value, surprising
from ..learner.investigation import region_of, update_values
from ..learner.stack import pop, push
from ..learner.trial import begin_trial, note_steps
from ..learner.values import back_up, reliable_source, select_action
from .traces import actor_critic_step, average_returns, buffer_step, clear_traces

CONTROLLERS = ("gated-q", "q-learning", "monte-carlo", "active", "actor-critic")
GATED_Q, Q_LEARNING, MONTE_CARLO, ACTIVE, ACTOR_CRITIC = range(len(CONTROLLERS))


def softmax(region: Region, temperature: float, rng: Stream) -> int:
    best, total = state_value(region.value), 0.0
    for action in range(ACTIONS):
        total += exp((region.value[action] - best) / temperature)
    left = random(rng) * total
    for action in range(ACTIONS - 1):
        left -= exp((region.value[action] - best) / temperature)
        if left < 0.0:
            return action
    return ACTIONS - 1


def choose(agent: Agent, j: int) -> int:
    if agent.memory.control.temperature > 0.0:
        return softmax(agent.regions[j], agent.memory.control.temperature, agent.run.choices)
    return select_action(agent.regions[j], agent.settings, agent.run.delta, agent.run.choices)


def experience(
    agent: Agent, state: State, j: int, action: int, reward: float, k: int, terminal: bool
) -> None:
    """Learn from one step, from `state` in region j to region k."""
    settings, controller, region = agent.settings, agent.memory.control.controller, agent.regions[j]
    target = reward if terminal else reward + settings.gamma * state_value(agent.regions[k].value)
    if controller <= Q_LEARNING:
        if terminal | (controller == Q_LEARNING) | reliable_source(agent.regions[k], settings):
            back_up(agent, region, action, target, settings.alpha)
    elif controller == MONTE_CARLO:
        buffer_step(agent, j, action, reward)
    elif controller == ACTIVE:
        surprise = surprising(region.value, action, target, settings.epsilon, settings.delta)
        if (random(agent.run.choices) < settings.coin) | surprise | (not region.investigated):
            push(agent, state, j)
    else:
        actor_critic_step(agent, j, action, reward, k, terminal)


@out_of_line
def after_trial(agent: Agent, k: int) -> None:
    run, control = agent.run, agent.memory.control
    control.best = max(control.best, run.length)
    if control.controller == MONTE_CARLO:  # a capped trial is not a failure: it goes on from k
        average_returns(agent, state_value(agent.regions[k].value) if run.capped else 0.0)
    while control.eligible:
        clear_traces(agent.memory, control.eligible - 1)


def continue_trial(agent: Agent, budget: int) -> int:
    """Train for up to `budget` steps of one trial, and give the steps taken."""
    run, p = agent.run, Params(*agent.params)
    left, state = agent.settings.trial_steps - run.length, as_tuple(run.state, STATE_SIZE)
    j, taken, terminal, cut = region_of(agent, observe(p, state)), 0, False, False
    while taken < min(budget, left) and not (terminal or cut):
        previous, action = state, choose(agent, j)
        state, reward, terminal = step(p, previous, action, run.world)
        k = j if terminal else agent.regions[locate(agent.partition, observe(p, state))].primary
        experience(agent, previous, j, action, reward, k, terminal)
        run.earned += reward
        j, taken, cut = k, taken + 1, truncated(state)
    note_steps(agent, state, taken, terminal, cut)
    if not run.in_trial:
        after_trial(agent, j)
    return taken


def train(agent: Agent, last_trial: int, last_step: int, budget: int) -> int:
    """Train for about `budget` steps, and give the number taken.

    It pauses between trials, once `last_trial` or `last_step` is reached, and if asked after a
    successful trial. Clear `run.paused` to go on.
    """
    run, control, taken = agent.run, agent.memory.control, 0
    while taken < budget and not run.paused:
        if run.in_trial:
            taken += continue_trial(agent, budget - taken)
        elif run.depth:
            before = run.probe_steps
            update_values(agent, pop(agent))
            taken += run.probe_steps - before
        else:
            begin_trial(agent)
        due = run.trials >= last_trial or run.steps >= last_step
        due |= (run.capped and control.pause_at_cap) or run.earned >= control.pause_at_return
        run.paused = due and not run.in_trial and run.depth == 0
    return taken
