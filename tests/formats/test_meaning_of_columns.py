"""What a column means is decided once for a file, and by the format's specification."""

from dataclasses import replace
from pathlib import Path

import pytest

import negjax
from negjax import Arc
from negjax.neural.data.vectors import read_vectors
from tests.helpers import annotated, sample

FAULTY = Path(__file__).with_name("faulty_inputs")


@pytest.fixture
def as_markup(cli, tmp_path):
    def convert(source, *flags):
        if isinstance(source, str):
            (tmp_path / "data.bio").write_text(source.replace("|", "\n").replace(",", "\t"))
            source = tmp_path / "data.bio"
        result = cli("convert", f"--input={source}", "--output_format=markup", *flags)
        assert result.status == 0, result.err
        return [line.partition(": ")[2] for line in result.out.splitlines()]

    return convert


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("sentence_ids", ["<No> {fever}", "It rains"]),
        ("token_numbers", ["It rains", "<No> {fever}"]),
        ("iob1", ["<No> {fever} and no cough", "No fever and <no> {cough}"]),
        ("range_row", ["{We} <never> {sailed}", "{I can} <not> {row}"]),
        ("number_as_word", ["{It} <never> {rained}", "1"]),
        ("comment", ["{She has} <no> {E-mail}"]),
    ],
)
def test_bio_files_give_their_words_and_negations(as_markup, name, expected):
    assert as_markup(FAULTY / f"{name}.bio") == expected


@pytest.mark.parametrize(
    "text",
    [
        "notes,1,0,No,DT,B-cue|notes,1,1,tea,NN,B-scope||notes,2,0,It,PRP,O|notes,2,1,is,VBZ,O",
        "1-1,0-2,No,B-cue|1-2,3-6,tea,B-scope||2-1,7-9,It,O|2-2,10-12,is,O",
        "s1,No,B-cue|s1,tea,B-scope|s2,It,O|s2,is,O",
        "1,No,B-cue|2,tea,B-scope|1,It,O|1.1,was,O|2,is,O",
        "# Part O|No B-cue|tea B-scope||# plan B-52|It O|is O",
        "smith,1,No,B-cue|smith,2,tea,B-scope|jones,1,It,O|jones,2,is,O",
        "s1,No,DT,B-cue|_,tea,NN,B-scope||s2,It,PRP,O|_,is,VBZ,O",
        "No,E-cue|tea,E-scope||It,O|is,O",
    ],
)
def test_identifiers_and_comments_are_never_words(as_markup, text):
    assert as_markup(text, "--input_format=bio") == ["<No> {tea}", "It is"]


@pytest.mark.parametrize(
    "text",
    [
        "a,1,No,B-cue|a,2,tea,O||a,1,It,O|a,2,is,O||b,1,So,O|b,2,so,O",
        "# newdoc id = a|No,B-cue|tea,O||It,O|is,O||# newdoc id = b|So,O",
    ],
)
def test_bio_keeps_its_documents(as_markup, tmp_path, text):
    as_markup(text)
    first, second, third = (sentence.document for sentence in negjax.read(tmp_path / "data.bio"))
    assert None is not first == second != third


def test_a_stray_row_does_not_turn_numbers_into_words(tmp_path):
    (tmp_path / "data.bio").write_text("1\tNo\tB-cue\n2\ttea\tO\n\n" * 9 + "END\tO\n")
    with pytest.raises(negjax.NegjaxError, match=r"data\.bio:28: this line is not a word"):
        negjax.read(tmp_path / "data.bio")


def test_a_word_may_begin_with_a_hash_sign(as_markup):
    assert as_markup("No B-cue|# B-scope|#tag I-scope") == ["<No> {# #tag}"]


def test_iob1_begins_a_span_with_b_only_after_another(as_markup):
    found = as_markup("No,I-cue|no,B-cue|tea,I-scope|and,O|never,I-cue|milk,I-scope")
    assert [line.count("<") for line in found] == [1, 1, 1]
    assert found[2].endswith("<never> {milk}")


