"""The code in the tutorial and the task pages, as a reader would type it."""

import doctest
import json
import shlex
import shutil
import subprocess
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import fastcog
from fastcog.cli import app
from fastcog.tasks.registry import get_task
from pages import blocks, commands

OWN = "--task pendulum.py:task"
PAGE = blocks("tutorial.md")
COMMANDS = [command for block in PAGE for command in commands(block)]


def run(line, status=0):
    result = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """The reader's folder, and what each of fastcog's commands printed beside what is shown."""
    folder = tmp_path_factory.mktemp("tutorial")
    with chdir(folder):
        for block in filter(lambda block: block.file, PAGE):
            Path(block.file).write_text(block.text)
        ours = (command for command in COMMANDS if command.words[0] == "fastcog")
        return folder, [(run(shlex.join(x), int(": fails" in y)).stdout, y) for x, y in ours]


@pytest.fixture
def printed(finished, monkeypatch):
    monkeypatch.chdir(finished[0])
    return finished[1]


def test_the_commands_print_what_the_page_shows(printed):
    for text, shown in printed:
        assert not shown or doctest.OutputChecker().check_output(shown, text, doctest.ELLIPSIS), (
            text
        )
    run(f"fastcog trial pendulum.json {OWN} --steps 60 --animate pendulum.gif")
    with Image.open("pendulum.gif") as gif, Image.open("times.png") as plot:
        assert (gif.n_frames, plot.format) == (60, "PNG")


def test_the_lqr_has_the_gains_shown_and_loses_to_the_new_law_on_the_rig(printed):
    assert example("tutorial.md", "import numpy")["K"][0] == pytest.approx([106, 30], rel=2e-3)
    line = f"fastcog trial sturdy.json {OWN} --against lqr.py:control --seed 9 --json"
    assert json.loads(run(line).stdout)["difference_low"] > 0


def test_the_certificate_checks(printed):
    assert "proved" in run(f"fastcog verify sturdy.json {OWN} --check proof.json").stdout


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_c_program_prints_what_the_page_shows(printed):
    for words, shown in COMMANDS[-2:]:
        assert subprocess.run(words, check=True, capture_output=True, text=True).stdout == shown


def test_a_step_that_raises_in_one_cell_is_named_in_the_tasks_own_terms(printed):
    with pytest.raises(
        fastcog.InputError, match=r"ZeroDivision.* from state \([^,]*, [^,]*\) with"
    ):
        fastcog.robustness("sturdy.json", {"mass": [1, 0]}, task="pendulum.py")


def test_compiled_and_plain_python_run_the_same_trials(printed):
    task = get_task("pendulum.py")
    fast, slow = (
        fastcog.trial("pendulum.json", task=each, steps=25, trials=8)
        for each in (task, replace(task, compiled=False))
    )
    assert fast.final_state == pytest.approx(slow.final_state, abs=1e-12)


def test_a_state_that_turns_nan_in_compiled_code_is_never_a_success(printed):
    wild = {"wind": 1.7e308, "dt": 0.0}  # a strong gust overflows, and 0 × ∞ is NaN
    with pytest.raises(fastcog.InputError, match=r"NaN, .* from state \(.*\) with inputs \("):
        fastcog.learn("pendulum.py", settings=wild)
    fastcog.Policy.load("pendulum.json").model_copy(update={"params": wild}).save("wild.json")
    alone, together = (fastcog.trial("wild.json", task="pendulum.py", trials=n) for n in (1, 40))
    assert not together.capped.any()
    assert np.isnan(together.returns).all()
    assert alone.steps[0] == together.steps[0]
    assert "50 trials were ended by a step" in run(f"fastcog trial wild.json {OWN}").stderr


@pytest.mark.parametrize(("out", "message"), [("a.mp4", "ends in .gif"), ("no/a.gif", "write")])
def test_a_bad_animation_file_is_refused_first(out, message):
    with pytest.raises(fastcog.InputError, match=message):
        run(f"fastcog trial absent.json --animate {out}")


def example(page, first):
    names = {}
    exec(next(text for *_, text in blocks(page) if text.startswith(first)), names)
    return names


def test_the_defaults_learn_the_example_with_a_goal():
    task = replace(example("tasks.md", "import fastcog")["task"], compiled=False)
    result = fastcog.learn(task, settings={"economy": False, "max_trials": 200})
    assert result.solved
    assert fastcog.trial(result.policy, task=task, trials=1).final_state[0, 0] >= 2


def test_the_gymnasium_example_gives_what_it_says():
    names = example("gymnasium.md", "import gymnasium")
    assert (names["picture"].shape, names["observations"].shape) == ((320, 480, 3), (4096, 2))
