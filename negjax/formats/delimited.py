"""Reads CSV and TSV as spreadsheets save them: a header of column names, then a record per row."""

import contextlib
import csv
import itertools
import logging
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence

from negjax.errors import FormatError, or_raise
from negjax.files import note_title, nul_error
from negjax.formats import tables
from negjax.formats.texts import TEXT, Text, text_columns
from negjax.limits import MAX_LINE_LENGTH, MAX_LINES_ABOVE_HEADER, MAX_ROWS
from negjax.streams import groups

_DELIMITERS = ",;\t|"
_SEP_LINE = re.compile(r"sep=(.)\s*", re.IGNORECASE)  # Excel's way to declare the delimiter.
_BLANKS_AFTER_QUOTE = re.compile(r'"[ \t]+([\r\n]*)$')  # Only at the end of a line.
_INCH_MARK = re.compile(r'\d"(?!")')
_THOUSANDS = re.compile(r"\d{1,3},\d{3}\b")
_MAX_HEADER_LINES = 20  # A column's name may have line breaks in it.
_HEAD_SIZE = 1_000_000  # The characters in which to look for the header.

_log = logging.getLogger(__name__)


def parse(
    lines: Iterator[str], source: str, column: str = "", preferred_delimiter: str = ","
) -> tuple[str, Iterator[Text | FormatError]]:
    """Returns the file's delimiter, and an iterator over each row's record or error.

    If several delimiters give a header with the text column, the one that gives the most columns
    is chosen, and `preferred_delimiter` wins a tie.
    """
    head, declared = _head(lines)
    text_column = column or TEXT
    candidates = []
    first_row: list[str] = []
    for delimiter in declared or preferred_delimiter + _DELIMITERS:
        rows = _row_from_each_line(head, delimiter)
        if (index := tables.header_index(rows, text_column)) is not None:
            candidates.append((index, delimiter, rows))
        first_row = max(first_row, next(filter(any, rows), []), key=len)
    if not first_row:
        raise FormatError(f"{source}: this table is empty, without even a header. Check the path.")
    if not candidates:
        raise tables.no_text_column(source, text_column, first_row)
    index, delimiter, rows = min(candidates, key=lambda x: (x[0], -len(x[2][x[0]])))
    for title in filter(any, rows[:index]):
        note_title(source, title[0].partition("\n")[0])
    reader = _RowReader(itertools.chain(head[index:], lines), source, index, delimiter)
    names = tables.unique_names(or_raise(reader.read() or []), source)
    if not (keys := text_columns(names, text_column)):
        raise tables.no_text_column(source, text_column, names)
    return delimiter, _records(reader, names, keys)


def parse_without_header(
    lines: Iterator[str], source: str, column: str = "", preferred_delimiter: str = ","
) -> tuple[str, Iterator[Text | FormatError]]:
    """Does what `parse` does, for a table whose first row is data. `column` is a number."""
    reader = _reader_without_header(lines, source, preferred_delimiter)
    names = tables.numbered_names(source, reader.width, column)
    return reader.delimiter, _records(reader, names, [TEXT])


def read_rows(
    lines: Iterator[str], source: str, preferred_delimiter: str = ","
) -> Iterator[tuple[str, list[str]]]:
    """Yields the location and cells of every row, titles and header included."""
    reader = _reader_without_header(lines, source, preferred_delimiter)
    while (cells := reader.read()) is not None:
        yield reader.where, or_raise(cells)


def _reader_without_header(lines: Iterator[str], source: str, preferred: str) -> "_RowReader":
    """Chooses the delimiter that gives the most rows one width.

    It must split half of the rows, and a comma must split all those of a TSV file.
    """
    head, declared = _head(lines)
    best = (0, declared or preferred, 1)  # The rows of one width, the delimiter, and that width.
    # A cell is likelier to have a comma in it than another delimiter, so the comma loses a tie.
    for delimiter in declared or "\t;|,":
        with contextlib.suppress(csv.Error):
            rows = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
            widths = Counter(len(row) for row in rows if row)
            total = widths.total()
            allowance = 0 if delimiter == "," != preferred else total / 2
            if widths.pop(1, 0) <= allowance and widths:
                ((width, count),) = widths.most_common(1)
                best = max(best, (count, delimiter, width), key=lambda choice: choice[0])
    _, delimiter, width = best
    reader = _RowReader(itertools.chain(head, lines), source, 0, delimiter)
    reader.width = width
    return reader


