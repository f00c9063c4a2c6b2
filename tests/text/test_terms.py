"""Matching terms, splitting passages, reading labelled terms, and calibrating: no model is run."""

import json
from collections import Counter

import numpy as np
import pytest

import negjax
from distillation import status_texts
from negjax.annotation.statuses import ATTRIBUTES, STATUSES, LabelledSpan, LabelledText
from negjax.errors import FormatError
from negjax.formats.terms import read_labelled, render_labelled
from negjax.scoring.calibration import PlattScaling, calibration_error, fit_temperature, reliability
from negjax.scoring.statuses import measures_of, outcomes
from negjax.text.passages import labelled_passages, split_passages
from negjax.text.sentences import Segmented
from negjax.text.terms import TermMatcher


@pytest.mark.parametrize(
    ("terms", "text", "expected"),
    [
        (["pain", "chest pain"], "CHEST  pain, painful", ["CHEST  pain", "pain"]),
        (["x ray", "covid-19"], "X-ray for COVID 19", ["X-ray", "COVID 19"]),
        (["chest pain"], "> chest\n> pain. chest\n\npain. chest. pain", ["chest\n> pain"]),
        (["Crohn's"], "Crohn’s, Crohn&#39;s", ["Crohn’s", "Crohn&#39;s"]),
        (["café", "Straße"], "**Cafe\u0301** cafe STRASSE", ["Cafe\u0301", "cafe", "STRASSE"]),
        (["C++", "(a|b)"], "C, C++ and a (a|b)", ["C++", "(a|b)"]),
        ([">38", "HIV-"], "38, T>38, HIV- and well", [">38", "HIV-"]),
        (["chest pain"], "chest\tpain\n\nSite: chest\nPain: none", []),
        (["flu", "FLU"], "flu-like influenza", ["flu"]),
    ],
)
def test_a_term_matches_whole_words_however_they_are_written(terms, text, expected):
    assert [text[start:end] for _, start, end, *_ in TermMatcher(terms).find(text)] == expected


@pytest.mark.parametrize("term", ["", " ", None])
def test_a_term_without_a_word_is_refused(term):
    with pytest.raises(negjax.NegjaxError, match="The term"):
        TermMatcher([term])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("No tea. Milk!", "No tea . | Milk !"),
        ("It is not\nhot.\n\nIt is cold", "It is not hot . | It is cold"),
        ("Any fever?\nNo.\nGood.", "Any fever ? No . | Good ."),
        ("Denies:\n\n1. rash.\n2. fever.", "Denies : \n 1 . rash . \n 1 . fever ."),
        ("Pets - no\nSmoker - yes", "Pets - no \n Smoker - yes"),
        ("+cough, -rash, n/v, **nut**-free", "+ cough , -x rash , n / v , nut -x free"),
        ("pain/fever gluten-free 0 12.5", "pain / fever gluten x-x free 0 1"),
    ],
)
def test_a_passage_keeps_an_answer_or_a_list_with_what_it_belongs_to(text, expected):
    passages = (" ".join(x.passage.forms) for x in split_passages(Segmented(text)))
    assert " | ".join(passages) == expected


def test_labels_go_from_the_notation_through_a_file_to_the_tokens(tmp_path):
    text = status_texts.labelled(r"{+Tea}. It has{!n't} {-hot milk},\n{~maybe} {?sugar}")
    (tmp_path / "a.jsonl").write_text(render_labelled(text))
    assert [x for _, x in read_labelled(tmp_path / "a.jsonl")] == [text]
    first, second = labelled_passages(text, "a")
    assert first.labels(STATUSES) == [(0, 1, 100, 0, 0), (0, 0, 0, 0, 0)]
    cues, sizes, present, absent, uncertain = zip(*second.labels(STATUSES), strict=True)
    assert (cues, sizes) == ((0, 0, 1, 0, 0, 0, 2, 0), (0, 0, 0, 2, 2, 0, 0, 1))
    assert (any(present), absent[3:5], uncertain[-1]) == (False, (100, 100), 100)


def test_a_teachers_probabilities_become_the_targets_and_change_places_for_a_stem(tmp_path):
    soft_labels = (("present", 0.1), ("absent", 0.7), ("uncertain", 0.2), ("historical", 0.4))
    terms = (LabelledSpan(0, 4, "absent", (), soft_labels),)
    text = LabelledText("Lamp unlit", (*terms, terms[0]._replace(start=7, end=10)))
    (tmp_path / "a.jsonl").write_text(render_labelled(text))
    assert [x for _, x in read_labelled(tmp_path / "a.jsonl")] == [text]
    (passage,) = labelled_passages(text, "a")
    targets = [x[2:] for x in passage.labels((*STATUSES, *ATTRIBUTES))]
    assert targets == [(10, 70, 20, 40, -1, -1), (70, 10, 20, 40, -1, -1)]


