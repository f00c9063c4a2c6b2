"""Renders resolved records in each output format, as a stream of strings."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace

from negjax import formats
from negjax.annotation.sentence import Sentence
from negjax.bulk.rows import Rows
from negjax.bulk.sources import Item
from negjax.formats import brat_writing, jsonl, texts
from negjax.formats.records import as_cell, to_json
from negjax.formats.texts import TEXT, Text
from negjax.text.conversion import document_of
from negjax.text.display import for_terminal
from negjax.views import page
from negjax.views.markup import marked_up, printable
from negjax.views.table_formats import csv_line

TABLES = ("csv", "tsv", "xlsx", "parquet")
NAMES = (*formats.WRITERS, formats.BRAT, *TABLES, "html", "terminal", "markup")


def render(items: Iterable[Item], format: str, colour: bool = False) -> Iterator[str]:
    """Yields any output but a table, and then logs anything that a sentence format left out."""
    if format == "jsonl":
        return (texts.render(x) if isinstance(x, Text) else jsonl.render(x) for x in items)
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


def render_rows(table: Rows, format: str, delimiter: str) -> Iterator[str]:
    """Yields the lines of a table as CSV, TSV or JSON Lines."""
    if format == "jsonl":
        version = {"format_version": texts.ANSWERS_VERSION}
        for results, fields, _ in table.rows:
            yield to_json(version | (results | fields if table.before else fields | results)) + "\n"
        return
    for values in table.lines():
        cells = [x if x is None or isinstance(x, int | float) else as_cell(x) for x in values]
        yield csv_line(cells, "\t" if format == "tsv" else delimiter)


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
