import codecs
import gzip
import json
import lzma
import pickle
from dataclasses import asdict, replace

import pytest

import negjax
from negjax import Arc, Token, formats
from negjax.annotation.sentence import is_as_read
from tests.helpers import annotated, with_chain

LINES = [
    ["{It is} <not> {[unkind]} .", "{It is} not <un>{[kind]} ."],
    ["1 café # 2"],
    ["{It was} <neither> {[hot]} <nor> {[cold]} ."],
]
SENTENCES = [replace(with_chain(annotated(*x)), id=str(i)) for i, x in enumerate(LINES, start=1)]
SENTENCES.append(replace(SENTENCES[0].unannotated(), id="last"))
COLUMNS = ["starsem", "conllu", "conllup"]

EDGE = {"label": "x", "target": 5, "weight": 0.5}
NODE = {"id": 5, "form": "a", "properties": {"p": 1}, "edges": [EDGE]}
CONLLU = """\
# newdoc id = notes
# sent_id = a-1
# text = We don't, Bo.
1\tWe\twe\tPRON\tPRP\tCase=Nom\t2\tnsubj\t2:nsubj|3.1:nsubj\t_
2-3\tdon't\t_\t_\t_\t_\t_\t_\t_\tSpaceAfter=No
2\tdo\tdo\tAUX\tVBP\t_\t0\troot\t0:root\t_
3\tn't\tnot\tPART\tRB\t_\t2\tadvmod\t2:advmod\tGloss=not
3.1\tgo\tgo\tVERB\tVB\t_\t_\t_\t2:xcomp\t_
4\tNew York\tNew York\tPROPN\tNNP\t_\t2\tobl\t2:obl:in\t_

"""


def essentials(sentences, name):
    """All but the comments that CoNLL-U adds, and the syntax that *SEM cannot hold."""
    if name in ("conllu", "conlluplus"):
        sentences = [replace(s, text=s.text or " ".join(s.forms).strip()) for s in sentences]
    return [
        replace(s, extras=(), syntax=None if name == "starsem" else s.syntax) for s in sentences
    ]


@pytest.mark.parametrize("name", formats.WRITERS)
def test_every_format_is_recognised_and_round_trips(tmp_path, name):
    negjax.write(SENTENCES, tmp_path / f"data.{name.upper()}")
    path = (tmp_path / f"data.{name.upper()}").rename(tmp_path / "no hint é.txt")
    sentences, found = formats.read_with_format(path)
    assert found == name.replace("conlluplus", "conllup")
    assert essentials(sentences, name) == essentials(SENTENCES, name)


SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "xz": lambda text: lzma.compress(text.encode()),
    "gzip": lambda text: gzip.compress(text.encode()),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "no blank lines": lambda text: text.replace("\n\n", "\n").encode(),
    "double-spaced": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "padded": lambda text: text.replace("\n", " \t\t\n").encode(),
    "spaces for tabs": lambda text: text.replace("\t", "  ").encode(),
    "comment": lambda text: f"# My 3 notes\n{text}".encode(),
    "title": lambda text: f"Negations, December\t\t\n\n{text}".encode(),
}


@pytest.mark.parametrize("name", formats.WRITERS)
@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_how_a_file_was_saved_changes_nothing(tmp_path, name, save):
    (tmp_path / "data").write_bytes(save(formats.render(SENTENCES, name)))
    assert essentials(negjax.read(tmp_path / "data"), name) == essentials(SENTENCES, name)


@pytest.mark.parametrize("name", formats.WRITERS)
@pytest.mark.parametrize("form", ["\f", "\u2028", "#", "_", '"', "a|b=c,d:e", "10"])
def test_odd_words_survive(tmp_path, name, form):
    sentence = annotated(f"{{{form}}} <not>")
    negjax.write([sentence], tmp_path / "data", name)
    assert essentials(negjax.read(tmp_path / "data"), name) == essentials([sentence], name)


