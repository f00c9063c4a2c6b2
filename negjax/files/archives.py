"""Opens a file, unpacks any compression or zip archive, and says what kind of file is inside."""

import codecs
import contextlib
import io
import math
import os
import re
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from negjax.errors import FormatError, NegjaxError
from negjax.files.paths import STANDARD_STREAM, PathLike, expanded, extension, unreadable
from negjax.limits import MAX_ARCHIVE_DEPTH, MAX_PIPED_SIZE, check_expansion
from negjax.progress import progress_bar

_BUFFER_SIZE = 2**16
_SAVE_AS_TEXT = "Save it as plain text or HTML"
_SAVE_AS_TABLE = "Save it as XLSX or CSV"
# The kinds of file that are refused, each with its name and what to do about it.
_REFUSED = {
    "pdf": ("a PDF", "Extract its text first, for example with pdftotext"),
    "rtf": ("an RTF document", _SAVE_AS_TEXT),
    "docx": ("a Word document (DOCX)", _SAVE_AS_TEXT),
    "pptx": ("a PowerPoint presentation (PPTX)", "Export its text"),
    "doc": ("an older or password-protected Office file (DOC or XLS)", "Save it as text or XLSX"),
    "xlsb": ("a binary Excel workbook (XLSB)", _SAVE_AS_TABLE),
    "odf": ("an OpenDocument file (ODT or ODS)", "Save it as plain text, XLSX or CSV"),
    "epub": ("an EPUB book", "Convert it to plain text"),
    "tar": ("a tar archive", "Unpack it, and give the folder"),
    "7z": ("a 7z archive", "Unpack it, and give the folder"),
    "png": ("a PNG image", "Extract its text first, with an OCR program"),
    "jpg": ("a JPEG image", "Extract its text first, with an OCR program"),
}
# Office files are zip archives, which one of their members tells apart.
_KIND_BY_MEMBER = {
    "xl/workbook.xml": "xlsx",
    "xl/workbook.bin": "xlsb",
    "word/document.xml": "docx",
    "ppt/presentation.xml": "pptx",
    "META-INF/manifest.xml": "odf",
    "META-INF/container.xml": "epub",
}
# xopen takes any file that begins with "BZh" for bzip2, whose signature is longer than that.
_TEXT_LIKE_BZIP2 = re.compile(rb"BZh(?![1-9](1AY&SY|\x17rE8P\x90))")
# The files that operating systems and Spark leave beside data.
_SYSTEM_FILE = re.compile(
    r"Thumbs\.db|desktop\.ini|~\$.*|_SUCCESS|(_common)?_metadata|_(started|committed)_\d+"
)


@dataclass(frozen=True)
class Content:
    """A file's bytes after unpacking.

    Attributes:
        name: The file's path. For one of several files in an archive, it is `archive/member`.
        extension: The extension of the innermost name that has one.
        kind: `xlsx`, `parquet`, the extension of a kind that is refused, or else an empty string.
        stream: The bytes. For XLSX and Parquet, the stream is seekable.
        has_siblings: Whether this is one of several files in an archive.
    """

    name: str
    extension: str
    kind: str
    stream: io.BufferedReader
    has_siblings: bool = False

    def refusal(self) -> FormatError | None:
        """The error that names this kind of file, if it is one that negjax does not read."""
        if self.kind not in _REFUSED:
            return None
        description, remedy = _REFUSED[self.kind]
        return FormatError(
            f"{self.name}: this is {description}, which negjax cannot read. {remedy}."
        )


def contents(path: PathLike) -> Iterator[Content]:
    """Yields a file's content, or that of each file in a zip archive. `-` is standard input.

    A content's stream is closed when the next content is requested.

    Raises:
        NegjaxError: If the file is missing or damaged, or is a compression bomb.
    """
    source = sys.stdin.fileno() if path == STANDARD_STREAM else expanded(path)
    with _reading(str(path)):
        file = open(source, "rb", closefd=isinstance(source, Path))  # noqa: SIM115
    size = _size(file)
    with file, progress_bar("bytes", total=size if size < math.inf else None) as bar:
        # The stream has no name, so that compression is detected from the bytes alone.
        stream = _checked_stream(file, str(path), bar=bar)
        yield from _Unpacker(str(path), size).unpack(stream, str(path), extension(path))


