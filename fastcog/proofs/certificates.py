"""A proof as a file. Nothing in it is trusted: `proving.check` proves its claim again."""

import json
import zlib
from base64 import b64decode, b64encode
from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from fastcog_kernels.cpu.digests import hashed
from fastcog_kernels.graph.nodes import Graph

from ..base.files import MAX_BYTES, PathLike, check_writable, read_json, write_atomically
from ..base.inputs import MAX_STEPS, Count, InputError, Model, normalise
from ..base.versions import versions
from ..policies.policy import Policy
from ..tasks.conditions import Conditions, World, checked
from ..tasks.declarations import Range
from ..tasks.own.graphs import graphs
from ..tasks.task import Task
from .claims import Claim
from .closed_loop import MOST_VARIABLES
from .closure import MOST_ROUNDS
from .grids import LONGEST_ROUND, MOST_CELLS, Plan
from .proving import Proof

FORMAT = "fastcog-certificate"
MOST_MARKED = 2**27
Positive = Annotated[Count, Field(ge=1, le=MOST_CELLS)]


class Certificate(Model):
    format: Annotated[Literal["fastcog-certificate"], BeforeValidator(normalise)] = (
        "fastcog-certificate"
    )
    version: Literal[1] = 1
    policy: str  # a digest of how it acts
    task: str  # a digest of its arithmetic and its constraints
    params: dict[str, float]
    conditions: Conditions
    starts: dict[str, Range]
    steps: Annotated[Count, Field(ge=1, le=MAX_STEPS)] | None
    goal: bool
    axes: tuple[tuple[float, ...], ...]
    counts: tuple[Positive, ...] = Field(min_length=1, max_length=MOST_VARIABLES)
    length: Annotated[Count, Field(ge=1, le=LONGEST_ROUND)]
    rounds: tuple[Positive, ...] = Field(min_length=1, max_length=MOST_ROUNDS)
    cells: str
    versions: dict[str, str] = {}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        size = len(self.counts)
        if [len(row) for row in self.axes] != [size + 1] * size:
            raise InputError(f"axes needs {size} rows of {size + 1} numbers")
        if prod(self.counts) > MOST_CELLS or sum(self.rounds) > MOST_MARKED:
            raise InputError(f"a grid may have {MOST_CELLS:,} cells, with {MOST_MARKED:,} marked")
        if self.goal and not self.steps:
            raise InputError("a goal needs steps")
        return self


def check_place(path: PathLike) -> None:
    """A policy is JSON too, and a slip of the hand must not cost one."""
    check_writable(path)
    if Path(path).is_file() and Path(path).stat().st_size:
        with open(path, "rb") as file:
            if FORMAT.encode() not in file.read(MAX_BYTES):
                raise InputError(f"cannot write {path}: it exists, and is not a certificate")


def save(proof: Proof, path: PathLike) -> None:
    check_place(path)
    claim, plan = proof.claim, proof.plan
    gaps = np.diff(np.concatenate(proof.rounds), prepend=0).astype("<i4")  # which are mostly 1
    certificate = Certificate(
        **_digests(claim.policy, claim.task),
        params=claim.world.params,
        conditions=claim.world.conditions,
        starts=dict(zip(claim.task.variables, claim.starts, strict=True)),
        steps=claim.steps,
        goal=claim.goal,
        axes=plan.forward.tolist(),
        counts=plan.counts,
        length=plan.length,
        rounds=tuple(map(len, proof.rounds)),
        cells=b64encode(zlib.compress(gaps.tobytes())).decode(),
        versions=versions(),
    )
    fields = certificate.model_dump(mode="json").items()
    lines = (f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in fields)
    data = ("{\n" + ",\n".join(lines) + "\n}\n").encode()
    if len(data) > MAX_BYTES:
        raise InputError(f"the certificate would be over the limit of {MAX_BYTES >> 20} MiB")
    write_atomically(path, data)


def load(path: PathLike, policy: Policy, task: Task) -> Proof:
    """What the file claims of this policy, and its cells. It has yet to be checked."""
    stored = read_json(path, Certificate)
    for name, digest in _digests(policy, task).items():
        if getattr(stored, name) != digest:
            raise InputError(f"{path} was made for another {name}, or before an edit to it")
    if set(stored.starts) != set(task.variables):
        raise InputError(f"{path}: starts needs a range for each of {', '.join(task.variables)}")
    world = World(task.parameters(stored.params), checked(task, stored.conditions))
    starts = tuple(stored.starts[name] for name in task.variables)
    claim = Claim(policy, task, world, starts, stored.steps, stored.goal)
    rounds = np.split(_cells(stored, path), np.cumsum(stored.rounds[:-1], dtype=int))
    return Proof(claim, Plan(np.array(stored.axes), stored.counts, stored.length), rounds)


def _cells(stored: Certificate, path: PathLike) -> np.ndarray:
    """Kernels check nothing, so every cell must be on the grid."""
    size, stream = 4 * sum(stored.rounds), zlib.decompressobj()
    try:
        gaps = stream.decompress(b64decode(stored.cells, validate=True), size + 1)
    except (zlib.error, ValueError):
        gaps = b""
    if len(gaps) != size or not stream.eof:
        raise InputError(f"{path}: cells is damaged, or does not match rounds")
    cells = np.cumsum(np.frombuffer(gaps, "<i4"), dtype=np.int32)
    if cells.min() < 0 or cells.max() >= prod(stored.counts):
        raise InputError(f"{path}: some cells are not on the grid")
    return cells


def _digests(policy: Policy, task: Task) -> dict[str, Any]:
    acting = policy.model_dump(include={"partition", "action", "laws", "inputs", "controls"})
    acting["partition"].pop("states", None)
    found = graphs(task)
    step = found and (
        *map(_arithmetic, (found.step, found.observe)),
        sorted(task.constraints.items()),
    )
    return {"policy": hashed(json.dumps(acting, sort_keys=True)), "task": hashed(step)}


def _arithmetic(graph: Graph) -> list[str]:
    """Its constants, its tables and its kinds of operation on floats.

    The order of its nodes and their logic vary with the version of Python, so `Graph.digest` would
    not do. An edit that this misses is met by the check itself.
    """
    floats = (x for x in graph.nodes if x.type.startswith("float") or x.op == "lookup")
    return sorted({hashed(x.op, x.value) for x in floats if x.op not in ("select", "carried")})
