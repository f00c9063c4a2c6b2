"""Groups a text's words into sentences, and a sentence that is too long into windows."""

import bisect
import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from negjax.annotation.forms import mend_characters
from negjax.text.lines import SENTENCE_OPENER, sentence_breaks
from negjax.text.mending import mend
from negjax.text.words import ENGLISH, Words, tokenise

# The most words of raw text that a model reads at once. With the root, they fill a row of a batch.
WINDOW = 127
_CLOSING_MARKS = frozenset("\"')]}_*\u201d\u2019\u00bb")
_NUMBER = re.compile(r"\d+")
# Nouns that are often followed by a single letter, as in "hepatitis B".
_LETTERED_NOUN = re.compile(
    r"hep(atitis)?|influenza|flu|vit(amin)?|type|group|grade|class|strep|factor|protein|stage"
    r"|h[ae]+mophilia|plan|part|section|appendix|block|bay|room|unit|ward|zone|gate|level|option|model|phase",
    re.IGNORECASE,
)
# After these words, or before those, a single letter is the initial of a name.
_BEFORE_INITIAL = re.compile(
    r"an?|the|and|n?or|no|not|of|for|to|with(out)?|from|in|on|at|by|per|than|that|is|was|had|has|as"
    r"|said|says|asked|told|met|saw|see|called|named|denies|positive|negative"
)
_AFTER_INITIAL = re.compile(r"Coli|Diff(icile)?|Pylori|Aureus|Albicans|Pneumoniae|Faecalis|Fib")
_NEGATIVE_ANSWERS = frozenset({"no", "none", "nil", "never", "negative", "denied"})


@dataclass(frozen=True)
class Segmented:
    """A raw text, which is split into words and sentences once, when they are first wanted."""

    text: str
    language: str = ENGLISH

    @functools.cached_property
    def words(self) -> Words:
        """The text's tokens."""
        return tokenise(self.text, self.language)

    @functools.cached_property
    def sentences(self) -> list[range]:
        """The token indexes of each sentence."""
        mended, words = mend(self.text), self.words
        forms = [token.form for token in words.tokens]
        if mended.ends:
            forms = [mend_characters(form) or form for form in forms]
        boundaries = {0, len(forms), *_punctuation_boundaries(words, forms)}
        for offset in sentence_breaks(mended.text):
            boundaries.add(bisect.bisect_left(words.starts, mended.original_start(offset)))
        return [range(first, end) for first, end in pairwise(sorted(boundaries))]


def windows_of(sentence: range) -> Iterator[tuple[range, range]]:
    """Yields `(window, core)` pairs of token indexes. Consecutive windows overlap by half.

    The core is the middle part of a window, and only cues in the core are taken from that window.
    Each token is in exactly one core. A sentence of up to `WINDOW` tokens is a single window.
    """
    if len(sentence) <= WINDOW:
        yield sentence, sentence
        return
    margin = WINDOW // 4
    for start in range(0, len(sentence), WINDOW - 2 * margin):
        core = sentence[start : start + WINDOW - 2 * margin]
        yield sentence[max(start - margin, 0) : start + WINDOW - margin], core


def _punctuation_boundaries(words: Words, forms: list[str]) -> Iterator[int]:
    """Yields the index of each token that begins a sentence after sentence-final punctuation.

    This follows spaCy's sentencizer, except that an opening quote goes with the sentence it opens.
    """
    stops = _final_punctuation()
    end = 0
    for stop in (index for index, form in enumerate(forms) if form[-1] in stops):
        if stop < end or not (forms[stop] in stops or _abbreviation_ends_sentence(forms, stop)):
            continue
        end = stop + 1
        while end < len(forms) and (
            forms[end] in stops
            or (forms[end] in _CLOSING_MARKS and words.starts[end] == words.end(end - 1))
        ):
            end += 1
        if end < len(forms) and not _sentence_continues(forms, stop, end):
            yield end


def _abbreviation_ends_sentence(forms: list[str], stop: int) -> bool:
    """Whether the dot of the abbreviation at `stop` is a full stop too: *hepatitis B. The*."""
    previous = forms[max(stop - 1, 0)]
    following = forms[stop + 1] if stop + 1 < len(forms) else ""
    if forms[stop].lower() == "neg." and following.istitle():  # Strep test neg. Cough for days.
        return following != "For"
    may_be_label = (
        len(forms[stop]) == 2 and forms[stop] != "v." and not _AFTER_INITIAL.fullmatch(following)
    )
    follows_noun = (
        previous.isalpha() and previous.islower() and not _BEFORE_INITIAL.fullmatch(previous)
    )
    is_label = follows_noun or previous[0].isdigit() or bool(_LETTERED_NOUN.fullmatch(previous))
    may_begin = following[:1].isupper() and not following.endswith(".")
    may_begin |= forms[stop].islower() and bool(_LETTERED_NOUN.fullmatch(previous))
    return bool(SENTENCE_OPENER.match(following)) or (may_be_label and is_label and may_begin)


def _sentence_continues(forms: list[str], stop: int, end: int) -> bool:
    """Whether a sentence continues after the punctuation in `forms[stop:end]`."""
    following, after_following = [*forms[end : end + 2], "."][:2]
    if end > stop + 1:  # "Never!" said he.
        return forms[end - 1] in _CLOSING_MARKS and following.islower()
    if forms[stop] == "?":  # Allergies? None.
        return (
            following.lower() in _NEGATIVE_ANSWERS
            and not after_following[0].islower()
            and after_following != ","
        )
    two_back, previous = ["", "", *forms[max(stop - 2, 0) : stop]][-2:]
    may_mean_number = previous.lower() == "no" and two_back not in (":", "?", "-")  # No. 5
    return following in (",", ";") or (may_mean_number and bool(_NUMBER.match(following)))


@functools.cache
def _final_punctuation() -> frozenset[str]:
    from spacy.pipeline import Sentencizer

    return frozenset(Sentencizer.default_punct_chars)
