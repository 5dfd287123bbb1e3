"""The examples in the manual's pages."""

import re
import shlex
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]}
FENCE = re.compile(r"(?:[Ss]ave this as\s`(\S+)`:\s+)?^```(\w+)\n(.*?)^```", re.S | re.M)


class Block(NamedTuple):
    file: str  # that the reader is told to save it as
    language: str
    text: str


class Command(NamedTuple):
    words: list[str]
    shown: str  # the output that the page gives for it


def text_of(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks(page):
    return [Block(*found) for found in FENCE.findall(text_of(page))]


def commands(block):
    """Each command of a shell block, without the folder of its program or any redirection."""
    text = block.text.replace("\\\n", " ")
    if block.language == "console":
        lines = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M)
    else:
        lines = [(line, "") for line in text.splitlines() if block.language == "sh"]
    for line, shown in lines:
        for part in line.split(" && "):
            words = list(takewhile(lambda x: x not in (">", "|", "&"), shlex.split(part, True)))
            if words:
                yield Command([words[0].removeprefix(".venv/bin/"), *words[1:]], shown)


def inline_commands(page):
    """The words of each `fastcog ...` in the prose and the tables."""
    spans = re.findall(r"`([^`]+)`", FENCE.sub("", text_of(page)))
    return [words for span in spans if (words := span.split())[0] == "fastcog" and words[1:]]
