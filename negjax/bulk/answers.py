"""Searches records for terms, and gives the answers: a row for each mention, or for each record.

Files, tables in memory, Spark and Datasets all get their rows from here.
"""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from negjax import files
from negjax.annotation.statuses import ANSWERS, ATTRIBUTES, HISTORICAL, MENTIONED, PRESENT
from negjax.bulk.sources import count_characters
from negjax.errors import NegjaxError, SettingsError
from negjax.formats.term_lists import read_term_list
from negjax.formats.texts import Text
from negjax.resolver import Resolver, resolve_cells
from negjax.text.display import span_text
from negjax.text.document import NO_ANSWER, NO_STATUSES
from negjax.text.resolving import batches
from negjax.text.spans import Mention
from negjax.text.terms import TermMatcher, Terms, copy_of_terms, matcher_for

ID = "id"
OVERFLOW_COLUMN = "other_fields"
# For each column, the name of its Arrow type.
MENTION_COLUMNS = {
    "term": "string",
    "status": "string",
    "probability": "double",
    "cue": "string",
    "sentence": "string",
    "start": "int64",
    "end": "int64",
    "passage": "string",
    "passage_start": "int64",
    "concept": "string",
    **dict.fromkeys(ATTRIBUTES, "bool"),
    **{f"{name}_probability": "double" for name in ATTRIBUTES},
    "section": "string",
    "column": "string",
    NO_ANSWER: "string",
}
_RESERVED = (ID, NO_ANSWER, OVERFLOW_COLUMN, "format_version")
_MAX_WORDINGS = 100_000

Searched = list[Text]  # A record, once for each of its columns of text, with that one's mentions.


def read_terms(terms: files.PathLike | Terms, column: str = "") -> Terms:
    """Returns some terms as a list or a dictionary. A string is the path of a file of them."""
    if isinstance(terms, str | os.PathLike):
        return read_term_list(terms, column)
    if not (listed := copy_of_terms(terms)):
        raise SettingsError("The list of terms is empty. Give some terms, or leave it out.")
    return listed


class Search:
    """Some terms, and whether a row is for a mention or for a record.

    Attributes:
        columns: The columns of the results, each with the name of its Arrow type.
    """

    def __init__(self, terms: Terms, per: str) -> None:
        if per not in ("mention", "record"):
            raise SettingsError(f"--per is {per!r}. Choose mention or record.")
        self.matcher = matcher_for(terms)
        self.is_per_record = per == "record"
        concepts = dict.fromkeys(concept for concept, _ in self.matcher.pairs)
        self._column_of = _renamed(concepts, _RESERVED, "_concept")
        per_record = dict.fromkeys([*self._column_of.values(), NO_ANSWER], "string")
        self.columns = per_record if self.is_per_record else MENTION_COLUMNS
        self._blank = dict.fromkeys(self.columns)
        self._names: tuple[tuple[str, ...], dict[str, str]] = (), {}

    def identity(self) -> object:
        """What tells searches apart. Patterns are spelt out, since `repr` cuts a long one short."""
        pairs = [
            (concept, term if isinstance(term, str) else (term.pattern, term.flags))
            for concept, term in self.matcher.pairs
        ]
        return pairs, self.is_per_record

    def run(self, resolver: Resolver, records: Iterable[Text]) -> Iterator[Searched]:
        """Lazily finds the mentions in each record."""
        if not resolver.gives_statuses:
            raise NegjaxError(NO_STATUSES)
        for batch in batches(records, count_characters):
            texts = [record.texts() for record in batch]
            documents = iter(resolve_cells(resolver, [x for own in texts for x in own.items()]))
            for record, own in zip(batch, texts, strict=True):
                yield [
                    record._replace(
                        document=document,
                        column=column,
                        others={name: text for name, text in own.items() if name != column},
                        mentions=document.find(self.matcher),
                    )
                    for column, document in zip(own, documents, strict=False)
                ]

    def results(self, record: Searched) -> list[dict[str, Any]]:
        """Returns the values of `columns` in each of a record's rows."""
        if self.is_per_record:
            answers = {self._column_of[name]: x for name, x in answers_of(record).items()}
            return [self._blank | answers | {NO_ANSWER: cause_of(record)}]
        rows = []
        for part in record:
            own = {"column": part.column, NO_ANSWER: part.document.no_answer}
            rows += [self._blank | _values(mention) | own for mention in part.mentions or ()]
            if part.document.no_answer and not part.mentions:
                rows.append(self._blank | own)
        return rows

    def names_of(self, fields: Iterable[str]) -> dict[str, str]:
        """Returns each of the user's fields' names, with `_input` added if a result has that."""
        if (key := tuple(fields)) != self._names[0]:
            self._names = key, _renamed(key, self.columns, "_input")
        return self._names[1]


