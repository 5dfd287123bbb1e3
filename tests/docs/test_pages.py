"""Every command in the manual is parsed, and the examples are run as a reader would run them."""

import doctest
import re
import shutil
import tomllib
from contextlib import chdir
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import fastcog
from fastcog.cli import app
from pages import PAGES, ROOT, blocks, commands, inline_commands, text_of

PROGRAM = typer.main.get_command(app)
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"][
    "optional-dependencies"
]
TESTED_ELSEWHERE = {"tutorial.md"}
ONLY_PARSED = re.compile(
    r"--scheduler|SLURM|shard-\*|cuda"  # these need a cluster or a device
    r"|fastcog bench|best-trial|steps=1e8"  # these take long
    r"|--teacher"  # the reader has the controller
    r"|puck\.json|boxes-162 --preset|learn gym:"  # these compile what no other test does
)
SHORTER = {
    "evaluate": "--seeds 2 --set test_cap=1e3",
    "inspect": "--trials 2 --steps 100",
    "robustness": "--steps 100",
    "trial": "--steps 20",
}


def check_flags(words):
    command = PROGRAM if words[1].startswith("-") else PROGRAM.commands[words[1]]
    known = {flag for given in command.params for flag in given.opts + given.secondary_opts}
    assert {word for word in words if word.startswith("--")} <= known | {"--help"}, words


def check_shell(words):
    if words[0] == "fastcog":
        PROGRAM.commands[words[1]].make_context(words[1], words[2:])
    elif words[0] == "pip":
        for listed in re.findall(r"\[(.*?)\]", " ".join(words)):
            assert set(listed.split(",")) <= set(EXTRAS), words


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_scripts_and_extras_that_a_page_names_exist(page):
    for block in blocks(page):
        for command in commands(block):
            check_shell(command.words)
    for words in inline_commands(page):
        if words[1] not in ("COMMAND", "version"):  # a placeholder, and a key in a file
            check_flags(words)
    for script in re.findall(r"\b(?:experiments|benchmarks|tools)/\w+\.(?:py|c)\b", text_of(page)):
        assert (ROOT / script).exists(), script


@pytest.mark.parametrize(
    "line", ["fastcog learn pole --sed 1", "fastcog lern pole", "fastcog trial", "pip install .[x]"]
)
def test_a_wrong_command_would_be_caught(line):
    with pytest.raises(Exception, match=r"--sed|lern|policy|POLICY|\[x\]"):
        check_shell(line.split())


def test_every_page_and_command_is_in_the_index():
    index = text_of("index.md")
    pages = {path.name for path in ROOT.glob("docs/*.md")} - {"index.md"}
    assert pages <= set(re.findall(r"\]\(([\w-]+\.md)", index))
    assert {words[1] for words in inline_commands("index.md")} == set(PROGRAM.commands)


@pytest.fixture(scope="module")
def readers_files(tmp_path_factory):
    """What a page may take its reader to have made already."""
    folder = tmp_path_factory.mktemp("reader")
    with chdir(folder):
        fastcog.learn("pole", seed=1).policy.save("pole.json")
        shutil.copy("pole.json", "big.json")
        fastcog.sweep("pole", seeds=4, out="stored.h5")
        swing = fastcog.Prototypes(scale=[1, 0.07], prototypes=[[0, -0.01], [0, 0.01]])
        fastcog.Policy(task="gym:MountainCar-v0", partition=swing, action=[0, 2]).save("car.json")
    return folder


def run_command(words, shown):
    shorter = [] if shown else SHORTER.get(words[1], "").split()
    result = CliRunner().invoke(app, words[1:] + shorter, catch_exceptions=False)
    assert result.exit_code == 0, (words, result.output)
    if shown:
        same = doctest.OutputChecker().check_output
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert same(shown, result.stdout, flags), f"{words} printed:\n{result.stdout}"


def run_block(block, names):
    if block.file:
        Path(block.file).write_text(block.text, encoding="utf-8")
    elif block.language == "python" and not ONLY_PARSED.search(block.text):
        exec(block.text, names)
    for words, shown in commands(block):
        if words[0] == "fastcog" and not ONLY_PARSED.search(" ".join(words)):
            run_command(words, shown)


def with_fewer_seeds(block):
    few = 4 if "--run 3" in block.text else 2
    return block._replace(text=re.sub(r"(seeds[ =]+)\d\d+", rf"\g<1>{few}", block.text))


@pytest.mark.parametrize("page", sorted(PAGES.keys() - TESTED_ELSEWHERE))
def test_the_examples_run(page, readers_files, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(readers_files, tmp_path / "reader"))
    if page == "results-format.md":
        Path("stored.h5").rename("grid.h5")
    names, last = {}, None
    for block in map(with_fewer_seeds, blocks(page)):
        printed = capsys.readouterr().out
        if block.language == "text" and last == "python":
            assert printed == block.text
        run_block(block, names)
        last = block.language
