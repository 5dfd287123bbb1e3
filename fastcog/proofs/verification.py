"""What `verify` gives."""

from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from math import isfinite
from typing import Any

from ..base.files import PathLike
from ..base.inputs import InputError
from ..base.texts import html_table
from . import certificates
from .proving import Proof

PROVED, FAILS, UNKNOWN = "proved", "fails", "unknown"
Ranges = dict[str, tuple[float, float]]


@dataclass(frozen=True, eq=False)
class Verification:
    """The outcome of `verify`.

    Example:
        >>> halves = fastcog.Hyperplane(weights=[-1.76, -1.0])
        >>> found = fastcog.verify(fastcog.Policy(task="puck", partition=halves, action=[0, 1]))
        >>> found.verdict, len(found.start)
        ('fails', 2)
    """

    verdict: str
    """One of "proved", "fails" and "unknown"."""
    reason: str
    """The verdict in a sentence."""
    starts: Ranges
    """The range of each variable at the start. The task's function draws any that is missing."""
    steps: int | None = None
    """The steps that the claim covers, or None for all."""
    conditions: str = ""
    """Any parameters and conditions that are not the task's own."""
    start: tuple[float, ...] | None = None
    """After "fails", the worst start found."""
    seed: int | None = None
    """The seed of `trial` whose first trial fails from there."""
    step: int | None = None
    """The step at which it fails, counted from 1."""
    stuck: dict[str, float] | None = None
    """After "unknown", the state where the proof stopped, if it began."""
    proved_starts: Ranges | None = None
    """The largest box of starts that was proved."""
    cells: int = 0
    """In the proof of that box."""
    extremes: Ranges = field(default_factory=dict)
    """The least and greatest value of each variable, in the trials of the search for a failure."""
    trials: int = 0
    """Of that search."""
    total_steps: int = 0
    """In those trials."""
    seconds: float = 0.0
    """Without compilation."""
    compile_seconds: float = 0.0
    """Spent compiling kernels, or loading them."""
    _proof: Proof | None = field(default=None, repr=False)

    def save(self, path: PathLike) -> None:
        """Write the certificate at `path`. Only the verdict "proved" has one."""
        if self.verdict != PROVED or not self._proof:
            raise InputError(f"there is no certificate, since the verdict is {self.verdict}")
        certificates.save(self._proof, path)

    def to_dict(self) -> dict[str, Any]:
        """What `fastcog verify --json` prints."""
        return {name: value for name, value in vars(self).items() if name != "_proof"}

    def _rows(self) -> dict[str, str]:
        rows = {"starts": _box(self.starts), "conditions": self.conditions}
        if len(self.starts) < len(self.extremes):  # a function draws the rest
            rows["starts"] = ", with ".join(
                filter(None, ["the task's test starts", rows["starts"]])
            )
        if self.start:
            start = ",".join(map(repr, self.start))
            seed = f" --seed {self.seed}" if self.seed else ""
            same = ", with the same --set" if self.conditions else ""
            rows["to repeat"] = f"trial --start {start}{seed} --steps {self.step}{same}"
        if self.stuck:
            rows["stuck at"] = ", ".join(f"{name}={x:.4g}" for name, x in self.stuck.items())
        if self.verdict == UNKNOWN and self.proved_starts:
            rows["proved from"] = _box(self.proved_starts)
        if self.trials:
            found = "" if self.start else ", and none failed"
            rows["search"] = f"{self.trials:,} trials, of {self.total_steps:,} steps in all{found}"
            rows["extremes"] = _box(self.extremes)
        if self.cells:
            rows["proof"] = f"{self.cells:,} cell" + "s" * (self.cells > 1)
        rows["time"] = f"{self.seconds:.2f} s, after {self.compile_seconds:.1f} s loading kernels"
        return {name: text for name, text in rows.items() if text}

    def _repr_html_(self) -> str:
        return html_table(f"{self.verdict}: {self.reason}", self._rows().items())


def _box(ranges: Ranges) -> str:
    """As `--from` takes it. The ends are rounded inwards, so as to claim no more than was shown."""
    return ", ".join(f"{name}={_inwards(*ends)}" for name, ends in ranges.items())


def _inwards(low: float, high: float) -> str:
    if low < high and isfinite(high - low):
        unit = Decimal(1).scaleb(Decimal(high - low).adjusted() - 3)
        low = float(Decimal(repr(low)).quantize(unit, ROUND_CEILING))
        high = float(Decimal(repr(high)).quantize(unit, ROUND_FLOOR))
    return ":".join(repr(x + 0.0).removesuffix(".0") for x in (low, high))
