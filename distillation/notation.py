"""Reads texts marked <cue> {scope} [event], as `sentences/README.md` describes them."""

import itertools
from collections.abc import Iterable, Iterator

from negjax.errors import FormatError
from negjax.text.document import Document
from negjax.text.spans import Span, TextNegation

_OPENS = {"<": "cue", "{": "scope", "[": "event"}
_CLOSES = {">": "cue", "}": "scope", "]": "event"}
_MARKS = str.maketrans("", "", "<>{}[]|")


def bare(line: str) -> str:
    """Returns the text of a line, without its marks."""
    return line.replace("\\n", "\n").translate(_MARKS)


def grouped(lines: Iterable[str]) -> list[list[str]]:
    """Groups consecutive lines that mark the same text. Comments and blank lines are skipped."""
    marked_lines = (line for line in lines if line.strip() and not line.startswith("#"))
    return [list(group) for _, group in itertools.groupby(marked_lines, key=bare)]


def document(lines: Iterable[str]) -> Document:
    """Returns the document that these lines annotate. They must all mark the same text."""
    lines = list(lines)
    negations = {negation for line in lines for negation in _negations(line)}
    return Document(bare(lines[0]), tuple(sorted(negations, key=lambda n: n.cue)))


def _negations(line: str) -> Iterator[TextNegation]:
    text = bare(line)
    offset = 0
    for part in line.replace("\\n", "\n").split("|"):
        spans: dict[str, list[Span]] = {role: [] for role in _OPENS.values()}
        opened: dict[str, int] = {}
        for character in part:
            if character in _OPENS and _OPENS[character] not in opened:
                opened[_OPENS[character]] = offset
            elif _CLOSES.get(character) in opened:
                start = opened.pop(role := _CLOSES[character])
                spans[role] += [Span(start, offset, text[start:offset])] * (start < offset)
            elif character in _OPENS or character in _CLOSES:
                raise FormatError(f"{line!r}: a {character} is out of place. Mend the line.")
            else:
                offset += 1
        if opened or (any(spans.values()) and not spans["cue"]):
            raise FormatError(f"{line!r}: a mark is open, or a scope has no cue. Mend the line.")
        if spans["cue"]:
            cue, scope, event = map(tuple, spans.values())
            yield TextNegation(cue, scope, event)
