"""Reads CSV as spreadsheets save it: a header row of column names, then one record per row."""

import csv
import itertools
import re
from collections import deque
from collections.abc import Iterator

from negjax.errors import FormatError, NegjaxError
from negjax.files import note_title
from negjax.formats.texts import TEXT, Text, find_column
from negjax.limits import MAX_LINE_LENGTH, MAX_TITLE_LINES
from negjax.text.document import Document

_DELIMITERS = ",;\t|"
_SEP_LINE = re.compile(r"sep=(.)\s*", re.IGNORECASE)  # Excel's way to declare the delimiter.
_BLANKS_AFTER_QUOTE = re.compile(r'(?<=")[ \t]+(?=[\r\n]*$)')  # Only at the end of a line.
_HEADER_SEARCH_LINES = MAX_TITLE_LINES + 1  # The titles, and the header itself.
_Row = tuple[str, list[str] | FormatError]  # A row's location, and its cells or its error.


def parse(
    lines: Iterator[str], source: str, column: str = "", preferred_delimiter: str = ","
) -> tuple[str, Iterator[Text | FormatError]]:
    """Returns the file's delimiter, and an iterator over each row's record or error.

    The header is the first row that names the text column. If several delimiters give such a row,
    the one that gives the most columns is chosen, and `preferred_delimiter` wins a tie.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    head = list(itertools.islice(lines, _HEADER_SEARCH_LINES + 20))
    text_column = column or TEXT
    declared = _SEP_LINE.fullmatch(head[0]) if head else None
    delimiters = declared[1] if declared else preferred_delimiter + _DELIMITERS
    first_row: list[str] = []
    for start in range(bool(declared), min(len(head), _HEADER_SEARCH_LINES)):
        headers = {d: next(csv.reader(head[start:], delimiter=d), []) for d in delimiters}
        candidates = [d for d in headers if find_column(headers[d], text_column) is not None]
        if candidates:
            delimiter = max(candidates, key=lambda d: len(headers[d]))
            rows_above = list(csv.reader(head[bool(declared) : start], delimiter=delimiter))
            width = max(len(headers[delimiter]), 2)
            if any(len(list(filter(None, row))) >= width for row in rows_above):
                # A full row above is no title. So this row is data that happens to have the
                # column's name in a cell.
                break
            for title in filter(any, rows_above):
                note_title(source, title[0])
            rows = _rows(itertools.chain(head[start:], lines), source, start, delimiter)
            return delimiter, _records(rows, text_column, delimiter)
        first_row = first_row or max(headers.values(), key=len)
    raise NegjaxError(
        f"{source}: there is no single column {text_column!r} among {str(first_row)[:200]}. Use "
        "--column to name the column that contains the text."
    )


def _rows(lines: Iterator[str], source: str, lines_before: int, delimiter: str) -> Iterator[_Row]:
    """Yields the rows, recovering from stray quotes.

    If a row has a stray quote, only its first line is reported as an error, and its other lines are
    parsed again as new rows. In a tab-separated file, the quote is read as ordinary text instead.
    """
    pushed_back: deque[str] = deque()
    row_lines: list[str] = []  # The lines that the CSV reader has consumed for the current row.

    def feed() -> Iterator[str]:
        while line := pushed_back.popleft() if pushed_back else next(lines, ""):
            row_lines.append(line)
            yield line

    while True:
        lines_before += len(row_lines)
        where = f"{source}:{lines_before + 1}"
        row_lines.clear()
        try:
            yield where, next(csv.reader(feed(), delimiter=delimiter, strict=True))
        except StopIteration:
            return
        except csv.Error as error:
            if (trimmed := _BLANKS_AFTER_QUOTE.sub("", row_lines[-1])) != row_lines[-1]:
                pushed_back.extendleft([trimmed, *reversed(row_lines[:-1])])
                row_lines.clear()
                continue
            pushed_back.extendleft(reversed(row_lines[1:]))
            del row_lines[1:]
            if delimiter == "\t":
                yield where, row_lines[0].rstrip("\r\n").split("\t")
            else:
                message = f"{where}: a stray quote ({error}). Double it, or close it."
                yield where, FormatError(message)


def _records(
    rows: Iterator[_Row], text_column: str, delimiter: str
) -> Iterator[Text | FormatError]:
    if isinstance(header := next(rows)[1], FormatError):
        raise header
    names = _unique_names(header)
    column = find_column(names, text_column) or text_column
    for where, cells in rows:
        if isinstance(cells, FormatError):
            yield cells
        elif len(names) > max(len(cells), 1) and not any(map(str.strip, cells)):
            continue
        elif any(map(str.strip, cells[len(names) :])) or 0 < len(cells) < len(names):
            yield FormatError(
                f"{where}: found {len(cells)} cells, but there are {len(names)} columns. Give "
                f"each row all its cells, and quote any cell that contains {delimiter!r}."
            )
        else:
            fields = dict(zip(names, cells or [""], strict=False))
            yield Text(Document(fields.get(column, "")), dict(fields), column, where)


def _unique_names(names: list[str]) -> list[str]:
    """Adds a number to each repeated column name, so that no column is lost."""
    used: dict[str, None] = {}  # An ordered set.
    for name in names:
        numbered = (f"{name}.{number}" for number in itertools.count(1))
        unique = name if name not in used else next(x for x in numbered if x not in used)
        used[unique] = None
    return list(used)
