import json
import os
import stat
import tracemalloc
from pathlib import Path

import pytest

import fastcog
from fastcog import InputError
from fastcog.base import files
from sweep_kit import TESTS, command

POLICY = TESTS / "samples" / "policy-1-handwritten.json"
RESULTS = TESTS / "samples" / "results-v1.h5"
WRITERS = [
    ("learn", "pole"),
    ("prune", POLICY),
    ("export", RESULTS, "--run=0"),
    ("sweep", "pole"),
    ("evaluate", POLICY),
    ("merge", RESULTS),
]


@pytest.fixture(autouse=True)
def _in_a_new_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("words", WRITERS, ids=lambda words: words[0])
@pytest.mark.parametrize("name", ["lean.py", "Spec.TOML", "act.c", "link.json", "job"])
@pytest.mark.unix
def test_source_code_is_never_replaced(capsys, words, name):
    text = "#!/bin/sh\n" if name == "job" else "x = 1\n"
    Path("link.json").symlink_to("lean.py")
    Path(name).write_text(text)
    status, _, complaint = command(capsys, *words, "--out", name)
    assert (status, Path(name).read_text()) == (2, text)
    assert f"{name} is source code" in complaint


@pytest.mark.parametrize("name", ["old.json", "notes.txt", "policy", "ours.py", "empty.py"])
@pytest.mark.unix
def test_other_files_are_replaced_and_keep_their_mode(name):
    policy = fastcog.Policy.load(POLICY)
    if name == "ours.py":
        fastcog.export(RESULTS, run=0).save(name)
    else:
        Path(name).write_text("" if name == "empty.py" else "something")
    os.chmod(name, 0o640)
    policy.save(name)
    assert (fastcog.Policy.load(name), stat.S_IMODE(os.stat(name).st_mode)) == (policy, 0o640)
    assert os.listdir() == [name]


@pytest.mark.unix
def test_a_free_name_replaces_nothing():
    Path("pole.unconfirmed.json").touch()
    Path("pole.unconfirmed-2.json").symlink_to("absent")
    assert files.free_name("pole.json") == Path("pole.unconfirmed-3.json")
    assert files.free_name("runs/puck") == Path("runs/puck.unconfirmed")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"action": [0.5] * 200_000}, r"action\[0\]: 0.5 is not a whole number"),
        ({"action": [0] * (2**18 + 1)}, "at most 262144"),
        ({"values": [[None] * 400] * 400}, r"values\[0\]\[0\]"),
        ({"params": dict.fromkeys(range(30_000))}, r"params\.0"),
        ({"action": [0] * 3_300_001}, "limit of 3,300,000 values"),
        ({"task": "x" * 2**23}, "a text over the limit"),
        ({"action": [[]] * 300_001}, "limit of 300,000 lists"),
    ],
)
def test_a_policy_with_many_faults_is_refused_at_the_first(change, message):
    Path("p.json").write_text(json.dumps(json.loads(POLICY.read_text()) | change))
    load = fastcog.Policy.load
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message) as refusal:
            load("p.json")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < files.MAX_BYTES + 16 * 2**20  # reading reserves the limit
    assert len(str(refusal.value)) < 200


@pytest.mark.parametrize(
    ("text", "message"),
    [(f"seeds = {[1] * 200_000}", "150,000 values"), ("a." * 5000 + "a = 1", "over 16 dots")],
    ids=["long", "deep"],
)
def test_a_costly_spec_is_refused_unparsed(text, message):
    Path("spec.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        fastcog.sweep("spec.toml")
