"""A table of runs, with their curves and policies."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.arguments import typed
from ..base.files import PathLike
from ..base.inputs import InputError, count, number, split, unknown
from ..base.parsing import parse_json
from .catalogue import Catalogue, with_parts, with_retries
from .plan import MAX_RUNS, PRESET, Plan, Point
from .reader import Replaced, read_plan
from .table import CURVES, KEYS, POLICIES, Columns, Fetch, Piece

if TYPE_CHECKING:
    import pandas

    from ..policies.policy import Policy


class Results:
    """The runs of a sweep or an evaluation, one a row. `results["steps"]` is a column.

    Example:
        >>> results = fastcog.sweep("pole", seeds=2)
        >>> print(len(results), results["solved"], results.policy(1).task)
        2 [ True  True] pole
    """

    def __init__(self, plan: Plan, stored: Columns, fetch: Fetch) -> None:
        self._plan, self._stored, self._fetch = plan, stored, fetch
        self.kind: str = plan.kind
        """The kind of run: "learn" or "evaluate"."""
        self.task: str = plan.task
        """The task's name."""
        self.points: list[Point] = plan.points
        """The settings that vary, at each point of the grid. The column `point` indexes this."""
        self.versions: list[dict[str, str]] = plan.versions
        """Each set of software versions that wrote to the file."""
        self.columns: Columns = self._arranged()
        """Every column, by name."""

    def _arranged(self) -> Columns:
        stored = self._stored
        columns = {name: stored[name] for name in ("run", "seed", "status", "point")}
        for name in self.points[0]:
            values = [cell(point[name]) for point in self.points]
            column = np.array(values, object if str in map(type, values) else None)
            columns[f"settings.{name}" if name in stored else name] = column[stored["point"]]
        results = {name: column for name, column in stored.items() if name != "error"}
        return columns | results | {"error": stored["error"]}

    def __len__(self) -> int:
        return len(self["run"])

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns[name]

    def __repr__(self) -> str:
        return (
            f"<Results: {self.kind} {self.task}, {len(self):,} runs at {len(self.points)} points>"
        )

    @cached_property
    def missing(self) -> np.ndarray:
        """The numbers of the planned runs that have not been stored."""
        planned = self._plan.runs()
        return planned[~np.isin(planned, self["run"])]

    def settings(self, run: int) -> dict[str, Any]:
        """All the settings of the run numbered `run`, but for its preset."""
        settings = self._plan.settings(self["point"][self._row(run)])
        return {name: value for name, value in settings.items() if name != PRESET}

    def policy(self, run: int) -> "Policy":
        """The final policy of the run numbered `run`."""
        from ..policies.policy import Policy

        row = self._row(run)
        text = self._fetch(POLICIES, self["run"][[row]])[0]["json"].tobytes()
        if not text:
            raise InputError(f"run {run} has no policy: {self['error'][row] or 'none was kept'}")
        try:
            return Policy(**parse_json(text, "it"))
        except (ValueError, TypeError) as error:
            raise InputError(f"the policy of run {run} is damaged: {error}") from None

    def curve(self, run: int) -> dict[str, np.ndarray]:
        """The learning curve of the run numbered `run`: an array for each measure."""
        return self._fetch(CURVES, self["run"][[self._row(run)]])[0]

    @typed
    def curves(self, name: str, steps: Sequence[float] | np.ndarray | None = None) -> np.ndarray:
        """The measure `name` of the learning curves, as an array of runs by points.

        Runs record their own points, and short rows end in NaN. Given `steps`, the points are
        those numbers of steps instead: each run has its latest value there, keeps its
        last once it has ended, and has NaN before its first.
        """
        if name not in self.curve_names:
            raise unknown("curve", name, self.curve_names)
        if steps is not None:  # infinity asks for each run's last value
            steps = [at if at == np.inf else number("steps", at) for at in split(steps)]
        longest = max(len(curve.get(name, ())) for curve in self._curves)
        array = np.full((len(self), longest if steps is None else len(steps)), np.nan)
        for row, curve in zip(array, self._curves, strict=True):
            values = curve.get(name, ())
            if steps is None:
                row[: len(values)] = values
            elif len(values):
                row[:] = np.append(np.nan, values)[np.searchsorted(curve["steps"], steps, "right")]
        return array

    @property
    def curve_names(self) -> list[str]:
        """The measures that the learning curves hold."""
        return list(next(filter(None, self._curves), ()))

    @cached_property
    def _curves(self) -> list[Piece]:
        return self._fetch(CURVES, self["run"])

    def to_dataframe(self) -> "pandas.DataFrame":
        """The columns, with no value where a run raised. Needs the `pandas` extra."""
        try:
            import pandas
        except ImportError:
            raise ImportError(
                "to_dataframe needs pandas: install the extra fastcog[pandas]"
            ) from None
        frame = pandas.DataFrame(self.columns)
        raised = frame["status"] == "error"
        if raised.any():
            for name in self._measured():
                frame[name] = frame[name].convert_dtypes().mask(raised)
        return frame

    def _measured(self) -> list[str]:
        """The columns in which a run that raised has only a filler."""
        return [name for name in self._stored if name not in (*KEYS, "solved")]

    def _row(self, run: int) -> int:
        run, runs = count("run", run, 0, MAX_RUNS), self["run"]
        row = int(np.searchsorted(runs, run))
        if row == len(runs) or runs[row] != run:
            raise InputError(f"there is no run {run}: the stored runs are {ranges(runs)}")
        return row


