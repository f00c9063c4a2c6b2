"""What the column formats share: cutting lines into cells, and joining cells into lines."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from negjax.annotation.sentence import Arc, Sentence
from negjax.errors import FormatError
from negjax.limits import MAX_ROWS, MAX_TOKENS

EMPTY = "_"
Row = Sequence[str]
Column = tuple[str, ...]
# Consecutive lines whose numbers count up, as: the number of the first line, the lines, the cells
# of the first, the cells of all of them end to end, and whether a blank line comes before them.
Run = tuple[int, list[str], list[str], list[str], bool]

_NUMBERS = tuple(map(str, range(MAX_TOKENS + 1)))
_VALUES = {cell: value for value, cell in enumerate(_NUMBERS)}
_NONE_IF_EMPTY: dict[str, Any] = {EMPTY: None}


def split_cells(line: str) -> list[str]:
    """The cells of a line, without the padding that editors and spreadsheets add.

    Only tabs and spaces count as blank, since a lone form feed is a word in the Turku data.
    """
    line = line.strip("\t ")
    if " " not in line:
        return line.split("\t") if line else []
    if "\t" in line:
        return [cell.strip(" ") for cell in line.split("\t")]
    return list(filter(None, line.split(" ")))


def runs(lines: Iterable[str], id_column: int, first_id: int) -> Iterator[Run]:
    """Groups the lines that are not blank into runs, so that a reader checks only their first rows.

    Each later line of a run has the next number in `id_column`, the same cells before that, as many
    cells, and none that is empty. A sentence is usually one run. A line that begins with # is a run
    of its own, and is not cut into cells.
    """
    number = 1
    after_blank = False
    for is_filled, group in itertools.groupby(lines, bool):
        if not is_filled:
            number += sum(1 for _ in group)
            after_blank = True
            continue
        pending: list[list[str]] = []
        while part := pending.pop() if pending else list(itertools.islice(group, MAX_TOKENS)):
            while part and part[0].lstrip("\t ").startswith("#"):
                yield number, [part.pop(0)], [], [], after_blank
                number += 1
                after_blank = False
            if not part:
                continue
            cells = first = split_cells(part[0])
            if len(part) > 1 and not (cells := _cells_of_run(part, first, id_column, first_id)):
                pending += part[len(part) // 2 :], part[: len(part) // 2]  # Try each half.
                continue
            if cells:
                yield number, part, first, cells, after_blank
            number += len(part)
            after_blank = not cells


def _cells_of_run(lines: list[str], first: list[str], id_column: int, first_id: int) -> list[str]:
    """The cells of some lines end to end, or none if the lines are not one run."""
    width = len(first)
    if width < id_column + 2 or not is_number(start := first[id_column]) or int(start) < first_id:
        return []
    text = "\t\n\t".join(lines)
    if " " in text or not lines[0][-1].strip():
        text = "\t\n\t".join(map("\t".join, map(split_cells, lines)))
    cells = text.split("\t")
    line_ends = slice(width, None, width + 1)
    if len(cells) + 1 != len(lines) * (width + 1) or cells[line_ends] != ["\n"] * (len(lines) - 1):
        return []
    del cells[line_ends]
    for column in range(id_column):
        if cells[column::width].count(first[column]) < len(lines):
            return []
    counts_up = tuple(cells[id_column::width]) == numbers(int(start), len(lines))
    return cells if counts_up and all(cells) else []


def to_columns(cells: Sequence[str], width: int) -> list[Column]:
    """The columns of rows that lie end to end."""
    flat = tuple(cells)
    return [flat[column::width] for column in range(width)]


def is_number(cell: str) -> bool:
    """Whether a cell is a whole number of at most nine ASCII digits."""
    return cell.isascii() and cell.isdigit() and len(cell) < 10


def as_integers(column: Column, invalid: int) -> list[int]:
    """The whole numbers in a column, with `invalid` for any other cell."""
    try:
        return list(map(_VALUES.__getitem__, column))
    except KeyError:
        return [int(cell) if is_number(cell) else invalid for cell in column]


def numbers(start: int, count: int) -> Column:
    """A column that counts from `start`."""
    stop = start + count
    return _NUMBERS[start:stop] if stop <= len(_NUMBERS) else tuple(map(str, range(start, stop)))


def is_empty(column: Sequence[str]) -> bool:
    """Whether a column has nothing but underscores."""
    return column[0] == EMPTY and column.count(EMPTY) == len(column)


def optional(column: Column) -> tuple[str | None, ...]:
    """A column's values, with None for each underscore."""
    return tuple(map(_NONE_IF_EMPTY.get, column, column)) if EMPTY in column else column


def as_cells(values: Sequence[Any]) -> Row:
    """The cells for some values, with an underscore for each that is missing."""
    return values if all(values) else [value or EMPTY for value in values]


def arc_cells(arcs: Iterable[Arc], length: int) -> list[str]:
    """Each word's incoming arcs, as `head:label` items joined by `|`."""
    cells = [EMPTY] * length
    for head, dependent, label in arcs:
        earlier = cells[dependent - 1]
        cells[dependent - 1] = (
            f"{head}:{label}" if earlier == EMPTY else f"{earlier}|{head}:{label}"
        )
    return cells


def check_filled(cells: Row, where: str) -> None:
    """Raises a `FormatError` if a row has an empty cell."""
    if not all(cells):
        raise FormatError(
            f"{where}: column {cells.index('') + 1} is empty. Write _ where there is no value."
        )


def check_length(num_rows: int, run: Run, source: str) -> None:
    """Raises a `FormatError` if a sentence of `num_rows` rows has no room for a further run."""
    number, lines, _, _, _ = run
    if num_rows + len(lines) > MAX_ROWS:
        raise FormatError(
            f"{source}:{number + MAX_ROWS - num_rows}: this sentence has over {MAX_ROWS:,} rows. "
            "Split the text into sentences."
        )


def join_rows(rows: Sequence[Row], sentence: Sentence) -> str:
    """The lines of a sentence in a column file, with the blank line that ends them."""
    text = "\n".join([*map("\t".join, rows), "\n"])
    has_extra_separators = text.count("\t") + text.count("\n") != sum(map(len, rows)) + 1
    if has_extra_separators or "\r" in text or " " in text:
        for cell in itertools.chain(*rows):
            if not cell.strip(" ") or "\t" in cell or "\n" in cell or "\r" in cell:
                raise FormatError(
                    f"{sentence.where}: {cell!r} is blank or holds a tab or a line break, so it "
                    "cannot be written in a column. Remove or replace it, or write JSON Lines or "
                    "EPE instead."
                )
    return text
