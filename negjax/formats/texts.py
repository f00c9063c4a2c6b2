"""JSON Lines of raw texts, with their negations as character spans."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any, NamedTuple

from negjax.annotation.sentence import ROLES, Sentence
from negjax.formats.records import Record, as_extra, to_json
from negjax.text.conversion import sentences_in
from negjax.text.document import NO_ANSWER, VERSION, Document, answer_of, in_language
from negjax.text.spans import Mention, Span, TextNegation
from negjax.text.words import tokenise

TEXT = "text"
ANSWERS_VERSION = 2  # The format version of JSON Lines with answers about terms.
SOURCE_FILE = "source_file"  # The field that says which of several files a row came from.
_TEXT_COLUMN_KEY = "text_column"  # Its value is the key of the text, if that is not `TEXT`.
_RESERVED_KEYS = ("format_version", _TEXT_COLUMN_KEY, "negations", NO_ANSWER)


class Text(NamedTuple):
    """A record of raw text from the user's input.

    Attributes:
        document: The text, with its negations once they are known.
        fields: All the record's JSON keys or CSV columns, including the text.
        column: The key in `fields` that contains the text, or nested keys with dots between them.
        where: The record's location, such as `file:line`, for error messages.
        types: The Arrow types of the fields, if they were read from Parquet.
        others: If the record has several columns of text, the key and the text of each other one.
        mentions: The mentions of the user's terms, if any terms were given.
    """

    document: Document
    fields: dict[str, Any]
    column: str
    where: str
    types: Mapping[str, Any] = MappingProxyType({})
    others: Mapping[str, str] = MappingProxyType({})
    mentions: Sequence[Mention] | None = None

    @property
    def name(self) -> str:
        """The record's id, or its location if it has no id."""
        ids = (value for key, value in self.fields.items() if key.strip().lower() == "id")
        name = str(next((value for value in ids if value not in (None, "")), self.where))
        if self.where.startswith(str(self.fields.get(SOURCE_FILE))) and name != self.where:
            return f"{self.fields[SOURCE_FILE]}:{name}"  # Several files may use the same ids.
        # The parts of a long file share one id, so they are named by location: `file@offset`.
        return self.where if self.where.startswith(f"{name}@") else name

    def with_field(self, name: str, value: object) -> "Text":
        """Adds a field. If the user has one of that name, the new one's name gets an underscore."""
        while name in self.fields:
            name += "_"
        return self._replace(fields=self.fields | {name: value})

    def user_fields(self) -> dict[str, Any]:
        """The record's fields, without those that negjax writes.

        A "negations" field that is not a list must be the user's, so it is renamed and kept. So is
        a "no_answer" field in a record that negjax has not written.
        """
        fields = {key: value for key, value in self.fields.items() if key not in _RESERVED_KEYS}
        if not isinstance(negations := self.fields.get("negations"), list | None):
            fields["negations_input"] = negations
        is_from_negjax = not self.fields.keys().isdisjoint({"format_version", "negation_spans"})
        if NO_ANSWER in self.fields and not is_from_negjax:
            fields[f"{NO_ANSWER}_input"] = self.fields[NO_ANSWER]
        return fields

    def metadata(self) -> dict[str, Any]:
        """The user's fields other than the text."""
        return functools.reduce(_without, (self.column, *self.others), self.user_fields())

    def texts(self) -> dict[str, str]:
        """The key and the text of each column of text."""
        return {self.column: self.document.text, **self.others}


def _without(value: Any, path: str) -> Any:
    """A copy of an object or a list without the item at a path, such as `data.text`."""
    if isinstance(value, list):
        return list(_without(_items(value), path).values())
    if path in value:
        return {key: item for key, item in value.items() if key != path}
    key, _, rest = path.partition(".")
    is_nested = isinstance(value.get(key), dict | list)
    return value | {key: _without(value[key], rest)} if is_nested else value


def _items(value: object) -> dict[str, Any]:
    """The items of an object, or those of a list by their positions."""
    if isinstance(value, list):
        return {str(index): item for index, item in enumerate(value)}
    return value if isinstance(value, dict) else {}


