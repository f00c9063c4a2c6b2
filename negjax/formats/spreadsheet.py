"""CSV as spreadsheets save it: a row of column names, and a record for each row below."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator

from negjax.errors import FormatError, NegjaxError
from negjax.files import LONGEST_LINE
from negjax.formats.texts import TEXT, Text, find_column
from negjax.text.document import Document

_DELIMITERS = ",;\t|"
_DECLARED = re.compile(r"sep=(.)\s*", re.IGNORECASE)  # Excel's first line.
_ABOVE = 6  # The most lines of titles and comments above the names, and the names.


def parse(
    lines: Iterator[str], source: str, column: str = ""
) -> tuple[str, Iterator[Text | FormatError]]:
    """The file's delimiter, and for each row a record or what is wrong with it."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    head, wanted = list(itertools.islice(lines, _ABOVE + 20)), column or TEXT
    declared = _DECLARED.fullmatch(head[0]) if head else None
    for start in range(min(len(head), _ABOVE)):
        options = {
            d: _first_row(head[start:], d) for d in (declared[1] if declared else _DELIMITERS)
        }
        fitting = [d for d, names in options.items() if find_column(names, wanted) is not None]
        if fitting:
            delimiter = max(fitting, key=lambda d: len(options[d]))
            rest = itertools.chain(head[start:], lines)
            return delimiter, _rows(rest, source, start, delimiter, wanted)
    names = max((_first_row(head[bool(declared) :], d) for d in _DELIMITERS), key=len)
    raise NegjaxError(
        f"{source}: there is no single column {wanted!r} among {str(names)[:200]}. Name the "
        "text's column with --column."
    )


def _first_row(lines: list[str], delimiter: str) -> list[str]:
    return next(csv.reader(lines, delimiter=delimiter), [])


def _rows(
    lines: Iterable[str], source: str, skipped: int, delimiter: str, wanted: str
) -> Iterator[Text | FormatError]:
    reader = csv.reader(lines, delimiter=delimiter, strict=delimiter != "\t")
    names = _distinct(next(reader))
    column = find_column(names, wanted) or wanted
    while True:
        where = f"{source}:{skipped + reader.line_num + 1}"
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            cause = f"a stray quote by line {skipped + reader.line_num} ({error})"
            yield FormatError(f"{where}: {cause}. Double it.")
            continue
        if not cells and len(names) > 1:
            continue
        if any(cell.strip() for cell in cells[len(names) :]) or 0 < len(cells) < len(names):
            yield FormatError(
                f"{where}: found {len(cells)} cells, but there are {len(names)} columns. Give "
                f"each row all its cells, and put quotes around any with {delimiter!r} in it."
            )
        else:
            fields = dict(zip(names, cells or [""], strict=False))
            yield Text(Document(fields[column]), dict(fields), column, where)


def _distinct(names: list[str]) -> list[str]:
    """A repeated name gets a number, so that neither column is lost."""
    taken: dict[str, None] = {}
    for name in names:
        others = (f"{name}.{number}" for number in itertools.count(1))
        taken[name if name not in taken else next(x for x in others if x not in taken)] = None
    return list(taken)
