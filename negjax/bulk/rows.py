"""The rows of an output table: one for each record, or with `--terms` one for each mention."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from negjax.annotation.sentence import ROLES
from negjax.formats.texts import Text
from negjax.text.display import span_text
from negjax.text.document import NO_ANSWER
from negjax.text.spans import Mention

OVERFLOW_COLUMN = "other_fields"
# For each column that negjax writes, the name of its Arrow type.
NEGATION_COLUMNS = {
    "negation_count": "int64",
    **{f"negation_{role}s": "string" for role in ROLES},
    "negation_spans": "negations",
    NO_ANSWER: "string",
}
MENTION_COLUMNS = {
    "id": "string",
    "term": "string",
    "status": "string",
    "probability": "double",
    "cue": "string",
    "sentence": "string",
    "start": "int64",
    "end": "int64",
    "passage": "string",
    "passage_start": "int64",
    "concept": "string",
    NO_ANSWER: "string",
}


class Row(NamedTuple):
    """What negjax has found, the user's own fields, and any Arrow types of those fields."""

    results: dict[str, Any]
    fields: dict[str, Any]
    types: Mapping[str, Any]

    def user_columns(self) -> list[str]:
        """The names of the user's fields, without the last column of an earlier run's output."""
        return [name for name in self.fields if name != OVERFLOW_COLUMN]

    def cells(self, columns: Iterable[str]) -> dict[str, Any]:
        """Returns the cells by name. The user's fields beyond `columns` go in the last column."""
        fields = dict(self.fields)
        cells = {name: fields.pop(name, None) for name in columns}
        overflow = fields.pop(OVERFLOW_COLUMN, None)
        if fields:
            overflow = fields | ({OVERFLOW_COLUMN: overflow} if overflow else {})
        return cells | self.results | {OVERFLOW_COLUMN: overflow}


class Rows(NamedTuple):
    """A stream of rows, with negjax's columns that go before the user's and those that go after."""

    rows: Iterator[Row]
    before: Mapping[str, str]
    after: Mapping[str, str]

    def header(self, user_columns: Iterable[str]) -> list[str]:
        """The names of all columns, in order."""
        return [*self.before, *user_columns, *self.after, OVERFLOW_COLUMN]


def record_rows(records: Iterable[Text]) -> Rows:
    """Gives each record a row with its negations."""
    return Rows(map(_record_row, records), {}, NEGATION_COLUMNS)


def _record_row(record: Text) -> Row:
    negations = record.document.negations
    parts = (" | ".join(span_text(x.parts()[role]) for x in negations) for role in ROLES)
    values: list[Any] = [len(negations), *parts, [x.to_dict() for x in negations], None]
    if cause := record.document.no_answer:
        values = [*[None] * (len(values) - 1), cause]
    fields = {k: v for k, v in record.user_fields().items() if k not in NEGATION_COLUMNS}
    return Row(dict(zip(NEGATION_COLUMNS, values, strict=True)), fields, record.types)


def mention_rows(records: Iterable[Text]) -> Rows:
    """Gives each mention a row, and so any record that got no answer. Its other fields follow."""
    rows = (row for record in records for row in _mention_rows(record, record.mentions or ()))
    return Rows(rows, MENTION_COLUMNS, {})


def _mention_rows(record: Text, mentions: Sequence[Mention]) -> Iterator[Row]:
    metadata = record.metadata()
    id_key = next((key for key in metadata if key.strip().lower() == "id"), "id")
    record_id = metadata.pop(id_key, None)
    fields = {}
    for name, value in metadata.items():
        new_name = name
        while new_name in MENTION_COLUMNS or (new_name != name and new_name in metadata):
            new_name += "_input"
        fields[new_name] = value
    record_id = record.where if record_id in (None, "") else record_id
    cause = record.document.no_answer
    if cause and not mentions:
        yield Row(
            dict.fromkeys(MENTION_COLUMNS) | {"id": record_id, NO_ANSWER: cause},
            fields,
            record.types,
        )
    for mention in mentions:
        values = [
            record_id,
            mention.term,
            mention.status,
            mention.probability,
            span_text(mention.cue),
            mention.sentence.text,
            mention.start,
            mention.end,
            mention.passage.text,
            mention.passage.start,
            mention.concept,
            cause,
        ]
        yield Row(dict(zip(MENTION_COLUMNS, values, strict=True)), fields, record.types)
