"""Reads Excel workbooks. Each sheet that has the text column gives a record for each row."""

import contextlib
import datetime
import functools
import itertools
import logging
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree
from xml.parsers import expat

from negjax.errors import FormatError, NegjaxError
from negjax.files import Content, note_title
from negjax.formats import tables
from negjax.formats.texts import TEXT, Text, text_columns
from negjax.limits import (
    MAX_LINES_ABOVE_HEADER,
    MAX_SHARED_STRINGS_SIZE,
    MAX_SHEET_ROWS,
    MAX_WORKBOOK_PART_SIZE,
)

# No program escapes an ASCII letter or digit, so `_x0041_` is a part of someone's text.
_ESCAPE = re.compile(r"_x(?!00(?:3\d|[46][1-9A-F]|[57][\dA]))([\dA-F]{4})_", re.IGNORECASE)
# The parts of a number format that shows an id, such as 000000, 000-00-0000 or "P"0000.
_ID_FORMAT_PART = re.compile(r'"[^"]*"|\\.|[-0# ()/]')

_log = logging.getLogger(__name__)


def parse(content: Content, column: str = "", header: bool = True) -> Iterator[Text | FormatError]:
    """Yields the records of the visible sheets. If several have any, each names its `sheet`.

    Without a `header`, the first row is data, and `column` is a number.
    """
    text_column = column if column and header else TEXT
    workbook = Workbook(content)
    heads = {sheet: _head(workbook.rows(sheet)) for sheet in workbook.sheets}
    heads = {sheet: head for sheet, head in heads.items() if any(map(any, head))}
    found: dict[str, tuple[int, list[str]]] = {}  # The rows above the data, and the column names.
    for sheet, head in heads.items():
        source = f"{content.name}[{sheet}]"
        if not header:
            found[sheet] = 0, tables.numbered_names(source, _width(head), column)
        elif (index := tables.header_index(head, text_column)) is not None:
            found[sheet] = index + 1, tables.unique_names(head[index], source)
            for title in filter(any, head[:index]):
                note_title(source, next(filter(None, title)))
    if not found:
        first_rows = (row for head in heads.values() for row in head if any(row))
        raise tables.no_text_column(content.name, text_column, next(first_rows, []))
    widths = {_width([names]) for _, names in found.values()}
    for sheet, head in heads.items():
        source = f"{content.name}[{sheet}]"
        if sheet in found:
            start, names = found[sheet]
            keys = text_columns(names, text_column) or [text_column]
            for number, row in itertools.islice(enumerate(workbook.rows(sheet), 1), start, None):
                if any(value is not None for value in row):
                    record = tables.text_record(_fields(names, row), keys, f"{source}:{number}")
                    yield record.with_field("sheet", sheet) if len(found) > 1 else record
        elif _width(head) in widths and sum(map(any, head)) > 1:
            yield FormatError(
                f"{source}: this sheet has as many columns as one that is read, but none is "
                f"{text_column!r}. Give it the same header, or hide it."
            )
        else:
            _log.warning("%s: this sheet is not read, as it has no column %r.", source, text_column)


def _head(rows: Iterator[list[Any]]) -> list[list[str]]:
    return list(map(tables.as_cells, itertools.islice(rows, MAX_LINES_ABOVE_HEADER + 1)))


def _width(rows: list[list[str]]) -> int:
    return max((number for row in rows for number, cell in enumerate(row, 1) if cell), default=0)


def _fields(names: list[str], row: list[Any]) -> dict[str, Any]:
    """Names a row's values. A value beyond the header is named by its column's number."""
    fields = dict(zip(names, itertools.chain(row, itertools.repeat(None)), strict=False))
    beyond = enumerate(row[len(names) :], start=len(names) + 1)
    return fields | {f"column_{number}": value for number, value in beyond if value is not None}


def _check_size(content: Content) -> None:
    """Refuses a workbook whose parts would fill the memory. Only its sheets are streamed."""
    for part in zipfile.ZipFile(content.stream).infolist():
        is_strings = "sharedstrings" in part.filename.lower()
        limit = MAX_SHARED_STRINGS_SIZE if is_strings else MAX_WORKBOOK_PART_SIZE
        is_loaded = is_strings or part.filename.endswith(("styles.xml", "workbook.xml", ".rels"))
        if is_loaded and part.file_size > limit:
            raise FormatError(
                f"{content.name}: its part {part.filename} has over {limit:,} bytes. Save the "
                "sheet as CSV."
            )


