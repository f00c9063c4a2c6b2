"""Finds the negations, or some terms, in a stream of records, one batch at a time."""

import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from negjax.annotation.needs import check_sentence
from negjax.annotation.sentence import Sentence
from negjax.bulk.answers import Search, Searched, Tally, cause_of, mentions_of
from negjax.bulk.outputs import as_text
from negjax.bulk.sources import Item, count_characters
from negjax.errors import NegjaxError, SettingsError
from negjax.formats.texts import Text
from negjax.resolver import Resolver, resolve_batches
from negjax.streams import duplicate
from negjax.text.resolving import batches
from negjax.views.markup import printable

_log = logging.getLogger(__name__)


@dataclass
class RecordCounts:
    """How many records a prediction has read, has passed on to be written, and has skipped."""

    read: int = 0
    written: int = 0
    skipped: int = 0
    unanswered: int = 0
    mentions: int | None = None
    tally: Tally | None = None
    is_of_part: bool = False  # Whether other hosts have good records of the same input.

    def __str__(self) -> str:
        records = f"Records read: {self.read}, written: {self.written}, skipped: {self.skipped}."
        records += f" Without an answer: {self.unanswered}." * bool(self.unanswered)
        return records if self.mentions is None else f"{records} Mentions: {self.mentions}."


def resolve_records(
    resolver: Resolver, records: Iterable[Item | NegjaxError], skip_bad: bool, counts: RecordCounts
) -> Iterator[Item]:
    """Yields the records in order, with their predicted negations, and updates `counts`.

    A bad record raises an error, or is logged and skipped if `skip_bad` is set. It is an error too
    if every record is skipped.
    """
    items = _valid_records(records, resolver.needs, skip_bad, counts)
    groups: Iterable[list[Item]] = batches(items, count_characters)
    if resolver.needs:  # A few last sentences cannot show whether the input has many gaps.
        groups = _with_last_two_joined(groups)
    has_cues = False
    for has_sentences, run in itertools.groupby(groups, _has_sentences):
        resolved: Iterator[list[Sentence]] = itertools.repeat([])
        if has_sentences:  # The model reads one group ahead, so that it is never idle.
            run, ahead = duplicate(run)
            tokenised = ([x for x in group if isinstance(x, Sentence)] for group in ahead)
            resolved = resolve_batches(resolver, tokenised)
        for group, sentences in zip(run, map(iter, resolved), strict=False):
            documents = resolver.pipe([x.document.text for x in group if isinstance(x, Text)])
            for item in group:
                if isinstance(item, Text):
                    document = next(documents)
                    counts.unanswered += bool(document.no_answer)
                    yield item._replace(document=document)
                else:
                    has_cues = has_cues or bool(item.negations)
                    yield next(sentences)
                counts.written += 1
    if "cues" in resolver.needs and not has_cues:
        _log.warning("This model takes its cues from the input, but the input marks no cues.")


def _has_sentences(group: list[Item]) -> bool:
    return any(isinstance(item, Sentence) for item in group)


def _with_last_two_joined(groups: Iterable[list[Item]]) -> Iterator[list[Item]]:
    held: list[list[Item]] = []
    for group in groups:
        held.append(group)
        if len(held) > 2:
            yield held.pop(0)
    if held:
        yield [item for group in held for item in group]


def search_records(
    resolver: Resolver,
    records: Iterable[Item | NegjaxError],
    search: Search,
    skip_bad: bool,
    counts: RecordCounts,
) -> Iterator[Searched]:
    """Does what `resolve_records` does, but finds the mentions of terms."""
    counts.mentions = 0
    counts.tally = Tally(search.matcher) if search.is_per_record else None
    # The status tagger reads raw text, so tokenised sentences are joined.
    texts = map(as_text, _valid_records(records, (), skip_bad, counts))
    for record in search.run(resolver, texts):
        counts.mentions += len(mentions_of(record))
        counts.unanswered += bool(cause_of(record))
        counts.written += 1
        if counts.tally:
            counts.tally.add(record)
        yield record


def with_probabilities(record: Item) -> Item:
    """Adds a field with the calibrated probability of each of a raw text's negations."""
    if not isinstance(record, Text):
        raise SettingsError("--probabilities is for raw text, and this input is tokenised.")
    probabilities = [negation.probability for negation in record.document.negations]
    if None in probabilities:
        raise SettingsError(
            "--probabilities needs a calibrated model: the bundled one, or one seed of a two-pass "
            "parser that this release has trained."
        )
    return record._replace(fields=record.fields | {"negation_probabilities": probabilities})


def with_advice_to_skip(error: NegjaxError) -> NegjaxError:
    """Adds to a bad record's error that the record can be skipped."""
    return type(error)(f"{error} Use --skip_bad to skip bad records.")


def _valid_records(
    records: Iterable[Item | NegjaxError],
    needs: Sequence[str],
    skip_bad: bool,
    counts: RecordCounts,
) -> Iterator[Item]:
    first_error = None
    for record in records:
        counts.read += 1
        try:
            if isinstance(record, NegjaxError):
                raise record
            if isinstance(record, Sentence):
                check_sentence(record, needs)
        except NegjaxError as error:
            if not skip_bad:
                raise with_advice_to_skip(error) from None
            _log.warning("Skipped: %s", printable(str(error)))
            counts.skipped += 1
            first_error = first_error or error
        else:
            yield record
    if first_error and counts.skipped == counts.read and not counts.is_of_part:
        raise NegjaxError(
            f"Every record was skipped, so nothing is written. {counts} The first error was: "
            f"{first_error}"
        )
