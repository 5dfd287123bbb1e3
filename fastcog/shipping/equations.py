"""A policy's laws as equations whose numbers are rounded."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..policies.laws import Law
from ..policies.policy import Policy
from .rules import rounded, written_sum

CLOSE = 0.01  # of an input's range: two values that differ by no more agree
NEGLIGIBLE = CLOSE / 2  # of that range: a term that never exceeds it may be left out


def shortened(policy: Policy, digits: int, reach: np.ndarray) -> Iterator[list[Law] | None]:
    """The rounded laws: first without their negligible terms, if they have any, and then whole.

    `reach` is the largest size of each observed variable.
    """
    exact = policy.law_table()
    if exact is None:
        yield None
        return
    whole = np.reshape([rounded(x, digits) for x in exact.ravel().tolist()], exact.shape)
    small = abs(whole) * [1, *reach] < NEGLIGIBLE * _ranges(policy)[:, None]
    if whole[small].any():
        yield [Law._of_rows(rows) for rows in np.where(small, 0.0, whole)]
    yield [Law._of_rows(rows) for rows in whole]


def dropped_terms(exact: Policy, rules: Policy) -> int:
    if not exact.laws:
        return 0
    zeroed = (exact.law_table() != 0) & (rules.law_table() == 0)
    return int(np.asarray(zeroed)[sorted(set(exact.action))].sum())


def outputs(policy: Policy, states: np.ndarray) -> np.ndarray:
    """For each state, a row of its inputs, or of its action alone."""
    return policy._inputs_of(states) if policy.laws else policy.act(states)[:, None]


def agreement(rules: Policy, states: np.ndarray, exact: np.ndarray) -> float:
    """The share of the states at which the rules give the `exact` outputs."""
    tolerance = CLOSE * _ranges(rules) if rules.laws else 0
    return float((abs(outputs(rules, states) - exact) <= tolerance).all(axis=1).mean())


def _ranges(policy: Policy) -> np.ndarray:
    return np.array([high - low for low, high in (policy.inputs or {}).values()])


def equations(policy: Policy, names: Sequence[str]) -> tuple[tuple[str, ...], ...]:
    """For each law, one for each input."""
    return tuple(
        tuple(
            f"{name} = {written_sum(gains, names, offset)}"
            for name, (offset, *gains) in zip(policy.inputs or (), law._rows, strict=True)
        )
        for law in policy.laws or ()
    )
