"""The status of a term: whether a text says that it is present, absent or uncertain.

A model gives every word of a passage a score for each status, and for being a cue. The status of a
span comes from the mean of its words' scores.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from negjax.annotation.sentence import Sentence

PRESENT, ABSENT, UNCERTAIN = STATUSES = ("present", "absent", "uncertain")
# A word's scores are the log-probabilities of the three statuses, and then those of being no cue, a
# cue for absence and a cue for uncertainty.
STATUS_SCORES = slice(0, 3)
CUE_SCORES = slice(3, 6)
UNLABELLED = -1


class LabelledSpan(NamedTuple):
    """The offsets of a term and its status, or those of a cue and the status that it gives."""

    start: int
    end: int
    status: str


class LabelledText(NamedTuple):
    """A text with its labelled terms. `cues` is None if its cues are not annotated."""

    text: str
    terms: tuple[LabelledSpan, ...]
    cues: tuple[LabelledSpan, ...] | None = None


@dataclass(frozen=True, slots=True)
class Passage(Sentence):
    """The tokens that a status model reads together: a sentence, or a whole list or form.

    Attributes:
        terms: For training, the labelled terms. Their offsets count tokens.
        cues: For training, the cues, with offsets that count tokens. None if they are not known.
        scores: A model's scores for each token, [tokens, 6].
    """

    terms: tuple[LabelledSpan, ...] = ()
    cues: tuple[LabelledSpan, ...] | None = None
    scores: Any = field(default=None, compare=False)

    def labels(self) -> list[tuple[int, int, int]]:
        """Each token's status, its kind of cue, and the number of tokens in its term.

        The first two are indexes among those scores, or else `UNLABELLED`.
        """
        statuses = [UNLABELLED] * len(self.tokens)
        cues = [UNLABELLED if self.cues is None else 0] * len(self.tokens)
        sizes = [1] * len(self.tokens)
        for start, end, status in self.terms:
            statuses[start:end] = [STATUSES.index(status)] * (end - start)
            sizes[start:end] = [end - start] * (end - start)
        for start, end, status in self.cues or ():
            cues[start:end] = [STATUSES.index(status)] * (end - start)
        return list(zip(statuses, cues, sizes, strict=True))