def _renamed(names: Collection[str], taken: Iterable[str], suffix: str) -> dict[str, str]:
    """Spreadsheets and Spark ignore the case of a column's name, so that is no difference."""
    used = {name.lower() for name in taken}
    own = {name.lower() for name in names}
    renamed = {}
    for name in names:
        new = name
        while new.lower() in used or (new != name and new.lower() in own):
            new += suffix
        renamed[name] = new
        own.add(new.lower())
    return renamed


def id_column(names: Iterable[str]) -> str | None:
    """The one of some columns that has the records' ids."""
    return next((name for name in names if name.strip().lower() == ID), None)


def _values(mention: Mention) -> dict[str, Any]:
    same = ("term", "status", "probability", "start", "end", "concept", *ATTRIBUTES, "section")
    return {
        **{name: getattr(mention, name) for name in same},
        **{f"{name}_probability": x for name, x in mention.attribute_probabilities.items()},
        "cue": span_text(mention.cue),
        "sentence": mention.sentence.text,
        "passage": mention.passage.text,
        "passage_start": mention.passage.start,
    }


def mentions_of(record: Searched) -> list[Mention]:
    """The mentions in all of a record's columns of text."""
    return [mention for part in record for mention in part.mentions or ()]


def cause_of(record: Searched) -> str | None:
    """Why a record has no answer, if one of its texts has none."""
    for part in record:
        if cause := part.document.no_answer:
            return f"{part.column}: {cause}" if part.others else cause
    return None


def answers_of(record: Searched) -> dict[str, str]:
    """For each concept that a record mentions, the first of `ANSWERS` that a mention supports."""
    answers: dict[str, str] = {}
    for x in () if cause_of(record) else mentions_of(record):
        answer = HISTORICAL if x.status == PRESENT and x.historical else x.status
        if x.hypothetical or x.other_person or answer not in ANSWERS:
            answer = MENTIONED
        answers[x.concept] = min(answer, answers.get(x.concept, answer), key=ANSWERS.index)
    return answers


class Tally:
    """Counts the answers for each concept, and keeps track of the terms that have been found."""

    def __init__(self, matcher: TermMatcher) -> None:
        self._pairs = matcher.pairs
        self._counts = {concept: Counter[str]() for concept, _ in matcher.pairs}
        self._terms: set[str] = set()
        self._wordings: set[str] = set()

    def add(self, record: Searched) -> None:
        """Counts one record."""
        for concept, answer in answers_of(record).items():
            self._counts[concept][answer] += 1
        for mention in mentions_of(record):
            self._terms.add(mention.term)
            if len(self._wordings) < _MAX_WORDINGS:
                self._wordings.add(mention.text)

    def counts(self) -> dict[str, dict[str, int]]:
        """For each concept, how many records have each answer."""
        return {name: {x: own[x] for x in ANSWERS} for name, own in self._counts.items()}

    def terms_not_found(self) -> Sequence[str]:
        """The terms that have no mention, not even within that of another term."""
        named = {str(getattr(term, "pattern", term)): term for _, term in self._pairs}
        others = TermMatcher({k: x for k, x in named.items() if k not in self._terms})
        within = {match.term for text in self._wordings for match in others.find(text)}
        return [name for name in named if name not in self._terms and name not in within]
