"""Allocating a fresh controller for a frozen partition."""

import numpy as np

from fastcog_kernels.tester import traces, training

from ..base import purposes
from ..engine.simulator import Simulator
from ..learning.agent import SIMULATED, Trainee, as_record
from ..policies.partitions import Partition
from ..tasks.success import Return, Survive, threshold
from .protocol import Protocol


class Controller(Trainee):
    def __init__(
        self, simulator: Simulator, partition: Partition, protocol: Protocol, seed: int
    ) -> None:
        super().__init__(simulator, seed, purposes.TESTER, 0)
        task, regions = simulator.task, partition.regions
        watching, success = protocol.until != "budget", task.success
        fields = dict(protocol) | {
            "controller": training.CONTROLLERS.index(protocol.controller),
            "explore": protocol.explore * (protocol.exploration == "epsilon-greedy"),
            "temperature": protocol.temperature * (protocol.exploration == "softmax"),
            "pause_at_cap": watching and isinstance(success, Survive),
            "pause_at_return": threshold(success)
            if watching and isinstance(success, Return)
            else np.inf,
        }
        self.control = as_record(traces.CONTROL, fields)
        memory = traces.Memory(
            control=self.control,
            traces=np.zeros(regions, traces.trace_dtype(len(task.actions))),
            eligible=np.zeros(regions, np.int64),
            chunk=np.zeros(traces.CHUNK, traces.STEP),
        )
        self.new_agent(fields, partition._data(), partition.cells, memory)
        self.run.delta = protocol.delta * (protocol.controller == "active")
        self.agent.regions["primary"] = partition.region
        self.values = self.agent.regions["value"][:regions]
        self.kernel = simulator.kernel(training.train, **partition._bindings(), **SIMULATED)

    def greedy(self) -> tuple[int, ...]:
        """Each region's best action, and the lowest-numbered of equals."""
        return tuple(self.values.argmax(axis=1).tolist())
