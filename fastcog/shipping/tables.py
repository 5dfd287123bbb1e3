"""A policy as the tables that its exported source holds, in either language."""

from collections.abc import Callable
from itertools import accumulate, chain
from textwrap import fill, indent
from typing import Any

import numpy as np

from ..policies.partitions import Boxes, Hyperplane, Prototypes, Tree
from ..policies.policy import Policy


def tables(policy: Policy) -> tuple[str, dict[str, Any]]:
    """The name of a lookup function, and the numbers, rows and tables that it reads, by name."""
    partition = policy.partition
    action = [policy.action[region] for region in partition.region]
    values: dict[str, Any]
    method = str(partition.kind)
    match partition:
        case _ if partition.cells == 1:
            method, values = "constant", {}
        case Prototypes():
            values = {"weight": [1 / length for length in partition.scale]}
            if partition.period and any(partition.period):
                method = "periodic"
                values["period"] = [length or 0.0 for length in partition.period]
                values["frequency"] = [1 / length if length else 0.0 for length in partition.period]
            values["prototype"] = partition.prototypes
        case Hyperplane():
            values = {"weight": partition.weights, "offset": partition.offset}
        case Boxes():
            first = [0, *accumulate(map(len, partition.edges))]
            edges = [*chain(*partition.edges)] or [0.0]  # C has no empty arrays
            values = {"edge": edges, "first_edge": first}
        case Tree():
            nodes = partition._linked()
            is_leaf = nodes["cell"] >= 0
            values = {
                "coordinate": np.where(is_leaf, -1, nodes["coordinate"].astype(int)).tolist(),
                "cut": nodes["cut"].tolist(),
                "link_to": np.where(is_leaf, nodes["cell"], nodes["child"][:, 1]).tolist(),
            }
    return method, values | {"action": action} | _outputs(policy)


def _outputs(policy: Policy) -> dict[str, Any]:
    """The tables that turn an action into numbers, if there are any."""
    if policy.laws and policy.inputs:
        low, high = zip(*policy.inputs.values(), strict=True)
        return {"law": [law._rows for law in policy.laws], "lowest": low, "highest": high}
    return {"controls": policy.controls} if policy.controls else {}


def shape(value: Any) -> tuple[int, ...]:
    return (len(value), *shape(value[0])) if isinstance(value, list | tuple) else ()


def literal(value: Any, brackets: str, written: Callable[[Any], str] = repr) -> str:
    """A table in source code, a row to a line. Each float's digits read back as the same float."""
    left, right = brackets[0], brackets[1]
    if not shape(value):
        return written(value)
    if len(shape(value)) > 2:
        lines = indent(",\n".join(literal(table, brackets, written) for table in value), "    ")
    elif len(shape(value)) > 1:
        lines = ",\n".join(f"    {left}{', '.join(map(written, row))}{right}" for row in value)
    elif len(line := ", ".join(map(written, value))) <= 60:
        return left + line + right
    else:
        lines = fill(line, 100, initial_indent="    ", subsequent_indent="    ")
    return f"{left}\n{lines},\n{right}"
