"""The status of a term: whether a text says that it is present, absent or uncertain.

A model gives every word of a passage a score for each status, for being a cue, and for each
attribute. The status and the attributes of a span come from the mean of its words' scores.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from negjax.annotation.sentence import Sentence

PRESENT, ABSENT, UNCERTAIN = "present", "absent", "uncertain"
STATUSES = (PRESENT, ABSENT, UNCERTAIN)  # What a new model learns. A stored one has its own labels.
HISTORICAL, MENTIONED = "historical", "mentioned"
ATTRIBUTES = (HISTORICAL, "hypothetical", "other_person")  # Each is true or false of a term.
ANSWERS = (PRESENT, HISTORICAL, UNCERTAIN, ABSENT, MENTIONED)  # What a record says of a concept.
UNLABELLED = -1


def split_labels(labels: Sequence[str]) -> tuple[list[str], list[str]]:
    """Returns the statuses and the attributes among a model's labels."""
    return [x for x in labels if x not in ATTRIBUTES], [x for x in labels if x in ATTRIBUTES]


def status_scores(scores: Any) -> Any:
    """Returns the log-probability of each status, from words' scores: [..., 2 L] -> [..., L]."""
    return scores[..., : scores.shape[-1] // 2]


def cue_scores(scores: Any) -> Any:
    """Returns the log-probabilities of being no cue, and a cue for each status but `PRESENT`."""
    return scores[..., scores.shape[-1] // 2 :]


class LabelledSpan(NamedTuple):
    """The offsets of a term and its status, or those of a cue and the status that it gives.

    `attributes` has the name and value of those of a term's attributes that are labelled.
    """

    start: int
    end: int
    status: str
    attributes: tuple[tuple[str, bool], ...] = ()


class LabelledText(NamedTuple):
    """A text with its labelled terms. `cues` is None if its cues are not annotated.

    If the text was cut from a longer one, `section` is the heading that it stood under.
    """

    text: str
    terms: tuple[LabelledSpan, ...]
    cues: tuple[LabelledSpan, ...] | None = None
    section: str | None = None


@dataclass(frozen=True)
class Passage(Sentence):
    """The tokens that a status model reads together: a sentence, or a whole list or form.

    Attributes:
        heading: How many of the first tokens repeat the heading of the passage's section. The
            other fields leave those tokens out.
        terms: For training, the labelled terms. Their offsets count tokens.
        cues: For training, the cues, with offsets that count tokens. None if they are not known.
        scores: A model's scores for each token, [tokens, 2 L], if it has L statuses.
        attribute_scores: The log-odds of each token, by the name of each of the model's attributes.
    """

    heading: int = 0
    terms: tuple[LabelledSpan, ...] = ()
    cues: tuple[LabelledSpan, ...] | None = None
    scores: Any = field(default=None, compare=False)
    attribute_scores: Any = field(default=None, compare=False)

    def labels(self, names: Sequence[str]) -> list[tuple[int, ...]]:
        """Each token's status, its kind of cue, the number of tokens in its term, and attributes.

        A status and a cue are indexes into `names`, and an attribute is 0 or 1. Any of them may be
        `UNLABELLED`.
        """
        attributes = split_labels(names)[1]
        count = len(self.forms) - self.heading
        blank = (UNLABELLED, 1, *[UNLABELLED] * len(attributes))
        of_terms = [blank] * count
        cues = [UNLABELLED if self.cues is None else 0] * count
        for start, end, status, known in self.terms:
            values = (int(dict(known).get(name, UNLABELLED)) for name in attributes)
            of_terms[start:end] = [(names.index(status), end - start, *values)] * (end - start)
        for start, end, status, _ in self.cues or ():
            cues[start:end] = [names.index(status)] * (end - start)
        pairs = zip(
            [blank] * self.heading + of_terms, [UNLABELLED] * self.heading + cues, strict=True
        )
        return [(status, cue, *rest) for (status, *rest), cue in pairs]
