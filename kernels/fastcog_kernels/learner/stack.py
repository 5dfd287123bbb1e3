"""The replacing stack of section 6.2.3, which holds at most one state a region.

A push overwrites the region's entry and numbers it. A pop searches for the highest number. Pushes
are far more frequent than pops, so this is cheaper than keeping the entries in order.
"""

from ..core.primitives import as_tuple
from ..core.records import Agent, Entry, State, put
from ..core.rng import below
from ..core.slots import STATE_SIZE

# Which state is kept, of those that a trial pushes from one region.
KEEPS = ("latest", "first", "random")
LATEST, FIRST, RANDOM = range(len(KEEPS))


def push(agent: Agent, state: State, j: int) -> None:
    run, region = agent.run, agent.regions[j]
    if region.entry >= run.depth or agent.stack[region.entry].region != j:
        region.entry = run.depth
        agent.stack[run.depth].rivals = 0
        run.depth += 1
    run.pushes += 1
    entry = agent.stack[region.entry]
    entry.region, entry.pushed = j, run.pushes
    if agent.settings.stack_keeps == LATEST or replaces(agent, entry):
        put(entry.state, state)


def replaces(agent: Agent, entry: Entry) -> bool:
    """Under FIRST or RANDOM (reservoir sampling), does the new state replace the kept one?"""
    entry.rivals += 1
    drawn = agent.settings.stack_keeps == RANDOM
    return entry.rivals == 1 or (drawn and below(agent.run.choices, entry.rivals) == 0)


def pop(agent: Agent) -> State:
    """The latest state. Nothing may be pushed until the stack is empty again."""
    top = 0
    for entry in range(1, agent.run.depth):
        if agent.stack[entry].pushed > agent.stack[top].pushed:
            top = entry
    state = as_tuple(agent.stack[top].state, STATE_SIZE)
    agent.run.depth -= 1
    agent.stack[top] = agent.stack[agent.run.depth]
    return state
