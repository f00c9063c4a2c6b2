"""Pairs the rows of a table of answers with a user's labels for some of them."""

import contextlib
import itertools
import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from negjax import files
from negjax.annotation.statuses import ANSWERS, ATTRIBUTES
from negjax.errors import FormatError
from negjax.formats import labels, tables, texts
from negjax.formats.records import Record
from negjax.text.document import NO_ANSWER

STATUS, ANSWER = "status", "answer"
YES, NO = "yes", "no"  # The values of an attribute, or of a label that only says if it is found.
_MENTION_KEYS = ("id", texts.SOURCE_FILE, "sheet", "offset", "column", "concept", "term", "start")
_RECORD_KEYS = _MENTION_KEYS[:4]
_ID_NAME = re.compile(r"id$|^id|accession|number|key|mrn")
_WHOLE_NUMBER = re.compile(r"0*(\d+?)([.,]0*)?")

_log = logging.getLogger(__name__)


class Judgement(NamedTuple):
    """One labelled cell. `field` is `ANSWER`, `STATUS` or an attribute.

    An empty `gold` or `system` stands for no mention. `context` names the row for its reader.
    """

    where: str
    concept: str
    field: str
    gold: str
    system: str
    context: str


def has_answers(path: files.PathLike) -> bool:
    """Whether a file is to be read as a table that `predict --terms` has written."""
    if path == files.STANDARD_STREAM or not files.expanded(path).is_file():
        return False
    with contextlib.suppress(FormatError):
        for content in itertools.islice(files.contents(path), 1):
            if content.extension == "jsonl":
                first_record = next(labels.read_objects(content), None)
                return first_record is not None and texts.has_answers(first_record)
            if content.extension == "tsv":  # A corpus may have this extension too.
                first_line = next(files.read_chunks(content), "").partition("\n")[0]
                return NO_ANSWER in first_line or STATUS in first_line
            return labels.is_table(content)
    return False


def judge(gold_table: Any, system_table: Any) -> list[Judgement]:
    """Returns each labelled cell, beside what the system has for it.

    Each table is a path, or a table of pandas or Arrow.
    """
    gold_path, system_path = _name(gold_table, "gold"), _name(system_table, "system")
    system = _read(system_table, system_path, (NO_ANSWER, STATUS))
    if not system:
        raise FormatError(f"{system_path}: has no rows. Give the output of predict --terms.")
    if "negation_spans" in system[0].fields:
        raise FormatError(f"{system_path}: this table has negations. To score those, write jsonl.")
    is_of_mentions = {"term", STATUS, "passage"} <= system[0].fields.keys()
    gold = _read(gold_table, gold_path, (STATUS,) if is_of_mentions else ("id", *system[0].fields))
    judged = list((_mentions if is_of_mentions else _records)(gold, system)) if gold else []
    if not judged:
        raise FormatError(
            f"{gold_path}: has no labels for {system_path}. Give it the same columns, and fill in "
            "the right answers."
        )
    return judged


def _name(table: Any, role: str) -> str:
    return str(table) if isinstance(table, str | os.PathLike) else role


def _read(table: Any, source: str, columns: Sequence[str]) -> list[Record]:
    """Reads rows of plain cells. Column names are in lower case, unless two would then agree."""
    rows: list[Record] = []
    if isinstance(table, str | os.PathLike):
        for x in files.contents(table):
            rows += labels.read_table(x, columns) if labels.is_table(x) else labels.read_objects(x)
    elif hasattr(table, "to_pylist") or hasattr(table, "notna"):
        is_arrow = hasattr(table, "to_pylist")
        listed = table.to_pylist() if is_arrow else _without_nan(table).to_dict("records")
        rows = [Record(fields, f"{source}:{row}") for row, fields in enumerate(listed, start=1)]
    else:
        raise FormatError(
            f"{source} is a {type(table).__name__}. Give a path, or a pandas or Arrow table."
        )
    names = {name: _plain(name) for row in rows for name in row.fields}
    if len({name.lower() for name in names.values()}) == len(names):
        names = {old: new.lower() for old, new in names.items()}
    return [Record({y: _plain(r.fields.get(x)) for x, y in names.items()}, r.where) for r in rows]


def _without_nan(frame: Any) -> Any:
    return frame.astype(object).where(frame.notna(), None)


def _plain(value: object) -> str:
    return "" if value is None else tables.unescape_formula(str(value)).strip()


class _Index:
    """Finds rows by their keys, though a spreadsheet may have made 7 or 7.0 of the id 007."""

    def __init__(self, rows: Sequence[Record], keys: Sequence[str]) -> None:
        self._rows = rows
        self._keys = keys
        self._labelled: dict[int, Record] = {}
        self._by_keys: dict[tuple[str, ...], dict[tuple[str, ...], list[Record]]] = {}

    def find(self, wanted: Record) -> list[Record]:
        """Returns the rows that agree with those keys that a row has filled in."""
        keys = tuple(key for key in self._keys if wanted.fields[key])
        if keys not in self._by_keys:
            self._by_keys[keys] = defaultdict(list)
            for row in self._rows:
                self._by_keys[keys][self._loose(row, keys)].append(row)
        found = self._by_keys[keys].get(self._loose(wanted, keys), [])
        found = [x for x in found if x.fields[keys[0]] == wanted.fields[keys[0]]] or found
        for row in found:
            if (earlier := self._labelled.setdefault(id(row), wanted)) is not wanted:
                raise wanted.error(f"this labels the same row as {earlier.where}. Keep one of them")
        return found

    @staticmethod
    def _loose(row: Record, keys: Sequence[str]) -> tuple[str, ...]:
        cells = (" ".join(row.fields[key].lower().split()) for key in keys)
        return tuple(x[1] if (x := _WHOLE_NUMBER.fullmatch(cell)) else cell for cell in cells)


