from typing import Annotated, Any

from ...base.texts import printable, share, tabulate
from ..options import Json, OwnTask, PolicyFile, Seed, option
from ..output import print_json, print_summary, progress_bar

SHOWN = 30  # regions, the most visited first


def inspect(
    policy: PolicyFile,
    trials: Annotated[str, option("Trials that supply the visited states.")] = "50",
    steps: Annotated[str | None, option("The longest trial. [default: up to 1000]")] = None,
    seed: Seed = "0",
    epsilon: Annotated[str | None, option("In units of value. [default: the learner's]")] = None,
    budget: Annotated[
        str | None, option("Steps for rollouts. [default: 5e7, or 1e5 uncompiled]")
    ] = None,
    out: Annotated[str | None, option("Draw the visited states.", "FILE.png|svg|pdf")] = None,
    axes: Annotated[str | None, option("The variables to draw. [default: last two]", "X,Y")] = None,
    task: OwnTask = None,
    json: Json = False,
) -> None:
    """Show a policy's regions, their importance, and where they are not adequate."""
    from ...analysis.inspection import inspect as run

    if out is not None:
        from ... import plots

        plots.picture_format(out)
    typed: dict[str, Any] = {"trials": trials, "steps": steps, "seed": seed, "epsilon": epsilon}
    typed["budget"] = budget
    with progress_bar("inspecting"):
        result = run(policy, task=task, **typed)
        if out is not None:
            plots.plot(result, out=out, axes=axes)
    fields = result.to_dict()
    if json:
        print_json(fields)
        return
    print_summary(f"{policy}: {fields['states'] + result.skipped:,} visited states", _rows(fields))
    _print_regions(fields["regions"], result.task.actions)
    if fields["worst"]:
        print(printable(f"Most regret ({', '.join(result.task.extents)})"))
    else:
        print("No other action is shown to be better at any examined state.")
    for state in fields["worst"]:
        regret = _within(state["regret"], state["regret_interval"])
        where = f"{_numbers(state['observation'])} in region {state['region']}"
        print(printable(f"  {regret} at {where}: {state['better_action']} is better"))


def _rows(fields: dict[str, Any]) -> dict[str, str]:
    examined = f"a sample of {fields['states']:,}" if fields["skipped"] else "all"
    rollouts = f"{fields['rollouts']:,} rollouts" if fields["rollouts"] > 1 else "one exact rollout"
    least, most = fields["adequate_interval"]
    undecided = f", and undecided at {share(most - least)}" if most > least else ""
    intervals = fields["regret_interval"]
    rows = {
        "examined": f"{examined}, by {rollouts} of each action ({fields['steps']:,} steps)",
        "adequate": f"at {share(least)} of them{undecided}, with epsilon {fields['epsilon']:.3g}",
        "regret": ", ".join(f"{n} {_within(x, intervals[n])}" for n, x in fields["regret"].items()),
    }
    return rows | ({"too thin": f"{fields['thin']}: raise --budget"} if fields["thin"] else {})


def _within(value: float, interval: list[float]) -> str:
    low, high = (f"{end:.3g}" for end in interval)
    return f"{value:.3g}" + (f" ({low} to {high})" if low != high else "")


def _numbers(values: list[float]) -> str:
    return f"({', '.join(f'{value:.3g}' for value in values)})"


def _print_regions(regions: list[dict[str, Any]], actions: tuple[str, ...]) -> None:
    table = [["region", "action", "visits", "adequate", "importance"]]
    table[0] += [f"values ({', '.join(actions)})", "margin", "prototypes or cells"]
    for region in sorted(regions, key=lambda region: -region["visits"])[:SHOWN]:
        members = [*map(_numbers, region["prototypes"])] or [*map(str, region["cells"])]
        cells = members[0] + (f" and {len(members) - 1} more" if members[1:] else "")
        found = ["-"] * 4
        if region["visits"]:
            found = [" to ".join(dict.fromkeys(map(share, region["adequate_interval"])))]
            found += [f"{region['importance']:.3g}"]
            found += [_numbers(region["values"]), f"{max(region['values_margin']):.2g}"]
        table.append(
            [str(region["region"]), region["action"], share(region["visits"]), *found, cells]
        )
    print()
    for line in tabulate(table):
        print(printable(line))
    if len(regions) > SHOWN:
        print(f"and {len(regions) - SHOWN:,} less visited regions, which --json lists")
    print()
