"""Every record that goes in comes out, or is reported as skipped."""

import csv
import datetime
import decimal
import gzip
import json
import random
import stat
from pathlib import Path

import numpy as np
import pytest

import negjax
from negjax import files
from negjax.annotation.sentence import changed
from negjax.annotation.statuses import STATUSES
from negjax.bulk import parquet_output
from negjax.bulk.rows import negation_rows
from negjax.bulk.sources import Source
from negjax.resolver import Resolver
from negjax.text.resolving import StatusModel
from tests.bulk.writers import WRITERS

PARTS = ["no", "tea", " ", " ", ",", ";", "\t", '"', "'", "\n", "é", "’", "=", "#", "{", "\\", "5"]


class FindsNothing:
    needs = ()

    def resolve(self, sentences):
        return [changed(x, negations=(), scores=np.zeros((len(x.forms), 6))) for x in sentences]


@pytest.fixture
def no_model(monkeypatch):
    tagger = StatusModel(FindsNothing(), list(STATUSES), 1.0, {})
    resolver = Resolver(FindsNothing(), load_status_model=lambda: tagger)
    monkeypatch.setattr(negjax.api, "load", lambda *_, **__: resolver)


def damaged_table(format, rows, bad, rng):
    """The rows in a format, with those whose indexes are in `bad` damaged as that format can be."""
    if format == "xlsx":  # A cell is valid whatever it holds.
        return WRITERS[format](rows)
    if format == "parquet":
        encoded = (b"\xff" if i in bad else row["text"].encode() for i, row in enumerate(rows))
        return WRITERS[format]([row | {"text": x} for row, x in zip(rows, encoded, strict=True)])
    if format == "json":
        faults = [{"id": 1}, {"text": [1]}, 5, None]
        return WRITERS[format]([rng.choice(faults) if i in bad else x for i, x in enumerate(rows)])
    header = b"" if format == "jsonl" else WRITERS[format](rows).splitlines(keepends=True)[0]
    lines = [WRITERS[format]([row]).removeprefix(header) for row in rows]
    faults = {
        "csv": [b"1,a,b,c\r\n", b"1,a\r\n", b"1,a\0,b\r\n", b'1,"a" b,c\r\n'],
        "tsv": [b"1\ta\tb\tc\r\n", b"1\ta\r\n", b"1\ta\0\tb\r\n"],
        "jsonl": [b'{"text": "a\n', b"[1]\n", b'{"id": 1}\n', b'{"text": "\0"}\n', b"a\n"],
    }[format]
    # An open quote that a later cell's first quote can close gives a valid file with fewer rows.
    if format == "csv" and not any(x[0] in ',"\n' for row in rows for x in row.values()):
        faults.append(b'1,"a,b\r\n')
    return header + b"".join(rng.choice(faults) if i in bad else x for i, x in enumerate(lines))


@pytest.mark.parametrize("per_record", [False, True])
@pytest.mark.parametrize("format", WRITERS)
def test_records_in_equal_records_out_plus_records_skipped(
    cli, tmp_path, no_model, format, per_record
):
    rng = random.Random(f"{format}{'!' * per_record}")
    (tmp_path / "terms.txt").write_text("tea\n")
    flags = ["--skip_bad", "--output_format=jsonl"]
    flags += [f"--terms={tmp_path}/terms.txt", "--column=text,note", "--per=record"] * per_record
    for _ in range(4 if format == "xlsx" else 20):
        cells = iter(lambda: "".join(rng.choices(PARTS, k=rng.randrange(1, 9))), None)
        size = rng.randrange(2, 20)
        rows = [{"id": str(i), "text": next(cells), "note": next(cells)} for i in range(size)]
        bad = rng.sample(range(size), 0 if format == "xlsx" else rng.randrange(size // 2))
        content = damaged_table(format, rows, bad, rng)
        (tmp_path / f"in.{format}").write_bytes(rng.choice([bytes, gzip.compress])(content))
        result = cli("predict", f"--input={tmp_path}/in.{format}", *flags)
        written = [json.loads(line) for line in result.out.split("\n")[:-1]]
        good = [row for index, row in enumerate(rows) if index not in bad]
        assert [{key: record[key] for key in rows[0]} for record in written] == good, content
        assert f"read: {size}, written: {len(good)}, skipped: {len(bad)}." in result.err
        assert result.err.count("Skipped: ") == len(bad)


def test_a_nul_costs_its_own_row_and_is_named(cli, tmp_path, no_model):
    (tmp_path / "a.csv").write_text("id,text\n" + "1,No tea.\n" * 99 + "2,\0\n" + "3,a\n" * 900)
    result = cli("predict", f"--input={tmp_path}/a.csv", "--skip_bad")
    assert (result.status, result.out.count("\n")) == (0, 1 + 999)
    assert "a.csv:101: found a NUL" in result.err


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.jsonl",
            (Path(__file__).parent / "faulty_inputs/body.jsonl").read_bytes(),
            "--column=body",
        ),
        ("a.json", b'[{"text": "a"}, {"text": "b"', "not valid JSON"),
        ("a.csv.gz", gzip.compress(b"text\n" + b"No tea.\n" * 999)[:-9], "cut off"),
        ("b.csv", b"id,body\n1,No tea.\n", "no single column"),
    ],
    ids=range(4),
)
@pytest.mark.parametrize("is_in_folder", [False, True])
def test_skip_bad_never_hides_the_loss_of_a_table(
    cli, tmp_path, no_model, name, content, message, is_in_folder
):
    (folder := tmp_path / "in").mkdir()
    (folder / name).write_bytes(content)
    if name != "a.jsonl":  # Its records are counted, so it is an error only if there is no other.
        (folder / "0.txt").write_text("No tea.")
    (output := tmp_path / "out.jsonl").write_text("old")
    source = folder if is_in_folder else folder / name
    result = cli("predict", f"--input={source}", "--skip_bad", f"--output={output}")
    assert (result.status, message in result.err, output.read_text()) == (1, True, "old")


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o444])
def test_a_replaced_file_keeps_its_permissions_even_while_it_is_written(tmp_path, mode):
    (path := tmp_path / "out").write_text("old")
    path.chmod(mode)
    with files.atomic_write(path) as stream:
        stream.write(b"new")
        assert [stat.S_IMODE(x.stat().st_mode) for x in tmp_path.iterdir()] == [mode, mode]
    assert (stat.S_IMODE(path.stat().st_mode), path.read_text()) == (mode, "new")


