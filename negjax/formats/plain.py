"""Reads plain text as records: one for the whole file, or one for each line."""

import re
from collections.abc import Iterable, Iterator

from negjax.errors import FormatError
from negjax.files import CHUNK_SIZE, nul_error
from negjax.formats.texts import TEXT, Text
from negjax.text.document import Document

# Where to split a long text, best first: after a paragraph, a sentence, a line or a word.
_BOUNDARIES = [re.compile(x) for x in (r"\n[ \t\r]*\n", r"[.!?]\S?\s+", r"\r\n|[\r\n]", r"\s")]


def whole_file(pieces: Iterable[str], source: str) -> Iterator[Text | FormatError]:
    """Yields one record with the file's exact characters, line ends included.

    A long file is split into several records, each with its character `offset` in the file.
    """
    buffer: list[str] = []
    buffer_size = 0
    offset = 0
    for piece in pieces:
        buffer.append(piece)
        buffer_size += len(piece)
        while buffer_size > CHUNK_SIZE:
            text = "".join(buffer)
            end = _split_point(text)
            yield _text(text[:end], {"id": source, "offset": offset}, f"{source}@{offset}")
            buffer = [text[end:]]
            buffer_size -= end
            offset += end
    fields = {"id": source, "offset": offset}
    yield _text("".join(buffer), fields, f"{source}@{offset}" if offset else source)


def by_line(lines: Iterable[str], source: str) -> Iterator[Text | FormatError]:
    """Yields a record for each line. Blank lines count, so that record n is always line n."""
    for number, line in enumerate(lines, start=1):
        yield _text(line, {"id": f"{source}:{number}"}, f"{source}:{number}")


def _split_point(text: str) -> int:
    for boundary in _BOUNDARIES:
        if ends := [match.end() for match in boundary.finditer(text, CHUNK_SIZE // 2, CHUNK_SIZE)]:
            return ends[-1]
    return CHUNK_SIZE


def _text(text: str, fields: dict[str, object], where: str) -> Text | FormatError:
    if "\0" in text:
        return nul_error(where)
    return Text(Document(text), fields | {TEXT: text}, TEXT, where)
