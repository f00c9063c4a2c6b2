"""Corpora with a file for each document, several corpora together, and cross-validation."""

import json
from dataclasses import replace

import pytest

import negjax
from negjax import datasets
from negjax.config import DataSettings
from negjax.datasets.folds import with_fold_held_out
from negjax.runs.adaptation import with_replay
from negjax.runs.warm_start import settings_from
from negjax.tasks.negation import NegationTask
from tests.formats.test_standoff_and_tags import REVIEW
from tests.helpers import sample

SHERLOCK = {"system": "sherlock", "gold_cues": True, "regularisation": "0:1", "crf_iterations": 3}


@pytest.fixture
def reviews(tmp_path, monkeypatch):
    def add(domain):
        (tmp_path / "sfu" / domain).mkdir(parents=True)
        for number in range(1, 26):
            (tmp_path / f"sfu/{domain}/no{number}done.xml").write_text(REVIEW, encoding="utf-8")

    monkeypatch.setenv("NEGJAX_DATA", str(tmp_path))
    add("CARS")
    return add


def documents(data):
    return {split: {x.document for x in sentences} for split, sentences in data.splits.items()}


def test_a_documents_split_does_not_depend_on_which_others_are_there(reviews):
    data = datasets.load(DataSettings(dataset="sfu"))
    assert "not the pinned ones" in data.source
    before = documents(data)
    reviews("MUSIC")
    after = documents(datasets.load(DataSettings(dataset="sfu")))
    assert sum(map(len, after.values())) == 50
    assert {split: {x for x in own if "CARS" in x} for split, own in after.items()} == before


def test_corpora_trained_on_together_keep_what_both_mark(reviews):
    alone = [datasets.load(DataSettings(dataset=x)).splits["train"] for x in ("sample", "sfu")]
    joined = datasets.load(DataSettings(dataset="sample+sfu")).splits["train"]
    assert [x.forms for x in joined] == [x.forms for part in alone for x in part]

    def has(sentences):
        negations = [n for x in sentences for n in x.negations]
        return any(n.event for n in negations), any(n.cue[0].text == "un" for n in negations)

    assert (has(alone[0]), has(joined)) == ((True, True), (False, False))
    with pytest.raises(negjax.NegjaxError, match="sample does not mark speculation"):
        datasets.load(DataSettings(dataset="sfu+sample", speculation=True))


@pytest.mark.parametrize(
    ("name", "negations"), [("sfu", [620, 62, 111]), ("nubes", [1434, 158, 133])]
)
def test_the_splits_of_the_pinned_parts_are_fixed(corpora, monkeypatch, name, negations):
    if not (corpora / name).is_dir():
        pytest.skip(f"needs {name} in NEGJAX_DATA")
    monkeypatch.setenv("NEGJAX_DATA", str(corpora))
    data = datasets.load(DataSettings(dataset=name))
    if data.source != name:
        pytest.skip(f"NEGJAX_DATA has other parts of {name}")
    assert [sum(len(x.negations) for x in split) for split in data.splits.values()] == negations


def test_a_warm_start_for_speculation_replays_no_negations(reviews):
    def train(**flags):
        settings, task = (
            settings_from({"init_from": "bundled", "dataset": "sfu"} | flags),
            NegationTask(),
        )
        return len(with_replay(task.load(settings.data), settings, task).splits["train"])

    assert train() - train(speculation=True) == 1000


def in_documents(sentences):
    return [replace(x, document=f"d{index % 13}") for index, x in enumerate(sentences)]


def test_each_document_is_held_out_once_and_whole():
    train = in_documents(sample("train"))
    folds = [with_fold_held_out({"train": train}, 4, fold) for fold in range(1, 5)]
    assert sorted(x.id for fold in folds for x in fold["test"]) == sorted(x.id for x in train)
    for fold in folds:
        names = [{x.document for x in split} for split in fold.values()]
        assert all(names) and sum(map(len, names)) == 13
    with pytest.raises(negjax.NegjaxError, match="only 13 document"):
        with_fold_held_out({"train": train}, 14, 1)


def test_pooled_scores_are_those_of_all_the_folds_predictions(cli, tmp_path):
    negjax.write(in_documents(sample("train", 150)), tmp_path / "all.jsonl")
    run = tmp_path / "run"
    results = negjax.fit(run, train_file=tmp_path / "all.jsonl", folds=2, **SHERLOCK)
    predicted = [x for k in (1, 2) for x in negjax.read(run / f"fold-{k}/test.starsem")]
    gold = {x.forms: x for x in sample("train", 150)}
    expected = negjax.score([gold[x.forms] for x in predicted], predicted).with_counts()
    assert len(predicted) == 150
    assert results["seeds"][0]["test"] == json.loads(json.dumps(expected))

    negjax.write_report(run, tmp_path / "report", samples=10)
    tables = (tmp_path / "report/tables.md").read_text()
    assert ("(2 folds)" in tables, "fold 1 of" in tables) == (True, False)
    with pytest.raises(negjax.NegjaxError, match="without --folds"):
        negjax.fit(run / "fold-1", dataset="sample", folds=2, **SHERLOCK)
