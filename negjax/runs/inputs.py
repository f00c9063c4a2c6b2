"""Knows a run's vectors, encoders, pipeline and initial models by content, and not by path."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from negjax import datasets, files
from negjax.datasets import encoders, glove, hub
from negjax.errors import NegjaxError, SettingsError
from negjax.models.manifest import find_model, model_digest, pipeline_of, read_manifest
from negjax.runs.results import Description
from negjax.runs.settings import Settings
from negjax.spacy_input import ATTRIBUTES, load_pipeline

DATA = ("dataset", "train_file", "dev_file", "test_file")  # Fingerprints identify what they name.
MODELS = ("init_from", "cue_checkpoint", "reuse", "parser")
_ENCODERS = ("encoder", "cue_encoder")
INPUTS = ("vectors", "spacy", *_ENCODERS, *MODELS)
# The hash of each input, by its flag. It is empty for no input, and None if it is not known.
Digests = Mapping[str, str | None]


def _in_use(settings: Settings) -> dict[str, str]:
    """Returns the inputs that a run reads. A warm start has its model's vectors and encoders."""
    values = settings.flat()
    unread = {"vectors", *_ENCODERS} if values.get("init_from") else set()
    unread |= {"cue_encoder"} if values.get("gold_cues") else set()
    return {name: values[name] for name in INPUTS if values.get(name) and name not in unread}


def pinned(settings: Settings, recorded: Mapping[str, Any]) -> Settings:
    """Adds a commit to each input from the Hugging Face hub, so that it cannot change.

    If `recorded` has the settings of a run that began with the same name, its commit is kept.
    """
    pins = {}
    for name, value in _in_use(settings).items():
        earlier = recorded.get(name, "")
        is_default_glove = value == "auto" and hub.without_commit(earlier) == "glove" != earlier
        if value in (earlier, hub.without_commit(earlier)) or is_default_glove:
            pins[name] = earlier
        elif name == "vectors":
            pins[name] = glove.pinned_vectors(settings.data)
        elif name in _ENCODERS:
            pins[name] = encoders.pinned_encoder(value)
        elif hub.SCHEME.match(value):
            pins[name] = hub.at_commit(value, find_model(value))
    return settings.changed(**pins)


def digests(settings: Settings, recorded: Description | None = None) -> Digests:
    """Hashes each input. Given a run's description, it spares the download of what that pinned."""
    found: dict[str, str | None] = {name: "" for name in INPUTS if name in settings.flat()}
    for name, value in _in_use(settings).items():
        is_recorded = recorded and recorded["settings"].get(name) == value
        if recorded and is_recorded and hub.without_commit(value) != value:
            found[name] = recorded["inputs"].get(name)
            continue
        try:
            found[name] = _digest(name, value, settings)
        except NegjaxError:  # A run that resumes has a copy, and a new one reports this itself.
            found[name] = None
    return found


def _digest(name: str, value: str, settings: Settings) -> str | None:
    if name in MODELS:
        return model_digest(find_model(value))
    if name == "spacy":  # Its description has its version, its labels and its scores.
        meta = json.dumps(load_pipeline(settings.for_manifest()["spacy"]).meta, sort_keys=True)
        return hashlib.sha256(meta.encode()).hexdigest()
    if name in _ENCODERS:
        hashes = (files.sha256(encoders.encoder_file(value, x)) for x in encoders.FILES)
        return hashlib.sha256("".join(hashes).encode()).hexdigest()
    path, _ = glove.find_vectors(settings.data)
    if path is None:
        return ""
    is_file = files.expanded(path).is_file()  # A pipe can be read only once.
    return files.content_sha256(path, zip_member=glove.ZIP_MEMBER) if is_file else None


def changed_inputs(run: Description, settings: Settings, given: Digests) -> dict[str, str]:
    """Returns the flags of a run's description whose content differs from the `given` inputs.

    Where either hash is unknown, the names decide.
    """
    changed = {}
    for name, digest in given.items():
        earlier = run["settings"].get(name, "")
        if digest is None or run["inputs"].get(name) is None:
            is_same = os.path.normpath(str(earlier)) == os.path.normpath(str(settings.flat()[name]))
        else:
            is_same = digest == run["inputs"][name]
        if not is_same:
            changed[name] = earlier
    return changed


def check_pipelines(settings: Settings) -> None:
    """Refuses to copy a model whose lemmas, tags or trees came from elsewhere than this run's."""
    for name, value in _in_use(settings).items():
        if name in ("cue_checkpoint", "reuse"):
            model = find_model(value)
            reads_annotation = set(read_manifest(model)["needs"]).intersection(ATTRIBUTES)
            if reads_annotation and (own := pipeline_of(model)) != settings.for_manifest()["spacy"]:
                how = f"with --spacy={own}" if own else "without --spacy"
                raise SettingsError(f"--{name}={value} was trained {how}. Train this run so too.")


def paths_of(settings: Settings) -> list[Path]:
    """Returns the files and folders that a run reads, or the names that would be such."""
    data = settings.data
    listed = filter(None, (data.train_file, data.dev_file, data.test_file))
    paths = [files.expanded(path) for value in listed for path in datasets.paths_in(value)]
    for name, value in _in_use(settings).items():
        paths.append(find_model(value) if name in MODELS else files.expanded(value))
    return paths
