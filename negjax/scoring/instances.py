"""The instance-based scores of Sineva et al. (2021), which have none of the official quirks."""

import functools
import re
from typing import Any, NamedTuple

from negjax.annotation.sentence import Negation, Sentence
from negjax.scoring.official import items_of

_has_word_character = functools.lru_cache(2**14)(re.compile(r"\w").search)


class Credits(NamedTuple):
    """The numerators of the instance-based scores, summed over instances whose cues match exactly.

    `matched` counts those instances, and `exact_scopes` counts the ones whose scopes are equal too.
    `token_precision` and `token_recall` are sums of each instance's scope precision and recall.
    """

    matched: int
    exact_scopes: int
    token_precision: float
    token_recall: float


def credit(gold: Sentence, system: Sentence) -> Credits:
    """Matches one sentence's gold and system negations by cue, and returns their credits."""
    unmatched = [(items_of(negation.cue), negation) for negation in gold.negations or ()]
    scopes = []
    for predicted in system.negations or ():
        predicted_cue = items_of(predicted.cue)
        for index, (cue, match) in enumerate(unmatched):
            if cue == predicted_cue:
                del unmatched[index]
                scopes.append((_scope(match), _scope(predicted)))
                break
    return Credits(
        matched=len(scopes),
        exact_scopes=sum(expected == found for expected, found in scopes),
        token_precision=sum(_share_in(found, expected) for expected, found in scopes),
        token_recall=sum(_share_in(expected, found) for expected, found in scopes),
    )


def instance_scores(total: Credits, num_gold: int, num_system: int) -> dict[str, Any] | None:
    """Returns the cue, NIS_tok and NIS_ex scores in percent, or None if a side has no negation."""
    if not (num_gold and num_system):
        return None

    def scores(precision_credit: float, recall_credit: float) -> dict[str, float]:
        precision = 100 * precision_credit / num_system
        recall = 100 * recall_credit / num_gold
        f1 = 2 * precision * recall / (precision + recall) if precision + recall else 0.0
        return {"precision": precision, "recall": recall, "f1": f1}

    return {
        "gold_instances": num_gold,
        "system_instances": num_system,
        "matched_instances": total.matched,
        "cue": scores(total.matched, total.matched),
        "nis_tok": scores(total.token_precision, total.token_recall),
        "nis_ex": scores(total.exact_scopes, total.exact_scopes),
    }


def _share_in(scope: set[tuple[int, str]], other: set[tuple[int, str]]) -> float:
    """The share of a scope's tokens that are in the other scope too. It is 1 for an empty scope."""
    return len(scope & other) / len(scope) if scope else 1


def _scope(negation: Negation) -> set[tuple[int, str]]:
    return {(token, text) for token, _, _, text in negation.scope if _has_word_character(text)}
