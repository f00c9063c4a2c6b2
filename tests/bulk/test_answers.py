"""A table of notes becomes a table of answers, in files and in memory."""

import csv
import datetime
import io
import json
import re

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import negjax
from negjax.bulk.answers import answers_of
from negjax.bulk.sources import Source
from negjax.formats.texts import Text
from tests.bulk.writers import WRITERS

pytestmark = pytest.mark.usefixtures("shared_programs")
SPANISH = "La paciente no tiene fiebre ni dolor en el pecho, y la palabra es fever."
CONCEPTS = {"Fever": ["fever", "pyrexia"], "heart": ["enlarged heart"], "gout": ["gout"]}
REPORTS = [
    {"id": "007", "first": "No fever.", "second": "The heart is enlarged.", "fever": "=1+1"},
    {"id": "8", "first": "", "second": "The heart is not enlarged. Fever.", "fever": "#N/A"},
    {"id": "9", "first": "Well.", "second": "", "fever": "a"},
    {"id": "10", "first": "Fever.", "second": SPANISH, "fever": "b"},
]
ANSWERS = [
    ("007", "=1+1", "absent", "present", False),
    ("8", "#N/A", "present", "absent", False),
    ("9", "a", None, None, False),
    ("10", "b", None, None, True),
]
OPTIONS = {"terms": CONCEPTS, "column": "first,second"}


def predicted(tmp_path, source, target, rows=REPORTS, **options):
    (tmp_path / f"in.{source}").write_bytes(WRITERS[source](rows))
    output = tmp_path / f"out.{target}"
    return output, negjax.predict_file(tmp_path / f"in.{source}", output, **OPTIONS | options)


@pytest.mark.parametrize(
    ("source", "target"),
    list(zip(WRITERS, ["xlsx", "parquet", "csv", "tsv", "jsonl", "xlsx"], strict=True)),
)
def test_every_record_gets_a_row_with_its_fields_and_an_answer_for_each_concept(
    tmp_path, source, target
):
    output, summary = predicted(tmp_path, source, target, per="record")
    rows = [item.fields for item in Source(str(output), column="first").items()]
    cells = [
        (x["id"], x["fever_input"].lstrip("'"), x["Fever"] or None, x["heart"] or None)
        for x in rows
    ]
    assert [(*x, bool(row["no_answer"])) for x, row in zip(cells, rows, strict=True)] == ANSWERS
    assert (summary["written"], summary["unanswered"]) == (4, 1)
    assert [x for x in summary["answers"]["Fever"].items() if x[1]] == [
        ("present", 1),
        ("absent", 1),
    ]
    assert summary["terms_not_found"] == ["pyrexia", "gout"]


@pytest.mark.parametrize(
    "make_terms",
    [
        lambda: re.compile("[Ff]ever"),
        lambda: np.array(["fever", "gout"]),
        lambda: {"Fever": iter(["fever", "pyrexia"])},
    ],
    ids=["one pattern", "array", "iterator of a concept's terms"],
)
def test_files_and_tables_take_the_terms_that_a_document_takes(tmp_path, make_terms):
    _, summary = predicted(tmp_path, "csv", "csv", REPORTS[:1], terms=make_terms())
    assert summary["mentions"] == 1
    table = negjax.predict_table(pa.table({"text": ["No fever."]}), make_terms())
    assert table["status"].to_pylist() == ["absent"]


@pytest.mark.parametrize(
    ("mentions", "expected"),
    [
        ("absent, uncertain, present historical, present", "present"),
        ("absent, uncertain, present historical", "historical"),
        ("absent, uncertain historical, present other_person", "uncertain"),
        ("absent historical, present hypothetical", "absent"),
        ("absent other_person, uncertain hypothetical", "mentioned"),
    ],
)
def test_a_cell_is_the_first_answer_that_a_mention_supports(mentions, expected):
    span = negjax.Span(0, 1, "a")
    found = [
        negjax.Mention("a", 0, 1, "a", status, {}, (), span, span, "c", **dict.fromkeys(more, True))
        for status, *more in map(str.split, mentions.split(", "))
    ]
    assert answers_of([Text(negjax.Document("a"), {}, "text", "", mentions=found)]) == {
        "c": expected
    }


