"""What a sweep found, with intervals."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..base.arguments import typed
from ..base.files import PathLike
from ..base.inputs import count
from ..base.texts import printable
from ..results.loading import Results, opened
from . import text
from .summaries import Summary, as_dict, summarise

__all__ = ["Report", "report"]


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """The outcome of `report`. Print it for the table.

    Example:
        >>> point = fastcog.report(fastcog.sweep("pole", seeds=2)).points[0]
        >>> point.solved, point.runs
        (2, 2)
    """

    results: Results
    """The sweep."""
    baseline: int
    """The point of the grid that the others are compared with."""

    @cached_property
    def points(self) -> list[Summary]:
        """The statistics of each point of the grid."""
        return list(summarise(self.results, self.baseline))

    def __repr__(self) -> str:
        return "\n".join(map(printable, text.lines(self.results, self.points, self.baseline)))

    def to_dict(self) -> dict[str, Any]:
        """What `fastcog report --json` prints."""
        results = self.results
        about = {"kind": results.kind, "task": results.task, "runs": len(results)}
        about |= {"missing": len(results.missing), "baseline": self.baseline}
        return about | {"points": list(map(as_dict, self.points))}

    def to_csv(self) -> str:
        """What `fastcog report --csv` prints: one row a run."""
        return text.to_csv(self.results)


@typed
def report(source: Results | PathLike, *, baseline: int = 0) -> Report:
    """Summarise each point of a sweep's grid, with 95% intervals.

    Args:
        source: A `Results`, or the path of a results file.
        baseline: The number of the point that the others are compared with.

    Returns:
        A `Report`.

    Example:
        >>> results = fastcog.sweep("pole", seeds=2)
        >>> fastcog.report(results).to_csv()[:15]
        'run,seed,status'
    """
    results = opened(source)
    return Report(results, count("baseline", baseline, 0, len(results.points) - 1))
