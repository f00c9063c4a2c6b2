from dataclasses import replace

import pytest

import negjax
from negjax import Arc, formats
from tests.helpers import annotated

TEN = "ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC"
NO_TEA = annotated("<No> {tea} .").negations


def plus(columns, *rows):
    """A file with these columns. Spaces become tabs, except in comments."""
    lines = (row if row.startswith("# ") else row.replace(" ", "\t") for row in rows)
    return "\n".join([f"# global.columns = {columns}", *lines, "", ""])


def read(text):
    sentences = list(formats.stream(iter(text.split("\n")), "data")[0])
    for sentence in sentences:
        if isinstance(sentence, negjax.NegjaxError):
            raise sentence
    return sentences


SUBSET = plus(
    "ID FORM UPOS HEAD", "# sent_id = 1", "1 It PRON 3", "2 never ADV 3", "3 rains VERB 0"
)
PARSEME = plus(
    "FORM ID PARSEME:MWE HEAD MISC",
    *("# sent_id = a", "gave 1 1:VPC 0 *", "up 2 1 1 _", ""),
    *("# sent_id = b", "don't 1-2 * _ _", "do 1 * * _", "n't 2 _ * Gloss=not", "# 3 * * _"),
).replace("# 3 * * _", "#\t3\t*\t*\t_")


def test_a_subset_of_columns_is_read_whatever_the_extension(cli, tmp_path):
    (tmp_path / "data.txt").write_text(SUBSET)
    (sentence,) = negjax.read(tmp_path / "data.txt")
    assert [(t.form, t.upos, t.lemma) for t in sentence.tokens][1] == ("never", "ADV", None)
    assert sentence.syntax == (Arc(3, 1, "_"), Arc(3, 2, "_"), Arc(0, 3, "_"))
    assert sentence.negations is None
    result = cli("convert", f"--input={tmp_path}/data.txt")
    assert (result.out, result.err) == (SUBSET, "")


def test_further_columns_and_stars_come_back_through_json_lines():
    first, second = sentences = read(formats.render(read(PARSEME), "jsonl"))
    assert (first.forms, second.forms) == (("gave", "up"), ("do", "n't", "#"))
    assert (second.syntax, second.semantics) == ((), None)
    assert formats.render(sentences, "conllup") == PARSEME
    assert formats.render([second], "conllup").startswith("# global.columns = FORM ID PARSEME")
    assert formats.losses(sentences, list(formats.WRITERS["conllu"](sentences)), "conllu") == {
        "other columns": 2,
        "comments and other lines": 1,
    }


def test_new_negations_get_a_column_after_those_of_the_file():
    (sentence,) = read(SUBSET)
    resolved = sentence.with_negations(annotated("{It} <never> {[rains]}").negations)
    assert "".join(formats.WRITERS["conllup"](iter([sentence, resolved]))) == plus(
        "ID FORM UPOS HEAD NEGJAX:NEGATION",
        *("# sent_id = 1", "1 It PRON 3 _", "2 never ADV 3 _", "3 rains VERB 0 _", ""),
        *("# sent_id = 1", "1 It PRON 3 2:scope", "2 never ADV 3 0:cue", "3 rains VERB 0 2:event"),
    )


def test_the_standard_form_has_a_declaration_the_required_comments_and_stars():
    rest = "_ _ _ _ _"
    assert formats.render([annotated("<No> {tea} .")], "conlluplus") == plus(
        f"{TEN} NEGJAX:NEGATION",
        *("# sent_id = 1", "# text = No tea ."),
        *(f"1 No no _ NN {rest} 0:cue", f"2 tea tea _ NN {rest} 1:scope", f"3 . . _ . {rest} *"),
    )


def test_a_missing_text_is_spelled_out_from_the_tokens():
    rows = "1-2 don't _", "1 do _", "2 n't _", "3 go SpaceAfter=No", "3.1 went _", "4 ! _"
    assert "# text = don't go!\n" in formats.render(read(plus("ID FORM MISC", *rows)), "conlluplus")


def test_without_ids_a_blank_line_ends_a_sentence():
    text = plus("FORM", "# newpar", "#tea", "New~York", "#", "", "# sent_id = b", "*")
    first, second = read(text.replace("~", " "))
    assert (first.forms, second.forms, second.id) == (("#tea", "New York", "#"), ("*",), "b")


@pytest.mark.parametrize(
    ("name", "no_arcs", "unannotated"),
    [("NEGJAX:NEGATION", "*", "_"), ("CD:NEG", "*", "_"), ("CD:NEG", "_", "*"), ("NEG", "*", "_")],
)
def test_nothing_negated_is_told_from_not_annotated(name, no_arcs, unannotated):
    rows = (
        f"Yes {no_arcs}",
        "",
        f"Well {unannotated}",
        "",
        "No 0:cue",
        "tea 1:scope",
        f". {no_arcs}",
    )
    assert [s.negations for s in read(plus(f"FORM {name}", *rows))] == [(), None, NO_TEA]


def test_the_negation_column_of_another_scheme_is_only_kept():
    text = plus("FORM SFU:NEG", "# sent_id = 1", "Yes *", "", "# sent_id = 2", "No B-cue")
    assert [s.negations for s in read(text)] == [None, None]
    assert formats.render(read(text), "conllup") == text


def test_the_papers_notation_holds_under_a_declaration_without_a_namespace():
    text = plus(f"{TEN} NEGATION", "# sent_id = 1", "1 Yes" + " _" * 9)
    assert read(text)[0].negations == ()
    assert formats.render(read(text), "conllup") == text
    standard = formats.render(read(text), "conlluplus")
    assert (standard.count("global.columns"), read(standard)[0].negations) == (1, ())


def test_concatenated_files_keep_their_own_columns():
    first, second = read(plus("FORM UPOS", "Tea NOUN").rstrip() + "\n" + plus("UPOS FORM", "X No"))
    assert (first.forms, second.forms) == (("Tea",), ("No",))


def test_a_column_that_appears_too_late_to_be_declared_is_refused(monkeypatch):
    monkeypatch.setattr(formats.conllu_writing, "_SENTENCES_AHEAD", 1)
    first = replace(read(SUBSET)[0], negations=())
    with pytest.raises(negjax.NegjaxError, match="sentence 1: this sentence has LEMMA"):
        list(formats.WRITERS["conllup"](iter([first, annotated("x")])))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (plus("ID PARSEME:MWE", "1 *"), "data:1: global.columns has no FORM"),
        (plus("FORM ID form", "a 1 a"), "data:1: global.columns names FORM twice"),
        (plus("ID FORM", "1 a", "2 b c"), "data:3: found 3 columns, but global.columns declares 2"),
        (plus("FORM NEGJAX:NEGATION", "No 0:cue", "tea _"), "data:3: .* Write \\* for a word"),
        (plus("ID FORM"), "holds no sentences"),
    ],
    ids=range(5),
)
def test_a_broken_file_is_refused(text, message):
    with pytest.raises(negjax.NegjaxError, match=message):
        read(text)
