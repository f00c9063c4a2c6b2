"""From spans of a text to its tokens and their pieces."""

import re
from collections.abc import Iterable, Sequence

from negjax.annotation.sentence import Piece, Token

Span = tuple[int, int]


def tokens_in(text: str, word: re.Pattern[str]) -> tuple[Token, ...]:
    """A token, with its offsets, for each match of a pattern."""
    return tuple(Token(m[0], start=m.start(), end=m.end()) for m in word.finditer(text))


def pieces_in(tokens: Sequence[Token], spans: Iterable[Span]) -> tuple[Piece, ...]:
    """What some spans cover of each token. A gap within a token is filled."""
    spans, pieces = list(spans), []
    for position, token in enumerate(tokens):
        offset, length = token.start or 0, len(token.form)
        within = [(max(start - offset, 0), min(end - offset, length)) for start, end in spans]
        if covered := [edge for start, end in within if start < end for edge in (start, end)]:
            pieces.append(Piece.of(position, token.form, min(covered), max(covered)))
    return tuple(pieces)
