"""Brings negations that follow the conventions of different corpora onto common ground.

docs/scoring.md states these rules for users.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from negjax.annotation.sentence import Negation, Piece, Sentence


class Conventions(NamedTuple):
    """Whether a corpus marks negated events, and whether it marks affixes as cues."""

    events: bool = True
    affixes: bool = True

    @classmethod
    def shared_by(cls, corpora: Iterable["Conventions"]) -> "Conventions":
        """What all of several corpora mark."""
        return cls(*map(all, zip(*corpora, strict=True)))

    def apply(self, sentence: Sentence, other: Sentence | None = None) -> Sentence:
        """Removes from a sentence what such a corpus does not mark.

        `other` is another annotation of the same sentence, as for `without_affixes`.
        """
        if not self.affixes:
            sentence = without_affixes(sentence, other)
        if self.events or not sentence.negations:
            return sentence
        return sentence.with_negations(replace(n, event=()) for n in sentence.negations)


def without_affixes(sentence: Sentence, other: Sentence | None = None) -> Sentence:
    """Removes the negations whose cue is an affix.

    One corpus may mark *un* in *unable*, and another the whole word. So if `other` has that word as
    a cue, the negation is kept, and its cue becomes the whole word.
    """
    if not any(_is_affixal(negation, sentence) for negation in sentence.negations or ()):
        return sentence
    other_negations = other.negations or () if other else ()
    whole_words = {n.cue[0].token for n in other_negations if not _is_affixal(n, sentence)}
    negations = []
    for negation in sentence.negations or ():
        word = negation.cue[0].token
        if not _is_affixal(negation, sentence):
            negations.append(negation)
        elif word in whole_words:
            scope, event = (
                tuple(piece for piece in pieces if piece.token != word)
                for pieces in (negation.scope, negation.event)
            )
            cue = (Piece.of(word, sentence.forms[word]),)
            negations.append(replace(negation, cue=cue, scope=scope, event=event))
    return sentence.with_negations(negations)


def _is_affixal(negation: Negation, sentence: Sentence) -> bool:
    if len(negation.cue) != 1:
        return False
    (piece,) = negation.cue
    form = sentence.forms[piece.token]
    # A word that is only run together with punctuation, as in "pain.No", is not an affix.
    following = form[piece.end :].removeprefix("-")[:1]
    return form[: piece.start][-1:].isalpha() or following.isalpha()
