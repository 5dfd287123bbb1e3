"""Partitions of the observation space into cells, which are grouped into regions."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from ...base.inputs import InputError, brief, normalise, normalise_keys, quoted, unknown
from .base import BasePartition, Coordinate, Length
from .boxes import Boxes
from .hyperplane import Hyperplane
from .prototypes import Prototypes
from .tree import Tree

_KINDS = {kind.model_fields["kind"].default: kind for kind in (Prototypes, Boxes, Hyperplane, Tree)}


def _of_its_kind(fields: Any) -> Any:
    if isinstance(fields, BasePartition):
        return fields
    if not isinstance(fields, Mapping):
        raise InputError(f'should be an object with a "kind", not {quoted(fields):.40}')
    fields = {str(key): value for key, value in normalise_keys(fields).items()}
    if "kind" not in fields and "prototypes" not in fields:
        raise InputError(f"kind is missing: choose from {', '.join(_KINDS)}")
    kind = normalise(brief(fields.get("kind", "prototypes")))
    if kind not in _KINDS:
        raise unknown("kind", kind, _KINDS)
    return _KINDS[kind](**fields | {"kind": kind})


Partition = Annotated[
    Prototypes | Boxes | Hyperplane | Tree,
    Field(discriminator="kind"),
    BeforeValidator(_of_its_kind),
]

__all__ = ["Boxes", "Coordinate", "Hyperplane", "Length", "Partition", "Prototypes", "Tree"]
