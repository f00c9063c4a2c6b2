"""A raw text with its negations, which are character spans of the user's original string."""

import bisect
import functools
import json
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from negjax.annotation.sentence import ROLES
from negjax.errors import NegjaxError
from negjax.text import display
from negjax.text.words import tokenise

VERSION = 1  # The format version that `Document.to_dict` writes.


class Span(tuple[int, int]):
    """A pair `(start, end)` of character offsets into a text, with the text between them.

    A span is a tuple of its two offsets, so it unpacks, compares and sorts as that pair.

    Attributes:
        start: The offset of the first character.
        end: The offset after the last character.
        text: The characters from `start` to `end`.

    Example:
        >>> import negjax
        >>> span = negjax.Span(3, 6, "tea")
        >>> span.start, span.end, span.text
        (3, 6, 'tea')
        >>> span == (3, 6)
        True
    """

    text: str

    def __new__(cls, start: Any, end: int | None = None, text: str = "") -> Self:
        """Makes a span.

        Args:
            start: The offset of the first character. If `end` is left out, this is the pair of
                offsets instead, which is how `dataclasses.asdict` calls the constructor.
            end: The offset after the last character.
            text: The characters that the span covers, not the whole text.
        """
        span = super().__new__(cls, start if end is None else (start, end))
        span.text = text
        return span

    def __getnewargs__(self) -> tuple[int, int, str]:
        return self.start, self.end, self.text

    def __repr__(self) -> str:
        return f"Span({self.start}, {self.end}, {self.text!r})"

    @property
    def start(self) -> int:
        """The offset of the first character."""
        return self[0]

    @property
    def end(self) -> int:
        """The offset after the last character."""
        return self[1]


@dataclass(frozen=True, slots=True)
class TextNegation:
    """One instance of negation in a raw text.

    A cue, scope or event may have gaps, so each is a tuple of spans, in text order.

    Attributes:
        cue: The word, words or affix that express the negation.
        scope: The part of the text that is negated. It may be empty.
        event: The event or property that is directly negated. It may be empty.
        confidence: The model's probability that all three parts are right, or `None` if there is
            no such estimate.

    Example:
        >>> import negjax
        >>> (negation,) = negjax.load()("The lamp was not lit.").negations
        >>> negation.cue
        (Span(13, 16, 'not'),)
        >>> [span.text for span in negation.scope]
        ['The lamp was', 'lit']
    """

    cue: tuple[Span, ...]
    scope: tuple[Span, ...] = ()
    event: tuple[Span, ...] = ()
    confidence: float | None = None

    def parts(self) -> dict[str, tuple[Span, ...]]:
        """Groups the spans by role.

        Returns:
            A dictionary with the keys `"cue"`, `"scope"` and `"event"`, in that order.

        Example:
            >>> import negjax
            >>> negjax.TextNegation(cue=(negjax.Span(0, 2, "No"),)).parts()
            {'cue': (Span(0, 2, 'No'),), 'scope': (), 'event': ()}
        """
        return {role: getattr(self, role) for role in ROLES}

    def extent(self) -> tuple[int, int]:
        """Finds the shortest stretch of text that contains the cue, the scope and the event.

        Returns:
            The offsets `(start, end)` of that stretch.

        Example:
            >>> import negjax
            >>> no, tea = negjax.Span(0, 2, "No"), negjax.Span(3, 6, "tea")
            >>> negjax.TextNegation(cue=(no,), scope=(tea,)).extent()
            (0, 6)
        """
        spans = self.cue + self.scope + self.event
        return min(span.start for span in spans), max(span.end for span in spans)

    def to_dict(self) -> dict[str, Any]:
        """Converts the negation to plain lists and dictionaries, ready for JSON.

        Returns:
            A dictionary with a list of spans under each of `"cue"`, `"scope"` and `"event"`. It
            also has `"confidence"`, unless that is `None`.

        Example:
            >>> import negjax
            >>> negjax.TextNegation(cue=(negjax.Span(0, 2, "No"),)).to_dict()
            {'cue': [{'start': 0, 'end': 2, 'text': 'No'}], 'scope': [], 'event': []}
        """
        return {
            role: [{"start": s.start, "end": s.end, "text": s.text} for s in spans]
            for role, spans in self.parts().items()
        } | ({} if self.confidence is None else {"confidence": self.confidence})


