"""Calls that share a launch, and the parcels that they travel in."""

from threading import Event, Thread

import numpy as np
import pytest

from card_kit import population, score
from fastcog.engine.cuda import card
from fastcog.engine.score import new_trials
from fastcog.tasks.builtin import POLE
from fastcog_kernels.core.records import run_dtype
from fastcog_kernels.cuda.packing import PackedArgs as Parcel

SHAPES = [(1, 5), (3, 12), (2, 7)]


@pytest.fixture
def launched(monkeypatch):
    """Runs a call for each of SHAPES, all waiting before the first is admitted."""
    sizes, launch, admit, add = [], card._launch, card.CARD._admit, card.CARD.add
    added, gate = [], Event()

    def adding(call):
        add(call)
        added.append(call)
        if len(added) == len(SHAPES):
            gate.set()

    monkeypatch.setattr(card.CARD, "add", adding)
    monkeypatch.setattr(card.CARD, "_admit", lambda: gate.wait() and admit())
    monkeypatch.setattr(card, "_launch", lambda *x: sizes.append(len(x[1])) or launch(*x))

    def run():
        found, starts = {}, new_trials(POLE, 3, 0)

        def work(shape, device):
            found[shape, device] = score(POLE, population(POLE, *shape), device)(starts, 99)

        threads = [Thread(target=work, args=(shape, "cuda")) for shape in SHAPES]
        for thread in threads:
            thread.start()
        for shape, thread in zip(SHAPES, threads, strict=True):
            thread.join()
            work(shape, "cpu")
            assert found[shape, "cuda"].tobytes() == found[shape, "cpu"].tobytes()
        return sizes

    return run


def test_unlike_calls_share_a_launch(launched, short_slices):
    assert launched()[0] == len(SHAPES)


def test_calls_wait_for_memory(launched, monkeypatch):
    monkeypatch.setattr(card, "room", lambda: 0)
    assert set(launched()) == {1}


def test_a_parcel_writes_back_to_the_arrays_and_records_it_was_made_from():
    def argument():
        return 1.5, (np.zeros(1, run_dtype(2))[0], None, np.zeros((0, 3))), np.zeros(3, "u1"), True

    ours, theirs = argument(), argument()
    theirs[1][0].world.s3, theirs[1][0].state, theirs[2][:] = 2**64 - 1, (1, 2), (7, 8, 9)
    Parcel(ours).unpack(Parcel(theirs).packed())
    assert ours[1][0] == theirs[1][0]
    assert ours[2].tolist() == [7, 8, 9]
    with pytest.raises(TypeError, match="contiguous"):
        Parcel(np.zeros(4)[::2])
