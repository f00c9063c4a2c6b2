"""Predicts for a file, a folder or a stream, and writes the results."""

import itertools
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, cast

from negjax import api, files, formats
from negjax.annotation.sentence import Sentence
from negjax.annotation.statuses import ANSWERS
from negjax.bulk.answers import Search, read_terms
from negjax.bulk.outputs import TABLES
from negjax.bulk.parts import Part, job_digest
from negjax.bulk.resolving import (
    RecordCounts,
    resolve_records,
    search_records,
    with_advice_to_skip,
    with_probabilities,
)
from negjax.bulk.rows import answer_rows
from negjax.bulk.sources import Item, Source
from negjax.bulk.writing import output_format_for, refuse_to_replace, write, write_rows
from negjax.config import HostSettings, ReadingSettings
from negjax.errors import NegjaxError, SettingsError
from negjax.formats.texts import TEXT, Text
from negjax.models.manifest import BUNDLED, find_model, language_of
from negjax.resolver import Resolver
from negjax.text.document import NO_STATUSES, Document
from negjax.text.terms import Terms
from negjax.views.markup import printable
from negjax.views.table_formats import aligned

_PAGES = ("html", "terminal")  # These show the mentions below each text.

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Job:
    """What is done with each record of a source."""

    source: Source
    output_format: str
    checkpoint: str
    loading: dict[str, Any]
    search: Search | None
    probabilities: bool
    skip_bad: bool

    def run(
        self, records: Iterator[Item | NegjaxError], output: str, part: Part | None = None
    ) -> RecordCounts:
        search = self.search
        # Reading one record detects the format, and reports a missing file before a model loads.
        first = list(itertools.islice(records, 1))
        if not first:
            _log.warning("There are no records to resolve.")
        elif isinstance(first[0], NegjaxError) and not self.skip_bad:
            raise with_advice_to_skip(first[0])
        elif isinstance(first[0], Text) and first[0].others and not search:
            raise SettingsError("Several columns are read together only with --terms. Name one.")
        format = self.output_format or _default_output_format(self.source, first, search)
        resolver = api.load(self.checkpoint, **self.loading)
        counts = RecordCounts(is_of_part=bool(part and part.has_good_input))
        records = itertools.chain(first, records)
        delimiter = "," if self.source.delimiter == "\t" else self.source.delimiter
        colour = not output and _wants_colour()
        if search:
            self._check_gives_statuses(resolver)
            found = search_records(resolver, records, search, self.skip_bad, counts)
            if self.probabilities:
                found = ([cast(Text, with_probabilities(x)) for x in own] for own in found)
            if format in _PAGES:
                write(itertools.chain.from_iterable(found), output, format, colour=colour)
            else:
                write_rows(answer_rows(found, search), output, format, delimiter)
        else:
            resolved = resolve_records(resolver, records, self.skip_bad, counts)
            if self.probabilities:
                resolved = map(with_probabilities, resolved)
            write(resolved, output, format, colour=colour, delimiter=delimiter)
        if self.source.path:
            _log_summary(counts)
        return counts

    def _check_gives_statuses(self, resolver: Resolver) -> None:
        if resolver.needs and (resolver.gives_statuses or self.loading["gold_cues"]):
            raise NegjaxError(
                f"--terms searches raw text, but {self.checkpoint} would need "
                f"{' and '.join(resolver.needs)} too. Leave out --gold_cues, and use a model whose "
                "parser needs only words, such as the bundled one."
            )
        if not resolver.gives_statuses:
            raise NegjaxError(f"{self.checkpoint}: {NO_STATUSES}")

    def run_part(self, hosts: HostSettings, output: str) -> RecordCounts:
        """Does one host's part of the job, unless that is finished already."""
        part = Part(output, hosts.host, hosts.num_hosts)
        part.check_input(self.source)
        search = str(self.search and self.search.identity())
        options = self.output_format, self.skip_bad, self.probabilities, search, self.loading
        job = job_digest(self.source, find_model(self.checkpoint), options)
        if hosts.coordinator:
            _check_hosts_agree(hosts, job)
        if part.is_finished(job):
            _log.info("%s is finished already.", part.path)
            return RecordCounts()
        counts = self.run(part.shard(self.source), str(part.path), part)
        part.mark_finished(job)
        return counts


