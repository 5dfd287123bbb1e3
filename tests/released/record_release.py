"""Run with a release on the path, this writes that release's folder of tests/samples.

Usage: python record_release.py VERSION DOCS, where DOCS is the folder of that release's manual.
"""

import json
import multiprocessing
import os
import re
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import released_surface as surface
import released_uses as uses
from released_kit import SAMPLES, behaviour, contents, own_tasks, trials_of

import fastcog

CONDITIONS = {"delay": 1, "sensor_noise": 0.01, "half_length": "0.4:0.6"}


def learn_policies(folder):
    own, short = own_tasks(), {"max_steps": 300_000}
    runs = {
        "default-puck": ("puck", "default", {}),
        "thesis-pole": ("pole", "thesis", {}),
        "conditions": ("pole", "default", CONDITIONS | short),
        "controls": ("gym:Pendulum-v1", "default", {"controls": "-2,-1,1,2"} | short),
        "own-tuples": (own["tuples"], "default", short),
        "own-arrays": (own["arrays"], "default", short),
        "dict": (own["register_follow"](), "default", {"max_steps": 60_000}),
    }
    for name, (task, preset, settings) in runs.items():
        learned = fastcog.learn(task, seed=1, preset=preset, settings=settings)
        learned.policy.save(folder / f"{name}.json")


def run_many(kind, out, killed):
    def die_once_a_part_is_stored(*_):
        if any(Path(f"{out}.parts").glob("*.h5")):
            os._exit(0)

    options = {"seeds": 40 if killed else 2, "jobs": 1, "out": out}
    options["progress"] = die_once_a_part_is_stored if killed else None
    if kind == "sweep":
        fastcog.sweep("pole", grid={"force": [10, 12]}, test_trials=5, test_cap=500, **options)
    else:
        long = {"max_steps": 20_000_000, "step_interval": 10_000_000}  # so that a kill leaves some
        fastcog.evaluate(uses.PUCK, settings=uses.TESTING | (long if killed else {}), **options)


def store_results(folder):
    for kind in ("sweep", "evaluate"):
        run_many(kind, folder / f"{kind}.h5", killed=False)
        args = kind, folder / f"unfinished-{kind}.h5", True
        process = multiprocessing.get_context("spawn").Process(target=run_many, args=args)
        process.start()
        process.join()


def documented(members, manual):
    return {name: x for name, x in members.items() if re.search(rf"[`.]{name}\b", manual)}


def public_surface(manual):
    found = {}
    for suffix in surface.MODULES:
        module = import_module("fastcog" + suffix)
        names = {name: surface.described(getattr(module, name)) for name in module.__all__}
        for about in names.values():
            if "members" in about:
                about["members"] = documented(about["members"], manual)
        found[module.__name__] = names
    for calls in (uses.one_run, uses.many_runs):
        found[calls.__name__] = {n: documented(surface.members(x), manual) for n, x in calls()}
    twins = ["gym:Pendulum-v1", "gym:MountainCarContinuous-v0"]
    tasks = ["double-pole", "swing-up", "maze", *twins]
    return found | {
        "commands": surface.commands(),
        "json keys": surface.keys(dict(uses.command_outputs())),
        "tasks": {name: surface.task_fields(name) for name in tasks},
    }


def write(path, records):
    lines = [f"{json.dumps(name)}: {json.dumps(record)}" for name, record in records.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main(version, docs):
    folder = SAMPLES / version
    manual = "".join(page.read_text() for page in Path(docs).glob("*.md"))
    os.chdir(tempfile.mkdtemp())
    learn_policies(folder)
    store_results(folder)
    paths = {f"{version}/{path.name}": path for path in sorted(folder.iterdir())}
    policies = {name: path for name, path in paths.items() if path.suffix == ".json"}
    results = {name: path for name, path in paths.items() if path.suffix == ".h5"}
    loaded = {name: fastcog.Policy.load(path) for name, path in policies.items()}
    write(folder / "policies.json", {name: behaviour(x) for name, x in loaded.items()})
    write(folder / "trials.json", {name: trials_of(x) for name, x in policies.items()})
    write(folder / "results.json", {n: contents(fastcog.load(x)) for n, x in results.items()})
    write(folder / "surface.json", public_surface(manual))


if __name__ == "__main__":
    main(*sys.argv[1:])
