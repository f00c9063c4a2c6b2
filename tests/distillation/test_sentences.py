import csv
import json
import re
from pathlib import Path

import pytest

from distillation import books, modern, notation, public_texts
from negjax import NegjaxError, files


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
    lines = books.LABELS.read_text().splitlines()
    assert lines
    assert all(re.fullmatch(r'\["[\w-]+ \S+",[\d,\[\]]+', line) for line in lines)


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
