"""Splits a raw text into the passages that a status model reads.

A passage is usually a sentence. But a question stays with its answer, a heading with its list, and
a form or a table stays whole, with a token for each line break. Words are split at hyphens and
slashes, so that the parts of *gluten-free* can differ in status.
"""

import bisect
import functools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from negjax.annotation.sentence import Token
from negjax.annotation.statuses import ABSENT, PRESENT, LabelledSpan, LabelledText, Passage
from negjax.text.sentences import Segmented, windows_of
from negjax.text.words import ENGLISH, Words

_LINE_BREAK = Token("\n")
# A hyphen within a word, and a minus sign before one, mean other things than a dash or a bullet.
_HYPHEN, _MINUS = Token("x-x"), Token("-x")
_PART = re.compile(r"[-/+*_]|[^-/+*_]+")
_RULE = re.compile(r"([.=-])\1+")
_NUMBER = re.compile(r"(?!0$)\d+([.,:]\d+)*")
_NEW_LINE = re.compile(r"[\n\r\u2028\u2029]|<(?:br|/?li|/?tr)\b", re.IGNORECASE)
_NEW_PARAGRAPH = re.compile(r"\n\W*?\n|\r[ \t]*\r|\u2029|</?p\b|<br\W*<br", re.IGNORECASE)
_NEGATIVE_PREFIX = re.compile(r"\b(non|un|i[nmr]|dis)\Z", re.IGNORECASE)
_FORM_MARKS = frozenset({":", "|", "=", "?", "following", "below"})
_ANSWER = re.compile(r"(yes|none)$", re.IGNORECASE)
_MIN_NOTE_WORDS = 7
_ITEM_MARKS = frozenset("-*+[\u2022\u25e6\u00b7")


class PassageWindow(NamedTuple):
    """One input to a status model: a passage, or a window of one that is too long.

    Attributes:
        passage: The tokens, spelt as the model reads them.
        starts: The offset of each token in the text.
        ends: The offset after each token. A line break's is the same as its start.
        core: The indexes of the tokens whose scores are taken from this window.
        begins_passage: Whether this is the first window of its passage.
    """

    passage: Passage
    starts: list[int]
    ends: list[int]
    core: range
    begins_passage: bool


def split_passages(
    segmented: Segmented,
    is_wanted: Callable[[int, int], bool] = lambda start, end: True,
) -> Iterator[PassageWindow]:
    """Splits a text. A passage is left out unless `is_wanted` is true of its start and end."""
    text, words, sentences = segmented.text, segmented.words, segmented.sentences
    first = 0
    for stop, sentence in enumerate(sentences, start=1):
        is_row = "\t" in text[words.starts[sentence.start] : words.end(sentence.stop - 1)]
        if stop == len(sentences) or _ends_passage(
            words.tokens, sentence, _gap(text, words, sentence), is_row
        ):
            if is_wanted(words.starts[sentences[first].start], words.end(sentence.stop - 1)):
                yield from _windows(text, words, sentences[first:stop])
            first = stop


def _windows(text: str, words: Words, sentences: list[range]) -> Iterator[PassageWindow]:
    tokens: list[Token] = []
    starts: list[int] = []
    ends: list[int] = []
    for sentence in sentences:
        for index in sentence:
            word_start = words.starts[index]
            for token, start, end in _parts(words.tokens[index].form):
                start += word_start
                if token.form in ("*", "_", "`") and _is_emphasis(text, start):
                    continue
                tokens.append(_dash(text, start) if token.form == "-" else token)
                starts.append(start)
                ends.append(word_start + end)
        if sentence is not sentences[-1] and _NEW_LINE.search(_gap(text, words, sentence)):
            tokens.append(_LINE_BREAK)
            starts.append(words.end(sentence.stop - 1))
            ends.append(starts[-1])
    for window, core in windows_of(range(len(tokens))) if tokens else ():
        part = slice(window.start, window.stop)
        yield PassageWindow(
            Passage("1", None, tuple(tokens[part])),
            starts[part],
            ends[part],
            range(core.start - window.start, core.stop - window.start),
            core.start == 0,
        )


