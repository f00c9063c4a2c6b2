import csv
import json
import random
import re
from pathlib import Path

import pytest

from distillation import modern, negating, notation, parser_teacher, public_texts, status_teacher
from negjax import NegjaxError, files
from negjax.models.manifest import find_model, load_system


def runs_of_words(text, length):
    words = re.findall(r"\w+", text.lower())
    return {tuple(words[i : i + length]) for i in range(len(words) - length + 1)}


def test_the_notation_gives_each_negation_its_own_spans():
    (lines,) = notation.grouped(
        ["# Two", "{It is} <not> {[unfair]},| <no> {tax}", "{It is} not <un>{fair}, no tax"]
    )
    doc = notation.document(lines)
    assert doc.text == "It is not unfair, no tax"
    assert [[s.text for s in n.cue + n.scope + n.event] for n in doc.negations] == [
        ["not", "It is", "unfair", "unfair"],
        ["un", "It is", "fair"],
        ["no", "tax"],
    ]


@pytest.mark.parametrize("line", ["<no> {tea", "{tea}", "<no> tea}"])
def test_a_broken_line_is_refused(line):
    with pytest.raises(NegjaxError, match="Mend the line"):
        notation.document([line])


def test_no_training_text_repeats_a_test_case_or_a_development_text():
    texts = {doc.text for doc in modern.training_texts()}
    assert not any("$" in text or "WORD" in text for text in texts)
    with (Path(__file__).parents[1] / "user_cases.tsv").open(encoding="utf-8") as stream:
        cases = {row["text"] for row in csv.DictReader(stream, delimiter="\t")}
    seen = set().union(*(runs_of_words(text, 6) for text in texts))
    assert not [case for case in cases if runs_of_words(case, 6) & seen]
    assert not {notation.bare(lines[0]) for lines in modern.written("dev")} & texts


def test_the_teachers_labels_hold_no_text():
    lines = list(files.read_lines(parser_teacher.LABELS))
    assert len(lines) > 20_000
    assert all(re.fullmatch(r'\["[\w-]+ \S+",[\d,\[\]]+', line) for line in lines)
    lines = list(files.read_lines(status_teacher.LABELS))
    assert len(lines) > 10
    assert all(re.search(r'\},"texts":[\d,\[\]]+\}$', line) for line in lines)


def test_one_cue_is_put_into_a_sentence_wherever_one_can_stand():
    forms, opposites = ["Someone", "may", "be", "happy"], {"happy": "unhappy"}
    made = {" ".join(negating.negated(forms, opposites, random.Random(x))) for x in range(300)}
    assert made == {
        "Nobody may be happy",
        "Someone may not be happy",
        "Someone may never be happy",
        "Someone may be unhappy",
    }
    assert negating.negated(["Good", "night"], opposites, random.Random(0)) is None


def test_a_teachers_probabilities_come_back_on_the_words_that_they_were_given_for(monkeypatch):
    text = "She has no chest pain. Her mother had asthma. She has no chest pain."
    teacher = load_system(find_model("bundled") / "statuses")
    ((_, stored),) = json.loads(json.dumps(status_teacher.label(teacher, [text], set())))
    monkeypatch.setattr(public_texts, "stored_labels", lambda _: [(text, stored)])
    (labelled,) = status_teacher.texts()
    terms = {text[x.start : x.end].split()[-1]: x for x in labelled.terms}
    assert (terms["pain"].status, terms["pain"].end) == ("absent", 21)
    assert dict(terms["asthma"].soft_labels)["other_person"] > 0.5
    assert [(text[x.start : x.end], x.status) for x in labelled.cues] == [("no", "absent")]


def test_the_labels_of_public_text_hold_no_text_and_fit_their_words(corpora, monkeypatch):
    for line in files.read_lines(public_texts.LABELS):
        assert re.fullmatch(
            r'([-+?\d,"\[\] ]|\|past|\|if|\|other)+', json.dumps(json.loads(line)["texts"])
        )
    if not (corpora / "unlabelled/aci_bench").exists():
        pytest.skip("needs the public notes in NEGJAX_DATA")
    monkeypatch.setenv("NEGJAX_DATA", str(corpora))
    around = [
        (x.text[y.start - 1 : y.start], x.text[y.end : y.end + 1])
        for x in public_texts.texts()
        for y in x.terms
    ]
    assert len(around) > 10_000
    assert not any(before.isalpha() or after.isalpha() for before, after in around)
