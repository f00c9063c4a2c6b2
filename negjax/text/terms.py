"""Finds the mentions of a list of terms in a text."""

import functools
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from negjax.annotation.forms import mend_characters
from negjax.errors import NegjaxError
from negjax.text.lines import sentence_breaks
from negjax.text.mending import mend

_LETTER = r"[^\W_]"
# A word, or any other mark except a hyphen between words and Markdown's emphasis.
_UNIT = re.compile(
    rf"{_LETTER}+(?:[\u0300-\u036f\u00ad]+{_LETTER}*)*"
    rf"|(?!(?<={_LETTER})[-\u2010-\u2013][\r\n]*{_LETTER})[^\s*_]"
)


class Match(NamedTuple):
    """A term, and the offsets of one of its mentions."""

    term: str
    start: int
    end: int


class TermMatcher:
    """Matches whole words, whatever their case and whatever blanks or hyphens are between them."""

    def __init__(self, terms: Iterable[str]) -> None:
        self._terms: dict[tuple[str, ...], str] = {}
        self._lengths: dict[str, list[int]] = {}  # By first word, the terms' numbers of words.
        for term in terms:
            if not isinstance(term, str):
                raise NegjaxError(f"The term {term!r} is not a string. Give each term as text.")
            if not (key := tuple(map(_fold, _UNIT.findall(mend_characters(term))))):
                raise NegjaxError(f"The term {term!r} has no word in it. Leave it out.")
            self._terms.setdefault(key, term)
            self._lengths[key[0]] = sorted({*self._lengths.get(key[0], ()), len(key)}, reverse=True)

    def __iter__(self) -> Iterator[str]:
        return iter(self._terms.values())

    def find(self, text: str) -> Iterator[Match]:
        """Yields each mention, in text order. Mentions may overlap."""
        mended = mend(text)
        words = list(map(_fold, _UNIT.findall(mended.text)))
        firsts = [index for index, word in enumerate(words) if word in self._lengths]
        spans = [match.span() for match in _UNIT.finditer(mended.text)] if firsts else []
        breaks = functools.cache(lambda: set(sentence_breaks(mended.text)))
        for first in firsts:
            for length in self._lengths[words[first]]:
                key = tuple(words[first : first + length])
                if len(key) == length and key in self._terms:
                    start, end = spans[first][0], spans[first + length - 1][1]
                    if not _crosses_boundary(mended.text, start, end, breaks):
                        yield Match(
                            self._terms[key],
                            mended.original_start(start),
                            mended.original_end(end),
                        )


def _crosses_boundary(text: str, start: int, end: int, breaks: Callable[[], set[int]]) -> bool:
    """Whether a span runs into another cell of a table, or over a line break that ends an item."""
    span = text[start:end]
    if "\n" in span or "\r" in span:
        return not breaks().isdisjoint(range(start + 1, end))
    return "\t" in span


@functools.lru_cache(8)
def matcher_for(terms: tuple[str, ...]) -> TermMatcher:
    """Returns a matcher, which is built only once however many texts are searched for the terms."""
    return TermMatcher(terms)


@functools.lru_cache(2**16)
def _fold(word: str) -> str:
    return (
        unicodedata.normalize("NFKC", word).casefold().replace("\u2019", "'").replace("\u00ad", "")
    )
