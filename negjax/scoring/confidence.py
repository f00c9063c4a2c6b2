"""Measures how well a system's confidence separates its right negations from its wrong ones."""

import statistics
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

from negjax.annotation.sentence import Sentence
from negjax.scoring.calibration import PlattScaling
from negjax.scoring.official import instances


def confidence_scores(
    gold: Sequence[Sentence], system: Sequence[Sentence]
) -> dict[str, float] | None:
    """Returns `auc`, the `mean` confidence and the proportion of `right` predictions, in percent.

    `auc` is the area under the ROC curve: how often a right prediction has a higher confidence
    than a wrong one, with a tie counting half. A prediction is right if the official scorer would
    count it as a correct full negation.

    Predictions without a confidence are ignored. The result is None unless the rest include both
    right and wrong ones.
    """
    judged = list(judged_confidences(gold, system))
    right = [confidence for confidence, is_right in judged if is_right]
    wrong = [confidence for confidence, is_right in judged if not is_right]
    if not (right and wrong):
        return None
    wrong.sort()
    pairs_in_order = sum(bisect_left(wrong, x) + bisect_right(wrong, x) for x in right) / 2
    fractions = {
        "auc": pairs_in_order / (len(right) * len(wrong)),
        "mean": statistics.fmean(right + wrong),
        "right": len(right) / (len(right) + len(wrong)),
    }
    return {name: round(100 * fraction, 2) for name, fraction in fractions.items()}


def fit_calibration(gold: Sequence[Sentence], system: Sequence[Sentence]) -> PlattScaling | None:
    """Fits the probability that a negation is wholly right, if the system gives confidences."""
    judged = list(judged_confidences(gold, system))
    return PlattScaling.fit(*zip(*judged, strict=True)) if judged else None


def judged_confidences(
    gold: Sequence[Sentence], system: Sequence[Sentence]
) -> Iterator[tuple[float, bool]]:
    """Yields each predicted negation's confidence, and whether the negation is wholly right."""
    for gold_sentence, system_sentence in zip(gold, system, strict=True):
        gold_instances, system_instances = instances(gold_sentence, system_sentence)
        negations = system_sentence.negations or ()
        for negation, instance in zip(negations, system_instances, strict=True):
            if negation.confidence is not None:
                yield negation.confidence, instance in gold_instances
