"""The status of a term: whether a text says that it is present, absent or uncertain.

A model gives every word of a passage a score for each status, and for being a cue. The status of a
span comes from the mean of its words' scores.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from negjax.annotation.sentence import Sentence

PRESENT, ABSENT, UNCERTAIN = "present", "absent", "uncertain"
STATUSES = (PRESENT, ABSENT, UNCERTAIN)  # What a new model learns. A stored one has its own labels.
UNLABELLED = -1


def status_scores(scores: Any) -> Any:
    """Returns the log-probability of each status, from words' scores: [..., 2 L] -> [..., L]."""
    return scores[..., : scores.shape[-1] // 2]


def cue_scores(scores: Any) -> Any:
    """Returns the log-probabilities of being no cue, and a cue for each status but `PRESENT`."""
    return scores[..., scores.shape[-1] // 2 :]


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


@dataclass(frozen=True)
class Passage(Sentence):
    """The tokens that a status model reads together: a sentence, or a whole list or form.

    Attributes:
        terms: For training, the labelled terms. Their offsets count tokens.
        cues: For training, the cues, with offsets that count tokens. None if they are not known.
        scores: A model's scores for each token, [tokens, 2 L], if it has L labels.
    """

    terms: tuple[LabelledSpan, ...] = ()
    cues: tuple[LabelledSpan, ...] | None = None
    scores: Any = field(default=None, compare=False)

    def labels(self, names: Sequence[str]) -> list[tuple[int, int, int]]:
        """Each token's status, its kind of cue, and the number of tokens in its term.

        The first two are indexes into `names`, or else `UNLABELLED`.
        """
        statuses = [UNLABELLED] * len(self.tokens)
        cues = [UNLABELLED if self.cues is None else 0] * len(self.tokens)
        sizes = [1] * len(self.tokens)
        for start, end, status in self.terms:
            statuses[start:end] = [names.index(status)] * (end - start)
            sizes[start:end] = [end - start] * (end - start)
        for start, end, status in self.cues or ():
            cues[start:end] = [names.index(status)] * (end - start)
        return list(zip(statuses, cues, sizes, strict=True))
