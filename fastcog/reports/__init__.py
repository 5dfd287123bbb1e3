"""What sweeps found, with intervals."""

from functools import cached_property
from typing import Any

from ..base.arguments import typed
from ..base.inputs import count, unknown
from ..base.texts import printable
from ..results.loading import Results
from . import papers, rows, text
from .comparison import Comparison, compare
from .intervals import Estimate, chance_above
from .methods import Sources, Sweep, methods_of, open_sweeps, score_name
from .summaries import Summary, as_dict, measure_names, summarise

__all__ = ["Report", "report"]


class Report:
    """The outcome of `report`. Print it for the table.

    Example:
        >>> point = fastcog.report(fastcog.sweep("pole", seeds=2)).points[0]
        >>> point.solved, point.runs
        (2, 2)
    """

    results: Results
    """The sweep, or the first of several."""
    baseline: int
    """The point that the others are compared with."""
    sweeps: tuple[Sweep, ...] = ()
    """The `name` and `results` of each."""

    def __init__(self, sweeps: tuple[Sweep, ...], baseline: int, full: bool = False) -> None:
        self._full = full
        self.sweeps, self.results, self._methods = sweeps, sweeps[0].results, methods_of(sweeps)
        self.baseline = count("baseline", baseline, 0, len(self._methods) - 1)

    @cached_property
    def points(self) -> list[Summary]:
        """The statistics of each point of each sweep's grid, in order."""
        return list(summarise(self._methods, self.baseline))

    @typed
    def beats(self, point: int, other: int, measure: str | None = None) -> Estimate:
        """The probability that a run of `point` is above a run of `other` in a `measure`, by
        default the test score. A tie counts as a half."""
        methods, known = self._methods, measure_names(self._methods)
        if measure is not None and measure not in known:
            raise unknown("measure", measure, known)
        pair = (methods[count("a point", each, 0, len(methods) - 1)] for each in (point, other))
        return chance_above(*(x.ranked(measure or score_name(self.results)) for x in pair))

    @cached_property
    def _beats(self) -> list[Estimate | None]:
        points = range(len(self._methods))
        return [None if k == self.baseline else self.beats(k, self.baseline) for k in points]

    @cached_property
    def _table(self) -> Comparison:
        return compare(self._methods, self.points, self._beats)

    def __repr__(self) -> str:
        lines = text.lines(self.sweeps, self.points, self.baseline, self._table, self._full)
        return "\n".join(map(printable, lines))

    def to_dict(self) -> dict[str, Any]:
        """What `fastcog report --json` prints."""
        each = [results for _, results in self.sweeps]
        about = {"kind": self.results.kind, "task": self.results.task, "runs": sum(map(len, each))}
        about |= {"missing": sum(len(x.missing) for x in each), "baseline": self.baseline}
        points = [
            as_dict(summary) | {"file": method.name or None, "beats_baseline": as_dict(beats)}
            for method, summary, beats in zip(self._methods, self.points, self._beats, strict=True)
        ]
        return about | {"points": points, "notes": self._table.notes}

    def to_csv(self) -> str:
        """What `fastcog report --csv` prints: one row a run."""
        return rows.to_csv(self.sweeps)

    def to_markdown(self) -> str:
        """What `fastcog report --format markdown` prints: one row a point."""
        return "\n".join(papers.markdown(self._table)) + "\n"

    def to_latex(self) -> str:
        """What `fastcog report --format latex` prints: one row a point."""
        return "\n".join(papers.latex(self._table)) + "\n"


@typed
def report(source: Sources, *, baseline: int = 0, full: bool = False) -> Report:
    """Summarise and compare the points of one or more sweeps, with 95% intervals.

    Args:
        source: A `Results` or the path of a results file. Several of one task go in a list, or
            in a dict that names them.
        baseline: The number of the point that the others are compared with. The numbers run on
            from one sweep to the next.
        full: Whether the printed report has every measure of every point, and not one screen.

    Returns:
        A `Report`.

    Example:
        >>> results = fastcog.sweep("pole", seeds=2)
        >>> fastcog.report(results).to_csv()[:15]
        'run,seed,status'
        >>> fastcog.report({"one": results, "the same": results}).beats(1, 0).value
        0.5
    """
    return Report(open_sweeps(source), baseline, full)
