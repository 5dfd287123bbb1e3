from math import isnan
from typing import Annotated, Any

import typer

from ..options import TASK_HELP, Changes, Json, Preset, Seed, option, parse_changes
from ..output import print_json, print_summary, progress_bar
from ..rescue import rescuing
from ..scores import score_rows, title


def learn(
    task: Annotated[str, typer.Argument(metavar="TASK", help=TASK_HELP)],
    seed: Seed = "0",
    preset: Preset = "default",
    changes: Changes = None,
    partition: Annotated[
        str | None, option("Start from this policy's partition.", "POLICY.json")
    ] = None,
    out: Annotated[str | None, option("Where to save the policy.", "FILE.json")] = None,
    json: Json = False,
) -> None:
    """Learn a partition and a policy from scratch."""
    from ...base.files import check_writable
    from ...base.inputs import MAX_SEED, count
    from ...learning import session

    if out is not None:
        check_writable(out)
    with rescuing(out), progress_bar() as show:

        def progress(now: session.Progress) -> None:
            text = f"{now.activity}: {now.steps:,} of {now.max_steps:,} steps"
            if show:
                best = "" if isnan(now.score) else f", best score {now.score:.4g}"
                show(text + best, now.steps, now.max_steps)

        result = session.learn(
            task,
            seed=count("seed", seed, 0, MAX_SEED),
            preset=preset,
            settings=parse_changes(changes),
            partition=partition,
            progress=progress,
        )
    if out is not None:
        result.policy.save(out)
    aimless = result.policy.settings["target"] is None
    if json:
        print_json(result.to_dict())
    else:
        print_summary(title(task, result), _rows(result, out))
    raise typer.Exit(0 if result.solved or aimless else 1)


def _rows(result: Any, out: str | None) -> dict[str, str]:
    pruned = result.learned_prototypes > result.prototypes
    rows = score_rows(result) | {
        "regions": f"{result.regions:,}",
        "prototypes": f"{result.prototypes:,}"
        + (f" ({result.learned_prototypes:,} before pruning)" if pruned else ""),
        "trials": f"{result.trials:,} (restarts: {result.restarts})",
        "steps": f"{result.total_steps:,} in all: {result.steps:,} training, "
        f"{result.probe_steps:,} in mini-trials, {result.check_steps:,} checking",
        "time": f"{result.seconds:.2f} s, after {result.compile_seconds:.1f} s loading kernels",
        "policy": out or "not saved: use --out FILE.json",
        "note": result.note,
    }
    return {name: text for name, text in rows.items() if text}
