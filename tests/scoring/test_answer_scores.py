"""Scoring a table of answers against labels, on cases that can be counted by eye."""

import json

import pyarrow as pa
import pytest

import negjax
from tests.bulk.writers import WRITERS

RECORDS = [
    {"id": id, "sex": "F", "rash": rash, "gout": "", "no_answer": cause}
    for id, rash, cause in [
        ("007", "present", ""),
        ("=8", "historical", ""),
        ("9", "absent", ""),
        ("10", "", "It is in Spanish."),
        ("11", "present", ""),
    ]
]
MENTIONS = (
    "id,term,status,start,passage,sentence,historical\n"
    "1,rash,present,0,a,Rash.,False\n1,rash,absent,9,a,No rash.,False\n"
    "2,gout,present,0,a,Gout.,True\n"
)
TWO_COLUMNS = (
    b"id,term,status,start,passage,concept,column,no_answer,report_id\n"
    b"1,rash,present,0,a,skin,first,,R1\n1,rash,absent,0,a,skin,second,,R1\n"
)


@pytest.fixture
def score(tmp_path):
    def run(labels, format="csv", system=None):
        (tmp_path / f"system.{format}").write_bytes(system or WRITERS[format](RECORDS))
        (tmp_path / "gold.csv").write_text(labels)
        return negjax.evaluate_table(tmp_path / "gold.csv", tmp_path / f"system.{format}")

    return run


def counts(table):
    return {name: (x["tp"], x["fp"], x["fn"]) for name, x in table.items()}


@pytest.mark.parametrize("format", ["csv", "tsv", "xlsx", "parquet", "jsonl"])
def test_records_are_scored_as_a_spreadsheet_has_saved_their_labels(score, cli, tmp_path, format):
    scores = score("ID;Sex;Rash;gout\n7;F;WAHR;\n'=8;F;0;1\n9,0;F;;\n10;F;1;\n", format)
    assert counts(scores["concepts"]) == {"rash": (1, 1, 1), "gout": (0, 0, 1)}
    assert scores["concepts"]["rash"]["precision"] == (50, 9.5, 90.5)
    assert (scores["overall"]["f1"][0], scores["concepts"]["gout"]["precision"]) == (40, None)
    paths = f"--gold={tmp_path}/gold.csv", f"--system={tmp_path}/system.{format}"
    last = cli("evaluate", *paths).out.splitlines()[-1]
    assert last.endswith(
        "labelled yes, answered no mention (id 10, which got no answer: It is in Spanish.)"
    )
    assert len(json.loads(cli("evaluate", *paths, "--json").out)["disagreements"]) == 3


def test_labels_that_name_the_answer_are_scored_for_each_answer(score):
    scores = score("id,rash\n007,historical\n9,absent\n11,\n")
    assert counts(scores["concepts"]) == {"rash": (1, 1, 0)}
    assert counts(scores["labels"]) == {
        "present": (0, 2, 0),
        "historical": (0, 0, 1),
        "absent": (1, 0, 0),
    }


def test_mentions_are_paired_by_their_offsets_and_a_missed_one_counts(score):
    labels = "id,term,start,status,historical\n1,rash,9.0,Present,TRUE\n1,rash,0,,\n"
    scores = score(f"{labels}2,gout,,present,1\n3,gout,,present,\n", system=MENTIONS.encode())
    assert counts(scores["concepts"]) == {"rash": (0, 0, 1), "gout": (1, 0, 1)}
    assert counts(scores["labels"])["historical"] == (1, 0, 1)
    assert scores["rows"] == 3


@pytest.mark.parametrize(
    ("labels", "system", "message"),
    [
        ("id,rash\n1.2E+15,yes\n", None, "gold.csv:2: the answers have 0 rows with the id 1.2E"),
        ("id,rash\n9,maybe\n", None, "rash is 'maybe'"),
        ("sex,rash\nF,yes\n", None, "tells the rows apart"),
        ("id,rash\n9,no\n09,yes\n", None, "gold.csv:3: this labels the same row as"),
        ("id,term,status\n,rash,absent\n", MENTIONS.encode(), "needs its record's id"),
        ("id,term,start,status\n1,rash,0,absent\n", TWO_COLUMNS, 'Keep the column "column"'),
        ("id,fever\n9,yes\n", None, "has no labels"),
        ("id,term,status\n5,rash,absent\n", MENTIONS.encode(), "no row has the id, term"),
        ("id,term,status\n1,rash,gone\n", MENTIONS.encode(), "the status is 'gone'"),
    ],
)
def test_labels_that_cannot_be_used_are_refused_with_the_cause(score, labels, system, message):
    with pytest.raises(negjax.NegjaxError, match=message):
        score(labels, system=system)


def test_a_users_own_id_names_a_mention_and_a_missed_term_counts_for_its_concept(score):
    labels = "report_id,term,column,status\nR1,rash,second,absent\nR2,Rash,,present\n"
    assert counts(score(labels, system=TWO_COLUMNS)["concepts"]) == {"skin": (0, 0, 1)}


def test_tables_in_memory_are_scored_and_a_misspelt_column_is_named(caplog):
    gold = pa.table({"id": [7, 9], "rash": [True, True], "gaut": [False, None]})
    scores = negjax.evaluate_table(gold, pa.Table.from_pylist(RECORDS))
    assert (counts(scores["concepts"]), "['gaut']" in caplog.text) == ({"rash": (1, 0, 1)}, True)
    with pytest.raises(negjax.NegjaxError, match="gold is a dict"):
        negjax.evaluate_table({}, pa.Table.from_pylist(RECORDS))
