"""Decodes a file's bytes into text, and cuts the text into lines."""

import contextlib
import functools
import hashlib
import io
import logging
import re
from collections.abc import Iterable, Iterator

from negjax.errors import FormatError, SettingsError
from negjax.files.archives import Content, contents
from negjax.files.paths import PathLike
from negjax.limits import MAX_LINE_LENGTH

CHUNK_SIZE = 100_000  # The most characters that are read from a file at a time.
_UNICODE = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")

_log = logging.getLogger(__name__)


def read_lines(path: PathLike, *, zip_member: str = "", encoding: str = "") -> Iterator[str]:
    """The lines of a text file, without their line endings. The path `-` means standard input.

    If a zip archive has several files, the first one whose name contains `zip_member` is read.
    """
    with _only_content(path, zip_member) as content:
        for number, line in enumerate(as_lines(read_chunks(content, encoding), path), start=1):
            if "\0" in line:
                raise nul_error(f"{path}:{number}")
            yield line


def content_sha256(path: PathLike, *, zip_member: str = "") -> str:
    """The SHA-256 digest of what `read_lines` would read, however that is compressed."""
    with _only_content(path, zip_member) as content:
        return hashlib.file_digest(content.stream, "sha256").hexdigest()


@contextlib.contextmanager
def _only_content(path: PathLike, zip_member: str) -> Iterator[Content]:
    for content in contents(path):
        member = content.name.removeprefix(str(path))
        if not content.has_siblings or (zip_member and zip_member in member):
            yield content
            return
    raise FormatError(f"{path}: this archive holds several files. Unpack it, and name one of them.")


def read_text(path: PathLike, encoding: str = "") -> str:
    """The exact text of a file, with its line endings, so that offsets can point into it."""
    text = "".join(chunk for content in contents(path) for chunk in read_chunks(content, encoding))
    if "\0" in text:
        raise nul_error(str(path))
    return text.removeprefix("\ufeff")


def as_lines(chunks: Iterable[str], path: PathLike) -> Iterator[str]:
    """Joins the output of `read_chunks` into lines, and removes their line endings.

    A line ends at LF, CRLF or a lone CR. It never ends at a form feed, because that is a token in
    the Turku data.
    """
    # Joining files that each begin with a byte-order mark leaves marks in the middle.
    return (line.rstrip("\r\n").removeprefix("\ufeff") for line in whole_lines(chunks, path))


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


def read_chunks(content: Content, encoding: str = "") -> Iterator[str]:
    """Yields a file's exact text, one line at a time, with line endings.

    A line of more than `CHUNK_SIZE` characters comes in several chunks. Without an `encoding`,
    chardet says which encoding of Unicode the file has, and ftfy tells UTF-8 from Windows-1252.
    The start of a file cannot settle the second question, as it is often plain ASCII.
    """
    if refusal := content.refusal():
        raise refusal
    if content.kind:
        raise FormatError(
            f"{content.name}: this is a table in {content.kind} format, and a text file is needed "
            "here. Only negjax predict reads such tables."
        )
    check_encoding(encoding)
    codec = encoding or _unicode_encoding(content.stream.peek())
    errors = "strict" if encoding else "surrogateescape"  # The second keeps the bytes for ftfy.
    chunks = _chunks(io.TextIOWrapper(content.stream, codec, errors, newline=""))
    try:
        yield from chunks if encoding else _decode_non_ascii(chunks, content.name)
    except UnicodeError as error:
        raise FormatError(
            f"{content.name}: this is not {codec} text, or is damaged or cut off "
            f"({getattr(error, 'reason', error)}). Name its encoding with --encoding."
        ) from None


def check_encoding(encoding: str) -> None:
    """Raises a `SettingsError` unless `encoding` is empty or names a text encoding."""
    try:
        " ".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise SettingsError(
            f"--encoding is {encoding!r}, which is not a text encoding. Give a name such as utf-8, "
            "cp1252 or shift_jis."
        ) from None


def _unicode_encoding(head: bytes) -> str:
    import chardet

    result = chardet.detect(head, include_encodings=_UNICODE, no_match_encoding=None)
    return result["encoding"] or "utf-8"


def _decode_non_ascii(chunks: Iterable[str], name: str) -> Iterator[str]:
    @functools.cache
    def warn_once() -> None:
        _log.warning(
            "%s: this is not UTF-8, so it is read as Windows-1252. If that is wrong, give "
            "--encoding.",
            name,
        )

    def decode(match: re.Match[str]) -> str:
        import ftfy

        text, encoding = ftfy.guess_bytes(match[0].encode(errors="surrogateescape"))
        if not encoding.startswith("utf-8"):
            warn_once()
        return text

    return (chunk if chunk.isascii() else _NON_ASCII.sub(decode, chunk) for chunk in chunks)


def _chunks(text: io.TextIOWrapper) -> Iterator[str]:
    next_chunk = text.readline(CHUNK_SIZE).removeprefix("\ufeff")
    while chunk := next_chunk:
        next_chunk = ""
        # The size limit may have split a CRLF in two.
        if len(chunk) >= CHUNK_SIZE - 1 and chunk.endswith("\r"):
            next_chunk = text.readline(CHUNK_SIZE)
            if next_chunk == "\n":
                chunk += next_chunk
                next_chunk = ""
        yield chunk
        next_chunk = next_chunk or text.readline(CHUNK_SIZE)


def nul_error(where: str) -> FormatError:
    """Builds the error for a record with a NUL, which is the mark of damage or of a binary file."""
    return FormatError(
        f"{where}: found a NUL character (a zero byte), which text does not have. Remove it, or "
        "check that this is a text file."
    )


def note_title(where: str, title: str) -> None:
    """Warns that a line above the data was taken for a title and skipped."""
    _log.warning("%s: skipped %r, as a title.", where, title[:60])