@pytest.mark.parametrize(
    ("line", "form"),
    [
        ("1 1 0 No no UH _ No _ _", "No"),
        ("1 1 1 No no UH * No _ _", "No"),
        ("1 1 1 NUM CD _ _ _ _ _", "1"),
    ],
)
def test_ten_columns_with_numbers_in_front_are_told_apart(tmp_path, line, form):
    (tmp_path / "data").write_text(line)
    assert negjax.read(tmp_path / "data")[0].forms == (form,)


def test_a_dm_top_leaves_the_root_and_is_written_back_as_it_was(tmp_path):
    text = "#sid 1\n1\tGo\t_\t_\t_\t_\t_\t_\t2:ROOT\t_\n2\t!" + "\t_" * 8 + "\n\n"
    (tmp_path / "data").write_text(text)
    assert negjax.read(tmp_path / "data")[0].semantics == (Arc(0, 1, "ROOT"),)
    written = formats.render(negjax.read(tmp_path / "data"), "conllu")
    assert written == text.replace("\n", "\n# sent_id = 1\n# text = Go !\n", 1)


def test_negation_arcs_come_back_in_the_order_of_the_file(tmp_path):
    cells = {"It": "3:scope|2:scope", "never": "0:cue|3:scope", "fails": "2:scope|0:cue"}
    rows = (f"{i} {form}{' _' * 8} {cell}" for i, (form, cell) in enumerate(cells.items(), 1))
    text = "#sid 1\n" + "\n".join(rows).replace(" ", "\t") + "\n\n"
    (tmp_path / "data").write_text(text)
    sentences = negjax.read(tmp_path / "data")
    assert formats.render(sentences, "conllup") == text
    assert not formats.losses(sentences, list(formats.WRITERS["conllu"](sentences)), "conllu")


def test_conllu_keeps_all_that_it_had_around_new_negations(tmp_path):
    (tmp_path / "in").write_text(CONLLU)
    (sentence,) = negjax.read(tmp_path / "in")
    assert (sentence.id, sentence.text, sentence.negations) == ("a-1", "We don't, Bo.", None)
    assert formats.render([sentence], "conllu") == CONLLU
    resolved = sentence.with_negations(annotated("{We [do]} <n't> x").negations)
    assert formats.render([resolved], "conllu") == (
        CONLLU.replace("Bo.\n", "Bo.\n# negations = 1\n")
        .replace("3.1:nsubj\t_", "3.1:nsubj\tNegScope=1")
        .replace("0:root\t_", "0:root\tNegEvent=1|NegScope=1")
        .replace("Gloss=not", "Gloss=not|NegCue=1")
    )


def test_a_graph_with_several_heads_goes_into_deps():
    arcs = (Arc(2, 1, "a"), Arc(3, 1, "b"), Arc(0, 2, "root"))
    text = formats.render([replace(annotated("x y z"), syntax=arcs)], "conllu")
    assert "\t2\ta\t2:a|3:b\t" in text


@pytest.mark.parametrize("name", ["conllu", "epe", "jsonl"])
def test_a_semantic_graph_is_not_taken_for_syntax(tmp_path, name):
    sentence = replace(annotated("x y z"), semantics=(Arc(2, 1, "ARG1"), Arc(3, 1, "ARG2")))
    negjax.write([sentence], tmp_path / "data", name)
    assert essentials(negjax.read(tmp_path / "data"), name) == essentials([sentence], name)


def test_write_warns_of_what_a_format_leaves_out(tmp_path, caplog):
    negjax.write(iter(SENTENCES), tmp_path / "data.conllu")
    assert not caplog.messages
    negjax.write(iter(SENTENCES), tmp_path / "data.starsem")
    assert "(sentences affected): syntax arcs (4)." in caplog.text


def test_write_warns_of_a_file_that_cannot_be_read_back(tmp_path, caplog):
    negjax.write([annotated("{No} cue")], tmp_path / "data.starsem")
    assert "cannot read it back" in caplog.text


