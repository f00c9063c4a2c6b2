"""What negjax finds in a raw text, as character spans: negations, and mentions of terms."""

from dataclasses import dataclass, field
from typing import Any, Self

from negjax.annotation.sentence import ROLES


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


@dataclass(frozen=True)
class TextNegation:
    """One instance of negation in a raw text.

    A cue, scope or event may have gaps, so each is a tuple of spans, in text order.

    Attributes:
        cue: The word, words or affix that express the negation.
        scope: The part of the text that is negated. It may be empty.
        event: The event or property that is directly negated. It may be empty.
        confidence: A score from 0 to 1 for ranking negations, or `None` if the model gives none. It
            is the model's own probability that all three parts are right, which is too high.
        probability: That probability after calibration on the model's development set, or `None`
            if the model has no calibration. It is ignored when negations are compared, and
            `to_dict` leaves it out.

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
    probability: float | None = field(default=None, compare=False, repr=False)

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
class Mention:
    """A mention of a term in a text, with its status, and whose it is and when.

    Attributes:
        term: The term as it was asked for. For a span, it is the span's text.
        start: The offset of the mention's first character.
        end: The offset after its last character.
        text: The mention as it is written.
        status: `"present"`, `"absent"` or `"uncertain"`, or `None` if the document has `no_answer`.
        probabilities: The calibrated probability of each status. It is empty if there is no status.
        cue: The words that made the term absent or uncertain, such as *denies* or *may*. It is
            empty if the term is present, or if the model can point to no such words.
        sentence: The sentence of the mention, or the sentences from its cue to it. Of text that
            runs on without punctuation, it has only the nearest words.
        passage: The text that the model read. It is usually the sentence, but it may be a whole
            list or form, or a question with its answer.
        concept: The concept that the term was given under, or else the term itself.
        historical: Whether the text places it in the subject's past or standing history. The story
            of the present illness is not historical, and nor is a relative's condition.
        hypothetical: Whether it is a future or conditional possibility, or is spoken of in general.
            A suspected diagnosis is uncertain, but not hypothetical.
        other_person: Whether it is about someone other than the text's subject, such as a relative.
        attribute_probabilities: The calibrated probability of each of those three. One that the
            model has not learned is left out, and is `None` above.
        section: The heading that the mention stands under, or `None`.

    Example:
        >>> import negjax
        >>> (mention,) = negjax.load()("She denies any Rash.").find(["rash"])
        >>> mention.term, mention.text, mention.status, mention.cue
        ('rash', 'Rash', 'absent', (Span(4, 10, 'denies'),))
    """

    term: str
    start: int
    end: int
    text: str
    status: str | None
    probabilities: dict[str, float] = field(hash=False)
    cue: tuple[Span, ...]
    sentence: Span
    passage: Span
    concept: str = ""
    historical: bool | None = None
    hypothetical: bool | None = None
    other_person: bool | None = None
    attribute_probabilities: dict[str, float] = field(default_factory=dict, hash=False)
    section: str | None = None

    @property
    def probability(self) -> float | None:
        """The probability of `status`, or `None` if there is no status.

        Example:
            >>> import negjax
            >>> negjax.load()("She denies any rash.").mention(15, 19).probability > 0.8
            True
        """
        return self.probabilities[self.status] if self.status else None