@pytest.mark.parametrize(
    ("soft_labels", "message"),
    [
        ({"absent": 0.6}, "must sum to 1"),
        ({"absent": 0.4, "present": 0.6}, "with absent the likeliest"),
        ({"absent": 1, "past": 1}, "'past' is no status or attribute"),
        ({"absent": 1, "historical": 40}, "must be from 0 to 1"),
    ],
)
def test_probabilities_that_cannot_be_right_are_refused(tmp_path, soft_labels, message):
    record = {"text": "No tea", "term": "tea", "status": "absent", "soft_labels": soft_labels}
    (tmp_path / "a.jsonl").write_text(json.dumps(record))
    with pytest.raises(FormatError, match=message):
        list(read_labelled(tmp_path / "a.jsonl"))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"term": "tea", "status": "negated"}, "Write one of present, absent, uncertain"),
        ({"term": "milk", "status": "absent"}, "'milk' is not in the text"),
        ({"start": 3, "end": 9, "label": "absent"}, "holds no word"),
        ({"start": 0, "end": 2, "term": "tea", "label": "absent"}, "is 'No', not 'tea'"),
        ({"negations": []}, '"status" is missing'),
    ],
)
def test_a_bad_labelled_term_is_named(tmp_path, fields, message):
    (tmp_path / "a.jsonl").write_text(json.dumps({"text": "No tea", **fields}))
    with pytest.raises(negjax.NegjaxError, match=f"a.jsonl:1: .*{message}"):
        list(read_labelled(tmp_path / "a.jsonl"))


def test_a_label_on_a_stem_is_learned_as_the_opposite_for_its_word():
    (passage,) = labelled_passages(status_texts.labelled("Abdomen non{-tender}"), "a")
    assert passage.terms == (status_texts.term_span(1, 2, "+"),)


def test_labelled_terms_may_come_from_a_spreadsheet(tmp_path):
    (tmp_path / "a.csv").write_text("text;start;end;label\nNo status;3.0;9.0;Absent\n")
    assert next(read_labelled(tmp_path / "a.csv"))[1].terms == (LabelledSpan(3, 9, "absent"),)


def test_the_measures_on_a_case_that_can_be_counted_by_eye():
    judged = [
        ("-", "absent", {}),
        ("-|past", "present", {"historical": True}),
        ("+", "present", {"historical": True}),
        ("?|if", "absent", {}),
        ("+", "present", {}),
    ]
    counts = Counter(
        x
        for marks, *answer in judged
        for x in outcomes(status_texts.term_span(0, 1, marks), *answer)
    )
    assert measures_of(counts) == {
        **{"accuracy": 60, "absent_f1": 50, "uncertain_f1": 0, "historical_f1": 66.67},
        **{"hypothetical_f1": 0, "other_person_f1": 0, "current_f1": 66.67},
    }


def test_attributes_and_sections_are_read_from_a_corrected_table(tmp_path):
    (tmp_path / "a.csv").write_text(
        "passage,passage_start,term,start,end,status,historical,other_person,section,no_answer\n"
        "The lid is not loose.,10,loose lid,14,30,absent,FALSE,1,Background,\n"
        "Sin tapa.,0,tapa,4,8,,,,,It is in Spanish.\n"
    )
    ((_, text),) = read_labelled(tmp_path / "a.csv")
    (passage,) = labelled_passages(text, "a")
    assert passage.forms[: passage.heading + 1] == ("Background", "§:", "The")
    labels = passage.labels((*STATUSES, *ATTRIBUTES))
    assert [x for x in labels if x[1]] == [labels[-2]] == [(-1, 1, 0, 100, 0, 0, -1, 100)]


def test_calibration_recovers_how_overconfident_a_model_was_made():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 1.5, (4000, 3))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    assert fit_temperature(2 * logits, labels) == pytest.approx(2, rel=0.1)

    is_right = (rng.random(4000) < 1 / (1 + np.exp(-logits[:, 0]))).tolist()
    confidences = (1 / (1 + np.exp(-1.25 * logits[:, 0] - 1))).tolist()
    scaling = PlattScaling.fit(confidences, is_right)
    assert scaling == pytest.approx((0.8, -0.8), abs=0.1)
    calibrated = list(map(scaling.probability, confidences))
    before, after = (
        calibration_error(reliability(x, is_right, 5)) for x in (confidences, calibrated)
    )
    assert after < 0.03 < 0.1 < before