def _leaves(value: object, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yields the path and value of each item that has no items of its own, at any depth."""
    for key, item in _items(value).items():
        yield from _leaves(item, f"{prefix}{key}.") if _items(item) else [(prefix + key, item)]


def find_column(names: list[str], wanted: str) -> str | None:
    """The column of this name, or the only one that differs from it in case or padding."""
    matches = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    return wanted if wanted in names else matches[0] if len(matches) == 1 else None


def text_columns(names: list[str], wanted: str) -> list[str]:
    """The column of this name, or else all those that it lists with commas, or else none."""
    if (whole := find_column(names, wanted)) is not None:
        return [whole]
    found = [find_column(names, name) for name in wanted.split(",")] if "," in wanted else []
    return [] if None in found else list(dict.fromkeys(filter(None, found)))


def has_text(record: Record) -> bool:
    """Whether `read_text` can find the record's text without a `column` argument."""
    return _TEXT_COLUMN_KEY in record.fields or find_column(list(record.fields), TEXT) is not None


def has_answers(record: Record) -> bool:
    """Whether a record is a row that `predict --terms` has written."""
    keys = record.fields.keys()
    return "passage" in keys or (NO_ANSWER in keys and "negations" not in keys)


def read_text(record: Record, column: str = "") -> Text:
    """Reads a record's text and fields, but not its negations. A null text is read as empty."""
    if not (has_answers(record) and record.fields.get("format_version") == ANSWERS_VERSION):
        record.check_version(VERSION)
    wanted = column or record.optional(_TEXT_COLUMN_KEY, str) or TEXT
    cells = record.fields
    if not (keys := text_columns(list(cells), wanted)):
        cells = dict(_leaves(record.fields))
        keys = text_columns(list(cells), wanted)
    if not keys:
        names = ", ".join(list(record.fields)[:10]) or "none"
        strings = {k: v for k, v in cells.items() if isinstance(v, str)}
        longest = max(strings, key=lambda name: len(strings[name]), default="KEY")
        raise record.error(
            f'there is no "{wanted}" among this record\'s keys ({names[:200]}). Name the key that '
            f"contains the text, as in --column={longest[:60]}"
        )
    texts = {key: Record(cells, record.where).optional(key, str) or "" for key in keys}
    return Text(Document(texts.pop(keys[0])), record.fields, keys[0], record.where, others=texts)


def read_negations(record: Record, text: str) -> tuple[TextNegation, ...]:
    """A record's negations, checked against its text."""
    negations = []
    for item in record.children("negations"):
        item.required("cue", list)
        if unknown := item.besides(*ROLES, "confidence"):
            raise item.error(
                f'a negation has the unknown key "{min(unknown)}". Use {", ".join(ROLES)}'
            )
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
        raise parent.error(
            'a cue, scope or event must be a list of spans, each {"start": 4, "end": 9} or [4, 9]'
        )
    record = Record(value, parent.where)
    start, end = record.required("start", int), record.required("end", int)
    if not 0 <= start < end <= len(text) or not tokenise(text[start:end]).forms:
        raise record.error(
            f"{start} to {end} holds no word of this text. Count characters from 0 to {len(text)}"
        )
    if (stated := record.optional("text", str)) not in (None, text[start:end]):
        raise record.error(
            f"{start} to {end} is {text[start:end][:40]!r}, not {stated[:40]!r}. Correct the "
            'offsets, or leave the span\'s "text" out'
        )
    return Span(start, end, text[start:end])


def sentences_of(record: Record, language: str) -> Iterator[Sentence]:
    """Splits a raw-text record into tokenised sentences. Their `document` is the record's id."""
    text = read_text(record)
    negations = read_negations(record, text.document.text)
    document = in_language(language, text.document.text, negations)
    for sentence in as_sentences(text._replace(document=document)):
        yield sentence if record.fields.get("negations") is not None else sentence.unannotated()


def as_sentences(text: Text) -> Iterator[Sentence]:
    """Splits a text into tokenised sentences, each with the record's metadata in its `extras`."""
    name = " ".join(text.name.split()).lstrip("#") or text.where
    extras = as_extra("jsonl", {"record": text.metadata()} if text.metadata() else {})
    for sentence in sentences_in(text.document, name):
        negations = None if text.document.no_answer else sentence.negations
        yield replace(sentence, negations=negations, extras=extras, source=text.where)


def render(text: Text) -> str:
    """Renders the user's fields and the text's negations as one line of JSON."""
    fields = text.user_fields() | ({} if text.column == TEXT else {_TEXT_COLUMN_KEY: text.column})
    return to_json({"format_version": VERSION, **fields, **answer_of(text.document)}) + "\n"
