"""Splits a raw text into the passages that a status model reads.

A passage is usually a sentence. But a question stays with its answer, a heading with its list, and
a form or a table stays whole, with a token for each line break. Words are split at hyphens and
slashes, so that the parts of *gluten-free* can differ in status. A heading begins a passage, and is
repeated before each further passage of its section.
"""

import functools
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from negjax.annotation.sentence import changed, from_forms
from negjax.annotation.statuses import ABSENT, PRESENT, LabelledSpan, LabelledText, Passage
from negjax.text.sections import Heading
from negjax.text.sentences import WINDOW, Segmented, windows_of
from negjax.text.words import ENGLISH, Words

HEADING_END = "\u00a7:"  # It follows a repeated heading. No text has this token.
_LINE_BREAK = "\n"
# A hyphen within a word, and a minus sign before one, mean other things than a dash or a bullet.
_HYPHEN, _MINUS = "x-x", "-x"
_PART = re.compile(r"[-/+*_]|[^-/+*_]+")
_RULE = re.compile(r"([.=-])\1+")
_NUMBER = re.compile(r"(?!0$)\d+([.,:]\d+)*")
_NEW_LINE = re.compile(r"[\n\r\u2028\u2029]|<(?:br|/?li|/?tr)\b", re.IGNORECASE)
_NEW_PARAGRAPH = re.compile(r"\n\W*?\n|\r[ \t]*\r|\u2029|</?p\b|<br\W*<br", re.IGNORECASE)
_NEGATIVE_PREFIX = re.compile(r"\b(non|un|i[nmr]|dis)\Z", re.IGNORECASE)
_FORM_MARKS = frozenset({":", "|", "=", "?", "following", "below"})
_ANSWER = re.compile(r"(yes|none)$", re.IGNORECASE)
_MIN_NOTE_WORDS = 7
_MAX_HEADING_WORDS = 8
_ITEM_MARKS = frozenset("-*+[\u2022\u25e6\u00b7")


class PassageWindow(NamedTuple):
    """One input to a status model: a passage, or a window of one that is too long.

    Attributes:
        passage: The tokens, spelt as the model reads them.
        starts: The offset in the text of each token, apart from those of a repeated heading.
        ends: The offset after each token. A line break's is the same as its start.
        core: The indexes of the tokens whose scores are taken from this window.
        sentence_starts: In a passage's first window, the offsets of all the passage's sentences.
        section: The heading that the passage stands under.
    """

    passage: Passage
    starts: list[int]
    ends: list[int]
    core: range
    sentence_starts: list[int]
    section: str | None


def split_passages(
    text: Segmented, offsets: Sequence[int] | None = None
) -> Iterator[PassageWindow]:
    """Splits a text, or finds only the passages that have one of some sorted offsets in them."""
    headings = [Heading(-1, text.section or ""), *text.headings]
    heading_starts = [heading.start for heading in headings]
    parts = [(text.words, text.sentences)] if offsets is None else text.parts_with(offsets)
    for words, sentences in parts:
        # For each sentence, the index of its heading.
        under = [bisect_right(heading_starts, words.starts[x.start]) - 1 for x in sentences]
        first = 0
        for stop, sentence in enumerate(sentences, start=1):
            if stop == len(sentences) or _ends_passage(
                text.text, words, sentence, under[stop] != under[stop - 1]
            ):
                start, end = words.starts[sentences[first].start], words.end(sentence.stop - 1)
                if offsets is None or bisect_left(offsets, start) < bisect_left(offsets, end):
                    heading = headings[under[stop - 1]]
                    yield from _windows(text.text, words, sentences[first:stop], heading)
                first = stop


def _windows(
    text: str, words: Words, sentences: list[range], heading: Heading
) -> Iterator[PassageWindow]:
    tokens: list[str] = []
    starts: list[int] = []
    ends: list[int] = []
    for sentence in sentences:
        for index in sentence:
            word_start = words.starts[index]
            for token, start, end in _parts(words.forms[index]):
                start += word_start
                if token in ("*", "_", "`") and _is_emphasis(text, start):
                    continue
                tokens.append(_dash(text, start) if token == "-" else token)
                starts.append(start)
                ends.append(word_start + end)
        if sentence is not sentences[-1] and _NEW_LINE.search(_gap(text, words, sentence)):
            tokens.append(_LINE_BREAK)
            starts.append(words.end(sentence.stop - 1))
            ends.append(starts[-1])
    sentence_starts = [words.starts[sentence.start] for sentence in sentences]
    title = _heading_tokens(heading.title)
    for window, core in windows_of(range(len(tokens)), WINDOW - len(title)) if tokens else ():
        part = slice(window.start, window.stop)
        repeated = title if heading.start < starts[window.start] else ()
        yield PassageWindow(
            from_forms(Passage, (*repeated, *tokens[part]), heading=len(repeated)),
            starts[part],
            ends[part],
            range(core.start - window.start, core.stop - window.start),
            sentence_starts if core.start == 0 else [],
            heading.title or None,
        )


