"""Writes a table as an Excel workbook, a row at a time. Text is never written as a formula."""

import datetime
import math
import re
from typing import Any

from negjax import files
from negjax.bulk.rows import Rows
from negjax.errors import NegjaxError
from negjax.formats.records import as_cell
from negjax.limits import MAX_SHEET_ROWS

_MAX_COLUMNS = 16_384
_MAX_CELL_LENGTH = 32_767
_MAX_EXACT = 10**15  # A spreadsheet keeps 15 digits.
_FIRST_YEAR = 1901  # Spreadsheets disagree about earlier dates.
# What XML cannot hold or would change, and an underscore that would be taken for an escape.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[\dA-Fa-f]{4}_)")
_REMEDY = "Write CSV or Parquet, which have no such limit."


def write(table: Rows, path: str) -> None:
    """Writes one sheet. A table that does not fit is refused, since Excel would cut it off."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("negjax")
    sheet.freeze_panes = "A2"

    def cell(value: Any, row: int) -> Any:
        if _is_kept_exactly(value):
            return value
        text = _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", as_cell(value))
        if len(text) > _MAX_CELL_LENGTH:
            raise NegjaxError(
                f"{path}: row {row} has a text of over {_MAX_CELL_LENGTH:,} characters, which a "
                f"cell cannot hold. {_REMEDY}"
            )
        if not text.startswith(("=", "#")):  # openpyxl takes these for formulas and errors.
            return text
        literal = WriteOnlyCell(sheet, text)
        literal.data_type, literal.quotePrefix = "s", True
        return literal

    with files.atomic_write(path) as stream:
        try:
            for row, values in enumerate(table.lines(), start=1):
                if row > MAX_SHEET_ROWS or len(values) > _MAX_COLUMNS:
                    raise NegjaxError(
                        f"{path}: a sheet holds at most {MAX_SHEET_ROWS:,} rows and "
                        f"{_MAX_COLUMNS:,} columns. {_REMEDY}"
                    )
                sheet.append([x if x is None else cell(x, row) for x in values])
        finally:
            workbook.save(stream)  # Only this removes openpyxl's temporary copy of the rows.


def _is_kept_exactly(value: object) -> bool:
    if isinstance(value, datetime.date):
        return value.year >= _FIRST_YEAR and not getattr(value, "tzinfo", None)
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, int) and abs(value) < _MAX_EXACT
