"""CSV as spreadsheets save it: a row of column names, and a record for each row below."""

import csv
import itertools
import re
from collections import deque
from collections.abc import Iterator

from negjax.errors import FormatError, NegjaxError
from negjax.files import note_title
from negjax.formats.texts import TEXT, Text, find_column
from negjax.limits import LONGEST_LINE, MOST_TITLE_LINES
from negjax.text.document import Document

_DELIMITERS = ",;\t|"
_DECLARED = re.compile(r"sep=(.)\s*", re.IGNORECASE)  # Excel's first line.
_AFTER_QUOTE = re.compile(r'(?<=")[ \t]+(?=[\r\n]*$)')  # Blanks at the end of a line.
_ABOVE = MOST_TITLE_LINES + 1  # With the row of names.
_Row = tuple[str, list[str] | FormatError]  # Its place, and its cells.


def parse(
    lines: Iterator[str], source: str, column: str = "", likeliest: str = ","
) -> tuple[str, Iterator[Text | FormatError]]:
    """The file's delimiter, and for each row a record or what is wrong with it."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    head, wanted = list(itertools.islice(lines, _ABOVE + 20)), column or TEXT
    declared = _DECLARED.fullmatch(head[0]) if head else None
    delimiters = declared[1] if declared else likeliest + _DELIMITERS
    first: list[str] = []
    for start in range(bool(declared), min(len(head), _ABOVE)):
        options = {d: next(csv.reader(head[start:], delimiter=d), []) for d in delimiters}
        if fitting := [d for d, own in options.items() if find_column(own, wanted) is not None]:
            delimiter = max(fitting, key=lambda d: len(options[d]))
            above = list(csv.reader(head[bool(declared) : start], delimiter=delimiter))
            if any(
                len(list(filter(None, row))) >= max(len(options[delimiter]), 2) for row in above
            ):
                break  # That was a row of data, with the name in a cell.
            for title in filter(any, above):
                note_title(source, title[0])
            rows = _rows(itertools.chain(head[start:], lines), source, start, delimiter)
            return delimiter, _records(rows, wanted, delimiter)
        first = first or max(options.values(), key=len)
    raise NegjaxError(
        f"{source}: there is no single column {wanted!r} among {str(first)[:200]}. Name the "
        "text's column with --column."
    )


def _rows(lines: Iterator[str], source: str, number: int, delimiter: str) -> Iterator[_Row]:
    """A row with a stray quote costs only its first line. With tabs, the quote is just text."""
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, ""):
            taken.append(line)
            yield line

    while True:
        where, number = f"{source}:{number + len(taken) + 1}", number + len(taken)
        taken.clear()
        try:
            yield where, next(csv.reader(feed(), delimiter=delimiter, strict=True))
        except StopIteration:
            return
        except csv.Error as error:
            if (trimmed := _AFTER_QUOTE.sub("", taken[-1])) != taken[-1]:
                again.extendleft([trimmed, *reversed(taken[:-1])])
                taken.clear()
                continue
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            fault = FormatError(f"{where}: a stray quote ({error}). Double it, or close it.")
            yield where, taken[0].rstrip("\r\n").split("\t") if delimiter == "\t" else fault


def _records(rows: Iterator[_Row], wanted: str, delimiter: str) -> Iterator[Text | FormatError]:
    if isinstance(heading := next(rows)[1], FormatError):
        raise heading
    names = _distinct(heading)
    column = find_column(names, wanted) or wanted
    for where, cells in rows:
        if isinstance(cells, FormatError):
            yield cells
        elif len(names) > max(len(cells), 1) and not any(map(str.strip, cells)):
            continue
        elif any(map(str.strip, cells[len(names) :])) or 0 < len(cells) < len(names):
            yield FormatError(
                f"{where}: found {len(cells)} cells, but there are {len(names)} columns. Give "
                f"each row all its cells, and put quotes around any with {delimiter!r} in it."
            )
        else:
            fields = dict(zip(names, cells or [""], strict=False))
            yield Text(Document(fields.get(column, "")), dict(fields), column, where)


def _distinct(names: list[str]) -> list[str]:
    """A repeated name gets a number, so that neither column is lost."""
    taken: dict[str, None] = {}
    for name in names:
        others = (f"{name}.{number}" for number in itertools.count(1))
        taken[name if name not in taken else next(x for x in others if x not in taken)] = None
    return list(taken)
