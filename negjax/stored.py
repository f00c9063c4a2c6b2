"""The JSON files in model and run folders, each of which states its format version."""

import json
import re
from pathlib import Path
from typing import Any

from negjax import files
from negjax.errors import NegjaxError

RUN_VERSION = 1  # Of the files in a training folder.
RESULTS = "results.json"
_LIST_OF_NUMBERS = re.compile(r"\[\n[-+.e\d,\s]+\]")


def write_json(path: Path, version: int, content: dict[str, Any]) -> None:
    """Writes indented JSON, with each list of numbers on one line."""
    text = json.dumps({"format_version": version, **content}, indent=1, ensure_ascii=False)
    text = _LIST_OF_NUMBERS.sub(lambda match: "".join(match[0].split()), text)
    files.write_text(path, text + "\n")


def read_json(path: Path, version: int, *keys: str) -> dict[str, Any]:
    """Reads what `write_json` wrote, which must have this version and these keys."""
    try:
        content = json.loads("\n".join(files.read_lines(path)))
    except (ValueError, RecursionError):
        content = None
    found = content.get("format_version") if isinstance(content, dict) else None
    if isinstance(found, int) and found != version:
        raise NegjaxError(
            f"{path}: this is format version {found}, and this negjax reads version {version}. "
            "Upgrade negjax."
        )
    if found != version or not all(key in content for key in keys):
        raise NegjaxError(f"{path}: this file is damaged, or not negjax's. Restore it from a copy.")
    return dict(content)
