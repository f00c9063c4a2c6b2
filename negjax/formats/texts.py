"""JSON Lines of raw texts, with their negations as character spans."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from negjax.annotation.sentence import ROLES, Sentence
from negjax.formats.records import Record, as_extra, to_json
from negjax.text.conversion import sentences_in
from negjax.text.document import VERSION, Document, Span, TextNegation
from negjax.text.words import words_of

TEXT = "text"
_COLUMN = "text_column"  # Names the key that holds the text, where that is not `TEXT`.
_OURS = ("format_version", _COLUMN, "negations")


class Text(NamedTuple):
    """A user's record: all its `fields`, of which `column` holds the document's text."""

    document: Document
    fields: dict[str, Any]
    column: str
    where: str

    @property
    def name(self) -> str:
        """The record's id, or else its place."""
        ids = (value for key, value in self.fields.items() if key.strip().lower() == "id")
        name = str(next((value for value in ids if value not in (None, "")), self.where))
        return self.where if self.where.startswith(f"{name}@") else name  # A part of a long file.

    def own_fields(self) -> dict[str, Any]:
        """All but those that negjax wrote. A user's field that only shares a name is renamed."""
        fields = {k: v for k, v in self.fields.items() if k not in _OURS}
        if not isinstance(given := self.fields.get("negations"), list | None):
            fields["negations_input"] = given
        return fields

    def other_fields(self) -> dict[str, Any]:
        """Those, without the text."""
        return {name: value for name, value in self.own_fields().items() if name != self.column}


def find_column(names: list[str], wanted: str) -> str | None:
    """The column of this name, or the only one that differs from it in case or padding."""
    alike = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    return wanted if wanted in names else alike[0] if len(alike) == 1 else None


def has_text(record: Record) -> bool:
    """Whether `read_text` finds a record's text without being told where."""
    return _COLUMN in record.fields or find_column(list(record.fields), TEXT) is not None


def read_text(record: Record, column: str = "") -> Text:
    """A record without its negations. A null text is an empty one."""
    record.check_version(VERSION)
    wanted = column or record.optional(_COLUMN, str) or TEXT
    if (found := find_column(list(record.fields), wanted)) is None:
        raise record.error(
            f'there is no "{wanted}", but only {", ".join(list(record.fields)[:10]) or "nothing"}. '
            "Name the text's key with --column"
        )
    return Text(Document(record.optional(found, str) or ""), record.fields, found, record.where)


def read_negations(record: Record, text: str) -> tuple[TextNegation, ...]:
    """A record's negations, checked against its text."""
    negations = []
    for item in record.children("negations"):
        item.required("cue", list)
        if unknown := item.besides(*ROLES, "confidence"):
            raise item.error(f'a negation has "{min(unknown)}". It takes {", ".join(ROLES)}')
        cue, scope, event = (
            tuple(sorted(_span(x, item, text) for x in item.optional(role, list) or ()))
            for role in ROLES
        )
        negations.append(TextNegation(cue, scope, event, item.probability("confidence")))
    return tuple(sorted(negations, key=lambda negation: negation.cue))


def _span(value: object, parent: Record, text: str) -> Span:
    if isinstance(value, list) and len(value) == 2:
        value = {"start": value[0], "end": value[1]}
    if not isinstance(value, dict):
        raise parent.error('a part must be a list of spans, each {"start": 4, "end": 9} or [4, 9]')
    record = Record(value, parent.where)
    start, end = record.required("start", int), record.required("end", int)
    if not 0 <= start < end <= len(text) or not words_of(text[start:end]).tokens:
        raise record.error(
            f"{start} to {end} holds no word of this text. Count characters from 0 to {len(text)}"
        )
    if (stated := record.optional("text", str)) not in (None, text[start:end]):
        raise record.error(
            f"{start} to {end} is {text[start:end][:40]!r}, not {stated[:40]!r}. Correct the "
            'offsets, or leave the span\'s "text" out'
        )
    return Span(start, end, text[start:end])


def sentences_of(record: Record) -> Iterator[Sentence]:
    """A record as tokenised sentences, whose `document` is its id."""
    text = read_text(record)
    negations = read_negations(record, text.document.text)
    for sentence in as_sentences(text._replace(document=Document(text.document.text, negations))):
        yield sentence if record.fields.get("negations") is not None else sentence.unannotated()


def as_sentences(text: Text) -> Iterator[Sentence]:
    """The sentences of a record, each with the record's other fields."""
    name = " ".join(text.name.split()).lstrip("#") or text.where
    extras = as_extra("jsonl", {"record": text.other_fields()} if text.other_fields() else {})
    for sentence in sentences_in(text.document, name):
        yield replace(sentence, extras=extras, source=text.where)


def render(text: Text) -> str:
    """The record's own fields, and the negations."""
    fields = text.own_fields() | ({} if text.column == TEXT else {_COLUMN: text.column})
    negations = [negation.to_dict() for negation in text.document.negations]
    return to_json({"format_version": VERSION, **fields, "negations": negations}) + "\n"
