"""Our tasks as Gymnasium environments, single and vector, on one compiled kernel."""

from collections.abc import Iterable, Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from fastcog_kernels.core.records import aligned
from fastcog_kernels.core.rng import streams
from fastcog_kernels.episodes import BLOCK, block_dtype, reset_episodes, step_episodes

from ..base.inputs import MAX_SEED, MAX_STEPS, InputError, count
from ..engine.backends import simulator_for
from ..tasks.builtin import POLE, PUCK
from ..tasks.registry import get_task

MAX_ENVS = 10_000_000
METADATA: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 50}
FAILURE_LIMITS = {"x": "x_limit", "theta": "angle_limit"}  # the parameter for each variable


class _Episodes:
    """What the single and the vector environment share."""

    def __init__(self, task: str, params: Mapping[str, float], size: int, limit: int) -> None:
        self.task, self.size, self.limit = get_task(task), size, limit
        self.params = self.task.parameters(params)
        self.simulator = simulator_for(self.task, self.params)
        self.kernel = self.simulator.kernel(step_episodes)
        self.bounds: Any = (
            np.array(list(self.task.inputs.values())).T if self.task.continuous else None
        )
        block = block_dtype(self.task.state_size, self.simulator.bindings["INPUTS"])
        self.blocks = aligned(-(-size // BLOCK), block)
        self.streams: np.ndarray | None = None
        self.dimensions = len(self.task.extents)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"simulator": None, "kernel": None}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields, simulator=simulator_for(fields["task"], fields["params"]))
        self.kernel = self.simulator.kernel(step_episodes)

    def spaces(self) -> tuple[spaces.Box, spaces.Space]:
        """With the stock parameters, even a failing step ends within twice the limit.

        With others, one step may go any distance.
        """
        high = np.full(self.dimensions, np.inf, np.float32)
        if self.task in (POLE, PUCK) and self.params == self.task.params:
            for index, name in enumerate(self.task.extents):
                limit = self.params.get(FAILURE_LIMITS.get(name, ""))
                high[index] = 2 * limit if limit else np.finfo(np.float32).max
        if self.bounds is None:
            return spaces.Box(-high, high), spaces.Discrete(len(self.task.actions))
        most = float(np.finfo(np.float32).max)
        return spaces.Box(-high, high), spaces.Box(
            *self.bounds.clip(-most, most).astype(np.float32)
        )

    def reset(self, fresh: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """Begin the episodes in `mask` on fresh streams."""
        if self.streams is None:
            if not mask.all():
                raise ResetNeeded("reset every environment before using reset_mask")
            self.streams = fresh
        self.streams[mask] = fresh[mask]
        seen = np.empty(self.size * self.dimensions, np.float32)
        kernel = self.simulator.kernel(reset_episodes)
        kernel(self.simulator.params, self.blocks, self.streams, mask, seen)
        return seen.reshape(self.size, -1)

    def over(self) -> np.ndarray:
        """The indices of the episodes that have ended, which the next step restarts."""
        return np.flatnonzero(self.blocks["steps"].ravel()[: self.size] < 0)

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        if self.streams is None:
            raise ResetNeeded("call reset before step")
        size, actions = self.size, self._for_kernel(np.asarray(actions))
        seen, rewards = np.empty(size * self.dimensions, np.float32), np.empty(size)
        terminated, truncated = np.empty(size, bool), np.empty(size, bool)
        episodes = self.simulator.params, self.blocks, self.streams, self.limit
        outcomes = seen, rewards, terminated, truncated
        if not self.simulator.call(self.kernel, *episodes, actions, *outcomes):
            raise self._refusal()
        return seen.reshape(size, -1), rewards, terminated, truncated

    def _for_kernel(self, actions: np.ndarray) -> np.ndarray:
        """Inputs are clipped to their bounds, as in Gymnasium's own environments."""
        shape, kind = actions.shape, actions.dtype.kind
        if self.bounds is None and shape == (self.size,) and kind in "iub":
            return np.ascontiguousarray(actions, np.int64)
        rows = self.bounds is not None and shape == (self.size, len(self.task.inputs))
        if rows and kind in "iuf" and not np.isnan(actions).any():
            return np.ascontiguousarray(actions, float).clip(*self.bounds)
        raise self._refusal()

    def _refusal(self) -> InputError:
        needed = f"a whole number from 0 to {len(self.task.actions) - 1}"
        if self.task.continuous:
            needed = f"a row with a number for each of {', '.join(self.task.inputs)}"
        return InputError(f"each of {self.size} environments needs {needed}")

    def state(self, index: int) -> np.ndarray:
        return self.blocks["state"][index // BLOCK, :, index % BLOCK]

    def picture(self, index: int) -> np.ndarray:
        from ..plots.scenes import draw

        if self.streams is None:
            raise ResetNeeded("call reset before render")
        return np.array(draw(self.task, self.params, self.state(index)))


def _streams(source: np.random.Generator, size: int = 1) -> np.ndarray:
    return streams(size, int(source.integers(MAX_SEED)))


def _render_mode(mode: str | None) -> str | None:
    if mode not in (None, *METADATA["render_modes"]):
        raise InputError(f"render_mode must be 'rgb_array' or None, not {mode!r:.40}")
    return mode


class TaskEnv(gymnasium.Env):
    """Episodes begin at the task's test starts. Other keywords set its parameters."""

    metadata = METADATA

    def __init__(self, task: str, render_mode: str | None = None, **params: float) -> None:
        self._episodes = _Episodes(task, params, 1, MAX_STEPS)
        self.observation_space, self.action_space = self._episodes.spaces()
        self.render_mode = _render_mode(render_mode)

    @property
    def state(self) -> np.ndarray:
        """The state in full precision, which may be set."""
        return self._episodes.state(0).copy()

    @state.setter
    def state(self, values: Any) -> None:
        self._episodes.state(0)[:] = values

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        return self._episodes.reset(_streams(self.np_random), np.ones(1, bool))[0], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        self._episodes.blocks["steps"][0, 0] = 0  # only `reset` begins an episode
        seen, rewards, terminated, _ = self._episodes.step([action])
        return seen[0], float(rewards[0]), bool(terminated[0]), False, {}

    def render(self) -> Any:
        return self._episodes.picture(0) if self.render_mode else None


class TaskVectorEnv(VectorEnv):
    """The step after an episode's last one ignores its action and begins a new episode."""

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        task: str,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **params: float,
    ) -> None:
        self.num_envs = count("num_envs", num_envs, 1, MAX_ENVS)
        limit = MAX_STEPS if max_episode_steps in (None, -1) else max_episode_steps
        limit = count("max_episode_steps", limit, 1, MAX_STEPS)
        self._episodes = _Episodes(task, params, self.num_envs, limit)
        self.single_observation_space, self.single_action_space = self._episodes.spaces()
        self._sources: dict[int, np.random.Generator] = {}  # of those with a seed of their own
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.render_mode = _render_mode(render_mode)

    def reset(self, *, seed: Any = None, options: dict | None = None) -> tuple[Any, dict]:
        """A seed in a list gives the episodes of a single environment with that seed."""
        mask = np.array((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise InputError(f"reset_mask must be an array of {self.num_envs} booleans")
        if np.ndim(seed):
            self._sources |= self._seeded(seed, mask)
        elif seed is not None:
            super().reset(seed=seed)
            self._sources = {i: source for i, source in self._sources.items() if not mask[i]}
        fresh = _streams(self.np_random, self.num_envs)
        self._draw(fresh, filter(mask.__getitem__, self._sources))
        return self._episodes.reset(fresh, mask), {}

    def _seeded(self, seeds: Any, mask: np.ndarray) -> dict[int, np.random.Generator]:
        if len(seeds) != self.num_envs:
            raise InputError(f"a list needs {self.num_envs} seeds, not {len(seeds)}")
        return {
            i: np.random.default_rng(count("seed", seed, 0, 2**128))
            for i, seed in enumerate(seeds)
            if mask[i] and seed is not None
        }

    def _draw(self, into: Any, indices: Iterable[int]) -> None:
        for index in filter(self._sources.__contains__, indices):
            into[index] = _streams(self._sources[index])[0]

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict]:
        if self._sources:
            self._draw(self._episodes.streams, self._episodes.over())
        return *self._episodes.step(actions), {}

    def render(self) -> Any:
        pictures = map(self._episodes.picture, range(self.num_envs))
        return tuple(pictures) if self.render_mode else None
