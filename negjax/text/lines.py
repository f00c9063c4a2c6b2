"""Tells the line breaks that end a sentence, as in a form or a list, from those that wrap one."""

import re
from collections.abc import Iterator

_LINE = re.compile(r"([^\n\r\f\v\x85\u2028\u2029]*)(\r\n|.|\Z)", re.DOTALL)
_ITEM = re.compile(r"[-*+\u2022\u25e6\u00b7](?![-*+])|\(?(\d{1,2}|[a-z])[.)](?![\d.]|\w\.)|\[.?\]")
_FIELD = re.compile(r"[\w/'()&-]{1,30}( [\w/'()&-]{1,30}){0,3} ?[:=]")
_ANSWER = re.compile(r"(no|none|nil|never|negative|denied|absent|yes)\W*", re.IGNORECASE)
_ANSWERED = re.compile(rf"[:=?-]\s*{_ANSWER.pattern}$", re.IGNORECASE)
_OPEN_END = re.compile(
    r"""(
        , | n['\u2019]t | \b(
            (?-i:a) | an | the | any | its | their | his | my | our | your | and | or | but
            | neither | nor | no | not | never | cannot | without | den(y|ies|ied)
            | of | for | to | with | from | in | at | by | than | that
            | which | is | are | was | were | has | have | had
        ):?
    )$""",
    re.VERBOSE | re.IGNORECASE,
)
_FULL_STOP = re.compile(r"[.!?]\W*(\s|$)")
OPENER = re.compile(r"(The|There|This|No|Not|He|She|It|We|They|Patient|Pt|Denies|Negative)\b")
_WRAPPED = range(50, 121)  # The lengths to which editors wrap lines.
_LOOK_AHEAD = 6  # Lines.


def breaks_in(text: str) -> Iterator[int]:
    """The offset of each line that begins a sentence, whatever punctuation is before it."""
    found = list(_LINE.finditer(text))
    lines, is_under_heading = [match[1].strip() for match in found], False
    for index in range(1, len(lines)):
        before, line = lines[index - 1], lines[index]
        # After "Negative for:", the items of a list finish its sentence.
        is_heading = before.endswith(":") and bool(_OPEN_END.search(before[-20:]))
        is_under_heading = bool(line) and (
            is_heading or (is_under_heading and bool(_ITEM.match(line)))
        )
        is_paragraph = not (before and line) or found[index - 1][2] == "\u2029"
        if line and (
            is_paragraph
            or not (is_under_heading or _wraps(before, lines[index : index + _LOOK_AHEAD]))
        ):
            yield found[index].start()


def _wraps(before: str, after: list[str]) -> bool:
    """Whether the first of some lines goes on from the one before."""
    line, end = after[0], before[-20:]
    if before.endswith((":", "?")) and _ANSWER.fullmatch(line):
        return True
    is_prose = len(before) in _WRAPPED and line[0].islower() and not _FIELD.match(before)
    if _ITEM.match(line) or _ANSWERED.search(end) or (_FIELD.match(line) and not is_prose):
        return False
    is_capitalised = line[0].isupper() and not (line.isupper() and before.isupper())
    if _OPEN_END.search(end) and not (is_capitalised and end.lower().endswith(" no")):
        return True
    if is_capitalised:
        return len(before) in _WRAPPED and not OPENER.match(line) and _reaches_a_stop(after)
    return len(before) in _WRAPPED or (not _FIELD.match(before) and _reaches_a_stop(after))


def _reaches_a_stop(lines: list[str]) -> bool:
    """Short lines are prose if a full stop comes, and a list if none does."""
    paragraph = lines[: lines.index("")] if "" in lines else lines
    return any(_FULL_STOP.search(line[:200]) for line in paragraph)