def _mentions(gold: list[Record], system: list[Record]) -> Iterator[Judgement]:
    shared = [name for name in system[0].fields if name in gold[0].fields]
    columns = list(system[0].fields)
    # The user's own fields follow negjax's, and one of them may name the record as well as "id".
    own = columns[columns.index(NO_ANSWER) + 1 :] if NO_ANSWER in columns else []
    ids = [x for x in shared if x == "id" or (x in own and _ID_NAME.search(x))]
    keys = [*ids, *(key for key in _MENTION_KEYS[1:] if key in shared)]
    labelled = [row for row in gold if row.fields.get(STATUS)]
    for row in labelled:
        if not all(any(map(row.fields.get, names)) for names in (ids, ("concept", "term"))):
            raise row.error("a mention's label needs its record's id, and its term or concept")
    index = _Index([row for row in system if row.fields[STATUS]], keys)
    concepts = {row.fields["term"].lower(): row.fields.get("concept") for row in system}
    pairs = [(row, index.find(row)) for row in labelled]
    if pairs and not any(found for _, found in pairs):
        raise gold[0].error(f"no row has the {', '.join(keys)} of a mention. Check the files")
    for row, found in pairs:
        status = labels.status_in(row, STATUS)
        if row.fields.get("start") and len({x.fields.get("column") for x in found}) > 1:
            raise row.error('two columns of text have this mention. Keep the column "column"')
        for cells in [mention.fields for mention in found] or [{}]:
            known = row.fields | cells
            term = known.get("term", "")
            concept = known.get("concept") or concepts.get(term.lower()) or term
            name = next(filter(known.get, reversed(ids)))
            context = f"{name} {known[name]}: {' '.join(known.get('sentence', '').split())}"
            yield Judgement(row.where, concept, STATUS, status, cells.get(STATUS, ""), context)
            for name in filter(row.fields.get, ATTRIBUTES):
                label = YES if labels.attribute_in(row, name) else NO
                predicted = YES if labels.as_truth(cells.get(name)) else NO
                yield Judgement(row.where, concept, name, label, predicted, context)


def _records(gold: list[Record], system: list[Record]) -> Iterator[Judgement]:
    shared = [name for name in system[0].fields if name in gold[0].fields]
    concepts = [name for name in shared if _is_concept(name, gold, system)]
    index = _Index(system, keys := _record_keys([x for x in shared if x not in concepts], system))
    if not keys:
        raise gold[0].error("no column that both tables have tells the rows apart. Give both an id")
    if unknown := [name for name in gold[0].fields if name and name not in shared]:
        _log.warning("These columns are not scored, as the answers lack them: %s.", unknown)
    # Where a column says no in so many words, an empty cell has not been labelled.
    has_noes = {x: any(labels.as_truth(row.fields[x]) is False for row in gold) for x in concepts}
    is_binary = {x: any(labels.as_truth(row.fields[x]) for row in gold) for x in concepts}
    for row in gold:
        context = f"{keys[0]} {row.fields[keys[0]][:60]}"
        if len(found := index.find(row) if row.fields[keys[0]] else []) != 1:
            raise row.error(
                f"the answers have {len(found)} rows with the {context}, and must have one. If a "
                "spreadsheet has changed the ids, import that column as text"
            )
        if cause := found[0].fields.get(NO_ANSWER):
            context += f", which got no answer: {cause}"
        for name in concepts:
            label = row.fields[name].lower()
            if (truth := labels.as_truth(label)) is not None:
                label = YES if truth else NO
            elif label not in ("", *ANSWERS):
                raise row.error(f"{name} is {label!r}. Write {', '.join(ANSWERS)}, yes or no")
            if label or not has_noes[name]:
                label = label or (NO if is_binary[name] else "")
                yield Judgement(row.where, name, ANSWER, label, found[0].fields[name], context)


def _is_concept(name: str, gold: list[Record], system: list[Record]) -> bool:
    """A column without any answer is a concept only if a label says that it should have one."""
    answers = {row.fields[name] for row in system} - {""}
    if answers:
        return answers <= {*ANSWERS} and not name.endswith("_input")
    cells = {row.fields[name].lower() for row in gold}
    return any(x in ANSWERS or labels.as_truth(x) is not None for x in cells)


def _record_keys(names: list[str], system: list[Record]) -> list[str]:
    """The id and whatever qualifies it, or else the first column that has no value twice."""
    if "id" in names:
        return [name for name in _RECORD_KEYS if name in names]
    unique = (x for x in names if len({row.fields[x] for row in system}) == len(system))
    return list(itertools.islice(unique, 1))
