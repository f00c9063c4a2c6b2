"""What CSV, XLSX and Parquet share: finding a table's header and its column of text."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from negjax.errors import FormatError
from negjax.formats.texts import Text, find_column
from negjax.limits import MAX_COLUMNS
from negjax.text.document import Document


def header_index(rows: Sequence[Sequence[str]], text_column: str) -> int | None:
    """Finds the header among a table's first rows: it is the first row that names the text column.

    The rows above it must look like titles. Otherwise it is a row of data that happens to have the
    column's name in a cell, and the table has no such column.
    """
    named = [i for i, row in enumerate(rows) if find_column(list(row), text_column) is not None]
    if not named:
        return None
    # A comment may list the columns too. But a header may begin with #, as in "#id,text".
    index = named[0]
    if rows[index][0].startswith("# ") and len(named) > 1 and _has_only_titles(rows, named[1]):
        index = named[1]
    return index if _has_only_titles(rows, index) else None


def _has_only_titles(rows: Sequence[Sequence[str]], index: int) -> bool:
    """Whether the rows above `index` are blank, short, comments or labels, or are set apart."""
    width = max(len(list(filter(None, rows[index]))), 2)
    full_rows = [row for row in rows[:index] if len(list(filter(None, row))) >= width]
    if all(_is_comment(row) or row[0].rstrip().endswith(":") for row in full_rows):
        return True
    has_data_below = index + 1 < len(rows) and any(rows[index + 1])
    return not any(rows[index - 1]) and has_data_below and not _is_numbered(rows[index])


def _is_comment(row: Sequence[str]) -> bool:
    return row[0].lstrip().startswith("#")


def _is_numbered(row: Sequence[str]) -> bool:
    return row[0].strip().isdigit()


def no_text_column(source: str, text_column: str, names: Sequence[str]) -> FormatError:
    """Builds the error for a table that lacks the text column."""
    return FormatError(
        f"{source}: there is no single column {text_column!r} among {str(list(names))[:200]}. Use "
        "--column to name the column that contains the text."
    )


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


def text_record(fields: dict[str, Any], column: str, where: str) -> Text:
    """Makes a record of a row. A missing text is read as empty, and a number as its digits."""
    value = fields.get(column)
    text = "" if value is None else str(value)
    return Text(Document(text), fields if value is None else fields | {column: text}, column, where)
