"""Tables as LaTeX, at a legible size for a two-column page.

Nothing is scaled. Long text wraps, and a table that is too wide or too long is cut into several.
Widths are estimated in characters, and written as shares of the page's width.
"""

import math
import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from negjax.streams import groups
from negjax.views.markup import printable
from negjax.views.table_formats import Table

_PAGE_WIDTH = 112  # The digits of \scriptsize that fit into 16 cm.
_PAGE_LINES = 56
_COLUMN_GAP = 1
_WIDEST_FIGURE = 16  # A longer cell wraps.
_WIDTH_OF_LABELS = 32  # At least so much is kept for the label columns, if they need it.
_FLOATS = 12  # LaTeX holds back only a few more than this.
_ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # At the start of a row, [ or * would be read as part of the preceding line break.
    "*": "{*}",
    "±": r"$\pm$",
    "°": r"$^\circ$",
}
_LETTERS = "æÆøØßłŁœŒ\u2013\u2014\u2018\u2019\u201c\u201d…"
_ACCENTS = "\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327"
_BREAK = re.compile(r"(?<=[/_=])(?=\w)|(?<=[^\W_]{12})(?=[^\W_]{4})")
_BEGINNING = r"""% Compile this file as it is, or \input it in a paper. It needs no package.
\makeatletter
\ifx\@nodocument\relax
  \def\negjaxbegin{}\def\negjaxend{}
\else
  \def\negjaxbegin{\documentclass[twocolumn]{article}\begin{document}}
  \def\negjaxend{\end{document}}
\fi
\makeatother
\negjaxbegin
\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}
\providecommand{\bottomrule}{\hline}"""


def latex(tables: Sequence[Table]) -> str:
    """Returns a `table*` environment for each table, or for each part of a large one."""
    lines = [_BEGINNING]
    parts = (part for table in tables for part in _parts(table))
    for number, (table, widths) in enumerate(parts, start=1):
        lines += ["", *_environment(table, widths), *[r"\clearpage"] * (number % _FLOATS == 0)]
    return "\n".join([*lines, "", r"\negjaxend", ""])


def _parts(table: Table) -> Iterator[tuple[Table, list[int]]]:
    """Yields tables that each fit on a page, with the widths of their columns."""
    widths = list(map(_natural_width, zip(table.heading, *table.rows, strict=True)))
    widths[table.labels :] = [min(width, _WIDEST_FIGURE) for width in widths[table.labels :]]
    spanning = min(table.grouped_by, 1)  # This column's cells get rows of their own.
    labels = widths[spanning : table.labels]
    room = _PAGE_WIDTH - min(_total(labels), _WIDTH_OF_LABELS)
    title, note = table.title, table.note
    for own in _side_by_side(range(table.labels, len(widths)), widths, table.heading, room):
        figures = widths[own.start : own.stop]
        fitted = [*_narrowed(labels, _PAGE_WIDTH - _total(figures)), *figures]
        columns = [*range(table.labels), *own]
        heading = [table.heading[column] for column in columns]
        rows = [[str(row[column]) for column in columns] for row in table.rows]
        height = partial(_height, first=spanning, widths=fitted)
        lines = sum(map(height, rows)) + spanning * len({row[0] for row in rows})
        for page in groups(rows, height, math.ceil(lines / max(math.ceil(lines / _PAGE_LINES), 1))):
            yield replace(table, title=title, note=note, heading=heading, rows=page), fitted
            title, note = f"{table.title}, continued", ""


def _natural_width(column: Sequence[object]) -> int:
    """A heading wraps at any space, and its capitals are wider than digits."""
    heading, *cells = map(str, column)
    return max([len(word) + 1 for word in heading.split()] + [len(cell) for cell in cells])


def _total(widths: Sequence[int]) -> int:
    return sum(widths) + _COLUMN_GAP * len(widths)


def _side_by_side(
    columns: range, widths: Sequence[int], headings: Sequence[str], room: int
) -> list[range]:
    """Halves columns until they fit, if possible where the headings' first word changes."""
    if len(columns) < 2 or _total(widths[columns.start : columns.stop]) <= room:
        return [columns]
    first_words = [headings[column].partition(" ")[0] for column in columns]

    def cost(cut: int) -> float:
        return abs(cut - len(columns) / 2) + 2 * (first_words[cut - 1] == first_words[cut])

    cut = min(range(1, len(columns)), key=cost)
    halves = columns[:cut], columns[cut:]
    return [part for half in halves for part in _side_by_side(half, widths, headings, room)]


def _narrowed(widths: Sequence[int], room: int) -> list[int]:
    """Narrows the widest columns until all fit."""
    widest = min(max(widths, default=0), room)
    while _total(narrowed := [min(width, widest) for width in widths]) > room:
        widest -= 1
    return narrowed


def _height(row: Sequence[str], first: int, widths: Sequence[int]) -> int:
    cells = zip(row[first:], widths, strict=True)
    return max(len(textwrap.wrap(cell, max(width, 1))) for cell, width in cells)


def _environment(table: Table, widths: Sequence[int]) -> list[str]:
    first = len(table.heading) - len(widths)
    sides = [r"\raggedright " if side == "l" else r"\raggedleft " for side in table.alignment]

    def line(row: Sequence[object]) -> str:
        cells = [side + _text(cell) for side, cell in zip(sides, row, strict=True)]
        return " & ".join(cells[first:]) + r" \tabularnewline"

    body = []
    for row in table.shown_rows:
        if first and row[0]:
            spanning = rf"\multicolumn{{{len(widths)}}}{{@{{}}p{{0.98\textwidth}}@{{}}}}"
            body += [r"\midrule", rf"{spanning}{{\itshape {_text(row[0])}}} \tabularnewline"]
        body.append(line(row))
    columns = "".join(rf"p{{{width / _PAGE_WIDTH:.3f}\textwidth}}" for width in widths)
    gap = _COLUMN_GAP / 2 / _PAGE_WIDTH
    return [
        r"\begin{table*}[!tp]",
        rf"\centering\scriptsize\setlength{{\tabcolsep}}{{{gap:.4f}\textwidth}}",
        rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}",
        *(r"\toprule", line(table.heading), *[r"\midrule"] * (not first), *body),
        *(r"\bottomrule", r"\end{tabular}"),
        rf"\caption{{{_text(f'{table.title}. {table.note}'.strip())}}}",
        r"\end{table*}",
    ]


def _text(cell: object) -> str:
    """Escapes a text, and lets a long path or flag in it break."""
    pieces = ("".join(map(_character, x)) for x in _BREAK.split(printable(str(cell))))
    return r"\allowbreak{}".join(pieces).replace("--", "-{}-")


def _character(character: str) -> str:
    """Spells out a character that LaTeX's default font lacks, since it would stop compiling."""
    base, *accents = list(unicodedata.normalize("NFD", character))
    is_latin = character < "\u0180" and base.isascii() and set(accents) <= set(_ACCENTS)
    if character in _ESCAPES or character in _LETTERS or is_latin:
        return _ESCAPES.get(character, character)
    return f"U+{ord(character):04X}\\allowbreak{{}}"
