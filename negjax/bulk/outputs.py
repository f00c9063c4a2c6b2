"""Renders resolved records in each output format, as a stream of strings."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from negjax import formats
from negjax.annotation.sentence import ROLES, Sentence
from negjax.bulk.sources import Item
from negjax.formats import jsonl, texts
from negjax.formats.records import as_cell, to_json
from negjax.formats.texts import TEXT, Text
from negjax.text.conversion import document_of
from negjax.text.display import for_terminal, span_text
from negjax.text.resolving import groups
from negjax.views import page
from negjax.views.markup import marked_up, printable
from negjax.views.table_formats import csv_line

NAMES = (*formats.WRITERS, "csv", "tsv", "parquet", "html", "terminal", "markup")
NEGATION_COLUMNS = [f"negation_{name}" for name in ("count", "cues", "scopes", "events", "spans")]
OVERFLOW_COLUMN = "other_fields"
_LOSS_CHECK_BATCH_SIZE = 200

_log = logging.getLogger(__name__)


def render(
    items: Iterable[Item], format: str, *, colour: bool = False, delimiter: str = ","
) -> Iterator[str]:
    """Yields the output in pieces, and then logs anything that a sentence format left out."""
    if format == "jsonl":
        return (texts.render(x) if isinstance(x, Text) else jsonl.render(x) for x in items)
    if format in ("csv", "tsv"):
        return _rows(map(as_text, items), "\t" if format == "tsv" else delimiter)
    if format == "html":
        return page.render((t.name, t.metadata(), t.document) for t in map(as_text, items))
    if format == "terminal":
        return _terminal_blocks(map(as_text, items), colour)
    sentences = (s for item in items for s in _as_sentences(item, format))
    if format == "markup":
        return map(marked_up, sentences)
    return formats.WRITERS[format](_warn_of_losses(sentences, format))


def as_text(item: Item) -> Text:
    """Returns a raw-text record as it is, and makes one of a tokenised sentence."""
    if isinstance(item, Text):
        return item
    document = document_of(item)
    fields = {"document": item.document} if item.document else {}
    return Text(document, fields | {"id": item.id, TEXT: document.text}, TEXT, item.where)


def _as_sentences(item: Item, format: str) -> Iterator[Sentence]:
    if isinstance(item, Sentence):
        yield item
        return
    metadata = item.metadata()
    if not format.startswith("conllu"):
        # The id and offset are already in each sentence's document name, so they need no extras.
        only_identifies = metadata.keys() <= {"id", "offset"}
        for sentence in texts.as_sentences(item):
            yield replace(sentence, extras=()) if only_identifies else sentence
        return
    # CoNLL-U takes the metadata as a comment, and the tokens' offsets in MISC.
    comments = (("comment", f"# record = {to_json(metadata)}"),) if metadata else ()
    for sentence in texts.as_sentences(item):
        no_space_after = {a.start for a, b in pairwise(sentence.tokens) if a.end == b.start}
        tokens = []
        for token in sentence.tokens:
            space = "SpaceAfter=No|" if token.start in no_space_after else ""
            misc = (("misc", f"{space}TokenRange={token.start}:{token.end}"),)
            tokens.append(replace(token, start=None, end=None, extras=misc))
        name = f"{sentence.document}-{sentence.id}".replace(" ", "_")
        text = " ".join((sentence.text or "").split())
        yield replace(sentence, id=name, text=text, tokens=tuple(tokens), extras=comments)


def _warn_of_losses(sentences: Iterable[Sentence], format: str) -> Iterator[Sentence]:
    """Yields the sentences unchanged, and then logs which fields `format` could not store."""
    lost: Counter[str] = Counter()
    for group in groups(sentences, lambda _: 1, _LOSS_CHECK_BATCH_SIZE):
        lost += formats.losses(group, formats.render(group, format), format)
        yield from group
    if lost:
        counts = ", ".join(f"{name} ({count:,})" for name, count in lost.items())
        _log.warning(
            "The %s format cannot store these fields in full (sentences affected): %s. Write jsonl "
            "to keep everything.",
            format,
            counts,
        )


def _terminal_blocks(records: Iterable[Text], colour: bool) -> Iterator[str]:
    for index, text in enumerate(records):
        heading = f"{printable(text.name)}:\n" if text.metadata() else ""
        yield "\n" * bool(index) + heading + for_terminal(text.document, colour)


def _rows(records: Iterable[Text], delimiter: str) -> Iterator[str]:
    """Yields a CSV header, and then a row for each record.

    The first record's fields become the columns. Any other field of a later record goes into the
    last column, as JSON.
    """
    header: list[str] = []
    for text in records:
        if not header:
            columns = user_columns(text)
            header = [*columns, *NEGATION_COLUMNS, OVERFLOW_COLUMN]
            yield csv_line(header, delimiter)
        values = map(row_of(text, columns).get, header)
        cells = (x if isinstance(x, int | float | None) else as_cell(x) for x in values)
        yield csv_line(cells, delimiter)


def user_columns(text: Text) -> list[str]:
    """The names of a record's fields, without the columns that an earlier run has added."""
    return [x for x in text.user_fields() if x not in (*NEGATION_COLUMNS, OVERFLOW_COLUMN)]


def row_of(text: Text, columns: Iterable[str]) -> dict[str, Any]:
    """Returns a record's row of an output table. Fields beyond `columns` go in the last column."""
    fields = {k: v for k, v in text.user_fields().items() if k not in NEGATION_COLUMNS}
    row = {name: fields.pop(name, None) for name in columns}
    negations = text.document.negations
    parts = (" | ".join(span_text(x.parts()[role]) for x in negations) for role in ROLES)
    spans = [negation.to_dict() for negation in negations]
    row |= dict(zip(NEGATION_COLUMNS, [len(negations), *parts, spans], strict=True))
    # The record may have an overflow column already, if it is the output of an earlier run.
    overflow = fields.pop(OVERFLOW_COLUMN, None)
    if fields:
        overflow = fields | ({OVERFLOW_COLUMN: overflow} if overflow else {})
    return row | {OVERFLOW_COLUMN: overflow}
