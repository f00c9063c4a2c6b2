"""Between negations as pieces of tokens, which models know, and as spans of a text."""

import bisect
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from negjax.annotation.sentence import Negation, Piece, Sentence, Token
from negjax.annotation.spans import pieces_in
from negjax.text.document import Document, Span, TextNegation
from negjax.text.sentences import WINDOW, sentences_of
from negjax.text.words import Words, words_of


def in_text(
    negation: Negation, sentence: Sentence, text: str, starts: Sequence[int]
) -> TextNegation:
    """A sentence's negation as spans, given where in a text each of its tokens starts."""

    def spans(pieces: Iterable[Piece]) -> tuple[Span, ...]:
        edges: list[list[int]] = []
        reaches = None  # The token that would continue the last span.
        for token, start, end, _ in pieces:
            if token == reaches and start == 0:
                edges[-1][1] = starts[token] + end
            else:
                edges.append([starts[token] + start, starts[token] + end])
            reaches = token + 1 if end == len(sentence.tokens[token].form) else None
        return tuple(Span(start, end, text[start:end]) for start, end in edges)

    cue, scope, event = map(spans, negation.parts().values())
    confidence = None if negation.confidence is None else round(negation.confidence, 4)
    return TextNegation(cue, scope, event, confidence)


def document_of(sentence: Sentence) -> Document:
    """A tokenised sentence as a text, with a space between its words."""
    text = " ".join(sentence.forms)
    starts = list(itertools.accumulate((len(form) + 1 for form in sentence.forms), initial=0))
    return Document(
        text, tuple(in_text(n, sentence, text, starts) for n in sentence.negations or ())
    )


def sentences_in(document: Document, name: str | None = None) -> list[Sentence]:
    """A document as tokenised sentences, numbered from 1. None ends within a negation."""
    words, sentences = words_of(document.text), []
    negations = sorted(document.negations, key=TextNegation.extent)
    firsts = [negation.extent()[0] for negation in negations]
    for number, own in enumerate(_uncut(document, words), start=1):
        start, end = words.starts[own[0]], words.end(own[-1])
        tokens = tuple(
            replace(words.tokens[i], start=words.starts[i], end=words.end(i)) for i in own
        )
        before = words.end(own[0] - 1) if own[0] else 0
        within = negations[bisect.bisect_left(firsts, before) : bisect.bisect_left(firsts, end)]
        found = (in_tokens(n, tokens) for n in sorted(within, key=lambda n: n.cue))
        text = document.text[start:end]
        sentences.append(Sentence(str(number), text, tokens, None, tuple(found), document=name))
    return sentences


def tokens_between(text: str, start: int, end: int) -> list[Token]:
    """The tokens of a stretch of a text, with their offsets in the whole."""
    words = words_of(text[start:end])
    return [replace(token, start=start + offset) for token, offset in zip(*words, strict=True)]


def in_tokens(negation: TextNegation, tokens: Sequence[Token]) -> Negation:
    """A negation as pieces of tokens that have offsets."""
    cue, scope, event = (pieces_in(tokens, spans) for spans in negation.parts().values())
    return Negation(cue, scope, event, negation.confidence)


def _uncut(document: Document, words: Words) -> Iterator[range]:
    """The sentences, joined where a negation crosses their edge, and cut where they run on."""
    within: set[int] = set()
    for start, end in (negation.extent() for negation in document.negations):
        first = max(bisect.bisect_right(words.starts, start), 1)
        within.update(range(first, bisect.bisect_left(words.starts, end)))
    ends, first = {own.stop for own in sentences_of(document.text, words)}, 0
    for end in range(1, len(words.tokens) + 1):
        if end not in within and (end in ends or end - first >= WINDOW):
            yield range(first, end)
            first = end
