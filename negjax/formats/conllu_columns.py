"""The columns of a CoNLL-U file, which CoNLL-U Plus declares in a `# global.columns` line.

The specification is at https://universaldependencies.org/ext-format.html. It allows any subset of
the ten standard columns in any order, and further columns whose names have a namespace. A cell of
`_` is not annotated, and a cell of `*` is known to be empty.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from negjax.annotation import graph
from negjax.errors import FormatError
from negjax.formats.columns import (
    EMPTY,
    Column,
    Row,
    Run,
    check_filled,
    is_empty,
    numbers,
    runs,
    split_cells,
    to_columns,
)

STANDARD = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
NEGATION = "NEGJAX:NEGATION"
STAR = "*"
# The name in `Sentence.extras` of the columns that the sentence's file declared.
DECLARED = "columns"

_DECLARATION = re.compile(r"\s*#\s*global\.columns\s*=(.*)")
_ARC = rf"\d+:({'|'.join(graph.LABELS)})"
_GRAPH_CELL = re.compile(rf"{_ARC}(\|{_ARC})*")
_SAMPLE_LINES = 10_000  # Lines that are read ahead to see whether a column has a negation graph.


@dataclass(frozen=True)
class Columns:
    """The declared columns of a CoNLL-U Plus file.

    Attributes:
        names: The columns, in order. The one with the negation graph is named `NEGATION` here,
            whatever the file calls it.
        no_arcs: The cell of a word that has no arc in an annotated negation graph.
    """

    names: tuple[str, ...]
    no_arcs: str = STAR

    def id_in(self, cells: Row) -> str | None:
        """A row's ID, or None if the file or this row lacks one."""
        return dict(zip(self.names, cells, strict=False)).get("ID")

    def check(self, cells: Row, where: str) -> None:
        """Raises a `FormatError` unless a row has a cell in each column."""
        if len(cells) != len(self.names):
            raise FormatError(
                f"{where}: found {len(cells)} columns, but global.columns declares "
                f"{len(self.names)} ({' '.join(self.names)}). Mend the line, or the declaration."
            )
        check_filled(cells, where)

    def standardise(self, cells: Row) -> tuple[list[Column], dict[str, Column]]:
        """Returns the columns of some rows in the standard order, and any other cells.

        There are ten columns, and an eleventh if the file has a negation graph. The eleventh is in
        the paper's notation, where `_` is a word without arcs and `*` is not annotated. The other
        cells are given as columns too, by their names in `Token.extras`.
        """
        own = dict(zip(self.names, to_columns(cells, len(self.names)), strict=True))
        length = len(own["FORM"])
        others = {"ID": numbers(1, length)} | own
        standard = []
        for name in STANDARD:
            column = others.get(name, (EMPTY,) * length)
            if STAR in column and name not in ("ID", "FORM"):
                # An asterisk is an ordinary word, which may be its own lemma and tag.
                may_be_word = name in ("LEMMA", "XPOS")
                others[name] = tuple(
                    STAR if cell == STAR and not (may_be_word and form == STAR) else EMPTY
                    for cell, form in zip(column, own["FORM"], strict=True)
                )
                pairs = zip(column, others[name], strict=True)
                column = tuple(EMPTY if other == STAR else cell for cell, other in pairs)
            else:
                others.pop(name, None)
            standard.append(column)
        if negation := others.pop(NEGATION, None):
            standard.append(negation if self.no_arcs == EMPTY else swap_notation(negation))
        return standard, {extra_name(name): x for name, x in others.items() if not is_empty(x)}


def swap_notation(column: Sequence[str]) -> Column:
    """Exchanges `_` and `*`, which have opposite meanings in the paper's negation column."""
    return tuple(map({EMPTY: STAR, STAR: EMPTY}.get, column, column))


def extra_name(column: str) -> str:
    """The name in `Token.extras` of a word's cell in a further column."""
    return f"column {column}"


def non_word_name(name: str, row_id: str) -> str:
    """The name in `Sentence.extras` of such a cell of a multi-word token or an empty node."""
    return f"{name} of row {row_id}"


def declared_names(line: str) -> list[str] | None:
    """The names in a `# global.columns` line, or None for any other line."""
    match = _DECLARATION.fullmatch(line) if "global.columns" in line else None
    return match[1].split() if match else None