def cell(value: Any) -> Any:
    """A setting's value as one cell of a table, in a form that `--set` takes."""
    if isinstance(value, list):
        return ",".join(map(str, value))
    return value if isinstance(value, bool | int | float | str) else json.dumps(value)


def describe(point: Point) -> str:
    return ", ".join(f"{name}={cell(value)}" for name, value in point.items())


def ranges(numbers: np.ndarray, most: int = 8) -> str:
    """Such as "0-4, 7, 9-12"."""
    if not len(numbers):
        return "none"
    firsts = np.flatnonzero(np.diff(numbers, prepend=-2) != 1)
    lasts = np.append(firsts[1:], len(numbers)) - 1
    spans = zip(numbers[firsts[:most]], numbers[lasts[:most]], strict=True)
    text = ", ".join(f"{low}" if low == high else f"{low}-{high}" for low, high in spans)
    return text + (", ..." if len(firsts) > most else "")


@typed
def load(path: PathLike) -> Results:
    """Open a results file, with any runs that a running or killed sweep has left beside it.

    Args:
        path: The file. A policy file is opened by `Policy.load`.

    Returns:
        A `Results`.

    Example:
        >>> _ = fastcog.sweep("pole", seeds=2, out="pole.h5")
        >>> len(fastcog.load("pole.h5"))
        2
    """
    source = _File(Path(path), read_plan(path))
    return Results(source.plan, source.catalogue.index.columns, source.fetch)


def opened(source: Results | PathLike) -> Results:
    return source if isinstance(source, Results) else load(source)


class _File:
    """Curves and policies stay on the disk until they are wanted."""

    def __init__(self, path: Path, plan: Plan) -> None:
        self.path, self.plan = path.absolute(), plan
        with_retries(self._refresh)

    def _refresh(self) -> None:
        try:
            self.catalogue = Catalogue(with_parts(self.path), self.plan)
        finally:  # a sweep that began in the meantime may have extended the plan
            plan = read_plan(self.path)
            if plan != self.plan and not plan.conflict(self.plan):
                self.plan = plan
                raise Replaced(f"{self.path} keeps changing")

    def fetch(self, group: str, runs: np.ndarray) -> list[Piece]:
        def read() -> list[Piece]:
            if not np.isin(runs, self.catalogue.index.columns["run"]).all():
                raise InputError(f"{self.path} has lost runs since it was loaded")
            try:
                return self.catalogue.fetch(group, runs)
            except FileNotFoundError:
                self._refresh()
                raise

        return with_retries(read)
