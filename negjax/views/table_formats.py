"""Tables as Markdown and CSV, escaped so that no cell is read as markup or a formula."""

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


@dataclass(frozen=True)
class Table:
    """A table. Its first `labels` columns are left-aligned text, and the rest are right-aligned.

    In the first `grouped_by` columns, a cell that repeats the one above is shown as blank.
    """

    title: str
    note: str
    heading: Sequence[str]
    rows: Sequence[Sequence[str | float]]
    labels: int = 1
    grouped_by: int = 0

    @property
    def shown_rows(self) -> list[list[str | float]]:
        """The rows, with blanks as far as each begins like the one above."""
        rows = [list(row) for row in self.rows]
        for shown, row, above in zip(rows[1:], self.rows[1:], self.rows, strict=False):
            for length in range(1, self.grouped_by + 1):
                if row[:length] == above[:length]:
                    shown[length - 1] = ""
        return rows

    @property
    def alignment(self) -> str:
        """`l` or `r` for each column."""
        return "l" * self.labels + "r" * (len(self.heading) - self.labels)


def markdown(title: str, tables: Sequence[Table]) -> str:
    """Returns a Markdown page with a section for each table."""
    blocks = [f"# {markdown_text(title)}"]
    for table in tables:
        heading = f"## {markdown_text(table.title)}"
        blocks += [heading, markdown_text(table.note), markdown_table(table)]
    return "\n\n".join(blocks) + "\n"


def markdown_table(table: Table) -> str:
    """Returns a table's heading and rows."""
    rule = ["---" if side == "l" else "--:" for side in table.alignment]
    rows = (table.heading, rule, *table.shown_rows)
    return "\n".join(f"| {' | '.join(map(markdown_text, row))} |" for row in rows)


def markdown_text(value: object) -> str:
    """Escapes a value, so that Markdown shows it as it is."""
    return _MARKDOWN.sub(r"\\\g<0>", printable(str(value)))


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
