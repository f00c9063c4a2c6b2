"""Undoes what the web and mail programs do to a text, and keeps track of the original offsets.

That is HTML entities and tags, mojibake (UTF-8 that was decoded as Windows-1252), the `>` marks of
quoted mail, a terminal's colour codes, and line breaks that an export has written as `\\n`.
"""

import bisect
import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from negjax.annotation.forms import ENTITY, MOJIBAKE, mend_characters

_INLINE_TAGS = "a|b|i|u|em|strong|span|font|small|sub|sup|mark|code|img"
_BLOCK_TAGS = "p|div|li|ul|ol|tr|table|tbody|blockquote|hr|h[1-6]"
_ATTRIBUTES = r"""(?:\s+[\w:-]+=(?:"[^"<>]*"|'[^'<>]*'|[^\s"'<>]+))*"""
_DAMAGE = re.compile(
    rf"""(?P<quote>(?<![^\r\n])[ \t]{{0,8}}(?:(?:>|&gt;)[ \t]?)+)
    | </?(?i:(?P<line>br)|(?P<block>{_BLOCK_TAGS})|(?P<cell>t[dh])|(?P<inline>{_INLINE_TAGS}))
        {_ATTRIBUTES}\s?/?>
    | (?<!\\)(?<!\b[A-Za-z]:)(?:(?P<escaped_line>(?:\\r)?\\n)|(?P<escaped_tab>\\t))
        (?!\w{{0,40}}\\[^nrt])  # That would be a path.
    | (?P<colour>\x1b\[[0-9;]*m) | (?P<entity>{ENTITY}) | {MOJIBAKE}""",
    re.VERBOSE,
)
_REPLACEMENTS = {"quote": "", "line": "\n", "block": "\n\n", "inline": " ", "colour": " "}
_REPLACEMENTS |= {"cell": "\t", "escaped_line": "\n", "escaped_tab": "\t"}
_SIGNS_OF_DAMAGE = "&>\x1b\\"  # These and mojibake are much quicker to search for.
_MOJIBAKE = re.compile(MOJIBAKE)


class Mended(NamedTuple):
    """A mended text, with the edits that made it.

    Attributes:
        text: The mended text.
        ends: For each edit, the offset after its replacement in the mended text.
        shifts: For each edit, how many more characters the original has up to the edit's end.
    """

    text: str
    ends: list[int]
    shifts: list[int]

    def original_start(self, offset: int) -> int:
        """The offset in the original text at which the character at `offset` begins."""
        index = bisect.bisect_right(self.ends, offset)
        return offset + (self.shifts[index - 1] if index else 0)

    def original_end(self, offset: int) -> int:
        """The offset in the original text at which the character before `offset` ends."""
        index = bisect.bisect_left(self.ends, offset)
        if index < len(self.ends) and self.ends[index] == offset:
            return offset + self.shifts[index]
        return offset + (self.shifts[index - 1] if index else 0)


def mend(text: str) -> Mended:
    """Returns the text as its writer meant it to be read."""
    has_mojibake = not text.isascii() and _MOJIBAKE.search(text)
    if not (has_mojibake or any(map(text.__contains__, _SIGNS_OF_DAMAGE))):
        return Mended(text, [], [])
    parts, ends, shifts = [], [], []
    position = 0
    shift = 0
    for start, end, replacement in _edits(text):
        parts += [text[position:start], replacement]
        position = end
        shift += end - start - len(replacement)
        ends.append(end - shift)
        shifts.append(shift)
    return Mended("".join([*parts, text[position:]]), ends, shifts)


def _edits(text: str) -> Iterator[tuple[int, int, str]]:
    """Yields the start, end and replacement of each damaged part."""
    position = 0
    while match := _DAMAGE.search(text, position):
        start, position = match.span()
        if match.lastgroup in _REPLACEMENTS:
            yield start, position, _REPLACEMENTS[match.lastgroup]
            continue
        length, character = _first_character(match[0])
        position = start + length
        if length > 1:
            yield start, position, character


@functools.lru_cache(2**12)
def _first_character(damaged: str) -> tuple[int, str]:
    """Returns the length of the longest prefix that stands for one character, and the character."""
    for length in [len(damaged)] if damaged[0] == "&" else range(len(damaged), 1, -1):
        if len(mended := mend_characters(damaged[:length])) == 1:
            return length, mended
    return 1, damaged[0]
