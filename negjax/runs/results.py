"""Scores a finished run: every seed, their mean and spread, and their ensemble."""

import os
import platform
import statistics
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from negjax.annotation.sentence import Sentence
from negjax.scoring.confidence import confidence_scores
from negjax.scoring.report import MEASURES, score

Splits = Mapping[str, Sequence[Sentence]]


def summarise(
    runs: Sequence[dict[str, Any]],
    chosen: int,
    gold: Splits,
    by_seed: Sequence[Splits],
    ensemble: Splits | None,
) -> dict[str, Any]:
    """The scores in `results.json`, from each run's `seed`, `epoch` and answers."""

    def scored(answers: Splits) -> dict[str, Any]:
        return {split: _scores(gold[split], answers[split]) for split in gold}

    seeds = [run | scored(answers) for run, answers in zip(runs, by_seed, strict=True)]
    return {
        "chosen_seed": runs[chosen]["seed"],
        "summary": {split: _spread([seed[split]["measures"] for seed in seeds]) for split in gold},
        "seeds": seeds,
        "ensemble": None if ensemble is None else scored(ensemble),
    }


def _scores(gold: Sequence[Sentence], answers: Sequence[Sentence]) -> dict[str, Any]:
    confidence = confidence_scores(gold, answers)
    return score(gold, answers).with_counts() | ({"confidence": confidence} if confidence else {})


def _spread(seeds: Sequence[Mapping[str, float]]) -> dict[str, Any]:
    """Each measure's mean and sample standard deviation, which one seed does not have."""
    columns = {name: [seed[name] for seed in seeds] for name in MEASURES}
    return {
        name: {
            "mean": round(statistics.fmean(values), 4),
            "sd": round(statistics.stdev(values), 4) if len(values) > 1 else None,
        }
        for name, values in columns.items()
    }


def count_cores() -> int:
    """How many processor cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def environment(*packages: str) -> dict[str, Any]:
    """The hardware and versions that a figure was measured with."""
    cpu_info = Path("/proc/cpuinfo")
    lines = cpu_info.read_text().splitlines() if cpu_info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return {
        "processor": names[0] if names else platform.processor() or platform.machine(),
        "cores": count_cores(),
        "python": platform.python_version(),
        **{package: metadata.version(package) for package in packages},
    }
