"""Reads and writes texts whose terms are labelled with a status, and perhaps with attributes."""

import re
from collections.abc import Iterator
from functools import partial

from negjax import files
from negjax.annotation.statuses import ATTRIBUTES, STATUSES, LabelledSpan, LabelledText
from negjax.errors import FormatError, attempt
from negjax.formats import labels, tables
from negjax.formats.records import Record, to_json, without_nulls
from negjax.formats.texts import TEXT, find_column
from negjax.text.document import NO_ANSWER
from negjax.text.mending import mend
from negjax.text.terms import matcher_for

_STATUS_KEYS = ("status", "label")  # A record may have its status under either.
_TERM_KEYS = (TEXT, "sentence", "passage", "passage_start", "term", "start", "end")
_COLUMNS = (*_TERM_KEYS, *_STATUS_KEYS, *ATTRIBUTES, "section", NO_ANSWER)
_SOFT_LABELS = "soft_labels"
_ROUNDING = 0.02
_WHOLE_NUMBER = re.compile(r"\s*([0-9]{1,18})(\.0*)?\s*")
# A span may leave out the start or the end of a word only if that is an affix, as in "nontender".
_PREFIX = re.compile(r"(?i)\b(non|un|in|im|ir|dis|an|a(?=febr|sym|typ|traum|pyre|sept|vasc))")
_SUFFIX = re.compile(r"(?i)(e?s|less(ly|ness)?|free)\b")
_CUT_WORD = re.compile(r"[a-zß-öø-ÿ]{2}|[A-ZÀ-ÖÙ-Þ][A-Za-zÀ-ÖØ-öø-ÿ]")  # Notes use Ø for "no".
_USUAL_CAUSE = "Offsets must count characters from 0, and not from 1 or in UTF-16 units"


def read_labelled(path: files.PathLike) -> Iterator[tuple[str, LabelledText]]:
    """Yields the location and content of each record of a table, or of JSON or JSON Lines.

    A record has a text and one labelled term, or a list of them under `terms`. The rows that
    `predict --terms` writes are such records, in which the text is the `passage`.
    """
    is_empty = True
    for record in _records(path):
        is_empty = False
        labelled = None
        if files.extension(path) in ("csv", "tsv"):
            # An apostrophe may guard a formula or be a part of the text. The offsets tell which.
            cells = {name: tables.unescape_formula(x) for name, x in record.fields.items()}
            labelled = attempt(_labelled, Record(cells, record.where))
        yield record.where, labelled if isinstance(labelled, LabelledText) else _labelled(record)
    if is_empty:
        raise FormatError(f"{path}: holds no labelled terms. Check that it is the right file.")


def _labelled(record: Record) -> LabelledText:
    # In a row from `predict`, the offsets count from the start of the record's whole text.
    shift = _offset(record, "passage_start")
    is_sentence = TEXT not in record.fields and "sentence" in record.fields
    key = "passage" if shift is not None else "sentence" if is_sentence else TEXT
    text = record.required(key, str)
    section = record.fields.get("section")
    section = section if isinstance(section, str) else None
    if "terms" not in record.fields or record.fields.keys() & {"status", "term"}:
        return LabelledText(text, tuple(_spans(record, text, shift or 0)), None, section)
    terms = tuple(x for term in record.children("terms") for x in _spans(term, text, 0))
    cues = tuple(x for cue in record.children("cues") for x in _spans(cue, text, 0, is_cue=True))
    return LabelledText(text, terms, cues if "cues" in record.fields else None, section)


def _records(path: files.PathLike) -> Iterator[Record]:
    for content in files.contents(path):
        if labels.is_table(content):
            records: Iterator[Record] = map(_filled_cells, labels.read_table(content, _STATUS_KEYS))
        else:
            records = labels.read_objects(content)
        yield from (record for record in records if record.fields and not _is_unlabelled(record))


def _filled_cells(row: Record) -> Record:
    """Keeps the filled cells of the columns that labels are read from."""
    cells = row.fields
    keys = {name: find_column(list(cells), name) for name in _COLUMNS}
    return Record({k: cells[x] for k, x in keys.items() if x and cells[x].strip()}, row.where)


def _is_unlabelled(record: Record) -> bool:
    """Whether this is a row from `predict` that got no answer, or whose status has been removed."""
    is_from_predict = record.fields.get(NO_ANSWER) or record.fields.get("passage")
    return bool(is_from_predict) and not any(map(record.fields.get, _STATUS_KEYS))


