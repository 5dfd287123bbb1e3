"""Running a program's arithmetic without a C compiler."""

from typing import Any

import numpy as np

from fastcog_kernels.cpu.link import PYTHON, link
from fastcog_kernels.frozen import exported
from fastcog_kernels.frozen.lanes import LANES

from ..engine.lookups import Rule
from ..engine.rollouts import Rollouts
from ..engine.simulator import Simulator
from ..policies.partitions import Boxes
from .precisions import INDICES, Program

# Of what stands in for a table that a program lacks, unless that is an empty row.
SHAPES: dict[str, Any] = {"plane": (0, 0), "phase": (0, 0), "law": (0, 0, 0), "tie": 1}


def rollouts(simulator: Simulator, program: Program) -> Rollouts:
    """The C in closed loop. It reads each observation rounded, as a caller would give it."""
    task, dimensions = simulator.task, len(program.observation_bits)
    laws = np.zeros((LANES, len(task.inputs), 1 + dimensions)) if task.continuous else None
    run = Rollouts(simulator, Rule(Boxes(edges=((),) * dimensions), [0], laws))
    chip = _chip(program, run.field.laws[0] if task.continuous else np.zeros((LANES, 0, 0)))
    lookup = {"find_region": exported.find_region, "find_in_lanes": exported.find_in_lanes}
    run.prepared = run.prepared._replace(
        field=run.field._replace(policies=chip), bindings=run.bindings | lookup | _slots(program)
    )
    return run


def answers(program: Program, states: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For a few states, in plain Python: what the C is given, its choices and its controls."""
    chip = _chip(program, np.zeros((len(states), len(program.control_bits), 1)))
    slots = _slots(program)
    read, choose, control = (
        link(function, slots, PYTHON)
        for function in (exported.read, slots["choose"], exported.control)
    )
    with np.errstate(all="ignore"):
        for (lane, d), value in np.ndenumerate(states):
            read(chip, d, lane, value)
        choose(chip, len(states))
        for lane in range(len(states) if len(chip.law) else 0):
            control(chip, lane)
    chosen = chip.action[chip.cell]
    if "controls" in program.tables:
        return chip.x.T, chosen, program.tables["controls"][chosen]
    return chip.x.T, chosen, np.ldexp(chip.given[..., 0], program.control_bits).astype(chip.x.dtype)


def _slots(program: Program) -> dict[str, Any]:
    return {
        "FIXED": program.fixed,
        "choose": getattr(exported, program.method),
        "DIMENSIONS": len(program.observation_bits),
    }


def _chip(program: Program, given: np.ndarray) -> exported.Chip:
    """It has a lane for each row of `given`."""
    number, lanes = np.int32 if program.fixed else np.float32, len(given)
    types = dict.fromkeys(INDICES + ("phase",) * program.fixed, np.int64) | {"cell": np.int32}
    shapes = SHAPES | dict.fromkeys(("total", "top", "cell"), (lanes,))
    shapes["x"] = len(program.observation_bits), lanes
    fields = {
        name: np.ascontiguousarray(
            program.tables.get(name, np.zeros(shapes.get(name, 0))), types.get(name, number)
        )
        for name in exported.Chip._fields
    }
    return exported.Chip(**fields)._replace(
        observation_scale=np.ldexp(1.0, program.observation_bits),
        control_scale=np.ldexp(1.0, -program.control_bits),
        given=given,
    )
