"""A call of each public function and command, with every argument, on tiny budgets.

Each yields what it got, by name, and writes its files in the current folder.
"""

import json
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from released_kit import SAMPLES, command

import fastcog
from fastcog import animation, baselines, plots, theory

POLE, PUCK = SAMPLES / "0.1.0/thesis-pole-1.json", SAMPLES / "policy-1-handwritten.json"
SHORT = {"max_trials": 5, "check_steps": 200, "economy": False}
PRUNING = {"check_steps": 200, "economy_trials": 8, "economy_steps": 20_000, "nudges": 1}
TESTING = {"max_steps": 1000, "test_trials": 2, "test_cap": 50}


def _with_progress(function, *args, **options):
    told = []
    return function(*args, **options, progress=lambda *now: told.append(now)), told


def one_run():
    options = {"seed": 1, "preset": "thesis", "settings": SHORT, "partition": None}
    learned, told = _with_progress(fastcog.learn, "pole", **options)
    yield from {"Learned": learned, "learn progress": told[-1][0]}.items()
    yield "Policy", learned.policy
    yield "Prototypes", learned.policy.partition
    first = {"steps": 3, "seed": 1, "start": (0.1, 0.0), "task": "puck"}
    yield "Trials", fastcog.trial(PUCK, trials=2, jobs=2, progress=lambda done, total: 0, **first)
    yield "Trajectory", fastcog.trajectory(PUCK, **first)
    assert animation.animate(PUCK, "trial.gif", **first) == 3
    animation.check_destination("trial.gif")
    options = {"seed": 1, "settings": PRUNING, "task": "puck", "progress": lambda steps: 0}
    yield "Pruned", fastcog.prune(PUCK, **options)
    yield "Inspection", fastcog.inspect(PUCK, trials=2, steps=20, seed=1, epsilon=0.1, task="puck")
    yield "Explanation", fastcog.explain(PUCK, digits=3, trials=2, steps=20, seed=1, task="puck")
    options = {"steps": 20, "trials": 2, "seed": 1, "settings": {"force": 3}, "task": "puck"}
    grid = fastcog.robustness(PUCK, {"mass": [1, 2]}, jobs=1, device="cpu", **options)
    yield "Robustness", grid
    assert fastcog.plot(grid).axes
    assert baselines.baseline("random:3", task="puck", seed=1).partition.cells == 3
    yield "Task", fastcog.get_task("pole")
    options = {"repeats": 1, "compare": SAMPLES / "bench-1.json", "progress": lambda a, b, c: 0}
    bench = fastcog.bench("physics-step", **options)
    yield from {"Bench": bench, "Timing": bench.timings["physics-step"]}.items()
    view = {"axes": ("x", "theta"), "at": {"x_dot": 0}, "steps": 5, "seed": 1, "task": "pole"}
    assert fastcog.plot(POLE, out="pole.svg", start=(0, 0, 0, 0), **view).axes
    ax = Figure().add_subplot()
    plots.draw_partition(ax, POLE, start=None, colours=[(1, 0, 0)] * 9, legend=False, **view)
    assert ax.has_data()


def many_runs():
    shared = {"seeds": 2, "seed": 1, "jobs": 1, "scheduler": None, "shard": "1/1"}
    options = {"preset": "thesis", "settings": SHORT, "grid": {"epsilon": [0.1, 0.2]}}
    swept, told = _with_progress(fastcog.sweep, "pole", out="a.h5", **options, **shared)
    yield from {"Results": swept, "sweep progress": told[-1][0]}.items()
    options = {"task": "puck", "preset": "curve", "settings": TESTING, "grid": {"alpha": [0.2]}}
    tested, told = _with_progress(fastcog.evaluate, PUCK, out="b.h5", **options, **shared)
    yield from {"evaluate Results": tested, "evaluate progress": told[-1][0]}.items()
    assert len(fastcog.merge(["a.h5"], out="c.h5")) == len(fastcog.load("c.h5").to_dataframe()) == 4
    assert fastcog.export("a.h5", run=1, out="1.json") == fastcog.Policy.load("1.json")
    report = fastcog.report(swept, baseline=1)
    assert report.to_csv().startswith("run,seed,status,point,epsilon,")
    point = report.points[0]
    yield from {"Report": report, "Summary": point, "Difference": point.difference}.items()
    yield "Estimate", point.success
    assert plots.plot(swept, measures=["length"], points=[0], average="mean").axes
    ax = Figure().add_subplot()
    plots.draw_curves(ax, swept, "length", points=[0], average="mean", label="a", linewidth=1)
    assert ax.has_data()


