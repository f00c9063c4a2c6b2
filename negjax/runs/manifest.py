"""The manifest, which makes a folder a model and names the system that can load it."""

import sys
from pathlib import Path
from typing import Any

from negjax import files, stored
from negjax.annotation.system import System
from negjax.compilation_cache import cache_compilations
from negjax.errors import NegjaxError
from negjax.systems import SYSTEMS

MODEL_VERSION = 1  # The format version of all the files in a model folder.
IN_RUN = "model"  # The model folder's name within a training folder.
MANIFEST = "manifest.json"
STATUS_FOLDER = "statuses"  # The subfolder of a model that holds its status tagger, if any.
BUNDLED = "bundled"  # The name of the model that comes with the package.


def find_model(path: files.PathLike) -> Path:
    """Returns the model folder in a training folder, or the path itself if it is a model folder."""
    if path == BUNDLED:
        return Path(__file__).parents[1] / BUNDLED
    for candidate in (files.expanded(path) / IN_RUN, files.expanded(path)):
        if stored.exists(candidate / MANIFEST):
            return candidate
    raise NegjaxError(f"{path}: there is no model here. Give the --output_dir of a training run.")


def read_manifest(folder: Path, *keys: str) -> dict[str, Any]:
    """Reads a model's manifest, which must have `system`, `needs` and these keys."""
    return stored.read_json(folder / MANIFEST, MODEL_VERSION, "system", "needs", *keys)


def write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    """Writes the manifest. This marks the folder as a model, so write the other files first."""
    stored.write_json(folder / MANIFEST, MODEL_VERSION, manifest)


def load_system(checkpoint: files.PathLike, ensemble: bool = False) -> System:
    """Loads the trained system in a training folder or a model folder."""
    folder = find_model(checkpoint)
    name = read_manifest(folder)["system"]
    for spec in SYSTEMS:
        if name in (spec.name, *spec.submodels):
            # A program that has imported JAX itself keeps the JAX settings that it has.
            if spec.is_neural and "jax" not in sys.modules:
                cache_compilations()
            return spec.import_module().load(folder, ensemble)
    raise NegjaxError(f"{folder}: the system {name!r} is unknown. Upgrade negjax.")
