"""Negations as a label for each word, and back: what the two passes of a parser learn.

Each scheme is an automaton, whose `moves[state][label]` is the next state. It starts in state 0.
"""

from collections.abc import Sequence
from typing import NamedTuple

from negjax.annotation.affixes import Affixes, stem_of
from negjax.annotation.sentence import Negation, Piece, Sentence

FORBIDDEN = -1


class Automaton(NamedTuple):
    """The label sequences that make sense. `ends` says in which states one may stop."""

    moves: tuple[tuple[int, ...], ...]
    ends: tuple[bool, ...]


# A word is no cue, a whole one, or has an affix; or it is the first or a later word of a phrase.
NO_CUE, WORD, AFFIXED, FIRST, LATER = range(5)
CUES = Automaton(
    moves=(
        (0, 0, 0, 1, FORBIDDEN),  # No phrase has begun.
        (1, 1, 1, FORBIDDEN, 2),  # A phrase has one word, and needs another, maybe after a gap.
        (2, 2, 2, 1, 2),  # It has enough, and may have more.
    ),
    ends=(True, False, True),
)

# Any sequence is allowed. The states remember whether there has been a scope and an event, so that
# the candidates for the event compete with each other and with there being none.
OUTSIDE, SCOPE, EVENT = range(3)
SCOPES = Automaton(
    moves=(
        (0, 1, 3),  # Before the scope.
        (2, 1, 3),  # In it, with no event yet.
        (2, 1, 3),  # Out of it, with no event yet.
        (5, 4, 3),  # In the event.
        (5, 4, 3),  # In the scope, after the event.
        (5, 4, 3),  # Out of it, after the event.
    ),
    ends=(True,) * 6,
)


def label_cues(sentence: Sentence) -> list[int]:
    """A label of `CUES` for each word.

    Labels cannot hold two cues that share a word, or two phrases that interleave. The later of
    those is left out.
    """
    labels, last_phrase_end = [NO_CUE] * len(sentence.tokens), -1
    for first, *later in sorted(negation.cue for negation in sentence.negations or ()):
        if any(labels[piece.token] for piece in (first, *later)):
            continue
        if not later:
            labels[first.token] = AFFIXED if stem_of(first, sentence.forms[first.token]) else WORD
        elif first.token > last_phrase_end:
            labels[first.token], last_phrase_end = FIRST, later[-1].token
            for piece in later:
                labels[piece.token] = LATER
    return labels


def read_cues(
    labels: Sequence[int], forms: Sequence[str], affixes: Affixes
) -> list[tuple[Piece, ...]]:
    """The cues of a sequence that `CUES` allows. A word with no known affix stays whole."""
    cues: list[list[Piece]] = []
    phrase: list[Piece] = []
    for token, (label, form) in enumerate(zip(labels, forms, strict=True)):
        if label == LATER:
            phrase.append(Piece.of(token, form))
        elif label != NO_CUE:
            affix = affixes.find(token, form) if label == AFFIXED else None
            cues.append([affix or Piece.of(token, form)])
            phrase = cues[-1] if label == FIRST else phrase
    return [tuple(cue) for cue in cues]


def label_scope(negation: Negation, length: int) -> list[int]:
    """A label of `SCOPES` for each of so many words. An affixed word has its stem's."""
    labels = [OUTSIDE] * length
    for label, pieces in ((SCOPE, negation.scope), (EVENT, negation.event)):
        for piece in pieces:
            labels[piece.token] = label
    return labels


def read_scope(labels: Sequence[int], cue: tuple[Piece, ...], forms: Sequence[str]) -> Negation:
    """The negation that some labels give a cue. As in a negation graph, an event is in scope."""
    stems = {piece.token: stem_of(piece, forms[piece.token]) for piece in cue}

    def pieces(*wanted: int) -> tuple[Piece, ...]:
        tokens = (token for token, label in enumerate(labels) if label in wanted)
        return tuple(stems.get(token) or Piece.of(token, forms[token]) for token in tokens)

    return Negation(cue, scope=pieces(SCOPE, EVENT), event=pieces(EVENT))
