from dataclasses import replace

from negjax.scoring.confidence import confidence_scores
from tests.helpers import annotated

RIGHT, WRONG = "{It is} <not> {[red]} .", "{It is} <not> {red} ."


def answer(line, confidence):
    sentence = annotated(line)
    return sentence.with_negations([replace(sentence.negations[0], confidence=confidence)])


def test_the_area_counts_pairs_in_the_right_order_and_half_the_ties():
    answers = [answer(RIGHT, 0.9), answer(RIGHT, 0.5), answer(WRONG, 0.5), answer(WRONG, 0.7)]
    scores = confidence_scores([annotated(RIGHT)] * 4, answers)
    assert scores == {"auc": 100 * 2.5 / 4, "mean": 65, "right": 50}


def test_there_is_no_area_without_confidences_of_both_kinds():
    gold = [annotated(RIGHT)] * 2
    assert confidence_scores(gold, [answer(RIGHT, 0.9), answer(WRONG, None)]) is None
