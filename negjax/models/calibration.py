"""Reads and writes the file in a model folder that calibrates the model's probabilities."""

import math
from pathlib import Path

from negjax import stored
from negjax.errors import NegjaxError
from negjax.models.manifest import MODEL_VERSION, has, set_content

_FILE = "calibration.json"


def write_calibration(folder: Path, **parameters: float) -> None:
    """Stores the parameters that were fitted on the development set."""
    stored.write_json(folder / _FILE, MODEL_VERSION, parameters)
    set_content(folder, _FILE)


def remove_calibration(folder: Path) -> None:
    """Removes any calibration, for weights that it was not fitted to."""
    set_content(folder, _FILE, is_listed=False)
    (folder / _FILE).unlink(missing_ok=True)


def read_calibration(folder: Path, *names: str) -> list[float] | None:
    """Returns the named parameters, or None if the model has not been calibrated."""
    if not has(folder, _FILE):
        return None
    content = stored.read_json(folder / _FILE, MODEL_VERSION, *names)
    values = [content[name] for name in names]
    if not all(isinstance(x, int | float) and math.isfinite(x) for x in values):
        raise NegjaxError(f"{folder / _FILE}: this file is damaged. Restore it from a copy.")
    return values
