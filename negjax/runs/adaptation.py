"""Keeps a warm-started model from forgetting, and measures whether it has.

A model may carry labelled general text in its `replay` folder, as the bundled model does. A warm
start mixes the training part into the user's data, and scores the development part before and
after.
"""

import random
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from negjax.annotation.sentence import Sentence
from negjax.datasets import Dataset
from negjax.runs import own_files
from negjax.runs.folder import RunFolder
from negjax.runs.manifest import STATUS_FOLDER, copy_model, find_model, has, set_content
from negjax.runs.settings import Settings

REPLAY_FOLDER = "replay"
REPLAY_FILES = {split: f"{REPLAY_FOLDER}/{split}.jsonl.xz" for split in ("train", "dev")}
# Given a model's folder and some splits, as sentences or as a file, it gives a score for each.
Scorer = Callable[[Path, dict[str, Any]], Mapping[str, float]]


def with_replay(
    data: Dataset, settings: Settings, read: Callable[[Path], list[Sentence]], subfolder: str = ""
) -> Dataset:
    """Adds `--replay` of the initial model's own training sentences to the training set."""
    path = _replay_file(settings, subfolder, "train")
    if not (path and settings.training.replay):
        return data
    sentences = read(path)
    sample = random.Random(0).sample(sentences, min(settings.training.replay, len(sentences)))
    source = f"{data.source}, and {len(sample):,} sentences of {settings.training.init_from}'s own"
    return Dataset(data.splits | {"train": data.splits["train"] + sample}, source)


def inherit_replay(settings: Settings, model: Path, subfolder: str = "") -> None:
    """Gives a warm-started model, or its part in a subfolder, the initial model's replay files."""
    if paths := [x for split in REPLAY_FILES if (x := _replay_file(settings, subfolder, split))]:
        own_files.copy(paths, paths[0].parents[1], model / subfolder)
        set_content(model / subfolder, REPLAY_FOLDER)


def inherit_statuses(settings: Settings, model: Path) -> None:
    """Gives a warm-started parser the initial model's status tagger, if that has one."""
    if _keeps_task(settings) and has(
        initial := find_model(settings.training.init_from), STATUS_FOLDER
    ):
        copy_model(initial / STATUS_FOLDER, model / STATUS_FOLDER)
        set_content(model, STATUS_FOLDER)


def compare(
    settings: Settings, data: Dataset, folder: RunFolder, score: Scorer, subfolder: str = ""
) -> dict[str, Any]:
    """Returns the entry of `results.json` that has the scores before and after a warm start."""
    if not settings.training.init_from:
        return {}
    splits: dict[str, Any] = {"dev": data.splits["dev"]}
    if general := _replay_file(settings, subfolder, "dev"):
        splits["general"] = general
    models = {"before": find_model(settings.training.init_from), "after": folder.model_path}
    return {"adaptation": {name: score(x / subfolder, splits) for name, x in models.items()}}


def _keeps_task(settings: Settings) -> bool:
    """Whether this is a warm start for negation, for which replayed sentences are labelled."""
    return bool(settings.training.init_from) and not settings.data.speculation


def _replay_file(settings: Settings, subfolder: str, split: str) -> Path | None:
    if not _keeps_task(settings):
        return None
    model = find_model(settings.training.init_from) / subfolder
    path = model / REPLAY_FILES[split]
    return path if path.is_file() and has(model, REPLAY_FOLDER) else None
