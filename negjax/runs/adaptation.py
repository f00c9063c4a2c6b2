"""Keeps a warm-started model from forgetting, and measures whether it has.

A model may carry labelled general text in its `replay` folder, as the bundled model does. A warm
start mixes the training part into the user's data, and scores the development part before and
after.
"""

import random
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from negjax import files
from negjax.annotation.sentence import Sentence
from negjax.datasets import Dataset
from negjax.runs.folder import RunFolder
from negjax.runs.manifest import find_model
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


def inherit(settings: Settings, model: Path, *subfolders: str) -> None:
    """Copies into a warm-started model those of these subfolders that the initial model has."""
    for name in subfolders if _keeps_task(settings) else ():
        if (source := find_model(settings.training.init_from) / name).is_dir():
            copy_folder(source, model / name)


def copy_folder(source: Path, target: Path, without: str = "") -> None:
    """Copies a folder, except for one subfolder. The copy is writable even if the source is not."""
    for path in sorted(source.rglob("*")):
        relative = path.relative_to(source)
        if path.is_file() and relative.parts[0] != without:
            with files.atomic_write(target / relative) as stream, path.open("rb") as original:
                shutil.copyfileobj(original, stream)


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
    path = find_model(settings.training.init_from) / subfolder / REPLAY_FILES[split]
    return path if path.is_file() else None