def regular_rows(lines: Sequence[str]) -> tuple[str, list[list[str]]] | None:
    """The delimiter and the rows, if these lines are a table with two or more columns."""
    for delimiter in "\t,;|":
        try:
            rows = list(filter(any, csv.reader(lines, delimiter=delimiter)))
        except csv.Error:
            continue
        regular = [row for row in rows if len(row) == len(rows[0]) > 1]
        if len(regular) >= max(0.8 * len(rows), 2) and all(rows[0][1:]):
            return delimiter, regular
    return None


def _head(lines: Iterator[str]) -> tuple[list[str], str]:
    """Returns the first lines, and the delimiter if the very first declares one."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    first_lines = itertools.islice(lines, MAX_LINES_ABOVE_HEADER + _MAX_HEADER_LINES)
    head = next(groups(first_lines, len, _HEAD_SIZE + 1), [])
    declared = _SEP_LINE.fullmatch(head[0]) if head else None
    if declared and declared[1] not in '" \r':
        return ["\n", *head[1:]], declared[1]
    return head, ""


def _row_from_each_line(head: list[str], delimiter: str) -> list[list[str]]:
    """Parses a row from each line on, since a title may have a quote that is never closed."""
    lines = [line[:_HEAD_SIZE] for line in head]
    starts = range(min(len(lines), MAX_LINES_ABOVE_HEADER + 1))
    readers = (csv.reader(lines[i:], delimiter=delimiter, skipinitialspace=True) for i in starts)
    return [next(reader, []) for reader in readers]


class _RowReader:
    """Reads rows with the `csv` module, so that a stray quote costs no other row.

    If a row has a stray quote, only its first line is an error, and its other lines are parsed
    again as new rows. In a tab-separated file, the quote is read as ordinary text instead.
    """

    def __init__(
        self, lines: Iterator[str], source: str, lines_before: int, delimiter: str
    ) -> None:
        self.delimiter = delimiter
        self.width = 0  # The number of columns, once the header has been read.
        self._lines = lines
        self._source = source
        self._lines_before = lines_before
        self._row_lines: list[str] = []  # The lines that the current row has consumed.
        self._pushed_back: deque[str] = deque()
        self._failed_until = 0  # A quote that is open at a line before this is known not to close.
        self._space_before_quote = re.compile(rf'{re.escape(delimiter)} +"')
        self._has_spaced_header = False
        self._has_read_a_row = False
        self._has_quoted_header = False
        self._has_cell_of_lines = False

    @property
    def where(self) -> str:
        """The location of the latest row."""
        return f"{self._source}:{self._lines_before + 1}"

    def read(self) -> list[str] | FormatError | None:
        """Returns the next row's cells or its error, or None at the end of the file."""
        self._lines_before += len(self._row_lines)
        self._row_lines = []
        cells = self._parse(skip_spaces=False)
        if cells is not None and self._has_space_before_quote(cells):
            self._push_back(0)
            cells = self._parse(skip_spaces=True)
        if isinstance(cells, list) and len(self._row_lines) > 1:
            if self._has_swallowed_rows():
                return self._swallowed_rows()
            self._has_cell_of_lines = True
        if isinstance(cells, csv.Error):
            self._failed_until = max(self._failed_until, self._lines_before + len(self._row_lines))
            return self._stray_quote(str(cells))
        if cells and not self._has_read_a_row:
            first_line = self._row_lines[0]
            self._has_read_a_row = True
            self.width = self.width or len(cells)
            self._has_spaced_header = f"{self.delimiter} " in first_line
            self._has_quoted_header = first_line.startswith('"')
        return cells

    def _parse(self, skip_spaces: bool, may_trim: bool = True) -> list[str] | csv.Error | None:
        """Parses a row. If blanks after its closing quote make that fail, they are trimmed."""
        options = {"delimiter": self.delimiter, "skipinitialspace": skip_spaces, "strict": True}
        try:
            return next(csv.reader(self._feed(), **options), None)  # type: ignore[arg-type]
        except csv.Error as error:
            trimmed = _BLANKS_AFTER_QUOTE.sub(r'"\1', self._row_lines[-1])
            if not may_trim or trimmed == self._row_lines[-1]:
                return error
        self._row_lines[-1] = trimmed
        self._push_back(0)
        return self._parse(skip_spaces, may_trim=False)

    def _feed(self) -> Iterator[str]:
        """Yields the lines of one row. It ends early where an open quote cannot be a real one."""
        size = 0
        while line := self._pushed_back.popleft() if self._pushed_back else next(self._lines, ""):
            self._row_lines.append(line)
            yield line
            size += len(line)
            is_too_long = size > MAX_LINE_LENGTH or len(self._row_lines) >= 10 * MAX_ROWS
            if is_too_long or self._lines_before + len(self._row_lines) < self._failed_until - 1:
                return

    def _push_back(self, kept: int) -> None:
        self._pushed_back.extendleft(reversed(self._row_lines[kept:]))
        del self._row_lines[kept:]

    def _has_space_before_quote(self, cells: list[str] | csv.Error) -> bool:
        """Whether the row was typed as `1, "a, b"`, in which the `csv` module sees no quoting."""
        if self.delimiter == "\t" or not self._space_before_quote.search(self._row_lines[0]):
            return False
        if isinstance(cells, csv.Error) or not self._has_read_a_row:
            return not self._has_read_a_row
        stripped = [cell.strip() for cell in cells if cell.startswith(" ")]
        opened = [cell for cell in stripped if cell.startswith('"')]
        has_split_quote = any(x.count('"') % 2 for x in opened) and cells[-1].endswith('"')
        if len(cells) != self.width or has_split_quote:
            return bool(opened)
        return self._has_spaced_header and any(
            cell.endswith('"') or cell.count('"') % 2 for cell in opened
        )

    def _has_swallowed_rows(self) -> bool:
        """Whether a quoted cell's lines are likely to be rows that lie between two stray quotes."""
        lines = [line for line in self._row_lines if line.strip()]
        rows = [line.rstrip("\r\n").split(self.delimiter) for line in lines]
        if len(rows) < 2 or any(len(row) != self.width for row in rows[1:]):
            return False
        # A spreadsheet doubles the quotes in a cell, and ends only its rows with CRLF.
        has_two_endings = lines[-1].endswith("\r\n") and not lines[0].endswith("\r\n")
        if self._has_quoted_header or has_two_endings or any('""' in line for line in lines):
            return False
        if self.delimiter == "," and any(map(self._has_comma_of_prose, lines[1:])):
            return False
        if self.width > 1 and len(rows[0]) >= self.width and _have_ids(rows):
            return True
        is_one_text = len(lines) < len(self._row_lines) or lines[0].rstrip().endswith(":")
        return bool(_INCH_MARK.search(lines[-1])) and not (is_one_text or self._has_cell_of_lines)

    def _has_comma_of_prose(self, line: str) -> bool:
        has_only_spaced_commas = 0 < line.count(",") == line.count(", ")
        return bool(_THOUSANDS.match(line)) or (
            has_only_spaced_commas and not self._has_spaced_header
        )

    def _swallowed_rows(self) -> list[str] | FormatError:
        last_line = self._lines_before + len(self._row_lines)
        rows = [line.split("\t") for line in self._row_lines if line.strip()]
        self._push_back(1)
        if self.delimiter == "\t" and self.width > 1 and _have_ids(rows):
            _log.warning("%s: the quote is read as text, since whole rows follow it.", self.where)
            return self._row_lines[0].rstrip("\r\n").split("\t")
        return FormatError(
            f"{self.where}: a quote opens here and closes on line {last_line}, but the lines look "
            "like separate rows. If they are, remove the quote. If they are one cell, save the "
            "table with every cell quoted, or as XLSX."
        )

    def _stray_quote(self, cause: str) -> list[str] | FormatError:
        self._push_back(1)
        if self.delimiter != "\t":
            return FormatError(f"{self.where}: a stray quote ({cause}). Double it, or close it.")
        return self._row_lines[0].rstrip("\r\n").split("\t")


