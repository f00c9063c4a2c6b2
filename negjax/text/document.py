"""A raw text with its negations, which are character spans of the user's original string."""

import bisect
import functools
import json
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

from negjax.annotation.statuses import ABSENT, PRESENT
from negjax.errors import NegjaxError
from negjax.text import display
from negjax.text.sentences import Segmented
from negjax.text.spans import Mention, Span, TextNegation
from negjax.text.terms import Match, TermMatcher, Terms, matcher_for

if TYPE_CHECKING:  # It imports NumPy, which the commands that run no model do without.
    from negjax.text.word_scores import WordScores

VERSION = 1  # The format version that `Document.to_dict` writes.
NO_ANSWER = "no_answer"  # The key or column that says why a record has no answer.
NO_STATUSES = (
    "Statuses need a model that has a status tagger, as the bundled one does. To give your own "
    "model one, train with --system=status --init_from=bundled --parser=FOLDER."
)


class Analysis:
    """What a document answers from: its one tokenisation, and any scores of a status model.

    A resolver gives a document a subclass, which runs the models when a result is first wanted.
    """

    def __init__(
        self,
        segmented: Segmented,
        scores: "Callable[[], WordScores] | None" = None,
        no_answer: str | None = None,
    ) -> None:
        self.no_answer = no_answer
        self.segmented = segmented
        self.has_scores = scores is not None
        self._scores = scores

    def negations(self) -> tuple[TextNegation, ...]:
        """Predicts the negations."""
        raise NotImplementedError

    @functools.cached_property
    def word_scores(self) -> "WordScores":
        """The status model's scores for all words."""
        if self._scores is None:
            raise NegjaxError(NO_STATUSES)
        return self._scores()

    def search(self, matcher: TermMatcher) -> "tuple[list[Match], WordScores]":
        """Returns the matches of some terms, and the scores of at least their passages."""
        return matcher.find(self.segmented.text), self.word_scores

    def for_pickle(self) -> "Analysis":
        """Returns an equivalent that holds neither other texts nor a model's weights."""
        return self


class _PredictedNegations:
    """Stands in for the `negations` of a document until they are first read."""

    def __get__(self, document: "Document | None", _: type) -> tuple[TextNegation, ...]:
        if document is None:
            return ()  # The field's default.
        return vars(document).setdefault("negations", document._analysis.negations())

    def __repr__(self) -> str:
        return "()"


