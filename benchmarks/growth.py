"""`python -m benchmarks.growth`: measures the commands' time and memory on large input.

It also checks that input beyond the limits is refused within a fixed amount of memory.
"""

import bz2
import contextlib
import csv
import gzip
import html
import itertools
import json
import logging
import lzma
import os
import random
import re
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

from negjax import datasets, files
from negjax.cli.command import Command
from negjax.cli.status import exit_status
from negjax.datasets.catalogue import UNLABELLED
from negjax.errors import NegjaxError
from negjax.flags import Flag
from negjax.machine import environment
from negjax.views.table_formats import Table, csv_line, markdown

_MEMORY_LIMIT = 2**30  # Bytes of writable memory for a command that is to refuse its input.
_MEGABYTE = 2**20
_ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
# For each file: its beginning, and the text that is then repeated to fill 100 megabytes.
_OVERSIZED_INPUTS = {
    "one_line.conllu": ("", "word "),
    "one_sentence.starsem": ("", "d\t1\t7\tword\tword\tNN\t_\t***\n"),
    "nested.jsonl": ('{"tokens": ' + "[" * 10**6 + "\n", "{}\n"),
    "nested.xml": ("<Annotation>\n", "<a>" * 1000 + "\n"),
    "entities.xml": (
        f'<!DOCTYPE a [<!ENTITY e0 "x">{_ENTITIES}]><Annotation>\n',
        "&e9;" * 999 + "\n",
    ),
    "one_value.json": ('[{"text": "', "word "),
    "one_cell.csv": ('text\n"', "word " * 99 + "\n"),
    "one_page.html": ("", "<p>word</p>\n"),
}
_TABLE_FORMATS = ("csv.xz", "zip", "json", "html", "xlsx", "parquet")
_COMMANDS = {
    "predict": ["--input=book.txt", "--output=book.starsem"],
    "evaluate": ["--gold=book.starsem", "--system=book.starsem"],
    "convert": ["--input=book.starsem", "--output=book.conllu"],
    "project": ["--annotations=book.starsem", "--raw_text=book.txt", "--output=book.jsonl"],
}

_log = logging.getLogger("negjax.benchmarks")


def measure_command(folder: Path, arguments: list[str], refusal: bool = False) -> list[str]:
    """Runs a command, and returns its processor seconds and peak megabytes.

    With `refusal`, the command must fail with a message about its input, which is returned too.
    """
    log = folder / "log"
    with log.open("w") as stream:
        process = subprocess.Popen(
            [sys.executable, "-m", "negjax", *arguments], cwd=folder, stdout=stream, stderr=stream
        )
    if refusal:
        resource.prlimit(process.pid, resource.RLIMIT_DATA, (_MEMORY_LIMIT, _MEMORY_LIMIT))
    peak = 0
    # A child's own peak starts at its parent's size, so the peak is read from /proc instead.
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        with contextlib.suppress(OSError, IndexError):
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = int(status.partition("VmHWM:")[2].split()[0])
        time.sleep(0.02)
    _, exit_code, usage = ended
    process.returncode = os.waitstatus_to_exitcode(exit_code)
    output = log.read_text()
    name = arguments[1].removeprefix("--input=")
    if process.returncode != refusal or (refusal and not output.startswith(f"negjax: {name}")):
        raise NegjaxError(f"{' '.join(arguments)} ended with: {output[-300:]}")
    figures = [f"{usage.ru_utime + usage.ru_stime:.1f}", f"{peak / 1024:,.0f}"]
    _log.info("%s: %s s, %s MB.", " ".join(arguments), *figures)
    return [output.split(": ", 2)[2].split(". ")[0], *figures] if refusal else figures


def _books(words: int) -> Iterator[str]:
    """Yields lines of the novels up to this many words, repeating the novels if they run out."""
    paths = [path for path in datasets.fetch(UNLABELLED).values() if path.suffix == ".txt"]
    for line in itertools.chain.from_iterable(map(files.read_lines, itertools.cycle(paths))):
        yield line + "\n"
        if (words := words - len(line.split())) <= 0:
            return


