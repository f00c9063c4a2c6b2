import gzip
import json
import random

import pytest

import negjax
from negjax.views.markup import marked_up

BIOSCOPE = """<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE Annotation PUBLIC "-//X//EN" "absent.dtd">
<Annotation><Document><DocID>7</DocID>
<sentence id="a">Yeast did <xcope id="1"><cue type="negation" ref="1">not</cue> grow at pH &lt;2.5</xcope>.</sentence>
<sentence id="b">It <xcope id="2"><cue type="speculation" ref="2">may</cue> bind IL-2 (5 µM)</xcope>.</sentence>
<sentence id="c"><xcope id="3"><cue type="negation" ref="3">Neither</cue> A <cue type="negation" ref="3">nor</cue>
 B acts <xcope id="4"><cue type="negation" ref="4">without</cue> zinc</xcope></xcope></sentence>
</Document></Annotation>
"""  # noqa: E501
NOREC = json.dumps(
    [
        {"sent_id": "9-01-01", "text": "Fin bok .", "negations": []},
        {
            "sent_id": "9-01-02",
            "text": "En håpløs plan er ikke  god",
            "negations": [
                {"Cue": [["ikke"], ["18:22"]], "Scope": [[], []]},
                {"Cue": [["løs"], ["6:9"]], "Scope": [["En håp", "plan"], ["0:6", "10:14"]]},
            ],
        },
    ],
    indent=1,
    ensure_ascii=False,
)
BOTH = pytest.mark.parametrize("text", [BIOSCOPE, NOREC], ids=["bioscope", "norec"])


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "data").write_bytes(content if isinstance(content, bytes) else content.encode())
        return negjax.read(tmp_path / "data")

    return read


def test_bioscope_cues_leave_their_scopes_and_speculation_is_no_negation(read):
    sentences = read(BIOSCOPE)
    assert "".join(map(marked_up, sentences)).splitlines() == [
        "a: Yeast did <not> {grow at pH < 2.5} .",
        "b: It may bind IL-2 ( 5 µM ) .",
        "c: <Neither> {A} <nor> {B acts without zinc}",
        "c: Neither A nor B acts <without> {zinc}",
    ]
    assert [(s.document, s.source[-2:]) for s in sentences] == [("7", f":{n}") for n in (4, 5, 6)]
    assert all(s.text[t.start : t.end] == t.form for s in sentences for t in s.tokens)
    assert "nai\u0308ve" in read(BIOSCOPE.replace("Yeast", "nai\u0308ve"))[0].forms


def test_norec_spans_become_words_and_affixes(read):
    sentences = read(NOREC)
    assert "".join(map(marked_up, sentences)).splitlines() == [
        "9-01-01: Fin bok .",
        "9-01-02: {En håp}<løs> {plan} er ikke god",
        "9-01-02: En håpløs plan er <ikke> god",
    ]
    assert [(s.document, s.source[-2:]) for s in sentences] == [("9", ":2"), ("9", ":7")]
    assert read(json.dumps(json.loads(NOREC))) == sentences
    with_no_break_space = read(NOREC.replace('"text": "En ', '"text": "En\u00a0'))
    assert with_no_break_space[1].negations == sentences[1].negations
    assert read('[{"sent_id": 1, "text": "Uten fasit"}]')[0].negations is None


@BOTH
def test_however_it_was_saved_a_file_reads_the_same(read, text):
    for variant in (
        text.replace("\n", "\r\n"),
        text.encode("utf-16"),
        gzip.compress(text.encode("utf-8-sig")),
        f"My corpus\n# exported\n\n{text}\n\n",
    ):
        assert read(variant) == read(text)


@BOTH
def test_a_format_that_is_only_read_converts_to_json_lines(cli, read, tmp_path, text):
    sentences = read(text)
    assert read(cli("convert", f"--input={tmp_path / 'data'}").out) == sentences
    assert cli("convert", f"--input={tmp_path / 'data'}", "--output_format=norec").status


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BIOSCOPE.replace("grow", "<b>"), ":4: not valid XML .mismatched tag"),
        ("\n" + BIOSCOPE.replace('ref="1"', 'ref="9"'), ":5: a cue refers to '9'"),
        (BIOSCOPE.replace(">not<", "><"), ":4: the cue of '1' is empty"),
        (BIOSCOPE.replace("speculation", "hedge"), ":5: this cue's type is 'hedge'"),
        (BIOSCOPE.replace("</Document>", "<cue/></Document>"), ":8: <cue> is outside"),
        (BIOSCOPE.replace('dtd">', 'dtd" [<!ENTITY a "b">]>'), ":2: the entity 'a' is not"),
        (BIOSCOPE.replace("µ", "&mu;"), ":5: the entity 'mu' is not expanded"),
        ("<?xml version='1.0'?><html/>", "XML that negjax does not read"),
        (NOREC[:-9], "not valid JSON"),
        (NOREC.replace("18:22", "17:21"), ":7: \"Cue\" puts 'ikke' at 17:21"),
        (NOREC.replace('"Cue"', '"cue"'), ':7: a negation has no "Cue"'),
        (NOREC.replace("Fin bok .", " "), ':2: "text" has no words'),
        ("[\n]", "holds no list of sentences"),
        ("[\n3]", ":2: not a JSON object"),
    ],
    ids=range(14),
)
def test_a_broken_file_is_refused_with_its_line(read, text, message):
    with pytest.raises(negjax.NegjaxError, match=message):
        read(text)


@BOTH
def test_mutated_files_give_sentences_or_a_clear_error(read, text):
    rng, refused = random.Random(0), 0
    for _ in range(400):
        start, insert = rng.randrange(len(text)), rng.choice(["", " ", "0", '"', "<", "[]", "\n"])
        try:
            "".join(map(marked_up, read(text[:start] + insert + text[start + rng.randrange(4) :])))
        except negjax.NegjaxError:
            refused += 1
    assert 0 < refused < 400
