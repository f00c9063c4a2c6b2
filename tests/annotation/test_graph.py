import pytest

import negjax
from negjax import Arc
from negjax.annotation import graph
from negjax.annotation.cells import from_cells
from tests.helpers import annotated

SENTENCES = {
    "none": ["The lamp was lit ."],
    "plain": ["{The lamp was} <not> {[lit]} ."],
    "no scope": ["<No> , thanks ."],
    "prefix": ["{The lamp was} <un>{[lit]} ."],
    "capital prefix": ["<Un>{[lit] lamps} hung there ."],
    "stem that is no event": ["If {it is} <im>{possible} , stop ."],
    "suffix": ["{She sat} {[help]}<less>ly ."],
    "multi-word, gapped": ["{It was} <neither> {[hot]} <nor> {[cold]} ."],
    "multi-word like an affix": ["{We walked} <instead> <of> {[riding]} ."],
    "whole word like an affix": ["Stay <unless> {it rains} ."],
    "gapped scope": ["{Ann} came and {did} <not> {[stay]} ."],
    "nested": ["{It is} <not> {[unkind]} .", "{It is} not <un>{[kind]} ."],
}


@pytest.mark.parametrize("lines", SENTENCES.values(), ids=SENTENCES)
def test_negations_survive_the_graph_and_cells(lines):
    sentence = annotated(*lines)
    assert graph.decode(graph.encode(sentence), sentence.unannotated()) == sentence
    assert graph.decode(graph.encode(sentence), sentence.cues_only()) == sentence
    for negation in sentence.negations:
        cells = {role: {x.token: x.text for x in part} for role, part in negation.parts().items()}
        assert from_cells(cells, sentence.forms) == negation


def test_an_affix_is_a_loop_and_a_multiword_cue_hangs_from_its_first_word():
    assert graph.encode(annotated("{a} <un>{[lit]}")) == (
        Arc(2, 1, "scope"),
        Arc(0, 2, "cue"),
        Arc(2, 2, "event"),
    )
    assert graph.encode(annotated("<neither> {x} <nor>")) == (
        Arc(0, 1, "cue"),
        Arc(1, 1, "mwc"),
        Arc(1, 2, "scope"),
        Arc(1, 3, "mwc"),
    )


def test_a_given_cue_keeps_an_affix_that_the_rules_do_not_know():
    sentence = annotated("{It is} <non>{[toxic]} .")
    assert graph.decode(graph.encode(sentence), sentence.cues_only()) == sentence


def test_a_cell_keeps_its_own_spelling_and_finds_its_place():
    cue = from_cells({"cue": {0: "on", 1: "teh"}, "scope": {}, "event": {}}, ["On", "the"]).cue
    assert cue == ((0, 0, 2, "on"), (1, 0, 3, "teh"))
    suffixed = from_cells({"cue": {0: "less"}, "scope": {0: "lesson"}, "event": {}}, ["lessonless"])
    assert (suffixed.cue, suffixed.scope) == (((0, 6, 10, "less"),), ((0, 0, 6, "lesson"),))


@pytest.mark.parametrize("split", ["cdd", "cde"])
def test_gold_to_graph_to_gold_scores_100(corpora, split):
    folder = corpora / "conan_doyle/stanford_paris"
    gold = negjax.read(folder / f"{split}.starsem.new")
    decoded = [graph.decode(graph.encode(sentence), sentence.unannotated()) for sentence in gold]
    assert negjax.score(gold, decoded).rows["full_negation_b"]["f1"] == 100
    # The graphs are also the very ones that the paper's authors trained on.
    assert negjax.score(gold, negjax.read(folder / f"{split}.conllup")).measures["FN"] == 100
