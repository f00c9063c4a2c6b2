"""Converts character spans of a text to tokens and to pieces of tokens."""

import re
from collections.abc import Iterable, Sequence

from negjax.annotation.sentence import Piece, Token

Span = tuple[int, int]


def tokens_in(text: str, word: re.Pattern[str]) -> tuple[Token, ...]:
    """Makes a token, with its offsets, from each match of the pattern `word`."""
    return tuple(Token(m[0], start=m.start(), end=m.end()) for m in word.finditer(text))


def pieces_in(tokens: Sequence[Token], spans: Iterable[Span]) -> tuple[Piece, ...]:
    """The piece of each token that the spans cover. A gap within a token is filled."""
    spans = list(spans)
    pieces = []
    for position, token in enumerate(tokens):
        offset = token.start or 0
        length = len(token.form)
        clipped = [(max(start - offset, 0), min(end - offset, length)) for start, end in spans]
        if edges := [edge for start, end in clipped if start < end for edge in (start, end)]:
            pieces.append(Piece.of(position, token.form, min(edges), max(edges)))
    return tuple(pieces)
