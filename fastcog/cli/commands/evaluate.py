from functools import partial
from typing import Annotated, Any

import typer

from ..options import Changes, Json, OwnTask, option, parse_changes
from ..output import print_json, print_summary, progress_bar
from .sweeps import Jobs, MasterSeed, Scheduler, Shard, count_statuses, end_summary, show_tally

SOURCE_HELP = (
    "A policy file, or one of boxes-162, geva-sitte, diagonal, grid-10x10, vrdp, enhanced-vrdp, "
    "hu and random:N."
)
CONTROLLER_HELP = "gated-q, q-learning, monte-carlo, active or actor-critic. [default: gated-q]"


def evaluate(
    source: Annotated[str, typer.Argument(metavar="POLICY.json|BASELINE", help=SOURCE_HELP)],
    seeds: Annotated[str, option("How many runs.")] = "10",
    seed: MasterSeed = None,
    preset: Annotated[str, option("curve, best-trial or likas.", "NAME")] = "curve",
    controller: Annotated[str | None, option(CONTROLLER_HELP, "NAME")] = None,
    steps: Annotated[str | None, option("Training steps a run: max_steps.")] = None,
    changes: Changes = None,
    task: OwnTask = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    shard: Shard = None,
    out: Annotated[str | None, option("Where to store the runs.", "FILE.h5")] = None,
    json: Json = False,
) -> None:
    """Learning curves of a fresh controller on a frozen partition."""
    from ...base.inputs import InputError
    from ...runs.evaluation import evaluate as run

    settings = parse_changes(changes)
    for name, value in (("controller", controller), ("max_steps", steps)):
        if value is not None and settings.setdefault(name, value) != value:
            raise InputError(f"{name!r} is given twice")
    typed: dict[str, Any] = {"seeds": seeds, "seed": seed, "jobs": jobs, "scheduler": scheduler}
    with progress_bar() as show:
        typed |= {"shard": shard, "out": out, "progress": partial(show_tally, show)}
        results = run(source, task=task, preset=preset, settings=settings, **typed)
    curve = _mean_curve(results)
    if json:
        columns = {name: column.tolist() for name, column in results.columns.items()}
        print_json({"task": results.task, "runs": columns, "curve": curve})
    else:
        _print_text(source, out, results, curve)
    end_summary(results, json)


def _print_text(source: str, out: str | None, results: Any, curve: dict[str, list]) -> None:
    from ...reports.methods import any_target

    solved = count_statuses(results)["solved"]
    title = f"{source}: {solved:,} of {len(results):,} runs solved {results.task}"
    if not any_target(results):
        title = f"{source}: {len(results):,} runs of {results.task}, which has no target"
    saved = f"fastcog report {out}" if out else "keep the runs with --out FILE.h5"
    print_summary(title, _rows(results) | {"next": saved})
    if curve:
        print(f"\n{'training steps':>16}{'mean score':>16}{'capped':>9}")
        for at, score, capped in zip(*curve.values(), strict=True):
            print(f"{at:>16,}{score:>16,.1f}{capped:>9.1%}")


def _mean_curve(results: Any) -> dict[str, list]:
    """Each run's latest batch at eleven points of training, averaged over the runs."""
    import numpy as np

    finished = results["status"] != "error"
    settings = results.settings(results["run"][0]) if finished.any() else {}
    if settings.get("until") != "budget":
        return {}
    last = min(settings["max_steps"], results["steps"].max())
    steps = np.unique(np.linspace(0, last, 11).astype(int))
    means = {
        name: results.curves(name, steps)[finished].mean(axis=0).tolist()
        for name in ("score", "capped")
    }
    return {"steps": steps.tolist()} | means


def _rows(results: Any) -> dict[str, str]:
    import numpy as np

    finished = results["status"] != "error"
    if not finished.any():
        return {}
    runs = {name: column[finished] for name, column in results.columns.items()}
    tested = runs["test_steps"].any()
    final = f"mean score {runs['score'].mean():,.1f}, with {runs['capped'].mean():.1%} capped"
    return {
        "regions": f"{runs['regions'][0]:,}",
        "trials": f"median {np.median(runs['trials']):,.0f} a run",
        "longest trial": f"mean {runs['best_trial'].mean():,.0f} steps, "
        f"cut off at trial_steps in {runs['censored'].sum():,} of the runs",
        "steps": f"{runs['steps'].sum():,} training, {runs['probe_steps'].sum():,} in mini-trials, "
        f"{runs['test_steps'].sum():,} testing",
    } | ({"last batch": final} if tested else {})
