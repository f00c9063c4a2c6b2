"""Checks where and in which format records are to be written, and writes them."""

import contextlib
import os
import sys
from collections.abc import Iterable

from negjax import files, formats
from negjax.bulk import outputs, parquet_output, xlsx_output
from negjax.bulk.rows import Rows, negation_rows
from negjax.bulk.sources import Item
from negjax.errors import SettingsError
from negjax.formats import brat_writing, folders

_BINARY = {"parquet": ("Parquet", parquet_output.write), "xlsx": ("XLSX", xlsx_output.write)}


def refuse_to_replace(output: str, *inputs: str) -> None:
    """Raises an error if the output is one of the inputs, or one of the files of an input."""
    if not output or not os.path.exists(files.expanded(output)):  # noqa: PTH110 - it never raises.
        return
    for path in filter(None, inputs):
        for file in folders.files_of(path):
            with contextlib.suppress(OSError):  # Reading or writing will say what is wrong.
                if file.samefile(files.expanded(output)):
                    raise SettingsError(
                        f"{output}: this is the input too. Choose another --output."
                    )


def output_format_for(output: str, output_format: str) -> str:
    """The format named by `--output_format` or the extension of `--output`, or an empty string."""
    if output_format not in ("", *outputs.NAMES):
        raise SettingsError(
            f"--output_format is {output_format!r}. Choose one of {', '.join(outputs.NAMES)}."
        )
    if output_format in _BINARY and output in ("", files.STANDARD_STREAM):
        raise SettingsError(f"{_BINARY[output_format][0]} is written to a file. Give --output.")
    if output_format == formats.BRAT and output in ("", files.STANDARD_STREAM):
        raise SettingsError("BRAT is written to a folder. Give --output.")
    if output_format or output in ("", files.STANDARD_STREAM):
        return output_format
    return formats.format_to_write(output, outputs.NAMES)


def write(
    items: Iterable[Item], output: str, format: str, *, colour: bool = False, delimiter: str = ","
) -> None:
    """Writes the records to a file atomically, or streams them to standard output."""
    if format in outputs.TABLES:
        write_rows(negation_rows(map(outputs.as_text, items)), output, format, delimiter)
    elif format == formats.BRAT:
        brat_writing.write(outputs.as_brat_documents(items), output)
    else:
        _write_text(outputs.render(items, format, colour), output)


def write_rows(table: Rows, output: str, format: str, delimiter: str = ",") -> None:
    """Likewise writes a table, in one of `TABLES` or as JSON Lines."""
    if format not in _BINARY:
        _write_text(outputs.render_rows(table, format, delimiter), output)
        return
    name, write_file = _BINARY[format]
    if files.expanded(output).suffix[1:].lower() in files.COMPRESSIONS:
        raise SettingsError(f"{output}: {name} compresses itself. End the name in .{format}.")
    write_file(table, output)


def _write_text(parts: Iterable[str], output: str) -> None:
    if output in ("", files.STANDARD_STREAM):
        sys.stdout.writelines(parts)
        sys.stdout.flush()
    else:
        files.write_text(output, parts)
