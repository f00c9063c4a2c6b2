"""Aligns tokens to a text that may differ in spelling, quotes and spacing, or lack some of them.

The tokens and the text are each normalised to a string of symbols, called the source and the
target. Long n-grams that the two strings share serve as anchors, and Needleman-Wunsch aligns only
what lies between anchors, so the time is nearly linear (compare Lapponi et al. 2017, section 3).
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

# For each character of a token's form, its span in the text, or None if the text lacks it.
CharSpans = list[Span | None]
_Pair = tuple[int, int]  # A position in the source, and the position in the target that it matches.

_BRACKETS = {"LRB": "(", "RRB": ")", "LSB": "[", "RSB": "]", "LCB": "{", "RCB": "}"}
# A unit is one character, or a treebank spelling of one: a bracket, a quotation mark or a dash.
_UNIT = re.compile(r"-[LR][RSC]B-|``|''|-{2,}|\S")
_QUOTES = "`'\"\N{ACUTE ACCENT}\N{SINGLE LOW-9 QUOTATION MARK}\N{DOUBLE LOW-9 QUOTATION MARK}"
_ANCHOR_LENGTHS = (24, 10)  # The n-gram lengths to try, in turn.
# The largest Needleman-Wunsch table. A larger stretch without any anchor is taken to be different
# text, and is left unaligned.
_MAX_TABLE_CELLS = 4_000_000
_MATCH, _MISMATCH = 2, -1
# A gap costs the same whatever its length, because texts differ by whole headings and licences. A
# gap on the tokens' side costs least between sentences, and most within a word.
_GAP, _GAP_BETWEEN_TOKENS, _GAP_BETWEEN_SENTENCES = 4, 3, 1
# A sentence counts as found if this fraction of its symbol bigrams match the text. With fewer, the
# matches are put down to chance.
_MIN_MATCHING_BIGRAMS = 0.6


@functools.lru_cache(maxsize=4096)
def _normalise(unit: str) -> str:
    """Maps all quotation marks to one symbol and all dashes to another; drops case and accents."""
    if unit[1:-1] in _BRACKETS:
        return _BRACKETS[unit[1:-1]]
    category = unicodedata.category(unit[0])
    if unit[0] in _QUOTES or category in ("Pi", "Pf"):
        return "'"
    if category == "Pd":
        return "-"
    decomposed = unicodedata.normalize("NFKD", unit).casefold()
    return "".join(c for c in decomposed if unicodedata.category(c) not in ("Mn", "Cf", "Zs"))


def symbols(text: str) -> list[tuple[str, Span]]:
    """The normalised symbols of a text, without its whitespace, each with its span in the text."""
    result: list[tuple[str, Span]] = []
    for match in _UNIT.finditer(text):
        if result and result[-1][1][1] == match.start() and unicodedata.combining(match[0][0]):
            # A combining accent extends the span of the symbol before it.
            symbol, (start, _) = result[-1]
            result[-1] = symbol, (start, match.end())
        else:
            result += [(symbol, match.span()) for symbol in _normalise(match[0])]
    return result


def locate(sentences: Sequence[Sentence], text: str) -> list[list[CharSpans]]:
    """Finds each character of each token in a text.

    The result is indexed `[sentence][token][character]`. If the text lacks a sentence, all of that
    sentence's spans are None.
    """
    by_sentence = [[symbols(form) for form in sentence.forms] for sentence in sentences]
    source = "".join(symbol for tokens in by_sentence for token in tokens for symbol, _ in token)
    gap_costs = np.full(len(source) + 1, _GAP)
    position = 0
    for tokens in by_sentence:
        for token in tokens:
            position += len(token)
            gap_costs[position] = min(gap_costs[position], _GAP_BETWEEN_TOKENS)
        gap_costs[0] = gap_costs[position] = _GAP_BETWEEN_SENTENCES
    text_symbols = symbols(text)
    target = "".join(symbol for symbol, _ in text_symbols)
    aligned = dict(_align(source, target, gap_costs, (0, 0), _ANCHOR_LENGTHS))

    located = []
    position = 0
    for sentence, tokens in zip(sentences, by_sentence, strict=True):
        positions = range(position, position + sum(map(len, tokens)))
        matches = {
            i: aligned[i] for i in positions if i in aligned and source[i] == target[aligned[i]]
        }
        matching_bigrams = sum(matches.get(i + 1) == j + 1 for i, j in matches.items())
        is_found = matching_bigrams >= _MIN_MATCHING_BIGRAMS * (len(positions) - 1)
        sentence_spans: list[CharSpans] = [[None] * len(form) for form in sentence.forms]
        for char_spans, token in zip(sentence_spans, tokens, strict=True):
            for _, (start, end) in token:
                if is_found and position in aligned:
                    text_start, text_end = text_symbols[aligned[position]][1]
                    if earlier := char_spans[start]:  # A ligature gives several symbols.
                        text_start = earlier[0]
                    char_spans[start:end] = [(text_start, text_end)] * (end - start)
                position += 1
        located.append(sentence_spans)
    return located


def _align(
    source: str, target: str, gap_costs: np.ndarray, origin: _Pair, anchor_lengths: Sequence[int]
) -> Iterator[_Pair]:
    """Yields the aligned pairs of positions, each offset by `origin`.

    The strings are split at anchors of the first length, and the stretches between those are
    aligned with the remaining lengths. `gap_costs[i]` is the cost of a gap before `source[i]`.
    """
    if not source or not target:
        return
    source_start, target_start = origin
    if source == target:
        yield from zip(
            range(source_start, source_start + len(source)),
            range(target_start, target_start + len(source)),
            strict=True,
        )
    elif anchor_lengths:
        anchors = _anchors(source, target, anchor_lengths[0])
        i = j = 0
        for next_i, next_j in [*anchors, (len(source), len(target))]:
            if next_i > i:
                yield from _align(
                    source[i:next_i],
                    target[j:next_j],
                    gap_costs[i : next_i + 1],
                    (source_start + i, target_start + j),
                    anchor_lengths[1:],
                )
            if next_i < len(source):
                yield source_start + next_i, target_start + next_j
            i, j = next_i + 1, next_j + 1
    elif len(source) * len(target) <= _MAX_TABLE_CELLS:
        for i, j in needleman_wunsch(source, target, gap_costs):
            yield source_start + i, target_start + j


def _anchors(source: str, target: str, length: int) -> list[_Pair]:
    """Pairs up the midpoints of n-grams that occur equally often in both strings.

    The result is the longest subsequence of those pairs that is in order on both sides.
    """
    source_ngrams = _ngram_midpoints(source, length)
    target_ngrams = _ngram_midpoints(target, length)
    pairs = sorted(
        pair
        for ngram, in_source in source_ngrams.items()
        if len(in_target := target_ngrams.get(ngram, ())) == len(in_source)
        for pair in zip(in_source, in_target, strict=True)
    )
    # The longest increasing subsequence, by patience sorting. For each length of subsequence,
    # `tails` has the lowest target position that ends one, and `tail_indexes` the index of that
    # pair. `tail_indexes` begins with -1, for length 0.
    tails: list[int] = []
    tail_indexes = [-1]
    predecessors = []
    for index, (_, j) in enumerate(pairs):
        size = bisect.bisect_left(tails, j)
        tails[size : size + 1] = [j]
        tail_indexes[size + 1 : size + 2] = [index]
        predecessors.append(tail_indexes[size])
    subsequence = []
    index = tail_indexes[-1]
    while index >= 0:
        subsequence.append(pairs[index])
        index = predecessors[index]
    return subsequence[::-1]


def _ngram_midpoints(text: str, length: int) -> dict[str, list[int]]:
    midpoints = defaultdict(list)
    for start in range(len(text) - length + 1):
        midpoints[text[start : start + length]].append(start + length // 2)
    return midpoints


def needleman_wunsch(source: str, target: str, gap_costs: np.ndarray) -> list[_Pair]:
    """The pairs of positions in the best alignment of two strings, substitutions included.

    `gap_costs[i]` is the cost of skipping any number of target symbols before `source[i]`.
    """
    target_codes = np.array([ord(symbol) for symbol in target])
    best = np.full((len(source) + 1, len(target) + 1), -gap_costs[0], np.int32)
    best[0, 0] = 0
    column_max = best[0].copy()  # The highest score so far in each column.
    for i, symbol in enumerate(source, start=1):
        row = column_max - _GAP
        paired = best[i - 1, :-1] + np.where(target_codes == ord(symbol), _MATCH, _MISMATCH)
        row[1:] = np.maximum(row[1:], paired)
        best[i] = np.maximum(row, np.maximum.accumulate(row) - gap_costs[i])
        column_max = np.maximum(column_max, best[i])

    pairs = []
    i, j = len(source), len(target)
    while i and j:
        pair_score = _MATCH if source[i - 1] == target[j - 1] else _MISMATCH
        if best[i, j] == best[i - 1, j - 1] + pair_score:
            i, j = i - 1, j - 1
            pairs.append((i, j))
        elif best[i, j] == best[:i, j].max() - _GAP:
            i = int(best[:i, j].argmax())
        else:
            j = int(best[i, :j].argmax())
    return pairs[::-1]
