"""The bundled model, through each way of using it."""

import itertools
import json
import pickle
import random
import subprocess
import sys
from pathlib import Path

import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span

import negjax
from distillation.scores import SCORES
from negjax import datasets
from negjax.config import DataSettings
from negjax.models.manifest import BUNDLED, copy_model, find_model
from negjax.runs.folder import RunFolder
from negjax.runs.request import as_recorded
from negjax.runs.warm_start import settings_from
from tests.helpers import any_text, case_name, read_cases

pytestmark = pytest.mark.usefixtures("shared_programs")
TEXT = "The letter never arrived, and nobody was surprised."


def wordings(document, role):
    return [[span.text for span in getattr(n, role)] for n in document.negations]


def test_the_first_example():
    doc = negjax.load()(TEXT)
    assert wordings(doc, "cue") == [["never"], ["nobody"]]
    assert wordings(doc, "scope") == [["The letter", "arrived"], ["was surprised"]]
    assert all(0 < negation.confidence <= 1 for negation in doc.negations)


def test_it_is_small():
    assert sum(p.stat().st_size for p in find_model(BUNDLED).rglob("*") if p.is_file()) < 15e6


@pytest.mark.parametrize("row", read_cases("user_cases.tsv"), ids=case_name)
def test_the_faults_that_users_report_in_other_tools(row):
    start = row["text"].index(row["phrase"])
    is_negated = negjax.load()(row["text"]).is_negated(start, start + len(row["phrase"]))
    assert is_negated == (row["expected"] == "negated")


def test_the_card_has_this_models_score(corpora, monkeypatch):
    monkeypatch.setenv("NEGJAX_DATA", str(corpora))
    dev = datasets.load(DataSettings(score_test=False)).splits["dev"]
    published = json.loads(SCORES.read_text())["conan_doyle"]["dev"]["measures"]
    measures = negjax.score(dev, negjax.load().resolve(dev)).measures
    assert measures == pytest.approx(published, abs=0.7)  # One instance may round another way.


@pytest.mark.parametrize("typed", ["doesn't", "doesn\u2019t", "doesnt", "DOESN'T", "does\r\nnot"])
def test_offsets_index_the_users_own_string(typed):
    text = f"\U0001f600 Cafe\u0301 open.The fan {typed} spin."
    doc = negjax.load()(text)
    assert doc.is_negated(len(text) - 5, len(text) - 1)
    assert not doc.is_negated(2, 12)


def test_any_text_gives_spans_that_slice_back():
    rng = random.Random(1)
    texts = ["", *(any_text(rng) for _ in range(300))]
    documents = list(negjax.load().pipe(texts))
    spans = [(d, s) for d in documents for n in d.negations for s in n.cue + n.scope + n.event]
    assert [doc.text for doc in documents] == texts
    assert len(spans) > 50
    assert all(doc.text[span.start : span.end] == span.text != "" for doc, span in spans)


def test_a_run_on_text_has_each_of_its_cues_once():
    doc = negjax.load()("we waited all day and the bus did not come " * 300)
    assert wordings(doc, "cue") == [["not"]] * 300
    assert len({negation.cue for negation in doc.negations}) == 300


def test_pipe_is_lazy_and_agrees_with_single_calls(monkeypatch):
    monkeypatch.setattr("negjax.text.resolving._CHARACTERS_PER_BATCH", 1000)
    texts, resolve = [TEXT, "", "It is not far."], negjax.load()
    endless = resolve.pipe(itertools.cycle(texts))
    assert [wordings(next(endless), "scope") for _ in texts] == [
        wordings(resolve(text), "scope") for text in texts
    ]


def test_what_is_no_text_is_refused_by_name():
    with pytest.raises(negjax.NegjaxError, match="index 1 is float"):
        list(negjax.load().pipe(["a", float("nan")]))
    with pytest.raises(negjax.NegjaxError, match="many texts"):
        negjax.load().pipe("a")


