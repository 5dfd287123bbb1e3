"""Sweeps on the simulated card, against the processor."""

from pathlib import Path

import pytest

import fastcog
from fastcog.base.inputs import InputError
from fastcog.engine.cuda import card
from fastcog.learning import agent
from fastcog.runs import crowds
from sweep_kit import CHEAP, contents

THESIS = {"preset": "thesis", "test_trials": 8, "test_cap": 500}
THESIS |= {"settings": {"max_trials": 150, "trial_steps": 500}}


@pytest.fixture
def calls(monkeypatch):
    """The calls that reach the card."""
    found, add = [], card.CARD.add
    monkeypatch.setattr(card.CARD, "add", lambda call: found.append(call) or add(call))
    return found


def test_thesis_runs_outgrow_their_room_and_go_on(calls, monkeypatch):
    monkeypatch.setattr(agent, "FIRST_CAPACITY", 2)
    monkeypatch.setattr(card, "CYCLES", 10_000)
    ours = fastcog.sweep("pole", seeds=4, device="cuda", **THESIS)
    assert ours["prototypes"].max() > 4
    assert contents(ours) == contents(fastcog.sweep("pole", seeds=4, **THESIS))
    learned = sum(call.steps for call in calls if call.program.width == 1)
    assert learned >= ours["steps"].sum() + ours["probe_steps"].sum()


def test_a_default_sweep_scores_on_the_card(calls):
    ours = fastcog.sweep("pole", seeds=3, settings=CHEAP, device="cuda")
    assert contents(ours) == contents(fastcog.sweep("pole", seeds=3, settings=CHEAP))
    assert len(calls) >= 3


def test_no_run_waits_for_the_card_inside_a_shared_lock():
    sources = Path(agent.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if "cached_property" in path.read_text()] == []


def test_a_sweep_resumes_and_merges_across_devices(tmp_path):
    a, b, both = (tmp_path / f"{name}.h5" for name in "abc")
    fastcog.sweep("pole", seeds=2, shard="1/2", out=a, **THESIS)
    fastcog.sweep("pole", seeds=6, shard="1/2", out=a, device="cuda", **THESIS)
    fastcog.sweep("pole", seeds=2, shard="2/2", out=b, device="cuda", **THESIS)
    fastcog.sweep("pole", seeds=6, shard="2/2", out=b, **THESIS)
    merged = fastcog.merge([a, b], out=both)
    assert contents(merged) == contents(fastcog.sweep("pole", seeds=6, **THESIS))


def test_stopping_frees_the_card(calls, monkeypatch):
    def interrupt(tally):
        if len(calls) >= 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(crowds, "MOST_RUNS", 3)
    endless = {"max_trials": 1e12, "max_steps": 1e15, "max_prototypes": 1, "trial_steps": 1e9}
    with pytest.raises(KeyboardInterrupt):
        fastcog.sweep("pole", preset="thesis", settings=endless, device="cuda", progress=interrupt)
    assert [call.done.wait(60) and not call.finished for call in calls] == [True] * 3


def test_a_failing_card_ends_the_sweep(monkeypatch):
    monkeypatch.setattr(card.launch, "upload", lambda words: 1 / 0)
    with pytest.raises(InputError, match="the card failed"):
        fastcog.sweep("pole", seeds=4, device="cuda", **THESIS)
