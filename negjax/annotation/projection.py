"""Projects negations from one segmentation of a text to another (Lapponi et al. 2017, section 3).

Each negation is first turned into stand-off spans of the text. Those spans then become pieces of
whichever target tokens lie there.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from negjax.annotation.alignment import locate, symbols
from negjax.annotation.needs import as_sentences
from negjax.annotation.positions import Character, CharacterIndex, CharSpans, Positions
from negjax.annotation.sentence import Negation, Piece, Sentence, Token
from negjax.annotation.spans import Span
from negjax.errors import NegjaxError

# Tokens' offsets are trusted if at least this fraction of them point at the token's form.
_MIN_VALID_OFFSETS = 0.9
_MAX_EXTRA_CHARACTERS = 1000  # A span that outgrows its token by more than this must be wrong.
_MIN_DISTINCTIVE_LENGTH = 15  # In characters. A shorter sentence may recur by chance.


@dataclass(frozen=True)
class Projection:
    """The result of projecting negations onto another segmentation.

    Attributes:
        sentences: The target sentences, with the projected negations.
        before: The number of negations in the source annotation.
        after: The number of negations in `sentences`.
        problems: A one-line message for each thing that could not be projected exactly.
    """

    sentences: list[Sentence]
    before: int
    after: int
    problems: list[str]


def project(
    annotated: Sequence[Sentence], onto: Sequence[Sentence], text: str | None = None
) -> Projection:
    """Gives the sentences of `onto` the negations of `annotated`.

    If the raw `text` is given, the tokens of the result also get offsets into it.
    """
    annotated, onto = as_sentences(annotated), as_sentences(onto)
    if bare := next((sentence for sentence in annotated if sentence.negations is None), None):
        raise NegjaxError(
            f"{bare.where}: this sentence has no negation annotation to project. Give an annotated "
            "file; *SEM marks a sentence without negation with ***."
        )
    has_raw_text = text is not None
    if text is None:
        text = "".join(" ".join([*sentence.forms, ""]) for sentence in onto)
        positions = Positions(_spans_between_spaces(onto))
    else:
        positions = Positions(_spans_in_text(text, onto))
    source = Positions(locate(annotated, text))
    target = _Target(onto, positions)
    is_found = [any(source.of_sentence(index)) for index in range(len(annotated))]
    covered = _covered(annotated, source, onto, positions, len(text))
    if annotated and not any(is_found):
        raise NegjaxError(
            f"{annotated[0].where}: none of these sentences occurs in the text to project onto. "
            "Check that the files hold the same text."
        )

    uncovered = [s for i, s in enumerate(onto) if not covered[i] and _has_words(s)]
    _check_order([s for s, x in zip(annotated, is_found, strict=True) if not x], uncovered)

    problems = []
    for index, sentence in enumerate(annotated):
        for negation in sentence.negations or ():
            cue = " ".join(piece.text for piece in negation.cue)
            for problem in target.add(negation, partial(source.of_token, index)):
                problems.append(f"{sentence.where}: the negation {cue!r} {problem}.")
    if uncovered:
        problems.append(
            f"{uncovered[0].where}: the annotation does not cover this sentence ({len(uncovered)} "
            "in all), so it is written as not annotated."
        )
    if has_raw_text:
        onto = [_with_offsets(sentence, index, positions) for index, sentence in enumerate(onto)]
    sentences = [
        sentence.with_negations(sorted(negations, key=lambda negation: negation.cue[0]))
        if is_covered or not _has_words(sentence)
        else sentence.unannotated()
        for sentence, negations, is_covered in zip(onto, target.negations, covered, strict=True)
    ]
    after = sum(len(sentence.negations or ()) for sentence in sentences)
    before = sum(len(sentence.negations or ()) for sentence in annotated)
    return Projection(sentences, before, after, problems)


def _has_words(sentence: Sentence) -> bool:
    return any(character.isalnum() for form in sentence.forms for character in form)


def _covered(
    annotated: Sequence[Sentence],
    source: Positions,
    onto: Sequence[Sentence],
    target: Positions,
    length: int,
) -> list[bool]:
    """Whether the annotation speaks for each target sentence.

    It does if half of the sentence's characters are annotated, and no word of the rest is one that
    is a cue elsewhere. So a heading that was joined to a sentence does no harm.
    """
    is_annotated = np.zeros(length + 1, bool)
    is_annotated[np.asarray(source.starts)] = True
    is_annotated[-1] = False  # A character that the text lacks has this position.
    totals = np.cumsum(is_annotated[np.asarray(target.starts)], dtype=np.int32)
    totals = np.concatenate([[0], totals])[np.asarray(target.token_edges)]
    edges = np.asarray(target.sentence_edges)
    covered = 2 * np.diff(totals[edges]) >= np.diff(np.asarray(target.token_edges)[edges])
    cues = {
        sentence.forms[negation.cue[0].token].casefold()
        for sentence in annotated
        for negation in sentence.negations or ()
        if len(negation.cue) == 1
    }
    for token in np.flatnonzero(np.diff(totals) == 0):
        index = int(edges.searchsorted(token, "right")) - 1
        covered[index] &= onto[index].forms[token - edges[index]].casefold() not in cues
    return covered.tolist()


def _check_order(left_over: Sequence[Sentence], uncovered: Sequence[Sentence]) -> None:
    """Refuses texts in different orders, which shows when what was left over of each matches."""
    text = " ".join(form for sentence in uncovered for form in sentence.forms)
    distinctive = [x for x in left_over if len("".join(x.forms)) >= _MIN_DISTINCTIVE_LENGTH]
    for sentence, tokens in zip(distinctive, locate(distinctive, text), strict=True):
        if any(map(any, tokens)):
            raise NegjaxError(
                f"{sentence.where}: the other text has this sentence, but in another place. Put "
                "the documents and sentences of both files in the same order."
            )


class _Target:
    """The sentences to project onto, with the `negations` that each has been given so far."""

    def __init__(self, sentences: Sequence[Sentence], positions: Positions) -> None:
        self._sentences = sentences
        self._positions = positions
        self._index = CharacterIndex(positions)
        self.negations: list[list[Negation]] = [[] for _ in sentences]

    def add(self, negation: Negation, source_spans: Callable[[int], CharSpans]) -> list[str]:
        """Gives a negation to the target sentence in which its cue begins.

        `source_spans` gives the spans of a token of the negation's own sentence. The result has a
        message for each way in which the projected negation differs from the original.
        """

        def characters_at(piece: Piece) -> list[Character]:
            spans = source_spans(piece.token)[piece.start : piece.end]
            return self._index.characters(_extent(spans))

        # role -> source piece -> the target's characters at the same place in the text
        aligned = {
            role: {piece: characters_at(piece) for piece in pieces}
            for role, pieces in negation.parts().items()
        }
        if not any(aligned["cue"].values()):
            return ["is lost: the other text lacks its cue"]
        sentence = next(filter(None, aligned["cue"].values()))[0].sentence
        parts: dict[str, tuple[Piece, ...]] = {}
        widened: dict[int, str] = {}
        for role, by_piece in aligned.items():
            selected = {c for chars in by_piece.values() for c in chars if c.sentence == sentence}
            parts[role] = self._pieces(sentence, selected)
            for piece in parts[role]:
                if self._fills_gap(sentence, piece, selected):
                    widened[piece.token] = piece.text
        self.negations[sentence].append(Negation(**parts, confidence=negation.confidence))

        # These are keyed by token, so that an event, which is in the scope too, is reported once.
        cut_off: dict[int, str] = {}
        missing: dict[int, str] = {}
        for by_piece in aligned.values():
            for piece, characters in by_piece.items():
                if any(character.sentence != sentence for character in characters):
                    cut_off[piece.token] = piece.text
                elif not characters and any(map(str.isalnum, piece.text)):
                    missing[piece.token] = piece.text
        source_cue = _normalised("".join(piece.text for piece in negation.cue))
        target_cue = _normalised("".join(piece.text for piece in parts["cue"]))
        is_cue_replaced = source_cue != target_cue and not any(
            piece.token in cut_off or piece.token in missing for piece in negation.cue
        )
        new_cue = {piece.token: piece.text for piece in parts["cue"] if is_cue_replaced}
        problems = {
            "has a different cue in the other text:": new_cue,
            "is cut by a sentence boundary, and loses": cut_off,
            "loses words that the other text lacks:": missing,
            "has a gap inside a token, which is filled to give": widened,
        }
        return [
            f"{problem} {' '.join(text for _, text in sorted(words.items()))!r}"
            for problem, words in problems.items()
            if words
        ]

    def _pieces(self, sentence: int, characters: Iterable[Character]) -> tuple[Piece, ...]:
        """Merges characters into one piece for each token.

        A piece is extended to the edge of its token if the text lacks all characters in between.
        """
        offsets_by_token = defaultdict(list)
        for character in characters:
            offsets_by_token[character.token].append(character.offset)
        pieces = []
        for token, offsets in sorted(offsets_by_token.items()):
            char_spans = self._positions.of_token(sentence, token)
            start, end = min(offsets), max(offsets) + 1
            start = start if any(char_spans[:start]) else 0
            end = end if any(char_spans[end:]) else len(char_spans)
            form = self._sentences[sentence].forms[token]
            pieces.append(Piece.of(token, form, start, end))
        return tuple(pieces)

    def _fills_gap(self, sentence: int, piece: Piece, selected: set[Character]) -> bool:
        """Whether a piece includes a letter or digit of the text that is not among `selected`."""
        char_spans = self._positions.of_token(sentence, piece.token)
        return any(
            char.isalnum()
            and char_spans[offset]
            and Character(sentence, piece.token, offset) not in selected
            for offset, char in enumerate(piece.text, start=piece.start)
        )


def _extent(spans: Iterable[Span | None]) -> Span | None:
    """The span from the start of the first known span to the end of the last, if there are any."""
    known = [span for span in spans if span]
    return (known[0][0], known[-1][1]) if known else None


def _char_spans(form: str, start: int, end: int) -> CharSpans:
    """Divides a token's span among its characters. If the lengths differ, each gets all of it."""
    if end - start == len(form):
        return [(position, position + 1) for position in range(start, end)]
    return [(start, end)] * len(form)


