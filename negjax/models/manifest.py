"""The manifest, which makes a folder a model, and names its system and all its files.

`contents` lists the model's files and subfolders, and `weights` its checkpoints in `best/`, with
the newest first. Anything else in the folder, such as what is left of a model that this one was
copied over, is no part of the model.
"""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from negjax import files, stored
from negjax.annotation.system import System
from negjax.config import PRECISIONS, LanguageSettings
from negjax.datasets import hub
from negjax.errors import NegjaxError, SettingsError
from negjax.models import own_files
from negjax.spacy_input import not_supplied
from negjax.systems import SYSTEMS, SystemSpec
from negjax.version import VERSION

MODEL_VERSION = 2  # The format version of all the files in a model folder.
IN_RUN = "model"  # The model folder's name within a training folder.
MANIFEST = "manifest.json"
WEIGHTS_FOLDER = "best"
STATUS_FOLDER = "statuses"  # The subfolder of a model that holds its status tagger, if any.
REPLAY_FOLDER = "replay"  # The subfolder with some of the bundled model's training sentences.
VECTORS = "vectors.npy"
BUNDLED = "bundled"  # The name of the model that comes with the package.
COPIED = "copied"  # This key marks the manifest of a pass that came from `--cue_checkpoint`.


def find_model(path: files.PathLike) -> Path:
    """Returns the model folder in a training folder, or the path itself if it is a model folder.

    The address `hf://OWNER/NAME` stands for a local copy of that repository.
    """
    if path == BUNDLED:
        return Path(__file__).parents[1] / BUNDLED
    address = os.fspath(path)
    folder = hub.folder_from_hub(address) if hub.SCHEME.match(address) else files.expanded(path)
    if stored.exists(folder / IN_RUN / MANIFEST):
        check_results_are_of_model(folder)
        return folder / IN_RUN
    if stored.exists(folder / MANIFEST):
        return folder
    raise NegjaxError(f"{path}: there is no model here. Give the --output_dir of a training run.")


def check_results_are_of_model(run: Path) -> None:
    """Refuses a training folder whose scores are those of other weights than its model has."""
    try:
        results = stored.read_json(run / stored.RESULTS, stored.RUN_VERSION, "model")
    except NegjaxError:  # Then there are no scores that could be taken for this model's.
        return
    if results["model"] not in (None, model_digest(run / IN_RUN)):
        raise NegjaxError(
            f"{run}: its {stored.RESULTS} has the scores of other weights than those in {IN_RUN}/, "
            "as after one run was copied over another. Restore the folder from one run. To use "
            f"the weights without any scores, move {IN_RUN}/ out of it."
        )


def read_manifest(folder: Path, *keys: str) -> dict[str, Any]:
    """Reads a model's manifest, which must have `system`, `needs` and these keys."""
    manifest = stored.read_json(folder / MANIFEST, MODEL_VERSION, "system", "needs", *keys)
    contents, weights = manifest.setdefault("contents", []), manifest.get("weights", [])
    if not (
        isinstance(contents, list)
        and isinstance(weights, list)
        and all(isinstance(name, str) for name in contents)
        and all(isinstance(x, dict) and x.keys() == {"checkpoint", "crc32"} for x in weights)
    ):
        raise NegjaxError(f"{folder}: this model is damaged. Restore it from a copy.")
    return manifest


def write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    """Writes the manifest. This marks the folder as a model, so write the other files first."""
    stored.write_json(folder / MANIFEST, MODEL_VERSION, manifest | {"negjax_version": VERSION})


def update_manifest(folder: Path, **changes: Any) -> None:
    """Changes some keys of a manifest."""
    write_manifest(folder, read_manifest(folder) | changes)


def has(folder: Path, name: str) -> bool:
    """Whether a file or subfolder is among a model's contents."""
    return name in read_manifest(folder)["contents"]


def set_content(folder: Path, name: str, is_listed: bool = True) -> None:
    """Adds a file or subfolder to a model's contents, or takes it out of them."""
    contents = set(read_manifest(folder)["contents"]) - {name}
    update_manifest(folder, contents=sorted(contents | {name} if is_listed else contents))


def _entries(folder: Path) -> list[Path]:
    """Returns the files and subfolders that a model's manifests name, those of its parts too."""
    manifest = read_manifest(folder)
    entries = [folder / WEIGHTS_FOLDER / str(x["checkpoint"]) for x in manifest.get("weights", ())]
    for name in manifest["contents"]:
        is_part = name in own_files.PARTS and stored.exists(folder / name / MANIFEST)
        entries += _entries(folder / name) if is_part else [folder / name]
    return [*entries, folder / MANIFEST]


def missing_files(folder: Path) -> list[Path]:
    """Returns those of a model's files and subfolders that are not there."""
    entries = _entries(folder) if stored.exists(folder / MANIFEST) else [folder / MANIFEST]
    return [path for path in entries if not stored.exists(path)]


