import csv
import gzip
import io
import json
import random
from html.parser import HTMLParser

import pytest

import negjax
from negjax import files, formats
from negjax.bulk.sources import Source
from tests.helpers import sample

ROWS = [
    ["ID", "Text", "note"],
    ["a", "No caf\u00e9;\r\nsorry, \u201cno\u201d.", "=1+1"],
    ["b", "", "-5"],
]


def as_csv(rows, **options):
    stream = io.StringIO()
    csv.writer(stream, **options).writerows(rows)
    return stream.getvalue()


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def read(path, **options):
    return list(Source(str(path), **options).items())


def test_text_shows_each_cue_scope_and_event(cli):
    lines = cli("predict", "--text=It never came.").out.splitlines()
    assert lines[0] == "It never came."
    assert lines[1].startswith("  cue: never | scope: It ... came | event: came | probability: ")
    assert cli("predict", "--text=").out == "\n  no negation\n"
    assert cli("predict").status == cli("predict", "--text=a", "--input=b").status == 2


@pytest.mark.parametrize(
    "content",
    [
        as_csv(ROWS).encode(),
        as_csv(ROWS, delimiter=";").encode("cp1252"),
        as_csv(ROWS, delimiter="\t").encode("utf-16"),
        as_csv(ROWS, quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
        ("sep=;\r\n" + as_csv(ROWS, delimiter=";")).encode(),
        gzip.compress(("My export\n\n" + as_csv(ROWS) + "\n\n").encode()),
        as_csv(ROWS, quoting=csv.QUOTE_ALL, lineterminator=" \t\n  \n").encode(),
    ],
    ids=range(7),
)
def test_csv_reads_alike_however_it_was_saved(tmp_path, content):
    (tmp_path / "my \u00e9.CSV").write_bytes(content)
    found = [text.fields for text in read(tmp_path / "my \u00e9.CSV")]
    assert found == [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]


def test_csv_keeps_its_rows_and_columns_and_runs_no_formula(cli, tmp_path):
    (tmp_path / "in.csv").write_bytes(as_csv(ROWS, delimiter=";").encode())
    out = cli("predict", f"--input={tmp_path}/in.csv").out
    first, second = csv.DictReader(io.StringIO(out, newline=""), delimiter=";")
    assert (first["Text"], first["note"], second["note"]) == (ROWS[1][1], "'=1+1", "-5")
    assert first["negation_cues"].startswith("No")
    assert (second["ID"], second["negation_count"]) == ("b", "0")
    assert (
        "no single column 'body'"
        in cli("predict", f"--input={tmp_path}/in.csv", "--column=body").err
    )


def test_json_lines_keep_their_fields_and_can_be_trained_on(cli, tmp_path):
    record = {"id": 3, "body": "It never came.", "text": "Title", "tokens": 4, "meta": {"a": [1]}}
    (tmp_path / "in").write_text(json.dumps(record))
    cli("predict", f"--input={tmp_path}/in", "--column=body", f"--output={tmp_path}/out.jsonl")
    (answer,) = records((tmp_path / "out.jsonl").read_text())
    assert answer.items() >= record.items()
    assert answer["negations"][0]["cue"] == [{"start": 3, "end": 8, "text": "never"}]
    (sentence,) = negjax.read(tmp_path / "out.jsonl")
    assert sentence.negations[0].cue[0].text == "never"


def test_a_bad_record_ends_the_run_unless_it_may_be_skipped(cli, tmp_path):
    (tmp_path / "in.jsonl").write_text('{"text": "a"}\n{"text": \n{"body": "b"}\n{"text": "c"}\n')
    flags = "predict", f"--input={tmp_path}/in.jsonl"
    refused = cli(*flags, f"--output={tmp_path}/out.jsonl")
    assert (refused.status, [path.name for path in tmp_path.iterdir()]) == (1, ["in.jsonl"])
    assert "in.jsonl:2: not valid JSON" in refused.err
    skipped = cli(*flags, "--skip_bad")
    assert [record["text"] for record in records(skipped.out)] == ["a", "c"]
    assert 'in.jsonl:3: there is no "text"' in skipped.err
    assert "skipped: 2" in skipped.err


@pytest.mark.parametrize("name", formats.WRITERS)
@pytest.mark.parametrize("row", [0, 1, -1])
def test_a_broken_sentence_costs_no_other(tmp_path, name, row):
    sentences = sample("dev", 3)
    first, second, third = (formats.render([sentence], name) for sentence in sentences)
    lines = second.splitlines()
    rows = [index for index, line in enumerate(lines) if line[:1] not in ("", "#")]
    broken = rows[row % len(rows)]
    lines[broken] = "x\ty"
    (tmp_path / "data").write_text(first + "\n".join(lines) + "\n" + third)
    before, fault, after = read(tmp_path / "data")
    assert (before.forms, after.forms) == (sentences[0].forms, sentences[2].forms)
    assert f"data:{first.count(chr(10)) + broken + 1}: " in str(fault)


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.csv", as_csv(ROWS)), ("a.jsonl", '{"id": 1, "text": "No tea."}\n' * 2)],
    ids=["csv", "jsonl"],
)
def test_mutated_records_give_texts_or_a_clear_error(tmp_path, name, text):
    rng, refused = random.Random(0), 0
    for _ in range(400):
        content = bytearray(text.encode())
        start = rng.randrange(len(content))
        content[start : start + rng.randrange(4)] = rng.choices(b'\0\r\n",;{[\\\xff1', k=2)
        (tmp_path / name).write_bytes(content)
        try:
            refused += any(isinstance(x, negjax.NegjaxError) for x in read(tmp_path / name))
        except negjax.NegjaxError:
            refused += 1
    assert 0 < refused < 400