class Workbook:
    """The values of a workbook's cells, as its user sees them.

    Attributes:
        sheets: The names of the sheets that are not hidden.
    """

    def __init__(self, content: Content) -> None:
        self._content = content
        with _reading(content.name):
            _check_size(content)
            self._reader = _open(content, data_only=False)
        self.sheets = [x.title for x in self._reader.wb.worksheets if x.sheet_state == "visible"]
        self._merged_ranges = functools.cache(self._read_merged_ranges)

    def rows(self, sheet: str) -> Iterator[list[Any]]:
        """Yields a sheet's rows, blank ones included. A merged cell is in each of its rows."""
        with _reading(self._content.name):
            ranges = self._merged_ranges(sheet)
            merged: dict[int, tuple[Any, int]] = {}  # By column, a value and its last row.
            for number, row in enumerate(self._values(sheet), start=1):
                merged = {index: x for index, x in merged.items() if number <= x[1]}
                if any(value is not None for value in row):
                    for index, (value, _) in merged.items():
                        row += [None] * (index + 1 - len(row))
                        row[index] = value
                for index, last_row in ranges.get(number, ()):
                    if index < len(row):
                        merged[index] = row[index], last_row
                yield row

    @functools.cached_property
    def _results(self) -> Any:
        """openpyxl gives either formulas or their results, so results take a second reading."""
        return _open(self._content, data_only=True).wb

    def _values(self, sheet: str) -> Iterator[list[Any]]:
        """Yields each row's values.

        A formula gives the result that was saved with it. If none was, as when a program has stored
        a text that begins with `=`, it gives its own text.
        """
        result_rows = None
        for index, row in enumerate(_cells(self._reader.wb[sheet])):
            if index >= MAX_SHEET_ROWS:
                raise ValueError(f"a sheet has over {MAX_SHEET_ROWS:,} rows")
            if result_rows is None and any(cell.data_type == "f" for cell in row):
                result_rows = itertools.islice(_cells(self._results[sheet]), index, None)
            results = row if result_rows is None else next(result_rows)
            yield [_shown(b if a.value is None else a) for a, b in zip(results, row, strict=True)]

    def _read_merged_ranges(self, sheet: str) -> dict[int, list[tuple[int, int]]]:
        """For each row, the column index and last row of the merged cells that begin in it.

        openpyxl leaves these out when it streams a sheet.
        """
        from openpyxl.utils import range_boundaries

        ranges: dict[int, list[tuple[int, int]]] = {}

        def start(name: str, attributes: dict[str, str]) -> None:
            if name.endswith("mergeCell"):
                column, first_row, _, last_row = range_boundaries(attributes["ref"])
                ranges.setdefault(first_row, []).append((column - 1, last_row))

        parser = expat.ParserCreate()
        parser.StartElementHandler = start
        with self._reader.archive.open(self._reader.paths[sheet]) as part:
            parser.ParseFile(part)
        return ranges


def _open(content: Content, data_only: bool) -> Any:
    from openpyxl.cell.text import Text as RichText
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.xml.constants import SHARED_STRINGS

    class Reader(ExcelReader):  # type: ignore[misc]
        paths: dict[str, str]  # Where each sheet is in the archive.

        def read_strings(self) -> None:
            """Keeps the strings' escapes. openpyxl undoes just one kind, which confuses others."""
            if (strings := self.package.find(SHARED_STRINGS)) is not None:
                with self.archive.open(strings.PartName[1:]) as part:
                    for _, element in ElementTree.iterparse(part):
                        if element.tag.endswith("}si"):
                            self.shared_strings.append(RichText.from_tree(element).content)
                            element.clear()

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about styles and other things left unread.
        reader = Reader(content.stream, read_only=True, data_only=data_only, keep_links=False)
        reader.read()
        reader.paths = {sheet.name: part.target for sheet, part in reader.parser.find_sheets()}
    for sheet in reader.parser.sheets:  # openpyxl leaves out a sheet that it cannot find.
        if sheet.state == "visible" and sheet.name not in reader.wb:
            raise ValueError(f"the sheet {sheet.name!r} is missing")
    return reader


def _cells(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # Some programs declare too few rows, and the rest would be lost.
    return sheet.iter_rows()


def _shown(cell: Any) -> Any:
    """A cell's value, without escapes such as `_x000D_`, and a date without its midnight."""
    value = cell.value
    if isinstance(value, str):
        text = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
        # An emoji is escaped as a pair of surrogates.
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date()
    if hasattr(value, "ref"):  # An array formula.
        return getattr(value, "text", None)
    is_whole = type(value) is int or (type(value) is float and value.is_integer())
    return _as_id(value, cell.number_format) if is_whole and value >= 0 else value


def _as_id(number: float, number_format: str) -> float | str:
    """Gives a whole number the leading zeros and the other characters that its format shows."""
    section = number_format.partition(";")[0]
    parts = _ID_FORMAT_PART.findall(section)
    places = [index for index, part in enumerate(parts) if part in ("0", "#")]
    if "".join(parts) != section or not places:
        return number
    digits = f"{number:.0f}"
    for index in reversed(places):
        taken = digits if index == places[0] else digits[-1:]
        digits = digits.removesuffix(taken)
        parts[index] = taken or parts[index].strip("#")
    shown = "".join(part.strip('"').removeprefix("\\") for part in parts)
    return number if shown == f"{number:.0f}" else shown


@contextlib.contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (NegjaxError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever a damaged part causes.
        cause = " ".join(str(error.__cause__ or error).split())[:200]
        raise FormatError(f"{name}: this workbook is damaged ({cause}). Save it again.") from None
