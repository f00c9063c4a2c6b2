"""The versioned JSON files of model and run folders, and the errors in reading such folders."""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from negjax import files, upgrade
from negjax.errors import NegjaxError

RUN_VERSION = 2  # The format version of the files in a training folder.
RESULTS = "results.json"
FLAGFILE = "train.flags"
_LIST_OF_NUMBERS = re.compile(r"\[\n[-+.e\d,\s]+\]")


def write_json(path: Path, version: int, content: Mapping[str, Any]) -> None:
    """Writes indented JSON, with each list of numbers on one line."""
    text = json.dumps({"format_version": version, **content}, indent=1, ensure_ascii=False)
    text = _LIST_OF_NUMBERS.sub(lambda match: "".join(match[0].split()), text)
    files.write_text(path, text + "\n")


def read_json(path: Path, version: int, *keys: str) -> dict[str, Any]:
    """Reads a file that `write_json` wrote, upgrades it to this version, and checks its keys."""
    try:
        content = json.loads(files.read_bytes(path))
    except (ValueError, RecursionError):
        content = None
    file_version = content.get("format_version") if isinstance(content, dict) else None
    is_version = type(file_version) is int and file_version >= 1
    if is_version and content["format_version"] > version:
        raise too_new(path, content["format_version"], version)
    if is_version and content["format_version"] < version:
        content = upgrade.json_file(path, content) | {"format_version": version}
    if not is_version or not all(key in content for key in keys):
        raise NegjaxError(
            f"{path}: this file is damaged, or was not written by negjax. Restore it from a copy."
        )
    return dict(content)


def exists(path: Path) -> bool:
    """Whether a path exists. Unlike `Path.exists`, it never takes a read error for absence.

    Raises:
        NegjaxError: If the operating system cannot say.
    """
    with reading(path), contextlib.suppress(FileNotFoundError, NotADirectoryError):
        path.stat()
        return True
    return False


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Reports an `OSError` in the block as a failure to read this path, or a file below it."""
    try:
        yield
    except OSError as error:
        raise unreadable(error.filename or path, error.strerror or error) from error


@contextlib.contextmanager
def writing(path: files.PathLike) -> Iterator[None]:
    """Reports an `OSError` in the block as a failure to write to this path."""
    try:
        yield
    except OSError as error:
        raise files.unwritable(path, error) from None


def too_new(path: Path, found: int, supported: int) -> NegjaxError:
    """Builds the error for a file that a later release wrote."""
    return NegjaxError(
        f"{path}: this is format version {found}, and this negjax reads version {supported}. "
        "Upgrade negjax."
    )


def unreadable(path: files.PathLike, cause: object) -> NegjaxError:
    """Builds the error for a failure to read, which says nothing about what the files hold."""
    return NegjaxError(
        f"{path}: cannot be read ({cause}). It may well be intact, so keep it. Check the "
        "permissions, the disk and the free memory, and try again."
    )


def load_error(folder: Path, error: Exception) -> NegjaxError:
    """Builds the error for a model that failed to load. A read error is not called damage."""
    if isinstance(error, OSError) and not isinstance(error, FileNotFoundError):
        return unreadable(error.filename or folder, error.strerror or error)
    return NegjaxError(f"{folder}: this model is damaged ({error}). Restore it from a copy.")
