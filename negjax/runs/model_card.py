"""Writes the model card of an exported model, in the form that the Hugging Face hub shows."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any

from negjax.checked import items
from negjax.config import DataSettings, as_flag
from negjax.datasets.catalogue import CATALOGUE
from negjax.runs.results import Results, cue_setting
from negjax.runs.settings import non_default
from negjax.spacy_input import not_supplied
from negjax.version import VERSION
from negjax.views.table_formats import Table, markdown_table, markdown_text

# These may name the trainer's own files. The card is public, so it shows only their last part.
_PATHS = ("train_file", "dev_file", "test_file", "vectors", "reuse", "cue_checkpoint", "parser")
_MAYBE_PATHS = ("encoder", "cue_encoder", "init_from")
_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+(@\w+)?")
_METADATA = "---\nlibrary_name: negjax\npipeline_tag: token-classification\ntags:\n- {}\n---"
_FOR_TEXT = 'print(resolve("The letter never arrived.").negations)'
_FOR_SENTENCES = 'predicted = resolve.resolve(negjax.read("story.conllu"))'


def model_card(
    name: str, manifest: Mapping[str, Any], results: Results | None, seed: int | None
) -> str:
    """Returns the card as Markdown. `results` are those of the run, if they are known."""
    settings = results["settings"] if results else {}
    phenomenon = "speculation" if settings.get("speculation") else "negation"
    pipeline = manifest.get("spacy")
    needs = not_supplied(manifest["needs"]) if pipeline else manifest["needs"]
    weights = "" if seed is None else f" It has the weights of seed {seed}."
    if manifest.get("ensemble"):
        weights = " It is the ensemble of all the seeds of one run."
    reading = "It needs only words."
    if needs:
        reading = f"Besides words, its input must have: {', '.join(needs)}."
    if pipeline:
        reading += f" It runs the spaCy pipeline {markdown_text(pipeline)} on them."
    blocks = [
        _METADATA.format(phenomenon),
        f"# {markdown_text(name)}",
        f"This model finds the cues and scopes of {phenomenon}. Its system is "
        f"`{manifest['system']}`, and negjax {VERSION} exported it.{weights} {reading}",
        "## Use",
        f"```python\nimport negjax\n\nresolve = negjax.load({json.dumps(name)})"
        f'  # From the hub: "hf://OWNER/NAME"\n{_FOR_SENTENCES if needs else _FOR_TEXT}\n```',
    ]
    if results:
        blocks += ["## Scores", *_scores(results, seed, bool(manifest.get("ensemble")))]
        blocks += ["## Training", *_training(results)]
    else:
        blocks += [
            "Its scores and training data are unknown, since its run's results were not found."
        ]
    blocks += [
        "## Limits",
        "The model follows the conventions of its training data. Its accuracy on other kinds of "
        "text is unmeasured, and it is not validated for clinical decisions. Its vocabulary lists "
        "words of the training data, and the terms of that data may restrict its use.",
    ]
    return "\n\n".join(blocks) + "\n"


def _scores(results: Results, seed: int | None, is_ensemble: bool) -> list[str]:
    by_seed = {scores["seed"]: scores for scores in results["seeds"]}
    own = (is_ensemble and results["ensemble"]) or by_seed.get(seed) or results["seeds"][0]
    rows: list[Sequence[str]] = []
    for split, summary in results["summary"].items():
        rows.append([split, "This model", *(f"{x:.2f}" for x in own[split]["measures"].values())])
        if len(by_seed) > 1:
            means = (f"{x['mean']:.2f} ± {x['sd']:.2f}" for x in summary.values())
            rows.append([split, f"Mean of {len(by_seed)} seeds", *means])
    measures = list(results["summary"]["dev"])
    note = "The model was chosen on the development set, which flatters its scores there."
    if cues := cue_setting(results):
        note += (
            f" These are F1 scores by the \\*SEM 2012 scorer, with {cues} cues: for cues (CUE), "
            "whole scopes (SM), scope tokens (ST), event tokens (ET) and full negation (FN)."
        )
    return [note, markdown_table(Table("", "", ["Split", "Of", *measures], rows, labels=2))]


def _training(results: Results) -> list[str]:
    settings = results["settings"]
    if settings["train_file"]:
        data = "The training data was the trainer's own."
    else:
        names = DataSettings(dataset=settings["dataset"]).datasets
        data = "The training data: " + " ".join(
            CATALOGUE[x].description if x in CATALOGUE else "negjax's model-labelled sample."
            for x in names
        )
    flags = [as_flag(name, _public(name, x)) for name, x in non_default(settings).items()]
    machine = results["environment"]
    hardware = f"{machine.get('devices', 'a CPU')} ({machine['processor']})"
    return [
        f"{data} Training took {results['training_seconds']:,} seconds on "
        f"{markdown_text(hardware)}. These flags of `negjax train` differed from their defaults:",
        "\n".join(f"    {' '.join(flag.split())}" for flag in flags) or "    (none)",
    ]


def _is_on_hub(name: str, value: str) -> bool:
    if name == "init_from":
        return value.startswith("hf://")
    return bool(_HUB_NAME.fullmatch(value)) and not Path(value).exists()


def _public(name: str, value: Any) -> Any:
    if name in _PATHS or (name in _MAYBE_PATHS and not _is_on_hub(name, value)):
        return ",".join(PurePath(path).name for path in items(value))
    return value