def _gap(text: str, words: Words, sentence: range) -> str:
    """The text between a sentence and the next one."""
    return text[words.end(sentence.stop - 1) : words.starts[sentence.stop]]


def _ends_passage(tokens: list[Token], sentence: range, gap: str, is_row: bool) -> bool:
    """Whether a passage ends after this sentence. `gap` is the text up to the next word."""
    last, following = tokens[sentence.stop - 1].form, tokens[sentence.stop].form
    is_item_number = len(sentence) > 1 and tokens[sentence.stop - 2].form.isdigit()
    is_item_number &= len(sentence) == 2 or tokens[sentence.stop - 3].form == ":"
    if last in ("?", ":") or (last == "." and is_item_number):
        return False
    if not _NEW_LINE.search(gap) and not _NEW_PARAGRAPH.search(gap):
        return True
    if following in _ITEM_MARKS or following.isdigit():
        return False
    return (
        last[-1] in ".!"
        or (not is_row and _is_whole_note(tokens, sentence))
        or bool(_NEW_PARAGRAPH.search(gap[:40]))
    )


def _is_whole_note(tokens: list[Token], line: range) -> bool:
    """Whether a line is too long for a heading, and is no item of a list or field of a form."""
    forms = [token.form.lower() for token in tokens[line.start : line.stop]]
    is_item = forms[0] in _ITEM_MARKS or not _FORM_MARKS.isdisjoint(forms)
    return (
        len(forms) >= _MIN_NOTE_WORDS and not is_item and not _ANSWER.match(tokens[line.stop].form)
    )


@functools.lru_cache(2**16)
def _parts(form: str) -> tuple[tuple[Token, int, int], ...]:
    """The tokens that a model reads for a word, each with its offsets in the word."""
    if form.isalpha():
        return ((Token(form), 0, len(form)),)
    if _RULE.fullmatch(form):
        return ((Token("..." if form[0] == "." else "--"), 0, len(form)),)
    spans = [match.span() for match in _PART.finditer(form)]
    return tuple(
        (Token("1" if _NUMBER.fullmatch(form, start, end) else form[start:end]), start, end)
        for start, end in spans
    )


def _is_emphasis(text: str, offset: int) -> bool:
    """Whether a star or the like is Markdown's emphasis. A bullet has a space on both sides."""
    return bool((text[max(offset - 1, 0) : offset] + text[offset + 1 : offset + 2]).strip())


def _dash(text: str, offset: int) -> Token:
    if not text[offset + 1 : offset + 2].isalpha():
        return Token("-")
    return _HYPHEN if text[max(offset - 1, 0) : offset].isalnum() else _MINUS


def clear_cache() -> None:
    """Clears the cache of words' parts. This affects speed, and never the results."""
    _parts.cache_clear()


def labelled_passages(
    labelled: LabelledText, where: str, language: str = ENGLISH
) -> Iterator[Passage]:
    """Yields the passages of a text that have a labelled term, for training or for scoring."""
    for window in split_passages(Segmented(labelled.text, language)):
        spans = (_as_whole_words(labelled.text, term) for term in labelled.terms)
        terms = [x for x in _token_spans(window, spans) if x.start in window.core]
        if terms:
            cues = None if labelled.cues is None else tuple(_token_spans(window, labelled.cues))
            yield Passage(
                "1", None, window.passage.tokens, source=where, terms=tuple(terms), cues=cues
            )


def _as_whole_words(text: str, term: LabelledSpan) -> LabelledSpan:
    """A model scores whole words. If the stem *tender* is absent, then *nontender* is present."""
    has_prefix = _NEGATIVE_PREFIX.search(text, max(term.start - 3, 0), term.start)
    if has_prefix or text[term.end : term.end + 4].lower() == "less":
        return term._replace(
            status={PRESENT: ABSENT, ABSENT: PRESENT}.get(term.status, term.status)
        )
    return term


def _token_spans(window: PassageWindow, spans: Iterable[LabelledSpan]) -> Iterator[LabelledSpan]:
    for start, end, status in spans:
        first = bisect.bisect_right(window.ends, start)
        stop = bisect.bisect_left(window.starts, end)
        if first < stop:
            yield LabelledSpan(first, stop, status)
