"""The bundled model is right by default on raw text, or says that it has no answer."""

import csv
import json
import pickle

import pytest
import spacy
from spacy.tokens import Doc, DocBin

import negjax

pytestmark = pytest.mark.usefixtures("shared_programs")
SPANISH = "La paciente no tiene fever ni dolor en el pecho."


@pytest.mark.parametrize(
    ("text", "term", "status"),
    [
        ("No periph. edema on either side.", "edema", "absent"),
        ("There is no evid. of metastasis in the liver.", "metastasis", "absent"),
        ("No hepatitis A. Diabetic.", "diabetic", "present"),
        ("No damage in bay D. Corrosion on the north rail.", "corrosion", "present"),
        (
            "came for a refill, denies headache, nausea, blurred vision\nheartburn after meals",
            "heartburn",
            "present",
        ),
        (r"Seen today.\nNo fever.\nCough persists.", "fever", "absent"),
        (r"Seen today.\nNo fever.\nCough persists.", "cough", "present"),
        ("No sign of pneumo-\nthorax on this film.", "pneumothorax", "absent"),
        ("No pleural effusions.", "pleural effusion", "absent"),
    ],
)
def test_a_term_has_its_status(text, term, status):
    assert [mention.status for mention in negjax.load()(text).find(term)] == [status]


def test_a_mention_in_run_on_text_has_a_short_sentence_within_its_passage():
    mentions = negjax.load()("she had no fever and then we talked for a while " * 40).find("fever")
    assert max(len(mention.sentence.text.split()) for mention in mentions) <= 45
    assert all(x.passage.start <= x.sentence.start < x.start < x.sentence.end for x in mentions)


def test_people_are_shown_the_calibrated_probability():
    document = negjax.load()("The letter never arrived.")
    shown = f"{document.negations[0].probability:.2f}"
    assert (f"probability: {shown}" in str(document), shown in document._repr_html_()) == (
        True,
        True,
    )


def test_a_text_in_another_language_has_no_status():
    spanish, english = negjax.load().pipe([SPANISH, "No fever."])
    for document in (spanish, pickle.loads(pickle.dumps(spanish))):
        assert (document.status(0, 2), document.negations) == (None, ())
        assert [(x.status, x.probability) for x in document.find("fever")] == [(None, None)]
    assert spanish.to_dict()["negations"] is None
    assert (english.no_answer, english.find("fever")[0].status) == (None, "absent")


@pytest.mark.parametrize("terms", ["", ["fever"], ["cough"], {"heat": ["fever", "pyrexia"]}])
def test_a_record_in_another_language_is_kept_with_its_cause(tmp_path, terms):
    (tmp_path / "in.csv").write_text(f"id,text\n1,No fever or cough.\n2,{SPANISH}\n")
    counts = negjax.predict_file(tmp_path / "in.csv", tmp_path / "out.csv", terms=terms)
    with (tmp_path / "out.csv").open(newline="") as file:
        first, second = csv.DictReader(file)
    answer = "status" if terms else "negation_count"
    assert (first[answer], first["no_answer"]) == ("absent" if terms else "1", "")
    assert (second[answer], "not in English" in second["no_answer"]) == ("", True)
    assert (counts["unanswered"], first.get("concept")) == (1, next(iter(terms), None))


@pytest.fixture(scope="module")
def nlp():
    nlp = spacy.blank("en")
    patterns = [{"label": "SIGN", "pattern": word} for word in ("fever", "cough", "rash")]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    nlp.add_pipe("negjax")
    return nlp


def statuses(doc):
    return [(entity.text, entity._.status, entity._.negex) for entity in doc.ents]


def test_negex_means_absent_and_negated_means_in_a_scope(nlp):
    cough, rash = nlp("The cough did not improve. The rash has cleared.").ents
    assert [(x._.negex, x._.negated) for x in (cough, rash)] == [(False, True), (True, False)]


def test_docs_that_are_cut_or_joined_keep_each_spans_status(nlp):
    first, second = nlp("No fever. A cough persists."), nlp("A bad rash. No cough.")
    cut = first[3:].as_doc(copy_user_data=True)
    assert (statuses(cut), cut._.negations) == ([("cough", "present", False)], ())
    joined = Doc.from_docs([first[:3].as_doc(copy_user_data=True), second, nlp(SPANISH)])
    stored = DocBin(docs=[joined], store_user_data=True).to_bytes()
    for doc in (joined, *DocBin().from_bytes(stored).get_docs(nlp.vocab)):
        assert statuses(doc) == [
            ("fever", "absent", True),
            ("rash", "present", False),
            ("cough", "absent", True),
            ("fever", None, None),
        ]
        assert [x._.mention.sentence.text for x in doc.ents[1:3]] == ["A bad rash.", "No cough."]
        assert [x.cue[0].start for x in doc._.negations] == [0, doc.text.index("No cough")]


def test_a_doc_gives_its_results_as_json(nlp):
    doc = nlp("No fever.")
    data = json.loads(json.dumps(doc.to_json(underscore=["negations", "status", "negex"])))
    assert data["_"]["negations"] == negjax.load()("No fever.").to_dict()["negations"]
    assert data["underscore_span"]["status"] == [{"start": 3, "end": 8, "value": "absent"}]
    assert doc._.negations == negjax.load()("No fever.").negations


def test_the_pipelines_error_handler_gets_each_doc_that_fails():
    nlp, failed = spacy.blank("en"), []
    nlp.add_pipe("negjax", config={"checkpoint": "no such folder"})
    nlp.set_error_handler(lambda name, _, docs, error: failed.append((name, docs[0].text)))
    assert list(nlp.pipe(["One.", "Two."])) == []
    assert failed == [("negjax", "One."), ("negjax", "Two.")]


def test_what_was_cut_off_a_doc_does_not_reach_the_text_that_it_is_joined_to(nlp):
    whole = nlp("She has a cough. She denies fever. No rash today.")
    first, last = (span.as_doc(copy_user_data=True) for span in (whole[:5], whole[9:]))
    assert statuses(Doc.from_docs([first, last])) == [
        ("cough", "present", False),
        ("rash", "absent", True),
    ]
    foreign = nlp(SPANISH)[4:].as_doc(copy_user_data=True)
    assert [x._.status for x in Doc.from_docs([nlp("Has a cough."), foreign]).ents] == [
        "present",
        None,
    ]
    with pytest.raises(negjax.NegjaxError, match="has not been through negjax"):
        _ = Doc.from_docs([nlp("A rash."), nlp.make_doc("No fever.")])[-2:-1]._.status


def test_a_text_without_an_answer_is_written_as_not_annotated(tmp_path):
    (tmp_path / "in.csv").write_text(f"id,text\n1,No fever.\n2,{SPANISH}\n")
    negjax.predict_file(tmp_path / "in.csv", tmp_path / "brat", output_format="brat")
    negjax.predict_file(tmp_path / "in.csv", tmp_path / "out.conllu")
    assert [len(list(tmp_path.glob(f"brat/*.{x}"))) for x in ("txt", "ann")] == [2, 1]
    assert negjax.read(tmp_path / "out.conllu")[1].negations is None
    assert "not in English" in (tmp_path / "out.conllu").read_text()
