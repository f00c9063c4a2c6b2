import json

import pytest

from negjax.annotation import graph
from negjax.annotation.affixes import ENGLISH, Affixes
from negjax.neural.data.vocabulary import Vocabulary
from tests.helpers import annotated, sample

NORWEGIAN = [
    annotated(line)
    for line in ("<U>{klar}", "{smak}<løs>", "{tann}<løse>", "<uten> {sukker}", "<ikke> {god}")
]


def test_english_affixes_are_learned_from_english():
    assert Affixes.of(sample("train", longest=99)) == ENGLISH


def test_norwegian_affixes_are_learned_from_norwegian():
    assert Affixes.of(NORWEGIAN) == Affixes(("u",), ("løs", "løse"), (), ("uten",))
    assert Affixes.of([annotated("<verken> x <eller>")]) == Affixes()


@pytest.mark.parametrize("line", ["<u>{mulig}", "{uttrykks}<løs>", "{GRENSE}<LØSE>"])
def test_a_learned_affix_splits_words_that_training_never_had(line):
    sentence = annotated(line)
    arcs = graph.encode(sentence)
    assert graph.decode(arcs, sentence.unannotated(), Affixes.of(NORWEGIAN)) == sentence
    assert graph.decode(arcs, sentence.unannotated()) != sentence


@pytest.mark.parametrize("form", ["Uten", "u", "løs", "ikke", "inkonsekvent"])
def test_a_whole_cue_or_a_bare_affix_is_not_split(form):
    assert Affixes.of(NORWEGIAN).find(0, form) is None


def test_a_model_keeps_its_affixes():
    stored = json.loads(json.dumps(Vocabulary.empty().extended(NORWEGIAN).to_json()))
    assert Vocabulary.from_json(stored).affixes == Affixes.of(NORWEGIAN)
