"""`train --spacy`, with a pipeline that knows the sample's annotation by heart."""

import pickle
from dataclasses import replace

import pytest
import spacy
from spacy.language import Language

import negjax
from negjax import Token
from negjax.models.manifest import find_model, needs_of
from tests.helpers import sample

SHERLOCK = {"system": "sherlock", "regularisation": "0.1:0.1", "crf_iterations": 10}
SHERLOCK |= {"gold_cues": True, "syntax": True}
SPLITS = {"train": sample("train", 120), "dev": sample("dev", 30)}
KNOWN = {x.forms: x for x in (*SPLITS["train"], *SPLITS["dev"])}


@Language.component("by_heart")
def by_heart(doc):
    sentence = KNOWN[tuple(word.text for word in doc)]
    for word, token, arc in zip(doc, sentence.tokens, sentence.syntax, strict=True):
        word.lemma_, word.tag_, word.dep_ = token.lemma, token.tag, arc.label
        word.head = doc[(arc.head or arc.dependent) - 1]
    return doc


def save_pipeline(folder, language="en", components=("by_heart",), version="1.0.0"):
    nlp = spacy.blank(language, meta={"version": version})
    for name in components:
        nlp.add_pipe(name)
    nlp.to_disk(folder)
    return str(folder)


def bare(sentence):
    return replace(sentence, tokens=tuple(map(Token, sentence.forms)), syntax=None)


def fit(folder, change=bare, **flags):
    for split, sentences in SPLITS.items():
        flags[f"{split}_file"] = str(folder.parent / f"{change.__name__}-{split}.jsonl")
        negjax.write(map(change, sentences), flags[f"{split}_file"])
    return negjax.fit(folder, **SHERLOCK | flags)


def test_a_model_learns_the_pipelines_annotation_and_then_needs_only_words(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = fit(tmp_path / "run", spacy=save_pipeline("pipeline"))
    fit(tmp_path / "treebank", change=replace)
    monkeypatch.chdir(tmp_path / "treebank")
    resolver = pickle.loads(pickle.dumps(negjax.load(tmp_path / "run")))
    assert resolver.needs == needs_of(find_model(tmp_path / "run")) == ("cues",)
    expected = negjax.load(tmp_path / "treebank").resolve(SPLITS["dev"])
    assert any(negation.scope for x in expected for negation in x.negations)
    assert resolver.resolve(map(bare, SPLITS["dev"])) == list(map(bare, expected))
    # It is scored against the data as that was read, in which no word is tagged as punctuation.
    gold = list(map(bare, SPLITS["dev"]))
    assert results["seeds"][0]["dev"]["rows"] == negjax.score(gold, expected).to_json()["rows"]

    # A file's own annotation is ignored, and is still there in the output.
    other = [replace(x, tokens=tuple(Token(y, "a", "b") for y in x.forms)) for x in SPLITS["dev"]]
    negjax.write(other, "in.conllu")
    negjax.predict_file("in.conllu", "out.conllu", checkpoint=tmp_path / "run", gold_cues=True)
    written = negjax.read("out.conllu")
    assert [x.negations for x in written] == [x.negations for x in expected]
    assert [x.tokens for x in written] == [x.tokens for x in negjax.read("in.conllu")]

    with pytest.raises(negjax.NegjaxError, match="--spacy"):
        fit(tmp_path / "run", spacy=save_pipeline(tmp_path / "newer", version="2.0.0"))


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        (None, "python -m spacy download no_such_pipeline"),
        ({"language": "es"}, "is for the language es"),
        ({"components": ()}, "needs lemmas and syntax and tags, which the spaCy pipeline"),
    ],
)
def test_a_pipeline_that_cannot_serve_is_refused_before_training(tmp_path, pipeline, message):
    name = save_pipeline(tmp_path / "pipeline", **pipeline) if pipeline else "no_such_pipeline"
    with pytest.raises(negjax.NegjaxError, match=message):
        fit(tmp_path / "run", spacy=name)
    assert not (tmp_path / "run").exists()


def test_a_pipeline_is_refused_for_a_model_that_reads_only_words(tmp_path):
    with pytest.raises(negjax.NegjaxError, match="Leave out --spacy"):
        negjax.fit(tmp_path, dataset="sample", system="two_pass", tags=False, spacy="any")
