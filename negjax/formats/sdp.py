"""Reads the semantic dependency graphs of SemEval 2014 and 2015 (SDP), such as those of DM.

A row has the columns ID, FORM, LEMMA, POS, TOP and PRED, and since 2015 FRAME. One more follows for
each word that has + under PRED, with the labels of that word's outgoing arcs.
"""

import itertools
from collections.abc import Iterable, Iterator

from negjax.annotation.sentence import ROOT, Arc, Sentence, Token, sorted_arcs
from negjax.errors import FormatError, attempt
from negjax.formats.columns import EMPTY, check_filled, is_number, optional, split_cells
from negjax.limits import MAX_ROWS

_FIXED_COLUMNS = 6
_SIGNS = ("+", "-")
_TOP = "ROOT"  # The label of an arc to a top node, as in the DM files of Kurtz et al. (2020).
_Rows = list[tuple[str, list[str]]]  # The place of each row, and its cells.


def recognises(line: str) -> bool:
    """Whether a line looks like a token in this format."""
    return _is_row(split_cells(line))


def _is_row(cells: list[str]) -> bool:
    has_signs = len(cells) >= _FIXED_COLUMNS and cells[4] in _SIGNS and cells[5] in _SIGNS
    return has_signs and is_number(cells[0])


def parse(lines: Iterable[str], source: str) -> Iterator[Sentence | FormatError]:
    """Yields each sentence, or the error in it. Its id is the comment above it, or its number."""
    rows: _Rows = []
    comment = name = ""
    numbers = map(str, itertools.count(1))
    for number, line in enumerate(lines, start=1):
        cells = split_cells(line)
        if cells and cells[0].startswith("#"):
            comment = "" if cells[0].startswith("#SDP") else line.strip().lstrip("# ")
        elif cells:
            if rows and cells[0] == "1":
                yield attempt(_sentence, rows, name)
                rows = []
            if not rows:
                default = next(numbers)
                name = comment or default
                comment = ""
            rows.append((f"{source}:{number}", cells))
            if len(rows) > MAX_ROWS:
                raise FormatError(f"{source}:{number}: this sentence has over {MAX_ROWS:,} rows.")
    if rows:
        yield attempt(_sentence, rows, name)


def _sentence(rows: _Rows, name: str) -> Sentence:
    for node, (where, cells) in enumerate(rows, start=1):
        if not _is_row(cells) or cells[0] != str(node):
            raise FormatError(
                f"{where}: expected word {node} of an SDP sentence, with + or - in columns 5 and "
                "6. Mend the line."
            )
        check_filled(cells, where)
    heads = [node for node, (_, cells) in enumerate(rows, start=1) if cells[5] == "+"]
    first_argument = _FIXED_COLUMNS + (len(rows[0][1]) > _FIXED_COLUMNS + len(heads))
    tokens = []
    arcs = []
    for node, (where, cells) in enumerate(rows, start=1):
        if len(cells) != first_argument + len(heads):
            raise FormatError(
                f"{where}: found {len(cells)} columns, but this sentence needs {first_argument} "
                f"and one for each of its {len(heads)} predicates. Mend the line."
            )
        frames = tuple(("frame", x) for x in cells[_FIXED_COLUMNS:first_argument] if x != EMPTY)
        lemma, tag = optional((cells[2], cells[3]))
        tokens.append(Token(cells[1], lemma, tag, extras=frames))
        labels = zip(heads, cells[first_argument:], strict=True)
        arcs += [Arc(head, node, label) for head, label in labels if label != EMPTY]
        arcs += [Arc(ROOT, node, _TOP)] if cells[4] == "+" else []
    return Sentence(name, None, tuple(tokens), semantics=sorted_arcs(arcs), source=rows[0][0])
