"""`learn` and `prune`, which both end with a confirmed score."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import isnan
from typing import Annotated, Any

import typer

from ...base.texts import as_flags
from ..options import (
    TASK_HELP,
    Changes,
    Json,
    OwnTask,
    PolicyFile,
    Preset,
    Seed,
    option,
    parse_changes,
)
from ..output import complain, print_json, print_summary, progress_bar


def learn(
    task: Annotated[str, typer.Argument(metavar="TASK", help=TASK_HELP)],
    seed: Seed = "0",
    preset: Preset = "default",
    changes: Changes = None,
    partition: Annotated[
        str | None, option("Start from this policy's partition.", "POLICY.json")
    ] = None,
    teacher: Annotated[
        str | None, option("Imitate this POLICY.json, FILE.py:NAME or MODULE:NAME.", "CONTROLLER")
    ] = None,
    verify: Annotated[
        bool,
        typer.Option("--verify", help="Learn from starts that fail, and then prove the policy."),
    ] = False,
    out: Annotated[str | None, option("Where to save the policy.", "FILE.json")] = None,
    json: Json = False,
) -> None:
    """Learn a partition and a policy from scratch."""
    from ...base.files import check_writable
    from ...base.inputs import MAX_SEED, count
    from ...learning import session

    if out is not None:
        check_writable(out)
    with _rescuing(out), progress_bar() as show:

        def progress(now: session.Progress) -> None:
            best = "" if isnan(now.score) else f", best score {now.score:.4g}"
            text = f"{now.activity}: {now.steps:,} of {now.max_steps:,} steps{best}"
            show(text, now.steps, now.max_steps)

        result = session.learn(
            task,
            seed=count("seed", seed, 0, MAX_SEED),  # before a slow task is loaded
            preset=preset,
            settings=parse_changes(changes),
            partition=partition,
            teacher=teacher,
            verify=verify,
            progress=progress,
        )
    if out is not None:
        result.policy.save(out)
    _finish(task, result, _rows(result, out), result.policy.settings["target"], json)


def _rows(result: Any, out: str | None) -> dict[str, str]:
    pruned = result.learned_prototypes > result.prototypes
    return {
        "regions": f"{result.regions:,}",
        "prototypes": f"{result.prototypes:,}"
        + (f" ({result.learned_prototypes:,} before pruning)" if pruned else ""),
        "trials": f"{result.trials:,} (restarts: {result.restarts})",
        "steps": f"{result.total_steps:,} in all: {result.steps:,} training, "
        f"{result.probe_steps:,} in mini-trials, {result.check_steps:,} checking",
        "time": f"{result.seconds:.2f} s, after {result.compile_seconds:.1f} s loading kernels",
        "policy": out or "not saved: use --out FILE.json",
    }


def prune(
    policy: PolicyFile,
    out: Annotated[str, option("Where to save the smaller policy.", "FILE.json")],
    seed: Seed = "0",
    changes: Changes = None,
    task: OwnTask = None,
    json: Json = False,
) -> None:
    """Shrink a saved policy to the prototypes that it needs."""
    from ...base.files import check_writable
    from ...learning.pruning import prune as run

    check_writable(out)
    typed: dict[str, Any] = {"seed": seed, "settings": parse_changes(changes), "task": task}
    with _rescuing(out), progress_bar() as show:
        result = run(policy, progress=lambda steps: show(f"pruning: {steps:,} steps"), **typed)
    result.policy.save(out)
    rows = {
        "prototypes": f"{result.prototypes:,}, from {result.given_prototypes:,}",
        "regions": f"{result.regions:,}",
        "steps": f"{result.check_steps:,} checking",
        "policy": out,
    }
    _finish(policy, result, rows, result.target, json)


@contextmanager
def _rescuing(out: str | None) -> Iterator[None]:
    """Save the best policy so far beside `out`, and never over an earlier file."""
    from ...base.files import free_name

    try:
        yield
    except KeyboardInterrupt as stop:
        if policy := getattr(stop, "policy", None):
            policy.save(path := free_name(out or "policy.json"))
            complain(f"the best policy so far, which is unconfirmed, is in {path}")
        raise


def _finish(subject: str, result: Any, rows: dict[str, str], target: Any, json: bool) -> None:
    """Print the result, with these rows after its score, and exit with its status."""
    from ...learning.summaries import summary

    if json:
        print_json(result.to_dict())
    else:
        title, rows = summary(result, target, rows)
        if "verdict" in rows:
            rows["verdict"] = as_flags(rows["verdict"])
        print_summary(f"{subject}: {title}", rows)
    found = getattr(result, "verification", None)
    unproved = found and found.verdict != "proved"
    raise typer.Exit(0 if (result.solved or target is None) and not unproved else 1)
