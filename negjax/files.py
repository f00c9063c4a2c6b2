"""Reads text files in the usual encodings and compressions, and writes files atomically."""

import codecs
import contextlib
import gzip
import hashlib
import io
import logging
import os
import re
import sys
import uuid
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, cast

from negjax.errors import FormatError, NegjaxError
from negjax.limits import MAX_LINE_LENGTH

PathLike = str | os.PathLike[str]
STANDARD_STREAM = "-"
CHUNK_SIZE = 100_000  # The most characters that are read from a file at a time.
# The surrogates that the `surrogateescape` error handler gives for bytes that it cannot decode.
_UNDECODED = re.compile("[\udc80-\udcff]")

_log = logging.getLogger(__name__)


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


def read_lines(path: PathLike, *, zip_member: str = "") -> Iterator[str]:
    """The lines of a text file, without their line endings. The path `-` means standard input."""
    return as_lines(read_chunks(path, zip_member=zip_member), path)


def as_lines(chunks: Iterable[str], path: PathLike) -> Iterator[str]:
    """Joins the output of `read_chunks` into lines, and removes their line endings.

    A line ends at LF, CRLF or a lone CR. It never ends at a form feed, because that is a token in
    the Turku data.
    """
    for number, line in enumerate(whole_lines(chunks, path), start=1):
        if not line.isascii() and _UNDECODED.search(line):
            raise _not_text(f"{path}:{number}")
        # Joining files that each begin with a byte-order mark leaves marks in the middle.
        yield line.rstrip("\r\n").removeprefix("\ufeff")


def whole_lines(chunks: Iterable[str], path: PathLike) -> Iterator[str]:
    """Joins chunks into lines, with their endings. A line over `MAX_LINE_LENGTH` is an error."""
    parts = []
    number = 1
    for chunk in chunks:
        parts.append(chunk)
        if chunk.endswith(("\n", "\r")):
            yield "".join(parts)
            parts = []
            number += 1
        elif len(parts) * CHUNK_SIZE > MAX_LINE_LENGTH:
            raise FormatError(
                f"{path}:{number}: this line has over {MAX_LINE_LENGTH:,} characters. Put each "
                "record on a line of its own."
            )
    if parts:
        yield "".join(parts)


def or_windows_1252(chunks: Iterable[str], path: PathLike) -> Iterator[str]:
    """Decodes any bytes that are not UTF-8 as Windows-1252, the encoding that spreadsheets use."""
    has_warned = False
    for chunk in chunks:
        if not chunk.isascii() and _UNDECODED.search(chunk):
            if not has_warned:
                _log.warning("%s: this is not UTF-8, so it is read as Windows-1252.", path)
            has_warned = True
            chunk = _UNDECODED.sub(_as_windows_1252, chunk)
        yield chunk


def _as_windows_1252(match: re.Match[str]) -> str:
    return match[0].encode(errors="surrogateescape").decode("cp1252", errors="replace")


def read_chunks(path: PathLike, *, zip_member: str = "") -> Iterator[str]:
    """Yields a file's exact text, one line at a time, with line endings.

    A line of more than `CHUNK_SIZE` characters comes in several chunks. Gzip, zip, UTF-16 and
    byte-order marks are detected from the content. If a zip archive has several files, the one
    whose name contains `zip_member` is read.

    A byte that is not UTF-8 is left as a surrogate, which `as_lines`
    rejects and `or_windows_1252` decodes.
    """
    with _reading(path), contextlib.ExitStack() as stack:
        stream = _decompressed(path, zip_member, stack)
        text = io.TextIOWrapper(stream, _encoding(stream.peek(4)), "surrogateescape", "")
        next_piece = text.readline(CHUNK_SIZE).removeprefix("\ufeff")
        number = 1
        while chunk := next_piece:
            next_piece = ""
            # The size limit may have split a CRLF in two.
            if len(chunk) >= CHUNK_SIZE - 1 and chunk.endswith("\r"):
                next_piece = text.readline(CHUNK_SIZE)
                if next_piece == "\n":
                    chunk += next_piece
                    next_piece = ""
            if "\0" in chunk:
                raise _not_text(f"{path}:{number}")
            yield chunk
            next_piece = next_piece or text.readline(CHUNK_SIZE)
            number += chunk.endswith(("\n", "\r"))


