"""Stores where each character of each token lies in a text, and looks characters up by position.

A book has millions of characters, so they are kept in flat arrays of 32-bit integers, and become
Python objects only for the token or the span that is asked for.
"""

import bisect
from array import array
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from negjax.annotation.spans import Span

# For each character of a token's form, its span in the text, or None if the text lacks it.
CharSpans = list[Span | None]


class Character(NamedTuple):
    """A character of a token: the indexes of its sentence and token, and its offset there."""

    sentence: int
    token: int
    offset: int


class Positions:
    """The span in a text of each character of each token of some sentences.

    Attributes:
        starts: Each character's start in the text, or -1 if the text lacks it.
        ends: Each character's end in the text, or -1 if the text lacks it.
        token_edges: The index in `starts` of each token's first character, and then the total.
        sentence_edges: The index in `token_edges` of each sentence's first token, and the total.
    """

    def __init__(self, sentences: Iterable[Iterable[CharSpans]]) -> None:
        """Stores spans that are indexed `[sentence][token][character]`."""
        self.starts = array("i")
        self.ends = array("i")
        self.token_edges = array("i", [0])
        self.sentence_edges = array("i", [0])
        for tokens in sentences:
            for char_spans in tokens:
                self.starts.extend([span[0] if span else -1 for span in char_spans])
                self.ends.extend([span[1] if span else -1 for span in char_spans])
                self.token_edges.append(len(self.starts))
            self.sentence_edges.append(len(self.token_edges) - 1)

    def of_token(self, sentence: int, token: int) -> CharSpans:
        """The span of each character of a token."""
        index = self.sentence_edges[sentence] + token
        return self._spans(index, index + 1)

    def of_sentence(self, sentence: int) -> CharSpans:
        """The span of each character of a sentence's tokens."""
        return self._spans(self.sentence_edges[sentence], self.sentence_edges[sentence + 1])

    def _spans(self, first_token: int, end_token: int) -> CharSpans:
        characters = slice(self.token_edges[first_token], self.token_edges[end_token])
        spans = zip(self.starts[characters], self.ends[characters], strict=True)
        return [span if span[0] >= 0 else None for span in spans]

    def character(self, index: int) -> Character:
        """The character that has this index in `starts` and `ends`."""
        token = bisect.bisect_right(self.token_edges, index) - 1
        sentence = bisect.bisect_right(self.sentence_edges, token) - 1
        offset = index - self.token_edges[token]
        return Character(sentence, token - self.sentence_edges[sentence], offset)


class CharacterIndex:
    """Finds the characters that lie in a span of the text. Their spans may be in any order."""

    def __init__(self, positions: Positions) -> None:
        self._positions = positions
        starts = np.asarray(positions.starts)
        ends = np.asarray(positions.ends)
        order = np.argsort(starts, kind="stable").astype(np.int32)
        order = order[(starts < ends)[order]]
        self._order = order.data
        # Unlike the ends themselves, their running maximum is sorted, and so can be searched.
        self._furthest_ends = np.maximum.accumulate(ends[order]).data

    def characters(self, span: Span | None) -> list[Character]:
        """The characters that overlap a span, in the order of the text."""
        if not span or span[0] >= span[1]:
            return []
        start, end = span
        first = bisect.bisect_right(self._furthest_ends, start)
        stop = bisect.bisect_left(self._order, end, key=self._positions.starts.__getitem__)
        overlapping = (i for i in self._order[first:stop] if self._positions.ends[i] > start)
        return list(map(self._positions.character, overlapping))
