"""A finite, episodic Markov decision process (section 2.1.2)."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from ..base.arguments import exactly_typed
from ..base.inputs import InputError
from . import checks
from .checks import require


@exactly_typed
@dataclass(frozen=True, eq=False)
class Process:
    """A finite, episodic Markov decision process.

    Terminal states are left out: the probability missing from a transition ends the episode.

    Example:
        >>> step = lambda state, action: (state + action, -1, state + action == 2)
        >>> walk = theory.Process.from_step(step, [0, 1], ["stay", "go"], start=0, gamma=0.5)
        >>> theory.optimal_values(walk).tolist()
        [[-1.75, -1.5], [-1.5, -1.0]]
    """

    states: Sequence[Hashable] = field(repr=False)
    """Their names."""
    actions: Sequence[str]
    """Their names."""
    transitions: Any = field(repr=False)
    """States × actions × next states, or a sparse matrix with a row for each (state, action),
    which is how it is kept."""
    rewards: np.ndarray = field(repr=False)
    """The expected reward of each action at each state, and -inf where a state lacks it."""
    start: np.ndarray = field(repr=False)
    """Each state's chance of being first."""
    gamma: float = 0.9
    """The discount, below 1."""

    def __post_init__(self) -> None:
        count, actions = len(self.states), len(self.actions)
        checks.within(count, checks.MAX_STATES, "states")
        require(len(set(self.states)) == count, "two states have the same name")
        require(len(set(self.actions)) == actions, "two actions have the same name")
        require(0 <= self.gamma < 1, f"gamma must be at least 0 and below 1, not {self.gamma}")
        vars(self).update(
            states=tuple(self.states),
            actions=tuple(self.actions),
            rewards=checks.action_values(self.rewards, "rewards", (count, actions)),
            start=checks.distribution(self.start, "start", (count,)),
            transitions=_transitions(self.transitions, count, actions),
        )

    @property
    def available(self) -> np.ndarray:
        """Which actions each state has."""
        return self.rewards > -np.inf

    @classmethod
    def from_step(
        cls,
        step: Callable[[Any, int], tuple[Hashable, float, bool]],
        states: Sequence[Hashable],
        actions: Sequence[str],
        start: Hashable,
        gamma: float = 0.9,
    ) -> "Process":
        """Tabulate a deterministic `step`, from (state, action) to (next state, reward, terminal).

        Every episode begins at the state `start`. `states`, `actions` and `gamma` are the fields.
        """
        checks.within(len(states), checks.MAX_STATES, "states")
        index = {state: i for i, state in enumerate(states)}
        require(start in index, f"the start {start!r} is not one of the states")
        rewards = np.empty((len(states), len(actions)))
        rows, columns = [], []
        for row, (i, action) in enumerate(np.ndindex(rewards.shape)):
            following, rewards[i, action], terminal = step(states[i], action)
            if terminal:
                continue
            if following not in index:
                raise InputError(f"{states[i]!r} leads to {following!r}, which is not a state")
            rows.append(row)
            columns.append(index[following])
        shape = rewards.size, len(states)
        transitions = sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape)
        first = np.arange(len(states)) == index[start]
        return cls(states, actions, transitions, rewards, first, gamma)


def _transitions(data: Any, count: int, actions: int) -> sparse.csr_array:
    shape = count * actions, count
    if not sparse.issparse(data):
        data = checks.shaped(data, "transitions", (count, actions, count)).reshape(shape)
    require(data.shape == shape, f"sparse transitions must have shape {shape}, not {data.shape}")
    matrix = sparse.csr_array(data, dtype=float, copy=True)
    matrix.eliminate_zeros()
    require(
        (matrix.data > 0).all() and (matrix.sum(1) <= 1 + checks.SUM_TOLERANCE).all(),
        "transitions must be probabilities that sum to at most 1 for each state and action",
    )
    return matrix