def _sets(settings):
    return " ".join(f"--set {name}={value}" for name, value in settings.items())


MANY = "--seeds 2 --seed 1 --jobs 1 --shard 1/1"
JSON_COMMANDS = {
    "learn": f"pole --seed 1 --preset thesis {_sets(SHORT)} --partition pole.json --out l.json",
    "trial": "puck.json --steps 3 --trials 2 --seed 1 --start 0.1,0 --jobs 2 --task puck "
    "--animate t.gif",
    "prune": f"puck.json --out p.json --seed 1 {_sets(PRUNING)} --task puck",
    "inspect": "flawed.json --trials 5 --steps 100 --seed 1 --epsilon 0.001 --out i.svg "
    "--axes x,v --task puck",
    "explain": "puck.json --digits 3 --trials 2 --steps 20 --seed 1 --task puck",
    "robustness": "puck.json --grid mass=1,2 --grid force=2:3:2 --steps 20 --trials 2 --seed 1 "
    "--set gravity=9 --jobs 1 --out g.svg --task puck --device cpu",
    "sweep": f"spec.toml --out s.h5 --preset thesis {_sets(SHORT)} {MANY}",
    "evaluate": "puck.json --preset curve --controller q-learning --steps 1000 --set test_cap=50 "
    f"--task puck --out e.h5 {MANY}",
    "report": "s.h5 --baseline 1",
    "bench": "physics-step --repeats 1 --compare bench.json",
}
OTHER_COMMANDS = (
    "--version",
    "report s.h5 --csv",
    "merge s.h5 --out m.h5",
    "export m.h5 --run 1 --out x.json",
    "export puck.json --out x.c --task puck",
    "export puck.json --out x.py",
    "plot s.h5 --out c.svg --measures length --points 0 --average mean",
    "plot s.h5 --out r.svg --run 1 --axes x,theta --at x_dot=0 --steps 5 --seed 1 "
    "--start 0,0,0,0 --task pole",
)
WRITTEN = "l.json t.gif p.json i.svg s.h5 e.h5 m.h5 x.json x.c x.py g.svg c.svg r.svg"


def command_outputs():
    given = {"pole": POLE, "puck": PUCK, "bench": SAMPLES / "bench-1.json"}
    given["flawed"] = SAMPLES / "0.1.0/thesis-puck-1.json"  # so that some states have regret
    for name, source in given.items():
        Path(f"{name}.json").write_bytes(source.read_bytes())
    Path("spec.toml").write_text('task = "pole"\n[grid]\nepsilon = [0.1, 0.2]\n')
    for name, words in JSON_COMMANDS.items():
        status, out = command(name, *words.split(), "--json")
        fields = json.loads(out)
        assert status == (fields.get("solved") is False), name
        yield name, fields
    for words in OTHER_COMMANDS:
        status, out = command(*words.split())
        assert (status, bool(out)) == (0, True), words
    assert all(Path(name).stat().st_size for name in WRITTEN.split())


