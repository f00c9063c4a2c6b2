"""Finds the predictions and the gold standard that a report's error analysis shows."""

import logging
from collections.abc import Sequence

from negjax import datasets, formats
from negjax.annotation.sentence import Sentence
from negjax.errors import NegjaxError, SettingsError
from negjax.reports.systems import Run, pool
from negjax.runs.folder import RunFolder
from negjax.runs.settings import Settings
from negjax.views.error_page import comparison_page, error_page

_log = logging.getLogger(__name__)


def page_of_best(runs: Sequence[Run], split: str) -> str | None:
    """Analyses the run with the best dev score, among those whose predictions are on disk."""
    candidates = [run for run in runs if RunFolder(run.folder).predictions_path(split, run.results)]
    if not candidates:
        _log.info("No run has its %s.starsem, so there is no error analysis.", split)
        return None
    try:
        return page_of([max(candidates, key=lambda run: pool([run])[0].dev_score)], split)
    except NegjaxError as error:
        _log.warning("There is no error analysis. %s", error)
        return None


def page_of(runs: Sequence[Run], split: str) -> str:
    """Analyses the errors of one run, or compares those of two."""
    if len(runs) > 2:
        raise SettingsError(f"--errors_of names {len(runs)} runs. Give one, or two to compare.")
    titles = [f"{run.folder.as_posix()}, {split}" for run in runs]
    predictions = [_predictions(run, split) for run in runs]
    gold, *others = (_gold(run, split) for run in runs)
    if not others:
        return error_page(titles[0], gold, predictions[0])
    if [(x.forms, x.negations) for x in gold] != [(x.forms, x.negations) for x in others[0]]:
        raise NegjaxError(
            f"{runs[1].folder}: its {split} sentences are not those of {runs[0].folder}. Compare "
            "two runs on the same data."
        )
    return comparison_page(titles, gold, predictions)


def _predictions(run: Run, split: str) -> list[Sentence]:
    if not (path := RunFolder(run.folder).predictions_path(split, run.results)):
        raise NegjaxError(f"{run.folder}: its {split}.starsem is missing, or is not this run's.")
    return formats.read(path)


def _gold(run: Run, split: str) -> list[Sentence]:
    data = datasets.load(Settings.of(**run.as_stored["settings"]).data)
    if data.fingerprints().get(split) != run.results["fingerprints"].get(split):
        raise NegjaxError(
            f"{run.folder}: its {split} data ({data.source}) has changed since the run was "
            "trained. Restore that data."
        )
    return data.splits[split]
