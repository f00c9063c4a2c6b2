"""The `predict` command."""

from pathlib import Path
from typing import Any

from negjax import files, formats
from negjax.bulk.prediction import predict
from negjax.bulk.sources import RAW_TEXT_FORMATS
from negjax.cli.command import Command
from negjax.cli.transfer import (
    ENCODING_FLAG,
    OUTPUT_FLAGS,
    PRECISION_FLAG,
    READING_FLAGS,
    SEED_FLAG,
    seeds_named,
)
from negjax.config import HostSettings
from negjax.errors import SettingsError
from negjax.flags import Flag, flags_of
from negjax.models.manifest import BUNDLED
from negjax.neural.process import tune_process


def _run(input: str = "", output: str = "", seed: str = "", **flags: Any) -> None:
    if ("text" in flags) == bool(input):
        raise SettingsError(f"Give either --text or --input. For example: {COMMAND.example}")
    tune_process()
    if not seed:
        predict(input, output, **flags)
        return
    if seed == "all" and (files.STANDARD_STREAM in (input, output) or not output):
        raise SettingsError(
            "--seed=all writes a file for each seed. Give files as --input and --output."
        )
    for number in seeds_named(seed, flags.get("checkpoint", BUNDLED)):
        predict(input, _for_seed(output, number) if seed == "all" else output, seed=number, **flags)


def _for_seed(output: str, seed: int) -> str:
    stem, dot, extension = Path(output).name.partition(".")
    return str(Path(output).with_name(f"{stem}-seed-{seed}{dot}{extension}"))


COMMAND = Command(
    name="negjax predict",
    summary="Find the negations in raw text or in tokenised sentences.",
    example='negjax predict --text="The letter never arrived, and nobody was surprised."',
    groups={
        "Input": [
            Flag("text", "", "A text in which to find negations. Give either this or --input."),
            Flag("input", "", "The file or folder of files to read, or - for standard input."),
            Flag(
                "input_format",
                "",
                f"One of {', '.join((*RAW_TEXT_FORMATS, *formats.READABLE))}. By default, "
                "it is detected from the extension and the content. The text format reads each "
                "file as one record, and the lines format reads each line as one.",
            ),
            Flag(
                "column",
                "",
                'The column or JSON key that has the text. By default, "text". Join nested keys '
                "with dots, as in data.text. With --terms, give several with commas between.",
            ),
            Flag(
                "header",
                True,
                "The first row of a table names its columns. With --noheader that row is data, and "
                "--column is a number that counts from 1.",
            ),
            ENCODING_FLAG,
            Flag(
                "skip_bad",
                False,
                "Report and skip bad records, instead of stopping. It is still an error if a file "
                "cannot be read to its end, or if every record is bad.",
            ),
        ],
        "Output": [
            *OUTPUT_FLAGS,
            Flag(
                "terms",
                "",
                "A list or a table of terms. The output then has a row for each mention of a "
                "term, which says whether it is present, absent or uncertain.",
            ),
            Flag(
                "per",
                "mention",
                "With record, the output of --terms has a row for every record, and a column for "
                "each concept.",
            ),
            Flag(
                "terms_column",
                "",
                "The name or number of the column of --terms that has the terms, if it is unclear.",
            ),
            Flag(
                "probabilities",
                False,
                "Add the field negation_probabilities, with the calibrated probability that each "
                "negation is wholly right.",
            ),
        ],
        "Model": [
            Flag(
                "checkpoint",
                BUNDLED,
                "A training folder, a model folder, or hf://OWNER/NAME[@REVISION] for a model on "
                "the Hugging Face hub.",
            ),
            Flag(
                "gold_cues",
                False,
                "Take the cues from the input, and predict only their scopes and events. This "
                "needs a two-pass parser, such as the bundled model.",
            ),
            Flag(
                "ensemble",
                False,
                "Average the models of all seeds, instead of using the seed that was chosen on the "
                "development set.",
            ),
            SEED_FLAG,
            PRECISION_FLAG,
        ],
        "Annotation in the input": [x for x in READING_FLAGS if x.name != "language"],
        "Hosts, each of which writes a part of --output": flags_of(HostSettings),
    },
    run=_run,
    only_given=True,
)
