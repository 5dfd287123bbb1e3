"""What `explain` finds, and how it reads."""

import re
from dataclasses import dataclass
from math import isnan
from textwrap import wrap
from typing import Any, NamedTuple

from ..base.texts import html_table, printable, share, span, tabulate
from ..policies.partitions import Prototypes
from ..policies.policy import Policy
from .equations import CLOSE
from .legend import Variable
from .performance import Performance
from .rules import written

SHOWN = 40  # the most rules that are printed, and the most prototypes of one rule
IN_NOTEBOOK = 10  # the same, there
RARE = 0.01  # a rule with a smaller share of the visits gets no ranges
COLUMNS = "rule", "time", "action", "when"


class Rule(NamedTuple):
    action: int
    name: str
    """The action's name, or for a law such a name as "law 0"."""
    when: tuple[str, ...]
    """Conditions, of which any one calls for the action."""
    share: float
    """The share of the visited states that fall under this rule."""
    visited: tuple[tuple[float, float], ...] | None
    """For each variable, the range that holds the middle 90% of the rule's visits."""


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """A policy as rules. `print` shows it as the command does, and a notebook as a table.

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
    """Lines that say how to read scores, where the rules have them."""
    rules: tuple[Rule, ...]
    """Each one's `action` and its `name`, `when` it applies, its `share` and what it `visited`."""
    digits: int
    """The significant digits of the rules' numbers."""
    rounded: Policy
    """The policy that the rules state. It can be tried, saved and exported."""
    states: int
    """How many were visited."""
    agreement: float
    """The share of those at which `rounded` takes the exact policy's action. With laws, it is
    the share at which each input is off by at most 1% of its range."""
    agreement_in_extents: float
    """The same, for states spread evenly over the task's extents."""
    performance: Performance
    """From `trials` trials of the task's full `steps`, which did not choose the digits: the scores
    of the `rules` and of the exact `policy`, the `loss` between them, and the `target`. A score is
    a `value` with the `low` and `high` of its 95% interval. `rules_broke` and `policy_broke`
    count the trials that broke a constraint."""
    inputs: tuple[Variable, ...] = ()
    """The `name` and `unit` of each input that the laws give."""
    laws: tuple[tuple[str, ...], ...] = ()
    """For each law, an equation for each input, before it is clipped to `rounded.inputs`."""
    dropped: int = 0
    """How many negligible terms those equations leave out."""

    @property
    def verdict(self) -> str:
        """Whether the rules do the job, in a sentence or two."""
        found = self.performance
        if isnan(found.policy.value):
            return "The exact policy itself has no score: a step gave a NaN or infinite number."
        if isnan(found.rules.value):
            return "The rules have no score: a step gave a NaN or infinite number."
        if found.rules_broke and not found.survival:
            too = ", and so does the exact policy" * bool(found.policy_broke)
            return f"The rules break a constraint{too}."
        worse = ""
        if not found.rules_keep_up:
            verb = "do" if found.loss.low > 0 else "may do"
            worse = f"The rules {verb} worse than the exact policy."
        if found.target is None:
            return worse or "The rules do about as well as the exact policy."
        target = f"the target of {found.written(found.target)}"
        if found.policy.high < found.target:
            judged = f"The exact policy itself misses {target}."
        elif found.rules.low >= found.target:
            judged = f"The rules meet {target}."
        elif found.rules.high >= found.target:
            judged = f"These trials are too few to tell whether the rules meet {target}."
        else:
            judged = f"The rules miss {target}."
        return f"{judged} {worse}".strip()

    def to_dict(self) -> dict[str, Any]:
        """What `fastcog explain --json` prints."""
        fields = {name: value for name, value in vars(self).items() if name != "rounded"}
        records = "variables", "rules", "inputs"
        lists = {key: [x._asdict() for x in fields[key]] for key in records}
        bounds = (self.rounded.inputs or {}).values()
        for entry, (low, high) in zip(lists["inputs"], bounds, strict=True):
            entry.update(low=low, high=high)
        found = self.performance
        scores = {key: getattr(found, key)._asdict() for key in ("rules", "policy", "loss")}
        return fields | lists | {"performance": found._asdict() | scores, "verdict": self.verdict}

    def __repr__(self) -> str:
        return f"<Explanation: {printable(self.task)}, {len(self.rules):,} rules>"

    def __str__(self) -> str:
        shown = self._most_used(SHOWN)
        parts = [
            [self._title(), *self.preface],
            [] if self.laws and len(self.rules) == 1 else self._rules(shown),
            self._laws(sorted({rule.action for rule in shown.values()})) if self.laws else [],
            self._visits(shown) if isinstance(self.rounded.partition, Prototypes) else [],
            self._agreement(),
            [*wrap(self.performance.sentence("the rules", plural=True), 90), self.verdict],
        ]
        return "\n\n".join("\n".join(map(printable, lines)) for lines in parts if lines)

    def _repr_html_(self) -> str:
        shown, rows = self._most_used(IN_NOTEBOOK), []
        for index, rule in shown.items():
            action = "; ".join(self.laws[rule.action]) if self.laws else rule.name
            when = " or ".join(rule.when[:IN_NOTEBOOK]) + " or ..." * (len(rule.when) > IN_NOTEBOOK)
            rows.append([index, share(rule.share), action, when])
        if hidden := len(self.rules) - len(shown):
            rows.append(["", "", "", f"and {hidden:,} less used rules"])
        notes = [f"{self._title()}.", *self.preface, *(f"{x}." for x in self._bounds())]
        return html_table(" ".join([*notes, self.verdict]), rows, COLUMNS)

    def _title(self) -> str:
        named = (f"{name} in {unit}" if unit else name for name, unit in self.variables)
        return f"{self.task}: {', '.join(named)}"

    def _most_used(self, count: int) -> dict[int, Rule]:
        by_share = sorted(range(len(self.rules)), key=lambda index: -self.rules[index].share)
        return {index: self.rules[index] for index in sorted(by_share[:count])}

    def _rules(self, shown: dict[int, Rule]) -> list[str]:
        rows = [[*COLUMNS]]
        for index, rule in shown.items():
            first, *rest = rule.when
            if len(rest) >= SHOWN:
                rest[SHOWN - 1 :] = [f"{len(rule.when) - SHOWN:,} more, which --json lists"]
            rows.append([str(index), share(rule.share), rule.name, first])
            rows += [["", "", "", f"or {condition}"] for condition in rest]
        hidden = len(self.rules) - len(shown)
        more = [f"and {hidden:,} less used rules, which --json lists"] if hidden else []
        return _table(rows) + more

    def _laws(self, used: list[int]) -> list[str]:
        lines = []
        for law in used:
            labels = [f"law {law}:  " * (len(used) > 1)]
            labels += [" " * len(labels[0])] * (len(self.inputs) - 1)
            for label, equation in zip(labels, self.laws[law], strict=True):
                lines += _folded(label, printable(equation))
        return lines + self._bounds()

    def _bounds(self) -> list[str]:
        bounds = zip(self.inputs, (self.rounded.inputs or {}).values(), strict=True)
        return [
            f"{name} is clipped to [{written(low)}, {written(high)}] {unit}".rstrip()
            for (name, unit), (low, high) in bounds
        ]

    def _agreement(self) -> list[str]:
        lines = [
            f"With {self.digits} digit{'s' * (self.digits > 1)}, these rules agree with the "
            f"exact policy at {share(self.agreement)} of {self.states:,} visited states,",
            f"and at {share(self.agreement_in_extents)} of states spread over the extents.",
        ]
        if self.laws:
            lines[1] += f" To agree is to be within {CLOSE:.0%} of each input's range."
        if self.dropped:
            lines.append(
                f"They leave out {self.dropped:,} negligible term{'s' * (self.dropped > 1)}."
            )
        return lines

    def _visits(self, shown: dict[int, Rule]) -> list[str]:
        rows = [["rule", *(variable.name for variable in self.variables)]]
        for index, rule in shown.items():
            if rule.visited and rule.share >= RARE:
                rows.append([str(index), *(span(*ends, 3) for ends in rule.visited)])
        return ["Where the main rules are used (the middle 90% of their visits):", *_table(rows)]


def _folded(label: str, equation: str) -> list[str]:
    """A long equation is broken before a sign."""
    first, *terms = re.split(r"(?= [-+] )", equation)
    lines = [label + first]
    for term in terms:
        if len(lines[-1] + term) > 100:
            lines.append(" " * (len(label) + 3))
        lines[-1] += term
    return lines


def _table(rows: list[list[str]]) -> list[str]:
    return tabulate([[printable(cell) for cell in row] for row in rows])
