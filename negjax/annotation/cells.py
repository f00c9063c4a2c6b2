"""Converts negations to and from the cells of a file's negation columns.

A cell holds the substring of one token that is in the cue, the scope or the event. *SEM, EPE and
CoNLL-U files all store a part of a word in this way, as a string with no offsets.
"""

import re
from collections.abc import Iterator, Sequence

from negjax.annotation.sentence import Negation, Piece, Sentence

# role -> token position -> string
Cells = dict[str, dict[int, str]]


def empty_cells() -> Cells:
    """The cells of a negation that is still to be read."""
    return {"cue": {}, "scope": {}, "event": {}}


def from_cells(cells: Cells, forms: Sequence[str]) -> Negation:
    """Builds a negation from its cells, which must be in the order of the sentence."""
    cue = [
        _locate_cue(token, forms[token], text, cells["scope"].get(token, ""))
        for token, text in cells["cue"].items()
    ]
    prefix_ends = {piece.token: piece.end for piece in cue if piece.start == 0}

    scope, event = (
        [
            Piece.of(token, text)
            if text == forms[token]
            else _locate(token, forms[token], text, prefix_ends.get(token, 0))
            for token, text in cells[role].items()
        ]
        for role in ("scope", "event")
    )
    return Negation(tuple(cue), tuple(scope), tuple(event))


def stray_pieces(sentence: Sentence) -> Iterator[tuple[str, Piece]]:
    """Yields each piece whose text is not what its token has in that place, with its role."""
    forms = sentence.forms
    for negation in sentence.negations or ():
        for role, pieces in negation.parts().items():
            for piece in pieces:
                token, start, end, text = piece
                if text != (part := forms[token][start:end]) and text.casefold() != part.casefold():
                    yield role, piece


def _locate_cue(token: int, form: str, cue: str, stem: str) -> Piece:
    follows_stem = form.startswith(stem + cue)
    return _locate(token, form, cue, len(stem) if follows_stem else 0)


def _locate(token: int, form: str, text: str, search_from: int) -> Piece:
    """Finds a cell's text in its token's form.

    Text that does not occur in the form is taken for a typing error, and covers the whole form.
    """
    if text != form:
        pattern = re.compile(re.escape(text), re.IGNORECASE)
        if match := pattern.search(form, search_from) or pattern.search(form):
            return Piece(token, *match.span(), text)
    return Piece(token, 0, len(form), text)
