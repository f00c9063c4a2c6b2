"""The JSON files in model and run folders, each of which states its format version."""

import json
import re
from pathlib import Path
from typing import Any

from negjax import files
from negjax.errors import NegjaxError

RUN_VERSION = 1  # The format version of the files in a training folder.
RESULTS = "results.json"
_LIST_OF_NUMBERS = re.compile(r"\[\n[-+.e\d,\s]+\]")


def write_json(path: Path, version: int, content: dict[str, Any]) -> None:
    """Writes indented JSON, with each list of numbers on one line."""
    text = json.dumps({"format_version": version, **content}, indent=1, ensure_ascii=False)
    text = _LIST_OF_NUMBERS.sub(lambda match: "".join(match[0].split()), text)
    files.write_text(path, text + "\n")


def read_json(path: Path, version: int, *keys: str) -> dict[str, Any]:
    """Reads a file that `write_json` wrote, and checks that it has this version and these keys."""
    try:
        content = json.loads("\n".join(files.read_lines(path)))
    except (ValueError, RecursionError):
        content = None
    file_version = content.get("format_version") if isinstance(content, dict) else None
    if isinstance(file_version, int) and file_version != version:
        raise NegjaxError(
            f"{path}: this is format version {file_version}, and this negjax reads version "
            f"{version}. Upgrade negjax."
        )
    if file_version != version or not all(key in content for key in keys):
        raise NegjaxError(
            f"{path}: this file is damaged, or was not written by negjax. Restore it from a copy."
        )
    return dict(content)
