"""Splits an affixal cue from its stem (Kurtz et al. 2020, section 5.4)."""

import re

from negjax.annotation.sentence import Piece

_PREFIXED = re.compile(r"(un|in|im|ir|dis).", re.IGNORECASE | re.DOTALL)
_SUFFIXED = re.compile(r".+(less)", re.IGNORECASE | re.DOTALL)


def find_affix(token: int, form: str) -> Piece | None:
    """The affix of a word that is known to be a cue: *un*happy, help*less*ly."""
    match = _PREFIXED.match(form) or _SUFFIXED.match(form)
    return Piece.of(token, form, *match.span(1)) if match else None


def stem_of(cue: Piece, form: str) -> Piece | None:
    """What an affix negates, or None if the cue is the whole word.

    The corpus leaves whatever follows a suffix out: the stem of *helplessly* is *help*.
    """
    if cue.start > 0:
        return Piece.of(cue.token, form, 0, cue.start)
    if cue.end < len(form):
        return Piece.of(cue.token, form, cue.end)
    return None
