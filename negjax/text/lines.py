"""Decides which line breaks end a sentence, as in a form or a list, and which only wrap one."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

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
_BROKEN_WORD = re.compile(r"[^\W\d_]{2}[-\u2010\u00ad]$")
# A word that is unlikely to begin a note.
_CONTINUATION = re.compile(
    r"(and|or|nor|but|of|to|than|that|which|who|is|are|was|were|[a-z]{6,}ly)\b"
)
# A capitalised word after the first of these, or one that begins the second, is likely a name.
_ADJECTIVE = re.compile(
    r"\b(acute|chronic|active|known|prior|new|recent|recurrent|residual|significant|obvious)$"
)
_EPONYM = re.compile(r"\w+(['\u2019]s\b| (disease|syndrome|sign)\b)")
_FULL_STOP = re.compile(r"[.!?]\W*(\s|$)")
# A capitalised word that usually begins a sentence.
SENTENCE_OPENER = re.compile(
    r"(The|There|This|No|Not|He|She|It|We|They|Patient|Pt|Denies|Negative)\b"
)
_WRAP_WIDTHS = range(50, 121)  # The lengths to which editors wrap lines.
_NARROW_WIDTHS = range(26, 50)  # Lines this short are wrapped only if the next word did not fit.
_LOOKAHEAD_LINES = 6
_WRAPPED_LOOKAHEAD_LINES = 24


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
        if line and (starts_paragraph or not (is_under_heading or _continues(lines, index))):
            yield matches[index].start()


def _continues(lines: list[str], index: int) -> bool:
    """Whether the line at `index` continues the sentence of the line before it."""
    previous, line = lines[index - 1], lines[index]
    upcoming = lines[index : index + _LOOKAHEAD_LINES]
    ending = previous[-20:]
    if previous.endswith((":", "?")) and _ANSWER.fullmatch(line):
        return True
    if _BROKEN_WORD.search(ending) and (line[0].islower() or (ending + line[:2]).isupper()):
        return not (_LIST_ITEM.match(line) or _FORM_FIELD.match(line))
    is_narrow_prose = _is_narrow_prose(lines, index)
    has_wrap_width = len(previous) in _WRAP_WIDTHS or is_narrow_prose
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
    if _stands_alone(lines, index):
        return False
    if is_capitalised:
        has_end = is_narrow_prose or _has_full_stop(upcoming)
        return has_wrap_width and has_end and not SENTENCE_OPENER.match(line)
    return has_wrap_width or (not _FORM_FIELD.match(previous) and _has_full_stop(upcoming))


def _stands_alone(lines: list[str], index: int) -> bool:
    """Whether the line before `index` is a whole note, although it is as long as wrapped prose.

    Such a line has no full stop, and begins in the same case as the next.
    """
    previous, line = lines[index - 1], lines[index]
    if _FULL_STOP.search(previous[:200]) or _CONTINUATION.match(line):
        return False
    before = [*takewhile(bool, reversed(lines[max(index - _LOOKAHEAD_LINES, 0) : index]))][::-1]
    around = [*before, *takewhile(bool, lines[index : index + _LOOKAHEAD_LINES])]
    if previous[0].isupper():
        if _ADJECTIVE.search(previous[-20:]) or _EPONYM.match(line):
            return False
        is_title_case = line[0].isupper() and line[1:2].islower()
        is_wrapped = _are_full(around) and not all(x[0].isupper() for x in around)
        return is_title_case and all(x[0].isupper() for x in before) and not is_wrapped
    if not all(x[0].islower() or x[0].isdigit() for x in around[: len(before) + 1]):
        return False
    if len(previous) < _NARROW_WIDTHS.start and _has_full_stop(around):
        return False
    # Prose fills all its lines, but it takes several of them, or a full stop, to show that.
    return not (_are_full(around) and (len(around) > 3 or _has_full_stop(around)))


def _is_narrow_prose(lines: list[str], index: int) -> bool:
    """Whether the break before the line at `index` comes from wrapping at a narrow width.

    The lines up to the next full stop must all be full, as those of a list seldom are. If the
    paragraph ends without one, a line in lower case still continues a capitalised or a full line.
    """
    previous, line = lines[index - 1], lines[index]
    if len(previous) >= _NARROW_WIDTHS.stop:
        return False
    run = [previous]
    for later in takewhile(bool, lines[index : index + _WRAPPED_LOOKAHEAD_LINES]):
        run.append(later)
        if _FULL_STOP.search(later[:200]):
            return _are_full(run)
    follows_full_line = index > 1 and _are_full(lines[index - 2 : index])
    is_wrapped = previous[0].isupper() or len(run) > 2 or follows_full_line
    return line[0].islower() and is_wrapped and _are_full(run)


def _are_full(lines: list[str]) -> bool:
    """Whether no line has room for the first word of the next, at the width of the longest."""
    width = max(_NARROW_WIDTHS.start, *map(len, lines))
    return all(len(a) + 1 + len(b.partition(" ")[0]) > width for a, b in pairwise(lines))


def _has_full_stop(lines: list[str]) -> bool:
    """Whether a full stop comes before the paragraph ends.

    Short lines are taken for prose if one does, and for a list otherwise.
    """
    return any(_FULL_STOP.search(line[:200]) for line in takewhile(bool, lines))
