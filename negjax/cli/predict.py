"""The `predict` command."""

import itertools
import logging
import os
import sys
from collections.abc import Iterator
from typing import Any

from negjax import api, formats
from negjax.annotation.sentence import Sentence
from negjax.bulk.parts import Part, job_digest
from negjax.bulk.resolving import RecordCounts, resolve_records, with_advice_to_skip
from negjax.bulk.sources import RAW_TEXT_FORMATS, Item, Source
from negjax.cli.command import Command, Flag, flags_of
from negjax.cli.transfer import (
    ENCODING_FLAG,
    OUTPUT_FLAGS,
    output_format_for,
    refuse_to_replace,
    write,
)
from negjax.config import HostSettings
from negjax.errors import NegjaxError, SettingsError
from negjax.formats.texts import TEXT, Text
from negjax.neural.process import tune_process
from negjax.runs.manifest import BUNDLED, find_model
from negjax.text.document import Document

_log = logging.getLogger(__name__)


def _run(
    text: str | None = None,
    input: str = "",
    input_format: str = "",
    column: str = "",
    encoding: str = "",
    skip_bad: bool = False,
    output: str = "",
    output_format: str = "",
    checkpoint: str = BUNDLED,
    ensemble: bool = False,
    **host_flags: Any,
) -> None:
    if (text is None) == (not input):
        raise SettingsError(f"Give either --text or --input. For example: {COMMAND.example}")
    output_format = output_format_for(output, output_format)
    hosts = HostSettings(**host_flags)
    source = Source(input, input_format, column, encoding)

    def resolve(records: Iterator[Item | NegjaxError], output: str) -> None:
        # Reading one record detects the format, and reports a missing file before a model loads.
        first = list(itertools.islice(records, 1))
        if not first:
            _log.warning("There are no records to resolve.")
        elif isinstance(first[0], NegjaxError) and not skip_bad:
            raise with_advice_to_skip(first[0])
        format = output_format or (
            "terminal" if text is not None else _default_output_format(source, first)
        )
        resolver = api.load(checkpoint, ensemble=ensemble)
        counts = RecordCounts()
        resolved = resolve_records(resolver, itertools.chain(first, records), skip_bad, counts)
        delimiter = "," if source.delimiter == "\t" else source.delimiter
        colour = not output and _wants_colour()
        write(resolved, output, format, colour=colour, delimiter=delimiter)
        if text is None:
            _log.log(logging.WARNING if counts.skipped else logging.INFO, "%s", counts)

    tune_process()
    if hosts.num_hosts > 1:
        part = Part(output, hosts.host, hosts.num_hosts)
        part.check_input(source)
        job = job_digest(source, find_model(checkpoint), (output_format, skip_bad, ensemble))
        if hosts.coordinator:
            _check_hosts_agree(hosts, job)
        if part.is_finished(job):
            _log.info("%s is finished already.", part.path)
        else:
            resolve(part.shard(source), str(part.path))
            part.mark_finished(job)
    elif text is None:
        refuse_to_replace(output, *source.paths())
        resolve(source.items(), output)
    else:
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


def _default_output_format(source: Source, first: list[Item | NegjaxError]) -> str:
    """The input's format if it can be written, or else JSON Lines.

    Raw text that is printed to a terminal gets the `terminal` format instead.
    """
    if sys.stdout.isatty() and not (first and isinstance(first[0], Sentence)):
        return "terminal"
    if source.delimiter == "\t":
        return "tsv"
    is_writable = source.detected_format in (*formats.WRITERS, "csv")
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
                f"One of {', '.join((*RAW_TEXT_FORMATS, *sorted(formats.READERS)))}. By default, "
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
        "Output": OUTPUT_FLAGS,
        "Model": [
            Flag("checkpoint", BUNDLED, "A training folder, or the model folder inside one."),
            Flag(
                "ensemble",
                False,
                "Average the models of all seeds, instead of using the seed that was chosen on the "
                "development set.",
            ),
        ],
        "Hosts, each of which writes a part of --output": flags_of(HostSettings),
    },
    run=_run,
    only_given=True,
)
