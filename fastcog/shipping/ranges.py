"""Boxes and trees as rules about ranges. Neighbours with the same action share a rule."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import inf

import numpy as np

from ..policies.partitions import Boxes, Tree
from .rules import Wording, rounded, written

Ranges = dict[int, tuple[float, float]]  # by coordinate: low <= value < high


def of_boxes(exact: Boxes, action: Sequence[int], names: Sequence[str], digits: int) -> Wording:
    partition = Boxes(edges=tuple(_rising(row, digits) for row in exact.edges))
    axes = [(d, (-inf, *row, inf)) for d, row in enumerate(partition.edges) if row]
    grid = np.reshape(action, [len(ends) - 1 for _, ends in axes])
    rule, rules = np.zeros(grid.shape, int), list[tuple[int, list[str]]]()
    for block in _blocks(grid):
        spans = zip(axes, block, strict=True)
        ranges = {d: (ends[span.start], ends[span.stop]) for (d, ends), span in spans}
        rule[block] = len(rules)
        rules.append((int(grid[block].flat[0]), [_condition(ranges, names)]))
    return Wording(rules, rule.ravel(), partition, action)


def _rising(edges: Sequence[float], digits: int) -> tuple[float, ...]:
    """The rounded edges. They get more digits if two of them would become equal."""
    row = tuple(rounded(edge, digits) for edge in edges)
    return row if len(set(row)) == len(row) else _rising(edges, digits + 1)


def _blocks(grid: np.ndarray) -> Iterator[tuple[slice, ...]]:
    """Blocks of one action that cover a grid. A run of equal slices is taken as one."""
    if not grid.ndim:
        yield ()
        return
    changes = (grid[1:] != grid[:-1]).any(axis=tuple(range(1, grid.ndim)))
    for start, stop in pairwise([0, *np.flatnonzero(changes) + 1, len(grid)]):
        for inner in _blocks(grid[start]):
            yield slice(start, stop), *inner


def of_tree(exact: Tree, action: Sequence[int], names: Sequence[str], digits: int) -> Wording:
    nodes = tuple(node and (node[0], rounded(node[1], digits)) for node in exact.nodes)
    rules, rule = list[tuple[int, list[str]]](), list[int]()
    for ranges, cells in _branches(nodes, action):
        rules.append((action[len(rule)], [_condition(ranges, names)]))
        rule += [len(rules) - 1] * cells
    partition = Tree(coordinates=exact.coordinates, nodes=nodes)
    return Wording(rules, np.array(rule), partition, action)


def _branches(nodes: Sequence, action: Sequence[int]) -> Iterator[tuple[Ranges, int]]:
    """The ranges and the number of leaves of each largest branch that has one action."""
    alike, waiting, index = _alike(nodes, action), [Ranges()], 0
    while waiting:
        ranges = waiting.pop()
        if leaves := alike[index]:
            yield ranges, leaves
            index += 2 * leaves - 1
        else:
            d, cut = nodes[index]
            low, high = ranges.get(d, (-inf, inf))
            waiting += [ranges | {d: (max(low, cut), high)}, ranges | {d: (low, min(high, cut))}]
            index += 1


def _alike(nodes: Sequence, action: Sequence[int]) -> list[int]:
    """The number of leaves under each node, or 0 if their actions differ."""
    actions, counts = reversed(action), []
    branches: list[tuple[int, int]] = []  # a stack of (action, count), built from the last node
    for node in reversed(nodes):
        if node:
            (first, lower), (second, upper) = branches.pop(), branches.pop()
            branches.append((first, lower + upper if lower and upper and first == second else 0))
        else:
            branches.append((next(actions), 1))
        counts.append(branches[-1][1])
    return counts[::-1]


def _condition(ranges: Ranges, names: Sequence[str]) -> str:
    if any(low >= high for low, high in ranges.values()):
        return "never"
    bounded = [(d, *ends) for d, ends in sorted(ranges.items()) if ends != (-inf, inf)]
    return " and ".join(_range(names[d], low, high) for d, low, high in bounded)


def _range(name: str, low: float, high: float) -> str:
    if high == inf:
        return f"{name} >= {written(low)}"
    if low == -inf:
        return f"{name} < {written(high)}"
    return f"{written(low)} <= {name} < {written(high)}"