@functools.lru_cache(2**10)
def _heading_tokens(title: str) -> tuple[str, ...]:
    tokens = [token for word in title.split() for token, _, _ in _parts(word)]
    return (*tokens[:_MAX_HEADING_WORDS], HEADING_END) if tokens else ()


def _gap(text: str, words: Words, sentence: range) -> str:
    """The text between a sentence and the next one."""
    return text[words.end(sentence.stop - 1) : words.starts[sentence.stop]]


def _ends_passage(text: str, words: Words, sentence: range, ends_section: bool) -> bool:
    """Whether a passage ends after this sentence, which is not the last."""
    tokens, gap = words.forms, _gap(text, words, sentence)
    last, following = tokens[sentence.stop - 1], tokens[sentence.stop]
    if ends_section:
        return last != "?"
    is_item_number = len(sentence) > 1 and tokens[sentence.stop - 2].isdigit()
    is_item_number &= len(sentence) == 2 or tokens[sentence.stop - 3] == ":"
    if last in ("?", ":") or (last == "." and is_item_number):
        return False
    if not _NEW_LINE.search(gap) and not _NEW_PARAGRAPH.search(gap):
        return True
    ends_paragraph = bool(_NEW_PARAGRAPH.search(gap[:40]))
    if following in _ITEM_MARKS or following.isdigit():
        first = tokens[sentence.start]
        is_item = first in _ITEM_MARKS or first.isdigit() or _follows_item_number(tokens, sentence)
        return ends_paragraph and last == "." and not is_item
    is_row = "\t" in text[words.starts[sentence.start] : words.end(sentence.stop - 1)]
    return last[-1] in ".!" or ends_paragraph or (not is_row and _is_whole_note(tokens, sentence))


def _follows_item_number(tokens: list[str], sentence: range) -> bool:
    return sentence.start > 1 and tokens[sentence.start - 2].isdigit()


def _is_whole_note(tokens: list[str], line: range) -> bool:
    """Whether a line is too long for a heading, and is no item of a list or field of a form."""
    forms = [token.lower() for token in tokens[line.start : line.stop]]
    is_item = forms[0] in _ITEM_MARKS or not _FORM_MARKS.isdisjoint(forms)
    return len(forms) >= _MIN_NOTE_WORDS and not is_item and not _ANSWER.match(tokens[line.stop])


@functools.lru_cache(2**16)
def _parts(form: str) -> tuple[tuple[str, int, int], ...]:
    """The tokens that a model reads for a word, each with its offsets in the word."""
    if form.isalpha():
        return ((form, 0, len(form)),)
    if _RULE.fullmatch(form):
        return (("..." if form[0] == "." else "--", 0, len(form)),)
    spans = [match.span() for match in _PART.finditer(form)]
    return tuple(
        ("1" if _NUMBER.fullmatch(form, start, end) else form[start:end], start, end)
        for start, end in spans
    )


def _is_emphasis(text: str, offset: int) -> bool:
    """Whether a star or the like is Markdown's emphasis. A bullet has a space on both sides."""
    return bool((text[max(offset - 1, 0) : offset] + text[offset + 1 : offset + 2]).strip())


def _dash(text: str, offset: int) -> str:
    if not text[offset + 1 : offset + 2].isalpha():
        return "-"
    return _HYPHEN if text[max(offset - 1, 0) : offset].isalnum() else _MINUS


def clear_cache() -> None:
    """Clears the cache of words' parts. This affects speed, and never the results."""
    _parts.cache_clear()
    _heading_tokens.cache_clear()


def labelled_passages(
    labelled: LabelledText, where: str, language: str = ENGLISH
) -> Iterator[Passage]:
    """Yields the passages of a text that have a labelled term, for training or for scoring."""
    spans = [_as_whole_words(labelled.text, term) for term in labelled.terms]
    for window in split_passages(Segmented(labelled.text, language, labelled.section)):
        terms = tuple(x for x in _token_spans(window, spans) if x.start in window.core)
        if terms:
            cues = None if labelled.cues is None else tuple(_token_spans(window, labelled.cues))
            yield changed(window.passage, source=where, terms=terms, cues=cues)


def _as_whole_words(text: str, term: LabelledSpan) -> LabelledSpan:
    """A model scores whole words. If the stem *tender* is absent, then *nontender* is present."""
    has_prefix = _NEGATIVE_PREFIX.search(text, max(term.start - 3, 0), term.start)
    if has_prefix or text[term.end : term.end + 4].lower() == "less":
        opposite = {PRESENT: ABSENT, ABSENT: PRESENT}
        soft_labels = tuple((opposite.get(name, name), x) for name, x in term.soft_labels)
        return term._replace(status=opposite.get(term.status, term.status), soft_labels=soft_labels)
    return term


def _token_spans(window: PassageWindow, spans: Iterable[LabelledSpan]) -> Iterator[LabelledSpan]:
    for span in spans:
        first = bisect_right(window.ends, span.start)
        stop = bisect_left(window.starts, span.end)
        if first < stop:
            yield span._replace(start=first, end=stop)
