"""Writes files atomically, so that a failure leaves the old file and never half of a new one."""

import contextlib
import os
import shutil
import stat
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from negjax.errors import NegjaxError
from negjax.files.paths import COMPRESSIONS, PathLike, expanded


@contextlib.contextmanager
def atomic_write(path: PathLike) -> Iterator[IO[bytes]]:
    """Opens a temporary file for writing, which replaces `path` only once it is complete.

    A file that is replaced keeps its permissions. They apply to the temporary file too.
    """
    target = expanded(path)
    try:
        if target.exists() and not target.is_file():  # A pipe or a device cannot be replaced.
            with target.open("wb") as stream:
                yield stream
            return
        target = target.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{uuid.uuid4().hex}.partial")
        is_replacing = target.exists()
        try:
            partial.touch(0o600 if is_replacing else 0o666)
            with partial.open("wb") as stream:
                if is_replacing:
                    _copy_permissions(target, partial)
                yield stream
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise unwritable(path, error) from None


@contextlib.contextmanager
def new_folder(path: PathLike) -> Iterator[Path]:
    """Gives a temporary folder, whose files appear at `path` only once all have been written.

    Raises:
        NegjaxError: If `path` is not a new or empty folder, since it may hold someone's work.
    """
    target = expanded(path).resolve()
    try:
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise NegjaxError(
                f"{path}: this is not a new or empty folder, and nothing in it is to be "
                "overwritten. Choose another place."
            )
        target.parent.mkdir(parents=True, exist_ok=True)
        beside = target if target.exists() else target.parent
        with tempfile.TemporaryDirectory(".partial", ".", beside) as temporary:
            partial = Path(temporary, "folder")
            partial.mkdir()
            yield partial
            if beside == target:  # It keeps its permissions, and may be the working directory.
                for entry in partial.iterdir():
                    shutil.move(entry, target / entry.name)
            else:
                shutil.move(partial, target)  # It copies where a folder cannot be renamed.
    except OSError as error:
        raise unwritable(path, error) from None


def _copy_permissions(old: Path, new: Path) -> None:
    """Copies a file's mode and access control list, and its group and owner if that is allowed."""
    status = old.stat()
    if hasattr(os, "chown"):
        with contextlib.suppress(OSError):
            os.chown(new, -1, status.st_gid)
            os.chown(new, status.st_uid, -1)
    with contextlib.suppress(OSError):  # Some file systems have no permissions.
        shutil.copystat(old, new)
        os.utime(new)
        if new.stat().st_gid != status.st_gid:  # Another group must not get the old one's rights.
            new.chmod(stat.S_IMODE(status.st_mode) & ~stat.S_IRWXG)


def unwritable(path: PathLike, error: OSError) -> NegjaxError:
    """Builds the error to raise when writing to `path` has failed."""
    return NegjaxError(
        f"{path}: cannot be written: {error.strerror or error}. Check the free space and the "
        "permissions, or choose another place."
    )


def write_text(path: PathLike, text: str | Iterable[str]) -> None:
    """Atomically writes a text, or its parts, as UTF-8. An extension like `.gz` compresses it."""
    with atomic_write(path) as file, contextlib.ExitStack() as stack:
        stream: Any = file
        if (compression := Path(path).suffix[1:].lower()) in COMPRESSIONS:
            from xopen import xopen

            stream = stack.enter_context(xopen(file, "wb", threads=0, format=compression))
        for part in [text] if isinstance(text, str) else text:
            stream.write(part.encode(errors="backslashreplace"))
