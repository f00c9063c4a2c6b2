import dataclasses
import json
import pickle

import pytest

import negjax
from distillation.notation import document
from negjax.text.conversion import document_of, sentences_in
from negjax.text.display import for_terminal
from tests.helpers import annotated

DOC = document(["{The lamp was} <not> {[lit]},| and {the door} <un>{[locked]}. It rained."])


def place(phrase, text=DOC.text):
    return text.index(phrase), text.index(phrase) + len(phrase)


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("lamp", True),
        ("am", True),
        ("was not lit,", True),
        ("unlocked", True),
        ("un", True),
        ("not", False),
        (",", False),
        (" ", False),
        ("lit, and", False),
        ("rained", False),
    ],
)
def test_a_span_is_negated_if_all_its_words_are_in_scopes(phrase, expected):
    assert DOC.is_negated(*place(phrase)) is expected


def test_covering_names_the_negation_behind_a_span():
    assert DOC.covering(*place("door")) == DOC.negations[1:]
    assert DOC.covering(*place("rained")) == DOC.covering(5, 5) == ()
    double = document(["{It is} <not> {unusual}", "{It is} not <un>{usual}"])
    assert double.covering(*place("unusual", double.text)) == double.negations


@pytest.mark.parametrize("span", [(-1, 3), (5, 4), (0, 999)])
def test_a_span_outside_the_text_is_refused(span):
    with pytest.raises(negjax.NegjaxError, match="not a span of this text"):
        DOC.is_negated(*span)


def test_a_span_is_a_pair_that_knows_its_text():
    (cue,) = pickle.loads(pickle.dumps(DOC)).negations[0].cue
    assert (cue, cue.start, cue.end, cue.text) == ((13, 16), 13, 16, "not")
    assert dataclasses.asdict(DOC.negations[0])["cue"] == ((13, 16),)


def test_tokens_and_spans_say_the_same():
    sentence = annotated(
        "{It was} <neither> {[lit]} <nor> {warm} ,", "It was neither {lit} nor {war}<m> ,"
    )
    assert [x.text for x in document_of(sentence).negations[0].scope] == ["It was", "lit", "warm"]
    assert sentences_in(document_of(sentence))[0].negations == sentence.negations


def test_no_sentence_ends_within_a_negation():
    sentences = sentences_in(document(["Yes. <No> {tea. Or milk}. Sugar."]))
    assert [s.text for s in sentences] == ["Yes.", "No tea. Or milk.", "Sugar."]


def test_what_predict_writes_is_read_as_annotated_sentences(tmp_path):
    short = {"id": 7, "text": "No tea.", "negations": [{"cue": [[0, 2]], "scope": [[3, 6]]}]}
    (tmp_path / "a").write_text(f'{DOC.to_json()}\n{json.dumps(short)}\n{{"text": "Raw."}}')
    first, second, third, raw = negjax.read(tmp_path / "a")
    assert first.negations == sentences_in(DOC)[0].negations
    assert (second.negations, raw.negations, third.document) == ((), None, "7")
    assert third.negations == annotated("<No> {tea} .").negations


@pytest.mark.parametrize(
    ("cue", "message"),
    [
        ([[0, 99]], "holds no word"),
        ([[2, 3]], "holds no word"),
        ([0, 2], "list of spans"),
        ([], '"cue" is missing'),
        ([{"start": 1, "end": 3, "text": "No"}], "is 'o ', not 'No'"),
    ],
)
def test_a_wrong_span_is_refused_with_its_line(tmp_path, cue, message):
    (tmp_path / "a").write_text("\n" + json.dumps({"text": "No tea", "negations": [{"cue": cue}]}))
    with pytest.raises(negjax.NegjaxError, match=f"a:2: .*{message}"):
        negjax.read(tmp_path / "a")


def test_a_text_stays_text_in_a_notebook_and_a_terminal():
    text = "<i>\x1b[2J\u202e no\r\n&"
    cue, scope = negjax.Span(9, 11, "no"), negjax.Span(0, 8, text[:8])
    doc = negjax.Document(text, (negjax.TextNegation((cue,), (scope,)),))
    assert "<i>" not in doc._repr_html_()
    assert "&lt;i&gt;" in doc._repr_html_()
    assert str(doc).splitlines() == [
        r"<i>\x1b[2J\u202e no",
        "&",
        r"  cue: no | scope: <i>\x1b[2J\u202e",
    ]
    assert "\x1b[2J" not in for_terminal(doc, colour=True)
