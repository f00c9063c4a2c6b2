"""Tables as Markdown, LaTeX and CSV, escaped so that no cell is read as markup or a formula."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from negjax.views.markup import printable

# The characters to escape. A star after a digit and an underscore within a word are left alone,
# because they mean nothing to Markdown.
_MARKDOWN = re.compile(r"[\\`|\[\]&$~]|<(?![ \d])|(?<!\d)\*(?! )|\*(?=\w)|(?<![^\W_])_|_(?![^\W_])")
_FORMULA = re.compile(r"[\t\r]|\s*[-+=@]")
_NUMBER = re.compile(r"[-+]\d+([.,]\d+)?([eE][-+]?\d+)?")
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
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


@dataclass(frozen=True)
class Table:
    """A table. Its first `labels` columns are left-aligned text, and the rest are right-aligned."""

    title: str
    note: str
    heading: Sequence[str]
    rows: Sequence[Sequence[str | float]]
    labels: int = 1

    @property
    def alignment(self) -> str:
        """`l` or `r` for each column."""
        return "l" * self.labels + "r" * (len(self.heading) - self.labels)


def markdown(title: str, tables: Sequence[Table]) -> str:
    """Returns a Markdown page with a section for each table."""
    blocks = [f"# {markdown_text(title)}"]
    for table in tables:
        blocks += [
            f"## {markdown_text(table.title)}",
            markdown_text(table.note),
            markdown_table(table),
        ]
    return "\n\n".join(blocks) + "\n"


def markdown_table(table: Table) -> str:
    """Returns a table's heading and rows."""
    rule = ["---" if side == "l" else "--:" for side in table.alignment]
    rows = (table.heading, rule, *table.rows)
    return "\n".join(f"| {' | '.join(map(markdown_text, row))} |" for row in rows)


def markdown_text(value: object) -> str:
    """Escapes a value, so that Markdown shows it as it is."""
    return _MARKDOWN.sub(r"\\\g<0>", printable(str(value)))


def latex(tables: Sequence[Table]) -> str:
    """Returns a LaTeX `table*` environment for each table, to paste or include in a paper."""

    def text(cell: object) -> str:
        return "".join(_LATEX.get(c, c) for c in printable(str(cell))).replace("--", "-{}-")

    def line(row: Sequence[object]) -> str:
        return " & ".join(map(text, row)) + r" \\"

    lines = [r"% Needs \usepackage{adjustbox,booktabs}."]
    for table in tables:
        lines += ["", r"\begin{table*}", r"\centering", r"\begin{adjustbox}{max width=\textwidth}"]
        lines += [rf"\begin{{tabular}}{{{table.alignment}}}", r"\toprule", line(table.heading)]
        lines += [r"\midrule", *map(line, table.rows), r"\bottomrule", r"\end{tabular}"]
        lines += [r"\end{adjustbox}", rf"\caption{{{text(f'{table.title}. {table.note}')}}}"]
        lines += [r"\end{table*}"]
    return "\n".join(lines) + "\n"


def aligned(rows: Sequence[Sequence[object]], labels: int = 1) -> list[str]:
    """Returns lines for a terminal. The first `labels` columns are aligned to the left."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    formats = [f"{'<' if index < labels else '>'}{width}" for index, width in enumerate(widths)]
    return ["  ".join(map(format, row, formats)).rstrip() for row in cells]


def spreadsheet(table: Table) -> str:
    """The table as CSV."""
    return "".join(map(csv_line, (table.heading, *table.rows)))


def csv_line(cells: Iterable[object], delimiter: str = ",") -> str:
    """Returns a CSV row, with an apostrophe before text that a spreadsheet would evaluate."""
    escaped = [
        f"'{x}" if isinstance(x, str) and _FORMULA.match(x) and not _NUMBER.fullmatch(x) else x
        for x in cells
    ]
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter).writerow(escaped)
    return stream.getvalue()
