"""The `predict` command."""

import itertools
import logging
import os
import sys
from collections.abc import Iterator
from typing import Any

from negjax import api, formats
from negjax.annotation.sentence import Sentence
from negjax.bulk.outputs import MENTION_FORMATS, as_text
from negjax.bulk.parts import Part, job_digest
from negjax.bulk.resolving import (
    RecordCounts,
    resolve_records,
    with_advice_to_skip,
    with_mentions,
    with_probabilities,
)
from negjax.bulk.sources import RAW_TEXT_FORMATS, Item, Source
from negjax.cli.command import Command, Flag, flags_of
from negjax.cli.transfer import (
    ENCODING_FLAG,
    OUTPUT_FLAGS,
    PRECISION_FLAG,
    READING_FLAGS,
    output_format_for,
    refuse_to_replace,
    write,
)
from negjax.config import HostSettings, ReadingSettings
from negjax.errors import NegjaxError, SettingsError
from negjax.formats.terms import read_term_list
from negjax.formats.texts import TEXT, Text
from negjax.neural.process import tune_process
from negjax.runs.manifest import BUNDLED, find_model
from negjax.text.document import NO_STATUSES, Document
from negjax.text.terms import TermMatcher

_log = logging.getLogger(__name__)


def _run(
    text: str | None = None,
    input: str = "",
    input_format: str = "",
    column: str = "",
    encoding: str = "",
    skip_bad: bool = False,
    terms: str = "",
    probabilities: bool = False,
    output: str = "",
    output_format: str = "",
    checkpoint: str = BUNDLED,
    ensemble: bool = False,
    gold_cues: bool = False,
    precision: str = "auto",
    **flags: Any,
) -> None:
    if (text is None) == (not input):
        raise SettingsError(f"Give either --text or --input. For example: {COMMAND.example}")
    output_format = output_format_for(output, output_format)
    reading = {flag.name: flags.pop(flag.name) for flag in READING_FLAGS if flag.name in flags}
    hosts = HostSettings(**flags)
    source = Source(input, input_format, column, encoding, ReadingSettings(**reading), gold_cues)
    matcher = TermMatcher(read_term_list(terms)) if terms else None
    if matcher and output_format not in ("", *MENTION_FORMATS):
        raise SettingsError(
            f"With --terms, the output must be one of {', '.join(MENTION_FORMATS)}."
        )

    def resolve(records: Iterator[Item | NegjaxError], output: str) -> None:
        if matcher:  # The status tagger reads raw text, so tokenised sentences are joined.
            records = (as_text(x) if isinstance(x, Sentence) else x for x in records)
        # Reading one record detects the format, and reports a missing file before a model loads.
        first = list(itertools.islice(records, 1))
        if not first:
            _log.warning("There are no records to resolve.")
        elif isinstance(first[0], NegjaxError) and not skip_bad:
            raise with_advice_to_skip(first[0])
        format = output_format or (
            "terminal" if text is not None else _default_output_format(source, first, bool(matcher))
        )
        resolver = api.load(checkpoint, ensemble=ensemble, gold_cues=gold_cues, precision=precision)
        if matcher and not resolver.gives_statuses:
            raise NegjaxError(f"{checkpoint}: {NO_STATUSES}")
        counts = RecordCounts()
        resolved = resolve_records(resolver, itertools.chain(first, records), skip_bad, counts)
        if probabilities:
            resolved = map(with_probabilities, resolved)
        if matcher:
            resolved = with_mentions(resolved, matcher, counts)
        delimiter = "," if source.delimiter == "\t" else source.delimiter
        colour = not output and _wants_colour()
        write(
            resolved, output, format, colour=colour, delimiter=delimiter, by_mention=bool(matcher)
        )
        if text is None:
            _log.log(logging.WARNING if counts.skipped else logging.INFO, "%s", counts)
            if counts.mentions == 0:
                _log.warning("No term was found. %s must have one term on each line.", terms)

    tune_process()
    if hosts.num_hosts > 1:
        part = Part(output, hosts.host, hosts.num_hosts)
        part.check_input(source)
        options = output_format, skip_bad, ensemble, probabilities, list(matcher or ())
        # These enter the digest only if given, so that parts from earlier releases stay finished.
        later: list[Any] = [{"gold_cues": gold_cues} | reading] if gold_cues or reading else []
        later += [precision] if precision != "auto" else []
        job = job_digest(source, find_model(checkpoint), (*options, *later))
        if hosts.coordinator:
            _check_hosts_agree(hosts, job)
        if part.is_finished(job):
            _log.info("%s is finished already.", part.path)
        else:
            resolve(part.shard(source), str(part.path))
            part.mark_finished(job)
    elif text is None:
        refuse_to_replace(output, terms, input)
        resolve(source.items(), output)
    else:
        refuse_to_replace(output, terms)
        resolve(iter([Text(Document(text), {TEXT: text}, TEXT, "text")]), output)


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


