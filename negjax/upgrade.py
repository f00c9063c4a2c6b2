"""Upgrades the contents of a file of format version 1 to the current version, as it is read.

The stored file is not changed. What is not listed here is the same in both versions.
"""

import re
from typing import Any

_MASKED = "optimiser.0.inner_state."  # How version 1 named an optimiser that skips frozen weights.


def json_file(name: str, content: dict[str, Any]) -> dict[str, Any]:
    """Returns what the JSON file of this name would hold if it were written today."""
    if name == "manifest.json" and "seeds" in content:
        # A neural model predicted in its device's native precision, however it was trained.
        return {"precision": "native"} | content
    return content


def checkpoint(arrays: dict[str, Any]) -> dict[str, Any]:
    """Takes any frozen modules out of a training state. The model's best weights have them too."""
    if not any(name.startswith(_MASKED) for name in arrays):
        return arrays
    modules = {name.split(".")[1] for name in arrays if name.startswith("params.")}
    frozen = {x for x in modules if not any(f"{_MASKED}2.nu.{x}." in name for name in arrays)}
    # The running average follows four steps of the optimiser, and a fifth for a trained encoder.
    average = f"optimiser.{4 if 'encoder' in frozen else 5}."
    upgraded = {}
    for name, array in arrays.items():
        weight = re.match(r"(?:params|optimiser\.1\.weights)\.(\w+)", name)
        if not (weight and weight[1] in frozen):
            upgraded[name.replace("optimiser.1.", average).replace(_MASKED, "optimiser.")] = array
    return upgraded
