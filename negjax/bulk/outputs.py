"""Renders resolved records in each output format, as a stream of strings."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace

from negjax import formats
from negjax.annotation.sentence import Sentence
from negjax.bulk.rows import Rows, mention_rows, record_rows
from negjax.bulk.sources import Item
from negjax.formats import brat_writing, jsonl, texts
from negjax.formats.records import as_cell, to_json
from negjax.formats.texts import TEXT, Text
from negjax.text.conversion import document_of
from negjax.text.display import for_terminal
from negjax.views import page
from negjax.views.markup import marked_up, printable
from negjax.views.table_formats import csv_line

NAMES = (*formats.WRITERS, formats.BRAT, "csv", "tsv", "parquet", "html", "terminal", "markup")
MENTION_FORMATS = ("csv", "tsv", "parquet", "jsonl", "html", "terminal")


def render(
    items: Iterable[Item],
    format: str,
    *,
    colour: bool = False,
    delimiter: str = ",",
    by_mention: bool = False,
) -> Iterator[str]:
    """Yields the output in pieces, and then logs anything that a sentence format left out.

    With `by_mention`, a table or JSON Lines has a row for each mention, and not for each record.
    """
    if format == "jsonl" and by_mention:
        rows = as_rows(items, by_mention).rows
        return (
            to_json({"format_version": texts.MENTIONS_VERSION} | x.results | x.fields) + "\n"
            for x in rows
        )
    if format == "jsonl":
        return (texts.render(x) if isinstance(x, Text) else jsonl.render(x) for x in items)
    if format in ("csv", "tsv"):
        return _delimited(as_rows(items, by_mention), "\t" if format == "tsv" else delimiter)
    if format == "html":
        records = map(as_text, items)
        return page.render((x.name, x.metadata(), x.document, x.mentions) for x in records)
    if format == "terminal":
        return _terminal_blocks(map(as_text, items), colour)
    sentences = itertools.chain.from_iterable(
        (x,) if isinstance(x, Sentence) else _as_sentences(x, format) for x in items
    )
    if format == "markup":
        return map(marked_up, sentences)
    return formats.render_with_warning(sentences, format)


def as_rows(items: Iterable[Item], by_mention: bool) -> Rows:
    """Returns the rows of an output table."""
    return (mention_rows if by_mention else record_rows)(map(as_text, items))


def as_brat_documents(items: Iterable[Item]) -> Iterator[brat_writing.NamedDocument]:
    """Gives a raw text as it is, and tokenised sentences by their documents."""
    for is_raw, group in itertools.groupby(items, lambda item: isinstance(item, Text)):
        if is_raw:
            records = map(as_text, group)
            yield from (brat_writing.NamedDocument(x.name, x.document, False) for x in records)
        else:
            yield from brat_writing.documents_of(x for x in group if isinstance(x, Sentence))


def as_text(item: Item) -> Text:
    """Returns a raw-text record as it is, and makes one of a tokenised sentence."""
    if isinstance(item, Text):
        return item
    document = document_of(item)
    fields = {"document": item.document} if item.document else {}
    return Text(document, fields | {"id": item.id, TEXT: document.text}, TEXT, item.where)


def _as_sentences(item: Text, format: str) -> Iterator[Sentence]:
    if cause := item.document.no_answer:
        item = item.with_field("no_answer_because", cause)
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
        no_space_after = {
            a.start for a, b in itertools.pairwise(sentence.tokens) if a.end == b.start
        }
        tokens = []
        for token in sentence.tokens:
            space = "SpaceAfter=No|" if token.start in no_space_after else ""
            misc = (("misc", f"{space}TokenRange={token.start}:{token.end}"),)
            tokens.append(replace(token, start=None, end=None, extras=misc))
        name = f"{sentence.document}-{sentence.id}".replace(" ", "_")
        text = " ".join((sentence.text or "").split())
        yield replace(sentence, id=name, text=text, tokens=tuple(tokens), extras=comments)


def _terminal_blocks(records: Iterable[Text], colour: bool) -> Iterator[str]:
    for index, text in enumerate(records):
        heading = f"{printable(text.name)}:\n" if text.metadata() else ""
        yield "\n" * bool(index) + heading + for_terminal(text.document, colour, text.mentions)


def _delimited(table: Rows, delimiter: str) -> Iterator[str]:
    """Yields a CSV header, and then the rows.

    The first row's fields become the columns. Any other field of a later row goes into the last
    column, as JSON.
    """
    first = list(itertools.islice(table.rows, 1))
    columns = first[0].user_columns() if first else []
    header = table.header(columns)
    if first or table.before:  # A table of no mentions still has its header.
        yield csv_line(header, delimiter)
    for row in itertools.chain(first, table.rows):
        values = map(row.cells(columns).get, header)
        yield csv_line(
            (x if isinstance(x, int | float | None) else as_cell(x) for x in values), delimiter
        )
