"""Reads a table of labels or of answers, also after a spreadsheet program has saved it."""

import contextlib
from collections.abc import Iterator, Sequence

from negjax import files
from negjax.annotation.statuses import STATUSES
from negjax.errors import or_raise
from negjax.formats import delimited, json_values, parquet, tables, xlsx
from negjax.formats.records import Record, read_records
from negjax.formats.texts import Text

# A spreadsheet writes these in its own language.
_TRUTHS = dict.fromkeys(("true", "yes", "y", "x", "1", "1.0", "wahr", "vrai", "verdadero"), True)
_TRUTHS |= dict.fromkeys(("false", "no", "n", "0", "0.0", "falsch", "faux", "falso"), False)


def as_truth(value: object) -> bool | None:
    """Reads a cell as true or false, or returns None if it is neither."""
    return _TRUTHS.get(str(value).strip().lower())


def attribute_in(record: Record, name: str) -> bool:
    """Reads a record's label for an attribute, which must be true or false."""
    if (truth := as_truth(value := record.fields[name])) is None:
        raise record.error(f"{name} is {value!r}. Write true or false, or leave it empty")
    return truth


def status_in(record: Record, name: str) -> str:
    """Reads the field of a record that has the label for a status."""
    if (status := record.required(name, str).strip().lower()) not in STATUSES:
        raise record.error(f"the status is {status!r}. Write one of {', '.join(STATUSES)}")
    return status


def is_table(content: files.Content) -> bool:
    """Whether a file is a table, and not JSON."""
    return content.kind in ("xlsx", "parquet") or content.extension in ("csv", "tsv")


def read_objects(content: files.Content) -> Iterator[Record]:
    """Yields the objects of JSON or JSON Lines."""
    if content.extension == "json":
        return map(or_raise, json_values.parse(files.read_chunks(content), content.name))
    return read_records(files.as_lines(files.read_chunks(content), content.name), content.name)


def read_table(content: files.Content, columns: Sequence[str]) -> Iterator[Record]:
    """Yields a table's rows, with text in each cell. The header names one of these columns."""
    for row in _rows(content, columns):
        cells = tables.as_cells(list(row.fields.values()))
        if any(map(str.strip, cells)):
            yield Record(dict(zip(row.fields, cells, strict=True)), row.where)


def _rows(content: files.Content, columns: Sequence[str]) -> list[Text]:
    name = content.name
    lines = [] if content.kind else list(files.whole_lines(files.read_chunks(content), name))
    for column in columns:
        with contextlib.suppress(tables.NoColumnError):
            if content.kind:
                parse = xlsx.parse if content.kind == "xlsx" else parquet.parse
                return list(map(or_raise, parse(content, column)))
            return list(map(or_raise, delimited.parse(iter(lines), name, column)[1]))
    wanted = " or ".join(f'"{column}"' for column in columns[:3])
    raise tables.NoColumnError(f"{name}: there is no column {wanted}. Add one.")
