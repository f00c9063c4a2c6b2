"""The instance-based scores of Sineva et al. (2021), which have none of the official quirks."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from negjax.annotation.sentence import Negation, Sentence

_WORD_CHARACTER = re.compile(r"\w")


class Credits(NamedTuple):
    """What the instances whose cues match exactly have earned."""

    matched: int
    exact_scopes: int
    token_precision: float
    token_recall: float


def credit(gold: Sentence, system: Sentence) -> Credits:
    """The credits of one sentence."""
    unmatched = list(gold.negations or ())
    scopes = []
    for answer in system.negations or ():
        if match := next((n for n in unmatched if _cue(n) == _cue(answer)), None):
            unmatched.remove(match)
            scopes.append((_scope(match), _scope(answer)))
    return Credits(
        matched=len(scopes),
        exact_scopes=sum(wanted == found for wanted, found in scopes),
        token_precision=sum(len(w & f) / len(f) if f else 1 for w, f in scopes),
        token_recall=sum(len(w & f) / len(w) if w else 1 for w, f in scopes),
    )


def instance_scores(credits: Sequence[Credits], gold: int, system: int) -> dict[str, Any] | None:
    """Cue, NIS_tok and NIS_ex scores in percent; None if either side has no instance."""
    if not (gold and system):
        return None
    total = Credits(*map(sum, zip(*credits, strict=True)))

    def scores(precision_credit: float, recall_credit: float) -> dict[str, float]:
        precision, recall = 100 * precision_credit / system, 100 * recall_credit / gold
        f1 = 2 * precision * recall / (precision + recall) if precision + recall else 0.0
        return {"precision": precision, "recall": recall, "f1": f1}

    return {
        "gold_instances": gold,
        "system_instances": system,
        "matched_instances": total.matched,
        "cue": scores(total.matched, total.matched),
        "nis_tok": scores(total.token_precision, total.token_recall),
        "nis_ex": scores(total.exact_scopes, total.exact_scopes),
    }


def _cue(negation: Negation) -> set[tuple[int, str]]:
    return {(piece.token, piece.text) for piece in negation.cue}


def _scope(negation: Negation) -> set[tuple[int, str]]:
    return {(p.token, p.text) for p in negation.scope if _WORD_CHARACTER.search(p.text)}
