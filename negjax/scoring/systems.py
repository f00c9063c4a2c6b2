"""Finds a system's per-sentence counts, in a run's results or by scoring its predictions."""

import re
from pathlib import Path
from typing import Any

from negjax import files, formats, stored
from negjax.errors import NegjaxError, SettingsError
from negjax.scoring.report import score

_KEY_OF_RESULTS = re.compile(r'(^|[{,])\s*"chosen_seed"\s*:')


def scores_of(system: files.PathLike, gold: files.PathLike | None, split: str) -> dict[str, Any]:
    """`Report.with_counts` for a file of predictions, or for a run's seed chosen on dev."""
    path = files.expanded(system)
    if path.is_dir():
        if not (path / stored.RESULTS).exists():
            raise NegjaxError(f"{system}: there is no finished run here. Let its training end.")
        return _of_run(path / stored.RESULTS, split)
    if path.is_file() and any(map(_KEY_OF_RESULTS.search, files.read_lines(path))):
        return _of_run(path, split)
    predictions = formats.read(system)
    if gold is None:
        raise SettingsError(f"{system}: these are predictions. Give --gold to score them against.")
    return score(formats.read(gold), predictions).with_counts()


def _of_run(path: Path, split: str) -> dict[str, Any]:
    results = stored.read_json(path, stored.RUN_VERSION, "seeds", "chosen_seed", "summary")
    if split not in results["summary"]:
        choices = " or ".join(f"--split={name}" for name in results["summary"])
        raise NegjaxError(f"{path}: this run has no {split!r} scores. Choose {choices}.")
    return next(seed[split] for seed in results["seeds"] if seed["seed"] == results["chosen_seed"])
