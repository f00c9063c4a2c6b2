"""The input and output of the commands that turn one file of sentences into another."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from negjax import files, formats
from negjax.annotation.sentence import Sentence
from negjax.bulk import outputs, parquet_output
from negjax.bulk.sources import Item
from negjax.cli.command import Flag, flags_of
from negjax.config import ReadingSettings
from negjax.errors import SettingsError
from negjax.formats import brat_writing, folders

_OUTPUT_FORMATS = ", ".join(outputs.NAMES)
OUTPUT_FLAGS = [
    Flag(
        "output",
        "",
        "The file to write, or for brat a new folder. By default, results go to standard output.",
    ),
    Flag(
        "output_format",
        "",
        f"One of {_OUTPUT_FORMATS}. By default, the extension of --output names the format. "
        "Without --output, it follows the format of the input.",
    ),
]
PRECISION_FLAG = Flag(
    "precision",
    "auto",
    "The precision of matrix products: float32, bfloat16, or native for JAX's default on the "
    "device. With auto, it is the precision that the model's run was scored in, or float32 on "
    "hardware without bfloat16 instructions.",
)
ENCODING_FLAG = Flag(
    "encoding",
    "",
    "The input's text encoding, such as cp1251 or shift_jis. UTF-8, UTF-16 and Windows-1252 are "
    "detected without it.",
)
READING_FLAGS = flags_of(ReadingSettings)
FLAGS = [
    Flag(
        "input",
        "",
        "The file to read, a folder of BRAT or SFU files, or - for standard input.",
        required=True,
    ),
    Flag(
        "input_format",
        "",
        f"One of {', '.join(formats.READABLE)}. By default, it is detected from the content.",
    ),
    ENCODING_FLAG,
    *OUTPUT_FLAGS,
]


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
            f"--output_format is {output_format!r}. Choose one of {_OUTPUT_FORMATS}."
        )
    if output_format == "parquet" and output in ("", files.STANDARD_STREAM):
        raise SettingsError("Parquet is written to a file. Give --output.")
    if output_format == formats.BRAT and output in ("", files.STANDARD_STREAM):
        raise SettingsError("BRAT is written to a folder. Give --output.")
    if output_format or output in ("", files.STANDARD_STREAM):
        return output_format
    return formats.format_to_write(output, outputs.NAMES)


def write(
    items: Iterable[Item],
    output: str,
    format: str,
    *,
    colour: bool = False,
    delimiter: str = ",",
    by_mention: bool = False,
) -> None:
    """Writes the records to a file atomically, or streams them to standard output."""
    if format == "parquet":
        if files.expanded(output).suffix[1:].lower() in files.COMPRESSIONS:
            raise SettingsError(f"{output}: Parquet compresses itself. End the name in .parquet.")
        parquet_output.write(outputs.as_rows(items, by_mention), output)
        return
    if format == formats.BRAT:
        brat_writing.write(outputs.as_brat_documents(items), output)
        return
    parts = outputs.render(items, format, colour=colour, delimiter=delimiter, by_mention=by_mention)
    if output in ("", files.STANDARD_STREAM):
        sys.stdout.writelines(parts)
        sys.stdout.flush()
    else:
        files.write_text(output, parts)


def transfer(
    transform: Callable[[list[Sentence]], Sequence[Sentence]],
    input: str,
    output: str,
    input_format: str,
    output_format: str,
    encoding: str = "",
    **reading_flags: Any,
) -> None:
    """Reads all the sentences of a file, applies `transform`, and writes the result."""
    refuse_to_replace(output, input)
    output_format = output_format_for(output, output_format)
    sentences, detected_format = formats.read_with_format(
        input, input_format or None, encoding, ReadingSettings(**reading_flags)
    )
    output_format = output_format or (
        detected_format if detected_format in formats.WRITERS else "jsonl"
    )
    write(transform(sentences), output, output_format)
