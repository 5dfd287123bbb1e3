"""Which runs a results file is meant to hold, and whether two files mean the same ones."""

import json
from collections.abc import Iterator
from hashlib import sha256
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from ..base.inputs import MAX_SEED, InputError, Model

MAX_POINTS = 10_000
MAX_RUNS = 1_000_000

RELEASE = "fastcog version"  # what format 1 has in place of revisions
PRESET = "preset"  # in the identity or, as an axis of the grid, in each point
TASK_STEPS = "task_steps"  # the length of the task's own trials
DIGEST = "the digest of the task's code"

Point = dict[str, Any]
Seed = Annotated[int, Field(ge=0, le=MAX_SEED)]


class Plan(Model):
    """Runs go through the grid's points in turn, so that more seeds only add runs at the end."""

    kind: str
    task: str
    identity: dict[str, Any]
    """All that a result depends on, but for its point and its seed. Under `revisions` is the
    revision of each method that makes the runs. One that is left out is at revision 1."""
    points: list[Point] = Field(min_length=1, max_length=MAX_POINTS)
    repeats: int = Field(ge=1)
    seed: Seed | None = None
    """The master seed, unless the seeds are listed."""
    seeds: list[Seed] | None = None
    shard: tuple[Annotated[int, Field(ge=1)], Annotated[int, Field(ge=1)]] | None = None
    measures: list[str] = []
    """The columns that a report summarises."""
    versions: list[dict[str, str]] = []

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.total > MAX_RUNS:
            raise InputError(f"{self.total:,} runs is over the limit of {MAX_RUNS:,}")
        if self.seed is None and len(self.seeds or ()) != self.repeats:
            raise InputError("a plan needs a master seed, or a seed for each repeat")
        if any(point.keys() != self.points[0].keys() for point in self.points):
            raise InputError("every point of a grid needs the same settings")
        if not isinstance(self.identity.get("revisions", {}), dict):
            raise InputError("revisions needs a number for each method")
        presets = self.identity.get("presets", {})
        if not isinstance(presets, dict) or not all(isinstance(x, dict) for x in presets.values()):
            raise InputError("presets needs the settings of each")
        return self

    @property
    def total(self) -> int:
        return self.repeats * len(self.points)

    def runs(self) -> np.ndarray:
        """The numbers of this shard's runs."""
        index, shards = self.shard or (1, 1)
        return np.arange(index - 1, self.total, shards)

    def seed_of(self, run: int) -> int:
        """Each master seed owns a block of seeds, so no two runs or sweeps share a stream."""
        if self.seeds:
            return self.seeds[run // len(self.points)]
        return ((self.seed or 0) * MAX_RUNS + run) % (MAX_SEED + 1)

    def settings(self, point: int) -> Point:
        """All the settings of a point, with its preset."""
        identity, varied = self.identity, self.points[point]
        preset = varied.get(PRESET, identity.get(PRESET))
        implied = identity.get("presets", {}).get(str(preset), {})
        return {PRESET: preset} | dict(identity.get("settings", {})) | implied | varied

    def lists(self, runs: np.ndarray, seeds: np.ndarray) -> bool:
        """Whether these runs have the seeds that the plan lists, if it lists any."""
        if not self.seeds:
            return True
        planned = np.take(self.seeds, runs[runs < self.total] // len(self.points))
        return np.array_equal(planned, seeds)

    def fingerprint(self, listed: int | None = None) -> str:
        """A hash of the sweep. A list of seeds adds a count and a hash of its first `listed`."""
        # Files of format 1 hash the release in place of revisions, and must still open.
        definition = self._definition() | (self._revisions() or {RELEASE: "0.1.0"})
        seeds = (self.seeds or [])[:listed]
        return _hash(definition) + (f"-{len(seeds)}-{_hash(seeds)[:16]}" if seeds else "")

    def owns(self, fingerprint: str) -> bool:
        """Whether a file is of this sweep, perhaps from before its list of seeds grew."""
        _, listed, *_ = *fingerprint.split("-"), "0"
        return fingerprint == self.fingerprint(int(listed))

    def revised(self, other: "Plan") -> str | None:
        """The first method whose revision differs in two plans of one kind, in words."""
        ours, theirs = self._revisions(), other._revisions()
        for method in ours | theirs if self.kind == other.kind else ():
            old, new = ours.get(method, 1), theirs.get(method, 1)
            if old != new:
                return f"revision {old} of the {method}, not revision {new}"
        return None

    def conflict(self, other: "Plan") -> str | None:
        """Why the other plan's runs may not join this one's, if they may not."""
        if change := self.revised(other):
            return f"the runs are by {change}"
        ours, theirs = self._definition(), other._definition()
        if self.task == other.task and ours.get(DIGEST) != theirs.get(DIGEST):
            return _task_change(ours.get(DIGEST), theirs.get(DIGEST))
        if self.seeds and other.seeds:
            ours["seeds"] = self.seeds[: other.repeats]
            theirs["seeds"] = other.seeds[: self.repeats]
        return next(_differences("", ours, theirs), None)

    def joined(self, other: "Plan") -> "Plan":
        """A plan that covers both."""
        longer = other if other.repeats > self.repeats else self
        versions = self.versions + [found for found in other.versions if found not in self.versions]
        changes = {"repeats": longer.repeats, "seeds": longer.seeds, "versions": versions}
        return self.model_copy(update=changes)

    def _definition(self) -> dict[str, Any]:
        grid = {name: [point[name] for point in self.points] for name in self.points[0]}
        definition = {"kind": self.kind, "task": self.task, "master seed": self.seed, "grid": grid}
        return definition | {
            k: x for k, x in self.identity.items() if k not in (RELEASE, "revisions")
        }

    def _revisions(self) -> dict[str, Any]:
        return {method: n for method, n in self.identity.get("revisions", {}).items() if n != 1}


def _hash(value: Any) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _task_change(ours: Any, theirs: Any) -> str:
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        return "the task's code was recorded in another way, so an edit cannot be ruled out"
    names = [name for name in ours | theirs if ours.get(name) != theirs.get(name)]
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return f"the task's code or data differs in {', '.join(names[:5]):.200}{more}"


def _differences(name: str, ours: Any, theirs: Any) -> Iterator[str]:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in ours | theirs:
            inner = f"the grid of {key}" if name == "grid" else key
            yield from _differences(inner, ours.get(key), theirs.get(key))
    elif ours != theirs:
        first, second = ("unset" if x is None else json.dumps(x) for x in (ours, theirs))
        yield f"{name} is {first:.60}, not {second:.60}"
