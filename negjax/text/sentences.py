"""Groups a text's words into sentences, and a sentence that is too long into windows."""

import bisect
import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from negjax.annotation.forms import mend_characters
from negjax.text.abbreviations import plain_sentence_starts
from negjax.text.lines import SENTENCE_OPENER, sentence_breaks
from negjax.text.mending import Mended, mend
from negjax.text.sections import Heading, find_headings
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
    """A raw text, which is split into words and sentences once, when they are first wanted.

    `section` is the heading for whatever comes before the text's own first heading.
    """

    text: str
    language: str = ENGLISH
    section: str | None = None

    @functools.cached_property
    def words(self) -> Words:
        """The text's tokens."""
        return tokenise(self.text, self.language)

    @functools.cached_property
    def sentences(self) -> list[range]:
        """The token indexes of each sentence."""
        return self._sentences_of(self.words)

    @functools.cached_property
    def headings(self) -> list[Heading]:
        """The headings of the text's sections."""
        mended = self._mended
        return [Heading(mended.original_start(x), y) for x, y in find_headings(mended.text)]

    def parts_with(self, offsets: Sequence[int]) -> Iterator[tuple[Words, list[range]]]:
        """Yields the words and sentences of runs of sentences that cover some sorted offsets.

        They are those that the whole text has, but most of the rest is never tokenised.
        """
        if self.language != ENGLISH or self._mended.ends or "words" in vars(self):
            yield self.words, self.sentences
            return
        cuts = [0, *plain_sentence_starts(self.text), len(self.text)]
        for index in dict.fromkeys(bisect.bisect_right(cuts, offset) for offset in offsets):
            start = cuts[index - 1]
            forms, starts = tokenise(self.text[start : cuts[index]])
            words = Words(forms, [start + offset for offset in starts])
            yield words, self._sentences_of(words)

    @functools.cached_property
    def _mended(self) -> Mended:
        return mend(self.text)

    @functools.cached_property
    def _breaks(self) -> list[int]:
        """The offsets at which a line or a heading begins a sentence."""
        lines = map(self._mended.original_start, sentence_breaks(self._mended.text))
        return sorted([*lines, *(heading.start for heading in self.headings)])

    def _sentences_of(self, words: Words) -> list[range]:
        if not (forms := words.forms):
            return []
        if self._mended.ends:
            forms = [mend_characters(form) or form for form in forms]
        boundaries = {0, len(forms), *_punctuation_boundaries(words, forms)}
        first, stop = (bisect.bisect_right(self._breaks, words.starts[i]) for i in (0, -1))
        boundaries.update(bisect.bisect_left(words.starts, x) for x in self._breaks[first:stop])
        return [range(first, end) for first, end in pairwise(sorted(boundaries))]


def windows_of(sentence: range, size: int = WINDOW) -> Iterator[tuple[range, range]]:
    """Yields `(window, core)` pairs of token indexes. Consecutive windows overlap by half.

    The core is the middle part of a window, and only cues in the core are taken from that window.
    Each token is in exactly one core. A sentence of up to `size` tokens is a single window.
    """
    if len(sentence) <= size:
        yield sentence, sentence
        return
    margin = size // 4
    for start in range(0, len(sentence), size - 2 * margin):
        core = sentence[start : start + size - 2 * margin]
        yield sentence[max(start - margin, 0) : start + size - margin], core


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
        if forms[stop] == "." and _stands_for_line_break(words, forms, end):
            yield end + 1
        elif end < len(forms) and not _sentence_continues(forms, stop, end):
            yield end


def _stands_for_line_break(words: Words, forms: list[str], comma: int) -> bool:
    """Whether a token is a comma that an export has put between a full stop and a sentence."""
    if comma + 1 >= len(forms) or forms[comma] != ",":
        return False
    following = forms[comma + 1][0]
    return words.starts[comma + 1] == words.end(comma) and (
        following.isupper() or following.isdigit()
    )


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
