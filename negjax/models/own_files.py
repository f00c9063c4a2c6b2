"""Tells negjax's files in a model or a checkpoint folder from the user's, and moves only those."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from negjax import files, stored

PARTS = ("cues", "scopes", "statuses")  # The subfolders of a model that are models themselves.
# Checkpoint 7 has the file 7.unfinished beside it until it is whole.
UNFINISHED_SUFFIX = ".unfinished"
CHECKPOINT_ENTRIES = ("_CHECKPOINT_METADATA", "commit_success.txt", "orbax.checkpoint", "state")

_IN_PART = rf"(({'|'.join(PARTS)})/)*"
_CHECKPOINT = rf"\d+/({'|'.join(CHECKPOINT_ENTRIES)}|state/.+)|\d+\{UNFINISHED_SUFFIX}"
_CHECKPOINT += r"|\d+\.orbax-checkpoint-tmp/.+"  # Format version 1 wrote a checkpoint there first.
_VERSIONED = ("manifest.json", "vocabulary.json", "calibration.json")
OF_MODEL = re.compile(
    rf"{_IN_PART}({'|'.join(_VERSIONED)}|vectors\.npy|(scope|event)\.crfsuite|best/({_CHECKPOINT})"
    r"|encoder/(architecture\.json|tokenizer\.json|subwords\.npy)|replay/(train|dev)\.jsonl\.xz)"
)
OF_CHECKPOINTS = re.compile(rf"{_IN_PART}({_CHECKPOINT}|\d+\.crf)")


def named_like_own(folder: Path, pattern: re.Pattern[str]) -> list[Path]:
    """Returns the files below a folder whose paths from there match, sorted."""
    return sorted(x for x in _walk(folder) if pattern.fullmatch(x.relative_to(folder).as_posix()))


def is_from_negjax(path: Path) -> bool:
    """Whether a file with one of our names has our content. Other programs use the JSON names."""
    if path.name not in _VERSIONED:
        return True
    with stored.reading(path):
        return b'"format_version"' in path.read_bytes()


def own_files(folder: Path, pattern: re.Pattern[str]) -> list[Path]:
    """Returns the files below a folder that negjax wrote."""
    return list(filter(is_from_negjax, named_like_own(folder, pattern)))


def remove(paths: Iterable[Path], top: Path) -> None:
    """Removes files, and then any folders below `top` that this leaves empty."""
    for path in paths:
        with stored.writing(path):
            path.unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # The first folder that is not empty ends this.
            for parent in path.relative_to(top).parents[:-1]:
                (top / parent).rmdir()


def copy(paths: Iterable[Path], source: Path, target: Path) -> None:
    """Copies files below `source` to the same places below `target`. The copies are writable."""
    for path in paths:
        with stored.reading(path):
            original = path.open("rb")
        with original, files.atomic_write(target / path.relative_to(source)) as stream:
            shutil.copyfileobj(original, stream)


def move(paths: Iterable[Path], source: Path, target: Path) -> None:
    """Moves files below `source` to the same places below `target`, one by one."""
    for path in paths:
        destination = target / path.relative_to(source)
        with stored.writing(destination):
            destination.parent.mkdir(parents=True, exist_ok=True)
            path.replace(destination)
        remove([path], source.parent)


def _walk(folder: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            raise stored.unreadable(error.filename, error.strerror)

    for parent, _, names in os.walk(folder, onerror=fail):
        yield from (Path(parent, name) for name in names)
