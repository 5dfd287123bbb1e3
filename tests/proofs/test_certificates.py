"""Stored proofs: whole, damaged, and from an earlier version."""

import json
import zlib
from base64 import b64decode, b64encode
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import fastcog
from fastcog.proofs import certificates
from fastcog.tasks.builtin import MAZE
from proof_kit import CENTRING, LINE, proof

SAMPLES = Path(__file__).parents[1] / "samples"
PUCK = fastcog.Policy(task="puck", partition=fastcog.Hyperplane(weights=[-1.76, -1]), action=[0, 1])


def test_version_1_still_checks():
    """It was made on Python 3.11, and .ci/newest runs this on the newest."""
    found = fastcog.verify(PUCK, check=SAMPLES / "certificate-1.json")
    assert (found.verdict, found.steps) == ("proved", None)
    assert found.proved_starts == {"x": (-0.15, 0.15), "v": (-0.15, 0.15)}


def test_a_tasks_digest_does_not_depend_on_the_version_of_python():
    """The nodes of this task's graph come in another order on 3.13 than on 3.11."""
    assert certificates._digests(PUCK, MAZE)["task"] == "01adc325c68006bd9de8afc4"


@pytest.fixture
def checked(tmp_path):
    """Checks a certificate for `LINE` after a change to its fields, whose cells are a list."""
    path = tmp_path / "proof.json"

    def check(change, policy=CENTRING, task=None, **claimed):
        given = {"starts": {"x": (0.4, 0.5)}, "keep": 0.9, "push": 0.01} | claimed
        certificates.save(proof(**given), path)
        fields = json.loads(path.read_text())
        gaps = np.frombuffer(zlib.decompress(b64decode(fields["cells"])), "<i4")
        fields["cells"] = gaps.cumsum().tolist()
        fields |= change(fields) if callable(change) else change
        if isinstance(fields["cells"], list):
            gaps = np.diff(fields["cells"], prepend=0).astype("<i4")
            fields["cells"] = b64encode(zlib.compress(gaps.tobytes())).decode()
        path.write_text(json.dumps(fields))
        return fastcog.verify(policy, check=path, task=task)

    return check


def test_a_whole_one_holds_its_claim(checked):
    found = checked({}, delay=1, wind="0:0.001", steps=30)
    assert (found.verdict, found.steps, found.starts) == ("proved", 30, {"x": (0.4, 0.5)})
    assert "wind=0:0.001" in found.conditions
    assert "delay=1" in found.conditions


def test_one_without_the_policys_own_delay_says_so(checked):
    delayed = fastcog.Policy(**CENTRING.model_dump() | {"conditions": {"delay": 3}})
    assert checked({}, delayed, LINE).conditions.endswith("the policy was learned under delay=3")


def without(index):
    def change(fields):
        del fields["cells"][index]
        fields["rounds"][min(index, 0)] -= 1
        return {"rounds": [count for count in fields["rounds"] if count]}

    return change


def with_params(**params):
    return lambda fields: {"params": fields["params"] | params}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (without(0), "some starts are in none of its cells"),
        (without(-1), "a cell that it lacks"),
        (lambda x: {"cells": x["cells"][: x["rounds"][0]], "rounds": x["rounds"][:1]}, "lacks"),
        (lambda x: {"cells": [cell + 3 for cell in x["cells"]]}, "some starts"),
        ({"starts": {"x": [0.4, 0.9]}}, "some starts"),
        ({"starts": {"x": [0.4, 1e50]}}, "not all on the grid"),
        (with_params(edge=0.42), "may be terminal"),
        (with_params(keep=1.01), "lacks"),
        (with_params(keep=1e300), "out of its range"),
        ({"conditions": {"sensor_noise": [0.1]}}, "no bound"),
        ({"conditions": {"delay": 1}}, "needs 3 axes"),
        ({"steps": 1000, "goal": True}, "lacks"),
        ({"steps": 1}, "more rounds than its steps need"),
        ({"axes": [[0, 5]]}, "not independent"),
        ({"axes": [[1e300, 0]]}, "too small"),
        ({"axes": [[1e-300, 0]]}, "too large"),
        (lambda x: {"axes": [[-x["axes"][0][0], x["axes"][0][1]]]}, "starts"),
    ],
)
def test_a_false_one_is_refused(checked, change, reason):
    found = checked(change)
    assert (found.verdict, found.proved_starts) == ("unknown", None)
    with pytest.raises(fastcog.InputError, match="no certificate"):
        found.save("never.json")
    assert found.reason.startswith("the certificate is refused: ")
    assert reason in found.reason


@pytest.mark.parametrize("change", [{"steps": 9}, {"steps": None}, {"steps": 8, "goal": True}])
def test_one_for_some_steps_cannot_be_stretched(checked, change):
    drifting = {"starts": {"x": 0}, "keep": 1, "push": 0, "drift": 0.125, "edge": 1.01}
    assert checked(change, steps=8, **drifting).verdict == "unknown"


def test_a_whole_variable_cannot_be_given_a_grid_that_misses_its_values(checked):
    def halved(fields):
        fields["axes"][1][1] = 0.5
        return {}

    assert "does not suit" in checked(halved, delay=1).reason


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "fastcog-policy"}, "format"),
        ({"version": 2}, "version"),
        ({"cells": "not base64"}, "cells is damaged"),
        ({"cells": b64encode(zlib.compress(bytes(10**6))).decode()}, "does not match rounds"),
        (lambda x: {"cells": [-1, *x["cells"][1:]]}, "not on the grid"),
        (lambda x: {"cells": [x["counts"][0], *x["cells"][1:]]}, "not on the grid"),
        ({"rounds": [], "cells": []}, "rounds"),
        ({"rounds": [2**30]}, "marked"),
        ({"counts": [2**30 + 1]}, "counts"),
        ({"counts": [5, 5]}, "axes needs 2 rows"),
        ({"axes": [[float("nan"), 0]]}, "finite|NaN"),
        ({"length": 0}, "length"),
        ({"steps": 0}, "steps"),
        ({"goal": True}, "a goal needs steps"),
        ({"starts": {"x": [0.5, 0.4]}}, "starts"),
        ({"starts": {}}, "a range for each of x"),
        (with_params(mass=1), "mass"),
    ],
)
def test_a_damaged_one_is_bad_input(checked, change, message):
    with pytest.raises(fastcog.InputError, match=message):
        checked(change)


def test_it_is_tied_to_its_policy_and_its_task(checked):
    with pytest.raises(fastcog.InputError, match="another policy"):
        checked({}, CENTRING.model_copy(update={"action": (1, 0)}), LINE)
    for change in {"constraints": {"x": 5}}, {"step": lambda p, s, a, rng: (s, 0.0, False)}:
        with pytest.raises(fastcog.InputError, match="another task"):
            checked({}, task=replace(LINE, **change))
