"""The `predict` command."""

import itertools
import logging
import os
import sys
from collections.abc import Iterator
from typing import Any

from negjax import api, formats
from negjax.annotation.sentence import Sentence
from negjax.bulk import outputs
from negjax.bulk.answers import answers
from negjax.bulk.parts import Part, job_digest
from negjax.bulk.sources import RAW, Item, Source
from negjax.cli.command import Command, Flag, flags_of
from negjax.cli.transfer import OUTPUT_FLAGS, output_format_for, refuse_to_replace, write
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
    skip_bad: bool = False,
    output: str = "",
    output_format: str = "",
    checkpoint: str = BUNDLED,
    ensemble: bool = False,
    **host_flags: Any,
) -> None:
    if (text is None) == (not input):
        raise SettingsError(f"Give either --text or --input. For example: {COMMAND.example}")
    output_format, hosts = output_format_for(output, output_format), HostSettings(**host_flags)
    source = Source(input, input_format, column)

    def resolve(records: Iterator[Item | NegjaxError], output: str) -> None:
        first = list(itertools.islice(records, 1))  # This tells the format, or that it is no file.
        if not first:
            _log.warning("There are no records to resolve.")
        format = output_format or ("terminal" if text is not None else _like_input(source, first))
        resolver = api.load(checkpoint, ensemble=ensemble)
        resolved = answers(resolver, itertools.chain(first, records), skip_bad)
        delimiter = "," if source.delimiter == "\t" else source.delimiter
        colour = not output and _wants_colour()
        write(outputs.render(resolved, format, colour=colour, delimiter=delimiter), output)

    tune_process()
    if hosts.num_hosts > 1:
        part = Part(output, hosts.host, hosts.num_hosts)
        part.check_input(source)
        job = job_digest(source, find_model(checkpoint), (output_format, skip_bad, ensemble))
        if hosts.coordinator:
            _meet(hosts, job)
        if part.is_finished(job):
            _log.info("%s is finished already.", part.path)
        else:
            resolve(part.share(source), str(part.path))
            part.finish(job)
    elif text is None:
        refuse_to_replace(output, *source.paths())
        resolve(source.items(), output)
    else:
        resolve(iter([Text(Document(text), {TEXT: text}, TEXT, "text")]), output)


def _meet(settings: HostSettings, job: str) -> None:
    from negjax.neural.hosts import Hosts

    hosts = Hosts(settings)
    mismatched = hosts.mismatched_hosts(job.encode())
    hosts.shutdown()
    if mismatched:
        raise NegjaxError(
            f"Host {mismatched[0]} has another input, model or format than host 0. Give every host "
            "the same files, and the same flags but for --host."
        )


def _like_input(source: Source, first: list[Item | NegjaxError]) -> str:
    """The input's own format, but for raw text on a screen."""
    if sys.stdout.isatty() and not (first and isinstance(first[0], Sentence)):
        return "terminal"
    if source.delimiter == "\t":
        return "tsv"
    return source.found if source.found in (*formats.WRITERS, "csv") else "jsonl"


def _wants_colour() -> bool:
    is_screen = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    return not os.environ.get("NO_COLOR") and (is_screen or bool(os.environ.get("FORCE_COLOR")))


COMMAND = Command(
    name="negjax predict",
    summary="Find the negations in raw text or in tokenised sentences.",
    example='negjax predict --text="The letter never arrived, and nobody was surprised."',
    groups={
        "Input": [
            Flag("text", "", "A text to resolve, in place of --input."),
            Flag("input", "", "A file or a folder of them; - for standard input."),
            Flag(
                "input_format",
                "",
                f"One of {', '.join((*RAW, *sorted(formats.READERS)))}; by default, told from the "
                "content. With text, a file is one record, and with lines, each line is.",
            ),
            Flag("column", "", "The CSV column or JSON key with the text; by default, text."),
            Flag("skip_bad", False, "Report a record that cannot be read, and go on."),
        ],
        "Output": OUTPUT_FLAGS,
        "Model": [
            Flag("checkpoint", BUNDLED, "A training folder, or the model folder from one."),
            Flag("ensemble", False, "Average all seeds, instead of using the one chosen on dev."),
        ],
        "Hosts, each of which writes a part of --output": flags_of(HostSettings),
    },
    run=_run,
    only_given=True,
)
