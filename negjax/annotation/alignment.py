"""Aligns tokens to a text that may differ in spelling, quotes and spacing, or lack some of them.

The tokens and the text are each normalised to a string of symbols, called the source and the
target. Long n-grams that the two strings share serve as anchors, and Needleman-Wunsch aligns only
what lies between anchors, so the time is nearly linear (compare Lapponi et al. 2017, section 3).
"""

import bisect
import functools
import io
import itertools
import re
import unicodedata
from array import array
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from negjax.annotation.positions import CharSpans
from negjax.annotation.sentence import Sentence

_Pair = tuple[int, int]  # A position in the source, and the position in the target that it matches.

_BRACKETS = {"LRB": "(", "RRB": ")", "LSB": "[", "RSB": "]", "LCB": "{", "RCB": "}"}
# A unit is one character, or a treebank spelling of one: a bracket, a quotation mark or a dash.
# A run of plain letters and digits is matched at once, which is quicker.
_UNIT = re.compile(r"([A-Za-z0-9]+)|-[LR][RSC]B-|``|''|-{2,}|\S")
_QUOTES = "`'\"\N{ACUTE ACCENT}\N{SINGLE LOW-9 QUOTATION MARK}\N{DOUBLE LOW-9 QUOTATION MARK}"
_ANCHOR_LENGTHS = (24, 10)  # The n-gram lengths to try, in turn.
_HASH_BASE = np.uint64(0x9E3779B97F4A7C15)  # Any large odd number will do.
_CHUNK_SIZE = 2**16  # N-grams that are looked up at once.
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


class Symbols(NamedTuple):
    """The normalised symbols of a text, and where each starts and ends in that text."""

    string: str
    starts: Sequence[int]
    ends: Sequence[int]


def symbols(text: str) -> Symbols:
    """Normalises a text, and leaves out its whitespace."""
    string = io.StringIO()
    starts = array("i")
    ends = array("i")
    for match in _UNIT.finditer(text):
        start, end = match.span()
        if match[1]:
            string.write(match[1].lower())
            starts.extend(range(start, end))
            ends.extend(range(start + 1, end + 1))
        elif ends and ends[-1] == start and unicodedata.combining(match[0][0]):
            ends[-1] = end  # A combining accent extends the span of the symbol before it.
        else:
            count = string.write(_normalise(match[0]))
            starts.extend([start] * count)
            ends.extend([end] * count)
    return Symbols(string.getvalue(), starts, ends)


_form_symbols = functools.lru_cache(maxsize=4096)(symbols)


def locate(sentences: Sequence[Sentence], text: str) -> Iterator[list[CharSpans]]:
    """Finds each character of each token in a text.

    For each sentence, this yields spans that are indexed `[token][character]`. If the text lacks a
    sentence, all of that sentence's spans are None.
    """
    source, gap_costs = _source(sentences)
    target = symbols(text)
    aligned = np.full(len(source), -1, np.int32)
    _align(source, target.string, gap_costs, aligned, 0, _ANCHOR_LENGTHS)

    start = 0
    for sentence in sentences:
        tokens = [_form_symbols(form) for form in sentence.forms]
        end = start + sum(len(token.string) for token in tokens)
        places = aligned[start:end].tolist()
        is_found = _is_found(source[start:end], places, target.string)
        remaining = iter(places if is_found else [-1] * len(places))
        yield [
            _char_spans(form, token, remaining, target)
            for form, token in zip(sentence.forms, tokens, strict=True)
        ]
        start = end


def _source(sentences: Sequence[Sentence]) -> tuple[str, np.ndarray]:
    """The symbols of all tokens, and the cost of a gap before each symbol and after the last."""
    strings = []
    gap_costs = array("b", [_GAP_BETWEEN_SENTENCES])
    for sentence in sentences:
        tokens = [_form_symbols(form).string for form in sentence.forms]
        for token in filter(None, tokens):
            gap_costs.extend([_GAP] * (len(token) - 1) + [_GAP_BETWEEN_TOKENS])
        gap_costs[-1] = _GAP_BETWEEN_SENTENCES
        strings.append("".join(tokens))
    return "".join(strings), np.asarray(gap_costs)


def _is_found(sentence: str, places: list[int], target: str) -> bool:
    """Whether enough of a sentence's symbols match the target at the places they are aligned to."""
    matches = [
        place if place >= 0 and symbol == target[place] else None
        for symbol, place in zip(sentence, places, strict=True)
    ]
    matching_bigrams = sum(a is not None and b == a + 1 for a, b in itertools.pairwise(matches))
    return matching_bigrams >= _MIN_MATCHING_BIGRAMS * (len(sentence) - 1)


