from typing import Annotated, Any

import typer

from ..options import Changes, Json, OwnTask, PolicyFile, Seed, option, parse_changes
from ..output import print_json, print_summary, progress_bar
from ..rescue import rescuing
from ..scores import score_rows, title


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
    with rescuing(out), progress_bar() as show:
        progress = show and (lambda steps: show(f"pruning: {steps:,} steps", 0, None))
        result = run(policy, progress=progress, **typed)
    result.policy.save(out)
    aimless = result.target is None
    if json:
        print_json(result.to_dict())
    else:
        rows = score_rows(result) | {
            "prototypes": f"{result.prototypes:,}, from {result.given_prototypes:,}",
            "regions": f"{result.regions:,}",
            "steps": f"{result.check_steps:,} checking",
            "policy": out,
        }
        print_summary(title(policy, result), rows | ({"note": result.note} if result.note else {}))
    raise typer.Exit(0 if result.solved or aimless else 1)
