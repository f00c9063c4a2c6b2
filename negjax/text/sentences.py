"""Groups a text's words into sentences, and a sentence that is too long into windows."""

import bisect
import functools
import re
from collections.abc import Iterator
from itertools import pairwise

from negjax.text.lines import OPENER, breaks_in
from negjax.text.words import Words

WINDOW = 127  # The most words that a model reads at once. With the root, they fill a batch's row.
_CLOSERS = frozenset("\"')]}_*\u201d\u2019\u00bb")
_NUMBER = re.compile(r"\d+")
_LETTERED = frozenset({"hepatitis", "influenza", "vitamin", "type", "group", "grade", "class"})
_ANSWERS = frozenset({"no", "none", "nil", "never", "negative", "denied"})


def sentences_of(text: str, words: Words) -> list[range]:
    """The indexes of each sentence's words."""
    edges = {0, len(words.tokens), *_after_stops(words)}
    edges.update(bisect.bisect_left(words.starts, offset) for offset in breaks_in(text))
    return [range(first, end) for first, end in pairwise(sorted(edges))]


def windows_of(sentence: range) -> Iterator[tuple[range, range]]:
    """Windows that overlap by half, each with the middle part whose cues it answers for."""
    if len(sentence) <= WINDOW:
        yield sentence, sentence
        return
    margin = WINDOW // 4
    for start in range(0, len(sentence), WINDOW - 2 * margin):
        own = sentence[start : start + WINDOW - 2 * margin]
        yield sentence[max(start - margin, 0) : start + WINDOW - margin], own


def _after_stops(words: Words) -> Iterator[int]:
    """As spaCy's sentencizer, but an opening quote goes with the sentence that it opens."""
    stops, forms = _stops(), [token.form for token in words.tokens]
    end = 0
    for stop in (index for index, form in enumerate(forms) if form[-1] in stops):
        if stop < end or not (forms[stop] in stops or _abbreviation_ends(forms, stop)):
            continue
        end = stop + 1
        while end < len(forms) and (
            forms[end] in stops
            or (forms[end] in _CLOSERS and words.starts[end] == words.end(end - 1))
        ):
            end += 1
        if end < len(forms) and not _goes_on(forms, stop, end):
            yield end


def _abbreviation_ends(forms: list[str], stop: int) -> bool:
    """Whether its dot is a full stop too, as in *hepatitis B. The*."""
    before, following = forms[max(stop - 1, 0)], [*forms[stop + 1 : stop + 2], ""][0]
    is_label = len(forms[stop]) == 2 and (before.lower() in _LETTERED or before[0].isdigit())
    return bool(OPENER.match(following)) or (is_label and following.istitle())


def _goes_on(forms: list[str], stop: int, end: int) -> bool:
    following, then = [*forms[end : end + 2], "."][:2]
    if end > stop + 1:  # "Never!" said he.
        return forms[end - 1] in _CLOSERS and following.islower()
    if forms[stop] == "?":  # Allergies? None.
        return following.lower() in _ANSWERS and not then[0].islower() and then != ","
    two_back, before = ["", "", *forms[max(stop - 2, 0) : stop]][-2:]
    is_number = before.lower() == "no" and two_back not in (":", "?", "-")  # No. 5
    return following in (",", ";") or (is_number and bool(_NUMBER.match(following)))


@functools.cache
def _stops() -> frozenset[str]:
    from spacy.pipeline import Sentencizer

    return frozenset(Sentencizer.default_punct_chars)