def test_where_b_marks_every_beginning_a_cue_may_have_a_gap(as_markup):
    found = as_markup("neither,B-cue|tea,B-scope|nor,I-cue|milk,I-scope")
    assert found == ["<neither> {tea} <nor> {milk}"]


@pytest.mark.parametrize("command", ["convert", "predict", "project"])
@pytest.mark.parametrize(
    ("given", "written"), [("a.ann", "a.txt"), ("a.txt", "a.ann"), ("", "a.txt")]
)
def test_no_file_of_a_brat_input_is_overwritten(cli, tmp_path, command, given, written):
    (tmp_path / "a.txt").write_text("No tea.")
    (tmp_path / "a.ann").write_text("T1\tCue 0 2\tNo\n")
    before = (tmp_path / written).read_bytes()
    flags = [f"--input={tmp_path / given}"]
    if command == "project":
        flags = [f"--annotations={tmp_path / given}", "--onto=other.conllu"]
    result = cli(command, *flags, f"--output={tmp_path / written}", "--output_format=starsem")
    assert "this is the input too" in result.err
    assert (tmp_path / written).read_bytes() == before


@pytest.mark.parametrize(
    ("annotations", "message"),
    [
        ("T1\tNeg 0 2\tNo", "no span has the type of a cue"),
        ("T1\tCue 0 2\tNo\nT2\tNegScope 3 6\ttea", "a.ann:2: this NegScope has no relation"),
    ],
)
def test_brat_annotation_that_would_be_lost_is_refused(tmp_path, annotations, message):
    (tmp_path / "a.txt").write_text("No tea.")
    (tmp_path / "a.ann").write_text(annotations)
    with pytest.raises(negjax.NegjaxError, match=message):
        negjax.read(tmp_path)


def test_brat_never_passes_an_unannotated_sentence_off_as_gold(tmp_path):
    with pytest.raises(negjax.NegjaxError, match="not annotated, but others are"):
        negjax.write([annotated("<No>"), annotated("Never").unannotated()], tmp_path / "a", "brat")


def test_a_newdoc_comment_names_every_sentence_up_to_the_next(tmp_path):
    row = "1\tYes" + "\t_" * 8 + "\n\n"
    (tmp_path / "ud.conllu").write_text(f"{row}# newdoc id = a b\n{row}{row}# newdoc\n{row}{row}")
    documents = [sentence.document for sentence in negjax.read(tmp_path / "ud.conllu")]
    assert documents == [None, "a b", "a b", documents[3], documents[3]]
    (tmp_path / "other.conllu").write_text(f"{row * 3}# newdoc\n{row.replace('Yes', 'No')}")
    assert documents[3] not in (None, "a b", negjax.read(tmp_path / "other.conllu")[3].document)


@pytest.mark.parametrize("format", ["conllu", "conlluplus"])
def test_written_conllu_has_the_comments_that_ud_requires(tmp_path, format):
    documents = ["a", "a", None, "b", "a"]
    sentences = [
        replace(annotated("<No> tea"), id=f"s{i}", document=x) for i, x in enumerate(documents)
    ]
    negjax.write(sentences, tmp_path / "out", format)
    text = (tmp_path / "out").read_text()
    assert "# newdoc id = a\n# sent_id = s0\n# text = No tea\n" in text
    assert text.count("# newdoc") == 3
    assert [sentence.document for sentence in negjax.read(tmp_path / "out")] == documents


def test_a_path_through_an_empty_node_is_collapsed(cli):
    (sentence,) = negjax.read(FAULTY / "empty_node.conllu")
    assert [arc for arc in sentence.semantics if ">" in arc.label] == [
        Arc(2, 4, "conj:and>cc"),
        Arc(2, 5, "conj:and>nsubj"),
        Arc(2, 7, "conj:and>obj"),
    ]
    written = cli("convert", f"--input={FAULTY}/empty_node.conllu")
    assert (written.out, written.err) == ((FAULTY / "empty_node.conllu").read_text(), "")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("blank_word", ["the", "not", "tea"]),
        ("phrase", ["the", "platform 9", "not"]),
        ("quoted", ["the", "not", "never"]),
    ],
)
def test_vectors_are_read_as_their_tools_write_them(name, words):
    vectors = read_vectors(FAULTY / f"{name}.vec", 10, ())
    assert vectors.words == words
    assert vectors.table[vectors.row("not")].tolist() == pytest.approx([0.7, 0.8, 0.9])


