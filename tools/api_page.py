"""Write docs/api.md from the docstrings of the public names."""

import inspect
import re
from collections.abc import Iterator
from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import Any

from docstrings import Entry, Member, entries, members, one_line, parameters, parse

PAGE = Path(__file__).parents[1] / "docs/api.md"
OPENING = """\
<!-- Made by `python tools/api_page.py`. Edit the docstrings, not this page. -->

# Python reference

Every public name, from its docstring. The tests run each example, after `import fastcog` and
`from fastcog import theory`. The [glossary](method.md#glossary) defines the terms."""
WIDTH = 80


def page() -> str:
    blocks, first = [OPENING], dict[int, Entry]()
    for module, group in groupby(entries(), lambda entry: entry.module):
        named = [first.setdefault(id(entry.value), entry) for entry in group]
        blocks += [f"## {module}", inspect.getdoc(import_module(module)) or ""]
        blocks.append(",\n".join(f"[`{entry.name}`](#{_anchor(entry)})" for entry in named))
        blocks += (block for entry in named if entry.module == module for block in _section(entry))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _title(entry: Entry) -> str:
    """Anchors ignore case, so the word keeps `Report` apart from `report`."""
    return "class " * inspect.isclass(entry.value) + f"{entry.module}.{entry.name}"


def _anchor(entry: Entry) -> str:
    return _title(entry).lower().replace(".", "").replace(" ", "-")


def _section(entry: Entry) -> Iterator[str]:
    doc, is_class = entry.doc, inspect.isclass(entry.value)
    yield f"### {_title(entry)}"
    # A class is for users to make only if its example makes one.
    if re.search(rf"\.{entry.name}\(", doc.example) if is_class else callable(entry.value):
        yield f"```text\n{_call(entry.name, entry.value, WIDTH)}\n```"
    yield doc.text
    yield "\n".join(f"- {_code(names)}: {about}" for names, about in doc.arguments)
    if is_class:
        yield "\n".join(map(_member, members(entry.value)))
    if doc.returns:
        yield f"**Returns:** {one_line(doc.returns)}"
    yield f"```pycon\n{doc.example}\n```"


def _member(member: Member) -> str:
    doc = parse(member.text)
    name = _call(member.name, member.method) if member.method else member.name
    about = [doc.text, *(f"{_code(names)}: {text}" for names, text in doc.arguments)]
    return f"- `{name}`: {one_line(' '.join([*about, doc.returns]))}"


def _code(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _call(name: str, function: Any, width: float = float("inf")) -> str:
    """The signature without its annotations, which spell out our private aliases."""
    parts: list[str] = []
    for given in parameters(function):
        if given.kind == given.KEYWORD_ONLY and "*" not in parts:
            parts.append("*")
        bare = str(given.replace(annotation=given.empty, default=given.empty))
        parts.append(bare if given.default is given.empty else f"{bare}={_shown(given.default)}")
    lines = [name + "("]
    for index, part in enumerate(parts):
        lines[-1] += "," * bool(index)
        if len(lines[-1]) + len(part) + 2 > width:
            lines.append(" " * len(name))
        lines[-1] += " " * bool(index) + part
    return "\n".join(lines) + ")"


def _shown(default: Any) -> str:
    """A function or a factory has no text that a reader could type."""
    return "..." if repr(default).startswith("<") else repr(default)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
