"""The one sentence type that readers, resolvers, the scorer and the views share."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from operator import attrgetter, itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

ROOT = 0
ROLES = ("cue", "scope", "event")

# Fields of a file that negjax does not use. They are kept as (name, value) pairs, so that they can
# be written back.
Extras = tuple[tuple[str, str], ...]


class Arc(NamedTuple):
    """A labelled arc between two nodes of a graph over a sentence.

    The root is node 0, and token `i` is node `i + 1`.

    Attributes:
        head: The node that the arc leaves.
        dependent: The node that the arc points to.
        label: The relation, such as `nsubj`.

    Example:
        >>> import negjax
        >>> forms = ["It", "rained"]
        >>> arc = negjax.Arc(head=2, dependent=1, label="nsubj")
        >>> forms[arc.head - 1], forms[arc.dependent - 1]
        ('rained', 'It')
    """

    head: int
    dependent: int
    label: str


class Piece(NamedTuple):
    """All or part of a token, such as the prefix of *unlit*.

    Attributes:
        token: The index of the token in its sentence, counted from 0.
        start: The offset of the piece's first character in the token's form.
        end: The offset after the piece's last character in the token's form.
        text: Usually `form[start:end]`. A piece that was read from a file keeps the file's
            spelling (`on` for *On*), because the official scorer compares those strings.

    Example:
        >>> import negjax
        >>> prefix = negjax.Piece(token=3, start=0, end=2, text="un")
        >>> "unlit"[prefix.start : prefix.end]
        'un'
    """

    token: int
    start: int
    end: int
    text: str

    @classmethod
    def of(cls, token: int, form: str, start: int = 0, end: int | None = None) -> "Piece":
        """Makes the piece `form[start:end]`, which by default is the whole token.

        Args:
            token: The index of the token in its sentence.
            form: The token's form.
            start: The offset in the form at which the piece starts.
            end: The offset at which the piece ends, or `None` for the end of the form.

        Returns:
            The piece, with its `text` taken from the form.

        Example:
            >>> import negjax
            >>> negjax.Piece.of(3, "unlit", start=2)
            Piece(token=3, start=2, end=5, text='lit')
        """
        end = len(form) if end is None else end
        return tuple.__new__(cls, (token, start, end, form[start:end]))


@dataclass(frozen=True, slots=True)
class Negation:
    """One instance of negation in a tokenised sentence.

    Each of the three parts lists its pieces in sentence order.

    Attributes:
        cue: The word, words or affix that express the negation.
        scope: The part of the sentence that is negated. It may have gaps, or be empty.
        event: The event or property that is directly negated. It may be empty.
        confidence: The model's probability that all three parts are right, or `None` if there is
            no such estimate. It is ignored when negations are compared.

    Example:
        >>> import negjax
        >>> no, tea = negjax.Piece.of(0, "No"), negjax.Piece.of(1, "tea")
        >>> negation = negjax.Negation(cue=(no,), scope=(tea,))
        >>> [piece.text for piece in negation.scope]
        ['tea']
    """

    cue: tuple[Piece, ...]
    scope: tuple[Piece, ...] = ()
    event: tuple[Piece, ...] = ()
    confidence: float | None = field(default=None, compare=False)

    def parts(self) -> dict[str, tuple[Piece, ...]]:
        """Groups the pieces by role.

        Returns:
            A dictionary with the keys `"cue"`, `"scope"` and `"event"`, in that order.

        Example:
            >>> import negjax
            >>> negjax.Negation(cue=(negjax.Piece.of(0, "No"),)).parts()
            {'cue': (Piece(token=0, start=0, end=2, text='No'),), 'scope': (), 'event': ()}
        """
        return {"cue": self.cue, "scope": self.scope, "event": self.event}


@dataclass(frozen=True, slots=True)
class Token:
    """A word or punctuation mark. Annotation that is not known is `None`.

    Attributes:
        form: The token as it is written.
        lemma: Its lemma.
        tag: Its fine-grained (Penn Treebank) part-of-speech tag, which is XPOS in CoNLL-U.
        upos: Its universal part-of-speech tag.
        start: The offset of its first character in the document.
        end: The offset after its last character in the document.
        extras: Fields of the source file that negjax does not use, as `(name, value)` pairs. They
            are kept so that they can be written back.

    Example:
        >>> import negjax
        >>> token = negjax.Token("lamps", lemma="lamp", tag="NNS")
        >>> token.form, token.tag, token.upos
        ('lamps', 'NNS', None)
    """

    form: str
    lemma: str | None = None
    tag: str | None = None
    upos: str | None = None
    start: int | None = None
    end: int | None = None
    extras: Extras = ()


class TokenColumns(NamedTuple):
    """The tokens of a sentence, as a tuple for each field of `Token`."""

    forms: tuple[str, ...]
    lemmas: tuple[str | None, ...]
    tags: tuple[str | None, ...]
    upos: tuple[str | None, ...]
    starts: tuple[int | None, ...]
    ends: tuple[int | None, ...]
    extras: tuple[Extras, ...]

    @classmethod
    def of(cls, tokens: Sequence[Token]) -> Self:
        """The columns of some tokens."""
        return cls(*zip(*map(_token_fields, tokens), strict=True) if tokens else [()] * 7)


_token_fields = attrgetter(*(field.name for field in fields(Token)))


@dataclass(frozen=True)
class Sentence:
    """A tokenised sentence with whatever annotation it has. `None` always means "not annotated".

    Attributes:
        id: The sentence's identifier.
        text: The sentence before tokenisation, if that is known.
        tokens: The tokens, in order.
        syntax: The syntactic dependency arcs, without duplicates and sorted by dependent, then
            head, then label. They need not form a tree.
        negations: The negations. `()` means that nothing is negated, whereas `None` means that the
            sentence is not annotated for negation.
        semantics: The semantic dependency arcs, sorted like `syntax`. They need not form a tree.
        document: The name of the document that the sentence belongs to.
        extras: Comments and fields of the source file that negjax does not use, as
            `(name, value)` pairs. They are kept so that they can be written back.
        source: The file and line that the sentence came from, for error messages. It is ignored
            when sentences are compared.

    Example:
        >>> import negjax
        >>> tokens = (negjax.Token("No"), negjax.Token("tea"))
        >>> sentence = negjax.Sentence(id="1", text="No tea", tokens=tokens)
        >>> sentence.forms
        ('No', 'tea')
        >>> sentence.negations is None
        True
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

    # A `Token` for each word would take most of the time of reading, scoring and writing. So the
    # tokens can be held as `columns` too, and either form is made from the other on first use.
    if TYPE_CHECKING:
        columns: TokenColumns = field(init=False)
    else:

        def __getattr__(self, name: str) -> Any:
            known = vars(self)
            if name == "tokens" and "columns" in known:
                return known.setdefault(name, tuple(map(Token, *known["columns"])))
            if name == "columns" and "tokens" in known:
                return known.setdefault(name, TokenColumns.of(known["tokens"]))
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    @property
    def forms(self) -> tuple[str, ...]:
        """The form of each token, as it is written."""
        return self.columns.forms

    @property
    def where(self) -> str:
        """The sentence's location for error messages: its `source`, or else its `id`."""
        return self.source or f"sentence {self.id}"

    def with_negations(self, negations: Iterable[Negation]) -> "Sentence":
        """Replaces the sentence's negations.

        Args:
            negations: The new negations. Give an empty iterable to say that nothing is negated.

        Returns:
            A copy of the sentence with these negations.

        Example:
            >>> import negjax
            >>> sentence = negjax.Sentence("1", "Never", (negjax.Token("Never"),))
            >>> negation = negjax.Negation(cue=(negjax.Piece.of(0, "Never"),))
            >>> sentence.with_negations([negation]).negations[0].cue[0].text
            'Never'
        """
        if negations := tuple(negations):
            return changed(self, negations=negations, read_as=None)
        return changed(self, negations=())

    def unannotated(self) -> "Sentence":
        """Removes the negation annotation, and leaves all other annotation as it is.

        Returns:
            The same sentence with `negations=None`.

        Example:
            >>> import negjax
            >>> sentence = negjax.Sentence("1", "Yes", (negjax.Token("Yes"),), negations=())
            >>> sentence.unannotated().negations is None
            True
        """
        return self if self.negations is None else changed(self, negations=None)

    def cues_only(self) -> "Sentence":
        """Removes the scopes, events and confidences, and keeps the cues.

        Returns:
            The same sentence with only a cue in each negation. A sentence that is not annotated
            for negation is returned unchanged.

        Example:
            >>> import negjax
            >>> tokens = (negjax.Token("No"), negjax.Token("tea"))
            >>> no, tea = negjax.Piece.of(0, "No"), negjax.Piece.of(1, "tea")
            >>> negations = (negjax.Negation(cue=(no,), scope=(tea,)),)
            >>> sentence = negjax.Sentence("1", "No tea", tokens, negations=negations)
            >>> sentence.cues_only().negations[0].scope
            ()
        """
        if self.negations is None:
            return self
        return self.with_negations(Negation(negation.cue) for negation in self.negations)


