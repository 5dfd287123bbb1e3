"""Gymnasium, both ways: our tasks as environments, and its environments as tasks.

`import fastcog` runs this file, so it must import nothing heavy.
"""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

EPISODE_STEPS = 1000
# Each environment's task, and the mean return that solves it. Some pucks are beyond saving.
ENVIRONMENTS = {"fastcog/Pole-v0": ("pole", -0.05), "fastcog/Puck-v0": ("puck", -0.4)}


def register_on_import() -> None:
    """Register the environments now or, if Gymnasium has yet to be imported, as soon as it is."""
    if sys.modules.get("gymnasium"):
        _register(sys.modules["gymnasium"])
    else:
        sys.meta_path.insert(0, _AfterGymnasium)


def _register(gymnasium: ModuleType) -> None:
    for name in sorted(ENVIRONMENTS.keys() - gymnasium.registry.keys()):
        gymnasium.register(
            name,
            entry_point=f"{__name__}.envs:TaskEnv",
            vector_entry_point=f"{__name__}.envs:TaskVectorEnv",
            max_episode_steps=EPISODE_STEPS,
            reward_threshold=ENVIRONMENTS[name][1],
            kwargs={"task": ENVIRONMENTS[name][0]},
        )


class _AfterGymnasium:
    """`gymnasium.make("fastcog:...")` runs none of our code if fastcog is already imported."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "gymnasium":
            return None
        later = sys.meta_path[sys.meta_path.index(_AfterGymnasium) + 1 :]
        spec: Any = next(filter(None, (finder.find_spec(name, path) for finder in later)), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_register(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name:
                    _register(module)

            spec.loader.exec_module = execute_and_register
        return spec
