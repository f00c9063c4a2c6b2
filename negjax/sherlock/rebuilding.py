"""Rebuilds negations from flat labels, using SHERLOCK's heuristics to assign tokens to cues."""

import math
from collections.abc import Sequence
from itertools import accumulate

from negjax.annotation.affixes import stem_of
from negjax.annotation.sentence import Negation, Piece, Sentence
from negjax.sherlock.labels import CUE, EVENT, SCOPE, STOP

# A cue embeds the cues that are at most this many tokens to its right. The paper says to its left,
# but its authors' system looks to the right.
_MAX_EMBEDDING_DISTANCE = 9


def _is_punctuation(form: str) -> bool:
    return form in ("-LRB-", "-RRB-") or not any(map(str.isalnum, form))


def rebuild(
    sentence: Sentence,
    scope_labels: Sequence[str],
    event_labels: Sequence[str],
    stem_is_event: bool,
) -> Sentence:
    """Adds scopes and events to the cues of a sentence, from the labels of the two CRFs.

    Each token that is in scope goes to the nearest cue, and to the cues that embed that one. The
    stem of a word with an affixal cue is always in scope, and is an event too if `stem_is_event`.
    """
    forms = sentence.forms
    negations = sentence.negations or ()
    cues = sorted({piece.token for negation in negations for piece in negation.cue})
    if not cues:
        return sentence
    labels = [
        CUE if i in cues else label if label in (SCOPE, STOP) else ""
        for i, label in enumerate(scope_labels)
    ]
    punctuation = [_is_punctuation(form) for form in forms]
    # Punctuation and stop labels divide the sentence into segments. This numbers each token's.
    ends_segment = (p or label == STOP for p, label in zip(punctuation, labels, strict=True))
    segments = [0, *accumulate(ends_segment)]

    def in_same_segment(one: int, other: int) -> bool:
        return segments[one] == segments[other]

    def embedding_cues(inner: int) -> list[int]:
        """Returns the cues whose scopes include the cue at `inner` and its scope."""
        near = (cue for cue in cues if 0 < inner - cue <= _MAX_EMBEDDING_DISTANCE)
        return [cue for cue in near if in_same_segment(cue, inner) and inner < len(forms) - 1]

    def distance(cue: int, token: int) -> float:
        """Counts tokens, less one for a cue on the left. Another segment is infinitely far."""
        return abs(cue - token) - (cue < token) if in_same_segment(cue, token) else math.inf

    scopes: dict[int, set[int]] = {cue: set() for cue in cues}
    events: dict[int, set[int]] = {cue: set() for cue in cues}
    for token, label in enumerate(labels):
        if label == CUE:
            scoping_cues = embedding_cues(token)
        elif _is_in_scope(token, labels, forms) and not punctuation[token]:
            nearest = min(cues, key=lambda cue: distance(cue, token))
            scoping_cues = [nearest, *embedding_cues(nearest)]
            events[nearest] |= {token} if event_labels[token] == EVENT else set()
        else:
            continue
        for cue in scoping_cues:
            scopes[cue].add(token)

    def negation_of(cue: tuple[Piece, ...]) -> Negation:
        cue_tokens = {piece.token for piece in cue}
        stems = [stem for piece in cue if (stem := stem_of(piece, forms[piece.token]))]

        def pieces(by_cue: dict[int, set[int]], extra: list[Piece]) -> tuple[Piece, ...]:
            tokens = set().union(*(by_cue[token] for token in cue_tokens)) - cue_tokens
            return tuple(sorted([*(Piece.of(token, forms[token]) for token in tokens), *extra]))

        return Negation(cue, pieces(scopes, stems), pieces(events, stems if stem_is_event else []))

    return sentence.with_negations(negation_of(negation.cue) for negation in negations)


def _is_in_scope(token: int, labels: Sequence[str], forms: Sequence[str]) -> bool:
    """Whether a token is labelled as scope, with two corrections.

    A single token between two scope tokens, or between a cue and a scope token, is in scope. An
    *if* at the start of the sentence never is.
    """
    if token == 0:
        return labels[0] == SCOPE and forms[0].lower() != "if"
    neighbours = sorted(labels[token - 1 : token + 2 : 2])
    return labels[token] == SCOPE or neighbours in ([SCOPE, SCOPE], [CUE, SCOPE])
