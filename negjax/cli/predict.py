"""The `predict` command."""

import itertools
import os
import sys
from collections.abc import Iterator

from negjax import api, formats
from negjax.annotation.sentence import Sentence
from negjax.bulk import outputs
from negjax.bulk.answers import answers
from negjax.bulk.sources import RAW, Item, Source
from negjax.cli.command import Command, Flag
from negjax.cli.transfer import OUTPUT_FLAGS, output_format_for, refuse_to_replace, write
from negjax.errors import NegjaxError, SettingsError
from negjax.formats.texts import TEXT, Text
from negjax.neural.process import tune_process
from negjax.runs.manifest import BUNDLED
from negjax.text.document import Document


def _run(
    text: str | None = None,
    input: str = "",
    input_format: str = "",
    column: str = "",
    skip_bad: bool = False,
    output: str = "",
    output_format: str = "",
    checkpoint: str = BUNDLED,
    ensemble: bool = False,
) -> None:
    if (text is None) == (not input):
        raise SettingsError(f"Give either --text or --input. For example: {COMMAND.example}")
    output_format = output_format_for(output, output_format)
    source = Source(input, input_format, column)
    records: Iterator[Item | NegjaxError]
    if text is None:
        refuse_to_replace(output, *source.paths())
        records = source.items()
    else:
        records = iter([Text(Document(text), {TEXT: text}, TEXT, "text")])
    first = list(itertools.islice(records, 1))  # This tells the format, or that there is no file.
    if not output_format:
        is_raw = not first or not isinstance(first[0], Sentence)
        is_read_by_eye = text is not None or (is_raw and sys.stdout.isatty())
        own = source.found if source.found in (*formats.WRITERS, "csv") else "jsonl"
        own = "tsv" if source.delimiter == "\t" else own
        output_format = "terminal" if is_read_by_eye else own

    tune_process()
    resolver = api.load(checkpoint, ensemble=ensemble)
    resolved = answers(resolver, itertools.chain(first, records), skip_bad)
    delimiter = "," if source.delimiter == "\t" else source.delimiter
    colour = not output and _wants_colour()
    write(outputs.render(resolved, output_format, colour=colour, delimiter=delimiter), output)


def _wants_colour() -> bool:
    is_screen = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    return not os.environ.get("NO_COLOR") and (is_screen or bool(os.environ.get("FORCE_COLOR")))


COMMAND = Command(
    name="negjax predict",
    summary="Find the negations in raw text or in tokenised sentences.",
    example='negjax predict --text="The letter never arrived, and nobody was surprised."',
    groups={
        "Input": [
            Flag("text", "", "A text to resolve, in place of --input."),
            Flag("input", "", "A file or a folder of them; - for standard input."),
            Flag(
                "input_format",
                "",
                f"One of {', '.join((*RAW, *sorted(formats.READERS)))}; by default, told from the "
                "content. With text, a file is one record, and with lines, each line is.",
            ),
            Flag("column", "", "The CSV column or JSON key with the text; by default, text."),
            Flag("skip_bad", False, "Report a record that cannot be read, and go on."),
        ],
        "Output": OUTPUT_FLAGS,
        "Model": [
            Flag("checkpoint", BUNDLED, "A training folder, or the model folder from one."),
            Flag("ensemble", False, "Average all seeds, instead of using the one chosen on dev."),
        ],
    },
    run=_run,
    only_given=True,
)
