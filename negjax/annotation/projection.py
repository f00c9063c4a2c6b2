"""Carries negations from one segmentation of a text to another (Lapponi et al. 2017, section 3).

They first become stand-off spans of the text, and then pieces of whichever tokens lie there.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from negjax.annotation.alignment import Places, locate, symbols
from negjax.annotation.sentence import Negation, Piece, Sentence, Token
from negjax.annotation.spans import Span
from negjax.errors import NegjaxError

_LEAST_FITTING = 0.9  # Offsets are believed if so many of them point at their own form.


@dataclass(frozen=True)
class Projection:
    """The new sentences, how many negations there were and are, and a line for each problem."""

    sentences: list[Sentence]
    before: int
    after: int
    problems: list[str]


class _Character(NamedTuple):
    sentence: int
    token: int
    offset: int


def project(
    annotated: Sequence[Sentence], onto: Sequence[Sentence], text: str | None = None
) -> Projection:
    """`onto` with the negations of `annotated`; given their raw text, with offsets into it too."""
    if bare := next((sentence for sentence in annotated if sentence.negations is None), None):
        raise NegjaxError(
            f"{bare.where}: this sentence has no negation annotation to project. Give an annotated "
            "file; *SEM marks a sentence without negation with ***."
        )
    if text is None:
        text, places = _spaced_out(onto)
    else:
        places = _places_in(text, onto)
        onto = [_with_offsets(*pair) for pair in zip(onto, places, strict=True)]
    target, sources = _Target(onto, places), locate(annotated, text)
    extents = [_hull(place for token in source for place in token) for source in sources]
    reached = {c.sentence for span in filter(None, extents) for c in target.characters(span)}
    if annotated and not reached:
        raise NegjaxError(
            f"{annotated[0].where}: none of these sentences occurs in the text to project onto. "
            "Check that the files hold the same text."
        )

    found: list[list[Negation]] = [[] for _ in onto]
    problems = []
    for sentence, source in zip(annotated, sources, strict=True):
        for negation in sentence.negations or ():
            cue = " ".join(piece.text for piece in negation.cue)
            faults = target.add(negation, source, found)
            problems += [f"{sentence.where}: the negation {cue!r} {fault}." for fault in faults]
    if unreached := [
        s for i, s in enumerate(onto) if i not in reached and "".join(s.forms).strip()
    ]:
        problems.append(
            f"{unreached[0].where}: the annotation does not cover this sentence ({len(unreached)} "
            "in all), so it is written as having no negation."
        )
    sentences = [
        sentence.with_negations(sorted(negations, key=lambda negation: negation.cue[0]))
        for sentence, negations in zip(onto, found, strict=True)
    ]
    before = sum(len(sentence.negations or ()) for sentence in annotated)
    return Projection(sentences, before, sum(map(len, found)), problems)


class _Target:
    """The sentences to project onto, by where their characters lie in the text."""

    def __init__(self, sentences: Sequence[Sentence], places: list[list[Places]]) -> None:
        self._sentences, self._places = sentences, places
        self._at: dict[int, list[_Character]] = defaultdict(list)
        for index, tokens in enumerate(places):
            for token, of_token in enumerate(tokens):
                for offset, place in enumerate(of_token):
                    for position in range(*place) if place else ():
                        self._at[position].append(_Character(index, token, offset))

    def characters(self, span: Span | None) -> list[_Character]:
        """The characters that lie in a span."""
        return [c for position in range(*span or (0, 0)) for c in self._at.get(position, ())]

    def add(
        self, negation: Negation, source: list[Places], found: list[list[Negation]]
    ) -> list[str]:
        """Puts a negation in the sentence where its cue begins, and says what did not fit."""
        hits = {
            role: {p: self.characters(_hull(source[p.token][p.start : p.end])) for p in pieces}
            for role, pieces in negation.parts().items()
        }
        if not any(hits["cue"].values()):
            return ["is lost: the other text lacks its cue"]
        home = next(filter(None, hits["cue"].values()))[0].sentence
        kept: dict[str, tuple[Piece, ...]] = {}
        widened: dict[int, str] = {}
        cut, missing = {}, {}  # By token, since an event is in the scope too.
        for role, by_piece in hits.items():
            own = {c for characters in by_piece.values() for c in characters if c.sentence == home}
            kept[role] = self._pieces(home, own)
            widened |= {p.token: p.text for p in kept[role] if self._takes_in_more(home, p, own)}
        found[home].append(Negation(kept["cue"], kept["scope"], kept["event"], negation.confidence))

        for piece, characters in (item for pieces in hits.values() for item in pieces.items()):
            if any(character.sentence != home for character in characters):
                cut[piece.token] = piece.text
            elif not characters and any(map(str.isalnum, piece.text)):
                missing[piece.token] = piece.text
        cues = [_spelling("".join(p.text for p in cue)) for cue in (negation.cue, kept["cue"])]
        is_other = cues[0] != cues[1] and not any(
            piece.token in cut or piece.token in missing for piece in negation.cue
        )
        faults = {
            "has, in the other text, the cue": {p.token: p.text for p in kept["cue"] if is_other},
            "is cut by a sentence boundary, and loses": cut,
            "loses, as the other text lacks it,": missing,
            "has a gap inside a token, which is filled to give": widened,
        }
        return [
            f"{fault} {' '.join(text for _, text in sorted(words.items()))!r}"
            for fault, words in faults.items()
            if words
        ]

    def _pieces(self, sentence: int, characters: Iterable[_Character]) -> tuple[Piece, ...]:
        """One piece a token. It reaches the token's edge if nothing before that is in the text."""
        offsets = defaultdict(list)
        for character in characters:
            offsets[character.token].append(character.offset)
        pieces = []
        for token, own in sorted(offsets.items()):
            places, start, end = self._places[sentence][token], min(own), max(own) + 1
            start = start if any(places[:start]) else 0
            end = end if any(places[end:]) else len(places)
            pieces.append(Piece.of(token, self._sentences[sentence].forms[token], start, end))
        return tuple(pieces)

    def _takes_in_more(self, sentence: int, piece: Piece, own: set[_Character]) -> bool:
        places = self._places[sentence][piece.token]
        return any(
            letter.isalnum() and places[i] and _Character(sentence, piece.token, i) not in own
            for i, letter in enumerate(piece.text, start=piece.start)
        )


