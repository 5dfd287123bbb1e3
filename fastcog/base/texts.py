"""Text for messages and tables."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from math import ceil, floor, inf, log10
from typing import Any


def printable(text: Any) -> str:
    """Users' text on one line, with no control code that a terminal would obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def as_flags(message: str) -> str:
    """A message for the command line. The library writes an option as `run=`, which is --run."""
    message = message.replace("`settings=`", "--set").replace("`starts=`", "--from")
    return re.sub(r"`(\w+)=`", lambda keyword: "--" + keyword[1].replace("_", "-"), message)


@contextmanager
def naming(file: object) -> Iterator[None]:
    """Make a failed write name the user's file. By itself it names none, or a temporary one."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(file)) from None


def tabulate(rows: Sequence[Sequence[str]]) -> list[str]:
    """A line a row, with the columns lined up."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def html_table(title: Any, rows: Iterable[Sequence[Any]], header: Sequence[Any] = ()) -> str:
    """A table for a notebook. Every cell is shown as text."""

    def row(tag: str, cells: Sequence[Any]) -> str:
        opening = f'<{tag} style="text-align: left">'
        return f"<tr>{''.join(f'{opening}{_html_text(cell)}</{tag}>' for cell in cells)}</tr>"

    head = f"<thead>{row('th', header)}</thead>" if header else ""
    body = "".join(row("td", cells) for cells in rows)
    # The classes keep Jupyter from reading text between dollar signs as mathematics.
    return (
        '<table class="tex2jax_ignore mathjax_ignore"><caption style="caption-side: top; '
        f'text-align: left">{_html_text(title)}</caption>{head}<tbody>{body}</tbody></table>'
    )


def _html_text(text: Any) -> str:
    return escape(printable(text))


def share(fraction: float) -> str:
    """A percentage that reads as all or none only when it is."""
    return f"{min(max(fraction, 0.001), 0.999) if 0 < fraction < 1 else fraction:.1%}"


def told_apart(values: Sequence[float]) -> list[str]:
    """Distinct numbers, to four figures or as many more as keep them distinct."""
    choices = ([f"{x:.{figures}g}" for x in values] for figures in range(4, 18))
    return next(texts for texts in choices if len(set(texts)) == len(texts))


def span(low: float, high: float, figures: int) -> str:
    """A range, with more figures where it is narrow beside its distance from 0."""
    if 0 < high - low < (size := max(-low, high)):
        figures += floor(log10(size / (high - low)))
    return " to ".join(f"{float(f'{x:.{figures}g}'):.{max(figures, 6)}g}" for x in (low, high))


def _rounded_outwards(score: float, low: float, high: float) -> list[str]:
    """With digits enough to tell the ends apart, and the ends rounded outwards."""
    if not 0 < high - low < inf:
        return [f"{number:.6g}" for number in (score, low, high)]
    unit = 10.0 ** (floor(log10(high - low)) - 1)
    # The slack keeps an end such as 1.0 from being rounded to 1.01.
    ends = floor(low / unit + 1e-9), ceil(high / unit - 1e-9)
    return [f"{count * unit:.12g}" for count in (round(score / unit), *ends)]


def with_interval(value: float, low: float, high: float) -> str:
    return "{} (95% interval {} to {})".format(*_rounded_outwards(value, low, high))
