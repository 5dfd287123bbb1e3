"""Incremental regret, ε-adequacy and state compatibility (section 3.5).

`values` is Q, what the representation says at each state. `look_ahead` is Q1, what one real step
from that state says. Both are plain arrays, so the states may be samples from any task.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..base.arguments import exactly_typed
from . import checks
from .preferences import close, is_pure, preference_sets, preferred
from .process import Process
from .values import available_values, look_ahead, reachable

SHOWN = 20  # findings in a printed audit


@dataclass(frozen=True, eq=False)
class Audit:
    """The two rules of Definition 3.4, with one entry a state in each array.

    Example:
        >>> q, q1 = [[0.9, 0.5], [0.9, 0.5]], [[0.95, 0.4], [0.3, 0.85]]
        >>> print(theory.audit(q, q1, epsilon=0.2))
        Adequate at 1 of 2 states
          1 breaks the policy rule: incremental regret is 0.55
    """

    states: Sequence[Hashable]
    """Their names."""
    value_error: np.ndarray
    """|V1 - V|."""
    regret: np.ndarray
    """Of the worst action in pref_δ."""
    breaks_value_rule: np.ndarray
    """Whether |V1 - V| > ε."""
    breaks_policy_rule: np.ndarray
    """Whether pref_δ holds an action outside pref1_ε."""

    @property
    def adequate(self) -> np.ndarray:
        """Where both rules hold."""
        return ~(self.breaks_value_rule | self.breaks_policy_rule)

    def findings(self) -> list[tuple[Hashable, str, float]]:
        """(state, "value" or "policy", value error or regret) for each broken rule, worst first."""
        found = [
            (self.states[i], rule, float(sizes[i]))
            for rule, broken, sizes in (
                ("value", self.breaks_value_rule, self.value_error),
                ("policy", self.breaks_policy_rule, self.regret),
            )
            for i in np.flatnonzero(broken).tolist()
        ]
        # Sizes that differ by rounding alone keep the order of their states.
        return sorted(found, key=lambda finding: -float(f"{finding[2]:.12g}"))

    def __str__(self) -> str:
        findings, measure = self.findings(), {"value": "|V1 - V|", "policy": "incremental regret"}
        lines = [f"Adequate at {self.adequate.sum()} of {len(self.states)} states"]
        lines += [
            f"  {state!r} breaks the {rule} rule: {measure[rule]} is {size:.3g}"
            for state, rule, size in findings[:SHOWN]
        ]
        if len(findings) > SHOWN:
            lines.append(f"  and {len(findings) - SHOWN} smaller findings")
        return "\n".join(lines)


@exactly_typed
def incremental_regret(values: ArrayLike, look_ahead: ArrayLike, delta: float = 0.0) -> np.ndarray:
    """The most that a state loses, by Q1, when the agent picks from pref_δ by Q (section 3.5.3).

    Args:
        values: Q, as states × actions.
        look_ahead: Q1, in the same shape.
        delta: δ: the agent may pick any action so near its best.

    Returns:
        An array with an entry for each state.

    Example:
        >>> q, q1 = [[0.9, 0.5], [0.9, 0.5]], [[0.95, 0.4], [0.3, 0.85]]
        >>> print(theory.incremental_regret(q, q1))
        [0.   0.55]
    """
    q, q1 = _paired(values, look_ahead)
    return q1.max(1) - q1.min(1, where=preference_sets(q, delta), initial=np.inf)


@exactly_typed
def audit(
    values: ArrayLike,
    look_ahead: ArrayLike,
    epsilon: float,
    delta: float = 0.0,
    states: Sequence[Hashable] | None = None,
) -> Audit:
    """Judge ε-adequacy at each state (Definition 3.4).

    Args:
        values: Q, as states × actions.
        look_ahead: Q1, in the same shape.
        epsilon: ε, the error that is allowed.
        delta: δ: the agent may pick any action so near its best.
        states: Names for the rows, which are otherwise numbered.

    Returns:
        An `Audit`.

    Example:
        >>> q, q1 = [[0.9, 0.5], [0.9, 0.5]], [[0.95, 0.4], [0.3, 0.85]]
        >>> print(theory.audit(q, q1, epsilon=0.2).adequate)
        [ True False]
    """
    checks.tolerances(epsilon, delta)
    q, q1 = _paired(values, look_ahead)
    names = range(len(q)) if states is None else states
    checks.require(len(names) == len(q), f"there are {len(names)} names for {len(q)} states")
    return Audit(
        names,
        value_error=abs(q1.max(1) - q.max(1)),
        regret=incremental_regret(q, q1, delta),
        breaks_value_rule=~close(q1.max(1), q.max(1), epsilon),
        breaks_policy_rule=(preferred(q, delta) & ~preferred(q1, epsilon)).any(1),
    )


@exactly_typed
def audit_process(process: Process, values: ArrayLike, epsilon: float, delta: float = 0.0) -> Audit:
    """Audit the states that an agent can reach from the start by picking from pref_δ.

    Args:
        process: The `Process`.
        values: Q, as states × actions.
        epsilon: ε, the error that is allowed.
        delta: δ: the agent may pick any action so near its best.

    Returns:
        An `Audit`.

    Example:
        >>> process = theory.three_node()
        >>> print(theory.audit_process(process, theory.optimal_values(process), epsilon=0.1))
        Adequate at 2 of 2 states
    """
    q = available_values(process, values)
    rows = np.flatnonzero(reachable(process, preference_sets(q, delta)))
    names = [process.states[row] for row in rows.tolist()]
    return audit(q[rows], look_ahead(process, q)[rows], epsilon, delta, names)


@exactly_typed
def incompatibilities(look_ahead: ArrayLike, epsilon: float, delta: float = 0.0) -> list[str]:
    """The rules of Definition 3.5 that some pair of these states breaks.

    - preferences: their pref1_ε differ (Equations 19 and 43).
    - values: their V1 are more than δ apart (20 and 44).
    - top actions: their pref1_δ differ (21 and 45), or their pref1_0 if δ > ε / 2 (22 and 46).

    Args:
        look_ahead: Q1, as states × actions.
        epsilon: ε, the error that is allowed.
        delta: δ, at most ε.

    Returns:
        The names of those rules. Compatible states, which may share a region, break none.

    Example:
        >>> theory.incompatibilities([[0.95, 0.4], [0.3, 0.85]], epsilon=0.2, delta=0.1)
        ['preferences', 'top actions']
    """
    checks.tolerances(epsilon, delta)
    q1 = checks.action_values(look_ahead, "look_ahead")
    holds = {
        "preferences": is_pure(q1, epsilon),
        "values": close(q1.max(), q1.max(1).min(), delta),
        "top actions": is_pure(q1, delta if delta <= epsilon / 2 else 0.0),
    }
    return [rule for rule, held in holds.items() if not held]


def _paired(values: ArrayLike, look_ahead: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    q = checks.action_values(values, "values")
    q1 = checks.action_values(look_ahead, "look_ahead", q.shape)
    same = (np.isfinite(q) == np.isfinite(q1)).all()
    checks.require(same, "values and look_ahead must mark the same actions with -inf")
    return q, q1