@dataclass(frozen=True)
class Document:
    """A raw text with its negations, as a `Resolver` returns it.

    Printing a document shows the text and a line for each negation. A notebook displays it as
    highlighted text with a table.

    Attributes:
        text: The text, exactly as it was given.
        negations: The negations, in the order of their cues.

    Example:
        >>> import negjax
        >>> document = negjax.load()("The lamp was not lit.")
        >>> document.text
        'The lamp was not lit.'
        >>> [negation.cue[0].text for negation in document.negations]
        ['not']
    """

    text: str
    negations: tuple[TextNegation, ...] = ()

    def is_negated(self, start: int, end: int) -> bool:
        """Says whether `text[start:end]` is negated.

        Cue words and punctuation are ignored. A word with an affixal cue, such as *unlit*, is in a
        scope if its stem is.

        Args:
            start: The offset of the span's first character.
            end: The offset after the span's last character.

        Returns:
            `True` if the span overlaps at least one word, and every word that it overlaps is in
            the scope of a negation.

        Raises:
            NegjaxError: If the offsets lie outside the text, or `start` is greater than `end`.

        Example:
            >>> import negjax
            >>> document = negjax.load()("The lamp was not lit.")
            >>> document.is_negated(4, 8)  # lamp
            True
            >>> document.is_negated(13, 16)  # not
            False
        """
        return bool(self.covering(start, end))

    def covering(self, start: int, end: int) -> tuple[TextNegation, ...]:
        """Finds the negations that make `text[start:end]` negated.

        Args:
            start: The offset of the span's first character.
            end: The offset after the span's last character.

        Returns:
            The negations that have a word of the span in their scope, in the document's order. The
            tuple is empty if the span is not negated, as `is_negated` defines that.

        Raises:
            NegjaxError: If the offsets lie outside the text, or `start` is greater than `end`.

        Example:
            >>> import negjax
            >>> document = negjax.load()("The lamp was not lit.")
            >>> [negation.cue[0].text for negation in document.covering(4, 8)]
            ['not']
        """
        start, end = operator.index(start), operator.index(end)
        if not 0 <= start <= end <= len(self.text):
            raise NegjaxError(
                f"The offsets {start} to {end} are not a span of this text. Give offsets from 0 to "
                f"{len(self.text)}, with the start first."
            )
        starts, ends, scopes = self._word_index
        overlapped = scopes[bisect.bisect_right(ends, start) : bisect.bisect_left(starts, end)]
        if start == end or not all(overlapped):
            return ()
        return tuple(self.negations[index] for index in sorted(set().union(*overlapped)))

    def to_dict(self) -> dict[str, Any]:
        """Converts the document to plain lists and dictionaries, ready for JSON.

        Returns:
            A dictionary with the keys `"format_version"`, `"text"` and `"negations"`, as in a line
            of the JSON Lines that `negjax predict` writes.

        Example:
            >>> import negjax
            >>> negjax.Document("It rained.").to_dict()
            {'format_version': 1, 'text': 'It rained.', 'negations': []}
        """
        negations = [negation.to_dict() for negation in self.negations]
        return {"format_version": VERSION, "text": self.text, "negations": negations}

    def to_json(self) -> str:
        """Serialises the document as JSON.

        Returns:
            The result of `to_dict` as one line of JSON, without a final newline.

        Example:
            >>> import negjax
            >>> print(negjax.Document("It rained.").to_json())
            {"format_version": 1, "text": "It rained.", "negations": []}
        """
        return json.dumps(self.to_dict(), ensure_ascii=False)

    def __str__(self) -> str:
        return display.for_terminal(self, colour=False).rstrip("\n")

    def _repr_html_(self) -> str:
        return display.as_html(self)

    @functools.cached_property
    def _word_index(self) -> tuple[list[int], list[int], list[set[int]]]:
        """Three parallel lists over the words, leaving out cue words and punctuation.

        They hold each word's start, its end, and the indexes of the negations with it in scope.
        """
        words = tokenise(self.text)
        starts = words.starts
        ends = list(map(words.end, range(len(starts))))

        def overlapping_words(spans: tuple[Span, ...]) -> Iterator[tuple[int, Span]]:
            for span in spans:
                first = bisect.bisect_right(ends, span.start)
                yield from ((i, span) for i in range(first, bisect.bisect_left(starts, span.end)))

        scopes: list[set[int]] = [set() for _ in starts]
        cue_words = set()
        for negation_index, negation in enumerate(self.negations):
            for index, _ in overlapping_words(negation.scope):
                scopes[index].add(negation_index)
            for index, span in overlapping_words(negation.cue):
                if span.start <= starts[index] and ends[index] <= span.end:  # Not just an affix.
                    cue_words.add(index)
        counted = [
            index
            for index, token in enumerate(words.tokens)
            if index not in cue_words and any(map(str.isalnum, token.form))
        ]
        return (
            [starts[i] for i in counted],
            [ends[i] for i in counted],
            [scopes[i] for i in counted],
        )
