"""Finds a system's per-sentence counts, in a run's results or by scoring its predictions."""

import re
from pathlib import Path
from typing import Any

from negjax import files, formats, stored
from negjax.errors import NegjaxError, SettingsError
from negjax.scoring.report import score

# This key tells a `results.json` under any name from a file of predictions.
_RESULTS_KEY = re.compile(r'(^|[{,])\s*"chosen_seed"\s*:')


def scores_of(system: files.PathLike, gold: files.PathLike | None, split: str) -> dict[str, Any]:
    """Returns a system's scores in the form of `Report.with_counts`.

    If `system` is a training folder or its `results.json`, these are the stored scores on `split`
    of the seed that was chosen on dev. If it is a file of predictions, it is scored against `gold`.
    """
    path = files.expanded(system)
    if path.is_dir():
        if not (path / stored.RESULTS).exists():
            raise NegjaxError(f"{system}: there is no finished run here. Wait for training to end.")
        return _chosen_seed_scores(path / stored.RESULTS, split)
    if path.is_file() and any(map(_RESULTS_KEY.search, files.read_lines(path))):
        return _chosen_seed_scores(path, split)
    predictions = formats.read(system)
    if gold is None:
        raise SettingsError(f"{system}: these are predictions. Give --gold to score them against.")
    return score(formats.read(gold), predictions).with_counts()


def _chosen_seed_scores(path: Path, split: str) -> dict[str, Any]:
    results = stored.read_json(path, stored.RUN_VERSION, "seeds", "chosen_seed", "summary")
    if results.get("system") == "status":
        raise NegjaxError(f"{path}: this run trained statuses, so it has no scores for negations.")
    if split not in results["summary"]:
        choices = " or ".join(f"--split={name}" for name in results["summary"])
        raise NegjaxError(f"{path}: this run has no {split!r} scores. Choose {choices}.")
    return next(seed[split] for seed in results["seeds"] if seed["seed"] == results["chosen_seed"])
