"""BRAT, SFU and BIO."""

import pytest

import negjax
from tests.helpers import annotated, sample

TEXT = "Señal: sin fiebre ni tos .\nPuede ser gripe .\nDolor no , hoy .\n"
ANN = """\
T1\tNegSynMarker 7 10\tsin
T2\tPhrase 11 24\tfiebre ni tos
R1\tScope Arg1:T1 Arg2:T2
T3\tUncertLexMarker 27 32\tPuede
T4\tUncertLexMarker 33 36\tser
T5\tDISO 37 42\tgripe
R2\tDiscMarker Arg1:T3 Arg2:T4
R3\tScope Arg1:T4 Arg2:T5
T6\tNegSynMarker 51 53\tno
T7\tDISO 45 50;56 59\tDolor hoy
R4\tDiscScope Arg1:T6 Arg2:T7
#1\tAnnotatorNotes T1\ta note
A1\tSure T1
"""
REVIEW = """<?xml version="1.0" encoding="UTF-8"?>
<DOCUMENT><TIME>5</TIME><P></P><P><SENTENCE><W>We</W>
<C><cue ID="0" type="speculation"><W>could</W></cue></C><xcope ID="5"><ref ID="6" SRC="0"/>
<cue ID="1" type="negation"><W>n\x92t</W></cue><xcope ID="7"><ref ID="8" SRC="1"/><W>sleep</W>
<W></W></xcope></xcope></SENTENCE><SENTENCE><cue ID="2" type="negation"><W>Neither</W></cue>
<xcope ID="9"><ref SRC="2"/><W>cheap</W></xcope><cue ID="3" type="negation"><ref SRC="2"/><W>nor</W>
</cue><xcope ID="10"><ref SRC="3 99"/><W>clean</W></xcope></SENTENCE></P></DOCUMENT>
"""


def contents(sentences):
    return [(sentence.forms, set(sentence.negations)) for sentence in sentences]


def marked(*sentences):
    return contents(annotated(*lines.split("\n")) for lines in sentences)


def brat(folder, text=TEXT, ann=ANN, encoding="utf-8"):
    (folder / "a").mkdir(exist_ok=True)
    (folder / "a/note.txt").write_bytes(text.encode(encoding))
    (folder / "a/note.ann").write_bytes(ann.encode(encoding))
    return folder


@pytest.mark.parametrize("tokenised", [False, True])
@pytest.mark.parametrize(
    ("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "cp1252")]
)
def test_brat_gives_negation_or_speculation_however_saved(tmp_path, newline, encoding, tokenised):
    brat(tmp_path, TEXT.replace("\n", newline), ANN.replace("\n", newline), encoding)
    negated = negjax.read(tmp_path, brat_tokenised=tokenised)
    start = "Señal:" if tokenised else "Señal :"
    assert contents(negated) == marked(
        f"{start} <sin> {{fiebre ni tos}} .", "Puede ser gripe .", "{Dolor} <no> , {hoy} ."
    )
    assert negated[0].document == "a/note"
    hedged = negjax.read(tmp_path / "a/note.ann", speculation=True, brat_tokenised=tokenised)
    assert contents(hedged)[1:] == marked("<Puede ser> {gripe} .", "Dolor no , hoy .")


def test_flags_map_a_corpuss_names_and_other_names_are_reported(cli, tmp_path):
    ann = "T1\tNo 3 5\tun\nT2\tS 0 8\tIt unlit\nT3\tS 5 8\tlit\nE1\tNo:T1 Over:T2\n"
    brat(tmp_path, "It unlit.", ann + "R1\tOf Arg1:T3 Arg2:E1\n")
    command = "convert", f"--input={tmp_path}", "--output_format=markup"
    assert "these types: S (2), No (1)" in cli(*command).err
    assert "these relations: Over (1)" in cli(*command, "--brat_cue_types=No").err
    names = "--brat_cue_types=No", "--brat_scope_relations=Over", "--brat_event_relations=Of"
    mapped = cli(*command, *names)
    assert ("{It} <un>{[lit]} ." in mapped.out, mapped.err) == (True, "")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("7 10\tsin", "8 11\tsin", r"note.ann:1: at these offsets the text has 'in '"),
        ("Arg2:T2", "Arg2:T9", "note.ann:3: there is no span T9"),
        ("T4\t", "T3\t", "note.ann:5: the id T3 is used twice"),
        ("A1\tSure", "what", "note.ann:13: 'what T1' is not a line of BRAT"),
    ],
)
def test_bad_brat_is_refused_by_line(tmp_path, old, new, message):
    with pytest.raises(negjax.NegjaxError, match=message):
        negjax.read(brat(tmp_path, ann=ANN.replace(old, new, 1)))