def _default_output_format(source: Source, first: list[Item | NegjaxError], has_terms: bool) -> str:
    """The input's format if it can be written, or else JSON Lines.

    Raw text that is printed to a terminal gets the `terminal` format instead.
    """
    if sys.stdout.isatty() and not (first and isinstance(first[0], Sentence)):
        return "terminal"
    if source.delimiter == "\t":
        return "tsv"
    is_writable = source.detected_format in (("csv",) if has_terms else (*formats.WRITERS, "csv"))
    return source.detected_format if is_writable else "jsonl"


def _wants_colour() -> bool:
    is_terminal = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    return not os.environ.get("NO_COLOR") and (is_terminal or bool(os.environ.get("FORCE_COLOR")))


COMMAND = Command(
    name="negjax predict",
    summary="Find the negations in raw text or in tokenised sentences.",
    example='negjax predict --text="The letter never arrived, and nobody was surprised."',
    groups={
        "Input": [
            Flag("text", "", "A text in which to find negations. Give either this or --input."),
            Flag("input", "", "The file or folder of files to read, or - for standard input."),
            Flag(
                "input_format",
                "",
                f"One of {', '.join((*RAW_TEXT_FORMATS, *formats.READABLE))}. By default, "
                "it is detected from the extension and the content. The text format reads each "
                "file as one record, and the lines format reads each line as one.",
            ),
            Flag("column", "", 'The column or JSON key that has the text. By default, "text".'),
            ENCODING_FLAG,
            Flag(
                "skip_bad",
                False,
                "Report and skip bad records, instead of stopping. It is still an error if a file "
                "cannot be read to its end, or if every record is bad.",
            ),
        ],
        "Output": [
            *OUTPUT_FLAGS,
            Flag(
                "terms",
                "",
                "A file with a term on each line. The output then has a row for each mention of a "
                "term, which says whether it is present, absent or uncertain.",
            ),
            Flag(
                "probabilities",
                False,
                "Add the field negation_probabilities, with the calibrated probability that each "
                "negation is wholly right.",
            ),
        ],
        "Model": [
            Flag(
                "checkpoint",
                BUNDLED,
                "A training folder, a model folder, or hf://OWNER/NAME[@REVISION] for a model on "
                "the Hugging Face hub.",
            ),
            Flag(
                "gold_cues",
                False,
                "Take the cues from the input, and predict only their scopes and events. This "
                "needs a two-pass parser, such as the bundled model.",
            ),
            Flag(
                "ensemble",
                False,
                "Average the models of all seeds, instead of using the seed that was chosen on the "
                "development set.",
            ),
            PRECISION_FLAG,
        ],
        "Annotation in the input": READING_FLAGS,
        "Hosts, each of which writes a part of --output": flags_of(HostSettings),
    },
    run=_run,
    only_given=True,
)