def test_a_pickle_of_it_is_only_a_name():
    assert len(pickle.dumps(negjax.load())) < 200


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_it_works_in_a_worker_forked_after_jax_has_started():
    code = f"""
import multiprocessing, negjax
resolve = negjax.load()
expected = resolve({TEXT!r})
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply_async(negjax.load, [{str(find_model(BUNDLED))!r}]).get(200).needs == ()
    assert pool.map_async(resolve, [{TEXT!r}] * 2).get(200) == [expected] * 2
"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=300)


@pytest.fixture(scope="module")
def nlp():
    nlp = spacy.blank("en")
    patterns = [{"label": "THING", "pattern": word} for word in ("tea", "milk")]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    nlp.add_pipe("negjax")
    return nlp


def answers(doc):
    return [(e.text, e._.negex, e._.negated, e._.negation_cue) for e in doc.ents]


def test_spacy_entities_know_whether_and_why_they_are_negated(nlp, tmp_path):
    text, expected = (
        "We have tea. There is no milk.",
        [("tea", False, False, None), ("milk", True, True, "no")],
    )
    doc, empty = nlp.pipe([text, ""])
    assert (answers(doc), empty._.negations) == (expected, ())
    assert doc._.negations == negjax.load()(text).negations
    assert Span(doc, 4, 8)._.negations == doc._.negations

    stored = DocBin(docs=[doc], store_user_data=True).to_bytes()
    (copy,) = DocBin().from_bytes(stored).get_docs(nlp.vocab)
    assert (answers(copy), copy._.negations) == (expected, doc._.negations)
    nlp.to_disk(tmp_path)
    assert answers(spacy.load(tmp_path)(text)) == expected
    with pytest.raises(negjax.NegjaxError, match="has not been through negjax"):
        answers(nlp(text, disable=["negjax"]))


def test_an_unpickled_pipeline_brings_its_extensions(nlp):
    sent = pickle.dumps(nlp.get_pipe("negjax"))
    Doc.remove_extension("negations")  # As in a process that has never made the component.
    for name in ("negations", "negated", "negation_cue", "negex"):
        Span.remove_extension(name)
    doc = pickle.loads(sent)(nlp("There is no milk.", disable=["negjax"]))
    assert (answers(doc), len(doc._.negations)) == ([("milk", True, True, "no")], 1)


def test_going_on_from_it_teaches_a_new_cue_and_keeps_the_old(cli, tmp_path):
    things = ["lid", "box", "fork", "roof", "door", "pump", "belt", "lamp"]
    with (tmp_path / "mine.jsonl").open("w") as stream:
        for thing, verb in itertools.product(things, ("Sold", "Sent", "Made")):
            text = f"{verb} sans {thing}."
            negation = {"cue": [[5, 9]], "scope": [[10, len(text) - 1]]}
            # Without ids, the temporary path would decide which records are set aside.
            for said, negations in ((text, [negation]), (f"{verb} with {thing}.", [])):
                print(json.dumps({"id": said, "text": said, "negations": negations}), file=stream)
    data = [f"--train_file={tmp_path}/mine.jsonl"]
    flags = ["train", "--init_from=bundled", *data, f"--output_dir={tmp_path}/run"]
    assert "which --lstm_size=7 would change" in cli(*flags, "--lstm_size=7").err
    result = cli(*flags, "--replay=60", "--num_buckets=1", "--num_devices=1")
    assert (result.status, "60 sentences of bundled's own" in result.err) == (0, True)
    scores = json.loads((tmp_path / "run/results.json").read_text())["adaptation"]
    assert scores["after"]["dev"] > scores["before"]["dev"] + 50
    assert scores["after"]["general"] > scores["before"]["general"] - 5

    adapted = pickle.loads(pickle.dumps(negjax.load(tmp_path / "run")))
    assert not negjax.load()("Shipped sans cable.").negations
    assert wordings(adapted("Shipped sans cable."), "scope") == [["cable"]]
    assert wordings(adapted(TEXT), "cue") == [["never"], ["nobody"]]
    assert (adapted.gives_statuses, adapted(TEXT).negations[0].probability is None) == (True, False)


def test_a_warm_start_from_before_replay_goes_on_without_it(tmp_path):
    settings = settings_from({"init_from": "bundled"})
    assert settings.training.replay > 0
    run = json.loads((Path(__file__).parent / "stored/version_1/two_pass/run.json").read_text())
    run["settings"].pop("replay", None)
    (tmp_path / "run.json").write_text(json.dumps(run))
    assert as_recorded(settings, RunFolder(tmp_path).description()).training.replay == 0


def test_predicting_imports_nothing_of_training_and_leaves_the_environment_alone():
    program = """
import json, os, sys, jax, negjax, orbax.checkpoint, spacy
before = dict(os.environ)
negjax.load()("No rust.").find("rust")
training = [x for x in sys.modules if x.startswith(("negjax.neural.training", "negjax.runs"))]
print(json.dumps([training, sorted(dict(os.environ.items() ^ before.items()))]))
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert json.loads(result.stdout) == [[], []]


def test_its_parts_share_one_table_of_vectors_and_a_copy_of_a_part_gets_its_own(tmp_path):
    assert len(list(find_model(BUNDLED).rglob("vectors.npy"))) == 1
    copy_model(find_model(BUNDLED) / "cues", tmp_path / "cues")
    assert wordings(negjax.load(tmp_path / "cues")(TEXT), "cue") == [["never"], ["nobody"]]
