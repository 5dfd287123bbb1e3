from typing import Annotated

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
    """Time the pieces of the core, Score, the learner's stages and the compiler."""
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
    heading = f"{'':18}{'median ns':>10}{'quartiles':>18}{'million/s':>11}{'compile s':>11}"
    print(heading + (f"{'speed-up':>10}" if compare else ""))
    for label, timing in result.timings.items():
        spread = f"{timing.low_ns:.1f} to {timing.high_ns:.1f}"
        rate = f"{timing.median_ns:10.1f}{spread:>18}{1e3 / timing.median_ns:11.2f}"
        print(
            f"{label:18}{'' if label.startswith('compile') else rate:39}"
            f"{timing.compile_seconds:11.1f}"
            + (f"{timing.speedup:9.2f}x" if timing.speedup else "")
        )