def visible_files(folder: Path) -> list[Path]:
    """The sorted paths, relative to a folder, of its visible files at any depth.

    Links to folders are followed, and no folder is entered twice.
    """
    found = []
    seen = set()
    for parent, subfolders, names in os.walk(folder, followlinks=True):
        relative = Path(parent).relative_to(folder)
        if (real := Path(parent).resolve()) in seen or is_hidden(relative):
            subfolders.clear()
        else:
            seen.add(real)
            subfolders.sort()
            found += [relative / name for name in names if Path(parent, name).is_file()]
    return sorted(path for path in found if not is_hidden(path))


def is_hidden(relative_path: PathLike) -> bool:
    """Whether a file of a folder or an archive is hidden, or is a system's and not the user's."""
    path = Path(relative_path)
    in_hidden = any(x == "__MACOSX" or (x.startswith(".") and x != "..") for x in path.parts)
    return in_hidden or bool(_SYSTEM_FILE.fullmatch(path.name))


class _Unpacker:
    """Unpacks the layers of one file, and counts the bytes that they expand to."""

    def __init__(self, path: str, packed_size: float) -> None:
        self._path = path
        self._packed_size = packed_size
        self._unpacked_size = 0

    def unpack(
        self,
        stream: io.BufferedReader,
        name: str,
        extension: str,
        has_siblings: bool = False,
        depth: int = 0,
    ) -> Iterator[Content]:
        """Yields the content of a stream, or of each of its members if it is a zip archive."""
        if depth > MAX_ARCHIVE_DEPTH:
            raise FormatError(f"{name}: has over {MAX_ARCHIVE_DEPTH} nested archives. Unpack it.")
        with contextlib.ExitStack() as stack:
            stream = stack.enter_context(self._decompressed(stream, name))
            kind = _kind_of(stream.peek(_BUFFER_SIZE))
            if kind in ("zip", "parquet") and not stream.seekable():
                stream = stack.enter_context(self._copy_to_disk(stream, name))
            if kind == "zip":
                with _reading(name):
                    archive = stack.enter_context(zipfile.ZipFile(stream))
                self._count(sum(member.file_size for member in archive.infolist()))
                names = set(archive.namelist())
                kind = next((k for member, k in _KIND_BY_MEMBER.items() if member in names), kind)
            if kind == "zip":
                yield from self._members(archive, name, has_siblings, depth)
            else:
                yield Content(name, extension, kind, stream, has_siblings)

    def _decompressed(self, stream: io.BufferedReader, name: str) -> io.BufferedReader:
        from xopen import xopen

        if _TEXT_LIKE_BZIP2.match(stream.peek()):
            return stream
        with _reading(name):
            inner: Any = xopen(stream, "rb", threads=0)
            if inner is not stream and stream.seekable():
                # A first pass refuses a bomb or a damaged file before any work is spent on it.
                while block := inner.read(2**20):
                    self._count(len(block))
                inner.seek(0)
        return stream if inner is stream else _checked_stream(inner, name, stream.seekable())

    def _members(
        self, archive: zipfile.ZipFile, name: str, has_siblings: bool, depth: int
    ) -> Iterator[Content]:
        members = [x for x in archive.infolist() if not x.filename.endswith("/")]
        if len(members) > 1:
            members = [x for x in members if not is_hidden(x.filename)]
        if not members:
            raise FormatError(f"{name}: this archive holds no files. Check the path.")
        for member in sorted(members, key=lambda member: member.filename):
            member_name = f"{name}/{member.filename}" if len(members) > 1 else name
            # The name of an archive of one file may say more than that file's: `table.csv.zip`.
            outer_name = name.lower().removesuffix(".zip")
            is_vague = PurePosixPath(member.filename).suffix.lower() in ("", ".txt", ".dat")
            is_telling = len(members) == 1 and outer_name.endswith((".csv", ".tsv", ".jsonl"))
            typed_name = outer_name if is_vague and is_telling else member.filename
            with _reading(member_name):
                try:
                    file = archive.open(member)
                except RuntimeError as error:  # A password, or an unusual compression.
                    raise FormatError(
                        f"{member_name}: cannot be unpacked ({error}). Unpack it first."
                    ) from None
            with file:
                yield from self.unpack(
                    _checked_stream(file, member_name),
                    member_name,
                    extension(typed_name),
                    has_siblings or len(members) > 1,
                    depth + 1,
                )

    @contextlib.contextmanager
    def _copy_to_disk(self, stream: io.BufferedReader, name: str) -> Iterator[io.BufferedReader]:
        """Copies a pipe to a temporary file, for a format whose index is at its end."""
        with tempfile.TemporaryFile() as copy:
            while block := stream.read(2**20):
                copy.write(block)
                if copy.tell() > MAX_PIPED_SIZE:
                    raise FormatError(
                        f"{name}: a piped zip, XLSX or Parquet file may have at most "
                        f"{MAX_PIPED_SIZE:,} bytes. Give the file's path instead."
                    )
            self._packed_size = copy.tell()
            copy.seek(0)
            yield _checked_stream(copy, name)

    def _count(self, size: int) -> None:
        self._unpacked_size += size
        check_expansion(self._path, self._packed_size, self._unpacked_size)


