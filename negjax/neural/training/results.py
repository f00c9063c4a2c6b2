"""Scores a finished run: every seed, their mean and spread, and their ensemble."""

import platform
import statistics
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from negjax.annotation.sentence import Sentence
from negjax.neural.model_folder import Best
from negjax.neural.parallel import Devices, count_cores
from negjax.scoring.report import MEASURES, score

Splits = Mapping[str, Sequence[Sentence]]


def summarise(
    best: Best, gold: Splits, by_seed: Sequence[Splits], ensemble: Splits | None
) -> dict[str, Any]:
    """The scores in `results.json`, from each seed's answers and the ensemble's."""

    def scored(answers: Splits) -> dict[str, Any]:
        return {split: score(gold[split], answers[split]).with_counts() for split in gold}

    seeds = [
        {"seed": choice.seed, "epoch": choice.epoch, **scored(answers)}
        for choice, answers in zip(best.choices, by_seed, strict=True)
    ]
    return {
        "chosen_seed": best.choices[best.chosen].seed,
        "summary": {split: _spread([seed[split]["measures"] for seed in seeds]) for split in gold},
        "seeds": seeds,
        "ensemble": None if ensemble is None else scored(ensemble),
    }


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


def environment(devices: Devices) -> dict[str, Any]:
    """The hardware and versions that a figure was measured with."""
    cpu_info = Path("/proc/cpuinfo")
    lines = cpu_info.read_text().splitlines() if cpu_info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return {
        "devices": f"{devices.total} x {devices.kind}",
        "hosts": devices.hosts.count,
        "processor": names[0] if names else platform.processor() or platform.machine(),
        "cores": count_cores(),
        "python": platform.python_version(),
        **{package: metadata.version(package) for package in ("jax", "flax", "optax")},
    }