def test_the_command_ends_with_the_counts_and_the_terms_that_were_never_found(cli, tmp_path):
    (tmp_path / "in.csv").write_text('id,"a, b"\n1,No chest pain.\n2,Well.\n')
    (tmp_path / "terms.csv").write_text("concept,term\nid,chest pain\nid,pain\nid,ache\n")
    flags = "predict", f"--input={tmp_path}/in.csv", f"--terms={tmp_path}/terms.csv"
    result = cli(*flags, "--column=a, b", "--per=record")
    assert result.out.splitlines()[:2] == [
        'id,"a, b",id_concept,no_answer,other_fields',
        "1,No chest pain.,absent,,",
    ]
    *_, counts, missing = result.err.splitlines()
    assert counts.split() == ["id", "0", "0", "0", "1", "0", "1"]
    assert missing.endswith("never found: ache.")
    assert "no single column" in cli(*flags, "--column=id,c").err
    assert "must be one of" in cli(*flags, "--per=record", "--output_format=html").err
    assert "Give --terms too" in cli(*flags[:2], "--per=record").err
    (tmp_path / "in.csv").write_text("a,b\nNo,Yes\n")
    assert "only with --terms" in cli(*flags[:2], "--column=a,b").err


def test_a_mention_names_its_column_and_counts_its_offsets_in_it(tmp_path):
    output, _ = predicted(tmp_path, "csv", "jsonl")
    rows = list(map(json.loads, output.read_text().splitlines()))
    found = [REPORTS[0][x["column"]][x["start"] : x["end"]] for x in rows if x["id"] == "007"]
    assert found == ["fever", "heart is enlarged"]
    assert not rows[0].keys() & {"first", "second"}


def test_a_workbook_keeps_text_as_text_and_refuses_what_it_would_cut(tmp_path):
    values = ["=A1", "#N/A", "a\r\nb\x07 _x0041_ _x000D_", 2**60, 1.5, datetime.date(1850, 1, 2)]
    rows = [{"text": "a", **{f"v{i}": value for i, value in enumerate(values)}}]
    output, _ = predicted(tmp_path, "parquet", "xlsx", rows, column="text", per="record")
    assert {x.data_type for x in openpyxl.load_workbook(output).active[2][:5]} == {"s"}
    (record,) = Source(str(output)).items()
    assert list(record.fields.values())[1:7] == [*values[:3], str(2**60), 1.5, "1850-01-02"]
    before = output.read_bytes()
    with pytest.raises(negjax.NegjaxError, match="row 2 has a text of over 32,767"):
        predicted(tmp_path, "jsonl", "xlsx", [{"text": "a " * 17_000}], column="", per="record")
    assert output.read_bytes() == before


@pytest.mark.parametrize("per", ["mention", "record"])
def test_a_table_in_memory_gets_the_commands_rows(tmp_path, per):
    output, _ = predicted(tmp_path, "parquet", "parquet", per=per)
    expected = pq.read_table(output).drop_columns("other_fields")
    table = pa.Table.from_pylist(REPORTS)
    assert negjax.predict_table(table, per=per, **OPTIONS) == expected
    assert negjax.predict_table(table[:0], per=per, **OPTIONS).schema == expected.schema
    assert negjax.huggingface_mapper(per=per, **OPTIONS)(table.to_pydict()) == expected.to_pydict()


def test_a_table_without_ids_has_its_rows_numbered_and_other_input_is_refused():
    table = pa.table({"text": [None, "No gout."], "n": [1, 2]})
    assert negjax.predict_table(table, ["gout"]).select(["id", "n"]).to_pylist() == [
        {"id": 1, "n": 2}
    ]
    for wrong, options, message in [
        (table.to_pydict(), {}, "is a dict"),
        (table, {"column": ["text", "body"]}, "no column 'text,body'"),
        (table, {"column": "n"}, "value of type int"),
        (table, {"per": "row"}, "Choose mention or record"),
    ]:
        with pytest.raises(negjax.NegjaxError, match=message):
            negjax.predict_table(wrong, ["gout"], **options)


def test_a_column_that_is_named_like_a_heading_is_read_as_one():
    table = pa.table({"family_history": ["Gout."], "complaint": ["Gout."]})
    rows = negjax.predict_table(table, ["gout"], column=table.column_names).to_pylist()
    found = [(row["section"], row["other_person"]) for row in rows]
    assert found == [("family history", True), ("complaint", False)]


def test_no_cell_of_a_table_of_answers_is_a_formula(cli, tmp_path):
    (tmp_path / "terms.csv").write_text("concept,term\n=A1,gout\n")
    out = cli(
        "predict",
        "--text=@gout",
        f"--terms={tmp_path}/terms.csv",
        "--per=record",
        "--output_format=csv",
    ).out
    header, row = csv.reader(io.StringIO(out))
    assert (header[1], row[0]) == ("'=A1", "'@gout")


def test_a_statement_has_the_status_that_its_clause_gives():
    text = "No node is enlarged. The node is enlarged. A node is not enlarged."
    text += " It may be that the node is enlarged."
    found = [x.status for x in negjax.load()(text).find("enlarged node")]
    assert found == ["absent", "present", "absent", "uncertain"]
