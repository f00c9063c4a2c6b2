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
    `soft_labels` has a teacher's probability for some statuses and attributes, if there is one.
    """

    start: int
    end: int
    status: str
    attributes: tuple[tuple[str, bool], ...] = ()
    soft_labels: tuple[tuple[str, float], ...] = ()

    def percentages(self, names: Sequence[str]) -> list[int]:
        """Returns the training target for each of these statuses and attributes."""
        known = {x: float(x == self.status) for x in STATUSES}
        known |= dict(self.attributes) | dict(self.soft_labels)
        return [round(100 * known[name]) if name in known else UNLABELLED for name in names]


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
        """Each token's kind of cue, the number of tokens in its term, and its term's percentages.

        A cue is an index into `names`, or `UNLABELLED`. Outside a term, the rest are all 0.
        """
        count = len(self.forms) - self.heading
        blank = (0,) * (1 + len(names))
        of_terms = [blank] * count
        cues = [UNLABELLED if self.cues is None else 0] * count
        for term in self.terms:
            size = term.end - term.start
            of_terms[term.start : term.end] = [(size, *term.percentages(names))] * size
        for cue in self.cues or ():
            cues[cue.start : cue.end] = [names.index(cue.status)] * (cue.end - cue.start)
        of_words = [(cue, *rest) for cue, rest in zip(cues, of_terms, strict=True)]
        return [(UNLABELLED, *blank)] * self.heading + of_words
