"""Scores a trained model on any corpus, and keeps the scores for the train-by-test matrix."""

import hashlib
import json
import logging
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from negjax import datasets, files, stored
from negjax.annotation.conventions import Conventions
from negjax.annotation.sentence import Sentence
from negjax.config import DataSettings
from negjax.errors import NegjaxError, SettingsError
from negjax.models.manifest import BUNDLED, find_model, model_digest
from negjax.runs.folder import EVALUATION_PATTERN, EVALUATIONS, RunFolder
from negjax.runs.results import data_name, training_data
from negjax.scoring.report import Report, score

VERSION = 2  # The format version of a file of scores.
KEYS = (
    *("model", "digest", "trained_on", "data", "fingerprint", "split"),
    *("gold_cues", "ensemble", "scores"),
)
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
        name = data_name(vars(settings), data.is_altered)
        return cls(data.splits[split], name, split, datasets.conventions_of(settings.datasets))


def evaluate(predicted: Sequence[Sentence], gold: Gold) -> Report:
    """Scores a prediction. Events and affixes do not count against a corpus that marks none."""
    pairs = zip(predicted, gold.sentences, strict=True)
    return score(gold.sentences, [gold.conventions.apply(*pair) for pair in pairs])


def check_task(checkpoint: files.PathLike, gold: Gold, speculation: bool) -> None:
    """Refuses to score a model that finds negation on speculation, or the reverse.

    A user's own file may hold either kind of cue without saying so.
    """
    run = RunFolder.of_model(checkpoint)
    if run or checkpoint == BUNDLED:
        settings = run.description()["settings"] if run else {}
        is_model_known = settings.get("speculation") or not settings.get("train_file")
        is_gold_known = speculation or gold.split
        if is_model_known and is_gold_known and bool(settings.get("speculation")) != speculation:
            found, scored = ("negation", "speculation")[:: 1 if speculation else -1]
            remedy = "Leave out" if speculation else "Add"
            raise SettingsError(
                f"{checkpoint}: this model finds {found}, but would be scored on {scored}. "
                f"{remedy} --speculation."
            )


def keep_scores(
    report: Report,
    gold: Gold,
    checkpoint: files.PathLike,
    output_dir: files.PathLike | None,
    *,
    gold_cues: bool,
    ensemble: bool,
    seed: int | None,
) -> None:
    """Writes the scores into `output_dir`, or else into the model's run if that has finished."""
    run = RunFolder.of_model(checkpoint)
    results = run.results() if run and run.is_finished() else None
    if output_dir:
        folder = files.expanded(output_dir)
    elif run and results:
        folder = run.path / EVALUATIONS
    else:
        return
    record: dict[str, Any] = {
        "model": run.path.as_posix() if run else str(checkpoint),
        "digest": model_digest(find_model(checkpoint)),
        "trained_on": results and training_data(results),
        "data": gold.name,
        "fingerprint": datasets.fingerprint(gold.sentences),
        "split": gold.split,
        "gold_cues": gold_cues,
        "ensemble": ensemble,
    }
    record |= {} if seed is None else {"seed": seed}
    # A model's scores on some data replace its earlier ones, by whatever path it was named.
    identity = json.dumps(record | {"model": ""})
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
