"""docs/api.md, and the docstrings that it is made from."""

import doctest
from dataclasses import dataclass

import pytest

import api_page
import fastcog
from docstrings import Entry, entries, lacks, parse
from fastcog import theory

ENTRIES = {id(entry.value): entry for entry in entries()}.values()
each_name = pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.name)


def test_the_page_is_up_to_date():
    fresh = api_page.PAGE.read_text(encoding="utf-8") == api_page.page()
    assert fresh, "docs/api.md is stale: run `python tools/api_page.py`"


@each_name
def test_a_public_name_has_its_arguments_result_and_example(entry):
    assert list(lacks(entry)) == [], "CONTRIBUTING.md shows the form"


@each_name
def test_the_example_gives_what_it_shows(entry, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"fastcog": fastcog, "theory": theory}
    test = doctest.DocTestParser().get_doctest(entry.doc.example, names, entry.name, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(test)
    assert attempted
    assert not failed


def test_each_missing_part_of_a_function_is_named():
    def function(kept, added) -> int: ...

    doc = parse("Args:\n    kept, removed: Text that\n        goes on.\n")
    assert doc.arguments == [(["kept", "removed"], "Text that goes on.")]
    assert list(lacks(Entry("fastcog", "function", function, doc))) == [
        "a summary",
        "an Example",
        "added under Args",
        "the argument removed",
        "a Returns",
    ]


@dataclass
class Sparse:
    told: int
    """Told."""
    untold: int

    def method(self, named, unnamed):
        """Takes `named`."""


def test_each_missing_part_of_a_class_is_named(monkeypatch):
    monkeypatch.setattr("docstrings.PACKAGE", Sparse.__module__)
    entry = Entry("fastcog", "Sparse", Sparse, parse("A class.\n\nExample:\n    >>> 1\n"))
    assert list(lacks(entry)) == ["a docstring for untold", "`unnamed` in the docstring of method"]
