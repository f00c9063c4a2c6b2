"""Converts character spans of a text to tokens and to pieces of tokens."""

import bisect
import re
from collections.abc import Iterable, Sequence

from negjax.annotation.sentence import Piece, Token

Span = tuple[int, int]


def tokens_in(text: str, word: re.Pattern[str]) -> tuple[Token, ...]:
    """Makes a token, with its offsets, from each match of the pattern `word`."""
    return tuple(Token(m[0], start=m.start(), end=m.end()) for m in word.finditer(text))


def pieces_in(tokens: Sequence[Token], spans: Iterable[Span]) -> tuple[Piece, ...]:
    """The piece of each token that the spans cover. A gap within a token is filled.

    The tokens must be in the order of the text.
    """
    edges: dict[int, list[int]] = {}
    for start, end in spans:
        first = bisect.bisect_right(tokens, start, key=lambda t: (t.start or 0) + len(t.form))
        stop = bisect.bisect_left(tokens, end, key=lambda t: t.start or 0)
        for position in range(first, stop) if start < end else ():
            token = tokens[position]
            offset = token.start or 0
            clipped = max(start - offset, 0), min(end - offset, len(token.form))
            edges.setdefault(position, []).extend(clipped)
    return tuple(
        Piece.of(position, tokens[position].form, min(offsets), max(offsets))
        for position, offsets in sorted(edges.items())
    )
