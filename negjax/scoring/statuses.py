"""Scores predicted statuses and attributes against labelled ones."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from negjax.annotation.statuses import (
    ATTRIBUTES,
    PRESENT,
    STATUSES,
    LabelledSpan,
    Passage,
    status_scores,
)
from negjax.text.word_scores import word_weights

CURRENT = "current"  # A term that is present now, in the text's subject.
_OUTCOME = "{} as {}"  # A label, and the predicted one.


def outcomes(term: LabelledSpan, status: str, attributes: Mapping[str, bool]) -> Iterator[str]:
    """Yields how a term was judged, as in `absent as present` or `historical as not historical`.

    An attribute that has not been predicted counts as false.
    """
    yield _OUTCOME.format(term.status, status)
    pairs = {name: (value, bool(attributes.get(name))) for name, value in term.attributes}
    if len(pairs) == len(ATTRIBUTES):
        is_current = term.status == PRESENT and not any(value for _, value in term.attributes)
        pairs[CURRENT] = is_current, status == PRESENT and not any(attributes.values())
    for name, pair in pairs.items():
        yield _OUTCOME.format(*(name if value else f"not {name}" for value in pair))


def measures_of(counts: Counter[str]) -> dict[str, float]:
    """Returns the statuses' accuracy, and the F1 of each label but `present`, in percent."""

    def count(gold: Iterable[str], predicted: Sequence[str]) -> int:
        return sum(counts[_OUTCOME.format(a, b)] for a in gold for b in predicted)

    right = sum(count([status], [status]) for status in STATUSES)
    values = {"accuracy": right / max(count(STATUSES, STATUSES), 1)}
    for name in (*STATUSES[1:], *ATTRIBUTES, CURRENT):
        choices = STATUSES if name in STATUSES else (name, f"not {name}")
        if name in STATUSES or count(choices, choices):
            total = count([name], choices) + count(choices, [name])
            values[f"{name}_f1"] = 2 * count([name], [name]) / max(total, 1)
    return {name: round(100 * value, 2) for name, value in values.items()}


def term_scores(
    passages: Sequence[Passage],
) -> Iterator[tuple[LabelledSpan, np.ndarray, dict[str, float]]]:
    """Yields each labelled term, its score for each status, and the log-odds of its attributes."""
    for passage in passages:
        for term in passage.terms:
            words = slice(term.start, term.end)
            weights = word_weights(passage.scores[words])
            log_odds = {name: weights @ x[words] for name, x in passage.attribute_scores.items()}
            yield term, weights @ status_scores(passage.scores[words]), log_odds


def count_outcomes(passages: Sequence[Passage]) -> Counter[str]:
    """Counts the outcomes for labelled passages that a model has scored."""
    counts = Counter[str]()
    for term, scores, log_odds in term_scores(passages):
        attributes = {name: value > 0 for name, value in log_odds.items()}
        counts.update(outcomes(term, STATUSES[scores.argmax()], attributes))
    return counts
