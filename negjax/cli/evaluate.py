"""The `evaluate` command."""

from json import dumps
from typing import Any

from negjax import api, datasets, formats
from negjax.checked import items
from negjax.cli.command import Command, Flag
from negjax.cli.transfer import READING_FLAGS
from negjax.errors import SettingsError
from negjax.neural.process import tune_process
from negjax.scoring.report import Report, score
from negjax.views.tables import instance_table, official_table, token_table

_FOR_MODEL = ("dataset", "split", "gold_cues", "ensemble", "output_dir")


def _run(
    gold: str = "",
    system: str = "",
    gold_format: str = "",
    system_format: str = "",
    checkpoint: str = "",
    json: bool = False,
    nis: bool = False,
    tokens: bool = False,
    **flags: Any,
) -> None:
    if not checkpoint:
        if given := [name for name in _FOR_MODEL if name in flags]:
            raise SettingsError(f"--{given[0]} needs a model. Give --checkpoint, such as bundled.")
        for name, value in (("gold", gold), ("system", system)):
            if not value:
                raise SettingsError(f"--{name} is needed. For example: {COMMAND.example}")
        expected = formats.read(gold, gold_format or None, **flags)
        try:
            predicted = formats.read(system, system_format or None, **flags)
        except SettingsError:  # Most formats have one kind of cue, whatever it was predicted for.
            predicted = formats.read(system, system_format or None)
        reports = {gold: score(expected, predicted)}
    elif system:
        raise SettingsError("--checkpoint makes the predictions that --system has. Give one.")
    else:
        names = items(flags.pop("dataset", ""))
        if names != [""]:
            datasets.conventions_of([x for name in names for x in name.split("+")])  # Checks them.
        tune_process()
        reports = {
            name: api.evaluate_model(
                checkpoint, name or None, gold=gold or None, format=gold_format or None, **flags
            )
            for name in names
        }
    _print(reports, json, nis, tokens or bool(checkpoint))


def _print(reports: dict[str, Report], json: bool, nis: bool, tokens: bool) -> None:
    scores = {name: report.to_json() for name, report in reports.items()}
    if json:
        print(dumps(scores if len(scores) > 1 else next(iter(scores.values())), indent=1))
        return
    for name, report in reports.items():
        if len(reports) > 1:
            print(name)
        print(official_table(scores[name]), end="")
        print(instance_table(report.nis) * nis + token_table(report.tokens) * tokens, end="")


COMMAND = Command(
    name="negjax evaluate",
    summary="Score predictions, or a model on any corpus, as the official *SEM 2012 scorer does.",
    example="negjax evaluate --gold=dev.starsem --system=runs/gcn/dev.starsem",
    groups={
        "Files": [
            Flag("gold", "", "The gold standard."),
            Flag("system", "", "The same sentences with predicted negations."),
            Flag("gold_format", "", "Format of --gold. By default, detected from the content."),
            Flag("system_format", "", "Format of --system. By default, detected from the content."),
        ],
        "A model, in place of --system": [
            Flag(
                "checkpoint",
                "",
                "The model to predict with: bundled, a training folder, a model folder, or "
                "hf://OWNER/NAME[@REVISION].",
            ),
            Flag(
                "dataset",
                "",
                "The corpus to score it on, in place of --gold. Several, with commas between, are "
                "scored in turn.",
            ),
            Flag("split", api.SPLIT, "The split of --dataset: train, dev or test."),
            Flag("gold_cues", False, "Give a two-pass parser the gold cues."),
            Flag("ensemble", False, "Average all the model's seeds."),
            Flag(
                "output_dir",
                "",
                "Where the scores are kept for negjax report. By default, a finished run keeps "
                "them in its subfolder evaluations, and those of other models are not kept.",
            ),
        ],
        "Output": [
            Flag("nis", False, "Also print the negation-instance scores (NIS) below the table."),
            Flag("tokens", False, "Also print token-level F1. With --checkpoint it always is."),
            Flag("json", False, "Print every score as JSON instead of a table."),
        ],
        "Annotation": READING_FLAGS,
    },
    run=_run,
    only_given=True,
)
