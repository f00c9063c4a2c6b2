"""Keeps a warm-started model from forgetting, and measures whether it has.

A model may carry labelled general text in its `replay` folder, as the bundled model does. A warm
start mixes the training part into the user's data, and scores the development part before and
after.
"""

import random
from dataclasses import replace
from pathlib import Path

from negjax.datasets import Dataset
from negjax.models import own_files
from negjax.models.manifest import (
    REPLAY_FOLDER,
    STATUS_FOLDER,
    copy_model,
    find_model,
    has,
    load_system,
    pipeline_of,
    set_content,
)
from negjax.runs.settings import Settings
from negjax.spacy_input import with_pipeline
from negjax.tasks import Task

REPLAY_FILES = {split: f"{REPLAY_FOLDER}/{split}.jsonl.xz" for split in ("train", "dev")}


def with_replay(data: Dataset, settings: Settings, task: Task) -> Dataset:
    """Adds `--replay` of the initial model's own training sentences to the training set."""
    path = _replay_files(settings).get("train")
    if not (path and settings.training.replay):
        return data
    sentences = task.read(path, settings.data)
    sample = random.Random(0).sample(sentences, min(settings.training.replay, len(sentences)))
    source = f"{data.source}, and {len(sample):,} sentences of {settings.training.init_from}'s own"
    own = data.splits["train"]
    repeats = max(min(len(sample) // (2 * len(own)), settings.training.max_repeats), 1)
    splits = data.splits | {"train": own * repeats + sample}
    return replace(data, splits=splits, source=source, is_altered=True)


def inherit(settings: Settings, model: Path) -> None:
    """Gives a warm-started model what the initial one has besides: replay files and statuses."""
    if paths := list(_replay_files(settings).values()):
        own_files.copy(paths, paths[0].parents[1], model)
        set_content(model, REPLAY_FOLDER)
    if (initial := _initial_model(settings)) and has(initial, STATUS_FOLDER):
        copy_model(initial / STATUS_FOLDER, model / STATUS_FOLDER)
        set_content(model, STATUS_FOLDER)


def compare(
    settings: Settings, data: Dataset, model: Path, task: Task
) -> dict[str, dict[str, float]]:
    """Returns the main measure before and after a warm start, on the user's and on general text."""
    splits = {"dev": data.gold["dev"]}
    if general := _replay_files(settings).get("dev"):
        splits["general"] = task.read(general, settings.data)
    initial = find_model(settings.training.init_from) / settings.spec.subfolder
    folders = {"before": initial, "after": model}
    systems = {x: with_pipeline(load_system(y), pipeline_of(model)) for x, y in folders.items()}
    return {
        when: {
            name: task.score(gold, system.resolve(gold))["measures"][task.main_measure]
            for name, gold in splits.items()
        }
        for when, system in systems.items()
    }


def _initial_model(settings: Settings) -> Path | None:
    """Returns the model of a warm start, unless that is for speculation, which it never learned."""
    if settings.training.init_from and not settings.data.speculation:
        return find_model(settings.training.init_from) / settings.spec.subfolder
    return None


def _replay_files(settings: Settings) -> dict[str, Path]:
    if not ((initial := _initial_model(settings)) and has(initial, REPLAY_FOLDER)):
        return {}
    return {
        split: initial / name for split, name in REPLAY_FILES.items() if (initial / name).is_file()
    }
