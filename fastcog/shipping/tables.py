"""A policy as the tables that its exported source holds, in either language."""

from itertools import accumulate, chain
from textwrap import fill
from typing import Any, NamedTuple

from ..policies.partitions import Boxes, Hyperplane, Prototypes, Tree
from ..policies.policy import Policy


class Tables(NamedTuple):
    method: str
    """The name of the lookup function that reads the values."""
    values: dict[str, Any]
    """By name: a number, a row of numbers, or rows of them."""


def tables(policy: Policy) -> Tables:
    partition = policy.partition
    action = [policy.action[region] for region in partition.region]
    if len(set(action)) == 1:
        return Tables("constant", {"action": action[0]})
    match partition:
        case Prototypes():
            method, values = _prototypes(partition)
        case Hyperplane():
            method, values = "hyperplane", {"weight": partition.weights, "offset": partition.offset}
        case Boxes():
            first = [0, *accumulate(map(len, partition.edges))]
            method, values = "boxes", {"edge": [*chain(*partition.edges)], "first_edge": first}
        case Tree():
            method, values = "tree", _tree(partition)
    return Tables(method, values | {"action": action})


def _prototypes(partition: Prototypes) -> Tables:
    values: dict[str, Any] = {"weight": [1 / length for length in partition.scale]}
    if partition.period and any(partition.period):
        values["period"] = [length or 0.0 for length in partition.period]
        values["frequency"] = [1 / length if length else 0.0 for length in partition.period]
    method = "periodic" if "period" in values else "prototypes"
    return Tables(method, values | {"prototype": partition.prototypes})


def _tree(partition: Tree) -> dict[str, Any]:
    nodes = partition._linked()
    rows = [(-1, cell) if cell >= 0 else (d, above) for _, d, cell, (_, above) in nodes.tolist()]
    coordinate, link = ([*map(int, column)] for column in zip(*rows, strict=True))
    return {"coordinate": coordinate, "cut": nodes["cut"].tolist(), "link_to": link}


def shape(value: Any) -> tuple[int, ...]:
    return (len(value), *shape(value[0])) if isinstance(value, list | tuple) else ()


def literal(value: Any, brackets: str) -> str:
    """A table in source code, a row to a line. Each float's digits read back as the same float."""
    left, right = brackets[0], brackets[1]
    if not shape(value):
        return repr(value)
    if len(shape(value)) > 1:
        lines = ",\n".join(f"    {left}{', '.join(map(repr, row))}{right}" for row in value)
    elif len(line := ", ".join(map(repr, value))) <= 60:
        return left + line + right
    else:
        lines = fill(line, 100, initial_indent="    ", subsequent_indent="    ")
    return f"{left}\n{lines},\n{right}"
