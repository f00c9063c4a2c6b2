"""Reads Excel workbooks. Each sheet that has the text column gives a record for each row."""

import contextlib
import datetime
import itertools
import logging
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from negjax.errors import FormatError, NegjaxError
from negjax.files import Content, note_title
from negjax.formats import tables
from negjax.formats.texts import TEXT, Text, find_column
from negjax.limits import (
    MAX_LINES_ABOVE_HEADER,
    MAX_SHARED_STRINGS_SIZE,
    MAX_SHEET_ROWS,
    MAX_WORKBOOK_PART_SIZE,
)

_log = logging.getLogger(__name__)


def parse(content: Content, column: str = "") -> Iterator[Text]:
    """Yields the records of all sheets. If several sheets have records, each names its `sheet`."""
    text_column = column or TEXT
    with _reading(content.name):
        _check_size(content)
        workbook = _Workbook(content)
    heads = {sheet: _head(workbook.rows(sheet)) for sheet in workbook.sheets}
    headers = {sheet: tables.header_index(head, text_column) for sheet, head in heads.items()}
    found = {sheet: index for sheet, index in headers.items() if index is not None}
    if not found:
        first_rows = (row for head in heads.values() for row in head if any(row))
        raise tables.no_text_column(content.name, text_column, next(first_rows, []))
    for sheet, head in heads.items():
        source = f"{content.name}[{sheet}]"
        if sheet in found:
            for title in filter(any, head[: found[sheet]]):
                note_title(source, next(filter(None, title)))
            names = tables.unique_names(head[found[sheet]], source)
            key = find_column(names, text_column) or text_column
            rows = itertools.islice(enumerate(workbook.rows(sheet), 1), found[sheet] + 1, None)
            for number, row in rows:
                if any(value is not None for value in row):
                    record = tables.text_record(_fields(names, row), key, f"{source}:{number}")
                    yield record.with_field("sheet", sheet) if len(found) > 1 else record
        elif any(map(any, head)):
            _log.warning("%s: this sheet is not read, as it has no column %r.", source, text_column)


def _head(rows: Iterator[list[Any]]) -> list[list[str]]:
    first_rows = itertools.islice(rows, MAX_LINES_ABOVE_HEADER + 1)
    return [["" if value is None else str(value) for value in row] for row in first_rows]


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


class _Workbook:
    """The values of a workbook's cells, as its user sees them."""

    def __init__(self, content: Content) -> None:
        self._content = content
        self._with_formulas = self._open(data_only=False)
        self._with_results: Any = None
        self.sheets: list[str] = [sheet.title for sheet in self._with_formulas.worksheets]

    def rows(self, sheet: str) -> Iterator[list[Any]]:
        """Yields a sheet's rows, blank ones included.

        A formula gives the result that was saved with it. If none was, as when a program has stored
        a text that begins with `=`, it gives its own text.
        """
        with _reading(self._content.name):
            result_rows = None
            for index, row in enumerate(_values(self._with_formulas[sheet])):
                if index >= MAX_SHEET_ROWS:
                    raise ValueError(f"a sheet has over {MAX_SHEET_ROWS:,} rows")
                if result_rows is None and any(map(_is_formula, row)):
                    # openpyxl gives either formulas or results, so results take a second reading.
                    self._with_results = self._with_results or self._open(data_only=True)
                    result_rows = itertools.islice(_values(self._with_results[sheet]), index, None)
                results = row if result_rows is None else next(result_rows)
                yield [_plain(b if a is None else a) for a, b in zip(results, row, strict=True)]

    def _open(self, data_only: bool) -> Any:
        import openpyxl

        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They are about styles and other things left unread.
            return openpyxl.load_workbook(
                self._content.stream, read_only=True, data_only=data_only, keep_links=False
            )


def _values(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # Some programs declare too few rows, and the rest would be lost.
    return sheet.iter_rows(values_only=True)


def _is_formula(value: object) -> bool:
    return value.startswith("=") if isinstance(value, str) else hasattr(value, "ref")


def _plain(value: Any) -> Any:
    """Undoes Excel's escapes, such as `_x000D_`, and gives a date without its midnight."""
    from openpyxl.utils.escape import unescape

    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date()
    if hasattr(value, "ref"):  # An array formula.
        return getattr(value, "text", None)
    return unescape(value) if isinstance(value, str) else value


@contextlib.contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (NegjaxError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever a damaged part causes.
        cause = " ".join(str(error.__cause__ or error).split())[:200]
        raise FormatError(f"{name}: this workbook is damaged ({cause}). Save it again.") from None