def test_json_lines_keep_everything(tmp_path):
    tokens = (Token("a\tb\n", upos="X", start=0, end=4, extras=(("parse", "(S*)"),)),)
    sentence = replace(annotated("<x>"), tokens=tokens, text="a\tb\n", document="d", syntax=())
    negjax.write([sentence], tmp_path / "data.jsonl.gz")
    assert negjax.read(tmp_path / "data.jsonl.gz") == [sentence]


@pytest.mark.parametrize(
    ("name", "record"),
    [
        ("jsonl", {"format_version": 1, "id": "7", "tokens": [{"form": "a", "mine": 1}], "x": [2]}),
        ("epe", {"id": 7, "nodes": [NODE], "x": [2]}),
    ],
)
def test_json_keys_that_negjax_does_not_know_are_kept(tmp_path, name, record):
    (tmp_path / "data").write_text(json.dumps(record))
    assert json.loads(formats.render(negjax.read(tmp_path / "data"), name)) == record


@pytest.mark.parametrize(
    "path",
    [
        "conan_doyle/original/SEM-2012-SharedTask-CD-SCO-training-09032012.txt",
        "conan_doyle/turku/cdd.starsem.new",
        "conan_doyle/stanford_paris/cdd.conllup",
        "unlabelled/en_ewt-ud-dev.conllu",
    ],
)
def test_real_files_come_back_byte_for_byte_through_json_lines(corpora, tmp_path, path):
    if not (corpora / path).exists():
        pytest.skip(f"needs {path} in NEGJAX_DATA")
    sentences, name = formats.read_with_format(corpora / path)
    negjax.write(sentences, tmp_path / "data.jsonl")
    text = formats.render(negjax.read(tmp_path / "data.jsonl"), name)
    assert text.encode().rstrip(b"\n") == (corpora / path).read_bytes().rstrip(b"\n")


def test_real_epe_has_the_gold_negations(corpora):
    folder = corpora / "conan_doyle/stanford_paris"
    if not (folder / "cdd.epe+").exists():
        pytest.skip("needs cdd.epe+ in NEGJAX_DATA")
    sentences = negjax.read(folder / "cdd.epe+")
    assert negjax.score(negjax.read(folder / "cdd.starsem.new"), sentences).measures["FN"] == 100
    assert not formats.losses(sentences, list(formats.WRITERS["epe"](sentences)), "epe")


@pytest.mark.parametrize("format", COLUMNS)
def test_a_format_stores_all_that_was_read_from_it(tmp_path, format):
    """Writers rely on this, and do not read such sentences back. `replace` makes them do so."""
    (tmp_path / "rich.conllu").write_text(CONLLU)
    negjax.write(negjax.read(tmp_path / "rich.conllu") + SENTENCES, tmp_path / "own", format)
    sentences = negjax.read(tmp_path / "own", format)
    assert all(is_as_read(sentence, format) for sentence in sentences)
    copies = list(map(replace, sentences))
    assert not any(is_as_read(sentence, format) for sentence in copies)
    assert not formats.losses(copies, list(formats.WRITERS[format](copies)), format)


def test_new_negations_in_a_sentence_that_was_read_are_checked_for_losses(tmp_path, caplog):
    lossy = annotated("It is <non>{[toxic]}")  # A graph knows no such affix.
    negjax.write([lossy.unannotated()], tmp_path / "in.conllup")
    (sentence,) = negjax.read(tmp_path / "in.conllup")
    negjax.write([sentence.with_negations(lossy.negations)], tmp_path / "out.conllup")
    assert "negations (1)" in caplog.text


def test_a_sentence_that_was_read_is_an_ordinary_dataclass(tmp_path):
    negjax.write(SENTENCES[:1], tmp_path / "in.conllu")

    def read():
        return negjax.read(tmp_path / "in.conllu")[0]

    assert read().tokens == SENTENCES[0].tokens
    assert asdict(read())["tokens"][0]["form"] == "It"
    assert replace(read(), tokens=(Token("a"),)).forms == ("a",)
    assert {pickle.loads(pickle.dumps(read()))} == {read()}
