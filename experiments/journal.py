"""Long experiments write a line as each run ends, so that they can be stopped and resumed.

Several processes may share a folder if each is given other `--rows`, or another `--first` with
`--seeds`. Then `--table` gathers what they ran. Delete the file of lines to begin again.
"""

import json
from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

import fastcog
import fastcog_kernels
from common import REPORTED, parse, parser_for

Line = dict[str, Any]
Runs = dict[str, np.ndarray]  # the lines of one case, by field


class Journal:
    """The options of a script whose table has `rows`, and the lines that it has written."""

    def __init__(
        self,
        name: str,
        about: str | None,
        rows: Iterable[str],
        quick: Sequence[str],
        seeds: int,
        more_options: Callable[[ArgumentParser], Any] = bool,
    ) -> None:
        parser, all_rows = parser_for(name, about), list(rows)
        parser.add_argument("--rows", nargs="+", choices=all_rows, help="run these alone")
        parser.add_argument("--seeds", type=int, metavar="N", help=f"at most {seeds} by default")
        parser.add_argument("--first", type=int, metavar="SEED", help=f"default {REPORTED}")
        parser.add_argument("--table", action="store_true", help="run nothing, and write the table")
        more_options(parser)
        self.given = given = parse(parser)
        self.quick, self.out = given.quick, given.out
        self.rows = given.rows or (quick if self.quick else all_rows)
        first = (0 if self.quick else REPORTED) if given.first is None else given.first
        self.seeds = range(first, first + (given.seeds or (2 if self.quick else seeds)))
        self.path = self.out / f"{name}{'-quick' * self.quick}.jsonl"
        self.path.touch()
        self.source = source_digest()

    def lines(self) -> list[Line]:
        """The last for each case and seed."""
        lines = map(json.loads, self.path.read_text(encoding="utf-8").splitlines())
        return list({(x["case"], x["seed"]): x for x in lines if x["seed"] in self.seeds}.values())

    def complete(self, case: str, run: Callable[[int], Line], seeds: int | None = None) -> None:
        """Run each seed that has no line yet. A case may take only the first few `seeds`."""
        for seed in self.seeds[: 0 if self.given.table else seeds]:
            if not any((x["case"], x["seed"]) == (case, seed) for x in self.lines()):
                text = json.dumps({"case": case, "seed": seed, **run(seed), "source": self.source})
                with self.path.open("a", encoding="utf-8") as file:
                    file.write(text + "\n")
                print(text, flush=True)

    def seeds_for(self, default: int) -> int:
        """For a case with fewer seeds than the script's, unless `--seeds` was given."""
        return self.given.seeds or default

    def cases(self) -> dict[str, Runs]:
        """All that has been run on these seeds, by any process."""
        lines, cases = self.lines(), {}
        if stale := sum(line["source"] != self.source for line in lines):
            print(f"Warning: {stale} of {len(lines)} runs in {self.path} are from other code.")
        for case in dict.fromkeys(line["case"] for line in lines):
            own = [line for line in lines if line["case"] == case]
            cases[case] = {field: np.array([line[field] for line in own]) for field in own[0]}
        return cases


def source_digest() -> str:
    roots = (Path(package.__path__[0]) for package in (fastcog, fastcog_kernels))
    files = [path for root in roots for path in sorted(root.rglob("*.py"))]
    return sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:8]


def noted(run: fastcog.Learned) -> Line:
    """What every line holds."""
    kept = "solved", "prototypes", "total_steps", "score_steps", "probe_steps", "trials"
    return {name: getattr(run, name) for name in kept} | {"seconds": round(run.seconds, 3)}
