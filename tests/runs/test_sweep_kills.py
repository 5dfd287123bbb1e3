"""Real signals and real write failures, in child processes."""

import os
import random
import signal
import subprocess
import sys
import time
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import fastcog
from fastcog.results import writer
from fastcog.runs import fanout
from sweep_kit import CHEAP, CHEAP_OPTIONS, ENVIRONMENT, TESTS, contents

pytestmark = [pytest.mark.kills, pytest.mark.unix]

OPTIONS = {"settings": CHEAP, "grid": {"epsilon": [0.2, 0.4]}, "jobs": 2}


def in_child(function, *args):
    """Forking saves starting Python each time, but is only safe in a process as plain as this."""
    call = f"import {__name__} as tests; tests.{function.__name__}(*{args!r})"
    done = subprocess.run(
        [sys.executable, "-c", call], env=ENVIRONMENT, capture_output=True, cwd=TESTS / "runs"
    )
    assert done.returncode == 0, done.stderr.decode()


def hurry():
    """Spend much of the time writing, which is where a kill can do harm."""
    fanout.SAVE_SECONDS, fanout.TICK, writer.MAX_SMALL_PARTS = 0.0, 0.005, 3
    with TemporaryDirectory() as folder:  # so that children begin with everything loaded
        fastcog.sweep("pole", seeds=1, out=Path(folder, "a.h5"), **OPTIONS)


def kill_again_and_again(out):
    hurry()
    chance, stored, kills, seeds, patience = random.Random(0), {}, 0, 14, 0.2
    while kills < 12 or len(stored) < 20:
        options = OPTIONS | {"seeds": seeds, "out": out}
        child = get_context("fork").Process(target=fastcog.sweep, args=["pole"], kwargs=options)
        child.start()
        child.join(chance.uniform(0, patience))
        child.kill()
        child.join()
        assert child.exitcode in (0, -signal.SIGKILL)
        kills += child.exitcode != 0
        before = stored
        if os.path.exists(out):
            results = fastcog.load(out)
            stored = dict(zip(results["run"], results.columns.get("seconds", ()), strict=True))
        assert stored.items() >= before.items()  # nothing was lost, or run again
        patience *= 0.8 if len(stored) > len(before) else 1.2  # to suit a machine of any speed
        seeds = max(seeds, len(stored) // 2 + 3)


def test_a_sweep_killed_at_random_and_resumed_equals_an_uninterrupted_one(tmp_path):
    out = tmp_path / "a.h5"
    in_child(kill_again_and_again, str(out))
    killed = fastcog.load(out)
    seeds = (len(killed) + len(killed.missing)) // 2 + 1
    resumed = fastcog.sweep("pole", seeds=seeds, out=out, **OPTIONS)
    assert contents(resumed) == contents(fastcog.sweep("pole", seeds=seeds, **OPTIONS))
    assert list(tmp_path.iterdir()) == [out]


def run_out_of_room(out):
    """A limit on the size of files fails a write part of the way through, as a full disk does."""
    import resource

    hurry()
    stored = len(fastcog.sweep("pole", seeds=6, out=out, **OPTIONS))
    size = os.path.getsize(out)
    for limit in (0, 3000, size // 2, size + 2000):
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
        with pytest.raises(OSError, match=r"cannot write .*a\.h5: File too large"):
            fastcog.sweep("pole", seeds=12, out=out, **OPTIONS)
        assert len(contents(fastcog.load(out))) >= stored
    assert len(fastcog.load(out)) > stored  # the parts fitted, though the whole did not
    assert not list(Path(out).parent.rglob("*.tmp"))


def test_a_full_disk_damages_nothing(tmp_path):
    in_child(run_out_of_room, str(tmp_path / "a.h5"))
    resumed = fastcog.sweep("pole", seeds=12, out=tmp_path / "a.h5", **OPTIONS)
    assert contents(resumed) == contents(fastcog.sweep("pole", seeds=12, **OPTIONS))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_running_command_can_be_read_but_not_joined_and_stops_cleanly(tmp_path, number):
    out = tmp_path / "a.h5"
    start = (
        "import signal, fastcog.cli, fastcog.runs.fanout as fanout; fanout.SAVE_SECONDS = 0;"
        "signal.signal(signal.SIGINT, signal.default_int_handler); fastcog.cli.main()"
    )
    arguments = "sweep", "pole", "--seeds=1e5", f"--out={out}", *CHEAP_OPTIONS
    with subprocess.Popen([sys.executable, "-c", start, *arguments], stderr=-1, text=True) as child:
        try:
            while not (out.exists() and (seen := len(fastcog.load(out)))):
                assert child.poll() is None
                time.sleep(0.05)
            assert fastcog.report(out).to_csv().count("\n") > seen
            with pytest.raises(fastcog.InputError, match="in use"):
                fastcog.sweep("pole", settings=CHEAP, out=out)
            child.send_signal(number)
            assert child.communicate(timeout=60)[1] == "fastcog: interrupted\n"
        finally:
            child.kill()
    assert child.returncode == 130
    assert len(fastcog.load(out)) >= seen
    assert list(tmp_path.iterdir()) == [out]
