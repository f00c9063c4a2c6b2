"""Converts negations between pieces of tokens, which models use, and spans of a raw text."""

import bisect
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from negjax.annotation.sentence import Negation, Piece, Sentence, Token
from negjax.annotation.spans import pieces_in
from negjax.text.document import Document, Span, TextNegation
from negjax.text.sentences import WINDOW, sentences_of
from negjax.text.words import Words, tokenise


def to_text_negation(
    negation: Negation, sentence: Sentence, text: str, starts: Sequence[int]
) -> TextNegation:
    """Converts a negation to spans of `text`. `starts` has the offset of each token in the text."""

    def spans(pieces: Iterable[Piece]) -> tuple[Span, ...]:
        edges: list[list[int]] = []
        next_token = None  # The token that would continue the last span.
        for token, start, end, _ in pieces:
            if token == next_token and start == 0:
                edges[-1][1] = starts[token] + end
            else:
                edges.append([starts[token] + start, starts[token] + end])
            next_token = token + 1 if end == len(sentence.tokens[token].form) else None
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

    No sentence boundary falls inside a negation. `name` becomes each sentence's `document`.
    """
    words = tokenise(document.text)
    negations = sorted(document.negations, key=TextNegation.extent)
    negation_starts = [negation.extent()[0] for negation in negations]
    sentences = []
    for number, indexes in enumerate(_sentence_ranges(document, words), start=1):
        start, end = words.starts[indexes[0]], words.end(indexes[-1])
        tokens = tuple(
            replace(words.tokens[i], start=words.starts[i], end=words.end(i)) for i in indexes
        )
        previous_end = words.end(indexes[0] - 1) if indexes[0] else 0
        first = bisect.bisect_left(negation_starts, previous_end)
        stop = bisect.bisect_left(negation_starts, end)
        by_cue = sorted(negations[first:stop], key=lambda negation: negation.cue)
        converted = tuple(to_token_negation(negation, tokens) for negation in by_cue)
        text = document.text[start:end]
        sentences.append(Sentence(str(number), text, tokens, negations=converted, document=name))
    return sentences


def tokens_between(text: str, start: int, end: int) -> list[Token]:
    """Tokenises `text[start:end]`, and gives each token its start offset in the whole text."""
    words = tokenise(text[start:end])
    return [replace(token, start=start + offset) for token, offset in zip(*words, strict=True)]


def to_token_negation(negation: TextNegation, tokens: Sequence[Token]) -> Negation:
    """Converts a negation from spans to pieces of tokens. The tokens must have start offsets."""
    cue, scope, event = (pieces_in(tokens, spans) for spans in negation.parts().values())
    return Negation(cue, scope, event, negation.confidence)


def _sentence_ranges(document: Document, words: Words) -> Iterator[range]:
    """Yields the token indexes of each sentence.

    Two sentences are joined if a negation crosses their boundary. A sentence that reaches `WINDOW`
    tokens is split at the next point that is outside every negation.
    """
    inside_negation: set[int] = set()  # The tokens at which no sentence may begin.
    for start, end in (negation.extent() for negation in document.negations):
        second_token = max(bisect.bisect_right(words.starts, start), 1)
        inside_negation.update(range(second_token, bisect.bisect_left(words.starts, end)))
    sentence_ends = {sentence.stop for sentence in sentences_of(document.text, words)}
    first = 0
    for end in range(1, len(words.tokens) + 1):
        if end not in inside_negation and (end in sentence_ends or end - first >= WINDOW):
            yield range(first, end)
            first = end
