"""Converts negations to and from the cells of a file's negation columns.

A cell holds the substring of one token that is in the cue, the scope or the event. *SEM, EPE and
CoNLL-U files all store a part of a word in this way, as a string with no offsets.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

from negjax.annotation.sentence import ROLES, Negation, Piece, Sentence

# token position -> role -> string
Cells = dict[int, dict[str, str]]


def to_cells(negation: Negation) -> Cells:
    """The cells of one negation."""
    cells: Cells = {}
    for role, pieces in negation.parts().items():
        for piece in pieces:
            cells.setdefault(piece.token, {})[role] = piece.text
    return cells


def from_cells(cells: Mapping[int, Mapping[str, str]], forms: Sequence[str]) -> Negation:
    """Builds a negation from its cells. Its cue is empty if there is no cue cell."""
    parts: dict[str, list[Piece]] = {role: [] for role in ROLES}
    for token, texts in sorted(cells.items()):
        form = forms[token]
        cue = None
        if "cue" in texts:
            cue = _locate_cue(token, form, texts["cue"], texts.get("scope", ""))
            parts["cue"].append(cue)
        after_prefix = cue.end if cue and cue.start == 0 else 0
        for role in ("scope", "event"):
            if role in texts:
                parts[role].append(_locate(token, form, texts[role], after_prefix))
    return Negation(tuple(parts["cue"]), tuple(parts["scope"]), tuple(parts["event"]))


def stray_pieces(sentence: Sentence) -> Iterator[tuple[str, Piece]]:
    """Yields each piece whose text is not what its token has in that place, with its role."""
    for negation in sentence.negations or ():
        for role, pieces in negation.parts().items():
            for piece in pieces:
                part = sentence.tokens[piece.token].form[piece.start : piece.end]
                if piece.text.casefold() != part.casefold():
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
