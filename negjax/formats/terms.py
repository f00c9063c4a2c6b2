"""Reads a list of terms, and reads and writes texts whose terms are labelled with a status."""

from collections.abc import Iterator

from negjax import files
from negjax.annotation.statuses import STATUSES, LabelledSpan, LabelledText
from negjax.errors import FormatError
from negjax.formats import delimited
from negjax.formats.records import Record, read_records, to_json
from negjax.formats.texts import TEXT, find_column
from negjax.text.terms import TermMatcher


def read_term_list(path: files.PathLike, encoding: str = "") -> list[str]:
    """Reads a term from each line. Blank lines, and comments that begin with `# `, are skipped."""
    lines = map(str.strip, files.read_lines(path, encoding=encoding))
    # A spreadsheet saves a column of terms with quotes around some, and commas for empty columns.
    terms = [x.rstrip(",;\t ").strip('"') for x in lines if not x.startswith("# ") and x != "#"]
    if not any(terms):
        raise FormatError(f"{path}: holds no terms. Write one term on each line.")
    return list(filter(None, terms))


def read_labelled(path: files.PathLike) -> Iterator[tuple[str, LabelledText]]:
    """Yields the location and content of each record of a JSON Lines, CSV or TSV file.

    A record has a text and one labelled term, or a list of them under `terms`. The rows that
    `predict --terms` writes are such records, in which the text is the `sentence`.
    """
    is_empty = True
    for record in _records(path):
        is_empty = False
        key = TEXT if TEXT in record.fields else "sentence"
        text = record.required(key, str)
        # In a row from `predict`, the offsets count from the start of the record's whole text.
        shift = _offset(record, "sentence_start") or 0 if key == "sentence" else 0
        terms = record.children("terms") if "terms" in record.fields else [record]
        spans = tuple(span for term in terms for span in _spans(term, text, shift))
        cues = None
        if "terms" in record.fields and "cues" in record.fields:
            cues = tuple(span for cue in record.children("cues") for span in _spans(cue, text, 0))
        yield record.where, LabelledText(text, spans, cues)
    if is_empty:
        raise FormatError(f"{path}: holds no labelled terms. Check that it is the right file.")


def _records(path: files.PathLike) -> Iterator[Record]:
    if files.extension(path) not in ("csv", "tsv"):
        yield from read_records(files.read_lines(path), str(path))
        return
    lines = [line + "\n" for line in files.read_lines(path)]
    column = "status" if "status" in "".join(lines[:10]).lower() else "label"
    names = (TEXT, "sentence", "sentence_start", "term", "start", "end", "status", "label")
    for row in delimited.parse(iter(lines), str(path), column)[1]:
        if isinstance(row, FormatError):
            raise row
        columns = {name: find_column(list(row.fields), name) for name in names}
        fields = {name: row.fields[key] for name, key in columns.items() if key}
        yield Record({name: value for name, value in fields.items() if value}, row.where)


def _spans(record: Record, text: str, shift: int) -> Iterator[LabelledSpan]:
    """Yields the span at a record's offsets, or else every mention of its term."""
    is_label = "label" in record.fields and "status" not in record.fields
    status = record.required("label" if is_label else "status", str).strip().lower()
    if status not in STATUSES:
        raise record.error(f"the status is {status!r}. Write present, absent or uncertain")
    start, end = _offset(record, "start"), _offset(record, "end")
    if start is None or end is None:
        term = record.required("term", str)
        if not (mentions := list(TermMatcher([term]).find(text))):
            raise record.error(f'{term!r} is not in the text. Mend it, or give "start" and "end"')
        yield from (LabelledSpan(start, end, status) for _, start, end in mentions)
        return
    start, end = start - shift, end - shift
    if not 0 <= start < end <= len(text) or not text[start:end].strip():
        raise record.error(
            f"{start} to {end} holds no word of this text. Count characters from 0 to {len(text)}"
        )
    term = record.optional("term", str)
    if term and not any(TermMatcher([term]).find(text[start:end])):
        raise record.error(
            f"{start} to {end} is {text[start:end][:40]!r}, not {term[:40]!r}. Correct the "
            "offsets, or leave them out"
        )
    yield LabelledSpan(start, end, status)


def _offset(record: Record, name: str) -> int | None:
    value = record.fields.get(name)
    if isinstance(value, str) and value.strip().isascii() and value.strip().isdigit():
        return int(value[:20])
    return record.optional(name, int)


def render_labelled(labelled: LabelledText) -> str:
    """Renders a text with its labelled terms as a line of JSON."""
    fields = {TEXT: labelled.text, "terms": [span._asdict() for span in labelled.terms]}
    if labelled.cues is not None:
        fields["cues"] = [span._asdict() for span in labelled.cues]
    return to_json(fields) + "\n"
