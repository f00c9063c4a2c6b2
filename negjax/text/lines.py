"""Decides which line breaks end a sentence, as in a form or a list, and which only wrap one."""

import re
from collections.abc import Iterator

_LINE = re.compile(r"([^\n\r\f\v\x85\u2028\u2029]*)(\r\n|.|\Z)", re.DOTALL)
# The marker of a list item: a bullet, a number or letter, or a checkbox.
_LIST_ITEM = re.compile(
    r"[-*+\u2022\u25e6\u00b7](?![-*+])|\(?(\d{1,2}|[a-z])[.)](?![\d.]|\w\.)|\[.?\]"
)
# The label of a field in a form, such as "Family history:".
_FORM_FIELD = re.compile(r"[\w/'()&-]{1,30}( [\w/'()&-]{1,30}){0,3} ?[:=]")
_ANSWER = re.compile(r"(no|none|nil|never|negative|denied|absent|yes)\W*", re.IGNORECASE)
_ENDS_IN_ANSWER = re.compile(rf"[:=?-]\s*{_ANSWER.pattern}$", re.IGNORECASE)
# A comma or a word that is unlikely to end a sentence, at the end of a line.
_UNFINISHED = re.compile(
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
# A capitalised word that usually begins a sentence.
SENTENCE_OPENER = re.compile(
    r"(The|There|This|No|Not|He|She|It|We|They|Patient|Pt|Denies|Negative)\b"
)
_WRAP_WIDTHS = range(50, 121)  # The lengths to which editors wrap lines.
_LOOKAHEAD_LINES = 6


def sentence_breaks(text: str) -> Iterator[int]:
    """Yields the offset of each line that begins a sentence, whatever punctuation precedes it."""
    matches = list(_LINE.finditer(text))
    lines = [match[1].strip() for match in matches]
    is_under_heading = False
    for index in range(1, len(lines)):
        previous, line = lines[index - 1], lines[index]
        # After a heading such as "Negative for:", the items of a list finish its sentence.
        follows_heading = previous.endswith(":") and bool(_UNFINISHED.search(previous[-20:]))
        is_under_heading = bool(line) and (
            follows_heading or (is_under_heading and bool(_LIST_ITEM.match(line)))
        )
        starts_paragraph = not (previous and line) or matches[index - 1][2] == "\u2029"
        upcoming = lines[index : index + _LOOKAHEAD_LINES]
        if line and (starts_paragraph or not (is_under_heading or _continues(previous, upcoming))):
            yield matches[index].start()


def _continues(previous: str, upcoming: list[str]) -> bool:
    """Whether the first of the upcoming lines continues the sentence of the previous line."""
    line = upcoming[0]
    ending = previous[-20:]
    if previous.endswith((":", "?")) and _ANSWER.fullmatch(line):
        return True
    has_wrap_width = len(previous) in _WRAP_WIDTHS
    is_prose = has_wrap_width and line[0].islower() and not _FORM_FIELD.match(previous)
    if (
        _LIST_ITEM.match(line)
        or _ENDS_IN_ANSWER.search(ending)
        or (_FORM_FIELD.match(line) and not is_prose)
    ):
        return False
    is_capitalised = line[0].isupper() and not (line.isupper() and previous.isupper())
    if _UNFINISHED.search(ending) and not (is_capitalised and ending.lower().endswith(" no")):
        return True
    if is_capitalised:
        return has_wrap_width and not SENTENCE_OPENER.match(line) and _has_full_stop(upcoming)
    return has_wrap_width or (not _FORM_FIELD.match(previous) and _has_full_stop(upcoming))


def _has_full_stop(lines: list[str]) -> bool:
    """Whether a full stop comes before the paragraph ends.

    Short lines are taken for prose if one does, and for a list otherwise.
    """
    paragraph = lines[: lines.index("")] if "" in lines else lines
    return any(_FULL_STOP.search(line[:200]) for line in paragraph)