def copy_model(source: Path, target: Path, without: str = "") -> None:
    """Copies the files that a model's manifests name, except for one subfolder."""
    if missing := missing_files(source):
        raise NegjaxError(f"{missing[0]}: this part of the model is missing. Restore it.")
    own = own_files.own_files(source, own_files.OF_MODEL)
    paths = [path for entry in _entries(source) for path in own if path.is_relative_to(entry)]
    own_files.copy((x for x in paths if x.relative_to(source).parts[0] != without), source, target)
    if without:
        set_content(target, without, is_listed=False)
    if (holder := vectors_path(source).parent) != source:
        own_files.copy([holder / VECTORS], holder, target)
        set_content(target, VECTORS)


def vectors_path(folder: Path) -> Path:
    """Returns a network's word vectors. A part that lists none shares those of the whole model."""
    is_shared = "seeds" in read_manifest(folder) and not has(folder, VECTORS)
    return (folder.resolve().parent if is_shared else folder) / VECTORS


def share_vectors(folder: Path) -> None:
    """Keeps one copy of the word vectors for all of a model's parts that have the same."""
    for part in (folder / name for name in own_files.PARTS if has(folder, name)):
        if not has(part, VECTORS):
            continue
        if not has(folder, VECTORS):
            own_files.copy([part / VECTORS], part, folder)
            set_content(folder, VECTORS)
        if files.sha256(part / VECTORS) == files.sha256(folder / VECTORS):
            set_content(part, VECTORS, is_listed=False)
            (part / VECTORS).unlink()


def model_digest(folder: Path) -> str:
    """Returns a hash that identifies a model by its weights, wherever it is."""
    manifest = read_manifest(folder)
    parts = [x for x in own_files.PARTS if x in manifest["contents"]]
    identity = [
        [x["crc32"] for x in manifest.get("weights", ())[:1]],
        manifest.get("sha256"),
        manifest.get("chosen_seed"),
        bool(manifest.get("ensemble")),
        [stored.exists(folder / x / MANIFEST) and model_digest(folder / x) for x in parts],
    ]
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()


def system_of(folder: Path) -> SystemSpec:
    """Returns the row of the system that a model belongs to."""
    name = read_manifest(folder)["system"]
    for spec in SYSTEMS:
        if name in (spec.name, *spec.submodels):
            return spec
    raise NegjaxError(f"{folder}: the system {name!r} is unknown. Upgrade negjax.")


def language_of(folder: Path) -> str:
    """Returns the language by whose rules a model splits raw text."""
    return str(read_manifest(folder).get("language", LanguageSettings.language))


def pipeline_of(folder: Path) -> str:
    """Returns the spaCy pipeline that annotates a model's input, or "" if there is none."""
    return str(read_manifest(folder).get("spacy", ""))


def needs_of(folder: Path) -> tuple[str, ...]:
    """Returns the annotation that a user must give a model, besides the words."""
    needs = read_manifest(folder)["needs"]
    return not_supplied(needs) if pipeline_of(folder) else tuple(needs)


def is_ensemble(folder: Path) -> bool:
    """Whether a model was exported to predict with the ensemble of its seeds."""
    return bool(read_manifest(folder).get("ensemble"))


def load_system(
    checkpoint: files.PathLike,
    ensemble: bool = False,
    precision: str = "auto",
    seed: int | None = None,
) -> System:
    """Loads the trained system in a training folder or a model folder.

    If the system has this `seed`, that is used in place of its chosen seed.
    """
    if precision not in PRECISIONS:
        raise SettingsError(
            f"--precision is {precision!r}, but must be one of {', '.join(PRECISIONS)}."
        )
    folder = find_model(checkpoint)
    load = resolve_name(system_of(folder).load)
    if seed is not None and seed in _own_seeds(folder):
        return load(folder, True, precision).of_seed(seed)
    return load(folder, ensemble or is_ensemble(folder), precision)


def _own_seeds(folder: Path) -> list[int]:
    """The seeds of a neural system. Those of a parser with several passes are in its last."""
    manifest = read_manifest(folder)
    if "seeds" not in manifest and "scopes" in manifest["contents"]:
        manifest = read_manifest(folder / "scopes")
    return list(manifest.get("seeds", ()))


def seeds_of_model(folder: Path) -> list[int]:
    """Returns the seeds of a model's parser, and those of any status tagger within it."""
    parts = [folder, *[folder / STATUS_FOLDER] * has(folder, STATUS_FOLDER)]
    return sorted({seed for part in parts for seed in _own_seeds(part)})


def check_seed(seed: int, seeds: Sequence[int]) -> None:
    """Raises an error unless `seed` is one of a model's `seeds`."""
    if seed not in seeds:
        own = f"the seeds {', '.join(map(str, seeds))}" if seeds else "no seeds"
        raise SettingsError(f"--seed is {seed}, but this model has {own}.")


def taking_gold_cues(folder: Path) -> Path:
    """Returns the part of a model that resolves given cues: all of it, or its pass for scopes."""
    manifest = read_manifest(folder)
    if "cues" in manifest["needs"]:
        return folder
    if manifest["system"] != "two_pass":
        raise SettingsError(
            f"{folder}: this model cannot be given its cues. Use a two-pass parser, or a model "
            "that was trained with --gold_cues."
        )
    return folder / "scopes"
