"""Running a policy's exported source, and states at which to compare it with the policy."""

import ctypes
import runpy
import shutil
import subprocess
from itertools import count

import numpy as np
import pytest

import fastcog
from fastcog.shipping import to_c
from fastcog.shipping.precisions import program_of
from written_laws import laws_on, linear, plant

STRICT = "-std=c99 -pedantic -Wall -Wextra -Werror -Wconversion -Wshadow -Wmissing-prototypes"
_numbers = count()  # a library that is loaded again under one name is the old one


def compiled(path, *flags):
    if not shutil.which("cc"):
        pytest.skip("no C compiler")
    library = path.with_name(f"{next(_numbers)}.so")
    words = ["cc", *STRICT.split(), *flags, "-shared", "-fPIC", path, "-o", library, "-lm"]
    subprocess.run(words, check=True)
    return ctypes.CDLL(str(library))


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {' and '.join(missing)}")


def doubles(row):
    return (ctypes.c_double * len(row))(*row)


def in_c(policy, folder, *flags, **options):
    fastcog.export(policy, out=folder / "act.c", **options)
    library = compiled(folder / "act.c", *flags)
    return lambda row: library.fastcog_act(doubles(row))


def written(policy, task, precision, path):
    """Write C without scoring it, and give its program."""
    program = program_of(policy, task, precision)
    path.write_text(to_c.source(policy, task, program, ""))
    return program


def module(policy, folder, **options):
    fastcog.export(policy, out=folder / "act.py", **options)
    return runpy.run_path(str(folder / "act.py"))


def in_python(policy, folder, **options):
    return module(policy, folder, **options)["act"]


def along_borders(policy, states, halvings=range(30, 60)):
    """Bisect between states with different actions, and keep the states of those halvings."""
    differ = policy.act(states) != policy.act(states[::-1])
    low, high, path = states[differ][:40], states[::-1][differ][:40], []
    for _ in range(halvings.stop):
        path.append(middle := (low + high) / 2)
        same = (policy.act(middle) == policy.act(low))[:, None]
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    return np.concatenate(path[halvings.start :])


def random_tree(rng, cuts, places):
    if not cuts:
        return [None]
    below = int(rng.integers(cuts))
    cut = int(rng.integers(2)), float(rng.choice(places))
    return [cut, *random_tree(rng, below, places), *random_tree(rng, cuts - 1 - below, places)]


def partitions():
    """One of each kind and each lookup, on the puck's two variables."""
    rng = np.random.default_rng(0)
    points = rng.uniform(-2, 2, (300, 2)).tolist()
    lattice = [[x, y] for x in (1, -1, 0, 1) for y in (0.5, -0.5)]
    return {
        "pair": fastcog.Prototypes(scale=[2.4, 5.5], prototypes=points[:2]),
        "few": fastcog.Prototypes(scale=[2.4, 5.5], prototypes=points[:6], region=[1, 0, 2] * 2),
        "many": fastcog.Prototypes(scale=[2.4, 5.5], prototypes=points),
        "lattice": fastcog.Prototypes(scale=[0.3, 0.7], prototypes=lattice),
        "circle": fastcog.Prototypes(scale=[1, 3], period=[0.7, None], prototypes=points[:5]),
        "pair on a circle": fastcog.Prototypes(scale=[1, 3], period=[3, 2], prototypes=points[:2]),
        "one": fastcog.Prototypes(scale=[1, 1], prototypes=points[:1]),
        "plane": fastcog.Hyperplane(weights=[0.3, -0.1], offset=0.1),
        "boxes": fastcog.Boxes(edges=[[-1, -0.1234, 0, 0.5, 0.5001], [-0.5, 1 / 3]]),
        "strips": fastcog.Boxes(edges=[[], [-0.5, 0.25]]),
        "uncut": fastcog.Boxes(edges=[[], []]),
        "tree": fastcog.Tree(coordinates=2, nodes=random_tree(rng, 30, np.arange(-6, 7) / 4)),
        "deep tree": fastcog.Tree(coordinates=2, nodes=random_tree(rng, 200, np.ravel(points))),
    }


def policy_on(partition, task="puck", actions=2):
    action = np.random.default_rng(1).integers(actions, size=partition.regions)
    action[:2] = [0, 1][: len(action)]
    return fastcog.Policy(task=task, partition=partition, action=action.tolist())


def _shapes():
    """Each kind of C file, as a policy and a task that gives its scales."""
    kinds, puck, free = partitions(), fastcog.get_task("puck"), plant()
    table = plant(controls=[[-1, 0.1], [1 / 3, -0.7], [2, 0]])
    controlled = policy_on(kinds["few"], table, 3)._changed(controls=table.controls)
    return {name: (policy_on(partition), puck) for name, partition in kinds.items()} | {
        "twins": (policy_on(fastcog.Prototypes(scale=[1, 1], prototypes=[[1, 2]] * 2)), puck),
        "controls": (controlled, table),
        "laws": (laws_on(kinds["few"]), free),
        "laws on a pair": (laws_on(kinds["pair"]), free),
        "one law": (linear(free, [0.3, 0], [[-1.1, 0], [0.123, -1]]), free),
        "a constant law": (linear(free, [0.3, 0.1], [[0, 0], [0, 0]]), free),
    }


SHAPES = _shapes()
