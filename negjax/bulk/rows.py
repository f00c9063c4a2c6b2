"""The rows of an output table, with negations or with answers about terms."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from negjax.annotation.sentence import ROLES
from negjax.bulk.answers import ID, OVERFLOW_COLUMN, Search, Searched, id_column
from negjax.formats.texts import Text
from negjax.text.display import span_text
from negjax.text.document import NO_ANSWER

# For each column that negjax writes, the name of its Arrow type.
NEGATION_COLUMNS = {
    "negation_count": "int64",
    **{f"negation_{role}s": "string" for role in ROLES},
    "negation_spans": "negations",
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

    def lines(self) -> Iterator[list[Any]]:
        """Yields the header, and then each row's values.

        The first row's fields become the columns. Any other field of a later row goes into the last
        column.
        """
        first = list(itertools.islice(self.rows, 1))
        columns = first[0].user_columns() if first else []
        header = self.header(columns)
        if first or self.before:  # A table of no mentions still has its header.
            yield header
        for row in itertools.chain(first, self.rows):
            yield list(map(row.cells(columns).get, header))


def negation_rows(records: Iterable[Text]) -> Rows:
    """Gives each record a row with its negations."""
    return Rows(map(_negation_row, records), {}, NEGATION_COLUMNS)


def _negation_row(record: Text) -> Row:
    negations = record.document.negations
    parts = (" | ".join(span_text(x.parts()[role]) for x in negations) for role in ROLES)
    values: list[Any] = [len(negations), *parts, [x.to_dict() for x in negations], None]
    if cause := record.document.no_answer:
        values = [*[None] * (len(values) - 1), cause]
    fields = {k: v for k, v in record.user_fields().items() if k not in NEGATION_COLUMNS}
    return Row(dict(zip(NEGATION_COLUMNS, values, strict=True)), fields, record.types)


def answer_rows(records: Iterable[Searched], search: Search) -> Rows:
    """Gives each record a row with an answer for each concept, or else each mention a row."""
    rows = (row for record in records for row in _answer_rows(record, search))
    if search.is_per_record:
        return Rows(rows, {}, search.columns)
    return Rows(rows, {ID: "string", **search.columns}, {})


def _answer_rows(record: Searched, search: Search) -> Iterator[Row]:
    if not (results := search.results(record)):
        return
    text = record[0]
    fields = text.user_fields() if search.is_per_record else text.metadata()
    if not search.is_per_record:
        record_id = fields.pop(id_column(fields) or ID, None)
        results = [{ID: text.where if record_id in (None, "") else record_id} | x for x in results]
    names = search.names_of(fields)
    fields = {names[name]: value for name, value in fields.items()}
    types = {names[name]: kind for name, kind in text.types.items() if name in names}
    yield from (Row(own, fields, types) for own in results)
