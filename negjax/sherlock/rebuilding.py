"""Shares flat labels out among a sentence's cues, by SHERLOCK's heuristics."""

import math
from collections.abc import Sequence
from itertools import accumulate

from negjax.annotation.affixes import stem_of
from negjax.annotation.sentence import Negation, Piece, Sentence
from negjax.sherlock.labels import CUE, EVENT, SCOPE, STOP

_EMBEDS_WITHIN = 9  # Tokens to the right. The paper says left; its authors' system looks right.


def _is_punctuation(form: str) -> bool:
    return form in ("-LRB-", "-RRB-") or not any(map(str.isalnum, form))


def rebuild(
    question: Sentence,
    scope_labels: Sequence[str],
    event_labels: Sequence[str],
    stem_is_event: bool,
) -> Sentence:
    """A sentence's given cues, with the scopes and events that two models' labels imply."""
    forms, given = question.forms, question.negations or ()
    cues = sorted({piece.token for negation in given for piece in negation.cue})
    if not cues:
        return question
    labels = [
        CUE if i in cues else label if label in (SCOPE, STOP) else ""
        for i, label in enumerate(scope_labels)
    ]
    punctuation = [_is_punctuation(form) for form in forms]
    barriers = [
        0,
        *accumulate(p or label == STOP for p, label in zip(punctuation, labels, strict=True)),
    ]

    def is_open(one: int, other: int) -> bool:
        return barriers[one] == barriers[other]

    def embedding(inner: int) -> list[int]:
        near = (cue for cue in cues if 0 < inner - cue <= _EMBEDS_WITHIN)
        return [cue for cue in near if is_open(cue, inner) and inner < len(forms) - 1]

    def cost(cue: int, token: int) -> float:
        return abs(cue - token) - (cue < token) if is_open(cue, token) else math.inf

    scopes: dict[int, set[int]] = {cue: set() for cue in cues}
    events: dict[int, set[int]] = {cue: set() for cue in cues}
    for token, label in enumerate(labels):
        if label == CUE:
            owners = embedding(token)
        elif _is_in_scope(token, labels, forms) and not punctuation[token]:
            winner = min(cues, key=lambda cue: cost(cue, token))
            owners = [winner, *embedding(winner)]
            events[winner] |= {token} if event_labels[token] == EVENT else set()
        else:
            continue
        for cue in owners:
            scopes[cue].add(token)

    def completed(cue: tuple[Piece, ...]) -> Negation:
        own = {piece.token for piece in cue}
        stems = [stem for piece in cue if (stem := stem_of(piece, forms[piece.token]))]

        def pieces(by_cue: dict[int, set[int]], more: list[Piece]) -> tuple[Piece, ...]:
            tokens = set().union(*(by_cue[token] for token in own)) - own
            return tuple(sorted([*(Piece.of(token, forms[token]) for token in tokens), *more]))

        return Negation(cue, pieces(scopes, stems), pieces(events, stems if stem_is_event else []))

    return question.with_negations(completed(negation.cue) for negation in given)


def _is_in_scope(token: int, labels: Sequence[str], forms: Sequence[str]) -> bool:
    """A gap of one token is filled, and an opening *if* is left out."""
    if token == 0:
        return labels[0] == SCOPE and forms[0].lower() != "if"
    neighbours = sorted(labels[token - 1 : token + 2 : 2])
    return labels[token] == SCOPE or neighbours in ([SCOPE, SCOPE], [CUE, SCOPE])
