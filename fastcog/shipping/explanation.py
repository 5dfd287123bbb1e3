"""What `explain` finds, and how it reads."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from ..base.texts import printable, share, tabulate
from ..policies.partitions import Prototypes
from ..policies.policy import Policy
from .legend import Variable

SHOWN = 40  # rules, or prototypes of one rule
RARE = 0.01  # of the time


class Rule(NamedTuple):
    action: int
    name: str
    """The action's."""
    when: tuple[str, ...]
    """Conditions, of which any one calls for the action."""
    share: float
    """Of the visited states."""
    visited: tuple[tuple[float, float], ...] | None
    """For each variable, the range that holds the middle 90% of the rule's visits."""


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """A policy as rules. `print` shows it as the command does.

    Example:
        >>> found = fastcog.explain(fastcog.learn("pole", seed=1).policy)
        >>> found.variables[2].unit, len(found.rules), found.agreement >= 0.99
        ('rad', 2, True)
    """

    task: str
    """The task's name."""
    variables: tuple[Variable, ...]
    """Each one's `name` and `unit`."""
    preface: tuple[str, ...]
    """Lines that say what "nearest" means, where the rules use that word."""
    rules: tuple[Rule, ...]
    """Each one's `action` and its `name`, `when` it applies, its `share` and what it `visited`."""
    digits: int
    """The significant digits of the rules' numbers."""
    rounded: Policy
    """The policy that the rules state. It can be tried, saved and exported."""
    states: int
    """How many were visited."""
    agreement: float
    """The share of those at which `rounded` takes the exact policy's action."""
    agreement_in_extents: float
    """The same, for states spread evenly over the task's extents."""

    def to_dict(self) -> dict[str, Any]:
        """What `fastcog explain --json` prints."""
        fields = {name: value for name, value in vars(self).items() if name != "rounded"}
        return fields | {key: [x._asdict() for x in fields[key]] for key in ("variables", "rules")}

    def __repr__(self) -> str:
        return f"<Explanation: {printable(self.task)}, {len(self.rules):,} rules>"

    def __str__(self) -> str:
        named = (f"{name} in {unit}" if unit else name for name, unit in self.variables)
        by_share = sorted(range(len(self.rules)), key=lambda index: -self.rules[index].share)
        shown = {index: self.rules[index] for index in sorted(by_share[:SHOWN])}
        parts = [
            [f"{self.task}: {', '.join(named)}", *self.preface],
            self._rules(shown),
            self._visits(shown) if isinstance(self.rounded.partition, Prototypes) else [],
            [
                f"With {self.digits} digit{'s' * (self.digits > 1)}, these rules agree with the "
                f"exact policy at {share(self.agreement)} of {self.states:,} visited states,",
                f"and at {share(self.agreement_in_extents)} of states spread over the extents.",
            ],
        ]
        return "\n\n".join("\n".join(map(printable, lines)) for lines in parts if lines)

    def _rules(self, shown: dict[int, Rule]) -> list[str]:
        rows = [["rule", "time", "action", "when"]]
        for index, rule in shown.items():
            first, *rest = rule.when
            if len(rest) >= SHOWN:
                rest[SHOWN - 1 :] = [f"{len(rule.when) - SHOWN:,} more, which --json lists"]
            rows.append([str(index), share(rule.share), rule.name, first])
            rows += [["", "", "", f"or {condition}"] for condition in rest]
        hidden = len(self.rules) - len(shown)
        return _table(rows) + [f"and {hidden:,} less used rules, which --json lists"] * (hidden > 0)

    def _visits(self, shown: dict[int, Rule]) -> list[str]:
        rows = [["rule", *(variable.name for variable in self.variables)]]
        for index, rule in shown.items():
            if rule.visited and rule.share >= RARE:
                rows.append([str(index), *(f"{a:.3g} to {b:.3g}" for a, b in rule.visited)])
        return ["Where the main rules are used (the middle 90% of their visits):", *_table(rows)]


def _table(rows: list[list[str]]) -> list[str]:
    return tabulate([[printable(cell) for cell in row] for row in rows])
