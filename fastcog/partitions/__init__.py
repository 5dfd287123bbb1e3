"""Partitions of the observation space into cells, which are grouped into regions."""

from .base import Coordinate, Length
from .prototypes import Prototypes

Partition = Prototypes

__all__ = ["Coordinate", "Length", "Partition", "Prototypes"]
