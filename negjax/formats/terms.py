"""Reads and writes texts whose terms are labelled with a status."""

import contextlib
import re
from collections.abc import Iterator

from negjax import files
from negjax.annotation.statuses import STATUSES, LabelledSpan, LabelledText
from negjax.errors import FormatError, attempt, or_raise
from negjax.formats import delimited, json_values, parquet, tables, xlsx
from negjax.formats.records import Record, read_records, to_json
from negjax.formats.texts import TEXT, Text, find_column
from negjax.text.mending import mend
from negjax.text.terms import TermMatcher

_COLUMNS = (TEXT, "sentence", "passage", "passage_start", "term", "start", "end", "status", "label")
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
    if "terms" not in record.fields or record.fields.keys() & {"status", "term"}:
        return LabelledText(text, tuple(_spans(record, text, shift or 0)))
    terms = tuple(x for term in record.children("terms") for x in _spans(term, text, 0))
    cues = tuple(x for cue in record.children("cues") for x in _spans(cue, text, 0, is_cue=True))
    return LabelledText(text, terms, cues if "cues" in record.fields else None)


def _records(path: files.PathLike) -> Iterator[Record]:
    for content in files.contents(path):
        is_table = content.kind in ("xlsx", "parquet") or content.extension in ("csv", "tsv")
        if is_table:
            rows = _rows(content)
            yield from (Record(cells, row.where) for row in rows if (cells := _cells(row)))
        elif content.extension == "json":
            yield from map(or_raise, json_values.parse(files.read_chunks(content), content.name))
        else:
            lines = files.as_lines(files.read_chunks(content), content.name)
            yield from read_records(lines, content.name)


def _rows(content: files.Content) -> list[Text]:
    """Reads a table, whose header is the row that names the column of labels."""
    lines = (
        [] if content.kind else list(files.whole_lines(files.read_chunks(content), content.name))
    )
    for column in ("status", "label"):
        with contextlib.suppress(tables.NoColumnError):
            if content.kind:
                parse = xlsx.parse if content.kind == "xlsx" else parquet.parse
                return list(map(or_raise, parse(content, column)))
            return list(map(or_raise, delimited.parse(iter(lines), content.name, column)[1]))
    raise FormatError(f'{content.name}: there is no column "status" or "label". Add one.')


def _cells(row: Text) -> dict[str, str]:
    """The filled cells of the columns that labels are read from."""
    cells = dict(zip(row.fields, tables.as_cells(list(row.fields.values())), strict=True))
    keys = {name: find_column(list(cells), name) for name in _COLUMNS}
    return {name: cells[key] for name, key in keys.items() if key and cells[key].strip()}


def _spans(record: Record, text: str, shift: int, is_cue: bool = False) -> Iterator[LabelledSpan]:
    """Yields the span at a record's offsets, or else every mention of its term."""
    is_label = "label" in record.fields and "status" not in record.fields
    status = record.required("label" if is_label else "status", str).strip().lower()
    if status not in STATUSES:
        raise record.error(f"the status is {status!r}. Write one of {', '.join(STATUSES)}")
    start, end = _offset(record, "start"), _offset(record, "end")
    if start is None or end is None:
        term = record.required("term", str)
        if not (mentions := list(TermMatcher([term]).find(text))):
            raise record.error(f'{term!r} is not in the text. Mend it, or give "start" and "end"')
        yield from (LabelledSpan(start, end, status) for _, start, end, _ in mentions)
        return
    start, end = start - shift, end - shift
    if not 0 <= start < end <= len(text) or not text[start:end].strip():
        raise record.error(
            f"{start} to {end} holds no word of this text. Count characters from 0 to {len(text)}"
        )
    term = record.optional("term", str)
    words = " ".join(mend(text[start:end]).text.split())  # A labelled span may run over lines.
    if term and not any(TermMatcher([term]).find(words)):
        raise record.error(
            f"{start} to {end} is {text[start:end][:40]!r}, not {term[:40]!r}. {_USUAL_CAUSE}. "
            "Correct them, or leave them out"
        )
    if not (term or is_cue) and _cuts_a_word(text, start, end):
        raise record.error(
            f"{start} to {end} is {text[start:end][:40]!r}, which cuts a word. {_USUAL_CAUSE}. "
            'If the span is meant, give its text as "term" too'
        )
    yield LabelledSpan(start, end, status)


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
    fields = {TEXT: labelled.text, "terms": [span._asdict() for span in labelled.terms]}
    if labelled.cues is not None:
        fields["cues"] = [span._asdict() for span in labelled.cues]
    return to_json(fields) + "\n"
