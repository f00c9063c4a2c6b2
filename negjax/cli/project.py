"""The `project` command."""

import logging
from collections.abc import Iterable

from negjax import api, files, formats
from negjax.annotation.sentence import Sentence
from negjax.bulk.writing import refuse_to_replace
from negjax.cli.command import Command
from negjax.cli.transfer import OUTPUT_FLAGS, transfer
from negjax.errors import SettingsError
from negjax.flags import Flag
from negjax.views.markup import printable

_log = logging.getLogger(__name__)


def _run(annotations: str, onto: str, raw_text: str, output: str, output_format: str) -> None:
    def project(read: Iterable[Sentence]) -> list[Sentence]:
        sentences = list(read)
        text = "\n".join(files.read_lines(raw_text)) if raw_text else None
        projection = api.project_negations(
            formats.read(annotations) if onto else sentences, sentences, text
        )
        for problem in projection.problems:
            _log.warning(printable(problem))
        _log.info("Negations: %d before, %d after.", projection.before, projection.after)
        return projection.sentences

    if not onto and not raw_text:
        raise SettingsError(f"--onto or --raw_text is needed. For example: {COMMAND.example}")
    refuse_to_replace(output, annotations, raw_text)
    transfer(project, onto or annotations, output, "", output_format)


COMMAND = Command(
    name="negjax project",
    summary="Project negation annotation onto another segmentation of the same text.",
    example="negjax project --annotations=gold.starsem --onto=parsed.conllu --output=gold.jsonl",
    groups={
        "Files": [
            Flag("annotations", "", "The file of annotated sentences.", required=True),
            Flag(
                "onto",
                "",
                "A file with the same text, split into sentences and tokens differently, such as a "
                "parser's output.",
            ),
            Flag(
                "raw_text",
                "",
                "A file with the untokenised text. If it is given, the output's tokens get "
                "character offsets into it.",
            ),
            *OUTPUT_FLAGS,
        ]
    },
    run=_run,
)
