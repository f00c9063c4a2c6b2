"""The status of a term: from Python, from the command line, in spaCy, and after training."""

import csv
import dataclasses
import io
import json
import pickle
import random
import re
from collections import Counter
from pathlib import Path

import pytest
import spacy
from spacy.tokens import DocBin

import negjax
from benchmarks import adaptation
from distillation import status_texts
from distillation.scores import FINDINGS, SCORES
from negjax.annotation.statuses import ATTRIBUTES
from negjax.formats.terms import read_labelled
from negjax.neural.predict import NeuralResolver
from negjax.scoring.statuses import measures_of, outcomes
from tests.helpers import any_text, as_flags, case_name, read_cases
from tests.stored.make import write_terms

pytestmark = pytest.mark.usefixtures("shared_programs")
NOTE = "Cough since May. She denies Chest\nPain, and may have angina.\n\nThe rash has cleared."
CASES = read_cases("status_cases.tsv")
TERMS = ["chest pain", "cough", "angina", "rash", "gout"]
EXPECTED = [
    ("cough", "present"),
    ("chest pain", "absent"),
    ("angina", "uncertain"),
    ("rash", "absent"),
]


def statuses(mentions):
    return [(mention.term, mention.status) for mention in mentions]


@pytest.mark.parametrize("row", CASES, ids=case_name)
def test_the_faults_that_users_report_in_other_tools(row):
    start = row["text"].index(row["phrase"])
    assert negjax.load()(row["text"]).status(start, start + len(row["phrase"])) == row["expected"]


def test_no_case_is_a_training_text():
    trained = {text.text.lower().rstrip(".") for text in status_texts.texts()}
    assert len(trained) > 10_000
    assert not trained & {row["text"].lower().rstrip(".") for row in CASES}


@pytest.mark.parametrize("name", FINDINGS)
def test_the_card_has_this_models_score(corpora, name):
    if not (corpora / FINDINGS[name]).exists():
        pytest.skip(f"needs {FINDINGS[name]} in NEGJAX_DATA")
    texts = [text for _, text in read_labelled(corpora / FINDINGS[name])]
    counts = Counter()
    for text, doc in zip(texts, negjax.load().pipe(text.text for text in texts), strict=True):
        for term in text.terms:
            mention = doc.mention(term.start, term.end)
            counts.update(
                outcomes(term, mention.status, {x: getattr(mention, x) for x in ATTRIBUTES})
            )
    published = json.loads(SCORES.read_text())["statuses"][name]
    assert measures_of(counts) == pytest.approx(published, abs=1.5)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("She has gout.", "present"),
        ("He had gout many years ago.", "present historical"),
        ("A three-day history of gout.", "present"),
        ("Come back if you get gout.", "uncertain hypothetical"),
        ("Probable gout.", "uncertain"),
        ("No family history of gout.", "absent other_person"),
        ("His wife says that he has gout.", "present"),
        ("PLAN: Rest. FAMILY HISTORY: Asthma. Gout. HABITS: None", "present other_person"),
        ("Past medical history\n\n- asthma\n- gout", "present historical"),
        ("My old phone overheated.", "present historical"),
        ("A friend's unit was cracked.", "present other_person"),
    ],
)
def test_a_mention_says_whose_it_is_and_when(text, expected):
    (mention,) = negjax.load()(text).find(["gout", "overheated", "cracked"])
    assert [mention.status, *(x for x in ATTRIBUTES if getattr(mention, x))] == expected.split()
    assert [x > 0.5 for x in mention.attribute_probabilities.values()] == [
        name in expected for name in ATTRIBUTES
    ]


def test_a_model_that_never_learned_the_attributes_has_none():
    model = Path(__file__).parent / "stored/version_1/status"
    (mention,) = negjax.load(model)("FAMILY HISTORY: Well. Gout.").find("gout")
    assert [getattr(mention, name) for name in ATTRIBUTES] == [None] * 3
    assert (mention.attribute_probabilities, mention.section) == ({}, "FAMILY HISTORY")


def test_a_mention_has_its_cue_its_sentence_and_three_probabilities():
    cough, pain, angina, rash = mentions = negjax.load()(NOTE).find(TERMS)
    assert statuses(mentions) == EXPECTED
    assert (pain.text, NOTE[pain.start : pain.end]) == ("Chest\nPain", "Chest\nPain")
    assert [[x.text for x in m.cue] for m in (cough, pain)] == [[], ["denies"]]
    assert ("may" in angina.cue[0].text, "cleared" in rash.cue[0].text) == (True, True)
    assert (cough.sentence.text, rash.sentence.text) == (
        "Cough since May.",
        "The rash has cleared.",
    )
    assert sum(angina.probabilities.values()) == pytest.approx(1, abs=1e-3)
    assert angina.probability == max(angina.probabilities.values())


def test_the_cue_is_the_one_that_governs_the_term():
    text = "Denies fever, chills, no rash.\n\nAny cough?\nNo."
    chills, cough = negjax.load()(text).find(["chills", "cough"])
    assert (chills.cue[0].text, cough.cue[0].text) == ("Denies", "No")
    assert cough.sentence.text == "Any cough?\nNo."