def _have_ids(rows: list[list[str]]) -> bool:
    """Whether the cells of a column beside the quoted one look alike, as ids do."""
    cells = [row[-1 if rows[0][0].startswith('"') else 0].strip() for row in rows]
    looks = {(any(map(str.isdigit, x)), " " in x, x[:1].isupper()) for x in cells}
    has_digits, _, _ = next(iter(looks))
    return len(looks) == 1 and (has_digits or len(rows) > 2 or len(rows[-1]) > 2)


def _records(reader: _RowReader, names: list[str], keys: list[str]) -> Iterator[Text | FormatError]:
    while (cells := reader.read()) is not None:
        if isinstance(cells, FormatError):
            yield cells
        elif any("\0" in cell for cell in cells):
            yield nul_error(reader.where)
        elif len(names) > max(len(cells), 1) and "".join(cells).strip() in ("", "```"):
            continue  # A blank line, or the end of a Markdown code block.
        elif any(map(str.strip, cells[len(names) :])) or 0 < len(cells) < len(names):
            yield FormatError(
                f"{reader.where}: found {len(cells)} cells, but there are {len(names)} columns. "
                f"Give each row all its cells, and quote any cell that contains "
                f"{reader.delimiter!r}."
            )
        else:
            fields = dict(zip(names, cells or [""], strict=False))
            yield tables.text_record(fields, keys, reader.where)
