"""Cross-validation: an ordinary run for each fold, and their pooled scores in `results.json`."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from negjax import files
from negjax.config import HardwareSettings
from negjax.errors import NegjaxError, SettingsError
from negjax.runs import own_files
from negjax.runs.folder import RunFolder, fold_name
from negjax.runs.request import other_settings
from negjax.runs.results import summary_of
from negjax.runs.run import run
from negjax.runs.settings import Settings
from negjax.scoring.report import pooled
from negjax.stored import RESULTS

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
    replacement = folder.replacement
    _take_replacement(folder)
    _check_free(folder, overwrite)
    first = _fold_folder(replacement, 1)
    differences = other_settings(first.description(), settings) if first.has_run() else None
    is_resuming = differences is not None and differences.keys() <= {"fold", "precision"}
    is_replacing = is_resuming or (overwrite and _fold_folder(folder, 1).has_run())
    target = replacement if is_replacing else folder
    folds = settings.data.folds
    by_fold = []
    for fold in range(1, folds + 1):
        _log.info("Fold %d of %d, which is scored as the test set.", fold, folds)
        own = replace(settings, data=replace(settings.data, fold=fold))
        subfolder = _fold_folder(target, fold)
        can_extend = extend and (fold == 1 or subfolder.has_run())
        by_fold.append(run(own, hardware, subfolder.path, overwrite, can_extend))
        settings = settings.with_precision(by_fold[0]["settings"].get("precision", "auto"))
    results = target.finish(_pool(by_fold) | {"settings": by_fold[0]["settings"] | {"fold": 0}})
    _take_replacement(folder)
    return results


def _fold_folder(folder: RunFolder, fold: int) -> RunFolder:
    return RunFolder(folder.path / fold_name(fold))


def _take_replacement(folder: RunFolder) -> None:
    """Once all the folds of an `--overwrite` have finished, moves them in place of the old ones."""
    replacement = folder.replacement
    if replacement.is_finished() and not folder.has_run():
        for fold in range(1, replacement.stored_results()["settings"]["folds"] + 1):
            _fold_folder(folder, fold).take_files_of(_fold_folder(replacement, fold))
        own_files.move([replacement.path / RESULTS], replacement.path, folder.path)


def _check_free(folder: RunFolder, overwrite: bool) -> None:
    """Refuses a folder whose `results.json` is not that of the cross-validation in it."""
    is_pooled = folder.is_finished() and "fold_scores" in folder.stored_results()
    if folder.has_run() or (folder.is_finished() and not is_pooled):
        raise NegjaxError(
            f"{folder.path}: holds a run or results without --folds. Choose another --output_dir."
        )
    # The first fold's run decides whether the command is for the same cross-validation.
    if is_pooled and not (overwrite or _fold_folder(folder, 1).has_run()):
        raise NegjaxError(
            f"{folder.path}: holds the pooled results of a cross-validation, but its "
            f"{fold_name(1)} is missing. Choose another --output_dir, or give --overwrite."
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
        **{key: first[key] for key in ("system", "settings", "sources", "inputs", "environment")},
        "id": None,
        "predictions": {},
        "fingerprints": {split: fingerprint(split) for split in first["fingerprints"]},
        "training_seconds": sum(results["training_seconds"] for results in by_fold),
        "chosen_seed": max(seeds, key=lambda seed: seed["dev"]["measures"]["FN"])["seed"],
        "summary": summary_of(seeds, _SPLITS),
        "fold_scores": [results["summary"]["test"] for results in by_fold],
        "seeds": seeds,
        "ensemble": first["ensemble"] and scores([results["ensemble"] for results in by_fold]),
    }
