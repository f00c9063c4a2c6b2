"""Decodes a file's bytes into text, and cuts the text into lines."""

import codecs
import contextlib
import hashlib
import io
import itertools
import logging
import re
from collections.abc import Callable, Iterable, Iterator

from negjax.errors import FormatError, SettingsError
from negjax.files.archives import Content, contents
from negjax.files.paths import PathLike
from negjax.limits import MAX_LINE_LENGTH

CHUNK_SIZE = 100_000  # A line of more characters than this may be read in parts.
_BLOCK_SIZE = 2**16
_SAMPLE_SIZE = 200_000  # The most bytes from which the encoding is chosen.
_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
# Among more encodings than these, chardet often errs on English that has a few accents.
_ENCODINGS = "utf-8 utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be cp1252"
_DECLARED_ENCODING = re.compile(
    rb"""\s*(?=<).*?<(?:meta|\?xml)[^<>]*(?:charset|encoding)=["']?(?!utf|(?:us-)?ascii)\w""",
    re.IGNORECASE | re.DOTALL,
)
# Windows-1252 decodes nearly any bytes. Those of another encoding give such words as "doesnÕt".
_GARBLED = re.compile("[a-z][À-ÖØ-Þ]|NÕT\\b|[À-ÖØ-öø-ÿ]{5}")

_log = logging.getLogger(__name__)


def read_lines(path: PathLike, *, zip_member: str = "", encoding: str = "") -> Iterator[str]:
    """The lines of a text file, without their line endings. The path `-` means standard input.

    If a zip archive has several files, the first one whose name contains `zip_member` is read.
    """

    def by_chunk() -> Iterator[list[str]]:
        number = 1
        with _only_content(path, zip_member) as content:
            for lines in _lines_by_chunk(read_chunks(content, encoding), path, _without_endings):
                if "\0" in "".join(lines):
                    index = next(i for i, line in enumerate(lines) if "\0" in line)
                    yield lines[:index]
                    raise nul_error(f"{path}:{number + index}")
                yield lines
                number += len(lines)

    return itertools.chain.from_iterable(by_chunk())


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
    return itertools.chain.from_iterable(_lines_by_chunk(chunks, path, _without_endings))


def whole_lines(chunks: Iterable[str], path: PathLike) -> Iterator[str]:
    """Like `as_lines`, but each line keeps its ending."""
    return itertools.chain.from_iterable(_lines_by_chunk(chunks, path, _LINE.findall))


def _without_endings(text: str) -> list[str]:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Joining files that each begin with a byte-order mark leaves marks in the middle.
    text = text.removesuffix("\n").replace("\n\ufeff", "\n").removeprefix("\ufeff")
    return text.split("\n")


def _lines_by_chunk(
    chunks: Iterable[str], path: PathLike, split: Callable[[str], list[str]]
) -> Iterator[list[str]]:
    """Yields the lines that each chunk completes. A line over `MAX_LINE_LENGTH` is an error."""
    parts = []
    number = 1
    for chunk in chunks:
        parts.append(chunk)
        if chunk.endswith(("\n", "\r")):
            lines = split("".join(parts))
            parts = []
            number += len(lines)
            yield lines
        elif sum(map(len, parts)) > MAX_LINE_LENGTH:
            raise FormatError(
                f"{path}:{number}: this line has over {MAX_LINE_LENGTH:,} characters. Put each "
                "record on a line of its own."
            )
    if parts:
        yield split("".join(parts))


def read_chunks(content: Content, encoding: str = "") -> Iterator[str]:
    """Yields a file's exact text, many whole lines at a time, with their endings.

    A line of more than `CHUNK_SIZE` characters may come in several chunks. Without an `encoding`,
    chardet chooses one for the whole file.
    """
    if refusal := content.refusal():
        raise refusal
    if content.kind:
        raise FormatError(
            f"{content.name}: this is a table in {content.kind} format, and a text file is needed "
            "here. Give it to negjax predict, or save it as text."
        )
    check_encoding(encoding)
    rest = ""  # The next block may continue the last line, or complete its CRLF.
    for index, block in enumerate(_decoded_blocks(content, encoding)):
        text = rest + block if index else block.removeprefix("\ufeff")
        end = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1
        if not end and len(text) > CHUNK_SIZE:
            end = len(text) - 1
        if end:
            yield text[:end]
        rest = text[end:]
    if rest:
        yield rest


def check_encoding(encoding: str) -> None:
    """Raises a `SettingsError` unless `encoding` is empty or names a text encoding."""
    try:
        " ".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise SettingsError(
            f"--encoding is {encoding!r}, which is not a text encoding. Give a name such as utf-8, "
            "cp1252 or shift_jis."
        ) from None


def _decoded_blocks(content: Content, encoding: str) -> Iterator[str]:
    """Decodes a file. The choice of an encoding waits for the first block that is not ASCII."""
    stream = content.stream
    head = block = stream.read(_BLOCK_SIZE)
    while not encoding and block and _is_ascii(block):
        yield block.decode()
        block = stream.read(_BLOCK_SIZE)
    if not block:
        return
    sample = b"" if encoding else _sample(block, stream)
    codec = encoding or _choose_encoding(head, sample)
    is_guess = codec == "cp1252" and not sample.isascii()
    decoder = codecs.getincrementaldecoder(codec)()
    try:
        while block:
            text = decoder.decode(block)
            if is_guess and (garbled := _GARBLED.search(text)):
                context = text[max(garbled.start() - 10, 0) : garbled.end() + 10]
                raise UnicodeError(f"it would read {context!r}")
            yield text
            block = stream.read(_BLOCK_SIZE)
        yield decoder.decode(b"", final=True)
    except UnicodeError as error:
        raise FormatError(
            f"{content.name}: this is not {codec} text, or is damaged or cut off "
            f"({getattr(error, 'reason', error)}). Name its encoding, as in --encoding=mac_roman "
            "or --encoding=cp1251, or save the whole file as UTF-8."
        ) from None
    if is_guess:
        _log.warning(
            "%s: this is not UTF-8, so it was read as Windows-1252. If that is wrong, give "
            "--encoding.",
            content.name,
        )


def _is_ascii(block: bytes) -> bool:
    return block.isascii() and b"\0" not in block  # UTF-16 and UTF-32 have NULs.


def _sample(block: bytes, stream: io.BufferedReader) -> bytes:
    """A block, and the later parts of its file that are not ASCII. A pipe gives only the block."""
    sample = bytearray(block)
    if stream.seekable():
        position = stream.tell()
        while len(sample) < _SAMPLE_SIZE and (part := stream.read(1024)):
            sample += b"" if _is_ascii(part) else part
        stream.seek(position)
    return bytes(sample)


def _choose_encoding(head: bytes, sample: bytes) -> str:
    """Asks chardet, which honours the encoding that a web page or XML declares in its head."""
    import chardet

    is_declared = _DECLARED_ENCODING.match(head[:4096])
    if is_declared and not sample.startswith(head):
        sample = head[:4096] + sample
    candidates = None if is_declared else _ENCODINGS.split()
    result = chardet.detect(sample, include_encodings=candidates, prefer_superset=True)
    return codecs.lookup(result["encoding"] or "utf-8").name


def nul_error(where: str) -> FormatError:
    """Builds the error for a record with a NUL, which is the mark of damage or of a binary file."""
    return FormatError(
        f"{where}: found a NUL character (a zero byte), which text does not have. Remove it, or "
        "check that this is a text file."
    )


def note_title(where: str, title: str) -> None:
    """Warns that a line above the data was taken for a title and skipped."""
    _log.warning("%s: skipped %r, as a title.", where, title[:60])