def _spans_between_spaces(sentences: Sequence[Sentence]) -> Iterator[list[CharSpans]]:
    """Yields each sentence's spans in a text that has every token followed by a space."""
    start = 0
    for sentence in sentences:
        spans = []
        for form in sentence.forms:
            spans.append(_char_spans(form, start, start + len(form)))
            start += len(form) + 1
        yield spans


def _spans_in_text(text: str, sentences: Sequence[Sentence]) -> Iterator[list[CharSpans]]:
    """Yields each sentence's spans in a text, from its offsets if possible or else by alignment.

    A sentence's offsets are used if enough offsets are valid, both overall and in that sentence.
    """
    num_valid = [sum(_has_valid_offsets(token, text) for token in s.tokens) for s in sentences]
    is_valid_overall = sum(num_valid) >= _MIN_VALID_OFFSETS * sum(len(s.forms) for s in sentences)
    use_offsets = [
        is_valid_overall
        and count >= _MIN_VALID_OFFSETS * len(sentence.forms)
        and all(_has_plausible_offsets(token, text) for token in sentence.tokens)
        for sentence, count in zip(sentences, num_valid, strict=True)
    ]
    aligned: Iterable[list[CharSpans]] = (
        ([] for _ in sentences) if all(use_offsets) else locate(sentences, text)
    )
    for sentence, has_offsets, spans in zip(sentences, use_offsets, aligned, strict=True):
        if has_offsets:
            spans = [_char_spans(t.form, t.start or 0, t.end or 0) for t in sentence.tokens]
        yield spans


def _has_plausible_offsets(token: Token, text: str) -> bool:
    if token.start is None or token.end is None:
        return False
    longest_end = min(token.start + len(token.form) + _MAX_EXTRA_CHARACTERS, len(text))
    return 0 <= token.start <= token.end <= longest_end


def _has_valid_offsets(token: Token, text: str) -> bool:
    if not _has_plausible_offsets(token, text):
        return False
    in_text = text[token.start : token.end]
    return in_text == token.form or _normalised(in_text) == _normalised(token.form)


def _normalised(text: str) -> str:
    return symbols(text).string


def _with_offsets(sentence: Sentence, index: int, positions: Positions) -> Sentence:
    tokens = []
    for position, token in enumerate(sentence.tokens):
        start, end = _extent(positions.of_token(index, position)) or (None, None)
        tokens.append(replace(token, start=start, end=end))
    return replace(sentence, tokens=tuple(tokens))