def _growth(folder: Path, words: int, most_words: int) -> Iterator[list[str]]:
    files.write_text(folder / "book.txt", _books(words))
    measure_command(folder, ["predict", *_COMMANDS["predict"]])  # This fills the compilation cache.
    sizes = [(words, _COMMANDS), (10 * words, _COMMANDS)]
    bulk = {"predict": ["--input=book.txt", "--output=book.jsonl"]}
    for size, commands in [*sizes, (most_words // 10, bulk), (most_words, bulk)]:
        files.write_text(folder / "book.txt", _books(size))
        for name, flags in commands.items():
            yield [" ".join([name, *flags]), f"{size:,}", *measure_command(folder, [name, *flags])]


def _write_table(path: Path, texts: list[str]) -> None:
    """Writes a row for each text, in the format that the extension names."""
    import openpyxl
    import pyarrow as pa
    import pyarrow.parquet as pq

    lines = map(csv_line, [["text"], *([text] for text in texts)])
    match path.suffix:
        case ".json":
            files.write_text(path, json.dumps([{"text": text} for text in texts]))
        case ".html":
            files.write_text(path, (f"<p>{html.escape(text)}</p>\n" for text in texts))
        case ".parquet":
            pq.write_table(pa.table({"text": texts}), path)
        case ".zip":
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr("table.csv", "".join(lines))
        case ".xlsx":
            workbook = openpyxl.Workbook()
            for text in ("text", *texts):
                workbook.active.append([text])
            workbook.save(path)
        case _:
            files.write_text(path, lines)


def _table_growth(folder: Path, words: int) -> Iterator[list[str]]:
    for size in (words, 10 * words):
        paragraphs = [" ".join(x.split()) for x in "".join(_books(size)).split("\n\n") if x.strip()]
        for extension in _TABLE_FORMATS:
            _write_table(folder / f"table.{extension}", paragraphs)
            output = "out.parquet" if extension == "parquet" else "out.jsonl"
            command = ["predict", f"--input=table.{extension}", f"--output={output}"]
            yield [" ".join(command), f"{size:,}", *measure_command(folder, command)]


def _transcript_growth(folder: Path, words: int) -> Iterator[list[str]]:
    """Searches the novels for common words, as they are and as one line without punctuation."""
    files.write_text(folder / "terms.txt", "man\ndoor\nroom\nhand\ntime\nhouse\nface\nnight\n")
    for size in (words, 10 * words):
        book = "".join(_books(size))
        texts = {"punctuated": book, "transcript": " ".join(re.findall(r"\w+", book.lower()))}
        for name, text in texts.items():
            files.write_text(folder / f"{name}.txt", text)
            command = ["predict", f"--input={name}.txt", "--terms=terms.txt", "--output=out.csv"]
            if size == words:  # This fills the compilation cache.
                measure_command(folder, command)
            figures = measure_command(folder, command)
            megabytes = (folder / "out.csv").stat().st_size / _MEGABYTE
            yield [f"{' '.join(command)}, which writes {megabytes:.2f} MB", f"{size:,}", *figures]


def _record_growth(folder: Path, records: int) -> Iterator[list[str]]:
    """Answers for 200 concepts, in reports that are put together from those of the sample."""
    with (datasets.SAMPLE / "reports.csv").open(newline="") as stream:
        reports = list(csv.DictReader(stream))
    unused = (f"finding {number},word{number}\n" for number in range(193))
    files.write_text(
        folder / "concepts.csv", [files.read_text(datasets.SAMPLE / "concepts.csv"), *unused]
    )
    flags = ["--input=reports.csv", "--column=findings,impression", "--terms=concepts.csv"]
    rng = random.Random(0)
    runs = [("record", "xlsx"), ("record", "csv"), ("mention", "csv")]
    for size, own in ((records // 10, runs[:1] + runs), (records, runs)):
        names = ["findings", "impression"]
        rows = [[str(x), *(rng.choice(reports)[name] for name in names)] for x in range(size)]
        files.write_text(folder / "reports.csv", map(csv_line, [["id", *names], *rows]))
        words = sum(len(cell.split()) for row in rows for cell in row[1:])
        commands = [["predict", *flags, f"--per={x}", f"--output=out.{y}"] for x, y in own]
        # The first run of all only fills the compilation cache.
        figures = {" ".join(command): measure_command(folder, command) for command in commands}
        yield from ([f"{k}, {size:,} records", f"{words:,}", *x] for k, x in figures.items())


def _write_bombs(folder: Path) -> Iterator[str]:
    """Writes small files that expand to a gigabyte, and yields their names."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    rows = b"No tea.\n" * (_MEGABYTE // 8)
    compressors: dict[str, Callable[[bytes], bytes]] = {
        "gz": gzip.compress,
        "bz2": bz2.compress,
        "xz": lzma.compress,
    }
    for extension, compress in compressors.items():
        (folder / f"bomb.csv.{extension}").write_bytes(compress(b"text\n") + compress(rows) * 1024)
        yield f"bomb.csv.{extension}"
    for name, member in (("bomb.zip", "table.csv"), ("bomb.xlsx", "xl/workbook.xml")):
        with (
            zipfile.ZipFile(folder / name, "w", zipfile.ZIP_DEFLATED) as archive,
            archive.open(member, "w") as stream,
        ):
            stream.writelines([rows] * 1024)
        yield name
    repeated = pa.DictionaryArray.from_arrays(pa.array([0] * 1024, pa.int32()), [rows.decode()])
    pq.write_table(pa.table({"text": repeated}), folder / "bomb.parquet", store_schema=False)
    yield "bomb.parquet"


def _refusals(folder: Path) -> Iterator[list[str]]:
    for name, (start, filling) in _OVERSIZED_INPUTS.items():
        files.write_text(folder / name, [start, *[filling * (_MEGABYTE // len(filling))] * 100])
        command = "predict" if name.endswith((".json", ".csv", ".html")) else "convert"
        yield [name, *measure_command(folder, [command, f"--input={name}"], refusal=True)]
        (folder / name).unlink()
    for name in _write_bombs(folder):
        yield [name, *measure_command(folder, ["predict", f"--input={name}"], refusal=True)]


def _run(words: int, most_words: int, records: int, output: str) -> None:
    machine = environment("jax")
    measures = ["Processor seconds", "Peak MB"]
    hardware = f"on {machine['cores']} cores of {machine['processor']} with JAX {machine['jax']}"
    with tempfile.TemporaryDirectory() as root:
        refusals = list(_refusals(Path(root)))
        rows = [*_growth(Path(root), words, most_words), *_table_growth(Path(root), words)]
        rows += [*_transcript_growth(Path(root), words), *_record_growth(Path(root), records)]
    growth = sorted(rows, key=lambda row: row[0])
    growth_note = f"Whole commands on novels or reports, with the bundled model, once, {hardware}."
    refusal_note = (
        "Each is refused with the memory capped at 1 GiB. A bomb expands to a gigabyte, and the "
        "other files have 100 megabytes."
    )
    tables = [
        Table("Large input", growth_note, ["Command", "Words", *measures], growth, labels=1),
        Table("Past the limits", refusal_note, ["Input", "Message", *measures], refusals, labels=2),
    ]
    files.write_text(output, text := markdown("Growth", tables))
    print(text, end="")


COMMAND = Command(
    name="python -m benchmarks.growth",
    summary="Measure the commands on ten times the usual input, and past the limits. Needs Linux.",
    example="python -m benchmarks.growth --most_words=1000000",
    groups={
        "Run": [
            Flag("words", 60_000, "The usual size: about that of the training corpus."),
            Flag("most_words", 10_000_000, "The largest input of predict."),
            Flag("records", 100_000, "The most reports that are searched for concepts."),
            Flag("output", "runs/benchmarks/growth.md", "Where the tables go."),
        ]
    },
    run=_run,
)

if __name__ == "__main__":
    sys.exit(exit_status(lambda: COMMAND(sys.argv[1:])))
