"""Paths as users give them, and what their names say about a file."""

import hashlib
import os
import re
from pathlib import Path, PurePath

from negjax.errors import NegjaxError

PathLike = str | os.PathLike[str]
STANDARD_STREAM = "-"
COMPRESSIONS = ("gz", "bz2", "xz", "zst")  # Their extensions.


def expanded(path: PathLike) -> Path:
    """Expands `~` in a path where possible, since a shell does not do so after `--flag=`.

    Raises:
        NegjaxError: If the path is a URL. It would otherwise name a local folder such as `gs:`.
    """
    # `pathlib` collapses a URL's two slashes into one. A one-letter scheme is a Windows drive.
    url = re.match(r"([A-Za-z][A-Za-z0-9+.-]+:)/(/?)", os.fspath(path))
    if url and (url[2] or not Path(url[1]).is_dir()):
        raise NegjaxError(
            f"{path}: negjax reads and writes local paths, and this is a URL. Use a local "
            "path, or mount the storage as a folder."
        )
    return Path(os.path.expanduser(path))  # noqa: PTH111 - pathlib's raises for an unknown user.


def extension(path: PathLike) -> str:
    """A file's extension in lower case, not counting that of a compression: `csv` in `a.CSV.gz`.

    A name without a dot is its own extension.
    """
    parts = PurePath(path).name.lower().split(".")
    while len(parts) > 1 and parts[-1] in COMPRESSIONS:
        parts.pop()
    return parts[-1].rstrip("+")


def read_bytes(path: PathLike) -> bytes:
    """A file's bytes, as they are stored."""
    try:
        return expanded(path).read_bytes()
    except OSError as error:
        raise unreadable(path, error) from None


def sha256(path: PathLike) -> str:
    """The SHA-256 digest of a file's bytes, in hexadecimal."""
    try:
        with expanded(path).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise unreadable(path, error) from None


def unreadable(path: PathLike, error: OSError) -> NegjaxError:
    """Builds the error to raise when the operating system has failed to read `path`."""
    if isinstance(error, FileNotFoundError):
        return NegjaxError(f"{path}: no such file. Check the path.")
    return NegjaxError(
        f"{path}: cannot be read: {error.strerror}. Check the path, the permissions and the disk."
    )
