import json
from dataclasses import replace

import pytest

import negjax
from negjax.annotation.forms import normalise
from tests.helpers import TINY, sample

pytestmark = pytest.mark.usefixtures("shared_programs")


def test_given_cues_are_kept_and_given_scopes_are_not_seen(tiny_flags, tmp_path):
    vectors = tmp_path / "vectors.txt"
    vectors.write_text("the 1 0\nnot 0 1\n")
    flags = {"gold_cues": True, "num_seeds": 1, "epochs": 2, "score_test": False, "select_by": "fn"}
    results = negjax.fit(
        tmp_path,
        **tiny_flags | flags | {"vectors": vectors, "graph_layer": "sumoh", "characters": False},
    )
    assert list(results["summary"]) == ["dev"]
    assert not (tmp_path / "test.starsem").exists()

    taught = [s for s in negjax.read(tiny_flags["train_file"]) if s.negations]
    known = json.loads((tmp_path / "model/vocabulary.json").read_text())["forms"]
    assert set(known) == {normalise(form) for sentence in taught for form in sentence.forms}

    vectors.unlink()
    gold, resolver = sample("dev", 30), negjax.load(tmp_path)
    answers = resolver.resolve(gold)
    assert [s.cues_only() for s in answers] == [s.cues_only() for s in gold]
    assert resolver.resolve(s.cues_only() for s in gold) == answers != gold
    assert negjax.score(gold, answers).rows == results["seeds"][0]["dev"]["rows"]
    assert results["seeds"][0]["dev"]["measures"]["ST"] > 20
    with pytest.raises(negjax.NegjaxError, match="needs cues"):
        resolver.resolve([gold[0].unannotated()])


def test_a_model_learns_from_semantic_graphs_and_uses_them(corpora, tmp_path):
    path = corpora / "conan_doyle/dm/cdd.conllup"
    if not path.exists():
        pytest.skip("needs conan_doyle/dm in NEGJAX_DATA")
    # A test of the machinery: it trains and is checked on the same few sentences.
    sentences = [s for s in negjax.read(path) if s.negations and len(s.tokens) < 16]
    negjax.write(sentences, tmp_path / "dm.conllup")
    flags = {"train_file": tmp_path / "dm.conllup", "dev_file": tmp_path / "dm.conllup"}
    flags |= {"semantics": True, "characters": False, "epochs": 8, "learning_rate": 0.03}
    results = negjax.fit(tmp_path / "run", **TINY | flags, allow_overlap=True)
    assert results["seeds"][0]["dev"]["measures"]["ST"] > 50
    resolver = negjax.load(tmp_path / "run")
    without_arcs = resolver.resolve(replace(s, semantics=()) for s in sentences)
    assert [s.negations for s in without_arcs] != [s.negations for s in resolver.resolve(sentences)]
