"""The comparison as a table in Markdown or LaTeX, in which users' text stays text."""

import re
from collections.abc import Iterable, Iterator

from ..base.texts import printable
from .comparison import Comparison, Entry

LONG_LABEL = 20  # characters, past which the first column wraps
ESTIMATE = r"\def\estimate#1#2{\begin{tabular}[t]{@{}c@{}}#1\\[-2pt]\scriptsize #2\end{tabular}}"
MARKDOWN_MARKS = re.compile(r"[\\`*_\[\]<>|~&$@#]")
LATEX_MARKS = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    # After a row's end, [ and * would be read as options. The rest would join into other signs.
    **{mark: f"{{{mark}}}" for mark in "[]*"},
    **{mark: f"\\texttt{{\\symbol{{{ord(mark)}}}}}" for mark in '"~^'},
    "\\": r"\textbackslash{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\`{}",
    "'": "'{}",
    "-": "-{}",
}


def markdown(table: Comparison) -> Iterator[str]:
    yield _markdown_row(table.titles)
    yield "|---" + "|--:" * (len(table.titles) - 1) + "|"
    for label, *cells in table.rows:
        yield _markdown_row([_in_markdown(label.text), *map(str, cells)])
    yield ""
    yield from map(_in_markdown, table.notes)


def _markdown_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _in_markdown(text: str) -> str:
    return MARKDOWN_MARKS.sub(r"\\\g<0>", printable(text))


def latex(table: Comparison) -> Iterator[str]:
    """A table that needs no package. Intervals go under their values, so that it fits a page."""
    yield from (r"\begin{table}", r"\centering", r"\small", ESTIMATE)
    yield "\\caption{" + "\n".join(map(_in_latex, table.notes)) + "}"
    long = max(len(row[0].text) for row in table.rows) > LONG_LABEL
    columns = (r"p{0.24\linewidth}" if long else "l") + "c" * (len(table.titles) - 1)
    yield from (r"\smallskip", r"\setlength{\tabcolsep}{3pt}\renewcommand{\arraystretch}{1.2}")
    yield rf"\begin{{tabular}}{{{columns}}}"
    yield from (r"\hline", _latex_row(table.titles), r"\hline")
    for label, *cells in table.rows:
        name = r"\raggedright " * long + _in_latex(label.text)
        yield _latex_row([name, *map(_figure, cells)])
    yield from (r"\hline", r"\end{tabular}", r"\end{table}")


def _latex_row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _figure(cell: Entry) -> str:
    text = rf"\estimate{{{cell.text}}}{{{cell.interval}}}" if cell.interval else cell.text
    return text.replace("%", r"\%").replace("-", "$-$")


def _in_latex(text: str) -> str:
    """Escaped text in ASCII, since any other character may stop pdfLaTeX."""
    plain = printable(text).encode("ascii", "backslashreplace").decode()
    return "".join(LATEX_MARKS.get(character, character) for character in plain)
