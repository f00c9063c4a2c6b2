"""Reads Parquet files, a batch of rows at a time."""

import contextlib
from collections.abc import Iterator
from typing import Any

from negjax.errors import FormatError, attempt
from negjax.files import Content
from negjax.formats import tables
from negjax.formats.records import Record
from negjax.formats.texts import TEXT, Text, read_text, text_columns
from negjax.limits import MAX_LINE_LENGTH, check_expansion

_BATCH_ROWS = 1024
_BATCH_BYTES = 2**27


class ArrowText(str):
    """The text of a cell that Python has no type for, such as a time with nanoseconds.

    Attributes:
        cell: The Arrow array of that one value, which Parquet output stores.
    """

    cell: Any


def parse(content: Content, column: str = "") -> Iterator[Text | FormatError]:
    """Yields each row's record or error. A record keeps the Arrow types of its columns."""
    wanted = column or TEXT
    with _opened(content) as (types, rows):
        keys = text_columns(list(types), wanted)
        if not keys and ("." not in wanted or wanted.partition(".")[0] not in types):
            raise tables.no_text_column(content.name, wanted, list(types))
        if nested := [key for key in keys if types.pop(key).num_fields]:
            raise FormatError(
                f"{content.name}: the column {nested[0]!r} is not text. Use --column, with a dot "
                "before the name of a nested field."
            )
        for number, fields in enumerate(rows, start=1):
            where = f"{content.name}:{number}"
            if not keys:
                record = attempt(read_text, Record(fields, where), wanted)
            else:
                record = _record(fields, keys, where)
            yield record._replace(types=types) if isinstance(record, Text) else record


def read_rows(content: Content) -> Iterator[list[Any]]:
    """Yields the names of the columns, and then each row's values."""
    with _opened(content) as (types, rows):
        yield list(types)
        yield from (list(fields.values()) for fields in rows)


@contextlib.contextmanager
def _opened(content: Content) -> Iterator[tuple[dict[str, Any], Iterator[dict[str, Any]]]]:
    """Gives the type of each column and the rows, and turns Arrow's errors into ours."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    source = content.name
    try:
        packed_size = content.stream.seek(0, 2)
        file = pq.ParquetFile(
            content.stream, buffer_size=2**20, pre_buffer=False, page_checksum_verification=True
        )
        names = tables.unique_names(file.schema_arrow.names, source)
        batches = _batches(file, source, packed_size)
        rows = (row for batch in batches for row in zip(*map(_values, batch.columns), strict=True))
        types = dict(zip(names, file.schema_arrow.types, strict=True))
        yield types, (dict(zip(names, row, strict=True)) for row in rows)
    except MemoryError:
        raise
    except pa.ArrowNotImplementedError as error:
        cause = " ".join(str(error).split())[:200]
        raise FormatError(f"{source}: a column cannot be read ({cause}). Leave it out.") from None
    except (pa.ArrowException, OSError, ValueError) as error:
        cause = " ".join(str(error).split())[:200]
        raise FormatError(f"{source}: damaged or cut off ({cause}). Get a fresh copy.") from None


def _batches(file: Any, source: str, packed_size: int) -> Iterator[Any]:
    """Yields batches that fit in memory, and refuses a file that expands like a bomb."""
    groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
    check_expansion(source, packed_size, sum(group.total_byte_size for group in groups))
    unpacked_size = 0
    for index, group in enumerate(groups):
        # A value is stored once however many rows have it, so each row may be as large as a group.
        rows = max(min(_BATCH_BYTES // max(group.total_byte_size, 1), _BATCH_ROWS), 1)
        for batch in file.iter_batches(rows, [index], use_threads=False):
            # A dictionary column's size would include its whole dictionary in every batch.
            columns = (
                x.dictionary_decode() if hasattr(x, "dictionary") else x for x in batch.columns
            )
            unpacked_size += sum(column.nbytes for column in columns)
            check_expansion(source, packed_size, unpacked_size)
            yield batch


def _values(column: Any) -> list[Any]:
    try:
        return column.to_pylist()
    except (ValueError, OverflowError):
        return [_value(column[index : index + 1]) for index in range(len(column))]


def _value(cell: Any) -> Any:
    """Converts one cell. A time that Python cannot hold becomes text, and bad UTF-8 stays bytes."""
    try:
        return cell.to_pylist()[0]
    except UnicodeDecodeError:
        return cell.cast("binary").to_pylist()[0]
    except (ValueError, OverflowError):
        import pyarrow as pa

        if pa.types.is_duration(cell.type):
            text = ArrowText(f"{cell[0].value} {cell.type.unit}")
        elif cell.type.num_fields:
            text = ArrowText(cell.to_string(skip_new_lines=True, container_window=2**30))
        else:
            text = ArrowText(cell.cast("string")[0].as_py())
        text.cell = cell
        return text


def _record(fields: dict[str, Any], keys: list[str], where: str) -> Text | FormatError:
    try:
        fields |= {key: fields[key].decode() for key in keys if isinstance(fields[key], bytes)}
    except UnicodeDecodeError:
        return FormatError(f"{where}: the text in this row is not UTF-8. Mend the row.")
    record = tables.text_record(fields, keys, where)
    if max(map(len, record.texts().values())) > MAX_LINE_LENGTH:
        return FormatError(f"{where}: this text has over {MAX_LINE_LENGTH:,} characters. Split it.")
    return record