def _spans(record: Record, text: str, shift: int, is_cue: bool = False) -> Iterator[LabelledSpan]:
    """Yields the span at a record's offsets, or else every mention of its term."""
    is_label = "label" in record.fields and "status" not in record.fields
    status = labels.status_in(record, "label" if is_label else "status")
    labelled = [name for name in ATTRIBUTES if record.fields.get(name) is not None]
    attributes = tuple((name, labels.attribute_in(record, name)) for name in labelled)
    soft_labels = _soft_labels(record, status)
    span = partial(LabelledSpan, status=status, attributes=attributes, soft_labels=soft_labels)
    start, end = _offset(record, "start"), _offset(record, "end")
    if start is None or end is None:
        term = record.required("term", str)
        if not (mentions := matcher_for(term).find(text)):
            raise record.error(f'{term!r} is not in the text. Mend it, or give "start" and "end"')
        yield from (span(*x.head or (x.start, x.end)) for x in mentions)
        return
    start, end = start - shift, end - shift
    if not 0 <= start < end <= len(text) or not text[start:end].strip():
        raise record.error(
            f"{start} to {end} holds no word of this text. Count characters from 0 to {len(text)}"
        )
    term = record.optional("term", str)
    words = " ".join(mend(text[start:end]).text.split())  # A labelled span may run over lines.
    matches = matcher_for(term).find(text) if term else []
    exact = next((x for x in matches if (x.start, x.end) == (start, end)), None)
    if term and not (exact or matcher_for(term).find(words)):
        raise record.error(
            f"{start} to {end} is {text[start:end][:40]!r}, not {term[:40]!r}. {_USUAL_CAUSE}. "
            "Correct them, or leave them out"
        )
    if not (term or is_cue) and _cuts_a_word(text, start, end):
        raise record.error(
            f"{start} to {end} is {text[start:end][:40]!r}, which cuts a word. {_USUAL_CAUSE}. "
            'If the span is meant, give its text as "term" too'
        )
    yield span(*(exact and exact.head) or (start, end))


def _soft_labels(record: Record, status: str) -> tuple[tuple[str, float], ...]:
    given = Record(record.optional(_SOFT_LABELS, dict) or {}, record.where)
    if not given.fields:
        return ()
    if unknown := given.besides(*STATUSES, *ATTRIBUTES):
        raise record.error(f"{min(unknown)!r} is no status or attribute. Mend {_SOFT_LABELS}")
    values = {x: value for x in given.fields if (value := given.probability(x)) is not None}
    statuses = {name: values.get(name, 0.0) for name in STATUSES}
    if abs(sum(statuses.values()) - 1) > _ROUNDING or statuses[status] < max(statuses.values()):
        raise record.error(
            f"the statuses under {_SOFT_LABELS} must sum to 1, with {status} the likeliest. "
            "Correct them, or leave them out"
        )
    return tuple((values | statuses).items())


def _cuts_a_word(text: str, start: int, end: int) -> bool:
    if start and _CUT_WORD.match(text, start - 1):
        prefixes = _PREFIX.finditer(text, max(start - 3, 0), start + 5)
        if all(prefix.end() != start for prefix in prefixes):
            return True
    return bool(_CUT_WORD.match(text, end - 1)) and not _SUFFIX.match(text, end)


def _offset(record: Record, name: str) -> int | None:
    value = record.fields.get(name)
    if isinstance(value, str) and (digits := _WHOLE_NUMBER.fullmatch(value)):
        return int(digits[1])
    return record.optional(name, int)


def render_labelled(labelled: LabelledText) -> str:
    """Renders a text with its labelled terms as a line of JSON."""

    def plain(span: LabelledSpan) -> dict[str, object]:
        fields = {"start": span.start, "end": span.end, "status": span.status}
        return without_nulls(
            fields | dict(span.attributes) | {_SOFT_LABELS: dict(span.soft_labels) or None}
        )

    cues = None if labelled.cues is None else list(map(plain, labelled.cues))
    fields = {TEXT: labelled.text, "terms": list(map(plain, labelled.terms)), "cues": cues}
    return to_json(without_nulls(fields | {"section": labelled.section})) + "\n"
