"""The one sentence type that readers, resolvers, the scorer and the views share."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

ROOT = 0
ROLES = ("cue", "scope", "event")

# What a file holds that negjax has no use for, kept as (name, value) so that it is written back.
Extras = tuple[tuple[str, str], ...]


class Arc(NamedTuple):
    """A labelled arc between nodes. The root is node 0, and token `i` is node `i + 1`."""

    head: int
    dependent: int
    label: str


class Piece(NamedTuple):
    """All or part of a token: its position in the sentence, and a span of its form.

    `text` is usually `form[start:end]`. A piece from a file keeps the file's own spelling (`on`
    for *On*), because the official scorer compares those strings.
    """

    token: int
    start: int
    end: int
    text: str

    @classmethod
    def of(cls, token: int, form: str, start: int = 0, end: int | None = None) -> "Piece":
        """The piece `form[start:end]`; by default the whole token."""
        end = len(form) if end is None else end
        return cls(token, start, end, form[start:end])


@dataclass(frozen=True, slots=True)
class Negation:
    """One instance of negation. Each part lists its pieces in sentence order.

    `confidence` is a model's probability that all three parts are right, if it gives one.
    """

    cue: tuple[Piece, ...]
    scope: tuple[Piece, ...] = ()
    event: tuple[Piece, ...] = ()
    confidence: float | None = field(default=None, compare=False)

    def parts(self) -> dict[str, tuple[Piece, ...]]:
        """The pieces by role."""
        return {"cue": self.cue, "scope": self.scope, "event": self.event}


@dataclass(frozen=True, slots=True)
class Token:
    """A word. `tag` is the fine-grained (Penn) tag; `start` and `end` index the document."""

    form: str
    lemma: str | None = None
    tag: str | None = None
    upos: str | None = None
    start: int | None = None
    end: int | None = None
    extras: Extras = ()


@dataclass(frozen=True, slots=True)
class Sentence:
    """A tokenised sentence with whatever is known about it.

    `None` always means "not annotated": `negations=()` says that nothing is negated. `syntax` and
    `semantics` are sets of arcs, in the order of `in_order`, and need not be trees. `source` is
    the file and line that the sentence came from, for error messages.
    """

    id: str
    text: str | None
    tokens: tuple[Token, ...]
    syntax: tuple[Arc, ...] | None = None
    negations: tuple[Negation, ...] | None = None
    semantics: tuple[Arc, ...] | None = None
    document: str | None = None
    extras: Extras = ()
    source: str | None = field(default=None, compare=False)

    @property
    def forms(self) -> tuple[str, ...]:
        """The words as written."""
        return tuple([token.form for token in self.tokens])

    @property
    def where(self) -> str:
        """How an error message points at this sentence."""
        return self.source or f"sentence {self.id}"

    def with_negations(self, negations: Iterable[Negation]) -> "Sentence":
        """A copy with these negations in place of its own."""
        return replace(self, negations=tuple(negations))

    def unannotated(self) -> "Sentence":
        """A copy that says nothing about negation."""
        return self if self.negations is None else replace(self, negations=None)

    def cues_only(self) -> "Sentence":
        """A copy that keeps the cues, without their scopes and events."""
        if self.negations is None:
            return self
        return self.with_negations(Negation(negation.cue) for negation in self.negations)


def in_order(arcs: Iterable[Arc]) -> tuple[Arc, ...]:
    """A set of arcs in its one standard order: by dependent, then head, then label."""
    return tuple(sorted(set(arcs), key=lambda arc: (arc.dependent, arc.head, arc.label)))
