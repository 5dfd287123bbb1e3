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

AXES = {"plane": 2, "phase": 2, "law": 3}  # of the tables that have more than one


def rollouts(simulator: Simulator, program: Program) -> Rollouts:
    """The C in closed loop. It reads each observation rounded, as a caller would give it."""
    task, dimensions = simulator.task, len(program.observation_bits)
    laws = np.zeros((LANES, len(task.inputs), 1 + dimensions)) if task.continuous else None
    run = Rollouts(simulator, Rule(Boxes(edges=((),) * dimensions), [0], laws))
    chip = _chip(program, run.field.laws[0] if task.continuous else np.zeros((0, 0, 0)))
    lookup = {"find_region": exported.find_region, "find_in_lanes": exported.find_in_lanes}
    run.prepared = run.prepared._replace(
        field=run.field._replace(policies=chip), bindings=run.bindings | lookup | _slots(program)
    )
    return run


def answers(program: Program, states: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For a few states, in plain Python: what the C is given, its choices and its controls."""
    chip = _chip(program, np.zeros((len(states), len(program.control_bits), 1)))
    act, control = (link(f, _slots(program), PYTHON) for f in (exported.act, exported.control))
    given, chosen = [], []
    with np.errstate(all="ignore"):
        for row, state in enumerate(states):
            chosen.append(act(chip, state))
            given.append(chip.x.copy())
            control(chip, chosen[-1], row)
    if "controls" in program.tables:
        return np.array(given), np.array(chosen), program.tables["controls"][chosen]
    inputs = np.ldexp(chip.given[..., 0], program.control_bits).astype(chip.x.dtype)
    return np.array(given), np.array(chosen), inputs


def _slots(program: Program) -> dict[str, Any]:
    return {
        "FIXED": program.fixed,
        "choose": getattr(exported, program.method),
        "DIMENSIONS": len(program.observation_bits),
    }


def _chip(program: Program, given: np.ndarray) -> exported.Chip:
    number = np.int64 if program.fixed else np.float32
    values = {
        "tie": np.zeros(1),
        "x": np.zeros(len(program.observation_bits)),
        **program.tables,
    }
    fields = {
        name: np.ascontiguousarray(
            values.get(name, np.zeros((0,) * AXES.get(name, 1))),
            np.int64 if name in INDICES else number,
        )
        for name in exported.Chip._fields
    }
    return exported.Chip(**fields)._replace(
        observation_scale=np.ldexp(1.0, program.observation_bits),
        control_scale=np.ldexp(1.0, -program.control_bits),
        given=given,
    )
