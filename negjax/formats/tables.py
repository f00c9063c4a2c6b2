"""What CSV, XLSX and Parquet share: finding a table's header and its column of text."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from negjax.errors import FormatError
from negjax.formats.texts import TEXT, Text, text_columns
from negjax.limits import MAX_COLUMNS
from negjax.text.document import Document

_FORMULA_ESCAPE = re.compile(r"^'(?=[\t\r]|\s*[-+=@])")


class NoColumnError(FormatError):
    """A table lacks the column that was asked for."""


def header_index(rows: Sequence[Sequence[str]], text_column: str) -> int | None:
    """Finds the header among a table's first rows: it is the first row that names the text column.

    The rows above it must look like titles. Otherwise it is a row of data that happens to have the
    column's name in a cell, and the table has no such column.
    """
    named = [i for i, row in enumerate(rows) if text_columns(list(row), text_column)]
    if not named:
        return None
    index = named[0]
    if len(named) > 1 and _is_title_of(rows, index, named[1]):
        index = named[1]
    return index if _has_only_titles(rows, index) else None


def _is_title_of(rows: Sequence[Sequence[str]], first: int, second: int) -> bool:
    """Whether the first row only mentions the text column, and the second row is the header."""
    if _is_numbered(rows[second]):
        return False
    lists_the_columns = _is_comment(rows[first]) and rows[first][1:] == rows[second][1:]
    is_set_apart = not any(rows[second - 1]) and len(rows[first]) != len(rows[second])
    return lists_the_columns or is_set_apart


def _has_only_titles(rows: Sequence[Sequence[str]], index: int) -> bool:
    """Whether the rows above `index` are titles, and not a header and its data."""
    above = list(filter(any, rows[:index]))
    if above and _is_numbered(rows[index]):
        return False
    width = max(len(list(filter(None, rows[index]))), 2)
    full_rows = [row for row in above if len(list(filter(None, row))) >= width]
    if all(_is_comment(row) or row[0].rstrip().endswith(":") for row in full_rows):
        return True
    # A title may have as many cells as the header. A blank line, or numbered rows, then show it.
    below = rows[index + 1] if index + 1 < len(rows) else []
    return any(below) and (not any(rows[index - 1]) or _is_numbered(below))


def _is_comment(row: Sequence[str]) -> bool:
    return row[0].lstrip().startswith(("#", "//"))


def _is_numbered(row: Sequence[str]) -> bool:
    return row[0].strip().isdigit()


def no_text_column(source: str, text_column: str, names: Sequence[str]) -> FormatError:
    """Builds the error for a table that lacks the text column."""
    return NoColumnError(
        f"{source}: there is no single column {text_column!r} among {str(list(names))[:200]}. Use "
        "--column to name the column that contains the text. If the table has no header, add "
        "--noheader."
    )


def numbered_names(source: str, width: int, column: str) -> list[str]:
    """Names the columns of a table without a header. The one of the given number is `text`."""
    numbers = [str(number) for number in range(1, width + 1)]
    if (column := column or ("1" if width == 1 else "")) not in numbers:
        raise FormatError(
            f"{source}: this table has {width} column(s) and no header. Give the number of the "
            f"column that contains the text, as in --column={width}."
        )
    return unique_names([TEXT if x == column else f"column_{x}" for x in numbers], source)


def unique_names(names: Sequence[str], source: str) -> list[str]:
    """Adds a number to each repeated column name, so that no column is lost."""
    if len(names) > MAX_COLUMNS:
        raise FormatError(f"{source}: has over {MAX_COLUMNS:,} columns. Check that it is a table.")
    used: dict[str, None] = {}  # An ordered set.
    repeats: Counter[str] = Counter()
    for name in names:
        unique = name
        while unique in used:
            repeats[name] += 1
            unique = f"{name}.{repeats[name]}"
        used[unique] = None
    return list(used)


def as_cells(row: Sequence[object]) -> list[str]:
    """A row's values as text. A missing value is empty."""
    return ["" if value is None else str(value) for value in row]


def unescape_formula(cell: str) -> str:
    """Removes the apostrophe that CSV output puts before what a spreadsheet would evaluate."""
    return _FORMULA_ESCAPE.sub("", cell)


def text_record(fields: dict[str, Any], columns: Sequence[str], where: str) -> Text:
    """Makes a record of a row. A missing text is read as empty, and a number as its digits."""
    filled = {name: str(fields[name]) for name in columns if fields.get(name) is not None}
    others = {name: filled.get(name, "") for name in columns[1:]}
    document = Document(filled.get(columns[0], ""))
    return Text(document, fields | filled, columns[0], where, others=others)