def test_brat_round_trips_and_never_replaces_corrections(tmp_path):
    odd = annotated(
        "<Neither> {a.b} <nor> {[c]} help<less>ly \f", "Neither a.b nor c {[help]}<less>ly \f"
    )
    sentences = [*sample("dev", longest=99), odd]
    negjax.write(sentences, tmp_path / "out", "brat")
    assert contents(negjax.read(tmp_path / "out")) == contents(sentences)
    (tmp_path / "all").mkdir()
    (tmp_path / "all/linked").symlink_to(tmp_path / "out")
    (tmp_path / "all/loop").symlink_to(tmp_path / "all")
    assert contents(negjax.read(tmp_path / "all")) == contents(sentences)
    with pytest.raises(negjax.NegjaxError, match="not a new or empty folder"):
        negjax.write(sentences[:1], tmp_path / "out", "brat")


def test_sfu_has_nested_scopes_cues_with_gaps_and_control_codes(tmp_path):
    for domain in ("CARS", "BOOKS"):
        (tmp_path / domain).mkdir()
        (tmp_path / domain / "no1done.xml").write_text(REVIEW, encoding="utf-8")
    sentences = negjax.read(tmp_path)
    assert [x.document for x in sentences] == ["BOOKS/no1done"] * 2 + ["CARS/no1done"] * 2
    assert contents(sentences[:2]) == marked(
        "We could <n’t> {sleep}", "<Neither> {cheap} <nor> {clean}"
    )
    hedged = negjax.read(tmp_path / "CARS/no1done.xml", speculation=True)
    assert contents(hedged) == marked("We <could> {n’t sleep}", "Neither cheap nor clean")


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("It B-scope|never B-cue|came B-event|. O", "{It} <never> {[came]} ."),
        ("may B-SPEC|rain B-scope|, O|not B-NEG|snow B-scope", "may rain , <not> {snow}"),
        ("1\tno\tB-cue|2\ttea\tB-scope", "<no> {tea}"),
        (
            "no B-NEG|tea B-NSCO|maybe B-UNC|no B-NEG|milk B-NSCO",
            "<no> {tea} maybe no milk\nno tea maybe <no> {milk}",
        ),
        ("#\tSYM\tO\tO|not\tRB\tB-CUE\tB-SCOPE|here\tRB\tO\tI-SCOPE", "# <not> {here}"),
        (
            "neither B_cue O|a B_scope O|nor I_cue O|no O B_cue|b O B_scope",
            "<neither> {a} <nor> no b\nneither a nor <no> {b}",
        ),
    ],
)
def test_bio_tags_give_each_scope_to_its_cue(tmp_path, rows, expected):
    (tmp_path / "tags.txt").write_text("-DOCSTART- O\n\n" + rows.replace("|", "\n"))
    sentences = negjax.read(tmp_path / "tags.txt")
    assert (contents(sentences), sentences[0].document) == (marked(expected), "document-1")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a O|Oslo B-LOC", ":2: the tag 'B-LOC' is unknown"),
        ("a O|b B-scope", ":1: this sentence has a scope, but no cue"),
        ("a O|b", ":2: this line is not a word followed by a tag"),
    ],
)
def test_bad_bio_is_refused_by_line(tmp_path, rows, message):
    (tmp_path / "tags").write_text(rows.replace("|", "\n"))
    with pytest.raises(negjax.NegjaxError, match=message):
        negjax.read(tmp_path / "tags")


@pytest.mark.parametrize(("name", "cues"), [("nubes", 1725), ("sfu", 793)])
def test_the_real_corpora_have_all_their_cues_and_round_trip(corpora, tmp_path, name, cues):
    if not (corpora / name).is_dir():
        pytest.skip(f"needs {name} in NEGJAX_DATA")
    sentences = negjax.read(corpora / name)
    assert sum(len(sentence.negations) for sentence in sentences) == cues
    negjax.write(sentences, tmp_path, "brat")
    assert contents(negjax.read(tmp_path)) == contents(sentences)
