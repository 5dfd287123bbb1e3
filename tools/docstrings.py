"""The public names of fastcog, read from their docstrings, and what each one lacks."""

import ast
import inspect
import re
from collections.abc import Iterator
from importlib import import_module
from itertools import pairwise
from textwrap import dedent
from typing import Any, NamedTuple

PACKAGE = "fastcog"
MODULES = PACKAGE, *(f"{PACKAGE}.{name}" for name in ("plots", "animation", "baselines", "theory"))
# Members that the layers of fastcog share, and that users have no call for.
UNLISTED = {"bindings", "extra_steps", "in_memory", "plain", "with_controls", "without_restoring"}


class Docstring(NamedTuple):
    text: str
    arguments: list[tuple[list[str], str]]  # several may share a description
    returns: str
    example: str


class Entry(NamedTuple):
    module: str
    name: str
    value: Any
    doc: Docstring


class Member(NamedTuple):
    name: str
    text: str
    method: Any  # or None


def parse(docstring: str) -> Docstring:
    text, *rest = re.split(r"^(Args|Returns|Example):\n", docstring, flags=re.MULTILINE)
    parts = {title: dedent(body).strip() for title, body in zip(rest[::2], rest[1::2], strict=True)}
    listed = re.findall(r"^([\w, ]+): (.*(?:\n .*)*)", parts.get("Args", ""), re.MULTILINE)
    arguments = [(names.split(", "), one_line(about)) for names, about in listed]
    return Docstring(text.strip(), arguments, parts.get("Returns", ""), parts.get("Example", ""))


def one_line(text: str) -> str:
    return " ".join(text.split())


def entries() -> Iterator[Entry]:
    """Each module's functions and then its classes."""
    for module in map(import_module, MODULES):
        for name in sorted(module.__all__, key=lambda name: (name[0].isupper(), name)):
            value = getattr(module, name)
            text = inspect.getdoc(value) if callable(value) else dict(_fields(_tree(module)))[name]
            yield Entry(module.__name__, name, value, parse(text or ""))


def members(cls: type) -> list[Member]:
    """Fields, properties and methods. One that overrides another may leave its text out."""
    found: dict[str, Member] = {}
    for base in reversed([each for each in cls.__mro__ if each.__module__.startswith(PACKAGE)]):
        for name, text in _declared(_tree(base).body[0]):
            if (name == "__call__" or name[0] != "_") and name not in UNLISTED:
                member = inspect.getattr_static(cls, name, None)
                is_method = inspect.isfunction(member) or isinstance(member, classmethod)
                is_field = name in getattr(cls, "__dataclass_fields__", ())
                method = getattr(cls, name) if is_method and not is_field else None
                inherited = found[name].text if name in found else ""
                found[name] = Member(name, text or inherited, method)
    return list(found.values())


def parameters(function: Any) -> list[inspect.Parameter]:
    return [x for x in inspect.signature(function).parameters.values() if x.name != "self"]


def lacks(entry: Entry) -> Iterator[str]:
    """What a reader would look for in vain."""
    doc, value = entry.doc, entry.value
    if not doc.text:
        yield "a summary"
    if not doc.example.startswith(">>> "):
        yield "an Example"
    if inspect.isclass(value):
        yield from _class_lacks(value)
    elif callable(value):
        described = {name for names, _ in doc.arguments for name in names}
        for name in sorted(described ^ {x.name for x in parameters(value)}):
            yield f"the argument {name}" if name in described else f"{name} under Args"
        if not doc.returns and inspect.signature(value).return_annotation is not None:
            yield "a Returns"


def _class_lacks(cls: type) -> Iterator[str]:
    for name, text, method in members(cls):
        if not text:
            yield f"a docstring for {name}"
        for given in parameters(method) if method else ():
            if not re.search(rf"`{given.name}`|\b{given.name}(, \w+)*: ", text):
                yield f"`{given.name}` in the docstring of {name}"


def _tree(thing: Any) -> Any:
    return ast.parse(dedent(inspect.getsource(thing)))


def _declared(cls: ast.ClassDef) -> Iterator[tuple[str, str]]:
    yield from _fields(cls, ast.AnnAssign)
    for node in cls.body:
        if isinstance(node, ast.FunctionDef) and node.name == "__init__":
            yield from _fields(node, ast.AnnAssign)
        elif isinstance(node, ast.FunctionDef):
            yield node.name, ast.get_docstring(node) or ""


def _fields(scope: Any, kinds: Any = ast.AnnAssign | ast.Assign) -> Iterator[tuple[str, str]]:
    """Assigned names, each with the string that follows it, which Python does not keep."""
    for node, after in pairwise([*scope.body, None]):
        if isinstance(node, kinds):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            text = getattr(after.value, "value", "") if isinstance(after, ast.Expr) else ""
            yield ast.unparse(target).removeprefix("self."), inspect.cleandoc(text)