@dataclass(frozen=True)
class Document:
    """A raw text with its negations, as a `Resolver` returns it.

    Printing a document shows the text and a line for each negation. A notebook displays it as
    highlighted text with a table. Negations and statuses are each computed when they are first
    wanted, for the document's whole batch at once.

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
    negations: tuple[TextNegation, ...] = cast(Any, _PredictedNegations())

    @property
    def no_answer(self) -> str | None:
        """Why the model has given no answer for this text, or `None` if it has given one.

        The bundled model gives none for a text that is clearly not English. The document then has
        no negations, and each of its statuses is `None`.

        Example:
            >>> import negjax
            >>> negjax.load()("La paciente no tiene fiebre ni dolor en el pecho.").no_answer
            'The text is not in English, but seems to be in the language es.'
        """
        return self._analysis.no_answer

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
        start, end = self._checked(start, end)
        starts, ends, scopes = self._word_index
        overlapped = scopes[bisect.bisect_right(ends, start) : bisect.bisect_left(starts, end)]
        if start == end or not all(overlapped):
            return ()
        return tuple(self.negations[index] for index in sorted(set().union(*overlapped)))

    def status(self, start: int, end: int) -> str | None:
        """Says whether the text asserts, denies or leaves open the thing at `text[start:end]`.

        This is not the same as being in a negation's scope. In *no change in the crack*, the crack
        is negated and present. In *the rash has cleared*, the rash is not negated, and is absent.

        Args:
            start: The offset of the span's first character.
            end: The offset after the span's last character.

        Returns:
            `"present"`, `"absent"` or `"uncertain"`. A span without any word counts as present.
            The status is `None` if the document has `no_answer`.

        Raises:
            NegjaxError: If the offsets are not a span of the text, or if the document did not come
                from a model that gives statuses.

        Example:
            >>> import negjax
            >>> document = negjax.load()("Cough, no rash, possibly measles.")
            >>> document.status(0, 5), document.status(10, 14), document.status(25, 32)
            ('present', 'absent', 'uncertain')
        """
        start, end = self._checked(start, end)
        if self.no_answer:
            return None
        probabilities, _, _ = self._probabilities(start, end, self._analysis.word_scores)
        return max(probabilities, key=probabilities.__getitem__)

    def mention(self, start: int, end: int) -> Mention:
        """Gives the status of `text[start:end]`, its probabilities, and the words that decided it.

        Args:
            start: The offset of the span's first character.
            end: The offset after the span's last character.

        Returns:
            The span as a `Mention`.

        Raises:
            NegjaxError: As for `status`.

        Example:
            >>> import negjax
            >>> mention = negjax.load()("Cough, no rash, possibly measles.").mention(25, 32)
            >>> mention.status, mention.cue[0].text, list(mention.probabilities)
            ('uncertain', 'possibly', ['present', 'absent', 'uncertain'])
        """
        start, end = self._checked(start, end)
        text = self.text[start:end]
        return self._mention(Match(text, start, end, text), self._analysis.word_scores)

    def find(self, terms: Terms | TermMatcher) -> list[Mention]:
        """Finds every mention of some terms, and gives each its status.

        A term matches whole words, whatever their case and accents, and whatever blanks or hyphens
        are between them. It also matches their English singulars, plurals and possessives, and the
        words closed up. A `*` stands for any letters within a word. An acronym that is also a
        common word, such as *AIDS*, matches only in capitals. An adjective and its noun also match
        with a modifier between them, and as a statement: *weak lamp* in *the lamp is very weak*.

        Args:
            terms: The terms to look for, a single term, or a dictionary that gives each concept its
                terms. A term may also be a compiled regular expression.

        Returns:
            The mentions, in text order. Those of different terms may overlap, but the same words
            are reported once, or once for each concept.

        Raises:
            NegjaxError: If a term is not a string or has no word in it, or as for `status`.

        Example:
            >>> import negjax
            >>> document = negjax.load()("Sore throat. The rash has cleared.")
            >>> [(m.text, m.status) for m in document.find(["rash", "sore throat", "cough"])]
            [('Sore throat', 'present'), ('rash', 'absent')]
        """
        matches, scores = self._analysis.search(matcher_for(terms))
        return [self._mention(match, scores) for match in matches]

    def to_dict(self) -> dict[str, Any]:
        """Converts the document to plain lists and dictionaries, ready for JSON.

        Returns:
            A dictionary with the keys `"format_version"`, `"text"` and `"negations"`, as in a line
            of the JSON Lines that `negjax predict` writes. If there is `no_answer`, it has that key
            too, and its negations are `None`.

        Example:
            >>> import negjax
            >>> negjax.Document("It rained.").to_dict()
            {'format_version': 1, 'text': 'It rained.', 'negations': []}
        """
        return {"format_version": VERSION, "text": self.text} | answer_of(self)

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

    def __getstate__(self) -> dict[str, Any]:
        analysis = self._analysis.for_pickle()
        return {"text": self.text, "negations": self.negations, "_analysis": analysis}

    def _checked(self, start: int, end: int) -> tuple[int, int]:
        start, end = operator.index(start), operator.index(end)
        if not 0 <= start <= end <= len(self.text):
            raise NegjaxError(
                f"The offsets {start} to {end} are not a span of this text. Give offsets from 0 to "
                f"{len(self.text)}, with the start first."
            )
        return start, end

    @functools.cached_property
    def _analysis(self) -> Analysis:
        """It is not a field, so it never affects equality."""
        return Analysis(Segmented(self.text))

    def _probabilities(
        self, start: int, end: int, scores: "WordScores"
    ) -> tuple[dict[str, float], dict[str, float], Span | None]:
        """The probabilities of the statuses and attributes, and any affix that negates a stem."""
        words = scores.words_in(start, end)
        probabilities, attributes = scores.probabilities(words)
        if not words or not any(
            self.text[x:y].isalpha()
            for x, y in ((scores.starts[words[0]], start), (end, scores.ends[words[-1]]))
        ):
            return probabilities, attributes, None
        # The model scores whole words. If *nontender* is present, then *tender* is absent.
        for cue in (span for negation in self.negations for span in negation.cue):
            is_prefix = cue == (scores.starts[words[0]], start)
            if is_prefix or (cue.start == end and cue.end <= scores.ends[words[-1]]):
                swapped = {PRESENT: probabilities[ABSENT], ABSENT: probabilities[PRESENT]}
                return probabilities | swapped, attributes, cue
        return probabilities, attributes, None

    def _mention(self, match: Match, scores: "WordScores") -> Mention:
        term, start, end, concept, head = match
        if self.no_answer:
            span = self._span(start, end)
            return Mention(term, start, end, span.text, None, {}, (), span, span, concept)
        probabilities, attributes, affix = self._probabilities(*head or (start, end), scores)
        status = max(probabilities, key=probabilities.__getitem__)
        words = scores.words_in(start, end)
        passage = [start, end, *(scores.passage_around(words) if words else ())]
        cue = None
        if status != PRESENT:
            cue = affix or scores.cue_of(scores.words_in(*head or (start, end)), status)
        edges = [start, end, *(cue or ())]
        return Mention(
            term=term,
            start=start,
            end=end,
            text=self.text[start:end],
            status=status,
            probabilities={name: round(value, 4) for name, value in probabilities.items()},
            cue=(self._span(*cue),) if cue else (),
            sentence=self._span(*scores.sentence_around(min(edges), max(edges))),
            passage=self._span(min(passage), max(passage)),
            concept=concept,
            attribute_probabilities={name: round(value, 4) for name, value in attributes.items()},
            section=scores.section_of(words.start) if words else None,
            **{name: value > 0.5 for name, value in attributes.items()},
        )

    def _span(self, start: int, end: int) -> Span:
        return Span(start, end, self.text[start:end])

    @functools.cached_property
    def _word_index(self) -> tuple[list[int], list[int], list[set[int]]]:
        """Three parallel lists over the words, leaving out cue words and punctuation.

        They hold each word's start, its end, and the indexes of the negations with it in scope.
        """
        words = self._analysis.segmented.words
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
            for index, form in enumerate(words.forms)
            if index not in cue_words and any(map(str.isalnum, form))
        ]
        return (
            [starts[i] for i in counted],
            [ends[i] for i in counted],
            [scopes[i] for i in counted],
        )


def analysed(analysis: Analysis, negations: Iterable[TextNegation] | None = None) -> Document:
    """Makes a document that answers from an analysis, which predicts `negations` if it is None."""
    document = Document(analysis.segmented.text, tuple(negations or ()))
    vars(document)["_analysis"] = analysis
    if negations is None:
        del vars(document)["negations"]
    return document


def in_language(language: str, text: str, negations: Iterable[TextNegation]) -> Document:
    """Makes a document that is split by the rules of a language."""
    return analysed(Analysis(Segmented(text, language)), negations)


def analysis_of(document: Document) -> Analysis:
    """Returns what a document answers from."""
    return document._analysis


def answer_of(document: Document) -> dict[str, Any]:
    """Returns a document's negations for JSON, or why it has none."""
    if document.no_answer:
        return {"negations": None, NO_ANSWER: document.no_answer}
    return {"negations": [negation.to_dict() for negation in document.negations]}
