"""Figure 32, the trial loop, and the processing of the stack between trials (Figure 34).

All progress is in the agent's records, so a run may be cut into slices anywhere.
"""

import numpy as np

from ..core.primitives import as_tuple, seldom
from ..core.records import Agent, State
from ..core.rng import random
from ..core.slots import (
    ACTIONS,
    STATE_SIZE,
    Params,
    locate,
    observe,
    out_of_line,
    remember,
    step,
    truncated,
)
from .consolidation import consolidate, consolidation_due, investigate_primaries
from .criteria import state_value, surprising
from .curve import note_trial
from .investigation import cell_of, update_values
from .representation import add_prototype, separable, split_on_surprise, update_representation
from .stack import pop, push
from .trial import begin_trial, note_steps
from .values import back_up, reliable_prototype, reliable_source, select_action


def extracting(agent: Agent, trial: int) -> bool:
    """Is feature extraction due in this trial, counted from 1?"""
    return not agent.settings.fixed_partition and trial % agent.settings.fe_interval == 0


def needs_room(agent: Agent) -> bool:
    capacity = len(agent.regions)
    return agent.partition.head.count == capacity < agent.settings.max_prototypes


def first_prototype(agent: Agent) -> None:
    """Begin the partition with one prototype, at the first start, that has had no updates."""
    start = as_tuple(agent.run.state, STATE_SIZE)
    add_prototype(agent, start, agent.run.regions, agent.profiles[0])
    for action in range(ACTIONS):
        agent.regions[0].updates[action] = 0


def after_trial(agent: Agent) -> None:
    run, settings = agent.run, agent.settings
    note_trial(agent)
    if settings.scale_tolerances and run.highest > run.lowest:
        run.epsilon = settings.epsilon * (run.highest - run.lowest)
        run.delta = settings.delta * (run.highest - run.lowest)


@out_of_line
def continue_trial(agent: Agent, budget: int) -> int:
    """Figure 32, for up to `budget` steps. Returns the steps taken."""
    run, settings, regions, p = agent.run, agent.settings, agent.regions, Params(*agent.params)
    splitting = settings.split_on_surprise and extracting(agent, run.trials + 1)
    left = settings.trial_steps - run.length
    state = as_tuple(run.state, STATE_SIZE)
    cell = cell_of(agent, observe(p, state))
    j, taken, terminal, cut = regions[cell].primary, 0, False, False
    while taken < min(budget, left) and not (terminal or cut):
        region, previous, previous_cell = regions[np.uint64(j)], state, cell
        action = select_action(region, settings, run.delta, run.choices)
        state, reward, terminal = step(p, previous, action, run.world)
        before, after = observe(p, previous), observe(p, state)
        remember(agent, cell, before, action, reward, after, terminal)
        run.earned += reward
        taken, cut = taken + 1, truncated(state)

        k, target, reliable = j, reward, True
        if not terminal:
            cell = locate(agent.partition, observe(p, state))
            k = regions[cell].primary
            following = regions[np.uint64(k)]  # An unsigned index skips Numba's wrap-around test.
            target += settings.gamma * state_value(following.value)
            reliable = reliable_source(following, settings)
            reliable |= settings.trust_timeouts & ((taken == left) | cut)
        surprise = surprising(region.value, action, target, run.epsilon, run.delta)
        split = splitting and surprise and reliable_prototype(region, settings)  # section 6.2.5
        if split and separable(agent, previous, previous_cell):
            split_on_surprise(agent, previous, previous_cell, action, target)
            if consolidation_due(agent):
                consolidate(agent)
            break  # The partition has changed, and may need more room.
        if reliable:
            back_up(agent, region, action, target, settings.alpha)
        if not settings.split_on_surprise:
            # The coin is tested first, since its result is ready before the surprise's is.
            heads = seldom(random(run.choices) < settings.coin)
            if heads or surprise or not region.investigated:
                push(agent, previous, j)
        j = k
    note_steps(agent, state, taken, terminal, cut)
    if not run.in_trial:
        after_trial(agent)
    return taken


def process_state(agent: Agent, state: State, last_step: int) -> None:
    """One turn of Figure 34's loop, for a state taken from the stack."""
    if not extracting(agent, agent.run.trials):
        update_values(agent, state)
        return
    update_representation(agent, state)
    if consolidation_due(agent) and investigate_primaries(agent, last_step):
        consolidate(agent)


def learn(agent: Agent, last_trial: int, last_step: int, budget: int) -> int:
    """Learn for about `budget` steps, and return the number taken.

    It stops short if the partition needs more room, or to pause. A pause comes at the end of
    `last_trial` or of a capped trial, once the stack is processed, and when training and
    mini-trial steps together reach `last_step`. Clear `run.paused` to go on.
    """
    run, taken = agent.run, 0
    while taken < budget and not (run.paused or needs_room(agent)):
        if run.in_trial:
            spare = last_step - run.steps - run.probe_steps
            taken += continue_trial(agent, min(budget - taken, spare))
        elif run.depth:
            before = run.probe_steps + run.recalls
            process_state(agent, pop(agent), last_step)
            taken += 1 + run.probe_steps + run.recalls - before
        else:
            begin_trial(agent)
            if run.regions == 0:
                first_prototype(agent)
        between_trials = not run.in_trial and run.depth == 0
        run.paused = (between_trials and (run.capped or run.trials >= last_trial)) or (
            run.steps + run.probe_steps >= last_step
        )
    return taken
