"""What the column formats share: cutting lines into cells, and joining cells into lines."""

from collections.abc import Iterable

from negjax.annotation.sentence import Sentence
from negjax.errors import FormatError
from negjax.limits import MAX_ROWS

EMPTY = "_"


def split_cells(line: str) -> list[str]:
    """The cells of a line, without the padding that editors and spreadsheets add.

    Only tabs and spaces count as blank, since a lone form feed is a word in the Turku data.
    """
    line = line.strip("\t ")
    if "\t" in line:
        return [cell.strip(" ") for cell in line.split("\t")]
    return [cell for cell in line.split(" ") if cell]


def is_number(cell: str) -> bool:
    """Whether a cell is a whole number of at most nine ASCII digits."""
    return cell.isascii() and cell.isdigit() and len(cell) < 10


def optional(cell: str) -> str | None:
    """A cell's value, or None for an underscore."""
    return None if cell == EMPTY else cell


def check_filled(cells: list[str], where: str) -> None:
    """Raises a `FormatError` if a row has an empty cell."""
    if "" in cells:
        raise FormatError(
            f"{where}: column {cells.index('') + 1} is empty. Write _ where there is no value."
        )


def check_length(num_rows: int, where: str) -> None:
    """Raises a `FormatError` if a sentence of `num_rows` rows has no room for another."""
    if num_rows >= MAX_ROWS:
        raise FormatError(
            f"{where}: this sentence has over {MAX_ROWS:,} rows. Split the text into sentences."
        )


def join_cells(cells: Iterable[str | None], sentence: Sentence) -> str:
    """One line of a column file, with an underscore for each missing value."""
    row = [cell or EMPTY for cell in cells]
    for cell in row:
        if not cell.strip(" ") or any(c in cell for c in "\t\n\r"):
            raise FormatError(
                f"{sentence.where}: {cell!r} is blank or holds a tab or a line break, so it cannot "
                "be written in a column. Remove or replace it, or write JSON Lines or EPE instead."
            )
    return "\t".join(row) + "\n"
