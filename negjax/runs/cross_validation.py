"""Cross-validation: an ordinary run for each fold, and their pooled scores in `results.json`."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from negjax import files, stored
from negjax.config import HardwareSettings
from negjax.errors import NegjaxError, SettingsError
from negjax.runs.folder import RUN, RunFolder, fold_name
from negjax.runs.results import summary_of
from negjax.runs.run import run
from negjax.runs.settings import Settings
from negjax.scoring.report import pooled

_SPLITS = ("dev", "test")

_log = logging.getLogger(__name__)


def cross_validate(
    settings: Settings,
    hardware: HardwareSettings,
    output_dir: files.PathLike,
    overwrite: bool,
    extend: bool,
) -> dict[str, Any]:
    """Trains or resumes each fold's run, and returns their pooled results.

    The `test` scores are those of the held-out folds, in which each training sentence occurs once.
    """
    if hardware.num_hosts > 1:
        raise SettingsError("Several hosts train one fold at a time. Choose it with --fold.")
    folder = RunFolder(output_dir)
    _check_free(folder)
    folds = settings.data.folds
    by_fold = []
    for fold in range(1, folds + 1):
        _log.info("Fold %d of %d, which is scored as the test set.", fold, folds)
        own = replace(settings, data=replace(settings.data, fold=fold))
        subfolder = RunFolder(folder.path / fold_name(fold))
        can_extend = extend and (fold == 1 or subfolder.has_run())
        by_fold.append(run(own, hardware, subfolder.path, overwrite, can_extend))
        settings = settings.with_precision(by_fold[0]["settings"].get("precision", "auto"))
        # Until every fold has been found finished, pooled results may be those of other runs.
        (folder.path / stored.RESULTS).unlink(missing_ok=True)
    return folder.finish(_pool(by_fold) | {"settings": settings.flat()})


def _check_free(folder: RunFolder) -> None:
    """Refuses a folder whose `results.json` is not that of a cross-validation."""
    results = folder.path / stored.RESULTS
    has_other_results = stored.exists(results) and b'"fold_scores"' not in results.read_bytes()
    if has_other_results or stored.exists(folder.path / RUN):
        raise NegjaxError(
            f"{folder.path}: holds a run or results without --folds. Choose another --output_dir."
        )


def _pool(by_fold: Sequence[dict[str, Any]]) -> dict[str, Any]:
    def scores(parts: Sequence[dict[str, Any]]) -> dict[str, Any]:
        return {split: pooled([x[split] for x in parts]).with_counts() for split in _SPLITS}

    def fingerprint(split: str) -> str:
        joined = "".join(results["fingerprints"][split] for results in by_fold)
        return hashlib.sha256(joined.encode()).hexdigest()

    first = by_fold[0]
    seeds: list[dict[str, Any]] = [
        {"seed": parts[0]["seed"], "epoch": None} | scores(parts)
        for parts in zip(*(results["seeds"] for results in by_fold), strict=True)
    ]
    return {
        **{key: first[key] for key in ("system", "settings", "sources", "environment")},
        "fingerprints": {split: fingerprint(split) for split in first["fingerprints"]},
        "training_seconds": sum(results["training_seconds"] for results in by_fold),
        "chosen_seed": max(seeds, key=lambda seed: seed["dev"]["measures"]["FN"])["seed"],
        "summary": summary_of(seeds, _SPLITS),
        "fold_scores": [results["summary"]["test"] for results in by_fold],
        "seeds": seeds,
        "ensemble": first["ensemble"] and scores([results["ensemble"] for results in by_fold]),
    }