def predict(
    input: str,
    output: str,
    *,
    text: str | None = None,
    input_format: str = "",
    column: str | Sequence[str] = "",
    header: bool = True,
    encoding: str = "",
    skip_bad: bool = False,
    terms: files.PathLike | Terms = "",
    terms_column: str = "",
    per: str = "mention",
    probabilities: bool = False,
    output_format: str = "",
    checkpoint: files.PathLike = BUNDLED,
    ensemble: bool = False,
    seed: int | None = None,
    gold_cues: bool = False,
    precision: str = "auto",
    **flags: Any,
) -> RecordCounts:
    """Does what `negjax.predict_file` describes, for an input or else for one `text`."""
    output_format = output_format_for(output, output_format)
    hosts = HostSettings(
        **{x.name: flags.pop(x.name) for x in fields(HostSettings) if x.name in flags}
    )
    if "language" in flags:
        raise SettingsError("A model splits text by its own language. Leave out --language.")
    if gold_cues:  # Only then is raw text split as it is read.
        flags["language"] = language_of(find_model(checkpoint))
    reading = ReadingSettings.of(**flags)
    column = ",".join(column) if isinstance(column, list | tuple) else column
    source = Source(input, input_format, str(column), encoding, reading, gold_cues, header)
    terms_file = os.fspath(terms) if isinstance(terms, str | os.PathLike) else ""
    has_terms = not isinstance(terms, str) or terms != ""
    search = Search(read_terms(terms, str(terms_column)), per) if has_terms else None
    if not search and per != "mention":
        raise SettingsError("--per says what a row of answers is for. Give --terms too.")
    allowed = (*TABLES, "jsonl", *_PAGES * (per == "mention"))
    if search and output_format not in ("", *allowed):
        flag = "--per=record" if search.is_per_record else "--terms"
        raise SettingsError(f"With {flag}, the output must be one of {', '.join(allowed)}.")
    loading = {"ensemble": ensemble, "seed": seed, "gold_cues": gold_cues, "precision": precision}
    output_format = output_format or ("terminal" if text is not None and per == "mention" else "")
    job = _Job(
        source, output_format, os.fspath(checkpoint), loading, search, probabilities, skip_bad
    )
    if hosts.num_hosts > 1:
        return job.run_part(hosts, output)
    refuse_to_replace(output, terms_file, input)
    if text is None:
        return job.run(source.items(), output)
    return job.run(iter([Text(Document(text), {TEXT: text}, TEXT, "text")]), output)


def _log_summary(counts: RecordCounts) -> None:
    _log.log(logging.WARNING if counts.skipped or counts.unanswered else logging.INFO, "%s", counts)
    if counts.tally:
        answered = counts.written - counts.unanswered
        rows = [
            [name, *own.values(), answered - sum(own.values())]
            for name, own in counts.tally.counts().items()
        ]
        for line in aligned([["concept", *ANSWERS, "no mention"], *rows]):
            _log.info("%s", line)
        if missing := counts.tally.terms_not_found():
            _log.warning("These terms were never found: %s.", printable("; ".join(missing)))
    elif counts.mentions == 0:
        _log.warning("No term was found.")


def _check_hosts_agree(settings: HostSettings, job: str) -> None:
    """Connects to the other hosts, and raises an error unless all have the same job digest."""
    from negjax.neural.hosts import Hosts

    hosts = Hosts(settings)
    mismatched = hosts.mismatched_hosts(job.encode())
    hosts.shutdown()
    if mismatched:
        raise NegjaxError(
            f"Host {mismatched[0]} has another input, model or format than host 0. Give every host "
            "the same files, and the same flags except for --host."
        )


def _default_output_format(
    source: Source, first: list[Item | NegjaxError], search: Search | None
) -> str:
    """The input's format if it can be written, or else JSON Lines.

    Raw text that is printed to a terminal gets the `terminal` format instead.
    """
    is_raw = bool(search) or not (first and isinstance(first[0], Sentence))
    if sys.stdout.isatty() and is_raw and not (search and search.is_per_record):
        return "terminal"
    if source.delimiter == "\t":
        return "tsv"
    is_writable = source.detected_format in (("csv",) if search else (*formats.WRITERS, "csv"))
    return source.detected_format if is_writable else "jsonl"


def _wants_colour() -> bool:
    is_terminal = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    return not os.environ.get("NO_COLOR") and (is_terminal or bool(os.environ.get("FORCE_COLOR")))
