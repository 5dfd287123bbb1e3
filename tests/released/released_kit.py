"""What the tests of releases share. They use public names only.

Each release wrote its own folder of tests/samples, by `record_release.py`. It is never remade.
"""

import json
import runpy
import sys
from contextlib import redirect_stdout
from functools import cache
from io import StringIO
from pathlib import Path
from unittest.mock import patch

import numpy as np

import fastcog
from fastcog.cli import main

SAMPLES = Path(__file__).parents[1] / "samples"
RELEASES = "0.1.0", "0.2.0"


def recorded(release, name):
    return json.loads((SAMPLES / release / f"{name}.json").read_text())


def of_all_releases(name):
    """Records whose keys are paths within tests/samples."""
    return {path: x for release in RELEASES for path, x in recorded(release, name).items()}


@cache
def own_tasks():
    return runpy.run_path(str(SAMPLES / "0.2.0" / "tasks.py"))


def task_of(policy):
    """What to give as `task` with a sample policy."""
    if policy.task == "gym:Follow-v0":
        return own_tasks()["register_follow"]()
    return own_tasks()[policy.task.removeprefix("own:")] if "own:" in policy.task else None


def plain(value):
    """As JSON holds it, with NaN as text so that it equals itself."""
    text = json.dumps(value, default=lambda array: np.asarray(array).tolist())
    return json.loads(text, parse_constant=str)


def differences(old, new, path=""):
    """Where `new` has lost or changed something of `old`. It may have more keys."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return [] if old == new else [f"{path}: {old!r:.200} is now {new!r:.200}"]
    found = [f"{path}/{key} has gone" for key in old if key not in new]
    for key in filter(new.__contains__, old):
        found += differences(old[key], new[key], f"{path}/{key}")
    return found


def behaviour(policy):
    """What decides how a policy acts, without the account of how it was made."""
    names = "task", "partition", "action", "values", "params"
    fields = policy.model_dump(mode="json")
    return {name: fields[name] for name in names}


def trials_of(path):
    policy = fastcog.Policy.load(path)
    task = task_of(policy)
    trials = fastcog.trial(policy, trials=20, steps=100 if task else 5000, seed=7, task=task)
    names = "steps", "capped", "returns", "final_state"
    return plain({name: getattr(trials, name) for name in names})


def contents(results, timings=True):
    """Everything in a table of runs."""
    runs = results["run"].tolist()
    columns = {k: x for k, x in results.columns.items() if timings or "seconds" not in k}
    return plain(
        {
            "about": [results.kind, results.task, results.points, results.missing],
            "columns": columns,
            "settings": {run: results.settings(run) for run in runs},
            "curves": {run: results.curve(run) for run in runs},
            "policies": {run: behaviour(results.policy(run)) for run in runs},
        }
    )


def command(*words):
    """The exit status and standard output of a command."""
    with patch.object(sys, "argv", ["fastcog", *map(str, words)]), redirect_stdout(StringIO()) as o:
        try:
            main()
        except SystemExit as stop:
            return stop.code or 0, o.getvalue()
    return 0, o.getvalue()