def test_a_search_agrees_with_scoring_every_word():
    texts = [NOTE, "", "No gout. " + "and then the rash came back " * 40]
    searched = [doc.find(TERMS) for doc in negjax.load().pipe(texts)]
    for mentions, doc in zip(searched, negjax.load().pipe(texts), strict=True):
        for found in mentions:
            whole = doc.mention(found.start, found.end)
            assert (found.cue, found.sentence) == (whole.cue, whole.sentence)
            assert found.probabilities == pytest.approx(whole.probabilities, abs=1e-3)
    assert list(map(len, searched)) == [4, 0, 41]


def test_a_stem_can_be_absent_while_its_word_is_present():
    doc = negjax.load()("The room was unlit. The bread is gluten-free.")
    assert [doc.status(13, 18), doc.status(15, 18)] == ["present", "absent"]
    assert statuses(doc.find(["bread", "gluten"])) == [("bread", "present"), ("gluten", "absent")]


def test_any_span_of_any_text_has_a_status():
    rng = random.Random(2)
    for doc in negjax.load().pipe(["", *(any_text(rng) for _ in range(150))]):
        start, end = sorted(rng.choices(range(len(doc.text) + 1), k=2))
        mention = doc.mention(start, end)
        assert mention.status == doc.status(start, end)
        assert mention.sentence.start <= start <= end <= mention.sentence.end <= len(doc.text)
    with pytest.raises(negjax.NegjaxError, match="not a span"):
        doc.status(3, 2)


def test_a_document_is_still_plain_data_and_keeps_its_statuses_in_a_pickle():
    doc = negjax.load()(NOTE)
    unscored = pickle.dumps(doc)
    assert doc.status(0, 5) == "present"
    for copy in map(pickle.loads, (unscored, pickle.dumps(doc))):
        assert (copy, statuses(copy.find(TERMS))) == (doc, EXPECTED)
    assert list(dataclasses.asdict(doc)) == ["text", "negations"]
    assert list(doc.to_dict()["negations"][0]) == ["cue", "scope", "event", "confidence"]
    with pytest.raises(negjax.NegjaxError, match="status tagger"):
        negjax.Document(NOTE).status(0, 5)


def test_a_negations_probability_is_lower_than_a_high_confidence(cli):
    (negation,) = negjax.load()("It never came.").negations
    assert 0.5 < negation.probability < negation.confidence
    out = cli("predict", "--text=It never came.", "--probabilities", "--output_format=jsonl").out
    assert json.loads(out)["negation_probabilities"] == [negation.probability]


@pytest.fixture
def notes(tmp_path):
    with (tmp_path / "notes.csv").open("w", newline="") as stream:
        rows = [["ID", "text", "status"], ["a", NOTE, "=open"], ["b", "Well.", ""]]
        csv.writer(stream).writerows(rows)
    (tmp_path / "terms.txt").write_text("\ufeff# Findings\r\n" + " \r\n".join(TERMS) + "\r\n\r\n")
    return "predict", f"--input={tmp_path}/notes.csv", f"--terms={tmp_path}/terms.txt"


def test_terms_in_table_out(cli, notes, tmp_path):
    import pyarrow.parquet as pq

    result = cli(*notes)
    rows = list(csv.DictReader(io.StringIO(result.out, newline="")))
    assert [(row["term"], row["status"]) for row in rows] == EXPECTED
    assert {(row["id"], row["status_input"]) for row in rows} == {("a", "'=open")}
    assert (rows[0]["sentence"], float(rows[0]["probability"]) > 0.5) == ("Cough since May.", True)
    assert result.err.endswith("read: 2, written: 2, skipped: 0. Mentions: 4.\n")
    for extension in ("csv", "jsonl", "parquet", "html"):
        assert cli(*notes, f"--output={tmp_path}/out.{extension}").status == 0
    assert pq.read_table(tmp_path / "out.parquet")["status"].to_pylist() == [x for _, x in EXPECTED]
    assert ">uncertain</td>" in (tmp_path / "out.html").read_text()
    for extension in ("csv", "jsonl"):  # The rows can be corrected and trained on.
        labelled = [x for _, x in read_labelled(tmp_path / f"out.{extension}")]
        found = [(x.text[slice(*x.terms[0][:2])], x.terms[0].status) for x in labelled]
        assert found[1:3] == [("Chest\nPain", "absent"), ("angina", "uncertain")]


def test_a_row_keeps_all_that_the_model_read_for_training(cli, notes, tmp_path):
    text = "- Was there any\r\nrash? Yes."
    cli("predict", f"--text={text}", notes[2], f"--output={tmp_path}/out.csv")
    ((_, labelled),) = read_labelled(tmp_path / "out.csv")
    assert (labelled.text, labelled.text[slice(*labelled.terms[0][:2])]) == (text, "rash")


