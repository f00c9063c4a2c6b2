"""Whether a system's confidence tells its right negations from its wrong ones."""

import statistics
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from negjax.annotation.sentence import Sentence
from negjax.scoring.official import instances


def confidence_scores(
    gold: Sequence[Sentence], system: Sequence[Sentence]
) -> dict[str, float] | None:
    """In percent; None unless there are right and wrong answers with a confidence.

    `auc` is how often a right answer has the higher confidence than a wrong one, a tie counting
    half. An answer is right if it is a full negation to the official scorer.
    """
    right: list[float] = []
    wrong: list[float] = []
    for wanted, found in zip(gold, system, strict=True):
        golds, answers = instances(wanted, found)
        for negation, answer in zip(found.negations or (), answers, strict=True):
            if negation.confidence is not None:
                (right if answer in golds else wrong).append(negation.confidence)
    if not (right and wrong):
        return None
    wrong.sort()
    beaten = sum(bisect_left(wrong, x) + bisect_right(wrong, x) for x in right) / 2
    shares = {
        "auc": beaten / (len(right) * len(wrong)),
        "mean": statistics.fmean(right + wrong),
        "right": len(right) / (len(right) + len(wrong)),
    }
    return {name: round(100 * share, 2) for name, share in shares.items()}
