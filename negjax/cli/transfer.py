"""The input and output of the commands that turn one file of sentences into another."""

from collections.abc import Callable, Iterable
from typing import Any

from negjax import files, formats
from negjax.annotation.sentence import Sentence
from negjax.bulk import outputs
from negjax.bulk.writing import output_format_for, refuse_to_replace, write
from negjax.config import ReadingSettings
from negjax.errors import SettingsError
from negjax.flags import Flag, flags_of
from negjax.models.manifest import find_model, seeds_of_model
from negjax.runs.folder import RunFolder

OUTPUT_FLAGS = [
    Flag(
        "output",
        "",
        "The file to write, or for brat a new folder. By default, results go to standard output.",
    ),
    Flag(
        "output_format",
        "",
        f"One of {', '.join(outputs.NAMES)}. By default, the extension of --output names the "
        "format. Without --output, it follows the format of the input.",
    ),
]
PRECISION_FLAG = Flag(
    "precision",
    "auto",
    "The precision of matrix products: float32, bfloat16, or native for JAX's default on the "
    "device. With auto, it is the precision that the model's run was scored in, or bfloat16 for "
    "format version 1. Hardware without bfloat16 instructions then uses float32.",
)
SEED_FLAG = Flag(
    "seed", "", "The seed to use in place of the chosen one, or all for each seed in turn."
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


def seeds_named(flag: str, checkpoint: str) -> list[int]:
    """Returns the seeds that a value of `--seed` stands for."""
    if flag != "all":
        if not (flag.isdecimal() and len(flag) < 11):
            raise SettingsError(f"--seed is {flag!r}, but must be a number, or all.")
        return [int(flag)]
    run = RunFolder.of_model(checkpoint)
    if run and run.is_finished():  # Its results leave out a seed that has no weights.
        seeds = [x["seed"] for x in run.stored_results()["seeds"] if x["seed"] is not None]
    else:
        seeds = seeds_of_model(find_model(checkpoint))
    if not seeds:
        raise SettingsError(f"{checkpoint}: this system has no seeds. Leave out --seed.")
    return seeds


def transfer(
    transform: Callable[[Iterable[Sentence]], Iterable[Sentence]],
    input: str,
    output: str,
    input_format: str,
    output_format: str,
    encoding: str = "",
    **reading_flags: Any,
) -> None:
    """Reads the sentences of a file, applies `transform`, and writes the result."""
    refuse_to_replace(output, input)
    output_format = output_format_for(output, output_format)
    sentences, detected_format = formats.read_lazily(
        input, input_format or None, encoding, ReadingSettings(**reading_flags)
    )
    output_format = output_format or (
        detected_format if detected_format in formats.WRITERS else "jsonl"
    )
    if output in ("", files.STANDARD_STREAM):  # What is printed cannot be taken back on an error.
        sentences = list(sentences)
    write(transform(sentences), output, output_format)
