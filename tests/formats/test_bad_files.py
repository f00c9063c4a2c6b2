import gzip
import random
from dataclasses import replace

import pytest

import negjax
from negjax import Token, formats
from tests.helpers import annotated, sample

STARSEM = "d 1 0 It it PRP _ ***\n"
CONLLU = "1 It it X X _ 0 root _ _"
JSONL = '{"tokens": [{"form": "a"}]'
BAD = [
    ("", "holds no sentences"),
    ("Just some prose.\nAnd more of it.\n", ":1: 'Just some prose.' is not a line of"),
    (STARSEM + "d 1 1 is be VBZ _ _ is\n", ":2: found 9 columns"),
    (STARSEM + "d 1 1 is be VBZ _ is _ _\n", ":2: found 10 columns, but this sentence began"),
    ("d\t1\t0\tIt\tit\n" + STARSEM, ":1: "),
    (STARSEM + "d\t1\t1\tis\t\tVBZ\t_\t***\n", ":2: column 5 is empty"),
    (STARSEM + "d 1 two is be VBZ _ ***\n", ":2: column 3 is 'two'"),
    ("d 1 0 It it PRP _ _ It _\n", ":1: the negation in columns 8-10 of this sentence has no cue"),
    (f"{CONLLU}\n2 is be X X _ 3 dep _ _\n", ":2: HEAD has '3:dep'"),
    (f"{CONLLU}\n3 is be X X _ 1 dep _ _\n", ":2: expected the ID 2"),
    (f"{CONLLU}\n2 is be X X _ 1 dep 9:x _\n", ":2: DEPS has '9:x'"),
    (f"{CONLLU} 1:scope\n", ":1: 1:scope has no cue"),
    (f"{CONLLU} 0:focus\n", ":1: 0:focus in column 11"),
    ("1 It it X X _ 0 root _ NegScope=2\n", ":1: negation 2 has no cue"),
    (f"# global.columns = FORM ID\n{CONLLU}\n", ":2: found 10 columns, but global.columns"),
    ("We have 3 dogs and no cats\n", ":1: 'We have 3 dogs and no cats' is not a line of"),
    ("d 1 0 It it PRP _ *** _ _\n", ":1: *** means no negation"),
    (f"{STARSEM}#{STARSEM}", ":2: this could be a comment or a token"),
    (f"{CONLLU}\n\n# sent_id = 2\n", ":3: the last sentence has no words"),
    (f"# negations = 2\n{CONLLU}\n", ":2: a comment gives this sentence 2 negations"),
    ("1 No no X X _ 0 root _ NegCue=1 _\n", ":1: both MISC and column 11"),
    (JSONL + "}\n" + JSONL, ":2: not valid JSON"),
    (f"[{JSONL}}}]", ":1: these sentences are in one JSON list"),
    ('[{"id": 1, "nodes": []}]', ":1: these sentences are in one JSON list"),
    (f"{STARSEM}\x1b[32m{STARSEM}", ":2: this line begins with a terminal's colour code"),
    (f'"# global.columns = ID FORM"\n{CONLLU}\n', ":1: '\"# global.columns"),
    (JSONL + ', "format_version": 2}', ":1: this is format version 2"),
    (JSONL + ', "syntax": [[2, 1, "x"]]}', "outside the sentence"),
    (JSONL + ', "negations": [{"cue": [{"token": 1}]}]}', "there is no token 1"),
    (JSONL + ', "negations": [{"scope": [{"token": 0}]}]}', '"cue" is missing'),
    (JSONL + ', "extras": [["epe", "{"]]}', "extra"),
    ('{"tokens": [{"form": 3}]}', '"form" is 3. It must be a string'),
    ('{"tokens": [{"form": "\\ud800"}]}', "surrogate"),
    ('{"id": 1, "nodes": [{"id": 1, "form": "a", "edges": [{"target": 4}]}]}', "points to 4"),
    (STARSEM + "d 1 1 i\0s be VBZ _ ***", ":2: found a NUL"),
    (JSONL + ', "x": ' + "[" * 100 + "]" * 100 + "}", ":1: this JSON has over 100 levels"),
    (JSONL + ', "x": ' + "[" * 100_000, "over 100 levels"),
    ("<Annotation>" + "<a>" * 100, ":1: this XML has over 100 levels"),
    (STARSEM * 100_001, ":100001: this sentence has over 100,000 rows"),
    (f"{CONLLU}\n" + "1.1 a a X X _ _ _ _ _\n" * 100_000, ":100001: this sentence has over"),
    (gzip.compress(b"a" * 51_000_000, 1), ":1: this line has over 50,000,000 characters"),
    (gzip.compress(STARSEM.encode())[:-9], "damaged or cut off"),
]


@pytest.mark.parametrize(("content", "message"), BAD, ids=range(len(BAD)))
def test_a_broken_file_gets_one_line_and_no_output(cli, tmp_path, content, message):
    path = tmp_path / "bad.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    result = cli("convert", f"--input={path}", f"--output={tmp_path / 'out.jsonl'}")
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert result.err.startswith(f"negjax: {path}")
    assert message in result.err
    assert list(tmp_path.iterdir()) == [path]


def test_a_skipped_title_is_reported(cli, tmp_path):
    (tmp_path / "data").write_text(f"My negations\n{STARSEM}")
    assert "data:1: skipped 'My negations'" in cli("convert", f"--input={tmp_path}/data").err


def test_a_cell_that_is_not_part_of_its_word_is_kept_and_reported(tmp_path, caplog):
    rows = "d 1 0 Unlit _ _ _ un lit _", "d 1 1 lamp _ _ _ _ oil _", "d 1 2 here _ _ _ _ lamp _"
    (tmp_path / "data").write_text("\n".join(rows))
    scope = negjax.read(tmp_path / "data")[0].negations[0].scope
    assert [piece.text for piece in scope] == ["lit", "oil", "lamp"]
    first, total = caplog.messages
    assert "data:1: this sentence has the scope 'oil' on word 2, but that word is 'lamp'" in first
    assert "2 negation cells" in total


def test_a_word_that_no_column_can_hold_leaves_the_old_file(tmp_path):
    path = tmp_path / "data.starsem"
    path.write_text("old")
    with pytest.raises(negjax.NegjaxError, match="holds a tab"):
        negjax.write([replace(annotated("x"), tokens=(Token("a\tb"),))], path)
    assert path.read_text() == "old"


@pytest.mark.parametrize("name", formats.WRITERS)
def test_mutated_files_give_sentences_or_a_clear_error(tmp_path, name):
    text, rng, refused = formats.render(sample("dev", 2), name), random.Random(0), 0
    for _ in range(400):
        start = rng.randrange(len(text))
        insert = rng.choice(["", "\t", "\n", "_", "0", "99", ":", "|", "null", "[]", '"', "-1"])
        (tmp_path / "data").write_text(text[:start] + insert + text[start + rng.randrange(4) :])
        try:
            sentences = negjax.read(tmp_path / "data")
            for target in formats.WRITERS:
                formats.render(sentences, target)
        except negjax.NegjaxError:
            refused += 1
    assert 0 < refused < 400
