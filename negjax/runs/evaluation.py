"""Scores a trained model on any corpus, and keeps the scores for the train-by-test matrix."""

import hashlib
import json
import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from negjax import datasets, files, stored
from negjax.annotation.conventions import Conventions
from negjax.annotation.needs import check_needs
from negjax.annotation.sentence import Sentence
from negjax.annotation.system import System
from negjax.config import DataSettings
from negjax.errors import NegjaxError, SettingsError
from negjax.runs.folder import EVALUATION_PATTERN, EVALUATIONS, RUN, RunFolder
from negjax.runs.manifest import BUNDLED, IN_RUN, find_model
from negjax.runs.results import data_name
from negjax.scoring.report import Report, score

VERSION = 1  # The format version of a file of scores.
KEYS = ("model", "trained_on", "data", "split", "gold_cues", "ensemble", "scores")
_SPLITS = ("train", "dev", "test")

_log = logging.getLogger(__name__)


class Gold(NamedTuple):
    """Annotated sentences, the names of their corpus and split, and what that corpus marks."""

    sentences: Sequence[Sentence]
    name: str
    split: str = ""
    conventions: Conventions = Conventions()

    @classmethod
    def of_dataset(cls, dataset: str, split: str, speculation: bool) -> "Gold":
        """Loads one split of a dataset."""
        if split not in _SPLITS:
            raise SettingsError(f"--split is {split!r}. Choose {', '.join(_SPLITS)}.")
        settings = DataSettings(dataset=dataset, speculation=speculation)
        data = datasets.named(settings, [split])
        name = data_name(vars(settings), data.source)
        return cls(data.splits[split], name, split, datasets.conventions_of(settings.datasets))


def evaluate(system: System, gold: Gold) -> Report:
    """Predicts and scores. Events and affixes do not count against a corpus that marks none."""
    check_needs(gold.sentences, system.needs)
    pairs = zip(system.resolve(gold.sentences), gold.sentences, strict=True)
    return score(gold.sentences, [gold.conventions.apply(*pair) for pair in pairs])


def warn_of_other_task(checkpoint: files.PathLike, speculation: bool) -> None:
    """Warns if a model that is known to find negation is scored on speculation, or the reverse."""
    run = _finished_run(checkpoint)
    if run or checkpoint == BUNDLED:
        settings = RunFolder(run).description()["settings"] if run else {}
        # A user's own file may hold either kind of cue without saying so.
        is_known = settings.get("speculation") or not settings.get("train_file")
        if is_known and bool(settings.get("speculation")) != speculation:
            kinds = ("negation", "speculation")[:: 1 if speculation else -1]
            _log.warning("This model finds %s, but is scored on %s. See --speculation.", *kinds)


def keep_scores(
    report: Report,
    gold: Gold,
    checkpoint: files.PathLike,
    output_dir: files.PathLike | None,
    *,
    gold_cues: bool,
    ensemble: bool,
) -> None:
    """Writes the scores into `output_dir`, or else into the model's run if that has finished."""
    run = _finished_run(checkpoint)
    if not (folder := files.expanded(output_dir) if output_dir else run and run / EVALUATIONS):
        return
    trained_on = None
    if run:
        description = RunFolder(run).description()
        trained_on = data_name(description["settings"], description["sources"]["sentences"])
    record: dict[str, Any] = {
        "model": run.as_posix() if run else str(checkpoint),
        "trained_on": trained_on,
        "data": gold.name,
        "split": gold.split,
        "gold_cues": gold_cues,
        "ensemble": ensemble,
    }
    # In its own run, a model's scores replace its earlier ones by whatever path it was named.
    identity = json.dumps(record | ({} if output_dir else {"model": ""}))
    label = re.sub(r"\W+", "_", f"{gold.name} {gold.split}", flags=re.ASCII).strip("_")[-60:]
    name = f"{label}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"
    path = folder / EVALUATION_PATTERN.replace("*", name)
    try:
        stored.write_json(path, VERSION, record | {"scores": report.to_json()})
    except NegjaxError as error:
        if output_dir:
            raise
        _log.warning("The scores are not kept for a report. Give --output_dir. %s", error)
    else:
        _log.info("The scores are kept in %s, where negjax report finds them.", folder)


def _finished_run(checkpoint: files.PathLike) -> Path | None:
    model = find_model(checkpoint)
    is_finished = all(stored.exists(model.parent / name) for name in (RUN, stored.RESULTS))
    return model.parent if model.name == IN_RUN and is_finished else None
