"""What `run.json` and `results.json` hold: a run's description, and the scores of its seeds."""

import json
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NotRequired, TypedDict, cast

from negjax import files, stored
from negjax.annotation.sentence import Sentence
from negjax.version import VERSION

Splits = Mapping[str, Sequence[Sentence]]
Seed = dict[str, Any]  # Its `seed`, its best `epoch`, and the task's scores for each split.
NEGATION = "negation"  # The task that has cues, official tables and significance tests.


class Description(TypedDict):
    """Identifies a run. docs/training.md describes the keys."""

    id: str | None  # It is random, and ties the run's checkpoints and results to this description.
    task: str
    main_measure: str
    settings: dict[str, Any]
    given: list[str]  # The settings that were not left at their defaults.
    sources: dict[str, Any]
    fingerprints: dict[str, str]
    inputs: Mapping[str, str | None]
    predictions: dict[str, str | None]  # The hash of each split's file.


class Results(Description):
    """The results of a finished run, or the pooled ones of a cross-validation."""

    negjax_version: str | None
    system: str
    model: str | None  # The digest of the model that was scored.
    environment: dict[str, Any]
    training_seconds: int
    chosen_seed: int | None
    summary: dict[str, dict[str, dict[str, Any]]]
    seeds: list[Seed]
    ensemble: dict[str, Any] | None
    adaptation: NotRequired[dict[str, dict[str, float]]]
    diverged: NotRequired[list[dict[str, int]]]  # The `seed` and `epoch` of each that diverged.
    fold_scores: NotRequired[list[dict[str, Any]]]


class SeedPredictions(NamedTuple):
    """One seed's predictions, from its best epoch. For SHERLOCK, `seed` and `epoch` are None."""

    seed: int | None
    epoch: int | None
    sentences: Splits


class Predictions(NamedTuple):
    """What a run predicts. A run of several seeds also has their ensemble's predictions."""

    by_seed: Sequence[SeedPredictions]
    ensemble: Splits | None = None
    diverged: Mapping[int, int] = {}  # The epoch in which each seed diverged, if it did.


def read_description(path: Path) -> Description:
    """Reads a `run.json`."""
    keys = Description.__required_keys__
    return cast(Description, stored.read_json(path, stored.RUN_VERSION, *keys))


def read_results(path: Path) -> Results:
    """Reads a `results.json`."""
    return cast(Results, stored.read_json(path, stored.RUN_VERSION, *Results.__required_keys__))


def is_results(path: Path) -> bool:
    """Whether a file, under any name, is one JSON object with a run's seeds and their scores."""
    try:
        return "chosen_seed" in dict(json.loads("\n".join(files.read_lines(path))))
    except (ValueError, TypeError, RecursionError):
        return False


def best_on_dev(seeds: Sequence[Seed], measure: str) -> Seed:
    """Returns the seed with the best development score, or the first of several that are equal."""
    return max(seeds, key=lambda seed: seed["dev"]["measures"][measure])


def chosen_seed(results: Results) -> Seed:
    """Returns the scores of the seed that a run's model predicts with."""
    return next(seed for seed in results["seeds"] if seed["seed"] == results["chosen_seed"])


def assemble(
    description: Description, seeds: list[Seed], ensemble: dict[str, Any] | None, **rest: Any
) -> Results:
    """Puts results together. `rest` has the keys that do not follow from the other arguments."""
    splits = [split for split in description["fingerprints"] if split != "train"]
    derived = {
        "negjax_version": VERSION,
        "system": description["settings"]["system"],
        "chosen_seed": best_on_dev(seeds, description["main_measure"])["seed"],
        "summary": {x: _mean_and_sd([seed[x]["measures"] for seed in seeds]) for x in splits},
    }
    return cast(Results, {**description, **rest, **derived, "seeds": seeds, "ensemble": ensemble})


def _mean_and_sd(seeds: Sequence[Mapping[str, float]]) -> dict[str, Any]:
    """Returns each measure's mean and sample standard deviation, which is None for one seed."""
    columns = {name: [seed[name] for seed in seeds] for name in seeds[0]}
    return {
        name: {
            "mean": round(statistics.fmean(values), 4),
            "sd": round(statistics.stdev(values), 4) if len(values) > 1 else None,
        }
        for name, values in columns.items()
    }


def data_name(settings: Mapping[str, Any], is_altered: bool) -> str:
    """Names some data for a table, given its settings and `Dataset.is_altered`."""
    folds, fold = settings.get("folds"), settings.get("fold")
    remarks = {
        "altered": is_altered and not settings["train_file"],
        "speculation": settings.get("speculation"),
        f"fold {fold} of {folds}" if fold else f"{folds} folds": folds,
    }
    name = settings["train_file"] or settings["dataset"]
    return name + "".join(f" ({remark})" for remark, applies in remarks.items() if applies)


def training_data(run: Description) -> str:
    """Names the data that a run was trained on."""
    return data_name(run["settings"], run["sources"]["is_altered"])


def split_name(run: Description, split: str) -> str:
    """Names the data of a run's `dev` or `test` scores."""
    return f"{run['settings'][f'{split}_file'] or training_data(run)} ({split})"


def cue_setting(run: Description) -> str:
    """Whether a run's cues are `gold` or `predicted`. It is empty for a task without cues."""
    if run["task"] != NEGATION:
        return ""
    return "gold" if run["settings"].get("gold_cues") else "predicted"
