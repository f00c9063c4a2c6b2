"""The *SEM 2012 column format.

Each row has seven fixed columns: document, sentence, token number, form, lemma, tag and parse
fragment. Three more follow for each negation: cue, scope and event. A sentence without negation has
`***` in their place, and a sentence that is not annotated has only the fixed columns.
"""

import functools
from collections.abc import Iterable, Iterator, Sequence

from negjax.annotation.cells import Cells, from_cells
from negjax.annotation.sentence import (
    ROLES,
    Extras,
    Negation,
    Sentence,
    TokenColumns,
    from_columns,
)
from negjax.errors import FormatError, attempt
from negjax.formats.columns import (
    EMPTY,
    Column,
    Row,
    Run,
    as_cells,
    check_filled,
    check_length,
    is_number,
    join_rows,
    numbers,
    optional,
    runs,
    split_cells,
    to_columns,
)

NO_NEGATION = "***"
_FIXED_COLUMNS = 7
# A plain _ is an empty cell, so the word "_" is escaped when it is part of a negation.
_ESCAPED_UNDERSCORE = r"\_"


def recognises(line: str) -> bool:
    """Whether a line looks like a token in this format."""
    cells = split_cells(line)
    if len(cells) < _FIXED_COLUMNS or not is_number(cells[2]):
        return False
    # A line of prose can also have a number as its third word, so more evidence is needed.
    return "\t" in line or is_number(cells[1]) or cells[-1] in (EMPTY, NO_NEGATION)


def parse(lines: Iterable[str], source: str) -> Iterator[Sentence | FormatError]:
    """Yields each sentence of a file, or the error in it."""
    held: list[Run] = []
    num_rows = 0
    previous: Row = []
    after_blank = False
    for run in runs(lines, id_column=2, first_id=0):
        number, run_lines, first, cells, follows_blank = run
        after_blank = after_blank or follows_blank
        if not cells:
            if recognises(run_lines[0]) and not run_lines[0].lstrip().startswith("# "):
                raise FormatError(
                    f"{source}:{number}: this could be a comment or a token. Put a space after the "
                    "# of a comment, or rename the document."
                )
        elif first[0].startswith("\x1b["):  # It would pass for the name of another document.
            raise FormatError(
                f"{source}:{number}: this line begins with a terminal's colour code. Save the file "
                "without colours."
            )
        else:
            if held and _starts_sentence(first, previous, after_blank):
                yield attempt(_sentence, held, source)
                held = []
                num_rows = 0
            check_length(num_rows, run, source)
            num_rows += len(run_lines)
            held.append(run)
            previous = cells[-len(first) :]
            after_blank = False
    if held:
        yield attempt(_sentence, held, source)


def _starts_sentence(cells: Row, previous: Row, after_blank: bool) -> bool:
    """Whether a row begins a new sentence.

    The sentence and token numbers count too, so that a missing or stray blank line is harmless.
    """
    if min(len(cells), len(previous)) < _FIXED_COLUMNS:
        return after_blank
    if not (is_number(cells[2]) and is_number(previous[2])):
        return after_blank
    if cells[:2] != previous[:2]:
        return True
    step = int(cells[2]) - int(previous[2])
    return step != 1 if after_blank else step < 0 and int(cells[2]) <= 1


def _check_row(where: str, cells: Row, width: int) -> None:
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
    if len(cells) != width:
        raise FormatError(
            f"{where}: found {len(cells)} columns, but this sentence began with {width}. Give all "
            "its lines the same columns."
        )


def _sentence(held: list[Run], source: str) -> Sentence:
    first_line, _, first, _, _ = held[0]
    width = len(first)
    all_cells = []
    for number, lines, row, cells, _ in held:
        all_cells += cells
        _check_row(f"{source}:{number}", row, width)
        # A run's later rows can only be wrong in lacking ***, or in having it.
        if width == _FIXED_COLUMNS + 1:
            is_plain = cells[_FIXED_COLUMNS::width].count(NO_NEGATION) == len(lines)
        else:
            is_plain = NO_NEGATION not in cells
        for later, line in enumerate(() if is_plain else lines, start=number):
            _check_row(f"{source}:{later}", split_cells(line), width)
    _, _, ids, forms, lemmas, tags, fragments, *marks = to_columns(all_cells, width)
    extras = tuple(map(_extras, fragments))
    if ids != (usual_ids := numbers(0, len(ids))):
        extras = tuple(
            others if own == usual else (("number", own), *others)
            for own, usual, others in zip(ids, usual_ids, extras, strict=True)
        )
    unknown = (None,) * len(forms)
    where = f"{source}:{first_line}"
    return from_columns(
        first[1],
        None,
        TokenColumns(forms, optional(lemmas), optional(tags), unknown, unknown, unknown, extras),
        negations=tuple(_negations(marks, forms, where)) if marks else None,
        document=None if first[0] == EMPTY else first[0],
        source=where,
        read_as="starsem",
    )


@functools.lru_cache(2**14)
def _extras(fragment: str) -> Extras:
    return () if fragment == EMPTY else (("parse", fragment),)


def _negations(marks: Sequence[Column], forms: Column, where: str) -> Iterator[Negation]:
    """Reads the columns after the fixed ones."""
    for start in range(0, len(marks) - 2, 3):
        cells: Cells = {
            role: {
                position: EMPTY if text == _ESCAPED_UNDERSCORE else text
                for position, text in enumerate(column)
                if text != EMPTY
            }
            for role, column in zip(ROLES, marks[start : start + 3], strict=True)
        }
        if not cells["cue"]:
            first = _FIXED_COLUMNS + start + 1
            raise FormatError(
                f"{where}: the negation in columns {first}-{first + 2} of this sentence has no "
                "cue. Mark its cue, or remove these columns."
            )
        yield from_cells(cells, forms)


def render(sentence: Sentence) -> str:
    """Renders a sentence, with the blank line that ends it."""
    if (sentence.document or "").startswith("#"):
        raise FormatError(
            f"{sentence.where}: a document name that starts with # would be read as a comment. "
            "Rename the document."
        )
    tokens = sentence.columns
    length = len(tokens.forms)
    extras = list(map(dict, tokens.extras))
    columns: list[Sequence[str | None]] = [
        [sentence.document] * length,
        [sentence.id] * length,
        [x.get("number", usual) for x, usual in zip(extras, numbers(0, length), strict=True)],
        tokens.forms,
        tokens.lemmas,
        tokens.tags,
        [x.get("parse") for x in extras],
    ]
    for negation in sentence.negations or ():
        for pieces in negation.parts().values():
            texts = {x.token: _ESCAPED_UNDERSCORE if x.text == EMPTY else x.text for x in pieces}
            columns.append(list(map(texts.get, range(length))))
    if sentence.negations == ():
        columns.append([NO_NEGATION] * length)
    return join_rows(list(zip(*map(as_cells, columns), strict=True)), sentence)
