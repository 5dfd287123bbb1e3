"""The results of a sweep or an evaluation: loading them, exporting a policy, joining shards."""

from .merging import merge
from .runs import Results, export, load

__all__ = ["Results", "export", "load", "merge"]
