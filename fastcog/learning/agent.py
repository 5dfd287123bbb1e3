"""The learner's memory: allocating it, growing it, and reading a policy out of it."""

from typing import Any

import numpy as np

from fastcog_kernels.core import records
from fastcog_kernels.core.rng import streams
from fastcog_kernels.cpu.link import Kernel
from fastcog_kernels.learner import investigation, loop, memory, stack

from ..base import purposes
from ..engine.simulator import Simulator
from ..policies.partitions import Prototypes
from ..policies.partitions.prototypes import lookup_bindings, lookup_data
from .settings import ThesisSettings

CURVE_POINTS = 128
FIRST_CAPACITY = 64

SIMULATED = {
    "mini_trial": investigation.simulated_trial,
    "remember": memory.keep_nothing,
    "inherit": memory.keep_nothing,
}
REMEMBERED = {
    "mini_trial": memory.recalled_trial,
    "remember": memory.remember,
    "inherit": memory.inherit,
}


def as_record(dtype: np.dtype, fields: dict[str, Any]) -> Any:
    """A record filled from `fields`. Missing fields are zero, and extra ones are ignored."""
    return np.array([tuple(fields.get(name, 0) for name in dtype.names or ())], dtype)[0]


def without_copies(given: Prototypes) -> Prototypes:
    """Drop each prototype that repeats an earlier one, since it could never be the nearest."""
    points = np.array(given.prototypes)
    for d, length in enumerate(given.period or ()):
        if length:
            points[:, d] %= length
    kept = np.sort(np.unique(points, axis=0, return_index=True)[1])
    return Prototypes(
        scale=given.scale,
        period=given.period,
        prototypes=tuple(given.prototypes[cell] for cell in kept),
        region=np.unique(np.take(given.region, kept), return_inverse=True)[1].tolist(),
        states=given.states and tuple(given.states[cell] for cell in kept),
    )


class Trainee:
    """What the learner and the tester's controllers share: a run, and an agent to train."""

    kernel: Kernel

    def __init__(self, simulator: Simulator, seed: int, *purpose: int) -> None:
        self.simulator = simulator
        self.run = np.zeros(1, records.run_dtype(simulator.task.state_size))[0]
        self.run.choices, self.run.world = streams(2, seed, *purpose)
        self.run.stride = 1
        self.curve = np.zeros(CURVE_POINTS, records.CURVE_POINT)

    def new_agent(self, settings: dict[str, Any], partition: Any, cells: int, memory: Any) -> None:
        size, actions = self.simulator.task.state_size, len(self.simulator.task.actions)
        readings = {
            "stack_keeps": stack.KEEPS.index(settings["stack"]),
            "discount_once": settings["discount"] == "once",
        }
        self.agent = records.Agent(
            params=self.simulator.params,
            settings=as_record(records.SETTINGS, settings | readings),
            run=self.run,
            partition=partition,
            regions=np.zeros(cells, records.region_dtype(size, actions)),
            stack=np.zeros(cells, records.entry_dtype(size)),
            # One for each prototype in consolidation. Figure 35 uses the first three.
            profiles=np.zeros(max(cells, 3), records.profile_dtype(actions)),
            curve=self.curve,
            memory=memory,
        )

    def advance(self, last_trial: int, last_step: int) -> None:
        """Train until the kernel's next pause."""
        self.run.paused = False
        for _ in self.simulator.drive(self.kernel, self.agent, int(last_trial), int(last_step)):
            if self.run.in_trial or self.run.capped:
                self.simulator.audit(self.run.state[None])


class Learner(Trainee):
    """The algorithm of Figures 32 to 36, from scratch or from a given partition."""

    def __init__(
        self,
        simulator: Simulator,
        settings: ThesisSettings,
        seed: int,
        given: Prototypes | None = None,
    ) -> None:
        super().__init__(simulator, seed, purposes.LEARNING)
        self.settings = settings
        self.given = without_copies(given) if given and not settings.fixed_partition else given
        self.scale = given.scale if given else settings.scale or simulator.task.scale
        self.period = given.period if given else simulator.task.period
        self.restart()

    def restart(self) -> None:
        """Forget all that was learned. The counts, the curve and the random streams continue."""
        given, run = self.given, self.run
        points = np.array(given.prototypes) if given else np.zeros((0, len(self.scale)))
        self._allocate(points)
        run.regions = given.regions if given else 0
        run.depth = run.extractions = run.lowest = run.highest = run.in_trial = 0
        run.epsilon, run.delta = self.settings.epsilon, self.settings.delta
        if given:
            regions = self.agent.regions[: given.cells]
            primaries = np.unique(given.region, return_index=True)[1]
            regions["primary"] = primaries[list(given.region)]
            regions["state"] = given.states or given.prototypes

    def advance(self, last_trial: int, last_step: int) -> None:
        super().advance(last_trial, last_step)
        while not self.run.paused:  # The kernel stopped because its arrays are full.
            old = self.agent
            self._allocate(old.partition.points[: self.prototypes])
            for name in ("regions", "stack", "memory"):
                kept = getattr(old, name)
                getattr(self.agent, name)[: len(kept)] = kept
            super().advance(last_trial, last_step)

    def _allocate(self, points: np.ndarray) -> None:
        """Make an agent with these prototypes and room for as many again."""
        settings, actions = self.settings, len(self.simulator.task.actions)
        capacity = min(max(2 * len(points), FIRST_CAPACITY), settings.max_prototypes)
        remembers = settings.investigation == "remembered"
        self.bindings = lookup_bindings(self.period, capacity)
        self.bindings |= REMEMBERED if remembers else SIMULATED
        self.kernel = self.simulator.kernel(loop.learn, **self.bindings)
        fields = dict(settings) | {
            "definition_3_5": settings.compatibility == "definition-3.5",
            "split_on_surprise": settings.investigation == "none",
        }
        partition = lookup_data(self.scale, self.period, points, capacity)
        stores = np.zeros((capacity * remembers, actions), memory.store_dtype(len(self.scale)))
        self.new_agent(fields, partition, capacity, stores)

    @property
    def prototypes(self) -> int:
        return int(self.agent.partition.head.count)

    def snapshot(self) -> tuple[Prototypes, np.ndarray]:
        """The partition as it stands, and its regions' action values."""
        regions = self.agent.regions[: self.prototypes]
        self.simulator.audit(regions["state"])
        primaries, region = np.unique(regions["primary"], return_inverse=True)
        partition = Prototypes(
            scale=self.scale,
            period=self.period,
            prototypes=self.agent.partition.points[: self.prototypes].tolist(),
            region=region.tolist(),
            states=None if self.simulator.task.observes_state else regions["state"].tolist(),
        )
        return partition, regions["value"][primaries]

    def learning_curve(self) -> dict[str, np.ndarray]:
        """One point for each group of trials: the counts at its end, and mean length and return."""
        points = self.curve[: -(-self.run.trials // self.run.stride)]
        stretch = np.diff(points["trials"], prepend=0)
        counts = {
            name: points[name].copy() for name in ("trials", "steps", "regions", "prototypes")
        }
        return counts | {"length": points["length"] / stretch, "return": points["earned"] / stretch}
