"""Reads a list of terms, and reads and writes texts whose terms are labelled with a status."""

import csv
import re
from collections.abc import Iterator

from negjax import files
from negjax.annotation.statuses import STATUSES, LabelledSpan, LabelledText
from negjax.errors import FormatError, attempt
from negjax.formats import delimited
from negjax.formats.records import Record, read_records, to_json
from negjax.formats.texts import TEXT, find_column
from negjax.text.mending import mend
from negjax.text.terms import TermMatcher

_COLUMNS = (TEXT, "sentence", "passage", "passage_start", "term", "start", "end", "status", "label")
_COMMENT = re.compile(r"\s*#(\s|$)")
_BULLET = re.compile(r"^\s*[-*\u2022]\s+")
_FORMULA_ESCAPE = re.compile(r"^'(?=[\t\r]|\s*[-+=@])")  # What CSV output puts before a formula.
_WHOLE_NUMBER = re.compile(r"\s*([0-9]{1,18})(\.0*)?\s*")


def read_term_list(path: files.PathLike) -> list[str]:
    """Reads a term from each line, or from the first column of a CSV or TSV file.

    Blank lines, comments that begin with `# `, bullets, and a heading such as `term` are skipped.
    """
    lines = [line for line in files.read_lines(path) if not _COMMENT.match(line)]
    if files.extension(path) in ("csv", "tsv"):
        delimiter = next((x for x in "\t;" if x in "".join(lines[:1])), ",")
        lines = [
            next(csv.reader([line], delimiter=delimiter), [""])[0] for line in filter(None, lines)
        ]
    # A spreadsheet saves a column of terms with quotes around some, and commas for empty columns.
    terms = [_BULLET.sub("", x.partition("\t")[0] or x).strip(",; \t").strip('"') for x in lines]
    terms = list(filter(None, terms))
    if terms and terms[0].lower() in ("term", "terms"):
        del terms[0]
    if not terms:
        raise FormatError(f"{path}: holds no terms. Write one term on each line.")
    return terms


def read_labelled(path: files.PathLike) -> Iterator[tuple[str, LabelledText]]:
    """Yields the location and content of each record of a JSON Lines, CSV or TSV file.

    A record has a text and one labelled term, or a list of them under `terms`. The rows that
    `predict --terms` writes are such records, in which the text is the `passage`.
    """
    is_empty = True
    for record in _records(path):
        is_empty = False
        # In a row from `predict`, the offsets count from the start of the record's whole text.
        shift = _offset(record, "passage_start")
        is_sentence = TEXT not in record.fields and "sentence" in record.fields
        key = "passage" if shift is not None else "sentence" if is_sentence else TEXT
        text = record.required(key, str)
        if "terms" in record.fields and not record.fields.keys() & {"status", "term"}:
            terms = tuple(x for term in record.children("terms") for x in _spans(term, text, 0))
            cues = tuple(x for cue in record.children("cues") for x in _spans(cue, text, 0))
            yield record.where, LabelledText(text, terms, cues if "cues" in record.fields else None)
        else:
            yield record.where, LabelledText(text, tuple(_spans(record, text, shift or 0)))
    if is_empty:
        raise FormatError(f"{path}: holds no labelled terms. Check that it is the right file.")


def _records(path: files.PathLike) -> Iterator[Record]:
    if files.extension(path) not in ("csv", "tsv"):
        yield from read_records(files.read_lines(path), str(path))
        return
    for content in files.contents(path):
        lines = list(files.whole_lines(files.read_chunks(content), path))
        try:
            _, rows = delimited.parse(iter(lines), content.name, "status")
        except FormatError as error:
            if isinstance(
                parsed := attempt(delimited.parse, iter(lines), content.name, "label"), FormatError
            ):
                raise FormatError(
                    f'{content.name}: there is no column "status" or "label". Add one.'
                ) from error
            _, rows = parsed
        for row in rows:
            if isinstance(row, FormatError):
                raise row
            keys = {name: find_column(list(row.fields), name) for name in _COLUMNS}
            cells = {name: row.fields[key] for name, key in keys.items() if key and row.fields[key]}
            yield Record({k: _FORMULA_ESCAPE.sub("", v) for k, v in cells.items()}, row.where)


def _spans(record: Record, text: str, shift: int) -> Iterator[LabelledSpan]:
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
            f"{start} to {end} is {text[start:end][:40]!r}, not {term[:40]!r}. Correct the "
            "offsets, or leave them out"
        )
    yield LabelledSpan(start, end, status)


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
