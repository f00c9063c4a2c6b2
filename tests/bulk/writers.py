"""Writes rows in each table format, with that format's standard writer."""

import csv
import io
import json
import zipfile


def as_csv(rows, **options):
    stream = io.StringIO()
    writer = csv.DictWriter(stream, rows[0], **options)
    writer.writeheader()
    writer.writerows(rows)
    return stream.getvalue().encode()


def as_xlsx(rows):
    import openpyxl

    workbook, stream = openpyxl.Workbook(), io.BytesIO()
    for row in (rows[0].keys(), *(row.values() for row in rows)):
        workbook.active.append(list(row))
    workbook.save(stream)
    return stream.getvalue()


def as_parquet(rows):
    import pyarrow as pa
    import pyarrow.parquet as pq

    stream = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), stream, row_group_size=max(len(rows) // 3, 1))
    return stream.getvalue()


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


WRITERS = {
    "csv": as_csv,
    "tsv": lambda rows: as_csv(rows, delimiter="\t"),
    "jsonl": lambda rows: "".join(json.dumps(row) + "\n" for row in rows).encode(),
    "json": lambda rows: json.dumps(rows, indent=len(rows) % 3 or None).encode(),
    "xlsx": as_xlsx,
    "parquet": as_parquet,
}
