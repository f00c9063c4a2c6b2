"""Writes resolved records as Parquet, a row group at a time."""

import datetime
import itertools
from collections.abc import Sequence
from typing import Any

from negjax import files
from negjax.annotation.sentence import ROLES
from negjax.bulk.answers import OVERFLOW_COLUMN
from negjax.bulk.rows import Row, Rows
from negjax.formats.parquet import ArrowText
from negjax.formats.records import as_cell
from negjax.streams import groups

_GROUP_CHARACTERS = 10_000_000
_ROW_CHARACTERS = 500  # What a row counts for besides its text, as each takes memory.
_INT64 = range(-(2**63), 2**63)
_TYPE_NAMES = {bool: "bool", int: "int64", float: "double", datetime.date: "date32"}


def write(table: Rows, path: str) -> None:
    """Writes the columns of CSV output, with their types. The spans are lists, and not JSON.

    The first row group sets the columns. A column that was read from Parquet keeps its type. A
    later value that has no column, or does not fit its column's type, goes into the last column.
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    batches = groups(table.rows, _size, _GROUP_CHARACTERS)
    with files.atomic_write(path) as stream:
        first = next(batches, [])
        names = dict.fromkeys(name for row in first for name in row.user_columns())
        types = {name: _column_type(name, first) for name in names}
        own_types = {**table.before, **table.after, OVERFLOW_COLUMN: "string"}
        all_types = types | {name: _named_type(kind) for name, kind in own_types.items()}
        schema = pa.schema({name: all_types[name] for name in table.header(names)})
        with pq.ParquetWriter(stream, schema) as writer:
            for batch in itertools.chain([first], batches):
                rows = [x.cells(n for n in types if _fits(x, n, types[n])) for x in batch]
                columns = [_array([row.get(f.name) for row in rows], f.type) for f in schema]
                writer.write_table(pa.table(columns, schema=schema))


def _size(row: Row) -> int:
    values = (*row.fields.values(), *row.results.values())
    return _ROW_CHARACTERS + sum(map(len, map(str, values)))


def _named_type(name: str) -> Any:
    import pyarrow as pa

    if name != "negations":
        return pa.type_for_alias(name)
    spans = pa.list_(pa.struct({"start": pa.int64(), "end": pa.int64(), "text": pa.string()}))
    return pa.list_(pa.struct({**dict.fromkeys(ROLES, spans), "confidence": pa.float64()}))


def _column_type(name: str, records: Sequence[Row]) -> Any:
    import pyarrow as pa

    for record in records:
        if name in record.types:
            return record.types[name]
    names = {_type_name(x.fields[name]) for x in records if x.fields.get(name) is not None}
    if names == {"int64", "double"}:
        return pa.float64()
    return pa.type_for_alias(names.pop()) if len(names) == 1 else pa.string()


def _type_name(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.tzinfo is None:
        return "timestamp[us]"
    is_too_large = isinstance(value, int) and value not in _INT64
    return "string" if is_too_large else _TYPE_NAMES.get(type(value), "string")


def _fits(record: Row, name: str, column_type: Any) -> bool:
    """Whether a record's value can be stored in a column of this type without loss."""
    value = record.fields.get(name)
    if value is None or column_type == "string" or record.types.get(name) == column_type:
        return True
    if column_type == "double" and type(value) is int:
        return abs(value) <= 2**53
    return column_type == _type_name(value)


def _array(values: list[Any], column_type: Any) -> Any:
    import pyarrow as pa

    if column_type == "string":
        values = [None if value is None else as_cell(value) for value in values]
    elif any(isinstance(value, ArrowText) for value in values):
        cells = [x.cell if isinstance(x, ArrowText) else pa.array([x], column_type) for x in values]
        return pa.concat_arrays(cells)
    try:
        return pa.array(values, column_type)
    except UnicodeEncodeError:  # Half of a surrogate pair, as in a file name that is not UTF-8.
        return pa.array(_encodable(values), column_type)


def _encodable(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_encodable, value))
    if isinstance(value, dict):
        return {key: _encodable(item) for key, item in value.items()}
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