def test_parquet_comes_back_with_its_columns_and_their_types(cli, tmp_path):
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = pa.table(
        {
            "text": ["It never came.", None],
            "small": pa.array([1, None], pa.int8()),
            "price": [decimal.Decimal("1.50"), None],
            "day": [datetime.date(2024, 1, 2), None],
            "time": pa.array([1_000_000_001, 2_000], pa.timestamp("ns", "UTC")),
            "tags": [[{"a": 1}], []],
            "raw": [b"\xff", None],
            "kind": pa.array(["a", "b"]).dictionary_encode(),
        }
    )
    pq.write_table(table, tmp_path / "in.parquet")
    flags = "predict", f"--input={tmp_path}/in.parquet"
    assert cli(*flags, f"--output={tmp_path}/out.parquet").status == 0
    written = pq.read_table(tmp_path / "out.parquet")
    assert written.select(table.column_names) == pq.read_table(tmp_path / "in.parquet")
    (negation,), none = written["negation_spans"].to_pylist()
    assert (negation["cue"], none) == ([{"start": 3, "end": 8, "text": "never"}], [])
    record = json.loads(cli(*flags).out.splitlines()[0])
    assert (record["price"], record["day"], record["raw"]) == ("1.50", "2024-01-02", "/w==")


def test_parquet_keeps_a_late_value_that_fits_no_column(tmp_path, monkeypatch):
    import pyarrow.parquet as pq

    monkeypatch.setattr(parquet_output, "_GROUP_CHARACTERS", 1)
    rows = [{"text": "a", "n": 1}, {"text": "b", "n": 1.5, "new": True}]
    (tmp_path / "in.jsonl").write_bytes(WRITERS["jsonl"](rows))
    parquet_output.write(
        negation_rows(Source(f"{tmp_path}/in.jsonl").items()), f"{tmp_path}/out.parquet"
    )
    first, second = pq.read_table(tmp_path / "out.parquet").to_pylist()
    assert (first["n"], first["other_fields"], second["n"]) == (1, None, None)
    assert json.loads(second["other_fields"]) == {"n": 1.5, "new": True}


@pytest.mark.parametrize("source", WRITERS)
@pytest.mark.parametrize(("target", "delimiter"), [("csv", ","), ("tsv", "\t")])
def test_no_cell_for_a_spreadsheet_is_a_formula(cli, tmp_path, source, target, delimiter):
    rows = [{"text": "=SUM(A1) is not right", "=name": "@x"}]
    (tmp_path / f"in.{source}").write_bytes(WRITERS[source](rows))
    out = cli("predict", f"--input={tmp_path}/in.{source}", f"--output_format={target}").out
    header, row = csv.reader(out.splitlines(), delimiter=delimiter)
    assert (header[1], *row[:2]) == ("'=name", "'=SUM(A1) is not right", "'@x")
    assert not [cell for cell in row if cell.startswith("=")]
