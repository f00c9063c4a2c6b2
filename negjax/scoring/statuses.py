"""Scores predicted statuses against labelled ones."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from negjax.annotation.statuses import STATUSES, Passage
from negjax.text.word_scores import span_scores

_OUTCOME = "{} as {}"  # A labelled status, and the predicted one.


def status_measures(gold: Sequence[str], predicted: Sequence[str]) -> dict[str, float]:
    """Returns the accuracy, and the F1 for each status but `present`, in percent."""
    return measures_of(Counter(map(_OUTCOME.format, gold, predicted)))


def measures_of(counts: Counter[str]) -> dict[str, float]:
    """Computes those measures from the counts of outcomes, such as `absent as present`."""
    right = {status: counts[_OUTCOME.format(status, status)] for status in STATUSES}
    values = {"accuracy": sum(right.values()) / max(counts.total(), 1)}
    for status in STATUSES[1:]:
        total = sum(
            count * outcome.split(" as ").count(status) for outcome, count in counts.items()
        )
        values[f"{status}_f1"] = 2 * right[status] / max(total, 1)
    return {name: round(100 * value, 2) for name, value in values.items()}


def term_scores(passages: Sequence[Passage]) -> tuple[np.ndarray, np.ndarray]:
    """Returns the scores of all labelled terms, [terms, L], and the indexes of their statuses."""
    terms = [(passage, term) for passage in passages for term in passage.terms]
    scores = [span_scores(passage.scores[term.start : term.end]) for passage, term in terms]
    return np.array(scores), np.array([STATUSES.index(term.status) for _, term in terms])


def count_statuses(passages: Sequence[Passage]) -> Counter[str]:
    """Counts the outcomes for labelled passages that a model has scored."""
    scores, gold = term_scores(passages)
    pairs = zip(gold, scores.argmax(axis=1), strict=True)
    return Counter(_OUTCOME.format(STATUSES[a], STATUSES[b]) for a, b in pairs)
