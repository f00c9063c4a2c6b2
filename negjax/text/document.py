"""A text with its negations, as spans of the user's own string."""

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
from negjax.text.words import words_of

VERSION = 1  # Of what `to_dict` gives.


class Span(tuple[int, int]):
    """A pair `(start, end)` of offsets into a text, which also knows the `text` between them."""

    text: str

    def __new__(cls, start: Any, end: int | None = None, text: str = "") -> Self:
        """`text` is the span's own. `dataclasses.asdict` gives only the pair, as one argument."""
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
    """One negation in a text. A part may have gaps, so each is a tuple of spans, in order."""

    cue: tuple[Span, ...]
    scope: tuple[Span, ...] = ()
    event: tuple[Span, ...] = ()
    confidence: float | None = None

    def parts(self) -> dict[str, tuple[Span, ...]]:
        """The spans by role."""
        return {role: getattr(self, role) for role in ROLES}

    def extent(self) -> tuple[int, int]:
        """From the first character of any part to the last."""
        spans = self.cue + self.scope + self.event
        return min(span.start for span in spans), max(span.end for span in spans)

    def to_dict(self) -> dict[str, Any]:
        """Plain lists and dictionaries, as JSON has them."""
        return {
            role: [{"start": s.start, "end": s.end, "text": s.text} for s in spans]
            for role, spans in self.parts().items()
        } | ({} if self.confidence is None else {"confidence": self.confidence})


@dataclass(frozen=True)
class Document:
    """What a resolver makes of a text. The negations are in the order of their cues."""

    text: str
    negations: tuple[TextNegation, ...] = ()

    def is_negated(self, start: int, end: int) -> bool:
        """Whether `text[start:end]` touches a word, and every word that it touches is in a scope.

        Cue words and punctuation do not count, and an affixed word counts through its stem.
        """
        return bool(self.covering(start, end))

    def covering(self, start: int, end: int) -> tuple[TextNegation, ...]:
        """The negations whose scopes make a span negated. There are none if it is not."""
        start, end = operator.index(start), operator.index(end)
        if not 0 <= start <= end <= len(self.text):
            raise NegjaxError(
                f"{start} to {end} is no span of this text. Give offsets from 0 to "
                f"{len(self.text)}, the start first."
            )
        starts, ends, scopes = self._words
        touched = scopes[bisect.bisect_right(ends, start) : bisect.bisect_left(starts, end)]
        if start == end or not all(touched):
            return ()
        return tuple(self.negations[index] for index in sorted(set().union(*touched)))

    def to_dict(self) -> dict[str, Any]:
        """What a line of `negjax predict`'s JSON Lines holds."""
        negations = [negation.to_dict() for negation in self.negations]
        return {"format_version": VERSION, "text": self.text, "negations": negations}

    def to_json(self) -> str:
        """`to_dict`, as one line of JSON."""
        return json.dumps(self.to_dict(), ensure_ascii=False)

    def __str__(self) -> str:
        return display.for_terminal(self, colour=False).rstrip("\n")

    def _repr_html_(self) -> str:
        return display.as_html(self)

    @functools.cached_property
    def _words(self) -> tuple[list[int], list[int], list[set[int]]]:
        """The start and end of each word that counts, and the negations that have it in scope."""
        words = words_of(self.text)
        starts, ends = words.starts, list(map(words.end, range(len(words.starts))))

        def touched(spans: tuple[Span, ...]) -> Iterator[tuple[int, Span]]:
            for span in spans:
                first = bisect.bisect_right(ends, span.start)
                yield from ((i, span) for i in range(first, bisect.bisect_left(starts, span.end)))

        scopes: list[set[int]] = [set() for _ in starts]
        cues = set()
        for number, negation in enumerate(self.negations):
            for index, _ in touched(negation.scope):
                scopes[index].add(number)
            cues |= {
                i for i, s in touched(negation.cue) if s.start <= starts[i] and ends[i] <= s.end
            }
        counted = [
            index
            for index, token in enumerate(words.tokens)
            if index not in cues and any(map(str.isalnum, token.form))
        ]
        return (
            [starts[i] for i in counted],
            [ends[i] for i in counted],
            [scopes[i] for i in counted],
        )
