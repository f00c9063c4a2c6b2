"""The `predict` command."""

import logging

from negjax import api
from negjax.annotation.sentence import Sentence
from negjax.cli.command import Command, Flag
from negjax.cli.transfer import FLAGS, transfer
from negjax.neural.process import tune_process

_log = logging.getLogger(__name__)


def _run(checkpoint: str, ensemble: bool, **files: str) -> None:
    def resolve(sentences: list[Sentence]) -> list[Sentence]:
        resolver = api.load(checkpoint, ensemble=ensemble)
        answers = resolver.resolve(sentences)
        if "cues" in resolver.needs and not any(sentence.negations for sentence in sentences):
            _log.warning("This model takes its cues from the input, which marks none.")
        return answers

    tune_process()
    transfer(resolve, **files)


COMMAND = Command(
    name="negjax predict",
    summary="Find the negations in a file of tokenised sentences.",
    example="negjax predict --checkpoint=runs/gcn --input=story.conllu --output=story.conllup",
    groups={
        "Model": [
            Flag("checkpoint", "", "A training folder, or the model folder from one.", True),
            Flag("ensemble", False, "Average all seeds, instead of using the one chosen on dev."),
        ],
        "Files": FLAGS,
    },
    run=_run,
)
