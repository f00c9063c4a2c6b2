"""The manifest, which makes a folder a model and names the system that can load it."""

import os
import sys
from pathlib import Path
from typing import Any

from negjax import files, stored
from negjax.annotation.system import System
from negjax.compilation_cache import cache_compilations
from negjax.config import PRECISIONS
from negjax.datasets import hub
from negjax.errors import NegjaxError, SettingsError
from negjax.systems import SYSTEMS, SystemSpec

MODEL_VERSION = 2  # The format version of all the files in a model folder.
IN_RUN = "model"  # The model folder's name within a training folder.
MANIFEST = "manifest.json"
STATUS_FOLDER = "statuses"  # The subfolder of a model that holds its status tagger, if any.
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
    for candidate in (folder / IN_RUN, folder):
        if stored.exists(candidate / MANIFEST):
            return candidate
    raise NegjaxError(f"{path}: there is no model here. Give the --output_dir of a training run.")


def read_manifest(folder: Path, *keys: str) -> dict[str, Any]:
    """Reads a model's manifest, which must have `system`, `needs` and these keys."""
    return stored.read_json(folder / MANIFEST, MODEL_VERSION, "system", "needs", *keys)


def write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    """Writes the manifest. This marks the folder as a model, so write the other files first."""
    stored.write_json(folder / MANIFEST, MODEL_VERSION, manifest)


def system_of(folder: Path) -> SystemSpec:
    """Returns the row of the system that a model belongs to."""
    name = read_manifest(folder)["system"]
    for spec in SYSTEMS:
        if name in (spec.name, *spec.submodels):
            return spec
    raise NegjaxError(f"{folder}: the system {name!r} is unknown. Upgrade negjax.")


def is_ensemble(folder: Path) -> bool:
    """Whether a model was exported to predict with the ensemble of its seeds."""
    return bool(read_manifest(folder).get("ensemble"))


def load_system(
    checkpoint: files.PathLike, ensemble: bool = False, precision: str = "auto"
) -> System:
    """Loads the trained system in a training folder or a model folder."""
    if precision not in PRECISIONS:
        raise SettingsError(
            f"--precision is {precision!r}, but must be one of {', '.join(PRECISIONS)}."
        )
    folder = find_model(checkpoint)
    spec = system_of(folder)
    # A program that has imported JAX itself keeps the JAX settings that it has.
    if spec.is_neural and "jax" not in sys.modules:
        cache_compilations()
    return spec.import_module().load(folder, ensemble or is_ensemble(folder), precision)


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
