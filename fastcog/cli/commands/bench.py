from typing import Annotated, Any

import typer

from ...base.texts import printable
from ..options import TASK_HELP, Device, Json, Text, option
from ..output import print_json, progress_bar


def bench(
    name: Annotated[
        str, typer.Argument(metavar="[NAME]", help="Only benchmarks whose names contain this.")
    ] = "",
    task: Annotated[str, option(TASK_HELP, "TASK", "--task")] = "pole",
    repeats: Annotated[Text, option("Timed repeats of each.")] = "15",
    compare: Annotated[str | None, option("An earlier --json output.", "FILE.json")] = None,
    device: Device = "cpu",
    json: Json = False,
) -> None:
    """Time the pieces of the core, frozen trials, the learner's stages and the compiler."""
    from ...benchmarks import bench as run

    with progress_bar() as show:
        result = run(
            name, task=task, repeats=repeats, compare=compare, device=device, progress=show
        )
    if json:
        print_json(result.to_dict())
        return
    about = {"task": printable(result.task)} | result.hardware | result.versions
    print(", ".join(f"{key} {x}" for key, x in about.items()))
    rows = [["", "median ns", "quartiles", "million/s", "compile s", "speed-up" * bool(compare)]]
    rows += [_row(label, timing) for label, timing in result.timings.items()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for label, *cells in rows:
        print("  ".join([label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip())


def _row(label: str, timing: Any) -> list[str]:
    spread = f"{timing.low_ns:.1f} to {timing.high_ns:.1f}"
    rate = [f"{timing.median_ns:.1f}", spread, f"{1e3 / timing.median_ns:.2f}"]
    shown = [""] * len(rate) if label.startswith("compile") else rate
    gain = f"{timing.speedup:.2f}x" if timing.speedup else ""
    return [label, *shown, f"{timing.compile_seconds:.1f}", gain]