def _char_spans(form: str, token: Symbols, places: Iterator[int], target: Symbols) -> CharSpans:
    """The spans of a form's characters. Each of its symbols takes the next of `places`."""
    char_spans: CharSpans = [None] * len(form)
    for start, end, place in zip(token.starts, token.ends, places, strict=False):
        if place >= 0:
            earlier = char_spans[start]  # A ligature gives several symbols.
            text_start = earlier[0] if earlier else target.starts[place]
            char_spans[start:end] = [(text_start, target.ends[place])] * (end - start)
    return char_spans


def _align(
    source: str,
    target: str,
    gap_costs: np.ndarray,
    aligned: np.ndarray,
    target_start: int,
    anchor_lengths: Sequence[int],
) -> None:
    """Sets `aligned[i]` to `target_start + j` if `source[i]` is aligned to `target[j]`.

    The strings are split at anchors of the first length, and the stretches between those are
    aligned with the remaining lengths. `gap_costs[i]` is the cost of a gap before `source[i]`.
    """
    if not source or not target:
        return
    if source == target:
        aligned[:] = np.arange(target_start, target_start + len(source), dtype=np.int32)
    elif anchor_lengths:
        in_source, in_target = _anchors(source, target, anchor_lengths[0])
        aligned[in_source] = target_start + in_target
        source_edges = np.concatenate([[-1], in_source, [len(source)]], dtype=np.int32)
        target_edges = np.concatenate([[-1], in_target, [len(target)]], dtype=np.int32)
        for stretch in np.flatnonzero(np.diff(source_edges) > 1):
            i, next_i = source_edges[stretch : stretch + 2].tolist()
            j, next_j = target_edges[stretch : stretch + 2].tolist()
            _align(
                source[i + 1 : next_i],
                target[j + 1 : next_j],
                gap_costs[i + 1 : next_i + 1],
                aligned[i + 1 : next_i],
                target_start + j + 1,
                anchor_lengths[1:],
            )
    elif len(source) * len(target) <= _MAX_TABLE_CELLS:
        for i, j in needleman_wunsch(source, target, gap_costs):
            aligned[i] = target_start + j


def _anchors(source: str, target: str, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Pairs up the midpoints of n-grams that occur equally often in both strings.

    The result is the longest subsequence of those pairs that is in order on both sides, as an
    array of positions for each side.
    """
    partners = _partners(source, target, length)
    in_source = np.flatnonzero(partners >= 0).astype(np.int32)
    in_source = in_source[_longest_increasing(partners[in_source])]
    return in_source + length // 2, partners[in_source] + length // 2


def _partners(source: str, target: str, length: int) -> np.ndarray:
    """For each n-gram of the source, the start of the target's n-gram that it pairs with, or -1.

    If an n-gram occurs equally often in both strings, its occurrences are paired in order.
    """
    source_hashes, source_starts = _sorted_ngrams(source, length)
    target_hashes, target_starts = _sorted_ngrams(target, length)
    partners = np.full(len(source_starts), -1, np.int32)
    for start in range(0, len(source_hashes), _CHUNK_SIZE):
        hashes = source_hashes[start : start + _CHUNK_SIZE]
        source_first = source_hashes.searchsorted(hashes)
        target_first = target_hashes.searchsorted(hashes)
        source_count = source_hashes.searchsorted(hashes, "right") - source_first
        target_count = target_hashes.searchsorted(hashes, "right") - target_first
        paired = np.flatnonzero(source_count == target_count)
        occurrence = start + paired - source_first[paired]
        partners[source_starts[start + paired]] = target_starts[target_first[paired] + occurrence]
    return partners


def _sorted_ngrams(text: str, length: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted 64-bit hashes of a text's n-grams, and their starts. Ties keep their order."""
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    hashes = np.zeros(max(len(text) - length + 1, 0), np.uint64)
    for offset in range(length):
        hashes *= _HASH_BASE
        hashes += codes[offset : offset + len(hashes)]
    starts = np.argsort(hashes, kind="stable").astype(np.int32)
    hashes.sort()
    return hashes, starts


def _longest_increasing(values: np.ndarray) -> np.ndarray:
    """The indexes of a longest increasing subsequence, found by patience sorting."""
    # For each length of subsequence, `tails` has the lowest value that ends one, and `tail_indexes`
    # the index of that value. `tail_indexes` begins with -1, for length 0.
    tails = array("i")
    tail_indexes = array("i", [-1])
    predecessors = array("i")
    for index, value in enumerate(values.data):
        if not tails or value > tails[-1]:
            size = len(tails)
            tails.append(value)
            tail_indexes.append(index)
        else:
            size = bisect.bisect_left(tails, value)
            tails[size] = value
            tail_indexes[size + 1] = index
        predecessors.append(tail_indexes[size])
    subsequence = array("i")
    index = tail_indexes[-1]
    while index >= 0:
        subsequence.append(index)
        index = predecessors[index]
    return np.asarray(subsequence)[::-1]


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
