"""Finds tokens in a text that may spell, quote and space them differently, or lack some.

Both sides are reduced to symbols. Long runs that they share are anchors, and Needleman-Wunsch
aligns what lies between, so the time is nearly linear (compare Lapponi et al. 2017, section 3).
"""

import bisect
import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from negjax.annotation.sentence import Sentence
from negjax.annotation.spans import Span

Places = list[Span | None]  # For each character of a form, where it lies in the text.

_BRACKETS = {"LRB": "(", "RRB": ")", "LSB": "[", "RSB": "]", "LCB": "{", "RCB": "}"}
_UNIT = re.compile(r"-[LR][RSC]B-|``|''|-{2,}|\S")
_QUOTES = "`'\"\N{ACUTE ACCENT}\N{SINGLE LOW-9 QUOTATION MARK}\N{DOUBLE LOW-9 QUOTATION MARK}"
_ANCHOR_LENGTHS = (24, 10)
_MOST_CELLS = 4_000_000  # A larger stretch without any anchor is taken to be different text.
_MATCH, _MISMATCH = 2, -1
# A gap costs the same however long, for texts differ by whole headings and licences. One in the
# tokens' side costs least between sentences, and most within a word.
_GAP, _GAP_BETWEEN_TOKENS, _GAP_BETWEEN_SENTENCES = 4, 3, 1
_LEAST_IN_RUNS = 0.6  # Of a sentence's symbols. Below this, its matches are chance.


@functools.lru_cache(maxsize=4096)
def _reduce(unit: str) -> str:
    """One symbol for every quotation mark and one for every dash; no case and no accents."""
    if unit[1:-1] in _BRACKETS:
        return _BRACKETS[unit[1:-1]]
    category = unicodedata.category(unit[0])
    if unit[0] in _QUOTES or category in ("Pi", "Pf"):
        return "'"
    if category == "Pd":
        return "-"
    parts = unicodedata.normalize("NFKD", unit).casefold()
    return "".join(c for c in parts if unicodedata.category(c) not in ("Mn", "Cf", "Zs"))


def symbols(text: str) -> list[tuple[str, Span]]:
    """What is left of a text when conventions are set aside, with the span of each symbol."""
    found: list[tuple[str, Span]] = []
    for match in _UNIT.finditer(text):
        if found and found[-1][1][1] == match.start() and unicodedata.combining(match[0][0]):
            found[-1] = found[-1][0], (found[-1][1][0], match.end())
        else:
            found += [(symbol, match.span()) for symbol in _reduce(match[0])]
    return found


def locate(sentences: Sequence[Sentence], text: str) -> list[list[Places]]:
    """The places of each token of each sentence; all None if the text lacks the sentence."""
    by_token = [[symbols(form) for form in sentence.forms] for sentence in sentences]
    ours = "".join(symbol for tokens in by_token for token in tokens for symbol, _ in token)
    gaps, position = np.full(len(ours) + 1, _GAP), 0
    for tokens in by_token:
        for token in tokens:
            position += len(token)
            gaps[position] = min(gaps[position], _GAP_BETWEEN_TOKENS)
        gaps[0] = gaps[position] = _GAP_BETWEEN_SENTENCES
    in_text = symbols(text)
    theirs = "".join(symbol for symbol, _ in in_text)
    partners = dict(_align(ours, theirs, gaps, (0, 0), _ANCHOR_LENGTHS))

    located, position = [], 0
    for sentence, tokens in zip(sentences, by_token, strict=True):
        own = range(position, position + sum(map(len, tokens)))
        equal = {i: partners[i] for i in own if i in partners and ours[i] == theirs[partners[i]]}
        in_runs = sum(equal.get(i + 1) == j + 1 for i, j in equal.items())
        is_found = in_runs >= _LEAST_IN_RUNS * (len(own) - 1)
        places: list[Places] = [[None] * len(form) for form in sentence.forms]
        for of_token, token in zip(places, tokens, strict=True):
            for _, (start, end) in token:
                if is_found and position in partners:
                    first, last = in_text[partners[position]][1]
                    first = earlier[0] if (earlier := of_token[start]) else first
                    of_token[start:end] = [(first, last)] * (end - start)
                position += 1
        located.append(places)
    return located


def _align(
    ours: str, theirs: str, gaps: np.ndarray, at: Span, lengths: Sequence[int]
) -> Iterator[Span]:
    """Pairs of positions, counted from `at`. `gaps` is the cost of a gap before each of ours."""
    if not ours or not theirs:
        return
    if ours == theirs:
        yield from zip(
            range(at[0], at[0] + len(ours)), range(at[1], at[1] + len(ours)), strict=True
        )
    elif lengths:
        i = j = 0
        for next_i, next_j in [*_anchors(ours, theirs, lengths[0]), (len(ours), len(theirs))]:
            if next_i > i:
                between = ours[i:next_i], theirs[j:next_j], gaps[i : next_i + 1]
                yield from _align(*between, (at[0] + i, at[1] + j), lengths[1:])
            if next_i < len(ours):
                yield at[0] + next_i, at[1] + next_j
            i, j = next_i + 1, next_j + 1
    elif len(ours) * len(theirs) <= _MOST_CELLS:
        yield from ((at[0] + i, at[1] + j) for i, j in needleman_wunsch(ours, theirs, gaps))


def _anchors(ours: str, theirs: str, length: int) -> list[Span]:
    """The middles of runs that occur equally often on both sides, as many as keep their order."""
    sides: list[dict[str, list[int]]] = [defaultdict(list), defaultdict(list)]
    for side, text in zip(sides, (ours, theirs), strict=True):
        for start in range(len(text) - length + 1):
            side[text[start : start + length]].append(start + length // 2)
    pairs = sorted(
        pair
        for run, places in sides[0].items()
        if len(others := sides[1].get(run, ())) == len(places)
        for pair in zip(places, others, strict=True)
    )
    # Patience sorting: for each length of chain, its lowest end and the index of that pair.
    ends: list[int] = []
    lasts, before = [-1], []
    for index, (_, j) in enumerate(pairs):
        size = bisect.bisect_left(ends, j)
        ends[size : size + 1], lasts[size + 1 : size + 2] = [j], [index]
        before.append(lasts[size])
    chain, index = [], lasts[-1]
    while index >= 0:
        chain.append(pairs[index])
        index = before[index]
    return chain[::-1]


def needleman_wunsch(ours: str, theirs: str, gaps: np.ndarray) -> list[Span]:
    """The pairs of positions, equal symbols or not, in the best alignment of two strings."""
    codes = np.array([ord(symbol) for symbol in theirs])
    best = np.full((len(ours) + 1, len(theirs) + 1), -gaps[0], np.int32)
    best[0, 0] = 0
    above = best[0].copy()  # The highest score so far in each column.
    for i, symbol in enumerate(ours, start=1):
        row = above - _GAP
        paired = best[i - 1, :-1] + np.where(codes == ord(symbol), _MATCH, _MISMATCH)
        row[1:] = np.maximum(row[1:], paired)
        best[i] = np.maximum(row, np.maximum.accumulate(row) - gaps[i])
        above = np.maximum(above, best[i])

    pairs, i, j = [], len(ours), len(theirs)
    while i and j:
        if best[i, j] == best[i - 1, j - 1] + (
            _MATCH if ours[i - 1] == theirs[j - 1] else _MISMATCH
        ):
            i, j = i - 1, j - 1
            pairs.append((i, j))
        elif best[i, j] == best[:i, j].max() - _GAP:
            i = int(best[:i, j].argmax())
        else:
            j = int(best[i, :j].argmax())
    return pairs[::-1]
