"""The *SEM 2012 column format.

Each row has seven fixed columns: document, sentence, token number, form, lemma, tag and parse
fragment. Three more follow for each negation: cue, scope and event. A sentence without negation has
`***` in their place, and a sentence that is not annotated has only the fixed columns.
"""

import functools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from negjax.annotation.cells import from_cells, to_cells
from negjax.annotation.sentence import ROLES, Negation, Sentence, Token
from negjax.errors import FormatError, attempt
from negjax.formats.columns import (
    EMPTY,
    check_filled,
    check_length,
    is_number,
    join_cells,
    optional,
    split_cells,
)

NO_NEGATION = "***"
_FIXED_COLUMNS = 7
# A plain _ is an empty cell, so the word "_" is escaped when it is part of a negation.
_ESCAPED_UNDERSCORE = r"\_"


class _Row(NamedTuple):
    where: str
    cells: list[str]


def recognises(line: str) -> bool:
    """Whether a line looks like a token in this format."""
    cells = split_cells(line)
    if len(cells) < _FIXED_COLUMNS or not is_number(cells[2]):
        return False
    # A line of prose can also have a number as its third word, so more evidence is needed.
    return "\t" in line or is_number(cells[1]) or cells[-1] in (EMPTY, NO_NEGATION)


def parse(lines: Iterable[str], source: str) -> Iterator[Sentence | FormatError]:
    """Yields each sentence of a file, or the error in it."""
    rows: list[_Row] = []
    after_blank = False
    for number, line in enumerate(lines, start=1):
        row = _Row(f"{source}:{number}", split_cells(line))
        if not row.cells:
            after_blank = True
        elif row.cells[0].startswith("#"):
            if recognises(line) and not line.lstrip().startswith("# "):
                raise FormatError(
                    f"{row.where}: this could be a comment or a token. Put a space after the # of "
                    "a comment, or rename the document."
                )
        elif row.cells[0].startswith("\x1b["):  # It would pass for the name of another document.
            raise FormatError(
                f"{row.where}: this line begins with a terminal's colour code. Save the file "
                "without colours."
            )
        else:
            if rows and _starts_sentence(row.cells, rows[-1].cells, after_blank):
                yield attempt(_sentence, rows)
                rows = []
            check_length(len(rows), row.where)
            rows.append(row)
            after_blank = False
    if rows:
        yield attempt(_sentence, rows)


def _starts_sentence(cells: list[str], previous: list[str], after_blank: bool) -> bool:
    """Whether a row begins a new sentence.

    The sentence and token numbers count too, so that a missing or stray blank line is harmless.
    """
    if not all(len(row) >= _FIXED_COLUMNS and is_number(row[2]) for row in (cells, previous)):
        return after_blank
    if cells[:2] != previous[:2]:
        return True
    step = int(cells[2]) - int(previous[2])
    return step != 1 if after_blank else step < 0 and int(cells[2]) <= 1


def _check_row(where: str, cells: list[str]) -> None:
    negation_cells = cells[_FIXED_COLUMNS:]
    if len(cells) < _FIXED_COLUMNS or (len(negation_cells) % 3 and negation_cells != [NO_NEGATION]):
        raise FormatError(
            f"{where}: found {len(cells)} columns, but *SEM needs 7, then *** or 3 more for each "
            "negation. Mend the line, or name the file's real format."
        )
    check_filled(cells, where)
    if len(negation_cells) > 1 and NO_NEGATION in negation_cells and NO_NEGATION not in cells[3]:
        raise FormatError(f"{where}: *** means no negation, but more columns follow. Remove them.")
    if not is_number(cells[2]):
        raise FormatError(f"{where}: column 3 is {cells[2]!r}. It must be the token's number.")


def _sentence(rows: list[_Row]) -> Sentence:
    first = rows[0]
    tokens = []
    for position, (where, cells) in enumerate(rows):
        _check_row(where, cells)
        if len(cells) != len(first.cells):
            raise FormatError(
                f"{where}: found {len(cells)} columns, but this sentence began with "
                f"{len(first.cells)}. Give all its lines the same columns."
            )
        number = cells[2] if cells[2] != str(position) else EMPTY
        tokens.append(_shared_token(number, *cells[3:_FIXED_COLUMNS]))
    return Sentence(
        id=first.cells[1],
        text=None,
        tokens=tuple(tokens),
        negations=None if len(first.cells) == _FIXED_COLUMNS else tuple(_negations(rows)),
        document=optional(first.cells[0]),
        source=first.where,
    )


@functools.lru_cache(2**15)
def _shared_token(number: str, form: str, lemma: str, tag: str, fragment: str) -> Token:
    extras = tuple(x for x in (("number", number), ("parse", fragment)) if x[1] != EMPTY)
    return Token(form, optional(lemma), optional(tag), extras=extras)


def _negations(rows: list[_Row]) -> Iterator[Negation]:
    forms = [row.cells[3] for row in rows]
    for column in range(_FIXED_COLUMNS, len(rows[0].cells) - 2, 3):
        cells = {
            position: {
                role: EMPTY if text == _ESCAPED_UNDERSCORE else text
                for role, text in zip(ROLES, row.cells[column : column + 3], strict=True)
                if text != EMPTY
            }
            for position, row in enumerate(rows)
        }
        negation = from_cells(cells, forms)
        if not negation.cue:
            raise FormatError(
                f"{rows[0].where}: the negation in columns {column + 1}-{column + 3} of this "
                "sentence has no cue. Mark its cue, or remove these columns."
            )
        yield negation


def render(sentence: Sentence) -> str:
    """Renders a sentence, with the blank line that ends it."""
    if (sentence.document or "").startswith("#"):
        raise FormatError(
            f"{sentence.where}: a document name that starts with # would be read as a comment. "
            "Rename the document."
        )
    negations = [to_cells(negation) for negation in sentence.negations or ()]
    lines = []
    for position, token in enumerate(sentence.tokens):
        extras = dict(token.extras)
        row = [sentence.document, sentence.id, extras.get("number", str(position))]
        row += [token.form, token.lemma, token.tag, extras.get("parse")]
        texts = [cells.get(position, {}).get(role) for cells in negations for role in ROLES]
        row += [_ESCAPED_UNDERSCORE if text == EMPTY else text for text in texts]
        row += [NO_NEGATION] if sentence.negations == () else []
        lines.append(join_cells(row, sentence))
    return "".join(lines) + "\n"
