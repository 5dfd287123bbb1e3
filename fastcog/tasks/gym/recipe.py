"""How to make an environment again, in a process that may lack the user's modules."""

import sys
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from threading import RLock
from types import ModuleType
from typing import Any, NamedTuple

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from ..own.places import is_local
from .inner import layers

_lock = RLock()  # the registry and the import system are shared


class Recipe(NamedTuple):
    spec: EnvSpec
    others: dict[str, EnvSpec] = {}
    """The user's other environments that its entry point may make."""
    creators: dict[str, Any] = {}
    """The user's classes and functions that these name as `MODULE:NAME`."""

    def make(self) -> Any:
        with (
            _lock,
            _patched(gymnasium.registry, self.others),
            _patched(sys.modules, self._stand_ins()),
        ):
            return gymnasium.make(self.spec, disable_env_checker=True)

    def _stand_ins(self) -> dict[str, ModuleType]:
        """Modules that hold the creators, where this process lacks them or has other copies."""
        modules: dict[str, ModuleType] = {}
        stale = set()
        for entry, creator in self.creators.items():
            home, name = entry.split(":")
            setattr(modules.setdefault(home, ModuleType(home)), name, creator)
            if getattr(sys.modules.get(home), name, None) is not creator:
                stale.add(home)
        return {home: modules[home] for home in stale}


def sources(spec: EnvSpec, env: Any) -> tuple:
    """What decides how a made environment behaves."""
    wrappers = tuple(wrapper.kwargs for wrapper in spec.additional_wrappers)
    return *map(type, layers(env)), _loaded(spec.entry_point), spec.kwargs, *wrappers


def portable(spec: EnvSpec, env: Any) -> Recipe:
    """A recipe that carries what the user registered from the modules that `env` came from."""
    homes = {_home(spec.entry_point), *(type(layer).__module__ for layer in layers(env))}
    homes = set(filter(is_local, homes))
    nested = _loaded(spec.entry_point) is not type(env.unwrapped)
    others = {
        name: other
        for name, other in gymnasium.registry.items()
        if nested and _home(other.entry_point) in homes
    }
    specs: list[Any] = [spec, *others.values()]
    entries = [part.entry_point for x in specs for part in [x, *x.additional_wrappers]]
    named = [x for x in entries if isinstance(x, str) and is_local(_home(x))]
    creators = {x: getattr(sys.modules.get(_home(x)), x.split(":")[-1], None) for x in named}
    return Recipe(spec, others, {entry: made for entry, made in creators.items() if made})


def _home(entry: Any) -> str:
    return entry.split(":")[0] if isinstance(entry, str) else getattr(entry, "__module__", "")


def _loaded(entry: Any) -> Any:
    return load_env_creator(entry) if isinstance(entry, str) else entry


@contextmanager
def _patched(mapping: MutableMapping, entries: dict) -> Iterator[None]:
    """Put the entries in the mapping for a while. Any others that are added meanwhile stay."""
    before = {key: mapping[key] for key in entries if key in mapping}
    mapping.update(entries)
    try:
        yield
    finally:
        for key in entries.keys() - before.keys():
            mapping.pop(key, None)
        mapping.update(before)
