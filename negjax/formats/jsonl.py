"""negjax's native JSON Lines format: one sentence per line, with every field of a `Sentence`."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from negjax.annotation.sentence import (
    ROLES,
    Arc,
    Extras,
    Negation,
    Piece,
    Sentence,
    TokenColumns,
    arcs_of,
    from_columns,
    sorted_arcs,
)
from negjax.config import ReadingSettings
from negjax.formats import texts
from negjax.formats.records import (
    Record,
    as_extra,
    from_extra,
    read_records,
    to_json,
    without_nulls,
)

VERSION = 1
_SENTENCE_KEYS = ("id", "document", "text", "tokens", "syntax", "semantics", "negations")
_TOKEN_TYPES = {"lemma": str, "tag": str, "upos": str, "start": int, "end": int}
_TOKEN_KEYS = dict.fromkeys(["form", *_TOKEN_TYPES]).keys()
_USER_FIELDS = "jsonl"  # The name in `extras` under which keys unknown to negjax are stored.


def recognises(line: str) -> bool:
    """Whether a line looks like a sentence in this format."""
    return line.lstrip().startswith("{")


def parse(lines: Iterable[str], source: str, settings: ReadingSettings) -> Iterator[Sentence]:
    """The sentences of a file, numbered from 1 if they have no id. A raw text is tokenised."""
    for count, record in enumerate(read_records(lines, source), start=1):
        if is_tokenised(record) or not texts.has_text(record):
            yield sentence_of(record, default_id=count)
        else:
            yield from texts.sentences_of(record, settings.language)


def is_tokenised(record: Record) -> bool:
    """Whether a record is a tokenised sentence, and not a raw text.

    A raw text may have a "tokens" field from another tool, so a token must also have a "form".
    """
    tokens = record.fields.get("tokens")
    return isinstance(tokens, list) and any(isinstance(t, dict) and "form" in t for t in tokens)


def sentence_of(record: Record, default_id: int) -> Sentence:
    """Converts a tokenised record to a sentence."""
    record.check_version(VERSION)
    columns = _token_columns(record)
    forms = columns.forms
    negations = tuple(_negation(item, forms) for item in record.children("negations"))
    sentence_id = record.optional("id", str, int)
    return from_columns(
        id=str(default_id if sentence_id is None else sentence_id),
        text=record.optional("text", str),
        columns=columns,
        syntax=_arcs(record, "syntax", len(forms)),
        semantics=_arcs(record, "semantics", len(forms)),
        negations=None if record.fields.get("negations") is None else negations,
        document=record.optional("document", str),
        extras=_extras(record, "format_version", *_SENTENCE_KEYS),
        source=record.where,
    )


def _token_columns(record: Record) -> TokenColumns:
    record.required("tokens", list)
    tokens = record.objects("tokens")
    values = [record.column(tokens, name, type_) for name, type_ in _TOKEN_TYPES.items()]
    forms = record.column(tokens, "form", str, is_required=True)
    extras = tuple(
        [
            ()
            if token.keys() <= _TOKEN_KEYS
            else _extras(Record(token, record.where), *_TOKEN_KEYS)
            for token in tokens
        ]
    )
    return TokenColumns._make((forms, *values, extras))


def _rows(record: Record, name: str, types: list[type], layout: str) -> list[Any]:
    rows: list[Any] = record.optional(name, list) or []
    is_table = {*map(type, rows)} <= {list} and {*map(len, rows)} <= {len(types)}
    if not is_table or list(map(type, itertools.chain(*rows))) != types * len(rows):
        raise record.error(f'"{name}" must be a list of {layout}. Mend the line')
    return rows


def _extras(record: Record, *known: str) -> Extras:
    pairs = _rows(record, "extras", [str, str], "[name, value] strings")
    extras = tuple((name, value) for name, value in pairs)
    for name, value in extras:
        if name in ("epe", _USER_FIELDS):  # Writing parses these as JSON, so check them now.
            list(read_records([value or "null"], f"{record.where}: extra {name!r}"))
    return extras + as_extra(_USER_FIELDS, record.besides("extras", *known))


def _arcs(record: Record, name: str, length: int) -> tuple[Arc, ...] | None:
    if record.fields.get(name) is None:
        return None
    arcs = arcs_of(_rows(record, name, [int, int, str], "[head, dependent, label]"))
    for arc in arcs:
        if not (0 <= arc[0] <= length and 1 <= arc[1] <= length):
            raise record.error(
                f'"{name}" has the arc {list(arc)}, outside the sentence. Count words from 1 to '
                f"{length}, with 0 for the root"
            )
    return sorted_arcs(arcs)


def _negation(record: Record, forms: tuple[str, ...]) -> Negation:
    record.required("cue", list)
    parts = [sorted(_piece(item, forms) for item in record.children(role)) for role in ROLES]
    for role, pieces in zip(ROLES, parts, strict=True):
        if len({piece.token for piece in pieces}) < len(pieces):
            raise record.error(f"a {role} lists one token twice. List each token only once")
    cue, scope, event = map(tuple, parts)
    return Negation(cue, scope, event, record.probability("confidence"))


def _piece(record: Record, forms: tuple[str, ...]) -> Piece:
    token = record.required("token", int)
    if not 0 <= token < len(forms):
        raise record.error(f"there is no token {token}. Count them from 0 to {len(forms) - 1}")
    form = forms[token]
    piece = Piece.of(token, form, record.optional("start", int) or 0, record.optional("end", int))
    if not 0 <= piece.start < piece.end <= len(form):
        raise record.error(
            f"{piece.start} to {piece.end} is not a span of {form!r}. Count characters from the "
            "start of the token's form"
        )
    text = record.optional("text", str)
    return piece._replace(text=text) if text and text != piece.text else piece


def render(sentence: Sentence) -> str:
    """Renders a sentence as one line of JSON."""
    negations = sentence.negations and [
        {role: [piece._asdict() for piece in pieces] for role, pieces in negation.parts().items()}
        | without_nulls({"confidence": negation.confidence})
        for negation in sentence.negations
    ]
    values: list[Any] = list(sentence.columns)
    extras = values.pop()
    tokens: list[dict[str, Any]] = [{} for _ in extras]
    for key, column in zip(_TOKEN_KEYS, values, strict=True):
        if column.count(None) < len(column):
            for token, value in zip(tokens, column, strict=True):
                if value is not None:
                    token[key] = value
    if any(extras):
        tokens = list(map(_with_extras, tokens, extras))
    own: dict[str, Any] = {"tokens": tokens, "negations": negations}
    fields = {"format_version": VERSION}
    fields |= {key: own[key] if key in own else getattr(sentence, key) for key in _SENTENCE_KEYS}
    return to_json(_with_extras(fields, sentence.extras)) + "\n"


def _with_extras(fields: dict[str, Any], extras: Extras) -> dict[str, Any]:
    pairs = [pair for pair in extras if pair[0] != _USER_FIELDS]
    return without_nulls(fields | {"extras": pairs or None}) | from_extra(_USER_FIELDS, extras)
