"""The input and output of the commands that turn one file of sentences into another."""

import contextlib
import logging
from collections.abc import Callable, Sequence

from negjax import files, formats
from negjax.annotation.sentence import Sentence
from negjax.cli.command import Flag
from negjax.errors import SettingsError
from negjax.views.markup import marked_up

_MARKUP = "markup"
_NAMES = ", ".join(formats.WRITERS)
OUTPUT_FLAGS = [
    Flag("output", "", "The file to write; by default, standard output."),
    Flag(
        "output_format",
        "",
        f"One of {_NAMES}, or {_MARKUP} to read by eye; by default, told from the extension of "
        "--output, or else the input's.",
    ),
]
FLAGS = [
    Flag("input", "", "The file to read; - for standard input.", required=True),
    Flag(
        "input_format",
        "",
        f"One of {', '.join(sorted(formats.READERS))}; by default, told from the content.",
    ),
    *OUTPUT_FLAGS,
]

_log = logging.getLogger(__name__)


def refuse_to_replace(output: str, *inputs: str) -> None:
    """Raises an error if the output is one of the inputs."""
    for path in filter(None, inputs):
        with contextlib.suppress(OSError):  # Reading or writing will say what is wrong.
            if files.expanded(path).samefile(files.expanded(output)):
                raise SettingsError(f"{output}: this is the input too. Choose another --output.")


def transfer(
    change: Callable[[list[Sentence]], Sequence[Sentence]],
    input: str,
    output: str,
    input_format: str,
    output_format: str,
) -> None:
    """Reads, changes and writes sentences, and says what the output format could not hold."""
    to_file = output not in ("", files.STANDARD_STREAM)
    if to_file:
        refuse_to_replace(output, input)
        output_format = output_format or formats.format_to_write(output)
    if output_format not in ("", _MARKUP, *formats.WRITERS):
        raise SettingsError(f"--output_format is {output_format!r}. Choose {_NAMES} or {_MARKUP}.")

    sentences, found = formats.read_with_format(input, input_format or None)
    changed = change(sentences)
    output_format = output_format or (found if found in formats.WRITERS else "jsonl")
    if output_format == _MARKUP:
        text = "".join(map(marked_up, changed))
    else:
        text = formats.render(changed, output_format)
        if lost := formats.losses(changed, text, output_format):
            parts = ", ".join(f"{name} ({count:,})" for name, count in lost.items())
            _log.warning(
                "Sentences with something that %s cannot hold: %s. jsonl holds everything.",
                output_format,
                parts,
            )
    if to_file:
        files.write_text(output, text)
    else:
        print(text, end="")