_S = TypeVar("_S", bound=Sentence)


def from_columns(id: str, text: str | None, columns: TokenColumns, **others: Any) -> Sentence:
    """Makes a sentence without making its tokens.

    `others` are further fields of `Sentence`. They may include `read_as`, for `is_as_read`.
    """
    sentence = object.__new__(Sentence)
    object.__setattr__(sentence, "__dict__", {**others, "id": id, "text": text, "columns": columns})
    return sentence


def from_forms(kind: type[_S], forms: Sequence[str], **others: Any) -> _S:
    """Likewise makes a sentence, or one of a subclass, whose words have no annotation."""
    blank = (None,) * len(forms)
    columns = TokenColumns(tuple(forms), blank, blank, blank, blank, blank, ((),) * len(forms))
    sentence = object.__new__(kind)
    object.__setattr__(
        sentence, "__dict__", {**others, "id": "1", "text": None, "columns": columns}
    )
    return sentence


def changed(sentence: _S, **values: Any) -> _S:
    """Like `dataclasses.replace` for any field but `tokens`, which it does not need to make."""
    copy = object.__new__(type(sentence))
    object.__setattr__(copy, "__dict__", vars(sentence) | values)
    return copy


def is_as_read(sentence: Sentence, format: str) -> bool:
    """Whether a sentence has nothing but what a file in this format has stored."""
    return vars(sentence).get("read_as") == format


def given_tokens(sentence: Sentence) -> Sequence[object]:
    """What a sentence holds as its `tokens`, without making them from its columns."""
    return vars(sentence).get("tokens", ())


def arcs_of(triples: Iterable[tuple[int, int, str]]) -> tuple[Arc, ...]:
    """Makes arcs in bulk, as `Arc._make` would one by one at three times the cost."""
    return tuple(map(tuple.__new__, itertools.repeat(Arc), triples))


def sorted_arcs(arcs: Iterable[Arc]) -> tuple[Arc, ...]:
    """Removes duplicate arcs, and sorts the rest by dependent, then head, then label."""
    return tuple(sorted(set(arcs), key=itemgetter(1, 0, 2)))