def test_a_ragged_row_is_named(tmp_path):
    (tmp_path / "in.csv").write_text('id,text\n1,"a\nb"\n2,tea, milk\n3,c\n4,"cut')
    _, ragged, good, cut = read(tmp_path / "in.csv")
    assert "in.csv:4: found 3 cells" in str(ragged)
    assert good.document.text == "c"
    assert "in.csv:6: a stray quote" in str(cut)


def test_a_stray_quote_costs_no_other_row(tmp_path):
    (tmp_path / "a.csv").write_text('id,text\n1,"Not\n2,fine\n3,a 5" nail\n')
    bad, *good = read(tmp_path / "a.csv")
    assert "a.csv:2: a stray quote" in str(bad)
    assert [text.where[-1] + text.document.text for text in good] == ["3fine", '4a 5" nail']
    (tmp_path / "a.tsv").write_text('text\n"Best" it is not\ntea, milk\n')
    assert [x.document.text for x in read(tmp_path / "a.tsv")] == ['"Best" it is not', "tea, milk"]


def test_a_row_of_data_is_never_taken_for_the_names(tmp_path):
    (tmp_path / "a.csv").write_text("id,type,body\n1,text,Not good\n")
    with pytest.raises(negjax.NegjaxError, match=r"no single column 'text' among .*'body'"):
        read(tmp_path / "a.csv")


def test_a_folder_gives_a_record_for_each_file_with_its_exact_text(cli, tmp_path):
    texts = {"a.txt": "1 cup of tea and no more than that please\r\n", "b/c": "[sic] {x}", "d": ""}
    for name, text in (texts | {".hidden": "x"}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    found = records(cli("predict", f"--input={tmp_path}").out)
    assert [(x["id"], x["text"]) for x in found] == [
        (f"{tmp_path}/{n}", t) for n, t in texts.items()
    ]
    assert (
        "the input too"
        in cli(
            "predict", f"--input={tmp_path}", f"--output={tmp_path}/d", "--output_format=csv"
        ).err
    )


@pytest.mark.parametrize("unit", ["Tea is hot.\r\n\r\n", "tea is hot ", "x"])
def test_a_long_file_comes_in_parts_that_add_up_to_it(tmp_path, unit):
    text = unit * (3 * files.CHUNK_SIZE // len(unit) + 9)
    (tmp_path / "book").write_bytes(text.encode())
    parts = [part.fields for part in read(tmp_path / "book")]
    assert "".join(part["text"] for part in parts) == text
    assert all(
        len(x["text"]) <= files.CHUNK_SIZE and x["offset"] % len(unit) in (0, 4, 7) for x in parts
    )
    assert [x["offset"] for x in parts] == [
        sum(len(x["text"]) for x in parts[:i]) for i in range(4)
    ]


def test_lines_stay_in_step_with_the_file(tmp_path):
    (tmp_path / "in").write_text("a\n\nb")
    assert [text.document.text for text in read(tmp_path / "in", format="lines")] == ["a", "", "b"]


@pytest.mark.parametrize("extension", ["starsem", "conllu", "conllup", "epe"])
def test_raw_text_can_be_written_as_tokens(cli, tmp_path, extension):
    path = tmp_path / f"out.{extension}"
    assert cli("predict", "--text=Hello.\r\nIt never came.", f"--output={path}").status == 0
    first, second = negjax.read(path)
    assert (first.negations, second.negations[0].cue[0].text) == ((), "never")


def test_conllu_comes_back_with_all_that_it_had(cli, corpora, tmp_path):
    blocks = (corpora / "unlabelled/en_ewt-ud-dev.conllu").read_text().split("\n\n")
    short = [x for x in blocks if x.count("\n") < 18]
    text = "\n\n".join(short[:60] + [x for x in short if "CopyOf" in x]) + "\n\n"
    (tmp_path / "in").write_text(text)
    out = cli("predict", f"--input={tmp_path}/in", "--output_format=conllup").out
    assert "0:cue" in out
    assert ["\t".join(line.split("\t")[:10]) for line in out.split("\n")] == text.split("\n")


def test_markup_in_any_field_stays_text_on_the_page(cli, tmp_path):
    attack = '</p><script>alert(1)</script><img src=x onerror="y">'
    (tmp_path / "in").write_text(json.dumps({"id": attack, attack: attack, "text": f"No {attack}"}))
    tags, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.update([tag, *dict(attributes)])
    parser.feed(cli("predict", f"--input={tmp_path}/in", "--output_format=html").out)
    assert {"svg", "table"} <= tags
    assert not {"script", "img", "src", "href", "onerror"} & tags