def _kind_of(head: bytes) -> str:
    """Names the kind of file that begins with these bytes, if it is not read as text."""
    import puremagic

    if head.startswith(b"PAR1\x15"):  # puremagic does not know Parquet.
        return "parquet"
    with contextlib.suppress(puremagic.PureError, ValueError):  # The file is unknown, or empty.
        matches = puremagic.magic_string(head.lstrip(codecs.BOM_UTF8 + b" \t\r\n"))
        extensions = {match.extension for match in matches}
        # Many signatures are letters that a text may have, but only a binary file has NULs too.
        kinds = ("zip", *_REFUSED) if b"\0" in head else ("pdf", "rtf")
        return next((kind for kind in kinds if f".{kind}" in extensions), "")
    return ""


def _size(stream: io.BufferedReader) -> float:
    """The bytes from the stream's position to its end, or infinity for a pipe."""
    if not stream.seekable():
        return math.inf
    start = stream.tell()
    end = stream.seek(0, io.SEEK_END)
    return end - stream.seek(start)


@contextlib.contextmanager
def _reading(name: str) -> Iterator[None]:
    """Turns a failure to read or decompress a file into a `NegjaxError` that names the file."""
    try:
        yield
    except (NegjaxError, MemoryError):
        raise
    except Exception as error:  # Each decompressor has exceptions of its own.
        if isinstance(error, OSError) and error.errno:
            raise unreadable(name, error) from None
        raise FormatError(f"{name}: damaged or cut off ({error}). Get a fresh copy.") from None


def _checked_stream(
    stream: Any, name: str, is_seekable: bool = True, bar: Any = None
) -> io.BufferedReader:
    return io.BufferedReader(_CheckedStream(stream, name, is_seekable, bar), _BUFFER_SIZE)


class _CheckedStream(io.RawIOBase):
    """A stream whose failures are `NegjaxError`s, whichever library is reading from it.

    If it has a progress bar, that shows its position.
    """

    def __init__(self, stream: Any, name: str, is_seekable: bool, bar: Any) -> None:
        self._bar = bar
        self._stream = stream
        self._name = name
        self._is_seekable = is_seekable and stream.seekable()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._is_seekable

    def readinto(self, buffer: Any) -> int:
        with _reading(self._name):
            size = self._stream.readinto(buffer)
        if self._bar is not None:
            self._bar.update(size)
        return size

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = self._stream.seek(offset, whence)
        if self._bar is not None:
            self._bar.update(position - self._bar.n)
        return position
