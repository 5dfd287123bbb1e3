"""Linear laws: from a region and an observation to the inputs of a continuous task.

An input is its offset plus each gain times its variable, in order and unfused, and then clipped.
The laws of a batch are one array [policy, law, input, number]. An input's numbers are its offset,
its gains, and its two bounds.
"""

from functools import reduce
from typing import Any

import numpy as np
from numba import types

from ..core.primitives import WIDTH, as_tuple, greater, lesser, load, primitive, store
from ..core.records import State
from ..core.slots import DIMENSIONS, INPUTS, SEEN


def packed(laws: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """`laws` has only offsets and gains, and `bounds` has a row an input."""
    table = np.empty((*laws.shape[:3], laws.shape[3] + 2))
    table[..., :-2], table[..., -2:] = laws, bounds
    return table


def _type_law(law: Any, observation: Any, inputs: Any) -> Any:
    literal = isinstance(inputs, types.IntegerLiteral)
    return types.UniTuple(types.float64, inputs.literal_value) if literal else None


def _lower_law(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    size = len(signature.args[1])
    seen, inputs = [builder.extract_value(args[1], d) for d in range(size)], []
    for first in range(0, len(signature.return_type) * (size + 3), size + 3):
        places = (context.get_constant(types.intp, first + k) for k in range(size + 3))
        offset, *gains, low, high = (builder.load(builder.gep(data, [k])) for k in places)
        total = reduce(builder.fadd, map(builder.fmul, gains, seen), offset)
        total = builder.select(builder.fcmp_ordered(">", total, low), total, low)
        inputs.append(builder.select(builder.fcmp_ordered("<", total, high), total, high))
    return context.make_tuple(builder, signature.return_type, inputs)


@primitive(_type_law, _lower_law)
def apply_law(law: np.ndarray, observation: State, inputs: int) -> State:
    """The inputs that one law gives. Numba cannot build a tuple in a loop, so this is lowered."""
    found = []
    for total, *gains, low, high in law.tolist():
        for gain, x in zip(gains, observation, strict=True):
            total = total + gain * x
        found.append(min(high, max(low, total)))
    return tuple(found)


def lane_fields(inputs: int, dimensions: int, lanes: int) -> dict[str, tuple]:
    """A lane keeps a copy of its present law, so that vectors of gains need no gathering."""
    return {
        "law": ("f8", (inputs * (1 + dimensions), lanes)),
        "inputs": ("f8", (inputs, lanes)),
        "held": ("i8", lanes),  # the region whose law that is, or -1
    }


def hold_law(laws: np.ndarray, lanes: Any, lane: int) -> None:
    lanes.held[lane] = region = lanes.region[lane]
    law = laws[np.uint64(lanes.policy[lane]), np.uint64(region)]
    for m in range(INPUTS):
        for k in range(1 + DIMENSIONS):
            lanes.law[m * (1 + DIMENSIONS) + k, lane] = law[m, k]


def apply_in_lanes(laws: np.ndarray, lanes: Any, width: int) -> None:
    """Fill in each lane's inputs, from its region and its observation."""
    if not INPUTS:  # a user's controller has given them
        return
    moved = 0
    for lane in range(width):
        moved |= lanes.region[lane] ^ lanes.held[lane]
    for lane in range(width if moved else 0):
        if lanes.region[lane] != lanes.held[lane]:
            hold_law(laws, lanes, lane)
    for m in range(INPUTS):
        first, (low, high) = m * (1 + DIMENSIONS), as_tuple(laws[0, 0, m, 1 + DIMENSIONS :], 2)
        for lane in range(0, width, WIDTH):
            total = load(lanes.law[first], lane)
            for d in range(DIMENSIONS):
                gain = load(lanes.law[first + 1 + d], lane)
                total = total + gain * load(lanes.state[SEEN + d], lane)
            store(lanes.inputs[m], lane, lesser(greater(total, low), high))