def test_vectors_may_be_a_row_or_two_short_of_their_header(tmp_path):
    (tmp_path / "short.vec").write_text("3 2\nthe 0.1 0.2\n")
    assert read_vectors(tmp_path / "short.vec", 10, ()).words == ["the"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ((FAULTY / "cut_off.vec").read_text(), "promises 5,000 vectors, but it has 2"),
        ("2 3\nthe 0.1 0.2 0.3\nnot 0.1 0.2", "my.vec:3: expected a word and 3 numbers"),
        ("2 2\nthe 0.1 0.2 0.3\nnot 0.1 0.2 0.3", "a vector for no word"),
        (". 0.1 0.2\nthe_DET 0.1 0.2", "a vector for no word"),
    ],
)
def test_vectors_that_are_cut_off_or_of_no_use_are_refused(cli, tmp_path, text, message):
    (tmp_path / "my.vec").write_text(text)
    result = cli(
        "train", "--dataset=sample", f"--vectors={tmp_path}/my.vec", f"--output_dir={tmp_path}/run"
    )
    assert (result.status, message in result.err) == (1, True), result.err


@pytest.mark.parametrize(
    "order", [[*range(35, 70), *range(35)], range(69, -1, -1), [*range(1, 70), 0]]
)
def test_projection_refuses_sentences_in_another_order(order):
    gold = sample("dev", longest=99)
    with pytest.raises(negjax.NegjaxError, match="in another place"):
        negjax.project_negations(gold, [gold[index].unannotated() for index in order])


@pytest.mark.parametrize(
    "line", ["The doctor came to see her . No fever .", "The doctor never came to see her ."]
)
def test_projection_does_not_vouch_for_a_cue_that_the_annotation_lacks(line):
    rest = [annotated("<No> {pain at all} ."), annotated("{She} <never> {slept} .")]
    onto = [sentence.unannotated() for sentence in (annotated(line), *rest)]
    result = negjax.project_negations([annotated("The doctor came to see her ."), *rest], onto)
    assert [x.negations for x in result.sentences] == [None, *(x.negations for x in rest)]


def test_projection_leaves_unannotated_what_the_annotation_does_not_cover(cli, tmp_path):
    gold = sample("dev", longest=99)
    negjax.write(gold[:40], tmp_path / "part.jsonl")
    negjax.write([sentence.unannotated() for sentence in gold], tmp_path / "all.conllu")
    flags = f"--annotations={tmp_path}/part.jsonl", f"--onto={tmp_path}/all.conllu"
    assert cli("project", *flags, f"--output={tmp_path}/out.conllu").status == 0
    negations = [sentence.negations for sentence in negjax.read(tmp_path / "out.conllu")]
    assert negations == [sentence.negations for sentence in gold[:40]] + [None] * 30


def test_training_refuses_negation_columns_that_have_slipped(cli, tmp_path):
    negjax.write(sample("train", 30), tmp_path / "whole.starsem")
    blocks = (tmp_path / "whole.starsem").read_text().strip().split("\n\n")
    with (tmp_path / "slipped.starsem").open("w") as stream:
        for rows in ([line.split("\t") for line in block.splitlines()] for block in blocks):
            for row, next_row in zip(rows, rows[1:] + rows[:1], strict=True):
                print(*row[:7], *next_row[7:], sep="\t", file=stream)
            print(file=stream)
    result = cli(
        "train", f"--train_file={tmp_path}/slipped.starsem", f"--output_dir={tmp_path}/run"
    )
    assert (result.status, "Align the columns" in result.err) == (1, True)
