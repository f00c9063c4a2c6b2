"""Scores a finished run: every seed, their mean and spread, and their ensemble."""

import os
import platform
import statistics
from collections.abc import Iterable, Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from negjax.annotation.sentence import Sentence
from negjax.scoring.confidence import confidence_scores
from negjax.scoring.report import score

Splits = Mapping[str, Sequence[Sentence]]


class SeedPredictions(NamedTuple):
    """One seed's predictions, from its best epoch. For SHERLOCK, `seed` and `epoch` are None."""

    seed: int | None
    epoch: int | None
    sentences: Splits


class Predictions(NamedTuple):
    """What a run predicts. A run of several seeds also has their ensemble's predictions."""

    by_seed: Sequence[SeedPredictions]
    ensemble: Splits | None = None


def best_on_dev(gold: Splits, predictions: Predictions) -> SeedPredictions:
    """Returns the seed with the best development FN, or the first of several that are equal."""
    return max(
        predictions.by_seed,
        key=lambda seed: score(gold["dev"], seed.sentences["dev"]).measures["FN"],
    )


def summarise(gold: Splits, predictions: Predictions, chosen_seed: int | None) -> dict[str, Any]:
    """Returns the scores that `results.json` holds."""

    def score_splits(predicted: Splits) -> dict[str, Any]:
        return {split: _scores(gold[split], predicted[split]) for split in gold}

    seeds: list[dict[str, Any]] = [
        {"seed": seed, "epoch": epoch} | score_splits(sentences)
        for seed, epoch, sentences in predictions.by_seed
    ]
    return {
        "chosen_seed": chosen_seed,
        "summary": summary_of(seeds, gold),
        "seeds": seeds,
        "ensemble": None if predictions.ensemble is None else score_splits(predictions.ensemble),
    }


def summary_of(seeds: Sequence[Mapping[str, Any]], splits: Iterable[str]) -> dict[str, Any]:
    """Returns the mean and spread of each measure over the seeds, for each split."""
    return {split: _mean_and_sd([seed[split]["measures"] for seed in seeds]) for split in splits}


def _scores(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> dict[str, Any]:
    confidence = confidence_scores(gold, predicted)
    return score(gold, predicted).with_counts() | ({"confidence": confidence} if confidence else {})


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


def data_name(settings: Mapping[str, Any], source: str) -> str:
    """Names a run's data for a table, given its settings and the description of its sentences."""
    name = settings["train_file"] or settings["dataset"]
    folds, fold = settings.get("folds"), settings.get("fold")
    is_altered = "not the pinned ones" in source or source.startswith(f"{name}, ")
    remarks = {
        "altered": is_altered and not settings["train_file"],
        "speculation": settings.get("speculation"),
        f"fold {fold} of {folds}" if fold else f"{folds} folds": folds,
    }
    return name + "".join(f" ({remark})" for remark, applies in remarks.items() if applies)


def split_name(results: Mapping[str, Any], split: str) -> str:
    """Names the data of a run's `dev` or `test` scores."""
    settings = results["settings"]
    name = settings[f"{split}_file"] or data_name(settings, results["sources"]["sentences"])
    return f"{name} ({split})"


def cue_setting(settings: Mapping[str, Any]) -> str:
    """Whether a run's cues are `gold` or `predicted`."""
    return "gold" if settings.get("gold_cues") else "predicted"


def count_cores() -> int:
    """How many processor cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cpu_info(*keys: str) -> str:
    """Returns what Linux says of the processor under the first of these keys, or else nothing."""
    path = Path("/proc/cpuinfo")
    lines = path.read_text().splitlines() if path.exists() else []
    return next((line.partition(":")[2].strip() for line in lines if line.startswith(keys)), "")


def environment(*packages: str) -> dict[str, Any]:
    """The hardware and versions that a figure was measured with."""
    return {
        "processor": cpu_info("model name") or platform.processor() or platform.machine(),
        "cores": count_cores(),
        "python": platform.python_version(),
        **{package: metadata.version(package) for package in packages},
    }
