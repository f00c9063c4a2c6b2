"""Resolves a stream of records, a batch at a time."""

import logging
import sys
from collections.abc import Iterable, Iterator

from tqdm import tqdm

from negjax.annotation.needs import check_needs
from negjax.annotation.sentence import Sentence
from negjax.bulk.sources import Item, characters
from negjax.errors import NegjaxError
from negjax.formats.texts import Text
from negjax.resolver import Resolver
from negjax.text.resolving import batches
from negjax.views.markup import printable

_log = logging.getLogger(__name__)


def answers(
    resolver: Resolver, records: Iterable[Item | NegjaxError], skip_bad: bool
) -> Iterator[Item]:
    """The records with their negations, in order. A bad one ends the run, or is reported."""
    items = _good(records, resolver.needs, skip_bad)
    # Whether a file has semantic graphs at all shows only in the whole of it.
    groups = [list(items)] if "semantics" in resolver.needs else batches(items, characters)
    has_cues = False
    with tqdm(unit=" characters", unit_scale=True, disable=None, delay=2, file=sys.stderr) as bar:
        for group in groups:
            texts = [item.document.text for item in group if isinstance(item, Text)]
            given = [item for item in group if isinstance(item, Sentence)]
            has_cues = has_cues or any(sentence.negations for sentence in given)
            documents, sentences = resolver.pipe(texts), iter(given and resolver.resolve(given))
            for item in group:
                if isinstance(item, Text):
                    yield item._replace(document=next(documents))
                else:
                    yield next(sentences)
            bar.update(sum(map(characters, group)))
    if "cues" in resolver.needs and not has_cues:
        _log.warning("This model takes its cues from the input, which marks none.")


def _good(
    records: Iterable[Item | NegjaxError], needs: Iterable[str], skip_bad: bool
) -> Iterator[Item]:
    needs, skipped = [need for need in needs if need != "semantics"], 0
    for record in records:
        try:
            if isinstance(record, NegjaxError):
                raise record
            if isinstance(record, Sentence):
                check_needs([record], needs)
        except NegjaxError as error:
            if not skip_bad:
                raise type(error)(f"{error} --skip_bad goes on without it.") from None
            _log.warning("Skipped: %s", printable(str(error)))
            skipped += 1
        else:
            yield record
    if skipped:
        _log.warning("Bad records that were skipped: %d.", skipped)
