"""Resolved records as the text of each output format, a piece at a time."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from negjax import formats
from negjax.annotation.sentence import Sentence
from negjax.bulk.sources import Item
from negjax.formats import jsonl, texts
from negjax.formats.records import to_json
from negjax.formats.texts import TEXT, Text
from negjax.text.conversion import document_of
from negjax.text.display import for_terminal, wording
from negjax.text.resolving import groups
from negjax.views import page
from negjax.views.documents import csv_line
from negjax.views.markup import marked_up, printable

NAMES = (*formats.WRITERS, "csv", "tsv", "html", "terminal", "markup")
_ADDED = [f"negation_{name}" for name in ("count", "cues", "scopes", "events", "spans")]
_OTHERS = "other_fields"
_CHECKED_AT_ONCE = 200

_log = logging.getLogger(__name__)


def render(
    items: Iterable[Item], format: str, *, colour: bool = False, delimiter: str = ","
) -> Iterator[str]:
    """The output. At its end, the log says what the format could not hold."""
    if format == "jsonl":
        return (texts.render(x) if isinstance(x, Text) else jsonl.render(x) for x in items)
    if format in ("csv", "tsv"):
        return _rows(map(_as_text, items), "\t" if format == "tsv" else delimiter)
    if format == "html":
        return page.render((t.name, t.other_fields(), t.document) for t in map(_as_text, items))
    if format == "terminal":
        return _screen(map(_as_text, items), colour)
    sentences = (s for item in items for s in _as_sentences(item, format))
    if format == "markup":
        return map(marked_up, sentences)
    return formats.WRITERS[format](_checked(sentences, format))


def _as_text(item: Item) -> Text:
    if isinstance(item, Text):
        return item
    document = document_of(item)
    fields = {"document": item.document} if item.document else {}
    return Text(document, fields | {"id": item.id, TEXT: document.text}, TEXT, item.where)


def _as_sentences(item: Item, format: str) -> Iterator[Sentence]:
    if isinstance(item, Sentence):
        yield item
        return
    others = item.other_fields()
    if not format.startswith("conllu"):
        is_named = others.keys() <= {"id", "offset"}
        yield from (replace(s, extras=()) if is_named else s for s in texts.as_sentences(item))
        return
    comments = (("comment", f"# record = {to_json(others)}"),) if others else ()
    for sentence in texts.as_sentences(item):
        joined = {a.start for a, b in pairwise(sentence.tokens) if a.end == b.start}
        tokens = []
        for token in sentence.tokens:
            space = "SpaceAfter=No|" if token.start in joined else ""
            misc = (("misc", f"{space}TokenRange={token.start}:{token.end}"),)
            tokens.append(replace(token, start=None, end=None, extras=misc))
        name = f"{sentence.document}-{sentence.id}".replace(" ", "_")
        text = " ".join((sentence.text or "").split())
        yield replace(sentence, id=name, text=text, tokens=tuple(tokens), extras=comments)


def _checked(sentences: Iterable[Sentence], format: str) -> Iterator[Sentence]:
    lost: Counter[str] = Counter()
    for group in groups(sentences, lambda _: 1, _CHECKED_AT_ONCE):
        lost += formats.losses(group, formats.render(group, format), format)
        yield from group
    if lost:
        parts = ", ".join(f"{name} ({count:,})" for name, count in lost.items())
        _log.warning(
            "Sentences with something that %s cannot hold: %s. jsonl holds everything.",
            format,
            parts,
        )


def _screen(records: Iterable[Text], colour: bool) -> Iterator[str]:
    for index, text in enumerate(records):
        heading = f"{printable(text.name)}:\n" if text.other_fields() else ""
        yield "\n" * bool(index) + heading + for_terminal(text.document, colour)


def _rows(records: Iterable[Text], delimiter: str) -> Iterator[str]:
    """A row for each record. The first one's fields are the columns, and others share the last."""
    names: list[str] = []
    for text in records:
        fields = {k: v for k, v in text.own_fields().items() if k not in _ADDED}
        if not names:
            names = [name for name in fields if name != _OTHERS]
            yield csv_line([*names, *_ADDED, _OTHERS], delimiter)
        negations = text.document.negations
        cells = [fields.pop(name, None) for name in names] + [len(negations)]
        for role in ("cue", "scope", "event"):
            cells.append(" | ".join(wording(negation.parts()[role]) for negation in negations))
        cells += [[negation.to_dict() for negation in negations], fields.pop(_OTHERS, None)]
        cells[-1] = (fields | ({_OTHERS: cells[-1]} if cells[-1] else {})) if fields else cells[-1]
        yield csv_line((to_json(x) if isinstance(x, list | dict) else x for x in cells), delimiter)
