"""The policy file."""

import json
import os
import pickle
from pathlib import Path

import pytest

import fastcog

SAMPLES = Path(__file__).parents[1] / "samples"
HANDWRITTEN = SAMPLES / "policy-1-handwritten.json"
TEXT = HANDWRITTEN.read_text()


def test_a_handwritten_policy_loads_and_acts():
    policy = fastcog.Policy.load(HANDWRITTEN)
    assert [policy.act(state) for state in ([0.1, 0], [-0.1, 0], [0, 0], [0.1, -1])] == [0, 1, 0, 1]
    assert pickle.loads(pickle.dumps(policy)) == policy
    with pytest.raises(fastcog.InputError, match="needs 2 numbers, not 3"):
        policy.act([0, 0, 0])


def test_a_learned_policy_of_version_1_opens_whole(tmp_path):
    sample = SAMPLES / "policy-1-learned.json"
    policy = fastcog.Policy.load(sample)
    assert fastcog.trial(policy, steps=5000, trials=20).capped.mean() >= 0.9
    policy.save(tmp_path / "copy.json")
    assert json.loads((tmp_path / "copy.json").read_text()) == json.loads(sample.read_text())


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.upper().encode(),
        TEXT.replace("[0, 1]", "[0.0, 1e0]").replace(": 1,", ": 1.0,").encode(),
        TEXT.replace(',\n    "region": [0, 1]', "").encode(),
    ],
    ids=["byte-order mark", "UTF-16", "CRLF", "capitals", "floats", "no region"],
)
def test_a_file_as_people_save_it_runs_the_same(tmp_path, data):
    (tmp_path / "typed.json").write_bytes(data)
    typed, clean = (
        fastcog.trial(path, steps=99) for path in (tmp_path / "typed.json", HANDWRITTEN)
    )
    assert typed.final_state.tolist() == clean.final_state.tolist()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (TEXT[90:], "", "cut short"),
        (TEXT, "[]", "not a fastcog-policy file"),
        ('"version": 1', '"version": 4', "version 4.*upgrade"),
        ('"version": 1,', "", 'lacks "version"'),
        ('"puck"', '"puk"', "did you mean 'puck'"),
        ('"puck"', '"os:getcwd"', "not a built-in task"),
        ('"puck"', '"pole"', "2 coordinates, but pole has 4"),
        ('"scale"', '"scales"', "did you mean 'scale'"),
        ("[2.4, 5.5]", "[2.4, 0]", r"scale\[1\]"),
        ("[2.4, 5.5]", '[2.4, 5.5], "period": [1]', "period needs 2"),
        ("[0.268, 0.62]", "[0.268]", "prototype 0 has 1"),
        ("[0.268, 0.62]", "[NaN, 0.62]", "finite"),
        ("[0.268, 0.62]", "[1e200, 0.62]", r"prototypes\[0\]\[0\]"),
        ("[[0.268, 0.62], [-0.268, -0.62]]", "[]", "prototypes"),
        ('"region": [0, 1]', '"region": [0, 2]', "without gaps"),
        ('"region": [0, 1]', '"region": [0, -1]', "without gaps"),
        ('"region": [0, 1]', '"region": [0]', "region needs 2"),
        ('"action": [0, 1]', '"action": [0]', "1 entries for 2 regions"),
        ('"action": [0, 1]', '"action": [0, 2]', "actions 0 to 1, not 2"),
        ('"action": [0, 1]', '"action": [0, -1]', r"action\[1\]"),
        ('"action": [0, 1]', '"action": [0, 0.5]', "whole number"),
        ('"action": [0, 1]', '"action": [0, 1], "action": [1, 0]', "twice"),
        ('"action": [0, 1]', '"action": [0, 1], "values": [[0], [0]]', "values needs 2"),
        ('"action": [0, 1]', '"action": [0, 1], "params": {"mas": 1}', "did you mean 'mass'"),
        ('"action": [0, 1]', '"action": [0, 1], "params": {"mass": 0}', "mass must be"),
    ],
    ids=lambda text: text[:24],
)
def test_a_faulty_file_is_refused_in_one_line(tmp_path, old, new, message):
    assert old in TEXT
    (tmp_path / "bad.json").write_text(TEXT.replace(old, new))
    with pytest.raises(fastcog.InputError, match=message) as caught:
        fastcog.trial(tmp_path / "bad.json")
    assert "\n" not in str(caught.value)


def test_too_many_prototypes_are_refused():
    with pytest.raises(fastcog.InputError, match="at most 16384"):
        fastcog.Prototypes(scale=[1], prototypes=[[0]] * 16_385)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "policy.json").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        fastcog.Policy.load(HANDWRITTEN).save(tmp_path / "policy.json")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        ("policy.json", "old")
    ]


def test_parameters_may_be_in_any_letter_case():
    task = fastcog.get_task("pole")
    assert task.parameters({"Gravity": 3}) == task.parameters({"gravity": 3}) != task.params
    with pytest.raises(fastcog.InputError, match="twice"):
        task.parameters({"Gravity": 3, "gravity": 4})
