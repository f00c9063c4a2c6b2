"""Plain text files, as records. Each has the file's own characters, line ends included."""

import re
from collections.abc import Iterable, Iterator

from negjax.files import PIECE
from negjax.formats.texts import TEXT, Text
from negjax.text.document import Document

# Where a long text is best cut: after a paragraph, or else a sentence, a line or a word.
_PLACES = [re.compile(x) for x in (r"\n[ \t\r]*\n", r"[.!?]\S?\s+", r"\r\n|[\r\n]", r"\s")]


def whole(pieces: Iterable[str], source: str) -> Iterator[Text]:
    """One record for the file. A long one comes in parts, each with its `offset` in the file."""
    held: list[str] = []
    size = offset = 0
    for piece in pieces:
        held.append(piece)
        size += len(piece)
        while size > PIECE:
            text = "".join(held)
            end = _cut(text)
            yield _text(text[:end], {"id": source, "offset": offset}, f"{source}@{offset}")
            held, size, offset = [text[end:]], size - end, offset + end
    fields = {"id": source, "offset": offset}
    yield _text("".join(held), fields, f"{source}@{offset}" if offset else source)


def by_line(lines: Iterable[str], source: str) -> Iterator[Text]:
    """One record for each line, blank ones too, so that they stay in step with the file."""
    for number, line in enumerate(lines, start=1):
        yield _text(line, {"id": f"{source}:{number}"}, f"{source}:{number}")


def _cut(text: str) -> int:
    for place in _PLACES:
        if ends := [match.end() for match in place.finditer(text, PIECE // 2, PIECE)]:
            return ends[-1]
    return PIECE


def _text(text: str, fields: dict[str, object], where: str) -> Text:
    return Text(Document(text), fields | {TEXT: text}, TEXT, where)
