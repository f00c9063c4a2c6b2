"""The file that makes a folder a model, and says which system it is of."""

from pathlib import Path
from typing import Any

from negjax import files, stored
from negjax.errors import NegjaxError

MODEL_VERSION = 1  # Of all the files in a model folder.
IN_RUN = "model"  # That folder's name within a training folder.
MANIFEST = "manifest.json"
BUNDLED = "bundled"  # The name of the model within the package.


def find_model(path: files.PathLike) -> Path:
    """The model in a training folder, or in a model folder moved out of one."""
    if path == BUNDLED:
        return Path(__file__).parents[1] / BUNDLED
    for candidate in (files.expanded(path) / IN_RUN, files.expanded(path)):
        if (candidate / MANIFEST).is_file():
            return candidate
    raise NegjaxError(f"{path}: there is no model here. Give the --output_dir of a training run.")


def read_manifest(folder: Path, *keys: str) -> dict[str, Any]:
    """A model's manifest, which must have these keys."""
    return stored.read_json(folder / MANIFEST, MODEL_VERSION, "system", "needs", *keys)


def write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    """Marks a folder as a model, so call this last."""
    stored.write_json(folder / MANIFEST, MODEL_VERSION, manifest)
