"""Score: frozen policies × starts × conditions, run as one batch on the quickest path."""

from collections.abc import Iterator, Sequence
from threading import get_ident
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from fastcog_kernels.core.records import RUNNING, STREAM, State, aligned, trial_dtype
from fastcog_kernels.core.rng import streams
from fastcog_kernels.frozen import lanes, planes, populations, tables, trials
from fastcog_kernels.partitions import candidates

from ..policies.partitions import Partition, Prototypes
from ..policies.partitions.prototypes import Period, circles
from ..policies.policy import Policy
from ..tasks.task import Task
from .cuda.routing import goes_to_gpu
from .simulator import Simulator

BY_TABLE: dict[str, Any] = {
    "act": tables.act_by_table,
    "act_in_lanes": lanes.act_lane_by_lane,
    "seat": lanes.seat_nothing,
}
BY_PLANES = BY_TABLE | {"act": planes.act, "act_in_lanes": planes.act_in_lanes}
BY_MEMBER = {slot: getattr(populations, slot) for slot in BY_TABLE}

_rooms = WeakKeyDictionary[Simulator, dict[tuple, tuple]]()


class Rule(NamedTuple):
    """All of a policy that acts."""

    partition: Partition
    action: Sequence[int]  # of each region


class Population(NamedTuple):
    """Small policies with one measure of distance, and the same number of prototypes."""

    scale: State
    period: Period
    points: np.ndarray  # policies by prototypes by coordinates
    action: np.ndarray  # policies by prototypes


def new_trials(
    task: Task, count: int, seed: int, *purpose: int, start: State | None = None
) -> np.ndarray:
    """Starts: trials that have yet to run, each with a stream of its own."""
    batch = np.zeros(count, trial_dtype(task.state_size))
    batch["rng"] = streams(count, seed, *purpose)
    if start is not None:
        batch["start"] = batch["state"] = start
        batch["status"] = RUNNING
    return batch


def joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Two rows of trials as one. NumPy's own ways to join records are many times slower."""
    return np.frombuffer(bytearray(first.tobytes() + second.tobytes()), first.dtype)


def _cell_actions(rule: Rule | Policy) -> np.ndarray:
    return np.array(rule.action)[list(rule.partition.region)]


def table(rule: Rule | Policy) -> tables.Table:
    return tables.Table(rule.partition._data(), _cell_actions(rule))


def _alone(partition: Prototypes, action: np.ndarray) -> Population:
    points = np.array([partition.prototypes])
    return Population(partition.scale, partition.period, points, action[None])


class Score:
    """Policies made ready for one thread's use. Their actions must be in range for the task.

    A condition is a row of the task's parameters, and the simulator's own are the default.
    """

    def __init__(
        self,
        simulator: Simulator,
        policies: Rule | Policy | Population,
        conditions: Sequence[State] | None = None,
    ) -> None:
        task, rows = simulator.task, np.array(conditions or [simulator.params], float)
        self.simulator = simulator
        self.shape = len(policies.points) if isinstance(policies, Population) else 1, len(rows)
        data, self.bindings, own = _prepared(simulator, policies)
        # Uncompiled, one trial follows another, as an environment that cannot be restored needs.
        kernel = lanes.score_in_lanes if task.compiled else trials.score_in_turn
        seen = 0 if task.observes_state else task.state_size
        self.bindings |= {"VARIED": len(rows) > 1, "SEEN": seen}
        self.kernel = simulator.kernel(kernel, trials.score_in_turn, **self.bindings)
        room = _room(
            simulator, lanes.lanes_dtype(seen + len(task.extents), len(task.params), **own)
        )
        self.field = trials.Field(data, rows, *room)
        self.policies, self.rows = policies, rows

    def __call__(self, starts: np.ndarray, cap: int) -> np.ndarray:
        """The finished trials, as an array of policies by starts by conditions."""
        batch = self.batch(starts)
        self.run(batch, cap)
        return batch

    def batch(self, starts: np.ndarray) -> np.ndarray:
        """Each policy under each condition gets the same starts, and the same noise, unless
        `starts` has a row a policy."""
        batch = np.empty((self.shape[0], starts.shape[-1], self.shape[1]), starts.dtype)
        as_bytes = f"V{starts.itemsize}"  # NumPy copies records field by field
        batch.view(as_bytes)[:] = starts.view(as_bytes)[..., None]
        batch["policy"] = np.arange(self.shape[0])[:, None, None]
        batch["condition"] = np.arange(self.shape[1])
        return batch

    def slices(self, batch: np.ndarray, cap: int) -> Iterator[int]:
        """Yield the steps of each slice. The caller may stop early, and go on with it later."""
        if self.simulator.on_card and goes_to_gpu(batch.size, cap):
            return _on_gpu(self.simulator, self.policies, self.rows).slices(batch.reshape(-1), cap)
        return self.simulator.drive(self.kernel, self.field, batch.reshape(-1), cap)

    def run(self, batch: np.ndarray, cap: int) -> int:
        """Finish a batch, and give the steps taken."""
        return sum(self.slices(batch, cap))


def _room(simulator: Simulator, dtype: np.dtype) -> tuple[Any, np.ndarray]:
    """Lanes and their streams. They are empty between slices, so a thread shares them."""
    rooms, key = _rooms.setdefault(simulator, {}), (get_ident(), id(dtype))
    if key not in rooms:
        rooms[key] = aligned(1, dtype)[0], np.zeros(lanes.LANES, STREAM)
    return rooms[key]


def _on_gpu(simulator: Simulator, given: Rule | Policy | Population, rows: np.ndarray) -> Any:
    from .cuda.scoring import GpuScore, of_prototypes

    if not isinstance(given, Population):
        partition = given.partition
        if not isinstance(partition, Prototypes):
            bindings = partition._bindings() | {"act": tables.act_by_table}
            return GpuScore(simulator, table(given), bindings, rows)
        given = _alone(partition, _cell_actions(given))
    return GpuScore(simulator, *of_prototypes(*given, len(simulator.task.actions)), rows)


def _prepared(simulator: Simulator, given: Rule | Policy | Population) -> tuple[Any, dict, dict]:
    """The kernels' form of the policies, the bindings that read it, and its fields in the lanes."""
    if isinstance(given, Population):
        return _population(given)
    task, partition = simulator.task, given.partition
    if not isinstance(partition, Prototypes):
        return table(given), partition._bindings() | BY_TABLE, {}
    small, periodic = partition.cells <= candidates.SCAN_LIMIT, any(partition.period or ())
    action = _cell_actions(given)
    if small and (partition.cells <= 2 or periodic or not task.compiled):
        member, bindings, own = _population(_alone(partition, action))
        return member, partition._bindings() | bindings, own
    lookup = partition._data()
    if not small:  # any prototype of the right action will do
        policy = tables.Table(lookup._replace(label=action), action)
        return policy, partition._bindings() | BY_TABLE, {}
    flat = planes.allocate(lookup, action, len(task.actions))
    simulator.kernel(planes.fill)(flat)
    return flat, partition._bindings() | BY_PLANES, planes.room(len(task.actions))


def _population(given: Population) -> tuple[Any, dict, dict]:
    period = circles(given.period, len(given.scale))
    policies = populations.packed(given.scale, period, given.points, given.action)
    return policies, BY_MEMBER | {"PERIODIC": any(period)}, populations.room(len(period))