def declaration(names: Iterable[str]) -> str:
    """The comment that declares these columns."""
    return f"# global.columns = {' '.join(names)}"


def declares_plus(line: str) -> bool:
    """Whether a line declares other columns than those of CoNLL-U or of the paper's files.

    A declaration of either of those changes nothing, and is kept as an ordinary comment.
    """
    if (names := declared_names(line)) is None:
        return False
    others = [name.upper() for name in names[len(STANDARD) :]]
    begins_as_standard = tuple(name.upper() for name in names[: len(STANDARD)]) == STANDARD
    has_only_graph = len(others) <= 1 and all("NEG" in name and ":" not in name for name in others)
    return not (begins_as_standard and has_only_graph)


def runs_with_columns(lines: Iterable[str], source: str) -> Iterator[tuple[Run, Columns | None]]:
    """Yields each run of lines with its columns, which are None outside CoNLL-U Plus.

    A declaration holds until the next one, so that files can be concatenated. A declaration of
    CoNLL-U Plus columns is not yielded.
    """
    num_declarations = 0

    def section(run: Run) -> int:
        nonlocal num_declarations
        num_declarations += declared_names(run[1][0]) is not None
        return num_declarations

    for _, group in itertools.groupby(runs(lines, id_column=0, first_id=1), section):
        yield from _section_with_columns(group, source)


def _section_with_columns(
    section: Iterator[Run], source: str
) -> Iterator[tuple[Run, Columns | None]]:
    first = next(section)
    first_number, (first_line, *_), *_ = first
    if not declares_plus(first_line):
        return zip(itertools.chain([first], section), itertools.repeat(None))
    columns = Columns(_checked(declared_names(first_line) or [], f"{source}:{first_number}"))
    if columns.names[0] != "ID":
        section = _line_by_line(section, has_one_column=len(columns.names) == 1)
    if NEGATION not in columns.names and "NEG" in first_line.upper():
        section, ahead = itertools.tee(section)
        sample: list[list[str]] = []
        for _, lines, _, _, after_blank in ahead:
            sample += map(split_cells, [""] * after_blank + lines)
            if len(sample) >= _SAMPLE_LINES:
                break
        columns = _find_graph(columns.names, sample[:_SAMPLE_LINES])
    return zip(section, itertools.repeat(columns))


def _line_by_line(section: Iterable[Run], has_one_column: bool) -> Iterator[Run]:
    """Makes each line a run with cells, for a file whose first column is not ID.

    Any numbers there are then words, and a word may begin with #. If there is only one column, a
    space is part of its cell.
    """
    for number, lines, _, _, after_blank in section:
        for index, line in enumerate(lines):
            is_one_cell = has_one_column and "\t" not in line.strip()
            cells = [line.strip("\t ")] if is_one_cell else split_cells(line)
            yield number + index, [line], cells, cells, after_blank and not index


def _checked(declared: Sequence[str], where: str) -> tuple[str, ...]:
    known = (*STANDARD, NEGATION)
    names = tuple(name.upper() if name.upper() in known else name for name in declared)
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise FormatError(
            f"{where}: global.columns names {repeated[0]} twice. Give each column its own name."
        )
    if "FORM" not in names:
        raise FormatError(
            f"{where}: global.columns has no FORM, and negjax needs the words. Add that column "
            "from the treebank that this file annotates, and put spaces between the names."
        )
    return names


def _find_graph(names: tuple[str, ...], rows: list[list[str]]) -> Columns:
    """Finds a negation graph under another name than ours: a column with NEG in its name.

    Such a column may instead belong to another annotation scheme, and a graph may be in the
    paper's notation or the specification's. The cells decide both questions.
    """
    for index, name in enumerate(names):
        if "NEG" not in name.upper():
            continue
        cells = [row[index] if len(row) == len(names) and row[0][0] != "#" else "" for row in rows]
        values = set(cells) - {"", EMPTY, STAR}
        arcs = set(filter(_GRAPH_CELL.fullmatch, values))
        if values and not arcs:
            continue
        beside_arcs = (c for pair in itertools.pairwise(cells) if arcs & {*pair} for c in pair)
        by_default = STAR if ":" in name else EMPTY
        no_arcs = next((cell for cell in beside_arcs if cell in (EMPTY, STAR)), by_default)
        return Columns((*names[:index], NEGATION, *names[index + 1 :]), no_arcs)
    return Columns(names)
