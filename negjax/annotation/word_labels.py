"""Converts negations to sequences of word labels and back, for the two-pass parser.

The first pass labels the cues, and the second labels the scope and event of one cue. Each labelling
scheme has a finite automaton that accepts its valid label sequences.
"""

from collections.abc import Sequence
from typing import NamedTuple

from negjax.annotation.affixes import Affixes, stem_of
from negjax.annotation.sentence import Negation, Piece, Sentence

FORBIDDEN = -1


class Automaton(NamedTuple):
    """A deterministic finite automaton over labels, which starts in state 0.

    Attributes:
        moves: The transition table. `moves[state][label]` is the next state, or `FORBIDDEN`.
        ends: For each state, whether it is accepting, so that a sequence may end there.
    """

    moves: tuple[tuple[int, ...], ...]
    ends: tuple[bool, ...]


# The cue labels. A word is not a cue, is a one-word cue, has an affixal cue, or is the first or a
# later word of a multi-word cue.
NO_CUE, WORD, AFFIXED, FIRST, LATER = range(5)
CUES = Automaton(
    moves=(
        (0, 0, 0, 1, FORBIDDEN),  # No multi-word cue has begun.
        (1, 1, 1, FORBIDDEN, 2),  # One has begun, and needs a second word, maybe after a gap.
        (2, 2, 2, 1, 2),  # It has at least two words, and may continue.
    ),
    ends=(True, False, True),
)

# The scope labels. Any sequence is allowed. The states record whether a scope and an event have
# been seen, so that the candidates for the event compete with each other, and with having no event.
OUTSIDE, SCOPE, EVENT = range(3)
SCOPES = Automaton(
    moves=(
        (0, 1, 3),  # Before the scope.
        (2, 1, 3),  # In the scope, with no event yet.
        (2, 1, 3),  # Outside the scope, with no event yet.
        (5, 4, 3),  # In the event.
        (5, 4, 3),  # In the scope, after the event.
        (5, 4, 3),  # Outside the scope, after the event.
    ),
    ends=(True,) * 6,
)


def label_cues(sentence: Sentence) -> list[int]:
    """Gives each word a cue label.

    The labels cannot represent two cues that share a word, or two multi-word cues that interleave.
    In those cases the later cue is left out.
    """
    labels = [NO_CUE] * len(sentence.forms)
    last_multiword_end = -1
    for first, *later in sorted(negation.cue for negation in sentence.negations or ()):
        if any(labels[piece.token] for piece in (first, *later)):
            continue
        if not later:
            labels[first.token] = AFFIXED if stem_of(first, sentence.forms[first.token]) else WORD
        elif first.token > last_multiword_end:
            labels[first.token] = FIRST
            last_multiword_end = later[-1].token
            for piece in later:
                labels[piece.token] = LATER
    return labels


def read_cues(
    labels: Sequence[int], forms: Sequence[str], affixes: Affixes
) -> list[tuple[Piece, ...]]:
    """Decodes the cues from a label sequence that `CUES` accepts.

    A word that is labelled `AFFIXED` but has no known affix becomes a whole-word cue.
    """
    cues: list[list[Piece]] = []
    multiword_cue: list[Piece] = []
    for token, (label, form) in enumerate(zip(labels, forms, strict=True)):
        if label == LATER:
            multiword_cue.append(Piece.of(token, form))
        elif label != NO_CUE:
            affix = affixes.find(token, form) if label == AFFIXED else None
            cues.append([affix or Piece.of(token, form)])
            if label == FIRST:
                multiword_cue = cues[-1]
    return [tuple(cue) for cue in cues]


def label_scope(negation: Negation, length: int) -> list[int]:
    """Gives each of `length` words a scope label. An affixed word gets the label of its stem."""
    labels = [OUTSIDE] * length
    for label, pieces in ((SCOPE, negation.scope), (EVENT, negation.event)):
        for piece in pieces:
            labels[piece.token] = label
    return labels


def read_scope(labels: Sequence[int], cue: tuple[Piece, ...], forms: Sequence[str]) -> Negation:
    """Decodes one cue's negation from scope labels. As in a graph, the event is in the scope."""
    stems = {piece.token: stem_of(piece, forms[piece.token]) for piece in cue}

    def pieces(*wanted: int) -> tuple[Piece, ...]:
        tokens = (token for token, label in enumerate(labels) if label in wanted)
        return tuple(stems.get(token) or Piece.of(token, forms[token]) for token in tokens)

    return Negation(cue, scope=pieces(SCOPE, EVENT), event=pieces(EVENT))