def _hull(places: Iterable[Span | None]) -> Span | None:
    known = [place for place in places if place]
    return (known[0][0], known[-1][1]) if known else None


def _spread_over(form: str, start: int, end: int) -> Places:
    if end - start == len(form):
        return [(position, position + 1) for position in range(start, end)]
    return [(start, end)] * len(form)


def _spaced_out(sentences: Sequence[Sentence]) -> tuple[str, list[list[Places]]]:
    """The text that some tokens make with spaces between them, and their places in it."""
    places: list[list[Places]] = []
    start = 0
    for sentence in sentences:
        places.append([])
        for form in sentence.forms:
            places[-1].append(_spread_over(form, start, start + len(form)))
            start += len(form) + 1
    return "".join(f"{form} " for sentence in sentences for form in sentence.forms), places


def _places_in(text: str, sentences: Sequence[Sentence]) -> list[list[Places]]:
    """Where tokens lie: by their offsets if those fit the text and their sentence, else aligned."""
    fits = [[_fits(token, text) for token in sentence.tokens] for sentence in sentences]
    on_the_whole = sum(map(sum, fits)) >= _LEAST_FITTING * sum(map(len, fits))
    own = [
        [_spread_over(t.form, t.start or 0, t.end or 0) for t in sentence.tokens]
        if on_the_whole
        and sum(fitting) >= _LEAST_FITTING * len(fitting)
        and all(t.start is not None and t.end is not None for t in sentence.tokens)
        else None
        for sentence, fitting in zip(sentences, fits, strict=True)
    ]
    if all(own):
        return list(filter(None, own))
    return [ours or found for ours, found in zip(own, locate(sentences, text), strict=True)]


def _fits(token: Token, text: str) -> bool:
    if token.start is None or token.end is None or not 0 <= token.start <= token.end <= len(text):
        return False
    return _spelling(token.form) == _spelling(text[token.start : token.end])


def _spelling(text: str) -> str:
    return "".join(symbol for symbol, _ in symbols(text))


def _with_offsets(sentence: Sentence, places: list[Places]) -> Sentence:
    def placed(token: Token, own: Places) -> Token:
        start, end = _hull(own) or (None, None)
        return replace(token, start=start, end=end)

    return replace(sentence, tokens=tuple(map(placed, sentence.tokens, places)))
