"""What the two passes are taught, and what pass one is told."""

import pytest

import negjax
from negjax.annotation import word_labels as labels
from negjax.annotation.affixes import ENGLISH, Affixes
from negjax.annotation.hints import Hints, known_cues
from tests.helpers import annotated


def through_labels(sentence, affixes=ENGLISH):
    cue_labels, state = labels.label_cues(sentence), 0
    for label in cue_labels:
        state = labels.CUES.moves[state][label]
        assert state != labels.FORBIDDEN
    assert labels.CUES.ends[state]
    gold = {n.cue[0].token: n for n in sentence.negations}
    return sentence.with_negations(
        labels.read_scope(
            labels.label_scope(gold[cue[0].token], len(sentence.tokens)), cue, sentence.forms
        )
        for cue in labels.read_cues(cue_labels, sentence.forms, affixes)
    )


@pytest.mark.parametrize(
    "lines",
    [
        ["{The lamp was} <un>{[lit]} ."],
        ["{He stood} {[help]}<less>ly ."],
        ["{It is} <by no means> {[sure]} ."],
        ["<Neither> {Al} , not Bo , <nor> {Cy [came]}", "Neither Al , <not> {Bo} , nor Cy came"],
        ["<By no means> , on the contrary", "By no means , <on the contrary>"],
        ["All is well ."],
    ],
)
def test_negations_survive_their_labels(lines):
    assert through_labels(annotated(*lines)) == annotated(*lines)


@pytest.mark.parametrize("second", ["a <b> c <d>", "a b <c> d"])
def test_a_cue_that_labels_cannot_hold_is_left_out_and_harms_no_other(second):
    assert through_labels(annotated("<a> b <c> d", second)) == annotated("<a> b <c> d")


def test_labels_lose_nothing_of_the_development_set(corpora):
    folder = corpora / "conan_doyle/stanford_paris"
    gold, affixes = negjax.read(folder / "cdd.starsem.new"), negjax.read(folder / "cdt.starsem.new")
    answers = [through_labels(sentence, Affixes.of(affixes)) for sentence in gold]
    assert negjax.score(gold, answers).measures["FN"] == 100


def hints_for(text):
    training = [annotated(x) for x in ("<Neither> a <nor> b", "<not> c", "<un>fair", "<no more>")]
    hints = Hints(known_cues(training), Affixes.of(training), {"brushed"}.__contains__)
    found = hints.of(text.split())
    return {word: found.get(index, []) for index, word in enumerate(text.split())}


def test_an_unseen_affixed_word_is_told_from_a_look_alike_by_its_stem():
    hints = hints_for("Unbrushed until then")
    assert "affix stands True" in hints["Unbrushed"]
    assert "affix stands False" in hints["until"]
    assert hints["then"] == []


def test_a_phrase_matches_across_a_gap_only_if_training_had_one():
    hints = hints_for("neither here at all nor there no longer more")
    assert (hints["neither"][-1], hints["nor"][-1]) == ("first neither  nor", "later neither  nor")
    assert hints["no"] == hints["more"] == []


def test_a_known_cue_is_described_by_its_neighbours():
    assert {"cue not before only", "cue until ?"} < set(hints_for("not only that ?")["not"])
