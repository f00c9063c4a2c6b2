"""Scores predicted statuses against labelled ones."""

from collections.abc import Sequence

import numpy as np

from negjax.annotation.statuses import ABSENT, STATUSES, UNCERTAIN, Passage
from negjax.text.word_scores import span_scores

STATUS_MEASURES = ("accuracy", f"{ABSENT}_f1", f"{UNCERTAIN}_f1")


def status_measures(gold: Sequence[str], predicted: Sequence[str]) -> dict[str, float]:
    """Returns the accuracy, and the F1 for absent and for uncertain, in percent."""
    right = [a for a, b in zip(gold, predicted, strict=True) if a == b]
    values = [len(right) / max(len(gold), 1)]
    for status in (ABSENT, UNCERTAIN):
        values.append(
            2 * right.count(status) / max(gold.count(status) + predicted.count(status), 1)
        )
    return {name: round(100 * x, 2) for name, x in zip(STATUS_MEASURES, values, strict=True)}


def term_scores(passages: Sequence[Passage]) -> tuple[np.ndarray, np.ndarray]:
    """Returns the scores of all labelled terms, [terms, 3], and the indexes of their statuses."""
    terms = [(passage, term) for passage in passages for term in passage.terms]
    scores = [span_scores(passage.scores[term.start : term.end]) for passage, term in terms]
    return np.array(scores), np.array([STATUSES.index(term.status) for _, term in terms])


def score_passages(passages: Sequence[Passage]) -> dict[str, float]:
    """Returns the measures for labelled passages that a model has scored."""
    scores, gold = term_scores(passages)
    return status_measures(
        [STATUSES[i] for i in gold], [STATUSES[i] for i in scores.argmax(axis=1)]
    )