def theory_values():
    grid = theory.two_action_gridworld(size=3, gamma=0.8)
    q, shares = theory.optimal_values(grid), theory.state_probabilities(grid, policy=None)
    f = theory.partition(regions=(x == 3 for x, _ in grid.states))
    weights = theory.one_step_weights(grid, f, probabilities=shares, policy=None)
    coarse = f @ weights
    ahead = theory.look_ahead(process=grid, values=coarse)
    episodes = theory.sample_episodes(grid, count=5, policy=None, seed=1)
    line = theory.Process.from_step(lambda s, a: (1, a, s == 1), [0, 1], ["a", "b"], 0, gamma=0.5)
    audit = theory.audit(coarse, ahead, epsilon=0.1, delta=0.01, states=grid.states)
    return {
        "three_node": theory.policy_values(theory.three_node(gamma=0.8), policy=None).max(1),
        "gridworld": theory.optimal_values(theory.gridworld(gamma=0.8, slip=0.1)).max(1),
        "from_step": theory.optimal_values(line),
        "look_ahead": ahead,
        "visits": theory.visits(grid, policy=None),
        "tiles": theory.tiles([[0], [1]], low=[[0], [1]], high=[[1], [2]], normalise=True),
        "gaussians": theory.gaussians([[0], [1]], centres=[[0]], width=2, normalise=False),
        "regional_weights": theory.regional_weights(q, detectors=f, probabilities=shares),
        "global_weights": theory.global_weights(q, detectors=f, probabilities=shares),
        "is_convex": theory.is_convex(weights, values=q, detectors=f),
        "first_visit_values": theory.first_visit_values(grid, episodes=episodes),
        "gradient_weights": theory.gradient_weights(grid, f, episodes, alpha=0.2, whole_path=True),
        "preference_sets": theory.preference_sets(q, tolerance=0.01),
        "is_pure": theory.is_pure(q, tolerance=0.01),
        "importance": theory.importance(q, measure="deviation", epsilon=0.0),
        "incremental_regret": theory.incremental_regret(coarse, look_ahead=ahead, delta=0.01),
        "incompatibilities": len(theory.incompatibilities(ahead, epsilon=0.1, delta=0.01)),
        "audit": np.append(audit.regret, len(audit.findings())),
        "audit_process": theory.audit_process(grid, coarse, epsilon=0.1, delta=0.01).adequate,
    }


def evaluation_settings(preset):
    def chosen(**budget):
        runs = fastcog.evaluate("grid-10x10", seeds=[1], preset=preset, settings=budget, jobs=1)
        return runs.settings(0)

    # Two short runs that each change one setting show every default.
    return chosen(max_trials=1) | {"max_trials": chosen(max_steps=1)["max_trials"]}


def _walk(params, state, action, rng):
    x = state[0] + params.pace * (2 * action - 1)
    x += fastcog.uniform(rng, -0.01, 0.01) + 0.01 * fastcog.normal(rng)
    return (x,), -1.0 * (abs(x) > 1), abs(x) > 1


def own_task_trials():
    task = fastcog.Task(
        name="walk",
        step=_walk,
        extents={"x": 1},
        actions=("left", "right"),
        success=fastcog.Survive(steps=20, share=0.5),
        train_start=[0.0],
        test_start=[(-0.5, 0.5)],
        params={"pace": 0.1},
        limits={"pace": (0, 1)},
        periods={},
        settings={"gamma": 0.9},
        compiled=False,
    )
    partitions = (
        fastcog.Boxes(edges=[[0]], region=[0, 1]),
        fastcog.Hyperplane(weights=[1], offset=0.1),
        fastcog.Tree(coordinates=1, nodes=[[0, 0.2], None, None]),
        fastcog.Prototypes(scale=[1], prototypes=[[-1], [0.5]]),
    )
    policies = (fastcog.Policy(task="walk", partition=p, action=[1, 0]) for p in partitions)
    return [fastcog.trial(policy, task=task, trials=2).final_state for policy in policies]


def episodes(name):
    import gymnasium

    single = gymnasium.make(name, gravity=9.0, render_mode="rgb_array")
    vector = gymnasium.make_vec(name, num_envs=2, gravity=9.0)
    found = {"spec": [single.spec.max_episode_steps, single.spec.reward_threshold]}
    found["single"] = [single.reset(seed=1)[0], *(single.step(1)[:4] for _ in range(3))]
    found["vector"] = [vector.reset(seed=1)[0], *(vector.step([0, 1])[:4] for _ in range(3))]
    return found | {"state": single.unwrapped.state, "picture": single.render().ndim}