def sha256(path: PathLike) -> str:
    """The SHA-256 digest of a file's bytes, in hexadecimal."""
    with _reading(path), expanded(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@contextlib.contextmanager
def _reading(path: PathLike) -> Iterator[None]:
    """Turns an error in reading a file into a `NegjaxError` that names the file."""
    try:
        yield
    except FileNotFoundError:
        raise NegjaxError(f"{path}: no such file. Check the path.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, UnicodeError) as error:
        raise FormatError(f"{path}: damaged or cut off ({error}). Get a fresh copy.") from None
    except OSError as error:
        raise NegjaxError(f"{path}: cannot be read: {error.strerror}. Check the path.") from None


def note_title(where: str, title: str) -> None:
    """Warns that a line above the data was taken for a title and skipped."""
    _log.warning("%s: skipped %r, as a title.", where, title[:60])


def _decompressed(path: PathLike, member: str, stack: contextlib.ExitStack) -> io.BufferedReader:
    source = sys.stdin.fileno() if path == STANDARD_STREAM else expanded(path)
    stream: Any = stack.enter_context(open(source, "rb", closefd=isinstance(source, Path)))  # noqa: SIM115
    if stream.peek(4).startswith(b"\x1f\x8b"):
        stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
    elif stream.peek(4).startswith(b"PK\x03\x04"):
        archive = stack.enter_context(zipfile.ZipFile(stream))
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        wanted = names if len(names) == 1 else [name for name in names if member in name]
        if len(wanted) != 1:
            raise FormatError(
                f"{path}: this archive holds {len(names)} files ({', '.join(names[:5])}). "
                "Unpack it, and name the file to read."
            )
        try:
            stream = stack.enter_context(archive.open(wanted[0]))
        except RuntimeError as error:  # A password, or an unusual compression.
            raise FormatError(f"{path}: cannot be unpacked ({error}). Unpack it first.") from None
    return cast(io.BufferedReader, stream)


def _encoding(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    zeros = [byte == 0 for byte in start[:4]]
    if zeros == [False, True, False, True]:
        return "utf-16-le"
    return "utf-16-be" if zeros == [True, False, True, False] else "utf-8"


def _not_text(where: str) -> FormatError:
    return FormatError(f"{where}: this is not UTF-8 or UTF-16 text. Save the file as UTF-8.")


@contextlib.contextmanager
def atomic_write(path: PathLike) -> Iterator[IO[bytes]]:
    """Opens a temporary file for writing, which replaces `path` only once it is complete."""
    target = expanded(path)
    try:
        if target.exists() and not target.is_file():  # A pipe or a device cannot be replaced.
            with target.open("wb") as stream:
                yield stream
            return
        target = target.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            with partial.open("wb") as stream:
                yield stream
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise unwritable(path, error) from None


def unwritable(path: PathLike, error: OSError) -> NegjaxError:
    """Builds the error to raise when writing to `path` has failed."""
    return NegjaxError(
        f"{path}: cannot be written: {error.strerror or error}. Check the free space and the "
        "permissions, or choose another place."
    )


def write_text(path: PathLike, text: str | Iterable[str]) -> None:
    """Atomically writes a text, or its parts, as UTF-8. A path that ends in `.gz` is gzipped."""
    with atomic_write(path) as file, contextlib.ExitStack() as stack:
        stream: Any = file
        if str(path).lower().endswith(".gz"):
            stream = stack.enter_context(gzip.GzipFile("", "wb", fileobj=file))
        for part in [text] if isinstance(text, str) else text:
            stream.write(part.encode(errors="backslashreplace"))