def test_terms_with_no_mention_or_the_wrong_output_or_model(cli, notes, tmp_path):
    terms = notes[2]
    assert cli("predict", "--text=Well.", terms, "--output_format=csv").out.startswith("id,term,")
    assert "gout: absent | cue: No | " in cli("predict", "--text=No gout.", terms).out
    assert cli(*notes, "--output_format=conllu").status == 2
    sherlock = Path(__file__).parent / "stored/version_1/sherlock"
    assert "--system=status" in cli(*notes, f"--checkpoint={sherlock}").err


def test_every_spacy_span_has_a_status_that_a_docbin_keeps():
    nlp = spacy.blank("en")
    nlp.add_pipe("negjax")
    doc = nlp("Cough, no rash, possibly measles.")
    (copy,) = (
        DocBin().from_bytes(DocBin(docs=[doc], store_user_data=True).to_bytes()).get_docs(nlp.vocab)
    )
    for own in (doc, copy):
        assert [own[i : i + 1]._.status for i in (0, 3, 6)] == ["present", "absent", "uncertain"]
        assert own[6:7]._.mention.cue[0].text == "possibly"
    cut = nlp("FAMILY HISTORY: Asthma. Also gout.")[5:].as_doc(copy_user_data=True)[1:2]
    assert (cut._.other_person, cut._.historical, cut._.section) == (True, False, "FAMILY HISTORY")
    assert copy._.negations[0].probability == doc._.negations[0].probability is not None


def test_the_guide_to_tables_runs_and_teaches_a_convention(cli, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    guide = (Path(__file__).parents[1] / "docs/tables.md").read_text()
    printed = []
    for line in "".join(re.findall(r"```sh\n(.*?)```", guide, re.DOTALL)).splitlines():
        smaller = ["--replay=40", "--learning_rate=0.002", "--num_buckets=1", "--num_devices=1"]
        result = cli(*line.split()[1:], *smaller * line.startswith("negjax train"))
        assert result.status == 0, result.err
        printed.append(result.out)
    before, after = map(int, re.findall(r"Disagreements: (\d+)", "".join(printed)))
    assert after < before / 2
    assert "General text" in "".join(printed)
    scores = json.loads(Path("mine/results.json").read_text())["adaptation"]
    assert scores["after"]["general"] > scores["before"]["general"] - 5
    code, shown = re.findall(r"```python\n(.*?)```\n\n```\n(.*?)```", guide, re.DOTALL)[0]
    exec(code, {})
    assert capsys.readouterr().out == shown
    Path("labels.csv").write_text("mine")
    assert "exists already" in cli("sample").err

    adapted = pickle.loads(pickle.dumps(negjax.load("mine")))
    right = [adaptation.count_right(x, adaptation.cases())[True] for x in (negjax.load(), adapted)]
    assert right[1] >= right[0] + 10
    doc = pickle.loads(pickle.dumps(adapted("No dust. His aunt has gout.")))
    assert [(x.status, x.other_person) for x in doc.find(["dust", "gout"])] == [
        ("absent", False),
        ("present", True),
    ]
    assert doc.negations[0].cue[0].text == "No"
    Path("mine/metrics.jsonl").unlink()  # Learning curves are slow to draw.
    tables, *_ = negjax.write_report("mine", "report")
    assert f"| {scores['after']['dev']:.2f} |" in tables.read_text().partition("The status task")[2]


def test_a_status_model_is_cross_validated_over_a_grid(cli, tmp_path):
    write_terms(tmp_path / "terms.csv", [f"{x}{y}" for x in ("rust", "mould") for y in "abcdefgh"])
    flags = {
        "system": "status",
        "train_file": tmp_path / "terms.csv",
        "vectors": "none",
        "folds": 2,
    }
    flags |= {"epochs": 2, "lstm_layers": 1, "lstm_size": 4, "num_buckets": 1, "num_devices": 1}
    result = cli("sweep", *as_flags(flags), "--grid=seed=7", f"--output_dir={tmp_path}/runs")
    assert "dev accuracy" in result.out, result.err
    pooled = json.loads((tmp_path / "runs/own/status/seed=7/results.json").read_text())
    assert sum(pooled["seeds"][0]["test"]["counts"].values()) == 16 * 3


def test_a_document_runs_only_the_models_whose_results_are_wanted(monkeypatch):
    resolver, calls = negjax.load(), []
    resolve = NeuralResolver.resolve

    def counted(system, sentences):
        calls.append(system.models[0].system)
        return resolve(system, sentences)

    monkeypatch.setattr(NeuralResolver, "resolve", counted)
    first, second = resolver.pipe(["No rust.", "It never rots."])
    assert calls == []
    assert resolver("No rust.It is new").find("rust") and calls.pop() == "status_tagger"
    assert (statuses(first.find("rust")), calls) == ([("rust", "absent")], ["status_tagger"])
    assert [document.negations[0].cue[0].text for document in (second, first)] == ["never", "No"]
    assert calls == ["status_tagger", "cue_finder"]
