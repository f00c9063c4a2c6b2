"""Converts negations between pieces of tokens, which models use, and spans of a raw text."""

import bisect
import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence

from negjax.annotation.sentence import Negation, Piece, Sentence, Token
from negjax.annotation.spans import pieces_in
from negjax.limits import MAX_TOKENS
from negjax.text.document import Document, analysis_of
from negjax.text.sentences import WINDOW, Segmented
from negjax.text.spans import Span, TextNegation
from negjax.text.words import Words, tokenise

# A sentence that is too long for a model is still left whole if it has at most this many negations.
_MAX_NEGATIONS = 16

_log = logging.getLogger(__name__)


def to_text_negation(
    negation: Negation, sentence: Sentence, text: str, starts: Sequence[int]
) -> TextNegation:
    """Converts a negation to spans of `text`. `starts` has the offset of each token in the text."""
    forms = sentence.forms

    def spans(pieces: Iterable[Piece]) -> tuple[Span, ...]:
        edges: list[list[int]] = []
        next_token = None  # The token that would continue the last span.
        for token, start, end, _ in pieces:
            if token == next_token and start == 0:
                edges[-1][1] = starts[token] + end
            else:
                edges.append([starts[token] + start, starts[token] + end])
            next_token = token + 1 if end == len(forms[token]) else None
        return tuple(Span(start, end, text[start:end]) for start, end in edges)

    cue, scope, event = map(spans, negation.parts().values())
    confidence = None if negation.confidence is None else round(negation.confidence, 4)
    return TextNegation(cue, scope, event, confidence)


def document_of(sentence: Sentence) -> Document:
    """Converts a tokenised sentence to a document, whose text is its words joined by spaces."""
    text = " ".join(sentence.forms)
    starts = list(itertools.accumulate((len(form) + 1 for form in sentence.forms), initial=0))
    return Document(
        text, tuple(to_text_negation(n, sentence, text, starts) for n in sentence.negations or ())
    )


def sentences_in(document: Document, name: str | None = None) -> list[Sentence]:
    """Converts a document to tokenised sentences, numbered from 1.

    No sentence boundary falls inside a negation, except in run-on text whose negations overlap for
    more than `MAX_TOKENS` tokens. There, a negation that is cut keeps only the words in its cue's
    sentence, and a warning is logged. `name` becomes each sentence's `document`.
    """
    segmented = analysis_of(document).segmented
    words = segmented.words
    negations = sorted(document.negations, key=lambda negation: (negation.cue, negation.extent()))
    cue_starts = [negation.cue[0].start for negation in negations]
    sentences = []
    num_cut = 0
    for number, indexes in enumerate(_sentence_ranges(segmented, negations), start=1):
        start, end = words.starts[indexes[0]], words.end(indexes[-1])
        tokens = tuple(
            Token(words.forms[i], start=words.starts[i], end=words.end(i)) for i in indexes
        )
        previous_end = words.end(indexes[0] - 1) if indexes[0] else 0
        first = bisect.bisect_left(cue_starts, previous_end)
        stop = bisect.bisect_left(cue_starts, end)
        converted = tuple(to_token_negation(n, tokens) for n in negations[first:stop])
        for negation in negations[first:stop]:
            inside = _boundaries_within(negation.extent(), words)
            num_cut += indexes.start in inside or indexes.stop in inside
        text = document.text[start:end]
        sentences.append(Sentence(str(number), text, tokens, negations=converted, document=name))
    if num_cut:
        _log.warning(
            "%s: negations overlap for over %s words without a sentence end, so the text was split "
            "inside %s of them, which lose their words beyond the split. JSON Lines of raw text "
            "keeps them whole.",
            name or "The text",
            f"{MAX_TOKENS:,}",
            f"{num_cut:,}",
        )
    return sentences


def tokens_between(text: str, start: int, end: int) -> list[Token]:
    """Tokenises `text[start:end]`, and gives each token its start offset in the whole text."""
    words = tokenise(text[start:end])
    return [Token(form, start=start + offset) for form, offset in zip(*words, strict=True)]


def to_token_negation(negation: TextNegation, tokens: Sequence[Token]) -> Negation:
    """Converts a negation from spans to pieces of tokens. The tokens must have start offsets."""
    cue, scope, event = (pieces_in(tokens, spans) for spans in negation.parts().values())
    return Negation(cue, scope, event, negation.confidence)


def _sentence_ranges(text: Segmented, negations: Sequence[TextNegation]) -> Iterator[range]:
    """Yields the token indexes of each sentence.

    Two sentences are joined if a negation crosses their boundary. A sentence that reaches `WINDOW`
    tokens is split at the next point that is outside every negation.

    Overlapping negations can join a whole text in this way. *SEM has three columns for each
    negation in every row of a sentence, so its size would be quadratic. Such a sentence is split.
    """
    words = text.words
    crossings = _count_crossings((negation.extent() for negation in negations), words)
    cue_extents = [(n.cue[0].start, n.cue[-1].end) for n in negations]
    cue_crossings = _count_crossings(cue_extents, words)
    cue_starts = sorted(start for start, _ in cue_extents)
    sentence_ends = {sentence.stop for sentence in text.sentences}

    def damage(boundary: int) -> tuple[int, int, bool]:
        return cue_crossings[boundary], crossings[boundary], boundary not in sentence_ends

    first = 0
    for end in range(1, len(words.forms) + 1):
        if crossings[end] or not (end in sentence_ends or end - first >= WINDOW):
            continue
        first_cue = bisect.bisect_left(cue_starts, words.starts[first])
        num_negations = bisect.bisect_left(cue_starts, words.end(end - 1)) - first_cue
        if end - first > MAX_TOKENS and num_negations > _MAX_NEGATIONS:
            while end - first > 2 * WINDOW:
                boundary = min(range(first + WINDOW, first + 2 * WINDOW), key=damage)
                yield range(first, boundary)
                first = boundary
        yield range(first, end)
        first = end


def _boundaries_within(extent: tuple[int, int], words: Words) -> range:
    """The tokens at which a new sentence would cut a stretch of the text in two."""
    second_token = max(bisect.bisect_right(words.starts, extent[0]), 1)
    return range(second_token, bisect.bisect_left(words.starts, extent[1]))


def _count_crossings(extents: Iterable[tuple[int, int]], words: Words) -> list[int]:
    """For each token, and for the end of the text, how many extents a boundary there would cut."""
    changes = [0] * (len(words.forms) + 1)
    for extent in extents:
        if inside := _boundaries_within(extent, words):
            changes[inside.start] += 1
            changes[inside.stop] -= 1
    return list(itertools.accumulate(changes))
