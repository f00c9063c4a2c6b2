"""The token-level scores, and the rules that make corpora comparable."""

import pytest

import negjax
from negjax.annotation.conventions import Conventions
from tests.helpers import annotated


def counts(gold, system):
    tokens = negjax.score([annotated(*gold.split("|"))], [annotated(*system.split("|"))]).tokens
    return [(row["tp"], row["fp"], row["fn"]) for row in tokens.values()]


@pytest.mark.parametrize(
    ("gold", "system", "cues", "scopes"),
    [
        ("It <never> {came , sir} .", "{It} <never> {[came]} , sir {.}", (1, 0, 0), (1, 1, 1)),
        ("We <do n't> {care}", "{We do} <n't> {care}", (1, 0, 0), (1, 1, 0)),
        ("<by no means> {sure}", "by <no> means {sure}", (1, 0, 2), (1, 0, 0)),
        ("<no> {tea} no milk", "no {tea} <no> {milk}", (0, 1, 1), (0, 2, 1)),
    ],
)
def test_words_are_counted_for_cues_and_for_each_cues_scope(gold, system, cues, scopes):
    assert counts(gold, system) == [cues, scopes] * 2


def test_an_affix_counts_only_in_the_first_rows_unless_the_other_side_has_the_word():
    assert counts("{It is} <un>{lit}", "It is unlit") == [(0, 0, 1), (0, 0, 2), *[(0, 0, 0)] * 2]
    assert counts("<unable> {to go}", "<un>{able to go}") == [(1, 0, 0), (2, 0, 0)] * 2


def test_a_prediction_loses_what_the_corpus_does_not_mark():
    predicted = annotated("<un>{[able] to} see unlit not", "unable to see <un>{lit} not")
    gold = annotated("<unable> {to} see unlit not")
    assert Conventions(events=False, affixes=False).apply(predicted, gold) == gold
    assert Conventions().apply(predicted, gold) == predicted
