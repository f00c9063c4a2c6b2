"""Works with annotated spans of a text, and converts them to tokens and to pieces of tokens."""

import bisect
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

from negjax.annotation.sentence import Piece, Token

Span = tuple[int, int]
_T = TypeVar("_T", bound=Hashable)


def tokens_in(
    text: str, word: re.Pattern[str], start: int = 0, end: int | None = None
) -> tuple[Token, ...]:
    """Makes a token, with its offsets, from each match of the pattern `word` in a stretch."""
    matches = word.finditer(text, start, len(text) if end is None else end)
    return tuple(Token(m[0], start=m.start(), end=m.end()) for m in matches)


def subtract_spans(spans: Iterable[Span], holes: Iterable[Span]) -> Iterator[Span]:
    """Yields the parts of `spans` that no span in `holes` covers. Some of them may be empty."""
    for start, end in spans:
        for hole_start, hole_end in sorted(holes):
            yield start, min(hole_start, end)
            start = max(start, hole_end)
        yield start, end


def linked_groups(spans: Iterable[_T], links: Iterable[tuple[_T, _T]]) -> list[list[_T]]:
    """Groups the ids of spans that are linked, directly or through others, like parts of a cue."""
    group_of = {span: [span] for span in spans}
    for first, second in links:
        smaller, larger = sorted((group_of[first], group_of[second]), key=len)
        if smaller is not larger:
            larger += smaller
            group_of |= dict.fromkeys(smaller, larger)
    return list({id(group): group for group in group_of.values()}.values())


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
