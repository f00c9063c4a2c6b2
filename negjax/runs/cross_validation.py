"""Cross-validation: an ordinary run for each fold, and their pooled scores in `results.json`."""

import logging
from dataclasses import replace
from pathlib import Path

from negjax.config import HardwareSettings
from negjax.errors import NegjaxError, SettingsError
from negjax.models import own_files
from negjax.runs.folder import RunFolder, fold_name
from negjax.runs.merging import pool_folds
from negjax.runs.request import as_recorded, has_settings
from negjax.runs.results import Results
from negjax.runs.settings import Settings
from negjax.runs.turns import train_seeds
from negjax.stored import RESULTS

_log = logging.getLogger(__name__)


def train(
    settings: Settings, hardware: HardwareSettings, path: Path, overwrite: bool, extend: bool
) -> Results | None:
    """Trains a run, or with `--folds` a run for each fold. Only host 0 gets the results."""
    if settings.data.folds and not settings.data.fold:
        return _cross_validate(settings, hardware, RunFolder(path), overwrite, extend)
    outcome = train_seeds({path: settings}, hardware, overwrite, extend).get(path)
    assert not isinstance(outcome, NegjaxError)
    return outcome


def _cross_validate(
    settings: Settings, hardware: HardwareSettings, folder: RunFolder, overwrite: bool, extend: bool
) -> Results:
    """Trains or resumes each fold's run, and returns their pooled results.

    The `test` scores are those of the held-out folds, in which each training sentence occurs once.
    """
    if hardware.num_hosts > 1:
        raise SettingsError("Several hosts train one fold at a time. Choose it with --fold.")
    _take_replacement(folder)
    _check_free(folder, overwrite)
    settings = replace(settings, given=settings.given | {"fold"})
    is_replacing = overwrite and _fold_folder(folder, 1).has_run()
    if not overwrite and (first := _fold_folder(folder.replacement, 1)).has_run():
        is_replacing = has_settings(first.description(), settings.changed(fold=1))
    target = folder.replacement if is_replacing else folder
    by_fold = []
    for fold in range(1, settings.data.folds + 1):
        _log.info("Fold %d of %d, which is scored as the test set.", fold, settings.data.folds)
        path = _fold_folder(target, fold).path
        results = train(settings.changed(fold=fold), hardware, path, overwrite, extend)
        assert results
        by_fold.append(results)
        settings = as_recorded(settings, by_fold[0])
    pooled = target.finish(pool_folds(by_fold, settings.spec.training_class().task))
    _take_replacement(folder)
    return pooled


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
