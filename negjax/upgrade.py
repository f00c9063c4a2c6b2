"""Upgrades the contents of a file of format version 1 to the current version, as it is read.

The stored file is not changed. A file that is not listed here has the same keys in both versions.
"""

from typing import Any


def from_version_1(name: str, content: dict[str, Any]) -> dict[str, Any]:
    """Returns what the file of this name would hold if it were written today."""
    if name == "manifest.json" and "seeds" in content:
        # A neural model predicted in its device's native precision, however it was trained.
        return {"precision": "native"} | content
    return content
