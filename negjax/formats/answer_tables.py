"""Pairs the rows of a table of answers with a user's labels for some of them."""

import contextlib
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from negjax import files
from negjax.annotation.statuses import ANSWERS, ATTRIBUTES, STATUSES
from negjax.errors import FormatError
from negjax.formats import labels, tables, texts
from negjax.formats.records import Record
from negjax.text.document import NO_ANSWER

STATUS, ANSWER = "status", "answer"
YES, NO = "yes", "no"  # The values of an attribute, or of a label that only says if it is found.
_MENTION_KEYS = ("id", texts.SOURCE_FILE, "sheet", "offset", "column", "concept", "term", "start")
_RECORD_KEYS = _MENTION_KEYS[:4]
_WHOLE_NUMBER = re.compile(r"0*(\d+?)([.,]0*)?")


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
                return any(
                    map(texts.has_answers, itertools.islice(labels.read_objects(content), 1))
                )
            if content.extension == "tsv":  # A corpus may have this extension too.
                first_line = next(files.read_chunks(content), "").partition("\n")[0]
                return NO_ANSWER in first_line or STATUS in first_line
            return labels.is_table(content)
    return False


def judge(gold_path: files.PathLike, system_path: files.PathLike) -> list[Judgement]:
    """Returns each labelled cell, beside what the system has for it."""
    system = _read(system_path, (NO_ANSWER, STATUS))
    if not system:
        raise FormatError(f"{system_path}: has no rows. Give the output of predict --terms.")
    if "negation_spans" in system[0].fields:
        raise FormatError(f"{system_path}: this table has negations. To score those, write jsonl.")
    is_of_mentions = {"term", STATUS, "passage"} <= system[0].fields.keys()
    gold = _read(gold_path, (STATUS,) if is_of_mentions else ("id", *system[0].fields))
    judged = list((_mentions if is_of_mentions else _records)(gold, system)) if gold else []
    if not judged:
        raise FormatError(
            f"{gold_path}: has no labels for {system_path}. Give it the same columns, and fill in "
            "the right answers."
        )
    return judged


def _read(path: files.PathLike, columns: Sequence[str]) -> list[Record]:
    """Reads rows of plain cells. Column names are in lower case, unless two would then agree."""
    rows: list[Record] = []
    for content in files.contents(path):
        is_table = labels.is_table(content)
        rows += labels.read_table(content, columns) if is_table else labels.read_objects(content)
    names = {name: _plain(name) for row in rows for name in row.fields}
    if len({name.lower() for name in names.values()}) == len(names):
        names = {old: new.lower() for old, new in names.items()}
    return [Record({y: _plain(r.fields.get(x)) for x, y in names.items()}, r.where) for r in rows]


def _plain(value: object) -> str:
    return "" if value is None else tables.unescape_formula(str(value)).strip()


class _Index:
    """Finds rows by their keys, though a spreadsheet may have made 7 or 7.0 of the id 007."""

    def __init__(self, rows: Sequence[Record], keys: Sequence[str]) -> None:
        self._rows = rows
        self._keys = keys
        self._by_keys: dict[tuple[str, ...], dict[tuple[str, ...], list[Record]]] = {}

    def find(self, wanted: Record) -> list[Record]:
        """Returns the rows that agree with those keys that a row has filled in."""
        keys = tuple(key for key in self._keys if wanted.fields[key] or key == self._keys[0])
        if keys not in self._by_keys:
            self._by_keys[keys] = defaultdict(list)
            for row in self._rows:
                self._by_keys[keys][self._loose(row, keys)].append(row)
        found = self._by_keys[keys].get(self._loose(wanted, keys), [])
        return [x for x in found if x.fields[keys[0]] == wanted.fields[keys[0]]] or found

    @staticmethod
    def _loose(row: Record, keys: Sequence[str]) -> tuple[str, ...]:
        cells = (" ".join(row.fields[key].lower().split()) for key in keys)
        return tuple(x[1] if (x := _WHOLE_NUMBER.fullmatch(cell)) else cell for cell in cells)


def _mentions(gold: list[Record], system: list[Record]) -> Iterator[Judgement]:
    keys = [key for key in _MENTION_KEYS if key in gold[0].fields and key in system[0].fields]
    if "id" not in keys or not {"concept", "term"} & {*keys} or STATUS not in gold[0].fields:
        raise gold[0].error('labels for mentions need the columns "id", "term" and "status"')
    index = _Index([row for row in system if row.fields[STATUS]], keys)
    pairs = [(row, index.find(row)) for row in gold if row.fields[STATUS]]
    if pairs and not any(found for _, found in pairs):
        raise gold[0].error(f"no row has the {', '.join(keys)} of a mention. Check the files")
    for row, found in pairs:
        if (status := row.fields[STATUS].lower()) not in STATUSES:
            raise row.error(f"the status is {status!r}. Write one of {', '.join(STATUSES)}")
        for cells in [mention.fields for mention in found] or [{}]:
            known = row.fields | cells
            concept = known.get("concept") or known.get("term") or ""
            context = f"id {known['id']}: {' '.join(known.get('sentence', '').split())}"
            yield Judgement(row.where, concept, STATUS, status, cells.get(STATUS, ""), context)
            for name in filter(row.fields.get, ATTRIBUTES):
                predicted = YES if labels.as_truth(cells.get(name)) else NO
                yield Judgement(row.where, concept, name, _yes_or_no(row, name), predicted, context)


def _yes_or_no(row: Record, name: str) -> str:
    if (truth := labels.as_truth(row.fields[name])) is None:
        raise row.error(f"{name} is {row.fields[name]!r}. Write true or false, or leave it empty")
    return YES if truth else NO


def _records(gold: list[Record], system: list[Record]) -> Iterator[Judgement]:
    shared = [name for name in system[0].fields if name in gold[0].fields]
    concepts = [name for name in shared if _is_concept(name, gold, system)]
    index = _Index(system, keys := _record_keys([x for x in shared if x not in concepts], system))
    if not keys:
        raise gold[0].error("no column that both tables have tells the rows apart. Give both an id")
    # Where a column says no in so many words, an empty cell has not been labelled.
    has_noes = {x: any(labels.as_truth(row.fields[x]) is False for row in gold) for x in concepts}
    is_binary = {x: any(labels.as_truth(row.fields[x]) for row in gold) for x in concepts}
    for row in gold:
        context = f"{keys[0]} {row.fields[keys[0]][:60]}"
        if len(found := index.find(row)) != 1:
            raise row.error(
                f"the answers have {len(found)} rows with the {context}, and must have one. If a "
                "spreadsheet has changed the ids, import that column as text"
            )
        if cause := found[0].fields.get(NO_ANSWER):
            context += f": {cause}"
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
