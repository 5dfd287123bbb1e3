"""A user's function, traced and put in the place of a policy's lookup."""

from collections.abc import Callable
from typing import Any

from fastcog_kernels.core.primitives import as_tuple, prefer_wide_vectors, put
from fastcog_kernels.core.records import Action, State
from fastcog_kernels.core.slots import DIMENSIONS, INPUTS, SEEN, Slot, out_of_line
from fastcog_kernels.cpu.calls import Traced
from fastcog_kernels.frozen import lanes, laws, regions
from fastcog_kernels.graph.nodes import Graph

from ..base.inputs import InputError
from ..tasks.own.graphs import Graphs
from .lookups import Lookup

control: Any = Slot("control")  # ((), observation) -> action, and whether Python would have raised


class ControlFault(InputError):
    """The compiled function failed at the observation that is its argument."""


class LaneFault(InputError):
    """It failed in a lane. A spare lane runs past its trial's end, so that may be no fault."""


def lookup_for(function: Callable, graph: Graph) -> Lookup:
    """The function gives the step's own action, so the kernels apply no law to it."""
    bindings = {
        "control": Traced(function, graph, len(Graphs._fields), flagged=True),
        "find_region": _find_action,
        "find_in_lanes": _find_in_lanes,
        "load_policy": lanes.load_nothing,
        f"{regions.__name__}.INPUTS": 0,
        f"{laws.__name__}.INPUTS": 0,
    }
    return Lookup(None, bindings)


def _find_action(policies: None, which: int, observation: State) -> Action:
    action, failed = control((), observation)
    if failed:
        _fault(observation)
    return action


def _find_in_lanes(policies: None, lanes: Any, width: int) -> None:
    prefer_wide_vectors()
    lane, any_failed = 0, False
    while lane < width:
        action, failed = control((), as_tuple(lanes.state[SEEN:, lane], DIMENSIONS))
        if INPUTS:
            put(lanes.inputs[:, lane], action)
        else:
            lanes.region[lane] = action
        lane, any_failed = lane + 1, any_failed | failed
    if any_failed:
        raise LaneFault


@out_of_line
def _fault(observation: State) -> None:
    raise ControlFault(observation)
