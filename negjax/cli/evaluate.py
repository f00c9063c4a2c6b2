"""The `evaluate` command."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from json import dumps
from typing import Any

from negjax import api, datasets, formats
from negjax.annotation.sentence import Sentence
from negjax.checked import items
from negjax.cli.command import Command
from negjax.cli.transfer import PRECISION_FLAG, READING_FLAGS, SEED_FLAG, seeds_named
from negjax.config import ReadingSettings
from negjax.errors import SettingsError
from negjax.flags import Flag
from negjax.formats.answer_tables import has_answers
from negjax.models.manifest import find_model, read_manifest
from negjax.neural.process import tune_process
from negjax.scoring.answers import score_tables
from negjax.scoring.report import Report, score_streams
from negjax.views.markup import printable
from negjax.views.tables import answer_tables, instance_table, official_table, token_table

_FOR_MODEL = ("dataset", "split", "gold_cues", "ensemble", "seed", "precision", "output_dir")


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
        if not system_format and has_answers(system):
            if idle := [*flags, *["nis"] * nis, *["tokens"] * tokens]:
                raise SettingsError(
                    f"--{idle[0]} is for negations, and not for a table of answers."
                )
            scored = score_tables(gold, system)
            print(dumps(scored, indent=1) + "\n" if json else answer_tables(scored), end="")
            return
        sides = _read_sides(gold, gold_format, system, system_format, ReadingSettings.of(**flags))
        reports: Iterable[Report] = [score_streams(*sides, not (json or nis or tokens))]
        names = [gold]
        heading = ""  # The table is then the official scorer's, character for character.
    elif system or system_format:
        raise SettingsError("--checkpoint makes the predictions that --system has. Give one.")
    else:
        if gold and "split" in flags:
            raise SettingsError("--split is for --dataset, and --gold is scored whole.")
        names = items(flags.pop("dataset", ""))
        if names != [""]:
            datasets.conventions_of([x for name in names for x in name.split("+")])  # Checks them.
        tune_process()
        has_cues = (
            flags.get("gold_cues") or "cues" in read_manifest(find_model(checkpoint))["needs"]
        )
        split = "" if gold else f" ({flags.get('split', api.SPLIT)})"
        heading = f"{split}, with {'gold' if has_cues else 'predicted'} cues"
        flags |= {"gold": gold or None, "format": gold_format or None}
        seed = flags.pop("seed", "")
        seeds: Sequence[int | None] = seeds_named(seed, checkpoint) if seed else [None]
        cases = list(itertools.product(names, seeds))
        reports = (api.evaluate_model(checkpoint, x or None, seed=y, **flags) for x, y in cases)
        if seed == "all":
            names = [f"{name or gold}, seed {number}" for name, number in cases]

    if json:
        scores = {name: report.to_json() for name, report in zip(names, reports, strict=True)}
        print(dumps(scores if len(names) > 1 else scores[names[0]], indent=1))
        return
    for name, report in zip(names, reports, strict=True):
        tables = [printable(f"{name or gold}{heading}") + "\n"] if heading else []
        tables.append(official_table(report.to_json()))
        tables += [instance_table(report.nis)] if nis else []
        tables += [token_table(report.tokens)] if tokens or checkpoint else []
        print("".join(tables), end="", flush=True)


def _read_sides(
    gold: str, gold_format: str, system: str, system_format: str, settings: ReadingSettings
) -> tuple[Iterable[Sentence], Iterable[Sentence]]:
    """Lazily reads the gold standard and the prediction."""
    expected, _ = formats.read_lazily(gold, gold_format or None, "", settings)

    def predicted() -> Iterator[Sentence]:
        try:
            sentences, _ = formats.read_lazily(system, system_format or None, "", settings)
        except SettingsError:  # Most formats have one kind of cue, whatever it was predicted for.
            sentences, _ = formats.read_lazily(system, system_format or None, "", ReadingSettings())
        yield from sentences

    return expected, predicted()


COMMAND = Command(
    name="negjax evaluate",
    summary="Score negations as the official *SEM 2012 scorer does, or score answers about terms.",
    example="negjax evaluate --gold=dev.starsem --system=runs/gcn/dev.starsem",
    groups={
        "Files": [
            Flag("gold", "", "The gold standard, or your labels for some rows of a table."),
            Flag("system", "", "The same sentences with predicted negations, or that table."),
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
            SEED_FLAG,
            PRECISION_FLAG,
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
